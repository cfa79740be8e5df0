"""Operations on large arrays that fail quickly and can be interrupted."""

import math
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hopfield._threads import split
from hopfield._types import Floats

MULTIPLIES_PER_CALL = 2**31


def new_matrix(size: int) -> Floats:
    """An N x N matrix of zeros, whose pages cost nothing until they are written."""
    if 8 * size**2 > sys.maxsize:  # NumPy would raise ValueError
        raise MemoryError(f"A {size} x {size} float64 matrix cannot fit in memory")
    return np.zeros((size, size))


def copy_rows(target: NDArray[Any], source: NDArray[Any]) -> None:
    def task(start: int, stop: int) -> None:
        target[start:stop] = source[start:stop]

    per_byte = 0.2 if source.strides[-1] == source.itemsize else 2
    split(task, len(target), per_byte * target.nbytes)


def copy_matrix(source: NDArray[Any]) -> Floats:
    target = new_matrix(len(source))
    copy_rows(target, source)
    return target


def matmul(a: NDArray[Any], b: NDArray[Any], out: NDArray[Any] | None = None) -> NDArray[Any]:
    """``a @ b`` in tiles, since Ctrl-C cannot end a BLAS call."""
    area = max(1, MULTIPLIES_PER_CALL // max(1, len(b)))
    rows, columns = len(a), b.shape[1]
    if rows * columns <= area:
        product: NDArray[Any] = np.matmul(a, b, out=out)
        return product
    if out is None:
        out = np.empty((rows, columns), a.dtype)
    height = min(rows, max(math.isqrt(area), area // columns))
    width = area // height
    for top in range(0, rows, height):
        for left in range(0, columns, width):
            down, across = slice(top, top + height), slice(left, left + width)
            np.matmul(a[down], b[:, across], out=out[down, across])
    return out
