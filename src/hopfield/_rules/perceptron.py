"""The symmetric perceptron rule: correct each unstable neuron until none is left."""

from bisect import bisect_left
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from hopfield._arrays import copy_matrix, copy_rows
from hopfield._bits import Patterns
from hopfield._forms.dense import Dense
from hopfield._forms.form import Form
from hopfield._rules.loops import perceptron_pass
from hopfield._rules.memory import Arrays, Memory
from hopfield.errors import NeuralNetworkError

MARGIN = 4  # times N
MARGIN_PASSES = 30
MOST_PASSES = 50_000


class Perceptron(Memory):
    rule = "perceptron"
    native_storage = "dense"

    def __init__(
        self, patterns: Patterns, dense: bool, form: Form | None = None, calls: tuple[int, ...] = ()
    ) -> None:
        """``calls`` is the pattern count after each training, which the weights depend on."""
        super().__init__(patterns, dense, form)
        self.calls = calls

    def trained(self, new: Patterns) -> "Perceptron":
        size, patterns = new.size, self.patterns + new
        refuse_twins(patterns, len(self.patterns))
        stride = -(-size // 32) * 32
        weights = np.zeros((size, stride), np.int16)
        if self.calls:
            copy_rows(weights[:, :size], self.form.matrix())
        spins = np.zeros((len(patterns), stride), np.int16)
        copy_rows(spins[:, :size], patterns.to_spins())
        if not converges(weights, spins):
            raise NeuralNetworkError(
                f"The perceptron rule did not converge on {len(patterns)} patterns of size {size}. "
                "It holds about 1.4 N random patterns from N = 100 up, and fewer if N is small or "
                "they are alike: train fewer, or use 'projection'"
            )
        form = Dense(copy_matrix(weights[:, :size]), symmetric=True)
        return Perceptron(patterns, self.dense, form, (*self.calls, len(patterns)))

    def without(self, indices: list[int]) -> Memory:
        rest, memory = self.patterns.without(indices), self.cleared()
        calls = tuple(sorted({end - bisect_left(indices, end) for end in self.calls} - {0}))
        try:
            for start, end in pairwise((0, *calls)):
                memory = memory.trained(rest[start:end])
        except NeuralNetworkError:  # bad luck at the edge of capacity; these weights do hold them
            return Perceptron(rest, self.dense, Dense(copy_matrix(self.form.matrix())), calls)
        return memory

    def arrays(self) -> Arrays:
        if not self.calls:
            return {}
        return {"weights": self.form.matrix(), "calls": np.array(self.calls, np.int64)}

    @classmethod
    def restored(cls, patterns: Patterns, dense: bool, arrays: Arrays) -> "Perceptron":
        if not len(patterns):
            return cls(patterns, dense)
        return cls(patterns, dense, Dense(arrays["weights"]), tuple(arrays["calls"].tolist()))


def refuse_twins(patterns: Patterns, first_new: int) -> None:
    """A neuron cannot see itself, so it cannot tell apart two patterns that differ only there."""
    if patterns.size == 1:
        raise NeuralNetworkError("The perceptron rule needs two neurons or more")
    for top in range(first_new, len(patterns), 64):
        overlaps = patterns.overlaps(patterns[top : top + 64].to_bools())
        for row, other in np.argwhere(np.abs(overlaps) == patterns.size - 2)[:1]:
            raise NeuralNetworkError(
                f"The perceptron rule can't converge: patterns {top + row} and {other}, or one "
                "and the other's inverse, differ in just one neuron. Drop one, or use 'projection'"
            )


def converges(weights: NDArray[np.int16], spins: NDArray[np.int16]) -> bool:
    """Correct the weights in place until every pattern is stable, or there is no more progress."""
    # Asking for a margin first widens the basins, and near capacity it shortens what follows.
    for _ in range(MARGIN_PASSES):
        if not perceptron_pass(weights, spins, MARGIN * len(weights)):
            return True
    # Where no solution exists, the errors level off. Where one barely does they fall slowly and
    # noisily, and the fewer are left the longer they are given.
    record, record_pass = np.inf, 0
    for passes in range(MOST_PASSES):
        errors = perceptron_pass(weights, spins, 0)
        if not errors:
            return True
        if errors < 0.9 * record:
            record, record_pass = errors, passes
        if passes > 2 * record_pass + min(50 + 2 * len(spins) * len(weights) / record, 5000):
            break
    return False
