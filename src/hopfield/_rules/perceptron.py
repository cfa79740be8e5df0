"""The symmetric perceptron rule: correct each unstable neuron until none is left."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from hopfield._files.archive import Arrays, Saved, require
from hopfield._model.model import Model
from hopfield._patterns.bits import Patterns
from hopfield._patterns.overlaps import overlaps
from hopfield._rules.loops import perceptron_pass
from hopfield._rules.rule import Rule, trained_matrix
from hopfield._system.arrays import copy_matrix, copy_rows, require_matrix
from hopfield.errors import NeuralNetworkError

MARGIN = 4  # times N
MARGIN_PASSES = 30
MOST_PASSES = 50_000


class Perceptron(Rule):
    """Its state is the pattern count after each training, which the weights depend on."""

    name = "perceptron"

    def trained(self, model: Model, new: Patterns) -> Model:
        size, patterns = model.size, model.patterns + new
        require_matrix(size)
        refuse_twins(patterns, len(model.patterns))
        stride = -(-size // 32) * 32
        weights = np.zeros((size, stride), np.int16)
        if len(model.patterns):
            copy_rows(weights[:, :size], model.matrix())
        spins = np.zeros((len(patterns), stride), np.int16)
        copy_rows(spins[:, :size], patterns.to_spins())
        if not converges(weights, spins):
            raise NeuralNetworkError(
                f"The perceptron rule did not converge on {len(patterns)} patterns of size {size}. "
                "It holds about 1.4 N random patterns from N = 100 up, and fewer if N is small or "
                "they are alike: train fewer, or use 'projection'"
            )
        storage = trained_matrix(copy_matrix(weights[:, :size]), symmetric=True)
        earlier = () if model.rule_state is None else model.rule_state
        return model.learnt(patterns, storage, np.array([*earlier, len(patterns)], np.int64))

    def without(self, model: Model, indices: list[int]) -> Model:
        rest, retrained = model.patterns.without(indices), self.cleared(model)
        ends = np.setdiff1d(model.rule_state - np.searchsorted(indices, model.rule_state), 0)
        try:
            for start, end in pairwise((0, *ends)):
                retrained = self.trained(retrained, rest[start:end])
        except NeuralNetworkError:  # bad luck at the edge of capacity; these weights do hold them
            return model.learnt(rest, trained_matrix(copy_matrix(model.matrix())), ends)
        return retrained

    def arrays(self, model: Model) -> Arrays:
        if not len(model.patterns):
            return {}
        return {"weights": model.matrix(), "calls": model.rule_state}

    def restored(self, blank: Model, patterns: Patterns, saved: Saved) -> Model:
        if not len(patterns):
            return blank
        weights = saved.take("weights", "<f8", blank.size, blank.size)
        ends = saved.take("calls", "<i8", None).copy()
        consistent = (np.append(0, ends)[:-1] < ends).all() and ends[-1:].sum() == len(patterns)
        require(consistent, "'calls' disagrees with 'patterns'")
        return blank.learnt(patterns, trained_matrix(weights), ends)


def refuse_twins(patterns: Patterns, first_new: int) -> None:
    """A neuron cannot see itself, so it cannot tell apart two patterns that differ only there."""
    if patterns.size == 1:
        raise NeuralNetworkError("The perceptron rule needs two neurons or more")
    for top in range(first_new, len(patterns), 64):
        products = overlaps(patterns, patterns[top : top + 64].to_bools())
        for row, other in np.argwhere(np.abs(products) == patterns.size - 2)[:1]:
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
