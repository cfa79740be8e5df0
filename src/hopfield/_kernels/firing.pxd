# The tie rule: how a neuron's sum decides whether it fires. Everything that decides comes here.

from libc.math cimport fabs
from libc.stdint cimport int8_t

from hopfield._kernels.definition cimport Definition


cdef enum Ties:  # bit 0: whether a tied neuron fires if it is off; bit 1: if it is on
    TURN_OFF = 0
    KEEP = 2
    TURN_ON = 3
    TOSS = 4  # a coin, which only a sweep has

cdef struct Firing:
    const double* thresholds  # the sum at which each field is zero. If NULL, so are the others.
    const double* margins  # how close to one a sum counts as a tie, whatever the state
    const double* column_sums  # NULL unless the neurons are binary
    double column_slack  # the roundings that those are off by
    const Definition* definition  # NULL if the storage's own sums are the defining ones
    double reach  # a sum further from zero is decided by its sign
    Ties ties


cdef inline Firing by_sign(Ties ties) noexcept nogil:
    return Firing(NULL, NULL, NULL, 0, NULL, 0, ties)


cdef inline double excess_of(const Firing* firing, Py_ssize_t j, double total) noexcept nogil:
    """Neuron j's field in the units of the sums, from its s @ W. It needs thresholds.

    For binary neurons n = (s + 1) / 2, twice n @ W is s @ W plus the column's sum. That is added
    first, so that whole weights cancel exactly, however large.
    """
    if firing.column_sums != NULL:
        total += firing.column_sums[j]
    return total - firing.thresholds[j]


cdef inline double beyond_tie(double excess, double margin) noexcept nogil:
    """The excess, or exactly zero for a tie."""
    return 0 if fabs(excess) <= margin else excess


cdef inline bint tie_fires(Ties ties, int8_t state) noexcept nogil:
    return <int>ties >> 1 & 1 if state > 0 else <int>ties & 1


cdef inline bint fires(double excess, double margin, bint at_tie) noexcept nogil:
    """Whether `beyond_tie` is above zero, or zero and `at_tie`; without a branch."""
    return (excess > margin) | (at_tie & (excess >= -margin))
