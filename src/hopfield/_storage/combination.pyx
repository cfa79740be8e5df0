"""Adds up rows of bits with real weights.

The weights are rounded to whole numbers of some unit for `weighted_sum`, which is exact, and what
the rounding left is added in further passes for as long as it matters.
"""

from libc.math cimport fabs, frexp, ldexp
from libc.stdint cimport int32_t
from libc.string cimport memset

from hopfield._kernels.dispatch cimport kernels
from hopfield._kernels.table cimport BitRows, Step, sums_of
from hopfield._rows cimport some_rows


cdef double combine(const Combination* terms, double allowed, double least_unit,
                    double* sums) noexcept nogil:
    """Returns the weight left out, which is at most `allowed`; -1 if out of memory.

    `least_unit` is a power of two that all weights are multiples of, or zero.
    """
    cdef Py_ssize_t size = terms.rows.size, count = terms.rows.count, k, j
    cdef BitRows unused_cue = some_rows(&terms.rows, 0, 1)
    cdef double* weights = terms.weights
    cdef const double* partial = terms.partial
    cdef Step step = sums_of(NULL, size, terms.partial)
    cdef double left, largest, unit, total, rounded, rounder = 1.5 * 2.0 ** 52
    cdef bint first = True
    cdef int exponent
    while True:
        left = total = 0
        largest = kernels.peak(weights, count)
        for k in range(count if largest <= allowed else 0):
            left += fabs(weights[k])
        if largest <= allowed and left <= allowed:
            if first:
                memset(sums, 0, 8 * size)
            return left
        frexp(max(largest * 2.0 ** -28, allowed / count, 5e-324), &exponent)
        # At most half a unit is left of each weight.
        unit = max(ldexp(1, exponent - (largest < 1e-300)), least_unit)
        for k in range(count):
            rounded = (weights[k] / unit + rounder) - rounder
            terms.whole[k], weights[k] = <int32_t>rounded, weights[k] - rounded * unit
        for k in range(count if terms.of_bits else 0):
            total += terms.whole[k]
        if kernels.weighted_sum(&terms.rows, &unused_cue, terms.whole, 0, &step) < 0:
            return -1
        unit /= 1 + terms.of_bits
        for j in range(size):
            sums[j] = (0 if first else sums[j]) + (partial[j] + total) * unit
        first = False
