"""Estimates a projection's sums from the patterns' bits, a 64th of the memory of its basis.

With X the patterns and G = X X', the projector is X' pinv(G) X. So the sums are packed storage's
weighted sum, with pinv(G) @ overlaps, rounded to whole numbers, as the weights. That squares the
condition number, which is why it gives only estimates, with a bound on their error.
"""

cimport cython
cimport numpy as cnp
from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t, int8_t
from libc.stdlib cimport free

from hopfield._kernels.dispatch cimport kernels
from hopfield._kernels.table cimport BitRows, Step, sums_of
from hopfield._patterns.bits cimport Patterns
from hopfield._patterns.overlaps cimport Probe, load_cues, new_probe

import numpy as np

from hopfield._patterns.overlaps import mutual_overlaps
from hopfield._system.arrays import matmul
from hopfield._system.threads import with_blas

cnp.import_array()


@cython.final
cdef class Gram:

    def __init__(self, Patterns patterns, Py_ssize_t rank, double tolerance):
        """For at most N/2 patterns."""
        size, count = patterns.size, len(patterns)
        values, vectors = with_blas(np.linalg.eigh, mutual_overlaps(patterns))
        largest, least = values[count - 1], max(values[count - rank], 1e-100)
        values, vectors = np.maximum(values[count - rank:], least), vectors[:, count - rank:]
        self.patterns, self.inverse = patterns, matmul(vectors / values, vectors.T)
        # Rounding leaves each pattern within tolerance * sqrt(N) / 16 of the basis's span. That
        # over X's least singular value is how far the two spans can tilt.
        self.error = tolerance * (1 + size * (count / least) ** 0.5 / 8)
        # The inverse is good to its condition number times the eigensolver's P * 2**-52 or so,
        # on a state whose projection is at most sqrt(N) long.
        self.error += 2.0 ** -50 * count * size ** 0.5 * largest / least

    cdef double estimate(self, const int8_t* states, const double* removed,
                         double* sums) noexcept nogil:
        """Write s @ W, and return the most by which any sum is off: infinity if out of memory."""
        cdef const BitRows* rows = &self.patterns.rows
        cdef const double* inverse = <const double*>cnp.PyArray_DATA(self.inverse)
        cdef Py_ssize_t count = rows.count, size = rows.size, p
        cdef Probe probe = new_probe(rows, 1)
        cdef double* reals = sums  # free until the weighted sum
        cdef double* weights = sums + count
        cdef int32_t* whole = probe.overlaps
        cdef double total = 1e-30, unit
        cdef Step step = sums_of(states, size, sums)
        if probe.memory == NULL:
            return INFINITY
        load_cues(&probe, states, 1)
        kernels.overlaps(rows, &probe.cues, whole)
        for p in range(count):
            reals[p] = whole[p]
        for p in range(count):
            weights[p] = kernels.dot(inverse + p * count, reals, count)
            total += fabs(weights[p])
        unit = total * 2.0 ** -30
        for p in range(count):
            whole[p] = <int32_t>(weights[p] / unit)
        if kernels.weighted_sum(rows, &probe.cues, whole, 0, NULL, &step) < 0:
            unit = INFINITY
        free(probe.memory)
        kernels.scale(sums, unit, size, sums)
        kernels.subtract_own(removed, states, size, sums)
        return count * unit + self.error  # each weight lost less than a unit
