from hopfield._patterns.bits import Patterns
from hopfield._storage.storage import Storage
from hopfield._system.types import Floats

class LowRank(Storage):
    def __init__(self, basis: Floats, patterns: Patterns) -> None: ...
    @property
    def basis(self) -> Floats: ...
