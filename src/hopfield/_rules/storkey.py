"""Storkey's rule: with h = x @ W, W becomes (1 + 2/N) W + (x x' - x h' - h x') / N."""

from hopfield._files.archive import Arrays, Saved
from hopfield._model.model import Model
from hopfield._patterns.bits import Patterns
from hopfield._rules.loops import mirror, storkey_train
from hopfield._rules.rule import Rule, trained_matrix
from hopfield._storage.storage import training_tolerance
from hopfield._system.arrays import new_matrix
from hopfield._system.tuning import PATTERNS_AT_ONCE
from hopfield.errors import NeuralNetworkError


class Storkey(Rule):
    name = "storkey"

    def trained(self, model: Model, new: Patterns) -> Model:
        size, tolerance = model.size, training_tolerance(model.size)
        old, weights = model.matrix(), new_matrix(size)
        for start in range(0, len(new), PATTERNS_AT_ONCE):
            spins = new[start : start + PATTERNS_AT_ONCE].to_spins()
            if not storkey_train(old, spins, tolerance / size, weights):
                raise NeuralNetworkError(
                    f"Storkey's rule overflows with {len(model.patterns) + len(new)} patterns on "
                    f"{size} neurons, far past its capacity: train fewer, or use 'projection'"
                )
            old = weights
        mirror(weights)
        return model.learnt(
            model.patterns + new, trained_matrix(weights, tolerance, symmetric=True)
        )

    def arrays(self, model: Model) -> Arrays:
        return {"weights": model.matrix()} if len(model.patterns) else {}

    def restored(self, blank: Model, patterns: Patterns, saved: Saved) -> Model:
        if not len(patterns):
            return blank
        weights = saved.take("weights", "<f8", blank.size, blank.size)
        return blank.learnt(patterns, trained_matrix(weights, training_tolerance(blank.size)))
