from hopfield._patterns.bits import Patterns
from hopfield._patterns.rows import Numbers
from hopfield._system.types import Floats

class Strengths:
    clock: float
    def __init__(self, trained: Floats, times: Floats, clock: float = 1) -> None: ...
    def lists(self) -> tuple[Numbers, Numbers]: ...
    def array(self) -> Floats: ...

class Terms:
    cues: Patterns
    targets: Patterns
    strengths: Strengths
    def __init__(
        self, cues: Patterns, targets: Patterns, strengths: Strengths | None = None
    ) -> None: ...
