cimport numpy as cnp
from libc.stdint cimport int32_t, int8_t

from hopfield._kernels.dispatch cimport kernels
from hopfield._kernels.table cimport BitRows, Moments
from hopfield._patterns.bits cimport Patterns
from hopfield._patterns.rows cimport Numbers
from hopfield._storage.factored cimport Factored


cdef struct Cue:  # one of a block's
    Py_ssize_t start  # its offset in the block's arrays
    BitRows bits
    double offset  # u M
    const int32_t* overlaps


cdef class OuterSum(Factored):
    cdef readonly Patterns targets
    cdef readonly Numbers strengths
    cdef readonly double shift
    cdef readonly double bound  # on any column's absolute sum
    cdef double sum_rounding  # the `rounding` of every neuron; zero if the sums are exact
    cdef const double* c
    cdef Moments moments  # of the strengths
    cdef object known_symmetric

    # Set by `prepare`:
    cdef cnp.ndarray own, roundings
    cdef double usual_own, unusual_own  # a value, and the furthest that any is from it

    cdef double weigh(self, const Cue* cue, double* weights) noexcept nogil
    cdef double one_sum(self, const double* weights, double total, const int8_t* states,
                        Py_ssize_t neuron) noexcept nogil
    cdef double finished(self, double on, double total, const int8_t* states,
                         Py_ssize_t neuron) noexcept nogil


cdef inline double sum_of_spins(const BitRows* cue) noexcept nogil:
    return 2 * kernels.count_set(cue.bits, cue.stride) - cue.size


cdef inline double dust_of(Moments strengths, double shift) noexcept:
    """A weight below this is a zero that adding up the terms has rounded."""
    if strengths.whole and strengths.mass <= 2.0 ** 52 and not shift:
        return 0
    return 2.0 ** -50 * strengths.mass * (1 + abs(shift)) ** 2
