"""Estimates a projection's sums from the patterns' bits, a 64th of the memory of its basis.

With X the patterns and G = X X', the projector is X' pinv(G) X. So the sums are packed storage's
weighted sum, with pinv(G) @ overlaps, rounded to whole numbers, as the weights. That squares the
condition number, which is why it gives only estimates, with a bound on their error.
"""

cimport cython
cimport numpy as cnp
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int8_t
from libc.stdlib cimport free, malloc

from hopfield._kernels.dispatch cimport kernels
from hopfield._kernels.table cimport BitRows
from hopfield._patterns.bits cimport Patterns
from hopfield._patterns.overlaps cimport write_overlaps
from hopfield._storage.combination cimport Combination, combine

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
        cdef double* overlaps = <double*>malloc(8 * size + 20 * count)
        if overlaps == NULL:
            return INFINITY
        cdef double* weights = overlaps + count
        cdef Combination terms = Combination(
            rows[0], 0, size, weights, <int32_t*>(weights + count + size), weights + count, False)
        cdef double left = write_overlaps(rows, states, 1, overlaps)
        if left == 0:
            for p in range(count):
                weights[p] = kernels.dot(inverse + p * count, overlaps, count)
            left = combine(&terms, count * kernels.peak(weights, count) * 2.0 ** -27, 0, sums)
        free(overlaps)
        if left < 0:
            return INFINITY
        kernels.subtract_own(removed, states, size, sums)
        return left + self.error
