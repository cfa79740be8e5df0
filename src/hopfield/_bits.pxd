cimport cython
cimport numpy as cnp
from libc.stdint cimport int8_t, int32_t, uint64_t
from libc.stdlib cimport malloc

from hopfield._kernels.dispatch cimport kernels
from hopfield._kernels.table cimport BitRows, line_aligned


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
    cdef cnp.ndarray by_neuron(self, bint side_by_side)


cdef struct Probe:  # working space for a few cues' bits and overlaps
    const BitRows* patterns
    Py_ssize_t capacity
    BitRows cues
    int32_t* overlaps
    void* memory  # to be freed; NULL if there was none


cdef inline Probe new_probe(const BitRows* patterns, Py_ssize_t cues) noexcept nogil:
    """With room for as many of the cues as stay in cache."""
    cdef Probe probe
    probe.patterns, probe.cues, probe.overlaps = patterns, patterns[0], NULL
    probe.capacity = min(cues, max(8, min(64, 2048 // patterns.stride)))
    probe.memory = malloc(64 + probe.capacity * (8 * patterns.stride + 4 * patterns.count))
    if probe.memory != NULL:
        probe.cues.bits = <uint64_t*>line_aligned(probe.memory)
        probe.overlaps = <int32_t*>(probe.cues.bits + probe.capacity * patterns.stride)
    return probe


cdef inline void measure(Probe* probe, const int8_t* states, Py_ssize_t count) noexcept nogil:
    """Take the overlaps of as many of the states as there is room for."""
    probe.cues.count = min(count, probe.capacity)
    kernels.pack(states, &probe.cues)
    kernels.overlaps(probe.patterns, &probe.cues, probe.overlaps)
