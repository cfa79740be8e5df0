"""Finds each cue's most similar pattern, and blends those that carry weight beside it.

The screen only says which patterns need a look. What is computed for those, and the order of all
additions, does not depend on it, so neither does a result.
"""

cimport cython
cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from libc.float cimport DBL_EPSILON, DBL_MAX, FLT_EPSILON, FLT_MAX
from libc.math cimport INFINITY, exp, expm1, fabs, log, log1p, sqrt
from libc.stdint cimport int32_t, int64_t, int8_t, uint8_t
from libc.string cimport memset

from hopfield._continuous.exact cimport Expansion, add_product, largest_part
from hopfield._continuous.exemplars cimport Exemplars, normalizer
from hopfield._continuous.screen cimport Screen, screen_of
from hopfield._kernels.continuous cimport BLOCK, PATTERNS_TOGETHER, ByteCue, Reference, block_bytes
from hopfield._kernels.dispatch cimport kernels
from hopfield._kernels.table cimport ceil_div, round_up
from hopfield._system.buffers cimport data, new_vector
from hopfield._system.memory cimport Memory
from hopfield._system.threads cimport interrupted
from hopfield._system.tuning cimport (
    cues_for_screen, gain_ns, limits, paths, products_pay, screen_ns,
)

import numpy as np

from hopfield._system.threads import split

cnp.import_array()


@cython.final
cdef class Attention:
    """One call's cues and results. Cues are float64 rows, with zeros where they are unknown."""
    cdef Exemplars exemplars
    cdef Screen screen
    cdef cnp.ndarray cues, known
    cdef bint euclidean
    cdef double beta, window
    cdef Py_ssize_t count, size
    cdef readonly cnp.ndarray nearest
    cdef readonly cnp.ndarray blends  # None unless asked for
    cdef readonly cnp.ndarray energies  # but for the patterns' own squares under "dot"
    cdef public bint may_defer  # cues to BLAS, if most patterns carry weight
    cdef readonly cnp.ndarray deferred

    def __init__(self, Exemplars exemplars, cnp.ndarray cues, cnp.ndarray known, bint euclidean,
                 double beta, bint blend):
        self.exemplars, self.screen = exemplars, screen_of(exemplars)
        self.cues, self.known, self.euclidean, self.beta = cues, known, euclidean, beta
        self.count, self.size = len(exemplars), exemplars.size
        # All the patterns that are this far behind the best weigh less than the rounding together.
        self.window = log(4 * self.count / (FLT_EPSILON if exemplars.width == 4 else DBL_EPSILON))
        self.nearest = new_vector(len(cues), cnp.NPY_INT64)
        self.energies = new_vector(len(cues), cnp.NPY_DOUBLE)
        self.blends = np.empty((len(cues), self.size), exemplars.dtype) if blend else None
        self.deferred = np.zeros(len(cues), np.bool_)

    def run(self, Py_ssize_t start, Py_ssize_t stop):
        """Threads share the cues or, for a few, the patterns."""
        cdef Py_ssize_t cues = stop - start, group = cues_for_screen(self.count)
        cdef double cost = cues * (screen_ns(self.size, self.count, group) / group
                                   + min(self.count, 50) * gain_ns(self.size))
        if cues < 16:
            Blender(self, cues, True).work(start, stop)
        else:
            group = min(group, round_up(cues // 2, 8))
            split(lambda a, b: Blender(self, group, False).work(start + a, start + b), cues, cost,
                  group, uneven=cost > 10 * limits.worth_a_thread * cues / group)


include "search.pxi"
include "blend.pxi"
