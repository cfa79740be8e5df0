"""The book's rule: W is the sum of the patterns' outer products, with a zero diagonal."""

from typing import TypeAlias

import numpy as np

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

    def trained(self, new: Patterns) -> "Hebb":
        patterns = self.patterns + new
        base, summed = self._latest_sum()
        if not isinstance(base, Dense) or (not summed and self.overwritten is None):
            return self.of_patterns(patterns, self.dense)
        return WaitingHebb(patterns, self.dense, base, self.overwritten, summed)

    def _latest_sum(self) -> tuple[Form, int]:
        """A form that exists already, and how many of the patterns it holds."""
        return self._form, len(self.patterns)

    def without(self, index: int) -> "Hebb":
        rest = self.patterns.without(index)
        keeps_matrix = self.dense or matrix_is_faster(len(rest), rest.size)
        if self.overwritten is None and not keeps_matrix:
            return self.of_patterns(rest, self.dense)
        old = self.form.matrix()
        new = accumulate(old, self.patterns[index : index + 1], -1)
        if self.overwritten is None:
            return Hebb(rest, self.dense, Dense(new, symmetric=True))
        overwritten = dict(self.overwritten)
        for entry, count in self.overwritten.items():
            if index < count:
                new[entry], overwritten[entry] = old[entry], count - 1
        return Hebb(rest, self.dense, Dense(new), overwritten)

    def edited(self, weights: Floats, row: int, col: int, value: float, overwrite: bool) -> "Hebb":
        """Change one entry of ``weights``, this memory's matrix. Only the result stays valid."""
        form = self.form
        if not isinstance(form, Dense) or form.weights is not weights:
            form = Dense(weights)
        overwritten = {} if self.overwritten is None else self.overwritten
        if overwrite and len(self.patterns):
            overwritten[row, col] = len(self.patterns)
        return Hebb(self.patterns, self.dense, form.edited(row, col, value), overwritten)

    def arrays(self) -> Arrays:
        if self.overwritten is None:
            return {}
        rows = [(*entry, count) for entry, count in self.overwritten.items()]
        return {
            "weights": self.form.matrix(),
            "overwritten": np.array(rows, np.int64).reshape(-1, 3),
        }

    @classmethod
    def restored(cls, patterns: Patterns, dense: bool, arrays: Arrays) -> "Hebb":
        if "weights" not in arrays:
            return cls.of_patterns(patterns, dense) if len(patterns) else Hebb(patterns, dense)
        overwritten = {(row, col): count for row, col, count in arrays["overwritten"].tolist()}
        return Hebb(patterns, dense, Dense(arrays["weights"]), overwritten)


class WaitingHebb(Hebb):
    """A matrix, and later patterns that wait to be added to it in one pass."""

    def __init__(
        self,
        patterns: Patterns,
        dense: bool,
        base: Dense,
        overwritten: Overwritten | None,
        summed: int,
    ) -> None:
        super().__init__(patterns, dense, None, overwritten)
        self._sum = base, summed  # one attribute, so that threads see a matching pair
        self._reads = 0
        del self.present  # uncovers the method

    def _latest_sum(self) -> tuple[Form, int]:
        return self._sum

    @property
    def form(self) -> Form:
        base, summed = self._sum
        if summed < len(self.patterns):
            weights = accumulate(base.weights, self.patterns[summed:])
            base = Dense(weights, symmetric=self.overwritten is None or None)
            self._sum = base, len(self.patterns)
        return base

    @property
    def storage(self) -> str:
        return "dense"

    @property
    def nbytes(self) -> int:
        return self._sum[0].nbytes + self.patterns.nbytes

    def present(self, patterns: object, levels: Floats | None) -> Bools:
        """Spares a loop that trains and presents in turn from rewriting the matrix each time."""
        base, summed = self._sum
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
