from hopfield._bits import Patterns
from hopfield._storage.storage import Storage

class Packed(Storage):
    def __init__(self, patterns: Patterns, name: str = "packed") -> None: ...
