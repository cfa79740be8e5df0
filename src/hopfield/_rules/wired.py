"""Sparse weights, to which training adds as Hebb's rule does, but only on their connections."""

from dataclasses import dataclass

import numpy as np

from hopfield._files.archive import Arrays, Saved, require
from hopfield._model.model import Model
from hopfield._patterns.bits import Patterns
from hopfield._rules.given import Overwritten, plain_terms
from hopfield._rules.hebb import Hebb
from hopfield._storage.sparse import Sparse
from hopfield._storage.wiring import Wiring
from hopfield._system.types import Floats


@dataclass(frozen=True)
class Parts:
    """The weights are the sum of these, rounded once, so that forgetting restores them exactly."""

    given: Floats
    learnt: Floats | None  # None for zeros
    overwritten: Overwritten

    @property
    def nbytes(self) -> int:
        apart = 0 if self.learnt is None else self.given.nbytes + self.learnt.nbytes
        return apart + self.overwritten.nbytes


class Wired(Hebb):
    def holding(self, model: Model, wiring: Wiring, weights: Floats) -> Model:
        """The untrained model with these weights."""
        return self.joined(model, model.patterns, wiring, Parts(weights, None, Overwritten()))

    def joined(self, model: Model, patterns: Patterns, wiring: Wiring, parts: Parts) -> Model:
        weights = parts.given if parts.learnt is None else parts.given + parts.learnt
        return model.learnt(self, patterns, Sparse(wiring, weights), parts)

    def cleared(self, model: Model) -> Model:
        """The connections stay."""
        wiring = wiring_of(model)
        parts = Parts(np.zeros(len(wiring)), None, Overwritten())
        return self.joined(model, Patterns.empty(model.size), wiring, parts)

    def trained(self, model: Model, new: Patterns) -> Model:
        wiring, old = wiring_of(model), model.rule_state
        learnt = wiring.weighted_products(plain_terms(new))
        if old.learnt is not None:
            learnt += old.learnt
        parts = Parts(old.given, learnt, old.overwritten)
        return self.joined(model, model.patterns + new, wiring, parts)

    def without(self, model: Model, indices: list[int]) -> Model:
        wiring, old = wiring_of(model), model.rule_state
        rest, gone = model.patterns.without(indices), plain_terms(model.patterns.select(indices))
        learnt = old.learnt - wiring.weighted_products(gone)
        places = [wiring.find(*entry)[0] for entry in old.overwritten]
        learnt[places] = old.learnt[places] - old.overwritten.later_shares(gone, indices)
        parts = Parts(old.given, learnt if len(rest) else None, old.overwritten.without(indices))
        return self.joined(model, rest, wiring, parts)

    def edited(
        self, model: Model, weights: Floats, entry: tuple[int, int], value: float, overwrite: bool
    ) -> Model:
        """A weight that had no connection gains one."""
        old, count = model.rule_state, len(model.patterns)
        parts = [part for part in (old.given, old.learnt) if part is not None]
        wiring, place, parts = wiring_of(model).connecting(*entry, *parts)
        given, learnt = parts[0], parts[1] if count else None
        overwritten = Overwritten(old.overwritten)
        if learnt is not None and (overwrite or wiring is not wiring_of(model)):
            overwritten[entry], learnt[place] = count, 0
        given[place] = value - (0 if learnt is None else learnt[place])
        new = self.joined(model, model.patterns, wiring, Parts(given, learnt, overwritten))
        weights[entry] = sparse_of(new).weights[place]
        return new

    def arrays(self, model: Model) -> Arrays:
        wiring, parts = wiring_of(model), model.rule_state
        return {
            "starts": wiring.starts,
            "sources": wiring.sources,
            "given": parts.given,
            "overwritten": parts.overwritten.table(),
            **({} if parts.learnt is None else {"learnt": parts.learnt}),
        }

    @classmethod
    def claim(cls, name: str, saved: Saved) -> "Wired | None":
        return cls() if name == cls.name and saved.has("sources") else None

    def restored(self, blank: Model, patterns: Patterns, saved: Saved) -> Model:
        overwritten = Overwritten.saved(saved, blank.size, len(patterns))
        wiring = take_wiring(saved, blank.size, overwritten)
        given = saved.take("given", "<f8", len(wiring))
        learnt = saved.take("learnt", "<f8", len(wiring)) if len(patterns) else None
        return self.joined(blank, patterns, wiring, Parts(given, learnt, overwritten))


def take_wiring(saved: Saved, size: int, overwritten: Overwritten) -> Wiring:
    starts = saved.take("starts", "<i8", size + 1)
    wiring = Wiring(size, starts.copy(), saved.take("sources", "<i4", None).copy())
    connected = all(wiring.find(*entry)[1] for entry in overwritten)
    require(connected, "'overwritten' disagrees with the other arrays")
    return wiring


def sparse_of(model: Model) -> Sparse:
    assert isinstance(model.storage, Sparse)
    return model.storage


def wiring_of(model: Model) -> Wiring:
    return sparse_of(model).wiring
