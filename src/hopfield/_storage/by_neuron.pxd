cimport cython
cimport numpy as cnp
from libc.stdint cimport uint64_t

from hopfield._patterns.bits cimport Patterns


@cython.final
cdef class ByNeuron:
    cdef Patterns patterns
    cdef cnp.ndarray bits
    cdef const uint64_t* build(self, bint threaded) except NULL
    cdef const uint64_t* get(self) noexcept nogil
