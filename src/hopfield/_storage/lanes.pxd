cimport cython
cimport numpy as cnp
from libc.stdint cimport int32_t, int8_t, uint32_t

from hopfield._kernels.lanes cimport LaneState
from hopfield._storage.storage cimport Storage, Thresholds
from hopfield._system.memory cimport Memory


@cython.final
cdef class Lanes(Memory):
    cdef Storage storage
    cdef LaneState state
    cdef uint32_t* clamped
    cdef int load(self, const int8_t* states, int width) noexcept nogil
    cdef void clamp(self, const int8_t* masks, bint shared) noexcept nogil
    cdef void sweep(self, const int32_t* order) noexcept nogil
    cdef void store(self, int8_t* states) noexcept nogil


cdef Py_ssize_t lane_width(Py_ssize_t states) except -1
cdef bint worth_lanes(double lanes_ns, double visit_ns, Py_ssize_t states) noexcept nogil
cdef int respond_in_lanes(Storage storage, cnp.ndarray cues, Thresholds thresholds,
                          cnp.ndarray out) except -1
cdef cnp.ndarray energies_in_lanes(Storage storage, cnp.ndarray states)
