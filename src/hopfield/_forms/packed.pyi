from hopfield._bits import Patterns
from hopfield._forms.form import Form

class Packed(Form):
    def __init__(self, patterns: Patterns) -> None: ...
