"""Adds up rows of bits with real weights.

The weights are rounded to whole numbers of some unit for `weighted_sum`, which is exact, and what
the rounding left is added in further passes for as long as it matters.
"""

from libc.math cimport frexp, ldexp
from libc.string cimport memset

from hopfield._kernels.dispatch cimport kernels
from hopfield._kernels.table cimport BitRows, Step, sums_of
from hopfield._patterns.rows cimport some_rows


cdef double rounding_unit(double largest, double wanted, double least) noexcept nogil:
    """A power of two up to twice what is wanted, but in which the largest weight fits int32."""
    cdef int exponent
    frexp(max(largest * 2.0 ** -28, wanted, 5e-324), &exponent)
    return max(ldexp(1, exponent - (largest < 1e-300)), least)


cdef double combine(const Combination* terms, double allowed, double least_unit,
                    double* sums) noexcept nogil:
    """Returns the weight left out, which is at most `allowed`; -1 if out of memory.

    `least_unit` is a power of two that all weights are multiples of, or zero.
    """
    cdef Py_ssize_t count = terms.rows.count, first = terms.first, last = terms.last, k, j
    cdef BitRows unused_cue = some_rows(&terms.rows, 0, 1)
    cdef const double* partial = terms.partial
    cdef Step step = sums_of(NULL, last, terms.partial)
    cdef double unit, total, largest = kernels.peak(terms.weights, count)
    cdef double left = kernels.moments(terms.weights, count).mass if largest <= allowed else largest
    cdef bint begun = False
    step.first = first
    while left > allowed:
        unit, total = rounding_unit(largest, allowed / count, least_unit), 0
        left = kernels.round_off(terms.weights, count, unit, terms.whole)
        largest = kernels.peak(terms.weights, count) if left > allowed else 0
        if terms.of_bits:
            for k in range(count):
                total += terms.whole[k]
        if kernels.weighted_sum(&terms.rows, &unused_cue, terms.whole, 0, NULL, &step) < 0:
            return -1
        unit /= 1 + terms.of_bits
        for j in range(first, last):
            sums[j] = (sums[j] if begun else 0) + (partial[j] + total) * unit
        begun = True
    if not begun:
        memset(sums + first, 0, 8 * (last - first))
    return left
