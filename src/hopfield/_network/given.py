"""Weight matrices as users give and take them: dense, sparse, masks, or a QUBO's coefficients."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hopfield._model.choice import values_of
from hopfield._model.model import Model
from hopfield._model.terms import Terms
from hopfield._model.weights import Weights
from hopfield._rules import new_model, require_option
from hopfield._rules.hebb import Hebb, weights_of
from hopfield._rules.rule import Option, Rule
from hopfield._storage.wiring import Wiring
from hopfield._system.arrays import copy_matrix
from hopfield._system.checks import network_size, optional_module, real_array
from hopfield._system.types import Floats
from hopfield.errors import HopfieldException
from hopfield.matrix import Matrix


def is_sparse(matrix: object) -> bool:
    """Without importing SciPy."""
    return hasattr(matrix, "tocsc")


def read_square(name: str, matrix: Any) -> Any:
    """A real array, not copied; or a new CSC matrix of float64, with no zero or repeated entry."""
    given: Any = matrix if is_sparse(matrix) else real_array(name, matrix)
    if len(given.shape) != 2 or not 0 < given.shape[0] == given.shape[1]:
        raise HopfieldException(f"{name} must be a square matrix, not of shape {given.shape}")
    if not is_sparse(given):
        return given
    network_size(given.shape[0])
    try:
        given = given.copy()  # which checks coordinates; SciPy's conversions trust the indices
        if hasattr(given, "check_format"):  # which subtracts the pointers, and so can wrap
            if (given.indptr[:-1] > given.indptr[1:]).any():
                raise ValueError("the index pointers must not fall")
            given.check_format(full_check=True)
    except ValueError as error:
        raise HopfieldException(f"{name} has indices out of order or range: {error}") from None
    columns = given.tocsc()
    columns.sum_duplicates()
    columns.data = real_array(name, columns.data).astype(np.float64, copy=False)
    columns.eliminate_zeros()
    return columns


def read_sized(name: str, matrix: Any, size: int) -> Any:
    given = read_square(name, matrix)
    if given.shape[0] != size:
        raise HopfieldException(f"{name} must have shape {(size, size)}, not {given.shape}")
    return given


def given_model(
    W: Any, scale: float, ties: str | None, neurons: str | None, name: str = "W"
) -> Model:
    given = read_square(name, W)
    blank = new_model(Hebb(), given.shape[0], "auto", ties, neurons, scale)
    return on_given(blank, weights_of(blank), given, lent_tolerance(W), name)


def regiven_model(model: Model, W: Any) -> Model:
    """With W in the place of all that it has learnt, and its settings and patterns."""
    given, size = read_sized("W", W, model.size), model.size
    if isinstance(model.rule, Hebb):
        rule, weights = model.rule, weights_of(model)
    else:
        rule, weights = Hebb(), Weights(Terms(model.patterns, model.patterns))
    storage = "dense" if model.dense and not is_sparse(given) else "auto"
    neurons = "binary" if model.binary else "bipolar"
    blank = new_model(rule, size, storage, model.ties, neurons, model.scale).with_bias(model.bias)
    # Weights made from this network's are as inexact, unless they are in far smaller units.
    largest = max(-float(given.min()), float(given.max())) if model.tolerance else 0
    tolerance = max(lent_tolerance(W), model.tolerance * min(1, size * largest))
    return on_given(blank, weights, given, tolerance, "W")


def lent_tolerance(W: Any) -> float:
    """Another network's weights are only as accurate as its training was."""
    return W._loan.tolerance if isinstance(W, Matrix) and W._loan else 0


def on_given(blank: Model, weights: Weights, given: Any, tolerance: float, name: str) -> Model:
    """The given matrix is the base, and has absorbed all of the weights' terms."""
    if is_sparse(given):
        base, wiring = (
            np.ascontiguousarray(given.data),
            Wiring(blank.size, given.indptr, given.indices),
        )
    else:
        base, wiring = copy_matrix(given), None
    count = len(weights.terms.cues)
    model = blank.on_weights(weights.on_base(base, wiring, absorbed=count, tolerance=tolerance))
    if not model.stored().is_finite():  # type: ignore[attr-defined]
        raise HopfieldException(f"{name} must be finite, but holds NaN or infinity")
    return model


def connected_model(
    rule: Rule, size: int, storage: str, ties: str | None, neurons: str | None, mask: Any
) -> Model:
    require_option(rule, Option.CONNECTIONS)
    given = read_sized("connections", mask, size)
    if storage == "dense":
        raise HopfieldException("connections are held sparsely, so storage can't be 'dense'")
    if not np.isfinite(given.data if is_sparse(given) else [given.min(), given.max()]).all():
        raise HopfieldException("connections must be finite, but holds NaN or infinity")
    wiring = (
        Wiring(size, given.indptr, given.indices) if is_sparse(given) else Wiring.of_nonzeros(given)
    )
    weighted = len(wiring) - int(np.count_nonzero(given.diagonal()))  # no rule trains a diagonal
    if not weighted:
        raise HopfieldException("connections has no entry off the diagonal that is not zero")
    blank = new_model(rule, size, storage, ties, neurons, rule.scale(weighted / size))
    return blank.on_weights(weights_of(blank).on_base(None, wiring))


def qubo_terms(Q: Any) -> tuple[Any, Floats]:
    """W and the bias: as x * x is x, Q's diagonal is a bias."""
    coefficients = read_square("Q", Q)
    diagonal: NDArray[Any] = coefficients.diagonal().astype(np.float64)
    if not np.isfinite(diagonal).all():
        raise HopfieldException("Q must be finite, but holds NaN or infinity")
    with np.errstate(over="ignore", invalid="ignore"):  # `given_model` refuses the result
        if is_sparse(coefficients):
            weights = -(coefficients + coefficients.T).tocoo()
            weights.data[weights.row == weights.col] = 0
        else:
            weights = copy_matrix(coefficients)
            weights += coefficients.T
            np.subtract(0, weights, out=weights)
            np.fill_diagonal(weights, 0)
    return weights, 0 - diagonal


def to_sparse(model: Model) -> Any:
    scipy, weights = optional_module("scipy.sparse", "sparse"), model.weights
    if weights is None or (wiring := weights.wiring) is None:
        return scipy.csr_array(model.matrix())
    index = np.int32 if len(wiring) < 2**31 else np.int64  # or SciPy widens the sources
    arrays = values_of(weights, False), wiring.sources, wiring.starts.astype(index)
    rows = scipy.csc_array(arrays, (model.size, model.size)).tocsr()
    if not rows.data.all():
        rows.eliminate_zeros()
    return rows
