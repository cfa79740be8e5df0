cimport cython
cimport numpy as cnp
from libc.stdint cimport int8_t, uint64_t

from hopfield._kernels.table cimport BitRows


cdef class Buffer:
    cdef cnp.ndarray array
    cdef uint64_t* used  # rows before this belong to someone, and never change
    cdef uint64_t* end


@cython.final
cdef class Patterns:
    cdef BitRows rows
    cdef Buffer buffer
    cdef Patterns view(self, Py_ssize_t start, Py_ssize_t count)
    cdef BitRows part(self, Py_ssize_t start, Py_ssize_t stop) noexcept nogil
    cdef int overlaps_into(self, const int8_t* states, Py_ssize_t count, Py_ssize_t start,
                           Py_ssize_t stop, double divisor, double* out) noexcept nogil
    cdef double overlap_cost(self) noexcept nogil
    cpdef cnp.ndarray by_neuron(self, bint side_by_side)


cdef inline Py_ssize_t cues_per_pass(const BitRows* rows) noexcept nogil:
    """How many cues to pack at once, so that they and their overlaps stay in cache."""
    return max(8, min(64, 2048 // rows.stride))
