import numpy as np
from numpy.typing import NDArray

from hopfield._types import Floats

def storkey_train(old: Floats, patterns: Floats, dust: float, new: Floats) -> bool: ...
def perceptron_pass(
    weights: NDArray[np.int16], patterns: NDArray[np.int16], margin: int
) -> int: ...
def orthonormalizer(gram: Floats, negligible: float) -> tuple[Floats, NDArray[np.intp]]: ...
