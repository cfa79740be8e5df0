"""A list of outer products, each with a cue, a target and a strength."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from hopfield._files.archive import Arrays, Saved, require
from hopfield._files.common import take_patterns
from hopfield._patterns.bits import Patterns
from hopfield._patterns.rows import Numbers
from hopfield._system.checks import real_array
from hopfield._system.types import Floats
from hopfield.errors import NeuralNetworkError

FAINTEST = 2.0**-53  # of its first strength, below which a term is dropped


@dataclass(slots=True)
class Terms:
    cues: Patterns
    targets: Patterns  # the very same object if each cue is its own target
    strength_rows: Numbers
    remaining_rows: Numbers  # the share of each first strength that fading has left

    @classmethod
    def new(cls, cues: Patterns, targets: Patterns | None = None, strength: object = 1) -> Terms:
        """From what a user gave."""
        strengths = real_array("strength", strength, NeuralNetworkError)
        if strengths.shape not in ((), (len(cues),)):
            raise NeuralNetworkError(
                f"strength must be one number or {len(cues)}, one a pattern, "
                f"not of shape {strengths.shape}"
            )
        if not np.isfinite(strengths).all():
            raise NeuralNetworkError("strength must be finite, but holds NaN or infinity")
        if targets is None or np.array_equal(cues.to_bytes(), targets.to_bytes()):
            targets = cues
        return cls(cues, targets, Numbers.of(strengths, len(cues)), Numbers.of(1.0, len(cues)))

    @classmethod
    def of(cls, patterns: Patterns) -> Terms:
        """The book's."""
        ones = Numbers.of(1.0, len(patterns))
        return cls(patterns, patterns, ones, ones)

    @property
    def strengths(self) -> Floats:
        return self.strength_rows.array()

    @property
    def plain(self) -> bool:
        """Whether these are just the book's."""
        return self.targets is self.cues and bool((self.strengths == 1).all())

    @property
    def nbytes(self) -> int:
        """Not counting the cues."""
        targets = 0 if self.targets is self.cues else self.targets.nbytes
        return targets + self.strength_rows.nbytes + self.remaining_rows.nbytes

    def __add__(self, other: Terms) -> Terms:
        cues = self.cues + other.cues
        own = self.targets is self.cues and other.targets is other.cues
        return Terms(
            cues,
            cues if own else self.targets + other.targets,
            self.strength_rows + other.strength_rows,
            self.remaining_rows + other.remaining_rows,
        )

    def picked(self, how: str, which: object) -> Terms:
        """Through one method of each list."""
        cues, strengths, remaining = (
            getattr(rows, how)(which)
            for rows in (self.cues, self.strength_rows, self.remaining_rows)
        )
        targets = cues if self.targets is self.cues else getattr(self.targets, how)(which)
        return Terms(cues, targets, strengths, remaining)

    def faded(self, factor: float) -> Terms:
        """The oldest are the most faded, so those that are dropped come first."""
        remaining = self.remaining_rows.times(factor)
        first = remaining.leading_below(FAINTEST)
        cues = self.cues.since(first)
        targets = cues if self.targets is self.cues else self.targets.since(first)
        return Terms(
            cues, targets, self.strength_rows[first:].times(factor), remaining.since(first)
        )

    def arrays(self) -> Arrays:
        arrays = {"strengths": self.strengths, "remaining": self.remaining_rows.array()}
        return (
            arrays if self.targets is self.cues else {**arrays, "targets": self.targets.to_bytes()}
        )

    @classmethod
    def saved(cls, cues: Patterns, saved: Saved) -> Terms:
        targets = (
            take_patterns(saved, "targets", cues.size, len(cues)) if saved.has("targets") else cues
        )
        strengths, remaining = (
            saved.take(name, "<f8", len(cues)) for name in ("strengths", "remaining")
        )
        require(
            (np.diff(remaining, prepend=FAINTEST, append=1) >= 0).all(),
            "'remaining' is out of order",
        )
        return cls(
            cues, targets, Numbers.of(strengths, len(cues)), Numbers.of(remaining, len(cues))
        )
