"""A continuous memory's whole state as one frozen value, and what is computed from it."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hopfield._continuous import products
from hopfield._continuous.attention import Attention
from hopfield._continuous.exemplars import Exemplars
from hopfield._system.tuning import CUES_IN_A_PRODUCT, CUES_TO_PROBE
from hopfield._system.types import Bools, Floats, Indices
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
        """`deferred` marks the cues that went through BLAS."""
        job, exemplars = self.attention(cues, known, self.beta, blend), self.exemplars
        if self.beta == math.inf or len(cues) <= CUES_TO_PROBE:
            job.run(0, len(cues))
            return job
        job.may_defer = True
        job.run(0, CUES_TO_PROBE)
        if job.deferred[:CUES_TO_PROBE].all():  # so spare the screening
            job.deferred[:] = True
        else:
            job.run(CUES_TO_PROBE, len(cues))
        if not job.deferred.any():
            return job
        sizes = products.term_sizes(exemplars, cues, self.euclidean, self.beta)
        self.take_back(
            job, job.deferred & ~(sizes <= products.MOST_ROUNDINGS / self.beta), cues, known
        )
        deferred = np.flatnonzero(job.deferred)
        for start in range(0, len(deferred), CUES_IN_A_PRODUCT):
            some = deferred[start : start + CUES_IN_A_PRODUCT]
            masks = None if known is None else known[some]
            (job.blends if blend else job.energies)[some] = products.softmax(
                exemplars, cues[some], masks, self.euclidean, self.beta, blend
            )
        if not blend:  # an energy that is small beside its terms has lost too many digits
            own = 0 if self.euclidean else products.largest_square(exemplars) / 2
            lost = sizes + 1 / self.beta > products.MOST_ROUNDINGS * (job.energies + own)
            self.take_back(job, job.deferred & lost, cues, known)
        return job

    def take_back(self, job: Attention, which: Bools, cues: Floats, known: Bools | None) -> None:
        """Finish without BLAS some cues that were left to it, as it would lose their digits."""
        if not which.any():
            return
        blend, masks = job.blends is not None, None if known is None else known[which]
        again = self.attention(cues[which], masks, self.beta, blend)
        again.run(0, which.sum())
        job.deferred[which], job.nearest[which] = False, again.nearest
        (job.blends if blend else job.energies)[which] = again.blends if blend else again.energies

    def present(self, cues: Floats, known: Bools | None) -> NDArray[Any]:
        return self.attend(cues, known, True).blends

    def energy(self, cues: Floats) -> Floats:
        """Under "dot", -q @ x + (q @ q + M) / 2 is |q - x|**2 / 2 + (M - x @ x) / 2."""
        job = self.attend(cues, None, False)
        if self.euclidean:
            return job.energies
        own = products.squares(self.exemplars.array()[np.where(job.deferred, 0, job.nearest)])
        own[job.deferred], largest = 0, products.largest_square(self.exemplars)
        return job.energies + np.subtract(largest, own, np.zeros_like(own), where=own < largest) / 2

    def settle(
        self, cues: Floats, known: Bools | None, max_sweeps: int
    ) -> tuple[NDArray[Any], Indices, Bools]:
        """The states, their sweeps, and whether they stopped."""
        dtype, blending = self.exemplars.dtype, self.beta < math.inf
        rounding, states = np.finfo(dtype).eps, np.empty(cues.shape, dtype)
        sweeps, moving, now = np.zeros(len(cues), np.int64), np.arange(len(cues)), cues
        scales, headings = np.zeros(len(cues)), np.zeros(cues.shape)
        for sweep in range(max_sweeps):
            masks = known if sweep == 0 else None
            if sweep and self.euclidean and not blending:  # nothing is closer than itself
                sweeps[moving] += 1
                return states, sweeps, np.ones(len(cues), np.bool_)
            states[moving] = after = self.present(now, masks)
            sweeps[moving] += 1
            scales = np.maximum(scales, np.abs(after).max(1))
            moves = after / 2 - now / 2  # which cannot overflow
            lengths = np.abs(moves).max(1)
            settled = lengths <= rounding / 2 * scales * (blending or sweep == 0)
            if masks is not None:
                settled &= masks.all(1)
            elif blending:
                # A step is the gradient of a convex function, so a move never turns back on the
                # one before. If it does, it is rounding.
                heading = moves / np.maximum(lengths, np.finfo(float).tiny)[:, None]
                settled |= np.einsum("bj,bj->b", heading, headings) < 0
                headings = heading
            moving, scales, headings = moving[~settled], scales[~settled], headings[~settled]
            now = after[~settled].astype(np.float64)
            if not len(moving):
                break
        return states, sweeps, ~np.isin(np.arange(len(cues)), moving)
