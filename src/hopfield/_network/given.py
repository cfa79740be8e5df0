"""Weight matrices as users give and take them: dense, sparse, masks, or a QUBO's coefficients."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hopfield._model.model import Model
from hopfield._rules import new_model, require_option
from hopfield._rules.given import Given
from hopfield._rules.outer import Outer
from hopfield._rules.rule import Rule
from hopfield._rules.wired import Wired, sparse_of
from hopfield._storage.dense import Dense
from hopfield._storage.sparse import Sparse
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


def given_model(
    W: Any, scale: float, ties: str | None, neurons: str | None, name: str = "W"
) -> Model:
    weights = read_square(name, W)
    blank = new_model(Given(), weights.shape[0], "auto", ties, neurons, scale)
    if is_sparse(weights):
        wiring = Wiring(blank.size, weights.indptr, weights.indices)
        model = Wired().holding(blank, wiring, np.ascontiguousarray(weights.data))
        finite = sparse_of(model).is_finite()
    else:
        # Another network's weights are only as accurate as its training was.
        tolerance = W._loan.tolerance if isinstance(W, Matrix) and W._loan else 0
        dense = Dense(copy_matrix(weights), tolerance)
        model, finite = Given().holding(blank, dense), dense.is_finite()
    if not finite:
        raise HopfieldException(f"{name} must be finite, but holds NaN or infinity")
    return model


def connected_model(
    rule: Rule, size: int, storage: str, ties: str | None, neurons: str | None, mask: Any
) -> Model:
    require_option(rule, "connections")
    given = read_square("connections", mask)
    if given.shape[0] != size:
        raise HopfieldException(f"connections must have shape {(size, size)}, not {given.shape}")
    if storage == "dense":
        raise HopfieldException("connections are held sparsely, so storage can't be 'dense'")
    if not np.isfinite(given.data if is_sparse(given) else [given.min(), given.max()]).all():
        raise HopfieldException("connections must be finite, but holds NaN or infinity")
    if is_sparse(given):
        wiring = Wiring(size, given.indptr, given.indices)
    else:
        columns = [np.flatnonzero(column).astype(np.int32) for column in given.T]
        wiring = Wiring(size, np.cumsum([0, *map(len, columns)]), np.concatenate(columns))
    weighted = len(wiring) - int(np.count_nonzero(given.diagonal()))  # no rule trains a diagonal
    if not weighted:
        raise HopfieldException("connections has no entry off the diagonal that is not zero")
    blank = new_model(rule, size, storage, ties, neurons, rule.scale(weighted / size))
    return (rule if isinstance(rule, Outer) else Outer()).connected(blank, wiring)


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
    scipy, storage = optional_module("scipy.sparse", "sparse"), model.storage
    if not isinstance(storage, Sparse):
        return scipy.csr_array(storage.matrix())
    index = np.int32 if len(storage.wiring) < 2**31 else np.int64  # or SciPy widens the sources
    arrays = storage.weights, storage.wiring.sources, storage.wiring.starts.astype(index)
    rows = scipy.csc_array(arrays, (model.size, model.size)).tocsr()
    if not rows.data.all():
        rows.eliminate_zeros()
    return rows
