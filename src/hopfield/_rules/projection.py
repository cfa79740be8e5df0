"""The projection rule: W projects onto the patterns' span, held as an orthonormal basis."""

import numpy as np

from hopfield._arrays import copy_rows, matmul
from hopfield._bits import Patterns
from hopfield._forms.dense import Dense
from hopfield._forms.form import Form, tolerance
from hopfield._forms.low_rank import LowRank
from hopfield._rules.loops import orthonormalizer
from hopfield._rules.memory import Arrays, Memory
from hopfield._types import Floats

PATTERNS_AT_ONCE = 256
VALUES_AT_ONCE = 2**18


class Projection(Memory):
    rule = "projection"
    native_storage = "low rank"

    def __init__(self, patterns: Patterns, dense: bool, span: LowRank | None = None) -> None:
        form: Form | None = span
        if dense and span is not None:
            form = Dense(span.matrix(), tolerance(span.size), symmetric=True)
        super().__init__(patterns, dense, form)
        self.span = span

    @property
    def nbytes(self) -> int:
        return super().nbytes + (self.span.nbytes if self.dense and self.span else 0)

    def trained(self, new: Patterns) -> "Projection":
        old = basis = self.span.basis if self.span else np.empty((new.size, 0))
        for start in range(0, len(new), PATTERNS_AT_ONCE):
            if basis.shape[1] < new.size:
                basis = extended(basis, new[start : start + PATTERNS_AT_ONCE])
        patterns = self.patterns + new
        span = self.span if basis is old else LowRank(basis, patterns)
        return Projection(patterns, self.dense, span)

    def arrays(self) -> Arrays:
        return {"basis": self.span.basis} if self.span else {}

    @classmethod
    def restored(cls, patterns: Patterns, dense: bool, arrays: Arrays) -> "Projection":
        return cls(patterns, dense, LowRank(arrays["basis"], patterns) if len(patterns) else None)


def extended(basis: Floats, patterns: Patterns) -> Floats:
    """An orthonormal basis that spans the patterns too, by block Gram-Schmidt.

    Patterns are taken in order, so a batch gives what single patterns do. One whose remainder is
    negligible counts as dependent. Those that a Gram matrix cannot resolve wait for the next round.
    """
    size, negligible = patterns.size, tolerance(patterns.size)
    spins, remainders = patterns.to_spins(), np.empty((size, len(patterns)))
    copy_rows(remainders, spins.T)
    while remainders.shape[1] and basis.shape[1] < size:
        gram = project_out(basis, remainders) if basis.size else patterns.overlaps(spins)
        alive = gram.diagonal() > negligible
        if not alive.any():
            break
        recipe, used = orthonormalizer(gram, negligible)
        alive[used] = False
        directions, remainders = remainders, np.compress(alive, remainders, axis=1)
        directions = transform(directions, recipe)
        # Rounding leaves those only nearly orthonormal, and a second pass is enough. The first
        # Gram matrix of all is exact, so it can show that none is needed.
        error = np.linalg.norm(recipe.T @ gram @ recipe - np.eye(len(used)))
        if basis.size or error * size**0.5 > negligible / 16:
            gram = project_out(basis, directions)
            directions = transform(directions, orthonormalizer(gram, 0.25)[0])
        basis = side_by_side(basis, directions) if basis.size else directions
    return basis


def row_blocks(*arrays: Floats) -> list[slice]:
    """Few enough rows at a time that temporaries, BLAS's included, stay small."""
    rows = max(512, VALUES_AT_ONCE // sum(array.shape[1] for array in arrays))
    return [slice(top, top + rows) for top in range(0, len(arrays[0]), rows)]


def project_out(basis: Floats, vectors: Floats) -> Floats:
    """Remove the columns' parts along the basis, in place, and return their Gram matrix."""
    if basis.size:
        coordinates = matmul(basis.T, vectors)
        for rows in row_blocks(basis, vectors):
            vectors[rows] -= matmul(basis[rows], coordinates)
    gram = np.zeros((vectors.shape[1],) * 2)
    for rows in row_blocks(vectors):
        gram += vectors[rows].T @ vectors[rows]
    return gram


def transform(vectors: Floats, recipe: Floats) -> Floats:
    """``vectors @ recipe``, overwriting the vectors if it has their shape."""
    square = recipe.shape[0] == recipe.shape[1]
    result = vectors if square else np.empty((len(vectors), recipe.shape[1]))
    for rows in row_blocks(vectors):
        result[rows] = vectors[rows] @ recipe
    return result


def side_by_side(left: Floats, right: Floats) -> Floats:
    joined = np.empty((len(left), left.shape[1] + right.shape[1]))
    copy_rows(joined[:, : left.shape[1]], left)
    copy_rows(joined[:, left.shape[1] :], right)
    return joined
