cimport cython
from libc.stdint cimport int8_t

from hopfield._dynamics.walker cimport Walker


# A fault is returned negated, as Numba's threads may have no Python state to hold an exception.
cpdef enum:
    NO_MEMORY = 1
    BAD_SPINS, BAD_TEMPERATURE, BAD_FIELD, SPINS_LENGTH, OUT_LENGTH, FIELD_LENGTH, CLOSED, BUSY


@cython.final
cdef class Session(Walker):
    cdef int8_t* fired
    cdef bint has_field

    cdef int present(self, const int8_t* spins, int8_t* out) noexcept nogil
    cdef Py_ssize_t sweep_over(self, int8_t* spins, double temperature,
                               const double* field) noexcept nogil
