"""Operations on large arrays that fail quickly and can be interrupted."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from hopfield._system.machine import require_memory
from hopfield._system.threads import split, with_blas
from hopfield._system.tuning import MULTIPLIES_AT_ONCE, copy_ns
from hopfield._system.types import Floats


def new_array(shape: tuple[int, ...], dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """An uninitialised array, for a result that can be far larger than the input."""
    require_memory(math.prod(shape) * np.dtype(dtype).itemsize, f"An array of shape {shape}")
    return np.empty(shape, dtype)


def require_matrix(size: int) -> None:
    require_memory(8 * size**2, f"A {size} x {size} float64 matrix")


def new_matrix(size: int) -> Floats:
    """An N x N matrix of zeros, whose pages cost nothing until they are written."""
    require_matrix(size)
    return np.zeros((size, size))


def copy_rows(target: NDArray[Any], source: NDArray[Any]) -> None:
    def task(start: int, stop: int) -> None:
        target[start:stop] = source[start:stop]

    split(task, len(target), copy_ns(target.nbytes, source.strides[-1] == source.itemsize))


def copy_matrix(source: NDArray[Any]) -> Floats:
    target = new_matrix(len(source))
    copy_rows(target, source)
    return target


def product(a: NDArray[Any], b: NDArray[Any], out: NDArray[Any] | None) -> NDArray[Any]:
    return with_blas(lambda: np.matmul(a, b, out=out))


def matmul(a: NDArray[Any], b: NDArray[Any], out: NDArray[Any] | None = None) -> NDArray[Any]:
    """``a @ b`` in tiles, since neither Ctrl-C nor a fork may come during a BLAS call."""
    area = max(1, MULTIPLIES_AT_ONCE // max(1, len(b)))
    rows, columns = len(a), b.shape[1]
    if rows * columns <= area:
        return product(a, b, out)
    if out is None:
        out = new_array((rows, columns), a.dtype)
    height = min(rows, max(math.isqrt(area), area // columns))
    width = area // height
    for top in range(0, rows, height):
        for left in range(0, columns, width):
            down, across = slice(top, top + height), slice(left, left + width)
            product(a[down], b[:, across], out[down, across])
    return out
