# The tie rule: how a neuron's sum decides whether it fires. Everything that decides comes here.

from libc.math cimport fabs
from libc.stdint cimport int8_t


cdef enum Ties:  # bit 0: whether a tied neuron fires if it is off; bit 1: if it is on
    TURN_OFF = 0
    KEEP = 2
    TURN_ON = 3
    TOSS = 4  # a coin, which only a sweep has

cdef struct Firing:
    const double* thresholds  # the sum at which each neuron's field is zero; NULL for zeros
    const double* margins  # how close to it a sum counts as a tie; NULL with `thresholds`
    double reach  # a sum further from zero is decided by its sign
    Ties ties


cdef inline double beyond_tie(double excess, double margin) noexcept nogil:
    """`excess` is a sum less its threshold. Returns it, or exactly zero for a tie."""
    return 0 if fabs(excess) <= margin else excess


cdef inline bint tie_fires(Ties ties, int8_t state) noexcept nogil:
    return <int>ties >> 1 & 1 if state > 0 else <int>ties & 1


cdef inline bint fires(double excess, double margin, bint at_tie) noexcept nogil:
    """Whether `beyond_tie` is above zero, or zero and `at_tie`; without a branch."""
    return (excess > margin) | (at_tie & (excess >= -margin))
