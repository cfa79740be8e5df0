from typing import Any

import numpy as np
from numpy.typing import NDArray

from hopfield._system.types import Indices

class Wiring:
    size: int
    starts: Indices
    sources: NDArray[np.int32]
    def __init__(self, size: int, starts: NDArray[Any], sources: NDArray[Any]) -> None: ...
    @staticmethod
    def of_nonzeros(matrix: NDArray[Any]) -> Wiring: ...
    def __len__(self) -> int: ...
    def entries(self, places: Indices) -> tuple[Indices, Indices]: ...
    def find(self, source: int, target: int) -> tuple[int, bool]: ...
