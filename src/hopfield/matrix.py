"""The book's ``Matrix``, as a NumPy array."""

from __future__ import annotations

import operator
from typing import Any, cast

import numpy as np

from hopfield._network.editing import Loan, edited_value
from hopfield._system.checks import real_number
from hopfield._system.types import Floats
from hopfield.errors import MatrixError


class Matrix(np.ndarray[Any, np.dtype[np.float64]]):
    """A network's weights: a read-only ``(N, N)`` float64 array with the book's methods.

    Get one from ``HopfieldNetwork.getMatrix``. ``set``, ``add`` and ``clear`` change the network.
    Once that has learnt or forgotten anything more, the matrix is outdated: it keeps its old
    values, and those three raise ``MatrixError``. Slices, copies and the results of arithmetic
    have no tie to the network.

    The methods' ``row`` and ``col`` are integers from 0 to N - 1; any other raises ``MatrixError``.
    The weight at ``[row, col]`` is from neuron ``row`` to neuron ``col``.

    Examples
    --------
    >>> net = HopfieldNetwork(2)
    >>> net.train([1, 0])
    >>> net.getMatrix() @ [1, -1]
    array([ 1., -1.])
    """

    # A class default, so every array that NumPy derives from a matrix starts out untied.
    _loan: Loan | None = None

    @classmethod
    def _of(cls, loan: Loan) -> Matrix:
        matrix = np.asarray(loan).view(cls)
        matrix._loan = loan
        return matrix

    def getRows(self) -> int:
        """Return the number of rows.

        Examples
        --------
        >>> HopfieldNetwork(4).getMatrix().getRows()
        4
        """
        return int(self.shape[0])

    def getCols(self) -> int:
        """Return the number of columns.

        Examples
        --------
        >>> HopfieldNetwork(4).getMatrix().getCols()
        4
        """
        return int(self.shape[1])

    def getRow(self, row: int) -> Matrix:
        """Return a copy of one row, of shape ``(1, N)`` as in the book.

        Examples
        --------
        >>> HopfieldNetwork.from_weights([[0, 1], [2, 0]]).getMatrix().getRow(1)
        Matrix([[2., 0.]])
        """
        return cast(Matrix, self[[self._index("row", row, 0)]])

    def getCol(self, col: int) -> Matrix:
        """Return a copy of one column, of shape ``(N, 1)`` as in the book.

        Examples
        --------
        >>> HopfieldNetwork.from_weights([[0, 1], [2, 0]]).getMatrix().getCol(1)
        Matrix([[1.],
                [0.]])
        """
        return cast(Matrix, self[:, [self._index("column", col, 1)]])

    def get(self, row: int, col: int) -> float:
        """Return one weight.

        Examples
        --------
        >>> HopfieldNetwork.from_weights([[0, 1], [2, 0]]).getMatrix().get(1, 0)
        2.0
        """
        return self.item(self._index("row", row, 0), self._index("column", col, 1))

    def set(self, row: int, col: int, value: float) -> None:
        """Replace one weight. Its mirror image stays as it is.

        Raises
        ------
        MatrixError
            If ``value`` is not a finite number, the matrix is outdated or a slice, or the rule is
            neither Hebb's nor ``Covariance``.

        Examples
        --------
        >>> net = HopfieldNetwork(2)
        >>> net.getMatrix().set(0, 1, 5)
        >>> net.getMatrix()
        Matrix([[0., 5.],
                [0., 0.]])
        """
        self._write(row, col, value, overwrite=True)

    def add(self, row: int, col: int, value: float) -> None:
        """Add to one weight. Its mirror image stays as it is.

        Raises
        ------
        MatrixError
            As ``set`` does, and if the sum overflows.

        Examples
        --------
        >>> net = HopfieldNetwork.from_weights([[0, 1], [1, 0]])
        >>> net.getMatrix().add(0, 1, 5)
        >>> net.getMatrix()
        Matrix([[0., 6.],
                [1., 0.]])
        """
        self._write(row, col, value, overwrite=False)

    def clear(self) -> None:
        """Zero every weight, and drop the network's patterns. The matrix stays tied to it.

        Raises
        ------
        MatrixError
            If the matrix is outdated or a slice.

        Examples
        --------
        >>> net = HopfieldNetwork(2)
        >>> net.train([1, 0])
        >>> net.getMatrix().clear()
        >>> net.n_patterns
        0
        """
        if self._loan is None:
            self._own_values().fill(0)
        else:
            self._loan.clear()

    def _index(self, name: str, index: int, axis: int) -> int:
        try:
            index = operator.index(index)
        except TypeError:
            raise MatrixError(f"The {name} must be an integer, not {index!r}") from None
        if not 0 <= index < self.shape[axis]:
            raise MatrixError(f"The {name} {index} is out of range 0 to {self.shape[axis] - 1}")
        return index

    def _write(self, row: int, col: int, value: float, overwrite: bool) -> None:
        entry = self._index("row", row, 0), self._index("column", col, 1)
        value = real_number("A weight", value, MatrixError)
        if self._loan is None:
            self._own_values()[entry] = edited_value(self.item(entry), value, overwrite)
        else:
            self._loan.edit(entry, value, overwrite)

    def _own_values(self) -> Floats:
        if not self.flags.writeable:
            raise MatrixError(
                "A slice or view is read-only: write through getMatrix() itself, or into a copy()"
            )
        return np.asarray(self)

    def __getitem__(self, key: Any) -> Any:
        part = np.asarray(self)[key]
        if not isinstance(part, np.ndarray):
            return part
        # A view would follow later edits. A writable copy would swallow matrix[i][j] = x.
        if self._loan is not None:
            part = part.copy() if np.may_share_memory(part, self) else part
            part.flags.writeable = False
        return part.view(Matrix) if part.ndim == 2 else part

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        """Keep sums and comparisons from posing as matrices, and ``ufunc.at`` from writing."""
        if method == "at" and isinstance(inputs[0], Matrix):  # NumPy skips its own check
            inputs[0]._own_values()
        if "where" in options:
            options["where"] = _plain(options["where"])
        given = options.get("out", ())
        if given:
            options["out"] = tuple(map(_plain, given))
        result = getattr(ufunc, method)(*map(_plain, inputs), **options)
        if len(given) == 1:
            return given[0]
        is_matrix = type(result) is np.ndarray and result.ndim == 2 and result.dtype == np.float64
        return result.view(Matrix) if is_matrix else result


def _plain(value: object) -> object:
    return np.asarray(value) if isinstance(value, Matrix) else value
