cimport numpy as cnp
from libc.stdint cimport int32_t, int8_t, uint64_t
from libc.stdlib cimport malloc

from hopfield._kernels.dispatch cimport kernels
from hopfield._kernels.table cimport BitRows, line_aligned
from hopfield._patterns.bits cimport Patterns


cdef struct Probe:  # working space for a few cues' bits and overlaps
    Py_ssize_t capacity
    BitRows cues
    int32_t* overlaps
    void* memory  # to be freed; NULL if there was none


cdef inline Probe new_probe(const BitRows* patterns, Py_ssize_t cues) noexcept nogil:
    """With room for as many of the cues as stay in cache."""
    cdef Probe probe
    probe.cues, probe.overlaps = patterns[0], NULL
    probe.capacity = min(cues, max(8, min(64, 2048 // patterns.stride)))
    probe.memory = malloc(64 + probe.capacity * (8 * patterns.stride + 4 * patterns.count))
    if probe.memory != NULL:
        probe.cues.bits = <uint64_t*>line_aligned(probe.memory)
        probe.overlaps = <int32_t*>(probe.cues.bits + probe.capacity * patterns.stride)
    return probe


cdef inline void load_cues(Probe* probe, const int8_t* states, Py_ssize_t count) noexcept nogil:
    """Pack as many of the states as there is room for."""
    probe.cues.count = min(count, probe.capacity)
    kernels.pack(states, &probe.cues)


cdef void overlaps_where_known(const BitRows* patterns, Probe* probe, const int8_t* state,
                               const int8_t* known) noexcept nogil
cdef int write_overlaps(const BitRows* patterns, const int8_t* state, double divisor,
                        double* out) noexcept nogil
cpdef cnp.ndarray overlaps(Patterns patterns, cnp.ndarray states, double divisor=*)
