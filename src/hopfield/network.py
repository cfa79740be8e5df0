"""The facade: ``HopfieldNetwork``."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from functools import partial
from threading import RLock
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hopfield import _file
from hopfield._arrays import copy_matrix
from hopfield._bits import Patterns
from hopfield._checks import integer, network_size, option, positive_number, real_array
from hopfield._dynamics.settle import STATUSES, settle
from hopfield._dynamics.walker import UPDATES, draw_seed
from hopfield._forms.dense import Dense
from hopfield._forms.form import levels_for
from hopfield._inputs import read_mask, read_states, read_vector
from hopfield._rules import RULES
from hopfield._rules.hebb import Hebb
from hopfield._rules.memory import Arrays, Memory
from hopfield._threads import own_lock
from hopfield._types import Bools, Floats, Seed
from hopfield.errors import HopfieldException, MatrixError, NeuralNetworkError
from hopfield.matrix import Matrix
from hopfield.recall import Recall

T = TypeVar("T")
Network = TypeVar("Network", bound="HopfieldNetwork")


class HopfieldNetwork:
    """A Hopfield associative memory of N neurons, with all weights zero at first.

    Wherever a method takes patterns, it takes one of shape ``(N,)`` or a batch of shape
    ``(B, N)``, as booleans, 0/1 or -1/+1. A batch's result has the same leading axis. Any number
    of threads may read and train one network, and a refused call changes nothing.

    Parameters
    ----------
    size : int
        N, from 1 to 2**31 - 1.
    rule : {"hebb", "storkey", "projection", "perceptron"}
        ``"hebb"`` is the book's. Pictures and other correlated patterns need ``"projection"``.
    storage : {"auto", "dense"}
        ``"dense"`` holds the N x N matrix; ``"auto"`` takes the fastest form.
    """

    def __init__(self, size: int, *, rule: str = "hebb", storage: str = "auto") -> None:
        size = network_size(size)
        kind = RULES[option("rule", rule, RULES)]
        dense = option("storage", storage, _file.STORAGES) == "dense"
        empty = Patterns.empty(size)
        if kind is Hebb:
            self._begin(Hebb.of_patterns(empty, dense), 1 / size, None)
        else:
            self._begin(kind(empty, dense), 1.0, None)

    def _begin(self, memory: Memory, scale: float, bias: ArrayLike | None) -> None:
        self._locks: dict[int, RLock] = {}
        self._size, self._scale = memory.patterns.size, scale
        self._edits = 0  # odd while a Matrix writes in place
        self._learn(memory)
        self.bias = bias

    @property
    def _lock(self) -> RLock:
        """For writers only."""
        return own_lock(self._locks)

    def _learn(self, memory: Memory) -> None:
        # The values behind getMatrix(), and its result. That points back here, hence a weak one.
        self._weights: Floats | None = None
        self._matrix: weakref.ref[Matrix] | None = None
        self._memory = memory

    def _read(self, compute: Callable[[Memory], T]) -> T:
        """Compute without the lock; only if a Matrix wrote meanwhile, again with it."""
        edits = self._edits
        try:
            result = compute(self._memory)
            if edits == self._edits and not edits & 1:
                return result
        except HopfieldException:
            if edits == self._edits and not edits & 1:
                raise
        with self._lock:
            return compute(self._memory)

    @classmethod
    def from_weights(
        cls: type[Network], W: ArrayLike, *, bias: ArrayLike | None = None, scale: float = 1.0
    ) -> Network:
        """Return a network with a copy of any finite square matrix as its weights.

        It has no patterns at first, and ``train`` adds Hebb's whole numbers to ``W``.
        """
        scale, weights = positive_number("scale", scale), real_array("W", W)
        if weights.ndim != 2 or not 0 < weights.shape[0] == weights.shape[1]:
            raise HopfieldException(f"W must be a square matrix, not of shape {weights.shape}")
        form = Dense(copy_matrix(weights))
        if not form.finite:
            raise HopfieldException("W must be finite, but holds NaN or infinity")
        network = cls.__new__(cls)
        network._begin(Hebb(Patterns.empty(form.size), False, form, {}), scale, bias)
        return network

    # The book's methods

    def train(self, patterns: ArrayLike) -> None:
        """Learn one pattern or a batch, on top of all earlier training.

        Raises ``NeuralNetworkError`` for a pattern it refuses.
        """
        new = Patterns.read(patterns, self._size, NeuralNetworkError, "train")
        if len(new):
            with self._lock:
                self._learn(self._memory.trained(new))

    def present(self, patterns: ArrayLike) -> Bools:
        """Return the result of **one** synchronous step: True where the field is above zero.

        Raises ``MatrixError`` for a pattern it refuses.
        """
        return self._read(lambda memory: memory.present(patterns, self._levels))

    def getSize(self) -> int:
        """Return N."""
        return self._size

    def getMatrix(self) -> Matrix:
        """Return the weights W, whose ``set``, ``add`` and ``clear`` change this network."""
        with self._lock:
            matrix = None if self._matrix is None else self._matrix()
            if matrix is None:
                if self._weights is None:
                    self._weights = self._memory.form.matrix()
                matrix = Matrix._of(self, self._weights)
                self._matrix = weakref.ref(matrix)
            return matrix

    def _write_in_place(self, weights: Floats, write: Callable[[], Memory]) -> None:
        """Under the lock, make a write that is safe to repeat, and take up the memory it gives."""
        if weights is not self._weights:
            raise MatrixError(
                "This matrix is outdated, as the network has changed: call getMatrix() again"
            )
        try:
            self._edits |= 1
            self._memory = write()
        except BaseException:  # after Ctrl-C the matrix may have changed already, so finish
            self._memory = write()
            raise
        finally:
            self._edits += 1

    def _edit_matrix(
        self, weights: Floats, entry: tuple[int, int], value: Callable[[], float], overwrite: bool
    ) -> None:
        with self._lock:
            memory = self._memory
            if not isinstance(memory, Hebb):
                raise MatrixError(
                    f"The {self.rule} rule's weights can't be edited: "
                    "use HopfieldNetwork.from_weights(net.getMatrix())"
                )
            edit = partial(memory.edited, weights, *entry, value(), overwrite)
            self._write_in_place(weights, edit)

    def _clear_matrix(self, weights: Floats) -> None:
        def clear() -> Memory:
            weights.fill(0)
            return self._memory.cleared()

        with self._lock:
            self._write_in_place(weights, clear)

    # Attributes

    @property
    def size(self) -> int:
        """N, the number of neurons."""
        return self._size

    @property
    def rule(self) -> str:
        """The learning rule's name."""
        return self._memory.rule

    @property
    def scale(self) -> float:
        """The factor from W to the textbook's couplings J: 1/N under Hebb, else 1 or as given."""
        return self._scale

    @property
    def storage(self) -> str:
        """The form in use: ``"packed"``, ``"dense"`` or ``"low rank"``."""
        return self._memory.storage

    @property
    def nbytes(self) -> int:
        """The memory that the form and the patterns take."""
        return self._memory.nbytes

    @property
    def patterns(self) -> Bools:
        """A ``(P, N)`` copy of the trained patterns, in order."""
        return self._memory.patterns.to_bools()

    @property
    def n_patterns(self) -> int:
        """P, the number of trained patterns."""
        return len(self._memory.patterns)

    @property
    def bias(self) -> Floats:
        """Added to each neuron's field. Reads as a read-only ``(N,)``; set a number or a vector."""
        bias = self._bias
        return np.broadcast_to(0.0, self._size) if bias is None else bias.view()

    @bias.setter
    def bias(self, value: ArrayLike | None) -> None:
        zero = isinstance(value, int | float) and value == 0
        bias = None if zero else read_vector("bias", value, self._size)
        levels = None if bias is None else levels_for(bias, self._scale)
        with self._lock:
            self._bias, self._levels = bias, levels

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__} of size {self._size}, rule {self.rule!r}, "
            f"{self.n_patterns} patterns, {self.storage} storage>"
        )

    # Beyond the book

    def recall(
        self,
        cues: ArrayLike,
        *,
        update: str = "sequential",
        clamp: ArrayLike | None = None,
        max_sweeps: int = 100,
        rng: Seed = None,
    ) -> Recall:
        """Update each cue until nothing changes.

        Parameters
        ----------
        cues : array-like, shape (N,) or (B, N)
        update : {"sequential", "random", "sync"}
            One neuron at a time by index, or in a new order each sweep, or all at once.
        clamp : boolean mask, shape (N,) or like ``cues``, optional
            True neurons keep their value.
        max_sweeps : int
        rng : seed or Generator, optional
            For ``"random"``. All cues get the same orders, so each ends as it would alone.
        """
        states = read_states(cues, self._size, MatrixError, "recall")
        update, mask = option("update", update, UPDATES), read_mask(clamp, states.shape)
        limit = integer("max_sweeps", max_sweeps, 1)
        seed = draw_seed(rng) if update == "random" else None
        state, sweeps, codes = self._read(
            lambda memory: settle(
                memory.form, states, self._bias, self._scale, update, mask, limit, seed
            )
        )
        if states.ndim == 1:
            status = STATUSES[codes.item()]
            return Recall(state, sweeps.item(), status == "fixed", status)
        return Recall(state, sweeps, codes == 0, np.take(STATUSES, codes))

    def fields(self, states: ArrayLike) -> Floats:
        """Return ``scale * (s @ W) + bias``, with a tie as exactly zero."""
        checked = read_states(states, self._size, MatrixError, "take the fields of")
        return self._read(lambda memory: memory.form.fields(checked, self._scale, self._bias))

    def energy(self, states: ArrayLike) -> Any:
        """Return ``-scale/2 * s @ W @ s - bias @ s``: a float, or ``(B,)`` for a batch.

        Refused if the weights are asymmetric.
        """
        checked = read_states(states, self._size, MatrixError, "take the energy of")
        return self._read(
            lambda memory: memory.symmetric_form().energy(checked, self._scale, self._bias)
        )

    def overlaps(self, states: ArrayLike) -> Floats:
        """Return the overlap, from -1 to 1, with each trained pattern: ``(P,)`` or ``(B, P)``."""
        checked = read_states(states, self._size, MatrixError, "take the overlaps of")
        return self._memory.patterns.overlaps(checked, self._size)

    def stable(self) -> Bools:
        """Return, for each trained pattern, whether ``present`` leaves it unchanged."""
        levels, at_once = self._levels, max(8, 2**22 // self._size)

        def compute(memory: Memory) -> Bools:
            result = np.empty(len(memory.patterns), np.bool_)
            for start in range(0, len(result), at_once):
                some = memory.patterns[start : start + at_once].to_bools()
                result[start : start + at_once] = (memory.present(some, levels) == some).all(1)
            return result

        return self._read(compute)

    def forget(self, pattern: ArrayLike) -> None:
        """Undo a pattern's latest training; for a batch, each row's.

        Raises ``NeuralNetworkError`` if it was never trained.
        """
        unwanted = Patterns.read(pattern, self._size, NeuralNetworkError, "forget")
        with self._lock:
            indices = self._memory.patterns.find_latest(unwanted)
            if len(indices) < len(unwanted):
                raise NeuralNetworkError(
                    "Can't forget a pattern that was never trained, or more often than it was"
                )
            if indices:
                self._learn(self._memory.without(indices))

    def clear(self) -> None:
        """Zero the weights and drop the patterns. The bias and the scale stay."""
        with self._lock:
            self._learn(self._memory.cleared())

    # Saving and copying

    def save(self, path: _file.StrPath) -> None:
        """Write the network to exactly this path. If that fails, an earlier file stays whole."""
        with self._lock:
            _file.write(path, self._arrays())

    @classmethod
    def load(cls: type[Network], path: _file.StrPath) -> Network:
        """Return the network saved at ``path``; a bad file raises ``HopfieldException``."""
        network = cls.__new__(cls)
        network._restore(_file.read(path))
        return network

    def _arrays(self) -> dict[str, NDArray[Any]]:
        memory, bias = self._memory, self._bias
        return {
            "hopfield_version": np.array(_file.VERSION, np.int64),
            "size": np.array(self._size, np.int64),
            "rule": np.array(memory.rule),
            "storage": np.array("dense" if memory.dense else "auto"),
            "scale": np.array(self._scale),
            "patterns": memory.patterns.to_bytes(),
            **({} if bias is None else {"bias": bias}),
            **memory.arrays(),
        }

    def _restore(self, arrays: Arrays) -> None:
        patterns = Patterns.from_bytes(arrays["patterns"], arrays["size"].item())
        dense = arrays["storage"].item() == "dense"
        memory = RULES[arrays["rule"].item()].restored(patterns, dense, arrays)
        self._begin(memory, arrays["scale"].item(), arrays.get("bias"))

    def __getstate__(self) -> tuple[Arrays, dict[str, Any]]:
        own = vars(HopfieldNetwork(1))
        with self._lock:
            arrays = self._arrays()
            if "weights" in arrays:  # the one array that can change in place
                arrays["weights"] = copy_matrix(arrays["weights"])
        return arrays, {name: value for name, value in vars(self).items() if name not in own}

    def __setstate__(self, state: tuple[Arrays, dict[str, Any]]) -> None:
        arrays, attributes = state
        # A pickle may pass read-only or shared buffers.
        self._restore({name: np.require(a, None, ["C", "O", "W"]) for name, a in arrays.items()})
        vars(self).update(attributes)
