from hopfield._patterns.bits import Patterns
from hopfield._patterns.rows import Numbers
from hopfield._storage.storage import Storage

class Weighted(Storage):
    cues: Patterns
    targets: Patterns
    strengths: Numbers
    shift: float
    bound: float
    def __init__(
        self, cues: Patterns, targets: Patterns, strengths: Numbers, shift: float
    ) -> None: ...
