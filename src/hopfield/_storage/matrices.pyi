import numpy as np
from numpy.typing import NDArray

from hopfield._bits import Patterns
from hopfield._types import Floats

def accumulate(
    old: Floats | None, patterns: Patterns, sign: int = 1, base: Floats | None = None
) -> Floats: ...
def add_spin_products(
    out: Floats, patterns: Patterns, rows: Floats, ends: NDArray[np.intp] | None = None
) -> None: ...
