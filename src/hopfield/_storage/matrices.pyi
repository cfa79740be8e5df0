import numpy as np
from numpy.typing import NDArray

from hopfield._patterns.bits import Patterns
from hopfield._system.types import Floats

def spin_products(
    patterns: Patterns,
    rows: Floats,
    out: Floats,
    add: bool = False,
    ends: NDArray[np.intp] | None = None,
) -> None: ...
