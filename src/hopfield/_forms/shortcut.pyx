"""Estimates a projection's sums from the patterns' bits, a 64th of the memory of its basis.

With X the patterns and G = X X', the projector is X' pinv(G) X. So the sums are the packed form's
weighted sum, with pinv(G) @ overlaps, rounded to whole numbers, as the weights. That squares the
condition number, which is why it gives only estimates, with a bound on their error.
"""

cimport cython
cimport numpy as cnp
from libc.math cimport INFINITY, fabs
from libc.stdint cimport int8_t, int32_t
from libc.stdlib cimport free

from hopfield._bits cimport Patterns, Probe, measure, new_probe
from hopfield._kernels.dispatch cimport kernels
from hopfield._kernels.table cimport BitRows, Step

import numpy as np

cnp.import_array()


cdef double shortcut_cost(Patterns patterns) noexcept:
    """ns for one estimate"""
    cdef double size = patterns.rows.size, count = patterns.rows.count
    return 1500 + 2.5 * size + count * (25 + 0.01 * size + 0.15 * count)


@cython.final
cdef class Shortcut:

    def __init__(self, Patterns patterns, Py_ssize_t rank, double tolerance):
        """For at most N/2 patterns."""
        size, count = patterns.size, len(patterns)
        gram = np.vstack([patterns.overlaps(patterns[top:top + 64].to_bools())
                          for top in range(0, count, 64)])
        values, vectors = np.linalg.eigh(gram)
        largest, least = values[count - 1], max(values[count - rank], 1e-100)
        values, vectors = np.maximum(values[count - rank:], least), vectors[:, count - rank:]
        self.patterns, self.inverse = patterns, (vectors / values) @ vectors.T
        # Rounding leaves each pattern within tolerance * sqrt(N) / 16 of the basis's span. That
        # over X's least singular value is how far the two spans can tilt.
        # The inverse is good to its condition number.
        self.error = tolerance * (1 + size * (count / least) ** 0.5 / 8)
        self.error += 2.0 ** -50 * count * size ** 0.5 * largest / least

    cdef double estimate(self, const int8_t* states, const double* diagonal,
                         double* sums) noexcept nogil:
        """Write s @ W, and return the most by which any sum is off: infinity if out of memory."""
        cdef const BitRows* rows = &self.patterns.rows
        cdef const double* inverse = <const double*>cnp.PyArray_DATA(self.inverse)
        cdef Py_ssize_t count = rows.count, size = rows.size, p, j
        cdef Probe probe = new_probe(rows, 1)
        cdef double* overlaps = sums  # free until the weighted sum
        cdef double* weights = sums + count
        cdef int32_t* whole = probe.overlaps
        cdef double total = 1e-30, unit
        cdef Step step = Step(states, 1, 0, size, NULL, NULL, sums)
        if probe.memory == NULL:
            return INFINITY
        measure(&probe, states, 1)
        for p in range(count):
            overlaps[p] = whole[p]
        for p in range(count):
            weights[p] = kernels.dot(inverse + p * count, overlaps, count)
            total += fabs(weights[p])
        unit = total * 2.0 ** -30
        for p in range(count):
            whole[p] = <int32_t>(weights[p] / unit)
        if kernels.weighted_sum(rows, &probe.cues, whole, 0, &step) < 0:
            unit = INFINITY
        free(probe.memory)
        for j in range(size):
            sums[j] = unit * sums[j] - <int8_t>(2 * (states[j] > 0) - 1) * diagonal[j]
        return count * unit + self.error
