from hopfield._patterns.bits import Patterns
from hopfield._storage.nonlinear.interaction import Interaction
from hopfield._storage.storage import Storage

class Nonlinear(Storage):
    def __init__(self, patterns: Patterns, interaction: Interaction) -> None: ...
    @property
    def interaction(self) -> Interaction: ...
