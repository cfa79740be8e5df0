from hopfield._bits import Patterns
from hopfield._forms.form import Form
from hopfield._types import Floats

class LowRank(Form):
    def __init__(self, basis: Floats, patterns: Patterns) -> None: ...
    @property
    def basis(self) -> Floats: ...
