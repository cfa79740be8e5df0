"""The book's rule: W is the sum of the patterns' outer products, with a zero diagonal."""

from typing import ClassVar

from hopfield._files.archive import Arrays, Saved
from hopfield._model.model import Model
from hopfield._model.terms import Terms
from hopfield._model.weights import Weights
from hopfield._patterns.bits import Patterns
from hopfield._rules import saved_weights
from hopfield._rules.rule import Option, Rule


class Hebb(Rule):
    """Its weights have a term for each pattern, and do all the work."""

    name = "hebb"
    options: ClassVar[tuple[Option, ...]] = tuple(Option)
    shift = 0.0  # a pattern x counts as sqrt(gain) * (x + shift)
    gain = 1.0

    def scale(self, inputs: float) -> float:
        return 1 / inputs

    def blank(self, size: int, dense: bool) -> Weights:
        none = Patterns.empty(size)
        return Weights(Terms(none, none), self.shift, self.gain)

    def cleared(self, model: Model) -> Model:
        return model.on_weights(weights_of(model).cleared())

    def trained(self, model: Model, new: Patterns) -> Model:
        return model.on_weights(weights_of(model).added(new, new))

    def without(self, model: Model, indices: list[int]) -> Model:
        return model.on_weights(weights_of(model).without(indices))

    def arrays(self, model: Model) -> Arrays:
        return saved_weights.arrays(weights_of(model))

    def restored(self, blank: Model, patterns: Patterns, saved: Saved) -> Model:
        return blank.on_weights(saved_weights.restored(weights_of(blank), patterns, saved))


def weights_of(model: Model) -> Weights:
    assert model.weights is not None
    return model.weights
