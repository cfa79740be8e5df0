"""Type aliases shared by the modules and their stubs."""

from collections.abc import Sequence
from typing import Any, Literal, Protocol, TypeAlias

import numpy as np
from numpy.random import BitGenerator, Generator, SeedSequence
from numpy.typing import ArrayLike, NDArray


class SparseMatrix(Protocol):
    """Any of ``scipy.sparse``'s, without importing it."""

    def tocsc(self) -> Any: ...


Bools: TypeAlias = NDArray[np.bool_]
Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.int64]
Spins: TypeAlias = NDArray[np.int8]
# One byte a neuron: 1 if it fires, else 0 or -1.
States: TypeAlias = NDArray[np.bool_ | np.int8 | np.uint8]
MatrixLike: TypeAlias = ArrayLike | SparseMatrix
Seed: TypeAlias = int | Sequence[int] | SeedSequence | BitGenerator | Generator | None

RuleName: TypeAlias = Literal["hebb", "exponential", "projection", "storkey", "perceptron"]
Update: TypeAlias = Literal["sequential", "random", "sync"]
Status: TypeAlias = Literal["fixed", "cycle", "limit"]
Record: TypeAlias = Literal["energy", "overlaps", "state", "magnetization"]
