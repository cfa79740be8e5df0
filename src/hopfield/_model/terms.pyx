"""A frozen list of outer products, each with a cue, a target and a strength."""

cimport cython
from libc.float cimport DBL_MIN
from libc.math cimport INFINITY, fabs

from hopfield._kernels.definition cimport FadingList, strength_at
from hopfield._kernels.dispatch cimport kernels
from hopfield._patterns.bits cimport Patterns
from hopfield._patterns.rows cimport Numbers

import math

import numpy as np

include "strengths.pxi"


cdef Terms terms_of(Patterns cues, Patterns targets, Strengths strengths):
    cdef Terms new = Terms.__new__(Terms)
    new.cues, new.targets, new.strengths = cues, targets, strengths
    return new


@cython.final
cdef class Terms:

    def __init__(self, Patterns cues, Patterns targets, Strengths strengths=None):
        """By default, all strengths are 1."""
        self.cues, self.targets = cues, targets
        self.strengths = strengths or Strengths().new(1.0, len(cues))

    @property
    def nbytes(self):
        """Not counting the cues."""
        return self.strengths.nbytes + (0 if self.targets is self.cues else self.targets.nbytes)

    cdef Terms followed_by(self, Terms later):
        cues = self.cues + later.cues
        own = self.targets is self.cues and later.targets is later.cues
        return terms_of(cues, cues if own else self.targets + later.targets,
                        self.strengths.followed_by(later.strengths))

    cdef Terms picked(self, pick, which):
        """Through `pick(rows, which)` on each list."""
        cdef Patterns cues = pick(self.cues, which)
        targets = cues if self.targets is self.cues else shared(pick(self.targets, which), cues)
        return terms_of(cues, targets, self.strengths.picked(pick, which, cues.rows.count))

    cdef Terms since(self, Py_ssize_t first):
        """All but some faint ones."""
        cdef Patterns cues = self.cues.since(first)
        targets = cues if self.targets is self.cues else shared(self.targets.since(first), cues)
        return terms_of(cues, targets, self.strengths.since(first))


cdef Patterns shared(Patterns targets, Patterns cues):
    """Once the last association has gone, the cues serve as the targets again."""
    return cues if targets.equals(cues) else targets
