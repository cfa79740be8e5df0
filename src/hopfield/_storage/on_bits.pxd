cimport cython
cimport numpy as cnp
from libc.stdint cimport int32_t, uint64_t

from hopfield._kernels.table cimport BitRows, Step
from hopfield._patterns.bits cimport Patterns
from hopfield._storage.storage cimport Storage


cdef class OnBits(Storage):
    cdef readonly Patterns cues
    cdef ByNeuron cues_by_neuron
    cdef Py_ssize_t cues_at_once  # the most states whose overlaps are taken together

    # This must be defined:
    cdef int sum_overlaps(self, const BitRows* states, const int32_t* overlaps, const Step* block,
                          bint partial) noexcept nogil

    cdef int hold(self, Patterns cues) except -1


@cython.final
cdef class ByNeuron:
    cdef Patterns patterns
    cdef cnp.ndarray bits
    cdef const uint64_t* build(self, bint threaded) except NULL
    cdef const uint64_t* get(self) noexcept nogil
