"""Storkey's rule: with h = x @ W, W becomes (1 + 2/N) W + (x x' - x h' - h x') / N."""

import numpy as np

from hopfield._arrays import new_matrix
from hopfield._bits import Patterns
from hopfield._forms.dense import Dense
from hopfield._forms.form import tolerance
from hopfield._rules.loops import storkey_train
from hopfield._rules.memory import Arrays, Memory
from hopfield.errors import NeuralNetworkError

PATTERNS_AT_ONCE = 256


class Storkey(Memory):
    rule = "storkey"
    native_storage = "dense"

    def trained(self, new: Patterns) -> "Storkey":
        old, weights = self.form.matrix(), new_matrix(new.size)
        for start in range(0, len(new), PATTERNS_AT_ONCE):
            spins = new[start : start + PATTERNS_AT_ONCE].to_spins().astype(np.float64)
            if not storkey_train(old, spins, weights):
                raise NeuralNetworkError(
                    f"Storkey's rule overflows with {len(self.patterns) + len(new)} patterns on "
                    f"{new.size} neurons, far past its capacity: train fewer, or use 'projection'"
                )
            old = weights
        return Storkey(self.patterns + new, self.dense, Dense(weights, tolerance(new.size), True))

    def arrays(self) -> Arrays:
        return {"weights": self.form.matrix()} if len(self.patterns) else {}

    @classmethod
    def restored(cls, patterns: Patterns, dense: bool, arrays: Arrays) -> "Storkey":
        form = Dense(arrays["weights"], tolerance(patterns.size)) if len(patterns) else None
        return cls(patterns, dense, form)
