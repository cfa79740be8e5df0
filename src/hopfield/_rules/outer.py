"""Hebb's rule in general: W is a sum of weighted outer products, on all connections or on some.

The terms are the storage, unless the network has a matrix: because the user asked for one, gave or
edited weights, or named the connections. Then each change is made to that matrix too.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from hopfield._files.archive import Arrays, Saved
from hopfield._model.model import Model
from hopfield._patterns.bits import Patterns
from hopfield._rules.given import Given, Overwritten, take_tolerance
from hopfield._rules.hebb import Hebb
from hopfield._rules.terms import Terms
from hopfield._rules.wired import Wired, take_wiring
from hopfield._storage.dense import Dense
from hopfield._storage.sparse import Sparse
from hopfield._storage.storage import Storage
from hopfield._storage.weighted import Weighted
from hopfield._storage.wiring import Wiring
from hopfield._system.types import Floats
from hopfield.errors import NeuralNetworkError

LARGEST_SUM = 1e250
NEGLIGIBLE = 2.0**-50  # of all the strengths: dropped terms this weak may stay in held weights


@dataclass(slots=True)
class Notes:
    terms: Terms
    derived: bool = True  # the terms alone determine the weights
    overwritten: Overwritten = field(default_factory=Overwritten)

    @property
    def nbytes(self) -> int:
        return self.terms.nbytes + self.overwritten.nbytes


def generalised(model: Model) -> "tuple[Outer, Model]":
    """Any model of Hebb's family, under an `Outer` rule."""
    if isinstance(model.rule, Outer):
        return model.rule, model
    rule, terms, old = Outer(), Terms.of(model.patterns), model.storage
    if isinstance(model.rule, Wired):
        notes = Notes(terms, False, Overwritten(model.rule_state.overwritten))
    elif isinstance(model.rule, Given):
        notes = Notes(terms, False, Overwritten(model.rule_state))
        old = Dense(old.matrix(), old.tolerance)
    else:
        return rule, rule.derived(model, terms)
    return rule, model.learnt(rule, terms.cues, old, notes)


def added(model: Model, new: Terms) -> Model:
    if new.plain:
        return model.rule.trained(model, new.cues)
    rule, model = generalised(model)
    return rule.added(model, new)


def faded(model: Model, factor: float) -> Model:
    rule, model = generalised(model)
    return rule.faded(model, factor)


