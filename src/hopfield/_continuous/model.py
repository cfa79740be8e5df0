"""A continuous memory's whole state as one frozen value, and what is computed from it."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hopfield._continuous import products
from hopfield._continuous.attention import Attention
from hopfield._continuous.exemplars import Exemplars
from hopfield._tuning import CUES_IN_A_PRODUCT, CUES_TO_PROBE
from hopfield._types import Bools, Floats, Indices
from hopfield.errors import MatrixError


@dataclass(frozen=True)
class ContinuousModel:
    """Cues are checked float64 rows, with zeros where they are unknown."""

    exemplars: Exemplars
    beta: float
    euclidean: bool

    def attention(self, cues: Floats, known: Bools | None, beta: float, blend: bool) -> Attention:
        if not len(self.exemplars):
            raise MatrixError("The memory has no patterns: train it first")
        return Attention(self.exemplars, cues, known, self.euclidean, beta, blend)

    def nearest(self, cues: Floats) -> Indices:
        job = self.attention(cues, None, math.inf, False)
        job.run(0, len(cues))
        return job.nearest

    def attend(self, cues: Floats, known: Bools | None, blend: bool) -> Attention:
        job, exemplars, count = (
            self.attention(cues, known, self.beta, blend),
            self.exemplars,
            len(cues),
        )
        if self.beta == math.inf or count <= CUES_TO_PROBE:
            job.run(0, count)
            return job
        job.deferrable = products.accurate(exemplars, cues, self.euclidean, self.beta, not blend)
        job.run(0, CUES_TO_PROBE)
        if job.deferred[:CUES_TO_PROBE].all() and job.deferrable.all():  # so spare the screening
            job.deferred[:] = True
        else:
            job.run(CUES_TO_PROBE, count)
        deferred = np.flatnonzero(job.deferred)
        for start in range(0, len(deferred), CUES_IN_A_PRODUCT):
            some = deferred[start : start + CUES_IN_A_PRODUCT]
            masks = None if known is None else known[some]
            (job.blends if blend else job.energies)[some] = products.softmax(
                exemplars, cues[some], masks, self.euclidean, self.beta, blend
            )
        return job

    def present(self, cues: Floats, known: Bools | None) -> NDArray[Any]:
        return self.attend(cues, known, True).blends

    def energy(self, cues: Floats) -> Floats:
        """Under "dot", -q @ x + (q @ q + M) / 2 is |q - x|**2 / 2 + (M - x @ x) / 2."""
        job = self.attend(cues, None, False)
        if self.euclidean:
            return np.maximum(job.energies, 0)
        own = products.squares(self.exemplars.array()[np.where(job.deferred, 0, job.nearest)])
        rest = products.largest_square(self.exemplars) - np.where(job.deferred, 0, own)
        return np.maximum(job.energies + rest / 2, 0)

    def settle(
        self, cues: Floats, known: Bools | None, max_sweeps: int
    ) -> tuple[NDArray[Any], Indices, Bools]:
        """The states, their sweeps, and whether they stopped."""
        dtype = self.exemplars.dtype
        rounding, states = np.finfo(dtype).eps, np.empty(cues.shape, dtype)
        sweeps, moving, now = np.zeros(len(cues), np.int64), np.arange(len(cues)), cues
        sizes, last_moves = np.abs(cues).max(1), np.full(len(cues), np.inf)
        for sweep in range(max_sweeps):
            masks = known if sweep == 0 else None
            # Nothing is closer to a pattern than itself.
            at_patterns = sweep and self.euclidean and self.beta == math.inf
            states[moving] = after = now if at_patterns else self.present(now, masks)
            sweeps[moving] += 1
            with np.errstate(over="ignore"):
                moves = np.abs(after - now).max(1)
            if masks is not None:
                moves[~masks.all(1)] = np.inf
            scale = np.maximum(np.abs(after).max(1), np.minimum(sizes, self.exemplars.largest))
            settled = moves <= 2 * rounding * scale * (self.beta < math.inf or sweep == 0)
            # Small moves that no longer shrink are the rounding's own.
            if self.beta < math.inf:
                settled |= (moves >= last_moves) & (
                    moves <= 256 * rounding * self.exemplars.largest
                )
            moving, sizes, last_moves = moving[~settled], sizes[~settled], moves[~settled]
            now = after[~settled].astype(np.float64)
            if not len(moving):
                break
        return states, sweeps, ~np.isin(np.arange(len(cues)), moving)
