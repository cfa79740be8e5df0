"""The facade: ``HopfieldNetwork``."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from hopfield._arrays import copy_matrix
from hopfield._bits import Patterns
from hopfield._checks import integer, network_size, option, positive_number, real_number
from hopfield._current import Current
from hopfield._dynamics.settle import STATUSES, settle
from hopfield._dynamics.walker import UPDATES, draw_seed
from hopfield._files import archive
from hopfield._files.network import to_arrays, to_model
from hopfield._inputs import read_array, read_states, shaped_like
from hopfield._lending import Lender
from hopfield._model import Model
from hopfield._overlaps import overlaps
from hopfield._per_neuron import read_mask, read_partial, read_vector
from hopfield._rules import new_model, read_rule, require_option
from hopfield._rules.hebb import GENERAL
from hopfield._rules.outer import added, faded
from hopfield._rules.rule import Rule
from hopfield._rules.terms import Terms
from hopfield._types import Bools, Floats, Indices, RuleName, Seed, Update
from hopfield._weights import connected_model, given_model, qubo_terms, to_sparse
from hopfield.errors import HopfieldException, MatrixError, NeuralNetworkError
from hopfield.matrix import Matrix
from hopfield.recall import Recall

Network = TypeVar("Network", bound="HopfieldNetwork")
Ties = Literal["off", "on", "keep"]
Neurons = Literal["bipolar", "binary"]


class HopfieldNetwork:
    """A Hopfield associative memory of N neurons, with all weights zero at first.

    Wherever a method takes patterns, it takes one of shape ``(N,)``, a batch of shape ``(B, N)``,
    a picture or a stack of pictures, as booleans, 0/1, -1/+1 or 0/255. States and fields come back
    in the same shape. Any number of threads may read and train one network, and a refused call
    changes nothing.

    Parameters
    ----------
    size : int
        N, from 1 to 2**31 - 1.
    rule : {"hebb", "exponential", "projection", "storkey", "perceptron"} or a rule object
        ``"hebb"`` is the book's. Pictures and other correlated patterns need ``"exponential"``,
        or ``"projection"`` for a weight matrix. ``hopfield.rules`` has the rules with parameters.
    storage : {"auto", "dense"}
        ``"dense"`` holds the N x N matrix; ``"auto"`` takes the fastest storage.
    ties : {"off", "on", "keep"}
        What a zero field gives in ``present``, ``recall`` and ``stable``.
    neurons : {"bipolar", "binary"}, optional
        Whether s is -1/+1 or 0/1 in the fields and the energy; by default the rule's own.
    connections : (N, N) mask, dense or ``scipy.sparse``, optional
        Neuron i feeds j where ``[i, j]`` is not zero, and only those weights exist.
    """

    def __init__(
        self,
        size: int,
        *,
        rule: RuleName | Rule = "hebb",
        storage: Literal["auto", "dense"] = "auto",
        ties: Ties = "off",
        neurons: Neurons | None = None,
        connections: ArrayLike | None = None,
    ) -> None:
        size, rule = network_size(size), read_rule(rule)
        if connections is None:
            self._begin(new_model(rule, size, storage, ties, neurons))
        else:
            self._begin(connected_model(rule, size, storage, ties, neurons, connections))
        if rule.first_bias():
            self.bias = rule.first_bias()

    def _begin(self: Network, model: Model) -> Network:
        self._size, self._current = model.size, Current(model)
        self._lender = Lender(self._current)
        return self

    def _learn(self, change: Callable[[Model], Model]) -> None:
        self._current.update(change)
        if self._lender.loan:
            self._current.hold(self._lender.release)

    @classmethod
    def from_weights(
        cls: type[Network],
        W: ArrayLike,
        *,
        bias: ArrayLike | None = None,
        scale: float = 1.0,
        ties: Ties = "off",
        neurons: Neurons | None = None,
    ) -> Network:
        """Return a network with a copy of any finite square matrix as its weights.

        It has no patterns at first, and ``train`` adds Hebb's whole numbers to ``W``. A
        ``scipy.sparse`` matrix stays sparse, and training adds only to its nonzero entries.
        """
        model = given_model(W, positive_number("scale", scale), ties, neurons)
        network = cls.__new__(cls)._begin(model)
        network.bias = bias
        return network

    @classmethod
    def from_qubo(cls: type[Network], Q: ArrayLike) -> Network:
        """Return the network whose ``energy(x)`` is ``x @ Q @ x``, for x of 0 and 1.

        ``Q`` is any square matrix: full, triangular or sparse. The neurons are binary, and keep
        their value at a tie.
        """
        weights, bias = qubo_terms(Q)
        network = cls.__new__(cls)._begin(given_model(weights, 1, "keep", "binary", "Q"))
        network.bias = bias
        return network

    # The book's methods

    def train(self, patterns: ArrayLike, *, strength: ArrayLike = 1.0) -> None:
        """Learn one pattern or a batch, on top of all earlier training.

        Each pattern's share of W is multiplied by ``strength``: one number, or one a pattern.
        Raises ``NeuralNetworkError`` for a pattern it refuses.
        """
        new = Patterns.read(patterns, self._size, NeuralNetworkError, "train")
        if type(strength) is not float or strength != 1:
            self._add(Terms.new(new, strength=strength))
        elif len(new):
            self._learn(lambda model: model.rule.trained(model, new))

    def present(self, patterns: ArrayLike) -> Bools:
        """Return the result of **one** synchronous step: True where the field is above zero.

        Raises ``MatrixError`` for a pattern it refuses.
        """
        return self._current.read(Model.present, patterns)

    def getSize(self) -> int:
        """Return N."""
        return self._size

    def getMatrix(self) -> Matrix:
        """Return the weights W, whose ``set``, ``add`` and ``clear`` change this network."""
        return self._current.hold(self._lender.lend)

    # Attributes

    @property
    def size(self) -> int:
        """N, the number of neurons."""
        return self._size

    @property
    def rule(self) -> str:
        """The learning rule's name."""
        return self._current.get().rule.name

    @property
    def scale(self) -> float:
        """The factor from W to the textbook's couplings J: 1/N under Hebb, else 1 or as given."""
        return self._current.get().scale

    @property
    def ties(self) -> Ties:
        """What a zero field gives: ``"off"``, ``"on"`` or ``"keep"``."""
        return self._current.get().ties  # type: ignore[return-value]

    @property
    def neurons(self) -> Neurons:
        """``"bipolar"`` or ``"binary"``."""
        return "binary" if self._current.get().binary else "bipolar"

    @property
    def storage(self) -> str:
        """The storage in use: ``"packed"``, ``"dense"``, ``"sparse"`` or ``"low rank"``."""
        return self._current.get().storage.name

    @property
    def nbytes(self) -> int:
        """The memory that the storage and the patterns take."""
        model = self._current.get()
        return model.patterns.nbytes + model.storage.nbytes() + getattr(model.notes, "nbytes", 0)

    @property
    def patterns(self) -> Bools:
        """A ``(P, N)`` copy of the trained patterns, in order."""
        return self._current.get().patterns.to_bools()

    @property
    def strengths(self) -> Floats:
        """A ``(P,)`` copy of each trained pattern's strength, as fading has left it."""
        model = self._current.get()
        return model.rule.strengths(model)

    @property
    def n_patterns(self) -> int:
        """P, the number of trained patterns."""
        return len(self._current.get().patterns)

    @property
    def bias(self) -> Floats:
        """Added to each neuron's field. Reads as a read-only ``(N,)``; set a number or a vector."""
        bias = self._current.get().bias
        return np.broadcast_to(0.0, self._size) if bias is None else bias.view()

    @bias.setter
    def bias(self, value: ArrayLike | None) -> None:
        zero = isinstance(value, int | float) and value == 0
        bias = None if zero else read_vector("bias", value, self._size)
        self._current.update(Model.with_bias, bias)

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__} of size {self._size}, rule {self.rule!r}, "
            f"{self.n_patterns} patterns, {self.storage} storage>"
        )

    # Beyond the book

    def associate(self, cues: ArrayLike, targets: ArrayLike, *, strength: ArrayLike = 1.0) -> None:
        """Learn to answer each cue with its target: add ``outer(cue, target)``, less the diagonal.

        The cues join ``patterns``. A sequence is ``associate(X[:-1], X[1:])``.
        """
        before, after = (
            Patterns.read(x, self._size, NeuralNetworkError, "associate") for x in (cues, targets)
        )
        self._add(Terms.new(before, after, strength))

    def _add(self, terms: Terms) -> None:
        if not terms.plain:
            require_option(self._current.get().rule, GENERAL)
        if len(terms.cues):
            self._learn(lambda model: added(model, terms))

    def fade(self, factor: float) -> None:
        """Multiply the weights and the strengths by a factor from 0 to 1.

        A pattern that has faded below 2**-53 of its first strength is dropped.
        """
        require_option(self._current.get().rule, GENERAL)
        factor = real_number("factor", factor)
        if not 0 <= factor <= 1:
            raise HopfieldException(f"factor must be from 0 to 1, not {factor}")
        if factor < 1:
            self._learn(lambda model: faded(model, factor))

    def recall(
        self,
        cues: ArrayLike,
        *,
        update: Update = "sequential",
        clamp: ArrayLike | None = None,
        known: ArrayLike | None = None,
        max_sweeps: int = 100,
        rng: Seed = None,
    ) -> Recall:
        """Update each cue until nothing changes.

        Parameters
        ----------
        cues : array-like, shape (N,) or (B, N), or pictures
        update : {"sequential", "random", "sync"}
            One neuron at a time by index, or in a new order each sweep, or all at once.
        clamp : boolean mask, shaped like one cue or like ``cues``, optional
            True neurons keep their value.
        known : boolean mask, shaped like one cue or like ``cues``, optional
            Where it is False the cue's value is ignored. A first synchronous step, not counted in
            ``sweeps``, sets those neurons from the others.
        max_sweeps : int
        rng : seed or Generator, optional
            For ``"random"``. All cues get the same orders, so each ends as it would alone.
        """
        if known is None:
            given, mask = read_array(cues, MatrixError), None
            states = read_states(given, self._size, MatrixError, "recall")
        else:
            given, filled, mask = read_partial(cues, known, self._size)
            states = read_states(filled, self._size, MatrixError, "recall")
        order, limit = option("update", update, UPDATES), integer("max_sweeps", max_sweeps, 1)
        held = read_mask("clamp", clamp, self._size, states.size // self._size, given.shape)
        seed = draw_seed(rng) if order == "random" else None
        state, sweeps, codes = self._current.read(settle, states, mask, order, held, limit, seed)
        state = shaped_like(state, given)
        if states.ndim == 1:
            status = STATUSES[codes.item()]
            return Recall(state, sweeps.item(), status == "fixed", status)  # type: ignore[arg-type]
        return Recall(state, sweeps, codes == 0, np.take(STATUSES, codes))

    def fields(self, states: ArrayLike) -> Floats:
        """Return ``scale * (s @ W) + bias``, with a tie as exactly zero."""
        return self._current.read(Model.fields, states)

    def energy(self, states: ArrayLike) -> float | Floats:
        """Return ``-scale/2 * s @ W @ s - bias @ s``: a float, or ``(B,)`` for a batch.

        Refused if the weights are asymmetric.
        """
        return self._current.read(Model.energy, states)

    def overlaps(self, states: ArrayLike) -> Floats:
        """Return the overlap with each trained pattern: ``(P,)`` or ``(B, P)``.

        It is from -1 to 1, except that ``Covariance`` has its own.
        """
        checked = read_states(states, self._size, MatrixError, "take the overlaps of")
        model = self._current.get()
        plain = overlaps(model.patterns, checked, self._size)
        return model.rule.own_overlaps(model, plain, lambda: 2 * (checked > 0).mean(-1) - 1)

    def nearest(self, states: ArrayLike) -> int | Indices:
        """Return the index of the trained pattern with the highest overlap: an int, or ``(B,)``.

        Among equals it is the first. Refused while there are no patterns.
        """
        checked = read_states(states, self._size, MatrixError, "look up")
        model = self._current.get()
        if not len(model.patterns):
            raise MatrixError("The network has no patterns, so none is nearest: train it first")
        indices = model.rule.nearest(model, checked)
        return indices.item() if checked.ndim == 1 else indices

    def to_sparse(self) -> Any:
        """Return the weights W as a new ``scipy.sparse.csr_array``."""
        return self._current.read(to_sparse)

    def stable(self) -> Bools:
        """Return, for each trained pattern, whether ``present`` leaves it unchanged."""
        return self._current.read(Model.stable)

    def forget(self, pattern: ArrayLike) -> None:
        """Undo a pattern's latest training; for a batch, each row's.

        Raises ``NeuralNetworkError`` if it was never trained.
        """
        unwanted = Patterns.read(pattern, self._size, NeuralNetworkError, "forget")
        if len(unwanted):
            self._learn(lambda model: model.rule.without(model, model.patterns.latest(unwanted)))

    def clear(self) -> None:
        """Zero the weights and drop the patterns. The bias and the other settings stay."""
        self._learn(lambda model: model.rule.cleared(model))

    # Saving and copying

    def save(self, path: archive.File) -> None:
        """Write the network to exactly this path, or to a binary file object.

        If writing to a path fails, an earlier file stays whole.
        """
        self._current.hold(lambda model: archive.write(path, to_arrays(model)))

    @classmethod
    def load(cls: type[Network], path: archive.File) -> Network:
        """Return the network saved at a path or in a binary file object.

        A bad file raises ``HopfieldException``.
        """
        return cls.__new__(cls)._begin(archive.read(path, to_model))

    def __getstate__(self) -> tuple[archive.Arrays, dict[str, Any]]:
        def snapshot(model: Model) -> archive.Arrays:
            arrays = dict(to_arrays(model))
            if "weights" in arrays:  # the one array that a Matrix can change
                arrays["weights"] = copy_matrix(arrays["weights"])
            return arrays

        attributes = dict(vars(self))  # a subclass's, or the user's
        del attributes["_size"], attributes["_current"], attributes["_lender"]
        return self._current.read(snapshot), attributes

    def __setstate__(self, state: tuple[archive.Arrays, dict[str, Any]]) -> None:
        arrays, attributes = state
        self._begin(to_model(archive.Saved(arrays)))
        vars(self).update(attributes)
