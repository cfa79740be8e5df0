"""Weights that a user gave or edited, to which training adds as Hebb's rule does."""

import numpy as np
from numpy.typing import NDArray

from hopfield._files.archive import Arrays, Saved, require
from hopfield._model.model import Model
from hopfield._patterns.bits import Patterns
from hopfield._patterns.rows import Numbers
from hopfield._rules.hebb import Hebb
from hopfield._storage.dense import Dense
from hopfield._storage.summed import Summed
from hopfield._storage.weighted import Weighted
from hopfield._system.types import Floats


class Overwritten(dict[tuple[int, int], int]):
    """For each weight that was set, how many patterns had been trained by then.

    Forgetting one of those must leave the weight alone, since that pattern's share is gone.
    """

    @property
    def nbytes(self) -> int:
        return 120 * len(self)  # about what an entry takes

    def table(self) -> NDArray[np.int64]:
        rows = [(*entry, count) for entry, count in self.items()]
        return np.array(rows, np.int64).reshape(-1, 3)

    @classmethod
    def saved(cls, saved: Saved, size: int, count: int) -> "Overwritten":
        table = saved.take("overwritten", "<i8", None, 3)
        in_range = (table >= 0) & (table < (size, size, count + 1))
        require(in_range.all(), "'overwritten' disagrees with the other arrays")
        return cls(((row, col), count) for row, col, count in table.tolist())

    def later_shares(self, terms: Weighted, indices: list[int]) -> Floats:
        """What these terms, at these indices, have added to each weight since it was set."""
        rows, cols, counts = self.table().T
        shares = np.zeros(len(rows))
        for k, index in enumerate(indices if self else ()):
            x = terms.cues[k : k + 1].to_spins()[0] + terms.shift
            y = terms.targets[k : k + 1].to_spins()[0] + terms.shift
            added = (counts <= index) & (rows != cols)
            shares += terms.strengths.array()[k] * x[rows] * y[cols] * added
        return shares

    def without(self, indices: list[int]) -> "Overwritten":
        counts = np.array(list(self.values()), np.int64)
        counts -= np.searchsorted(indices, counts)
        return Overwritten(zip(self, counts.tolist(), strict=True))


class Given(Hebb):
    def holding(self, model: Model, weights: Dense, notes: Overwritten | None = None) -> Model:
        """The model with these weights, which include all of its patterns."""
        storage = Summed(model.patterns, weights, len(model.patterns))
        return model.learnt(self, model.patterns, storage, notes or Overwritten())

    def edited(
        self, model: Model, weights: Floats, entry: tuple[int, int], value: float, overwrite: bool
    ) -> Model:
        """Change one entry of ``weights``, the model's matrix, in place. Safe to repeat."""
        old, overwritten = model.storage, model.rule_state or Overwritten()
        dense = old.total if isinstance(old, Summed) else None
        if dense is None or dense.weights is not weights:
            dense = Dense(weights, old.tolerance)
        if overwrite and len(model.patterns):
            overwritten[entry] = len(model.patterns)
        return self.holding(model, dense.edited(*entry, value), overwritten)

    def cleared(self, model: Model) -> Model:
        return Hebb().cleared(model)

    def trained(self, model: Model, new: Patterns) -> Model:
        patterns = model.patterns + new
        return model.learnt(self, patterns, summed(model).extended(patterns), model.rule_state)

    def without(self, model: Model, indices: list[int]) -> Model:
        rest, overwritten = model.patterns.without(indices), model.rule_state

        def spare_overwritten(old: Floats, new: Floats, gone: list[int]) -> None:
            nonlocal overwritten
            rows, cols, _ = overwritten.table().T
            shares = overwritten.later_shares(plain_terms(model.patterns.select(gone)), gone)
            new[rows, cols], overwritten = old[rows, cols] - shares, overwritten.without(gone)

        storage = summed(model).without(indices, rest, spare_overwritten if overwritten else None)
        return model.learnt(self, rest, storage, overwritten)

    def arrays(self, model: Model) -> Arrays:
        base, tolerance = summed(model).base, model.storage.tolerance
        return {
            "weights": base.dense.weights,
            "summed": np.array(base.count, np.int64),
            "overwritten": model.rule_state.table(),
            **({"tolerance": np.array(tolerance)} if tolerance else {}),
        }

    @classmethod
    def claim(cls, name: str, saved: Saved) -> "Given | None":
        return cls() if name == cls.name and saved.has("weights") else None

    def restored(self, blank: Model, patterns: Patterns, saved: Saved) -> Model:
        size = blank.size
        weights, count = saved.take("weights", "<f8", size, size), saved.item("summed", "<i8")
        require(0 <= count <= len(patterns), "'summed' disagrees with 'patterns'")
        overwritten = Overwritten.saved(saved, size, count)
        tolerance = take_tolerance(saved) if saved.has("tolerance") else 0
        storage = Summed(patterns, Dense(weights, tolerance), count)
        return blank.learnt(self, patterns, storage, overwritten)


def take_tolerance(saved: Saved) -> float:
    tolerance: float = saved.item("tolerance", "<f8")
    require(tolerance >= 0, "'tolerance' is negative")
    return tolerance


def plain_terms(patterns: Patterns) -> Weighted:
    return Weighted(patterns, patterns, Numbers.of(1.0, len(patterns)), 0)


def summed(model: Model) -> Summed:
    assert isinstance(model.storage, Summed)
    return model.storage