class Outer(Hebb):
    shift = 0.0  # a pattern x counts as sqrt(gain) * (x + shift)
    gain = 1.0

    def packed(self, terms: Terms) -> Weighted:
        strengths = terms.strength_rows if self.gain == 1 else terms.strength_rows.times(self.gain)
        storage = Weighted(terms.cues, terms.targets, strengths, self.shift)
        if not storage.bound < LARGEST_SUM:
            raise NeuralNetworkError("The strengths are so large that the fields could overflow")
        return storage

    def products(self, model: Model, terms: Terms) -> Floats:
        """These terms' weights, laid out as the model's are."""
        packed, old = self.packed(terms), model.storage
        return old.wiring.weighted_products(packed) if isinstance(old, Sparse) else packed.matrix()

    def holding(self, model: Model, notes: Notes, weights: Floats, inherited: float = 0) -> Model:
        """`inherited` is the tolerance for rounding that is in the weights already."""
        old, tolerance = model.storage, max(inherited, self.packed(notes.terms).tolerance)
        storage: Storage = (
            Sparse(old.wiring, weights, tolerance)
            if isinstance(old, Sparse)
            else Dense(weights, tolerance)
        )
        return model.learnt(self, notes.terms.cues, storage, notes)

    def derived(self, model: Model, terms: Terms) -> Model:
        """The model with just these terms."""
        if isinstance(model.storage, Sparse) or (model.dense and len(terms.cues)):
            return self.holding(model, Notes(terms), self.products(model, terms))
        storage = self.packed(terms) if len(terms.cues) else self.blank(model.size, model.dense)
        return model.learnt(self, terms.cues, storage, Notes(terms))

    def connected(self, blank: Model, wiring: Wiring) -> Model:
        notes = Notes(Terms.of(blank.patterns))
        return blank.learnt(self, blank.patterns, Sparse(wiring, np.zeros(len(wiring))), notes)

    def cleared(self, model: Model) -> Model:
        if type(self) is Outer and not isinstance(model.storage, Sparse):
            return Hebb().cleared(model)
        return self.derived(model, Terms.of(Patterns.empty(model.size)))

    def trained(self, model: Model, new: Patterns) -> Model:
        return self.added(model, Terms.of(new))

    def added(self, model: Model, new: Terms) -> Model:
        notes, old = notes_of(model), weights_of(model)
        if old is None:
            return self.derived(model, notes.terms + new)
        weights = self.products(model, new)
        if len(model.patterns) or not notes.derived:
            weights += old
        notes = replace(notes, terms=notes.terms + new)
        return self.holding(model, notes, weights, model.storage.tolerance)

    def faded(self, model: Model, factor: float) -> Model:
        notes, old = notes_of(model), weights_of(model)
        terms = notes.terms.faded(factor)
        if old is None or (notes.derived and not len(terms.cues)):
            return self.derived(model, terms)
        dropped = list(range(len(model.patterns) - len(terms.cues)))
        lost = factor * np.abs(notes.terms.strengths[: len(dropped)]).sum()
        if lost > NEGLIGIBLE * np.abs(terms.strengths).sum():
            return self.faded(self.without(model, dropped), factor)
        notes = Notes(terms, notes.derived, notes.overwritten.without(dropped))
        return self.holding(model, notes, factor * old + 0.0, factor * model.storage.tolerance)

    def without(self, model: Model, indices: list[int]) -> Model:
        notes, old, storage = notes_of(model), weights_of(model), model.storage
        rest, gone = notes.terms.picked("without", indices), notes.terms.picked("select", indices)
        if old is None or (notes.derived and storage.tolerance):  # subtracting would leave dust
            return self.derived(model, rest)
        weights = old - self.products(model, gone)
        if notes.overwritten:
            places = (
                [storage.wiring.find(*entry)[0] for entry in notes.overwritten]
                if isinstance(storage, Sparse)
                else tuple(notes.overwritten.table()[:, :2].T)
            )
            shares = notes.overwritten.later_shares(self.packed(gone), indices)
            weights[places] = old[places] - shares
        notes = Notes(rest, notes.derived, notes.overwritten.without(indices))
        return self.holding(model, notes, weights, storage.tolerance)

    def edited(
        self, model: Model, weights: Floats, entry: tuple[int, int], value: float, overwrite: bool
    ) -> Model:
        """Change one entry of ``weights``, the model's matrix, in place. Safe to repeat."""
        notes, old = replace(notes_of(model), derived=False), model.storage
        storage: Storage
        if isinstance(old, Sparse):
            wiring, place, (values,) = old.wiring.connecting(*entry, old.weights)
            values[place] = weights[entry] = value
            storage = Sparse(wiring, values, old.tolerance)
            overwrite |= wiring is not old.wiring
        else:
            own = old if isinstance(old, Dense) else Dense(weights, old.tolerance)
            storage = own.edited(*entry, value)
        if overwrite and len(model.patterns):
            notes.overwritten[entry] = len(model.patterns)
        return model.learnt(self, model.patterns, storage, notes)

    def strengths(self, model: Model) -> Floats:
        return notes_of(model).terms.strengths.copy()

    def arrays(self, model: Model) -> Arrays:
        notes, storage = notes_of(model), model.storage
        arrays = dict(notes.terms.arrays())
        if isinstance(storage, Sparse):
            arrays |= {"starts": storage.wiring.starts, "sources": storage.wiring.sources}
        if (weights := weights_of(model)) is not None:
            arrays["weights" if weights.ndim == 2 else "values"] = weights
            arrays["derived"] = np.array(notes.derived)
            arrays["tolerance"] = np.array(storage.tolerance)
            arrays["overwritten"] = notes.overwritten.table()
        return arrays

    @classmethod
    def claim(cls, name: str, saved: Saved) -> "Outer | None":
        return cls() if name == cls.name and saved.has("strengths") else None

    def restored(self, blank: Model, patterns: Patterns, saved: Saved) -> Model:
        terms, size = Terms.saved(patterns, saved), blank.size
        if not saved.has("derived"):
            return self.derived(blank, terms)
        overwritten = Overwritten.saved(saved, size, len(patterns))
        tolerance = take_tolerance(saved)
        storage: Storage
        if saved.has("sources"):
            wiring = take_wiring(saved, size, overwritten)
            storage = Sparse(wiring, saved.take("values", "<f8", len(wiring)), tolerance)
        else:
            storage = Dense(saved.take("weights", "<f8", size, size), tolerance)
        return blank.learnt(
            self, patterns, storage, Notes(terms, saved.item("derived", "|b1"), overwritten)
        )


def notes_of(model: Model) -> Notes:
    return model.rule_state or Notes(Terms.of(model.patterns))


def weights_of(model: Model) -> Floats | None:
    return model.storage.weights if isinstance(model.storage, (Dense, Sparse)) else None
