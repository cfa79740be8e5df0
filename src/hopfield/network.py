"""The facade: ``HopfieldNetwork``."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from hopfield._dynamics.settle import STATUSES, settle
from hopfield._dynamics.walker import UPDATES, draw_seed
from hopfield._files import archive
from hopfield._model.choice import unlearnt
from hopfield._model.model import Model
from hopfield._model.weights import Weights
from hopfield._network.given import (
    connected_model,
    given_model,
    qubo_terms,
    regiven_model,
    to_sparse,
)
from hopfield._network.lending import Lender
from hopfield._network.likeness import Lookout
from hopfield._network.saved import to_arrays, to_model
from hopfield._patterns.bits import Patterns
from hopfield._patterns.inputs import read_array, read_states, shaped_like
from hopfield._patterns.overlaps import overlaps
from hopfield._patterns.per_neuron import read_mask, read_partial, read_vector
from hopfield._rules import new_model, read_rule, require_option
from hopfield._rules.hebb import Hebb, weights_of
from hopfield._rules.rule import Option, Rule
from hopfield._system.arrays import copy_matrix
from hopfield._system.checks import (
    integer,
    network_size,
    option,
    positive_number,
    read_strengths,
    real_number,
)
from hopfield._system.current import Current
from hopfield._system.types import Bools, Floats, Indices, MatrixLike, RuleName, Seed, Update
from hopfield.errors import HopfieldException, MatrixError, NeuralNetworkError
from hopfield.matrix import Matrix
from hopfield.recall import Recall

Network = TypeVar("Network", bound="HopfieldNetwork")
Ties = Literal["off", "on", "keep"]
Neurons = Literal["bipolar", "binary"]


class HopfieldNetwork:
    """A Hopfield associative memory of N neurons, with all weights zero at first.

    Patterns, cues and states are booleans, 0/1, -1/+1 or 0/255. A method takes one, as ``(N,)`` or
    a picture of N pixels, or a batch, as ``(B, N)`` or a stack of pictures, and refuses any other
    value or shape. P is the number of trained patterns, W the weights, and s a state as -1/+1, or
    as 0/1 if the neurons are binary.

    Any number of threads may read and train one network, and a refused call changes nothing. If
    Hebb's rule loses patterns because they are too alike, the network says so in one
    ``UserWarning``, when it next recalls.

    Parameters
    ----------
    size : int
        N, from 1 to 2**31 - 1.
    rule : {"hebb", "exponential", "projection", "storkey", "perceptron"} or a rule object
        ``"hebb"`` is the book's. Pictures and other correlated patterns need ``"exponential"``,
        or ``"projection"`` for a weight matrix. ``hopfield.rules`` has the rules with parameters.
    storage : {"auto", "dense"}
        ``"dense"`` holds the N x N matrix; ``"auto"`` takes the fastest storage.
    ties : {"off", "on", "keep"}, optional
        What a zero field gives in ``present``, ``recall`` and ``stable``. By default ``"keep"``
        under the exponential rule, else ``"off"``.
    neurons : {"bipolar", "binary"}, optional
        By default binary under ``Covariance``, else bipolar. Only that rule and Hebb's take both.
    connections : (N, N) mask, dense or ``scipy.sparse``, optional
        Neuron i feeds j where ``[i, j]`` is not zero, and only those weights exist. The
        diagonal does not count. For Hebb's rule and ``Covariance``.

    Raises
    ------
    HopfieldException
        For a size out of range, a bad mask, or an option that is unknown or not for this rule.

    References
    ----------
    Heaton, "Introduction to Neural Networks with Java": the book, whose class this follows.

    Hopfield, "Neural networks and physical systems with emergent collective computational
    abilities", PNAS 79, 1982.

    Projection: Kanter and Sompolinsky, "Associative recall of memory without errors", Physical
    Review A 35, 1987.

    Storkey, "Increasing the capacity of a Hopfield network without sacrificing functionality",
    ICANN 1997.

    Perceptron: Gardner, "The space of interactions in neural network models", Journal of Physics A
    21, 1988.

    Examples
    --------
    >>> patterns = random_patterns(20, 1000, rng=0)
    >>> net = HopfieldNetwork(1000)
    >>> net.train(patterns)
    >>> cue = corrupt(patterns[0], 0.2, rng=1)
    >>> overlap(cue, patterns[0]), overlap(net.recall(cue).state, patterns[0])
    (0.6, 1.0)
    """

    def __init__(
        self,
        size: int,
        *,
        rule: RuleName | Rule = "hebb",
        storage: Literal["auto", "dense"] = "auto",
        ties: Ties | None = None,
        neurons: Neurons | None = None,
        connections: MatrixLike | None = None,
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
        self._lender, self._lookout = Lender(self._current), Lookout(self._current)
        return self

    def _learn(self, change: Callable[[Model], Model]) -> None:
        self._current.update(change)
        self._lookout.due = self._lookout.on_duty
        if self._lender.loan:
            self._current.hold(self._lender.release)

    @classmethod
    def from_weights(
        cls: type[Network],
        W: MatrixLike,
        *,
        bias: ArrayLike | None = None,
        scale: float = 1.0,
        ties: Ties | None = None,
        neurons: Neurons | None = None,
    ) -> Network:
        """Return a network with a copy of W as its weights, and no patterns.

        ``train`` adds Hebb's whole numbers to W; if W is sparse, only to its nonzero entries. To
        change another network's weights and keep its settings, use ``with_weights``.

        Parameters
        ----------
        W : (N, N) matrix, dense or ``scipy.sparse``
            ``W[i, j]`` is from neuron i to j. It may be asymmetric, and may have a diagonal.
        bias : float or (N,) array-like, optional
        scale : float
            Above zero. The fields are ``scale * (s @ W) + bias``.
        ties, neurons
            As for the class.

        Raises
        ------
        HopfieldException
            If W is not square and finite, or for a bad bias, scale or option.

        Examples
        --------
        >>> net = HopfieldNetwork.from_weights([[0, 2], [2, 0]], bias=[0.5, 0])
        >>> net.fields([1, -1])
        array([-1.5,  2. ])
        """
        model = given_model(W, positive_number("scale", scale), ties, neurons)
        network = cls.__new__(cls)._begin(model)
        network.bias = bias
        return network

    @classmethod
    def from_qubo(cls: type[Network], Q: MatrixLike) -> Network:
        """Return the network whose ``energy(x)`` is ``x @ Q @ x``, for x of 0 and 1.

        Its neurons are binary, and keep their value at a tie.

        Parameters
        ----------
        Q : (N, N) matrix, dense or ``scipy.sparse``
            Full or triangular.

        Raises
        ------
        HopfieldException
            If Q is not square and finite.

        Examples
        --------
        >>> net = HopfieldNetwork.from_qubo([[-1, 4], [0, -2]])
        >>> net.energy([[1, 0], [0, 1], [1, 1]])
        array([-1., -2.,  1.])
        """
        weights, bias = qubo_terms(Q)
        network = cls.__new__(cls)._begin(given_model(weights, 1, "keep", "binary", "Q"))
        network.bias = bias
        return network

    # The book's methods

    def train(self, patterns: ArrayLike, *, strength: ArrayLike = 1.0) -> None:
        """Learn patterns, on top of all earlier training. The same one twice counts twice.

        Parameters
        ----------
        patterns : one pattern or a batch
        strength : float or (B,) array-like
            Multiplies each pattern's share of W. For Hebb's rule and ``Covariance``.

        Raises
        ------
        NeuralNetworkError
            For a bad pattern or strength, or if the rule cannot learn the patterns.
        HopfieldException
            For a strength other than 1 under another rule.

        Examples
        --------
        >>> net = HopfieldNetwork(4)
        >>> net.train([1, 0, 1, 0])
        >>> net.train([[1, 1, 0, 0], [1, 0, 0, 1]], strength=[2, 0.5])
        >>> net.strengths
        array([1. , 2. , 0.5])
        """
        new = Patterns.read(patterns, self._size, NeuralNetworkError, "train")
        if type(strength) is not float or strength != 1:
            self._add(new, new, strength)
        elif len(new):
            self._learn(lambda model: model.rule.trained(model, new))

    def present(self, patterns: ArrayLike) -> Bools:
        """Take **one** synchronous step. ``recall`` goes on until nothing changes.

        Parameters
        ----------
        patterns : one pattern or a batch

        Returns
        -------
        bool array, shaped like ``patterns``
            True where the field is above zero. At zero, ``ties`` decides.

        Raises
        ------
        MatrixError
            For a bad pattern.

        Examples
        --------
        >>> net = HopfieldNetwork(4)
        >>> net.train([1, 0, 1, 0])
        >>> net.present([1, 0, 0, 0])
        array([ True, False,  True, False])
        """
        if self._lookout.due:
            self._lookout.look()
        return self._current.read(Model.present, patterns)

    def getSize(self) -> int:
        """Return N: the book's name for ``size``.

        Examples
        --------
        >>> HopfieldNetwork(4).getSize()
        4
        """
        return self._size

    def getMatrix(self) -> Matrix:
        """Return the weights W, which takes 8 N**2 bytes under any storage.

        Returns
        -------
        Matrix, shape (N, N)
            Its ``set``, ``add`` and ``clear`` change this network.

        Raises
        ------
        MatrixError
            Under the polynomial and exponential rules, which have no weights.

        Examples
        --------
        >>> net = HopfieldNetwork(3)
        >>> net.train([1, 0, 1])
        >>> net.getMatrix()
        Matrix([[ 0., -1.,  1.],
                [-1.,  0., -1.],
                [ 1., -1.,  0.]])
        """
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
        """The factor from W to couplings J: 1/N under Hebb, 1 under most rules, or as given."""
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
        return self._current.get().storage_name

    @property
    def nbytes(self) -> int:
        """The bytes that the storage and the patterns take."""
        return self._current.get().nbytes

    @property
    def patterns(self) -> Bools:
        """A ``(P, N)`` copy of the trained patterns, in order."""
        return self._current.get().patterns.to_bools()

    @property
    def strengths(self) -> Floats:
        """A ``(P,)`` copy of each trained pattern's strength, as fading has left it."""
        model = self._current.get()
        if isinstance(model.rule, Hebb):
            return weights_of(model).terms.strengths.array()
        return np.ones(len(model.patterns))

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

        Parameters
        ----------
        cues, targets : one pattern each, or batches of one length
            The cues join ``patterns``.
        strength : float or (B,) array-like
            Multiplies each pair's share of W.

        Raises
        ------
        NeuralNetworkError
            For a bad pattern or strength, or unequal numbers of cues and targets.
        HopfieldException
            Unless the rule is Hebb's or ``Covariance``, or the call amounts to plain training.

        References
        ----------
        Düring, Coolen and Sherrington, "Phase diagram and storage capacity of sequence processing
        neural networks", Journal of Physics A 31, 1998.

        Examples
        --------
        >>> frames = random_patterns(10, 1000, rng=0)
        >>> net = HopfieldNetwork(1000)
        >>> net.associate(frames[:-1], frames[1:])  # a sequence
        >>> overlap(net.present(frames[3]), frames[4])
        1.0
        """
        given = [read_array(x, NeuralNetworkError) for x in (cues, targets)]
        before, after = (
            Patterns.read(x, self._size, NeuralNetworkError, "associate") for x in given
        )
        if len(before) != len(after):
            raise NeuralNetworkError(
                f"Can't associate cues of shape {given[0].shape} with targets of shape "
                f"{given[1].shape}: they read as {len(before)} and {len(after)} patterns of size "
                f"{self._size}"
            )
        self._add(before, before if after.equals(before) else after, strength)

    def _add(self, cues: Patterns, targets: Patterns, strength: ArrayLike) -> None:
        strengths = read_strengths(strength, len(cues))
        if targets is not cues or type(strengths) is not float or strengths != 1:
            self._change_weights(lambda weights: weights.added(cues, targets, strengths), len(cues))
        elif len(cues):
            self._learn(lambda model: model.rule.trained(model, cues))

    def _change_weights(self, change: Callable[[Weights], Weights], needed: object) -> None:
        require_option(self._current.get().rule, Option.TERMS)
        if needed:
            self._learn(lambda model: model.on_weights(change(weights_of(model))))

    def fade(self, factor: float) -> None:
        """Weaken all that is learnt, so that new patterns displace old ones.

        A pattern is dropped once it is below 2**-53 of its first strength and of the strongest one
        held, or underflows.

        Parameters
        ----------
        factor : float
            From 0 to 1. It multiplies W and ``strengths``.

        Raises
        ------
        HopfieldException
            For a factor out of range, and unless the rule is Hebb's or ``Covariance``.

        References
        ----------
        Mézard, Nadal and Toulouse, "Solvable models of working memories", Journal de Physique 47,
        1986.

        Examples
        --------
        >>> net = HopfieldNetwork(100)
        >>> for pattern in random_patterns(3, 100, rng=0):
        ...     net.fade(0.5)
        ...     net.train(pattern)
        >>> net.strengths
        array([0.25, 0.5 , 1.  ])
        """
        factor = real_number("factor", factor)
        if not 0 <= factor <= 1:
            raise HopfieldException(f"factor must be from 0 to 1, not {factor}")
        self._change_weights(lambda weights: weights.faded(factor), factor < 1)

    def unlearn(self, states: ArrayLike, *, strength: ArrayLike) -> None:
        """Take from W what training these states would add. They do not join ``patterns``.

        Unless the network has connections, it holds the N x N matrix from then on.

        Parameters
        ----------
        states : one pattern or a batch
        strength : float or (B,) array-like
            Multiplies each state's share.

        Raises
        ------
        NeuralNetworkError
            For a bad state or strength.
        HopfieldException
            Unless the rule is Hebb's or ``Covariance``.

        References
        ----------
        Hopfield, Feinstein and Palmer, "'Unlearning' has a stabilizing effect in collective
        memories", Nature 304, 1983.

        Examples
        --------
        >>> net = HopfieldNetwork(2)
        >>> net.train([1, 1])
        >>> net.unlearn([1, 1], strength=0.25)
        >>> net.getMatrix().get(0, 1), net.n_patterns
        (0.75, 1)
        """
        cues = Patterns.read(states, self._size, NeuralNetworkError, "unlearn")
        strengths = read_strengths(strength, len(cues))
        self._change_weights(lambda weights: unlearnt(weights, cues, strengths), len(cues))

    def with_weights(self: Network, W: MatrixLike) -> Network:
        """Return an independent network with a copy of W as its weights: pruned, say, or clipped.

        It has this one's scale, bias, ties, neurons and patterns. Forgetting one of those leaves W
        alone. It trains on under ``Covariance`` if this one does, and else under Hebb's rule; if W
        is sparse, only on its nonzero entries.

        Parameters
        ----------
        W : (N, N) matrix, dense or ``scipy.sparse``
            In the units of ``getMatrix``.

        Returns
        -------
        HopfieldNetwork

        Raises
        ------
        HopfieldException
            If W is not N x N and finite.

        Examples
        --------
        >>> net = HopfieldNetwork(1000)
        >>> net.train(random_patterns(20, 1000, rng=0))
        >>> clipped = net.with_weights(np.sign(net.getMatrix()))
        >>> bool(clipped.stable().all()), clipped.scale
        (True, 0.001)
        """
        model = regiven_model(self._current.get(), W)
        return type(self).__new__(type(self))._begin(model)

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
        cues : one pattern or a batch
        update : {"sequential", "random", "sync"}
            One neuron at a time by index, or in a new order each sweep, or all at once.
        clamp : boolean mask, shaped like one cue or like ``cues``, optional
            True neurons keep their value.
        known : boolean mask, shaped like one cue or like ``cues``, optional
            Where it is False the cue's value is ignored. A first synchronous step, not counted in
            ``sweeps``, sets those neurons from the others. On weights, it scales the others' sum by
            N over their number.
        max_sweeps : int
            At least 1. Reaching it is no error: the status is then ``"limit"``.
        rng : seed or Generator, optional
            For ``"random"``. All cues get the same orders, so each ends as it would alone.

        Returns
        -------
        Recall
            Its ``state`` is a bool array, shaped like ``cues``.

        Raises
        ------
        MatrixError
            For a bad cue.
        HopfieldException
            For a bad mask, ``update`` or ``max_sweeps``.

        Examples
        --------
        >>> net = HopfieldNetwork(4)
        >>> net.train([0, 1, 0, 1])
        >>> result = net.recall([0, 0, 0, 1])
        >>> result.state, result.status
        (array([False,  True, False,  True]), 'fixed')
        >>> net.recall([0, None, None, None], known=[1, 0, 0, 0]).state
        array([False,  True, False,  True])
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
        if self._lookout.due:
            self._lookout.look()
        state, sweeps, codes = self._current.read(settle, states, mask, order, held, limit, seed)
        state = shaped_like(state, given)
        if states.ndim == 1:
            status = STATUSES[codes.item()]
            return Recall(state, sweeps.item(), status == "fixed", status)  # type: ignore[arg-type]
        return Recall(state, sweeps, codes == 0, np.take(STATUSES, codes))

    def fields(self, states: ArrayLike) -> Floats:
        """Return ``scale * (s @ W) + bias``, with a tie as exactly zero.

        Under a rule with no W, a field is half of the energy with the neuron off, less that with it
        on.

        Parameters
        ----------
        states : one pattern or a batch

        Returns
        -------
        float64 array, shaped like ``states``

        Raises
        ------
        MatrixError
            For a bad state.

        Examples
        --------
        >>> net = HopfieldNetwork(4)
        >>> net.train([1, 0, 1, 0])
        >>> net.fields([1, 0, 0, 0])
        array([ 0.25, -0.25,  0.75, -0.25])
        """
        return self._current.read(Model.fields, states)

    def energy(self, states: ArrayLike) -> float | Floats:
        """Return ``-scale/2 * s @ W @ s - bias @ s``. A rule with no W has its own first term.

        Parameters
        ----------
        states : one pattern or a batch

        Returns
        -------
        float, or ``(B,)`` for a batch

        Raises
        ------
        MatrixError
            For a bad state.
        HopfieldException
            If W is asymmetric beyond rounding.

        Examples
        --------
        >>> net = HopfieldNetwork(4)
        >>> net.train([1, 0, 1, 0])
        >>> net.energy([[1, 0, 1, 0], [1, 1, 0, 0]])
        array([-1.5,  0.5])
        """
        return self._current.read(Model.energy, states)

    def overlaps(self, states: ArrayLike) -> Floats:
        """Return the overlap with each trained pattern.

        Parameters
        ----------
        states : one pattern or a batch

        Returns
        -------
        float64 array, shape (P,) or (B, P)
            The mean product of spins, from -1 to 1. ``Covariance`` has its own measure.

        Raises
        ------
        MatrixError
            For a bad state.

        Examples
        --------
        >>> net = HopfieldNetwork(4)
        >>> net.train([[1, 0, 1, 0], [0, 1, 1, 1]])
        >>> net.overlaps([1, 0, 0, 0])
        array([ 0.5, -1. ])
        """
        checked = read_states(states, self._size, MatrixError, "take the overlaps of")
        model = self._current.get()
        plain = overlaps(model.patterns, checked, self._size)
        return model.rule.own_overlaps(model, plain, lambda: 2 * (checked > 0).mean(-1) - 1)

    def nearest(self, states: ArrayLike) -> int | Indices:
        """Return the index in ``patterns`` of the highest overlap, the first among equals.

        Parameters
        ----------
        states : one pattern or a batch

        Returns
        -------
        int, or ``(B,)`` for a batch

        Raises
        ------
        MatrixError
            For a bad state, and while there are no patterns.

        Examples
        --------
        >>> net = HopfieldNetwork(4)
        >>> net.train([[1, 0, 1, 0], [0, 1, 1, 1]])
        >>> net.nearest([0, 1, 0, 1])
        1
        """
        checked = read_states(states, self._size, MatrixError, "look up")
        model = self._current.get()
        if not len(model.patterns):
            raise MatrixError("The network has no patterns, so none is nearest: train it first")
        indices = model.rule.nearest(model, checked)
        return indices.item() if checked.ndim == 1 else indices

    def to_sparse(self) -> Any:
        """Return a sparse copy of the weights W.

        Returns
        -------
        scipy.sparse.csr_array, shape (N, N)

        Raises
        ------
        MatrixError
            Under the polynomial and exponential rules, which have no weights.
        ImportError
            Without SciPy.

        Examples
        --------
        >>> net = HopfieldNetwork(3, connections=np.eye(3, k=1))
        >>> net.train([1, 1, 0])
        >>> net.to_sparse().toarray()
        array([[ 0.,  1.,  0.],
               [ 0.,  0., -1.],
               [ 0.,  0.,  0.]])
        """
        return self._current.read(to_sparse)

    def stable(self) -> Bools:
        """Tell which trained patterns ``present`` leaves unchanged.

        Returns
        -------
        bool array, shape (P,)

        Examples
        --------
        >>> net = HopfieldNetwork(8)
        >>> net.train([[1] * 8, [1] * 7 + [0], [0] + [1] * 7])  # too alike for Hebb's rule
        >>> net.stable()
        array([ True, False, False])
        """
        if self._lookout.due:
            self._lookout.look()
        return self._current.read(Model.stable)

    def forget(self, pattern: ArrayLike) -> None:
        """Undo a pattern's latest training, or its latest association as a cue.

        Parameters
        ----------
        pattern : one pattern or a batch
            The projection, Storkey and perceptron rules retrain the rest, so pass many at once.

        Raises
        ------
        NeuralNetworkError
            For a bad pattern, or one that is given more often than it was trained.

        Examples
        --------
        >>> net = HopfieldNetwork(4)
        >>> net.train([[1, 0, 1, 0], [1, 1, 0, 0]])
        >>> net.forget([1, 0, 1, 0])
        >>> net.patterns
        array([[ True,  True, False, False]])
        """
        unwanted = Patterns.read(pattern, self._size, NeuralNetworkError, "forget")
        if len(unwanted):
            self._learn(lambda model: model.rule.without(model, model.patterns.latest(unwanted)))

    def clear(self) -> None:
        """Zero the weights and drop the patterns. The bias and the other settings stay.

        Examples
        --------
        >>> net = HopfieldNetwork(4)
        >>> net.train([1, 0, 1, 0])
        >>> net.clear()
        >>> net.n_patterns
        0
        """
        self._learn(lambda model: model.rule.cleared(model))
        self._lookout.restart()

    # Saving and copying

    def save(self, path: archive.File) -> None:
        """Write the network as an ``.npz`` archive, for ``load``.

        Parameters
        ----------
        path : path or binary file object
            No suffix is added.

        Raises
        ------
        OSError
            If writing fails. An earlier file at the path stays whole.

        Examples
        --------
        >>> HopfieldNetwork(4).save("example.npz")
        >>> HopfieldNetwork.load("example.npz").size
        4
        """
        self._current.hold(lambda model: archive.write(path, to_arrays(model)))

    @classmethod
    def load(cls: type[Network], path: archive.File) -> Network:
        """Return the network that ``save`` wrote, which trains on as the original would.

        Parameters
        ----------
        path : path or binary file object

        Raises
        ------
        HopfieldException
            If the file is damaged, or holds something else.
        OSError
            If the path cannot be opened.

        Examples
        --------
        >>> HopfieldNetwork(4, rule="storkey").save("example.npz")
        >>> HopfieldNetwork.load("example.npz")
        <HopfieldNetwork of size 4, rule 'storkey', 0 patterns, dense storage>
        """
        return cls.__new__(cls)._begin(archive.read(path, to_model))

    def __getstate__(self) -> tuple[archive.Arrays, dict[str, Any]]:
        def snapshot(model: Model) -> archive.Arrays:
            arrays = dict(to_arrays(model))
            for name in arrays.keys() & {"weights", "base"}:  # which a Matrix can change
                if arrays[name].ndim == 2:
                    arrays[name] = copy_matrix(arrays[name])
            return arrays

        attributes = dict(vars(self))  # a subclass's, or the user's
        for own in ("_size", "_current", "_lender", "_lookout"):
            del attributes[own]
        return self._current.read(snapshot), attributes

    def __setstate__(self, state: tuple[archive.Arrays, dict[str, Any]]) -> None:
        arrays, attributes = state
        self._begin(to_model(archive.Saved(arrays)))
        vars(self).update(attributes)
