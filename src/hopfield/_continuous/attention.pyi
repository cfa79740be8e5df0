from typing import Any

from numpy.typing import NDArray

from hopfield._continuous.exemplars import Exemplars
from hopfield._system.types import Bools, Floats, Indices

class Attention:
    nearest: Indices
    blends: NDArray[Any]
    energies: Floats
    may_defer: bool
    deferred: Bools
    def __init__(
        self,
        exemplars: Exemplars,
        cues: Floats,
        known: Bools | None,
        euclidean: bool,
        beta: float,
        blend: bool,
    ) -> None: ...
    def run(self, start: int, stop: int) -> None: ...
