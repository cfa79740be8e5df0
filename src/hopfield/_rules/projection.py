"""The projection rule: W projects onto the patterns' span, held as an orthonormal basis."""

import numpy as np

from hopfield._files.archive import Arrays, Saved, require
from hopfield._model.model import Model
from hopfield._patterns.bits import Patterns
from hopfield._patterns.overlaps import mutual_overlaps
from hopfield._rules.loops import orthonormalizer
from hopfield._rules.rule import Rule, trained_matrix
from hopfield._storage.low_rank import LowRank
from hopfield._storage.matrices import spin_products
from hopfield._storage.storage import training_tolerance
from hopfield._system.arrays import copy_rows, matmul, new_array, require_matrix
from hopfield._system.tuning import PATTERNS_AT_ONCE, VALUES_IN_CACHE
from hopfield._system.types import Floats


class Projection(Rule):
    """Where the user asked for dense storage, its state is the basis."""

    name = "projection"
    storage = "low rank"

    def trained(self, model: Model, new: Patterns) -> Model:
        if model.dense:
            require_matrix(model.size)
        old = basis = basis_of(model)
        for start in range(0, len(new), PATTERNS_AT_ONCE):
            if basis.shape[1] < model.size:
                basis = extended(basis, new[start : start + PATTERNS_AT_ONCE])
        if basis is old and not model.dense:
            return model.learnt(model.patterns + new, model.stored())
        return self.spanning(model, model.patterns + new, basis)

    def spanning(self, model: Model, patterns: Patterns, basis: Floats) -> Model:
        span = LowRank(basis, patterns)
        if not model.dense:
            return model.learnt(patterns, span)
        matrix = trained_matrix(span.matrix(), span.tolerance, symmetric=True)
        return model.learnt(patterns, matrix, basis)

    def arrays(self, model: Model) -> Arrays:
        return {"basis": basis_of(model)} if len(model.patterns) else {}

    def restored(self, blank: Model, patterns: Patterns, saved: Saved) -> Model:
        if not len(patterns):
            return blank
        basis = saved.take("basis", "<f8", blank.size, None)
        rank = basis.shape[1]
        require(1 <= rank <= min(blank.size, len(patterns)), "'basis' disagrees with 'patterns'")
        require(np.allclose(np.einsum("jk,jk->k", basis, basis), 1), "'basis' is not normalised")
        return self.spanning(blank, patterns, basis)


def basis_of(model: Model) -> Floats:
    if model.weights is not None:
        return model.rule_state  # type: ignore[no-any-return]
    span = model.stored()
    return span.basis if isinstance(span, LowRank) else np.empty((model.size, 0))


def extended(basis: Floats, patterns: Patterns) -> Floats:
    """An orthonormal basis that spans the patterns too, by block Gram-Schmidt.

    Patterns are taken in order, so a batch gives what single patterns do. One whose remainder is
    negligible counts as dependent. Those that a Gram matrix cannot resolve wait for the next round.
    """
    size, negligible = patterns.size, training_tolerance(patterns.size)
    if not basis.size:
        basis, patterns = first_directions(patterns, negligible)
    remainders = new_array((size, len(patterns)))
    copy_rows(remainders, patterns.to_spins().T)
    while remainders.shape[1] and basis.shape[1] < size:
        gram = project_out(basis, remainders)
        alive = gram.diagonal() > negligible
        if not alive.any():
            break
        recipe, used = orthonormalizer(gram, negligible)
        alive[used] = False
        directions, remainders = remainders, np.compress(alive, remainders, axis=1)
        directions = transform(directions, recipe)
        basis = side_by_side(basis, polished(basis, directions))
    return basis


def first_directions(patterns: Patterns, negligible: float) -> tuple[Floats, Patterns]:
    """The first round, from the bits, and the patterns that it did not use.

    This Gram matrix is exact, so it can show that no second pass is needed.
    """
    gram = mutual_overlaps(patterns)
    recipe, used = orthonormalizer(gram, negligible)
    directions = new_array((patterns.size, len(used)))
    spin_products(patterns, recipe, directions, ends=used)
    # Scattered numbers, whose rows have a length of about 2.
    probes = np.sin(np.arange(8.0 * len(used)) ** 2).reshape(-1, 8)
    errors = matmul(recipe.T, matmul(gram, matmul(recipe, probes))) - probes
    if (np.sum(errors**2) * patterns.size) ** 0.5 / 2 > negligible / 16:
        directions = polished(directions[:, :0], directions)
    return directions, patterns.without(used.tolist())


def polished(basis: Floats, directions: Floats) -> Floats:
    """Rounding leaves new directions only nearly orthonormal, and a second pass is enough."""
    return transform(directions, orthonormalizer(project_out(basis, directions), 0.25)[0])


def row_blocks(*arrays: Floats) -> list[slice]:
    """Few enough rows at a time that temporaries, BLAS's included, stay small."""
    rows = max(512, VALUES_IN_CACHE // sum(array.shape[1] for array in arrays))
    return [slice(top, top + rows) for top in range(0, len(arrays[0]), rows)]


def project_out(basis: Floats, vectors: Floats) -> Floats:
    """Remove the columns' parts along the basis, in place, and return their Gram matrix."""
    if basis.size:
        coordinates = matmul(basis.T, vectors)
        for rows in row_blocks(basis, vectors):
            vectors[rows] -= matmul(basis[rows], coordinates)
    gram = np.zeros((vectors.shape[1],) * 2)
    for rows in row_blocks(vectors):
        gram += matmul(vectors[rows].T, vectors[rows])
    return gram


def transform(vectors: Floats, recipe: Floats) -> Floats:
    """``vectors @ recipe``, overwriting the vectors if it has their shape."""
    square = recipe.shape[0] == recipe.shape[1]
    result = vectors if square else np.empty((len(vectors), recipe.shape[1]))
    for rows in row_blocks(vectors):
        result[rows] = matmul(vectors[rows], recipe)
    return result


def side_by_side(left: Floats, right: Floats) -> Floats:
    joined = new_array((len(left), left.shape[1] + right.shape[1]))
    copy_rows(joined[:, : left.shape[1]], left)
    copy_rows(joined[:, left.shape[1] :], right)
    return joined
