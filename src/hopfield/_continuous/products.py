"""The softmax by BLAS, a block of patterns at a time, for batches in which most carry weight.

With c the patterns' centre, a Euclidean similarity is (q - c) @ x - |x - c|**2 / 2, plus a term in
q alone. Under "dot", c is zero and there is no second term.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hopfield._continuous.exemplars import Exemplars
from hopfield._continuous.screen import screen_of
from hopfield._system.arrays import matmul
from hopfield._system.tuning import VALUES_IN_CACHE
from hopfield._system.types import Bools, Floats

MOST_ROUNDINGS = 1024  # of the dtype, in a weight or an energy
LEAST_CACHED = 20  # values in a pattern; one more for each would be too much beside fewer


def squares(rows: NDArray[Any], centre: Floats | float = 0) -> Floats:
    """Each row's squared distance from the centre."""
    result, at_once = np.empty(len(rows)), max(1, VALUES_IN_CACHE // rows.shape[1])
    with np.errstate(over="ignore"):
        for top in range(0, len(rows), at_once):
            part = np.subtract(rows[top : top + at_once], centre, dtype=np.float64)
            result[top : top + at_once] = np.einsum("pj,pj->p", part, part)
    return result


def largest_square(exemplars: Exemplars, centred: bool = False) -> float:
    name = f"largest square, {centred}"
    if name not in exemplars.cache:
        centre = centre_of(exemplars) if centred else 0
        exemplars.cache[name] = squares(exemplars.array(), centre).max()
    return float(exemplars.cache[name])


def centre_of(exemplars: Exemplars) -> Floats:
    """One choice for all time, so that the cached squares stay true to it."""
    screen = screen_of(exemplars)
    return exemplars.cache.setdefault("centre", screen.centre / screen.unit)


def centred_squares(exemplars: Exemplars) -> NDArray[Any]:
    result = exemplars.cache.get("squares")
    if result is None:
        result = squares(exemplars.array(), centre_of(exemplars)).astype(exemplars.dtype)
        if exemplars.size >= LEAST_CACHED:
            exemplars.cache["squares"] = result
    return result


def term_sizes(exemplars: Exemplars, cues: Floats, euclidean: bool, beta: float) -> Floats:
    """For each cue, a bound on the terms of its similarities; infinite if they might overflow."""
    roomy = float(np.finfo(exemplars.dtype).max) ** 0.4
    if not (1 / roomy < exemplars.largest < roomy and beta * largest_square(exemplars) < roomy):
        return np.full(len(cues), np.inf)
    lengths = np.sqrt(squares(cues, centre_of(exemplars) if euclidean else 0))
    own = largest_square(exemplars, True) / 2 if euclidean else 0
    with np.errstate(over="ignore"):
        sizes: Floats = lengths * largest_square(exemplars) ** 0.5 + own
    return sizes


def softmax(
    exemplars: Exemplars,
    cues: Floats,
    known: Bools | None,
    euclidean: bool,
    beta: float,
    blend: bool,
) -> NDArray[Any]:
    """The blends; or else the energies, but for the patterns' own squares under "dot"."""
    X, dtype = exemplars.array(), exemplars.dtype
    centre = centre_of(exemplars) if euclidean else np.zeros(exemplars.size)
    offsets = cues - centre if known is None else (cues - centre) * known
    pulls, masks = (beta * offsets).astype(dtype), None if known is None else known.astype(dtype)
    top, total, blends = np.full(len(cues), -np.inf), np.zeros(len(cues)), np.zeros(cues.shape)
    distances = centred_squares(exemplars) if euclidean and known is None else None
    rows = max(512, 2 * VALUES_IN_CACHE // len(cues))
    for start in range(0, len(X), rows):
        block = X[start : start + rows]
        exponents = matmul(pulls, block.T)
        if distances is not None:
            exponents -= dtype.type(beta / 2) * distances[start : start + rows]
        elif euclidean and masks is not None:
            lengths = (block - centre.astype(dtype)) ** 2
            exponents -= matmul(masks * dtype.type(beta / 2), lengths.T)
        higher = np.maximum(top, exponents.max(1))
        exponents -= higher.astype(dtype)[:, None]
        # Far below zero, exp would give subnormal numbers, which are slow to multiply.
        weights = np.exp(np.maximum(exponents, -60, out=exponents), out=exponents)
        decay, top = np.exp(top - higher), higher
        total = total * decay + weights.sum(1)
        if blend:
            blends *= decay[:, None]
            blends += matmul(weights, block)
    if blend:
        return np.asarray(blends / total[:, None])
    own = np.einsum("bj,bj->b", offsets, centre + offsets / 2)
    return np.asarray(own - (top + np.log(total / len(X))) / beta)
