from hopfield._patterns.bits import Patterns
from hopfield._storage.storage import Storage

class Packed(Storage):
    def __init__(self, patterns: Patterns, name: str = "packed") -> None: ...
