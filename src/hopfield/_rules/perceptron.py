"""The symmetric perceptron rule: correct each unstable neuron until none is left."""

from itertools import count

import numpy as np

from hopfield._arrays import copy_matrix, copy_rows
from hopfield._bits import Patterns
from hopfield._forms.dense import Dense
from hopfield._forms.form import Form
from hopfield._rules.loops import perceptron_pass
from hopfield._rules.memory import Arrays, Memory
from hopfield.errors import NeuralNetworkError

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
        stride = -(-size // 32) * 32
        weights = np.zeros((size, stride), np.int16)
        if self.calls:
            copy_rows(weights[:, :size], self.form.matrix())
        spins = np.zeros((len(patterns), stride), np.int16)
        copy_rows(spins[:, :size], patterns.to_spins())

        # Where no solution exists, the errors level off. Where one barely does they fall slowly
        # and noisily, and the fewer are left the longer they are given.
        record, record_pass = np.inf, 0
        for passes in count(1):
            errors = perceptron_pass(weights, spins)
            if not errors:
                break
            if errors < 0.9 * record:
                record, record_pass = errors, passes
            patience = min(50 + 2 * len(patterns) * size / record, 5000)
            if passes > min(2 * record_pass + patience, MOST_PASSES):
                raise NeuralNetworkError(
                    f"The perceptron rule did not converge in {passes} passes over "
                    f"{len(patterns)} patterns on {size} neurons. It holds about 1.4 N random "
                    "patterns, and no two that differ in just one neuron: train fewer, or use "
                    "'projection'"
                )
        form = Dense(copy_matrix(weights[:, :size]), symmetric=True)
        return Perceptron(patterns, self.dense, form, (*self.calls, len(patterns)))

    def without(self, index: int) -> Memory:
        rest, memory = self.patterns.without(index), self.cleared()
        for end in self.calls:
            if new := rest[len(memory.patterns) : end - (index < end)]:
                memory = memory.trained(new)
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
