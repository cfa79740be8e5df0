"""Making, converting and damaging patterns."""

import sys

import numpy as np
from numpy.typing import ArrayLike

from hopfield._checks import MAX_SIZE, integer, network_size, real_number
from hopfield._inputs import read_bools, read_states
from hopfield._spins import fill_at_random, flip_exactly, to_spins
from hopfield._types import Bools, Seed, Spins
from hopfield.errors import HopfieldException

VALUES_AT_ONCE = 2**24  # between looks at Ctrl-C


def to_bipolar(patterns: ArrayLike) -> Spins:
    """Return one pattern or a batch as a new int8 array of -1 and +1."""
    return to_spins(read_states(patterns, -1, HopfieldException, "convert"))


def to_bool(patterns: ArrayLike) -> Bools:
    """Return one pattern or a batch as a new bool array."""
    return read_bools(patterns)


def random_patterns(count: int, size: int, *, rng: Seed = None) -> Bools:
    """Return a ``(count, size)`` batch in which each neuron is True with probability 1/2."""
    total = integer("count", count, 0) * network_size(size)
    if total > sys.maxsize:
        raise MemoryError(f"{count} patterns of size {size} cannot fit in memory")
    values, generator = np.empty(total, np.bool_), np.random.default_rng(rng)
    for start in range(0, total, VALUES_AT_ONCE):
        fill_at_random(values[start : start + VALUES_AT_ONCE], generator)
    return values.reshape(count, size)


def corrupt(patterns: ArrayLike, fraction: float, *, rng: Seed = None) -> Bools:
    """Return a copy with exactly ``round(fraction * N)`` random neurons flipped in each pattern."""
    fraction = real_number("fraction", fraction)
    if not 0 <= fraction <= 1:
        raise HopfieldException(f"fraction must be from 0 to 1, not {fraction}")
    damaged = to_bool(patterns)
    size = integer("A pattern's length", damaged.shape[-1], 1, MAX_SIZE)
    rows, generator = damaged.reshape(-1, size), np.random.default_rng(rng)
    at_once = max(1, VALUES_AT_ONCE // size)
    for start in range(0, len(rows), at_once):
        flip_exactly(rows[start : start + at_once], round(fraction * size), generator)
    return damaged
