cimport cython
cimport numpy as cnp
from libc.stdint cimport int8_t

from hopfield._patterns.bits cimport Patterns


@cython.final
cdef class Gram:
    cdef Patterns patterns
    cdef cnp.ndarray inverse
    cdef double error  # before the weights are rounded
    cdef double estimate(self, const int8_t* states, const double* removed,
                         double* sums) noexcept nogil
