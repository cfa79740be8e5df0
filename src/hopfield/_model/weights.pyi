from hopfield._model.terms import Terms
from hopfield._patterns.bits import Patterns
from hopfield._storage.wiring import Wiring
from hopfield._system.types import Floats, Indices

class Weights:
    size: int
    terms: Terms
    absorbed: int
    shift: float
    gain: float
    wiring: Wiring | None
    base: Floats | None
    base_time: float
    base_tolerance: float
    tolerance: float
    def __init__(self, terms: Terms, shift: float = 0, gain: float = 1) -> None: ...
    def on_base(
        self,
        base: Floats | None,
        wiring: Wiring | None = None,
        *,
        absorbed: int = 0,
        tolerance: float = 0,
        symmetric: bool | None = None,
        time: float | None = None,
        overwritten: tuple[Indices, Indices] | None = None,
    ) -> Weights: ...
    def overwritten(self) -> tuple[Indices, Indices]: ...
    def cleared(self) -> Weights: ...
    def added(
        self, cues: Patterns, targets: Patterns, strengths: float | Floats = 1.0
    ) -> Weights: ...
    def without(self, indices: list[int]) -> Weights: ...
    def faded(self, factor: float) -> Weights: ...
