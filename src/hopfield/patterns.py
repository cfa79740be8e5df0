"""Making, converting, comparing and damaging patterns.

These know no N, so they read a 1-D input as one pattern, a 2-D one as a batch of rows, and any
other as a stack of pictures.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from hopfield._patterns.inputs import as_rows, read_array, read_bools, read_states, shaped_like
from hopfield._patterns.overlaps import paired_overlaps
from hopfield._patterns.sampling import fill_at_random, flip_exactly
from hopfield._patterns.spins import float_spins, int_spins
from hopfield._system.arrays import new_array
from hopfield._system.checks import MAX_SIZE, integer, network_size, read_activity, real_number
from hopfield._system.tuning import VALUES_AT_ONCE, VALUES_IN_CACHE
from hopfield._system.types import Bools, Floats, Seed
from hopfield.errors import HopfieldException


def to_bipolar(patterns: ArrayLike, dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """Return patterns as -1 and +1.

    Parameters
    ----------
    patterns : array-like of booleans, 0/1, -1/+1 or 0/255
    dtype : a signed or floating type
        In the default, float64, sums of products cannot wrap.

    Returns
    -------
    new array of ``dtype``, shaped like ``patterns``

    Raises
    ------
    HopfieldException
        For any other value, an empty pattern, or a dtype that cannot hold -1.

    Examples
    --------
    >>> to_bipolar([True, False, True])
    array([ 1., -1.,  1.])
    """
    wanted, given = np.dtype(dtype), read_array(patterns, HopfieldException)
    if wanted.kind in "bu":
        raise HopfieldException(f"dtype must be able to hold -1, which {wanted} cannot")
    states = read_states(given, -1, HopfieldException, "convert")
    spins: NDArray[Any] = float_spins(states) if wanted == np.float64 else int_spins(states)
    return shaped_like(spins.astype(wanted, copy=False), given)


def to_bool(patterns: ArrayLike) -> Bools:
    """Return patterns as True and False.

    Parameters
    ----------
    patterns : array-like of booleans, 0/1, -1/+1 or 0/255

    Returns
    -------
    new bool array, shaped like ``patterns``

    Raises
    ------
    HopfieldException
        For any other value, two spellings in one input, or an empty pattern.

    Examples
    --------
    >>> to_bool([1, -1, 1])
    array([ True, False,  True])
    """
    given = read_array(patterns, HopfieldException)
    rows = as_rows(given, -1, HopfieldException, "convert")
    return shaped_like(read_bools(rows, HopfieldException), given)


def overlap(
    a: ArrayLike, b: ArrayLike, *, axis: int | Sequence[int] | None = None
) -> float | Floats:
    """Return the mean product of two states' spins: 1 if they are equal, -1 if opposite.

    Parameters
    ----------
    a, b : array-like, shape (N,) or (B, N), or stacks of pictures
        One state pairs with a whole batch, and two batches pair row by row. The longer patterns set
        N, so one picture can be compared with a stack or a flat pattern.
    axis : int or tuple of ints, optional
        The neurons' axes: -1 for traces of replicas, ``(0, 1)`` for two pictures. The inputs then
        line up at their last axes, and the other axes broadcast.

    Returns
    -------
    float, or ``(B,)`` if either is a batch, or an array of the axes that ``axis`` leaves

    Raises
    ------
    HopfieldException
        For a value that ``to_bool`` refuses, shapes that do not pair, or an axis that they lack.

    Examples
    --------
    >>> overlap([1, 1, 0, 0], [1, 1, 0, 1])
    0.5
    >>> overlap([1, 1, 0, 0], [[1, 1, 0, 0], [0, 0, 1, 1]])
    array([ 1., -1.])
    >>> overlap([[1, 1], [0, 0]], [[1, 1], [0, 1]], axis=(0, 1))
    0.5
    """
    given = [read_array(x, HopfieldException) for x in (a, b)]
    if axis is not None:
        return overlap_along(given, axis)
    size = max(as_rows(x, -1, HopfieldException, "compare").shape[-1] for x in given)
    if any(x.size not in (size, len(x) * size) for x in given):
        raise HopfieldException(f"Can't compare shapes {given[0].shape} and {given[1].shape}")
    first, second = (read_states(x, size, HopfieldException, "compare") for x in given)
    if size not in (first.size, second.size) and len(first) != len(second):
        raise HopfieldException(f"Can't pair {len(first)} states with {len(second)}")
    result = paired_overlaps(first, second)
    return result.item() if first.ndim == second.ndim == 1 else result


def overlap_along(given: list[NDArray[Any]], axis: Any) -> float | Floats:
    ndim, shapes = max(x.ndim for x in given), f"shapes {given[0].shape} and {given[1].shape}"
    axes = [integer("axis", k, -ndim, ndim - 1) % ndim for k in (axis if np.ndim(axis) else [axis])]
    if not 0 < len(axes) == len(set(axes)):
        raise HopfieldException(f"axis must name one axis or more, each once, not {axis}")
    kept = ndim - len(axes)
    a, b = (np.moveaxis(x[(None,) * (ndim - x.ndim)], axes, range(kept, ndim)) for x in given)
    paired = all(1 in pair or pair[0] == pair[1] for pair in zip(a.shape, b.shape, strict=True))
    if not paired or a.shape[kept:] != b.shape[kept:] or 0 in a.shape[kept:]:
        raise HopfieldException(f"Can't compare {shapes} along axis {axis}")
    size = math.prod(a.shape[kept:])
    rows = [read_states(x.reshape(-1, size), size, HopfieldException, "compare") for x in (a, b)]
    result = new_array(np.broadcast_shapes(a.shape[:kept], b.shape[:kept]))
    # Broadcasting the rows' numbers, and not the rows, keeps the copies small.
    numbers = np.broadcast_arrays(
        *(np.arange(math.prod(x.shape[:kept])).reshape(x.shape[:kept]) for x in (a, b))
    )
    at_once = max(1, VALUES_IN_CACHE // size)
    for top in range(0, result.size, at_once):
        some = slice(top, top + at_once)
        result.reshape(-1)[some] = paired_overlaps(
            *(
                x[some] if len(x) == result.size else x if len(x) == 1 else x[n.flat[some]]
                for x, n in zip(rows, numbers, strict=True)
            )
        )
    return result if kept else result.item()


def random_patterns(
    count: int, size: int, *, activity: float | None = None, rng: Seed = None
) -> Bools:
    """Return independent random patterns, each neuron on with probability 1/2 by default.

    Parameters
    ----------
    count, size : int
        At least 0 and at least 1.
    activity : float, optional
        Strictly between 0 and 1. Exactly ``round(activity * size)`` neurons of each pattern are on.
    rng : seed or Generator, optional

    Returns
    -------
    bool array, shape (count, size)

    Raises
    ------
    HopfieldException
        For an argument out of range.

    Examples
    --------
    >>> patterns = random_patterns(3, 100, activity=0.1, rng=0)
    >>> patterns.shape, patterns.sum(1).tolist()
    ((3, 100), [10, 10, 10])
    """
    patterns = new_array((integer("count", count, 0), network_size(size)), np.bool_)
    if activity is not None:
        patterns[:] = False
        flip_rows(patterns, round(read_activity(activity) * patterns.shape[1]), 0, rng)
        return patterns
    values, generator = patterns.reshape(-1), np.random.default_rng(rng)
    for start in range(0, len(values), VALUES_AT_ONCE):
        fill_at_random(values[start : start + VALUES_AT_ONCE], generator)
    return patterns


def corrupt(
    patterns: ArrayLike, fraction: float, *, keep_activity: bool = False, rng: Seed = None
) -> Bools:
    """Return a copy with a fraction of the neurons flipped, chosen at random.

    Parameters
    ----------
    patterns : array-like, shape (N,) or (B, N), or a stack of pictures
    fraction : float
        From 0 to 1. One pattern, and each picture of a stack, gets exactly ``round(fraction * N)``
        flips. A 2-D input may be a picture or a batch, so it gets ``round(fraction * input.size)``
        in all, and each row is within one of its share.
    keep_activity : bool
        Instead move that fraction of each pattern's active neurons to silent ones. In a 2-D input
        they move within their rows, and it is again the total that is rounded.
    rng : seed or Generator, optional

    Returns
    -------
    bool array, shaped like ``patterns``

    Raises
    ------
    HopfieldException
        For a value that ``to_bool`` refuses, a fraction out of range, or too few silent neurons to
        move to.

    Examples
    --------
    >>> pattern = random_patterns(1, 100, rng=0)[0]
    >>> int((corrupt(pattern, 0.25, rng=1) != pattern).sum())
    25
    """
    fraction = real_number("fraction", fraction)
    if not 0 <= fraction <= 1:
        raise HopfieldException(f"fraction must be from 0 to 1, not {fraction}")
    damaged = to_bool(patterns)
    rows = np.atleast_2d(as_rows(damaged, -1, HopfieldException, "corrupt"))
    size = integer("A pattern's length", rows.shape[1], 1, MAX_SIZE)
    if keep_activity:
        shares = fraction * rows.sum(1)
        if damaged.ndim == 2:
            shares = np.diff(np.rint(fraction * rows.sum(1).cumsum()), prepend=0)
        move_activity(rows, np.rint(shares).astype(int).tolist(), np.random.default_rng(rng))
        return damaged
    each, spare = round(fraction * size), 0
    if damaged.ndim == 2 and len(rows):
        each, spare = divmod(round(fraction * damaged.size), len(rows))
    flip_rows(rows, each, spare, rng)
    return damaged


def flip_rows(rows: Bools, each: int, spare: int, rng: Seed) -> None:
    generator, at_once = np.random.default_rng(rng), max(1, VALUES_AT_ONCE // rows.shape[1])
    for top in range(0, len(rows), at_once):
        spare = flip_exactly(rows[top : top + at_once], each, spare, len(rows) - top, generator)


def move_activity(rows: Bools, counts: list[int], rng: np.random.Generator) -> None:
    for row, moved in zip(rows, counts, strict=True):
        active, silent = np.flatnonzero(row), np.flatnonzero(~row)
        if moved > len(silent):
            raise HopfieldException(
                f"Can't move {moved} active neurons in a pattern with only {len(silent)} silent; "
                "pass one 2-D picture as picture[None]"
            )
        for side in (active, silent):
            row[rng.choice(side, moved, replace=False, shuffle=False)] ^= True
