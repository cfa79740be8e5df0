cimport cython
cimport numpy as cnp
from libc.stdint cimport int8_t

from hopfield._bits cimport Patterns


@cython.final
cdef class Shortcut:
    cdef Patterns patterns
    cdef cnp.ndarray inverse
    cdef double error  # before the weights are rounded
    cdef double estimate(self, const int8_t* states, const double* diagonal,
                         double* sums) noexcept nogil


cdef double shortcut_cost(Patterns patterns) noexcept
