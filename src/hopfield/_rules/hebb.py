"""The book's rule: W is the sum of the patterns' outer products, with a zero diagonal."""

from typing import ClassVar

from hopfield._model.model import Model
from hopfield._patterns.bits import Patterns
from hopfield._rules.rule import Rule
from hopfield._storage.dense import Dense
from hopfield._storage.matrices import accumulate
from hopfield._storage.packed import Packed
from hopfield._storage.storage import Storage
from hopfield._storage.summed import Summed
from hopfield._system.tuning import matrix_beats_bits

GENERAL = "strengths, associations or fading"  # the option that outer.py provides


class Hebb(Rule):
    name = "hebb"
    storage = "packed"
    options: ClassVar[tuple[str, ...]] = ("dense storage", "binary neurons", GENERAL, "connections")

    def scale(self, inputs: float) -> float:
        return 1 / inputs

    def trained(self, model: Model, new: Patterns) -> Model:
        patterns, old = model.patterns + new, model.storage
        storage = old.extended(patterns) if isinstance(old, Summed) else sum_of(patterns, model)
        return model.learnt(self, patterns, storage)

    def without(self, model: Model, indices: list[int]) -> Model:
        rest, old = model.patterns.without(indices), model.storage
        if isinstance(old, Summed) and wants_matrix(rest, model):
            return model.learnt(self, rest, old.without(indices, rest))
        return model.learnt(self, rest, sum_of(rest, model))


def wants_matrix(patterns: Patterns, model: Model) -> bool:
    return model.dense or matrix_beats_bits(model.size, len(patterns))


def sum_of(patterns: Patterns, model: Model) -> Storage:
    if not wants_matrix(patterns, model):
        return Packed(patterns)
    weights = Dense(accumulate(None, patterns), symmetric=True)
    return Summed(patterns, weights, len(patterns), plain=True)
