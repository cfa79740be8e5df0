cimport cython
from libc.math cimport frexp, ldexp

from hopfield._patterns.rows cimport Rows


@cython.final
cdef class Exemplars:
    cdef readonly Py_ssize_t size
    cdef readonly object dtype
    cdef readonly Rows values
    cdef readonly double largest  # of the values' magnitudes
    cdef int width
    cdef public object screen  # a cache, possibly of just the first patterns
    cdef public dict cache  # of what products.py derives
    cdef Exemplars holding(self, Rows values, double largest, object screen)
    cdef const void* row(self, Py_ssize_t index) noexcept nogil
    cdef void load(self, Py_ssize_t index, double unit, double* out) noexcept nogil


cdef inline double normalizer(double largest) noexcept nogil:
    """A power of two that brings this to about 1, where squares neither overflow nor vanish."""
    cdef int exponent
    frexp(largest, &exponent)
    return ldexp(1, -max(-1000, min(exponent, 1000)))
