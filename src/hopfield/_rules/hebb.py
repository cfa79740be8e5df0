"""The book's rule: W is the sum of the patterns' outer products, with a zero diagonal."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from hopfield._bits import Patterns
from hopfield._forms.dense import Dense
from hopfield._forms.form import Form
from hopfield._forms.packed import Packed
from hopfield._forms.passes import accumulate
from hopfield._inputs import read_states
from hopfield._rules.memory import Arrays, Memory
from hopfield._types import Bools, Floats
from hopfield.errors import MatrixError

# For each weight that was set, how many patterns had been trained by then. Forgetting one of
# those must leave the weight alone, since the set overwrote that pattern's share.
Overwritten: TypeAlias = dict[tuple[int, int], int]

BYTES_A_SET = 120  # about what an entry of that takes
MOST_WAITING = 128  # patterns
MOST_READS_WHILE_WAITING = 4


def matrix_is_faster(count: int, size: int) -> bool:
    """A larger matrix falls out of cache, and so takes relatively more patterns to win."""
    return count > max(128, size * (1 + size // 2048))


class Hebb(Memory):
    rule = "hebb"
    native_storage = "packed"

    def __init__(
        self,
        patterns: Patterns,
        dense: bool,
        form: Form | None = None,
        overwritten: Overwritten | None = None,
    ) -> None:
        """``overwritten`` is None if the patterns alone determine the weights."""
        super().__init__(patterns, dense, form)
        self.overwritten = overwritten

    @classmethod
    def of_patterns(cls, patterns: Patterns, dense: bool) -> "Hebb":
        if dense or matrix_is_faster(len(patterns), patterns.size):
            return Hebb(patterns, dense, Dense(accumulate(None, patterns), symmetric=True))
        return Hebb(patterns, dense, Packed(patterns))

    def cleared(self) -> "Hebb":
        return Hebb(Patterns.empty(self.patterns.size), self.dense)

    @property
    def nbytes(self) -> int:
        return super().nbytes + BYTES_A_SET * len(self.overwritten or ())

    def _base(self) -> tuple[Form, int]:
        """The form that later weights are built on, and how many of the patterns it holds."""
        return self._form, len(self.patterns)

    def trained(self, new: Patterns) -> "Hebb":
        patterns = self.patterns + new
        base, summed = self._base()
        if not isinstance(base, Dense) or (not summed and self.overwritten is None):
            return self.of_patterns(patterns, self.dense)
        return WaitingHebb(patterns, self.dense, base, self.overwritten, summed)

    def without(self, indices: list[int]) -> "Hebb":
        rest = self.patterns.without(indices)
        keeps_matrix = self.dense or matrix_is_faster(len(rest), rest.size)
        if self.overwritten is None and not keeps_matrix:
            return self.of_patterns(rest, self.dense)
        base, summed = self._base()
        indices = [index for index in indices if index < summed]
        old, unwanted = base.matrix(), self.patterns.select(indices)
        new, overwritten = accumulate(old, unwanted, -1), self.overwritten
        if overwritten:
            rows, cols, counts = as_table(overwritten).T
            later_shares = np.zeros(len(rows))
            for index, x in zip(indices, unwanted.to_spins(), strict=True):
                later_shares += x[rows] * x[cols] * ((counts <= index) & (rows != cols))
            new[rows, cols] = old[rows, cols] - later_shares
            counts = counts - np.searchsorted(indices, counts)
            overwritten = dict(zip(overwritten, counts.tolist(), strict=True))
        form = Dense(new, symmetric=overwritten is None or None)
        return on_base(rest, self.dense, form, overwritten, summed - len(indices))

    def edited(self, weights: Floats, row: int, col: int, value: float, overwrite: bool) -> "Hebb":
        """Change one entry of ``weights``, this memory's matrix. Only the result stays valid."""
        form = self.form
        if not isinstance(form, Dense) or form.weights is not weights:
            form = Dense(weights)
        overwritten = self.overwritten or {}
        if overwrite and len(self.patterns):
            overwritten[row, col] = len(self.patterns)
        return Hebb(self.patterns, self.dense, form.edited(row, col, value), overwritten)

    def arrays(self) -> Arrays:
        if self.overwritten is None:
            return {}
        base, summed = self._base()
        return {
            "weights": base.matrix(),
            "summed": np.array(summed, np.int64),
            "overwritten": as_table(self.overwritten),
        }

    @classmethod
    def restored(cls, patterns: Patterns, dense: bool, arrays: Arrays) -> "Hebb":
        if "weights" not in arrays:
            return cls.of_patterns(patterns, dense) if len(patterns) else Hebb(patterns, dense)
        overwritten = {(row, col): count for row, col, count in arrays["overwritten"].tolist()}
        base = Dense(arrays["weights"])
        return on_base(patterns, dense, base, overwritten, arrays["summed"].item())


def as_table(overwritten: Overwritten) -> NDArray[np.int64]:
    rows = [(*entry, count) for entry, count in overwritten.items()]
    return np.array(rows, np.int64).reshape(-1, 3)


def on_base(
    patterns: Patterns, dense: bool, base: Dense, overwritten: Overwritten | None, summed: int
) -> Hebb:
    if summed == len(patterns):
        return Hebb(patterns, dense, base, overwritten)
    return WaitingHebb(patterns, dense, base, overwritten, summed)


class WaitingHebb(Hebb):
    """A base matrix, and later patterns that wait to be added to it in one pass.

    An exact sum becomes the new base. A fractional base is kept, so that each weight is rounded
    only once, whenever it is read, and forgetting those patterns restores it exactly.
    """

    def __init__(
        self,
        patterns: Patterns,
        dense: bool,
        base: Dense,
        overwritten: Overwritten | None,
        summed: int,
    ) -> None:
        super().__init__(patterns, dense, None, overwritten)
        self._start = base, summed  # one attribute, so that threads see a matching pair
        self._sum: Dense | None = None
        self._reads = 0
        del self.present  # uncovers the method

    def _base(self) -> tuple[Form, int]:
        return self._start

    @property
    def form(self) -> Form:
        base, summed = self._start
        if self._sum is None:
            weights = accumulate(base.weights, self.patterns[summed:])
            total = Dense(weights, symmetric=self.overwritten is None or None)
            if self.overwritten is None or base.exact:
                self._start = total, len(self.patterns)
            self._sum = total
        return self._sum

    @property
    def storage(self) -> str:
        return "dense"

    @property
    def nbytes(self) -> int:
        matrices = sum(form.nbytes for form in {self._start[0], self._sum} if form)
        return matrices + self.patterns.nbytes + BYTES_A_SET * len(self.overwritten or ())

    def present(self, patterns: object, levels: Floats | None) -> Bools:
        """Spares a loop that trains and presents in turn from rewriting the matrix each time."""
        base, summed = self._start
        self._reads += 1
        if (
            0 < len(self.patterns) - summed <= MOST_WAITING
            and self._reads <= MOST_READS_WHILE_WAITING
            and base.exact
        ):
            patterns = states = read_states(patterns, base.size, MatrixError, "present")
            if states.ndim == 1:
                sums = base.fields(states)
                sums += Packed(self.patterns[summed:]).fields(states)
                return sums > (0 if levels is None else levels)
        return self.form.present(patterns, levels)
