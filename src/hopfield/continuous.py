"""``ContinuousMemory``: the modern Hopfield network, for real-valued patterns."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from hopfield._continuous.exemplars import Exemplars, checked_cues
from hopfield._continuous.model import ContinuousModel
from hopfield._continuous.saved import to_arrays, to_model
from hopfield._files import archive
from hopfield._patterns.inputs import as_rows, read_array, shaped_like
from hopfield._patterns.per_neuron import read_mask
from hopfield._system.arrays import copy_rows, new_array
from hopfield._system.checks import integer, network_size, option, read_beta, real_array
from hopfield._system.current import Current
from hopfield._system.types import Bools, Floats, Indices
from hopfield.errors import HopfieldException, MatrixError, NeuralNetworkError
from hopfield.recall import Recall

Memory = TypeVar("Memory", bound="ContinuousMemory")
Similarity = Literal["euclidean", "dot"]


class ContinuousMemory:
    """A memory for real-valued patterns, such as grey pictures and embeddings.

    A cue q is answered with the stored patterns x, weighted by a softmax of their similarity to it.
    A method takes one pattern, as ``(N,)`` or a picture of N pixels, or a batch, as ``(B, N)`` or a
    stack of pictures. It refuses any other shape, NaN and infinity.

    Any number of threads may read and train one memory, and a refused call changes nothing.

    Parameters
    ----------
    size : int
        N, the values in a pattern.
    beta : float
        The softmax's sharpness, above zero. At infinity the answer is the most similar pattern.
    similarity : {"euclidean", "dot"}
        ``-|q - x|**2 / 2``, under which every pattern is its own best match, or ``q @ x``.
    dtype : float64 or float32
        Of the stored patterns and of the recalled ones.

    Raises
    ------
    HopfieldException
        For a size or ``beta`` out of range, or another similarity or dtype.

    References
    ----------
    Ramsauer and others, "Hopfield networks is all you need", ICLR 2021.

    Examples
    --------
    >>> memory = ContinuousMemory(4)
    >>> memory.train([[200, 30, 90, 250], [255, 255, 255, 255]])
    >>> memory.present([190, 60, 80, 255])
    array([200.,  30.,  90., 250.])
    """

    def __init__(
        self,
        size: int,
        *,
        beta: float = math.inf,
        similarity: Similarity = "euclidean",
        dtype: DTypeLike = np.float64,
    ) -> None:
        if np.dtype(dtype) not in (np.float64, np.float32):
            raise HopfieldException(f"dtype must be float64 or float32, not {np.dtype(dtype)}")
        exemplars = Exemplars(network_size(size), np.dtype(dtype))
        euclidean = option("similarity", similarity, ("euclidean", "dot")) == "euclidean"
        self._current = Current(ContinuousModel(exemplars, read_beta(beta), euclidean))

    def _read_patterns(self, patterns: ArrayLike, verb: str) -> Exemplars:
        given = read_array(patterns, NeuralNetworkError)
        rows = np.atleast_2d(as_rows(given, self.size, NeuralNetworkError, verb))
        return self._current.get().exemplars.read(rows, NeuralNetworkError)

    def _read_cues(
        self, cues: ArrayLike, verb: str, known: ArrayLike | None = None
    ) -> tuple[NDArray[Any], bool, Floats, Bools | None]:
        """The input as an array, whether it is one cue, and its rows and their masks."""
        given = real_array("The pattern", cues, MatrixError, gaps=known is not None)
        rows = as_rows(given, self.size, MatrixError, verb)
        single, rows = rows.ndim == 1, rows.reshape(-1, rows.shape[-1])
        mask = read_mask("known", known, rows.shape[1], len(rows), given.shape)
        if mask is not None:
            mask = np.ascontiguousarray(np.broadcast_to(mask, rows.shape))
            rows = np.where(mask, rows, 0)
        return given, single, checked_cues(rows, MatrixError), mask

    def train(self, patterns: ArrayLike) -> None:
        """Store copies of patterns, after all earlier ones.

        Parameters
        ----------
        patterns : one pattern or a batch

        Raises
        ------
        NeuralNetworkError
            For a bad pattern, or a value too large for ``dtype``.

        Examples
        --------
        >>> memory = ContinuousMemory(28 * 28)
        >>> memory.train(np.random.default_rng(0).random((10, 28, 28)))
        >>> memory.patterns.shape
        (10, 784)
        """
        new = self._read_patterns(patterns, "train")
        self._current.update(lambda model: replace(model, exemplars=model.exemplars + new))

    def forget(self, pattern: ArrayLike) -> None:
        """Undo a pattern's latest training.

        Parameters
        ----------
        pattern : one pattern or a batch
            It must equal a stored one exactly, once rounded to ``dtype``.

        Raises
        ------
        NeuralNetworkError
            For a bad pattern, or one that is given more often than it was trained.

        Examples
        --------
        >>> memory = ContinuousMemory(2)
        >>> memory.train([[1, 2], [3, 4]])
        >>> memory.forget([1, 2])
        >>> memory.patterns
        array([[3., 4.]])
        """
        gone = self._read_patterns(pattern, "forget")
        if len(gone):
            self._current.update(lambda old: replace(old, exemplars=old.exemplars.without(gone)))

    def clear(self) -> None:
        """Drop the patterns. The settings stay.

        Examples
        --------
        >>> memory = ContinuousMemory(2)
        >>> memory.train([1, 2])
        >>> memory.clear()
        >>> memory.n_patterns
        0
        """
        none = Exemplars(self.size, self.dtype)
        self._current.update(lambda model: replace(model, exemplars=none))

    def present(self, cues: ArrayLike, *, known: ArrayLike | None = None) -> NDArray[Any]:
        """Return ``softmax(beta * similarities) @ patterns``.

        Parameters
        ----------
        cues : one pattern or a batch
        known : boolean mask, shaped like one cue or like ``cues``, optional
            Where it is False the cue's value is ignored, even if it is NaN.

        Returns
        -------
        array of ``dtype``, shaped like ``cues``
            At infinite ``beta``, exactly the most similar pattern; the first among equals.

        Raises
        ------
        MatrixError
            For a bad cue, and while there are no patterns.
        HopfieldException
            For a bad mask.

        Examples
        --------
        >>> memory = ContinuousMemory(3)
        >>> memory.train([[1, 2, 3], [4, 5, 6]])
        >>> memory.present([4.2, np.nan, np.nan], known=[1, 0, 0])
        array([4., 5., 6.])
        """
        given, _, rows, mask = self._read_cues(cues, "present", known)
        return shaped_like(self._current.get().present(rows, mask), given)

    def recall(
        self, cues: ArrayLike, *, known: ArrayLike | None = None, max_sweeps: int = 100
    ) -> Recall:
        """Repeat ``present`` until each state stops moving, to rounding.

        Parameters
        ----------
        cues, known
            As for ``present``. ``known`` applies to the first step.
        max_sweeps : int
            At least 1.

        Returns
        -------
        Recall
            ``state`` is shaped like ``cues``, and ``status`` is ``"fixed"`` or ``"limit"``.

        Raises
        ------
        MatrixError
            For a bad cue, and while there are no patterns.
        HopfieldException
            For a bad mask or ``max_sweeps``.

        Examples
        --------
        >>> memory = ContinuousMemory(1, beta=0.5)
        >>> memory.train([[0], [2]])  # too close to tell apart at this beta
        >>> memory.recall([0.3]).state.round(6)
        array([1.])
        """
        given, single, rows, mask = self._read_cues(cues, "recall", known)
        limit = integer("max_sweeps", max_sweeps, 1)
        states, sweeps, fixed = self._current.get().settle(rows, mask, limit)
        states, status = shaped_like(states, given), np.where(fixed, "fixed", "limit")
        if single:
            return Recall(states, sweeps.item(), fixed.item(), status.item())
        return Recall(states, sweeps, fixed, status)

    def energy(self, states: ArrayLike) -> float | Floats:
        """Return ``-log(mean(exp(beta * similarities))) / beta``.

        Under ``"dot"`` it adds ``(q @ q + the largest x @ x) / 2``. It is never negative, and
        a step of ``present`` never increases it.

        Parameters
        ----------
        states : one pattern or a batch

        Returns
        -------
        float, or ``(B,)`` for a batch

        Raises
        ------
        MatrixError
            For a bad state, and while there are no patterns.

        Examples
        --------
        >>> memory = ContinuousMemory(2)
        >>> memory.train([[0, 0], [10, 10]])
        >>> memory.energy([3, 4])  # at infinite beta, half the squared distance to the nearest
        12.5
        """
        _, single, rows, _ = self._read_cues(states, "take the energy of")
        energies = self._current.get().energy(rows)
        return energies.item() if single else energies

    def nearest(self, states: ArrayLike) -> int | Indices:
        """Return the index in ``patterns`` of the most similar one, the first among equals.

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
        >>> memory = ContinuousMemory(2)
        >>> memory.train([[0, 0], [10, 10]])
        >>> memory.nearest([8, 7])
        1
        """
        _, single, rows, _ = self._read_cues(states, "look up")
        indices = self._current.get().nearest(rows)
        return indices.item() if single else indices

    @property
    def size(self) -> int:
        """N, the values in a pattern."""
        return self._current.get().exemplars.size

    @property
    def dtype(self) -> np.dtype[Any]:
        """float64 or float32."""
        return self._current.get().exemplars.dtype

    @property
    def similarity(self) -> Similarity:
        """``"euclidean"`` or ``"dot"``."""
        return "euclidean" if self._current.get().euclidean else "dot"

    @property
    def beta(self) -> float:
        """The softmax's sharpness. It can be set."""
        return self._current.get().beta

    @beta.setter
    def beta(self, value: float) -> None:
        beta = read_beta(value)
        self._current.update(lambda model: replace(model, beta=beta))

    @property
    def patterns(self) -> NDArray[Any]:
        """A ``(P, N)`` copy of the stored patterns, in order."""
        stored = self._current.get().exemplars.array()
        result = new_array(stored.shape, stored.dtype)
        copy_rows(result, stored)
        return result

    @property
    def n_patterns(self) -> int:
        """P, the number of stored patterns."""
        return len(self._current.get().exemplars)

    @property
    def nbytes(self) -> int:
        """The bytes that the patterns and their working copy take."""
        return self._current.get().exemplars.nbytes

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__} of size {self.size}, {self.similarity} similarity, "
            f"beta {self.beta:g}, {self.n_patterns} {self.dtype} patterns>"
        )

    def save(self, path: archive.File) -> None:
        """Write the memory as an ``.npz`` archive, for ``load``.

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
        >>> ContinuousMemory(4).save("example.npz")
        >>> ContinuousMemory.load("example.npz").size
        4
        """
        archive.write(path, to_arrays(self._current.get()))

    @classmethod
    def load(cls: type[Memory], path: archive.File) -> Memory:
        """Return the memory that ``save`` wrote.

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
        >>> ContinuousMemory(4, beta=2).save("example.npz")
        >>> ContinuousMemory.load("example.npz")
        <ContinuousMemory of size 4, euclidean similarity, beta 2, 0 float64 patterns>
        """
        memory = cls.__new__(cls)
        memory._current = Current(archive.read(path, to_model))
        return memory

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_current": to_arrays(self._current.get())}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _current=Current(to_model(archive.Saved(state["_current"]))))
