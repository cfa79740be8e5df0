cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t, int8_t, uint32_t

from hopfield._model.model cimport Model


cdef class Group:
    cdef Model model
    cdef Py_ssize_t first, width  # its replicas
    cdef cnp.ndarray field, mask
    cdef double visit_ns  # for all of them

    cdef int set_up(self, Model model, cnp.ndarray field, cnp.ndarray mask, bint energy_wanted,
                    bint afresh) except -1
    cdef int load(self, const int8_t* states, const uint32_t* noise,
                  uint32_t counter) noexcept nogil
    cdef int sweep(self, const int32_t* order, const double* temperatures,
                   int64_t* flips) noexcept nogil
    cdef const int8_t* states(self) noexcept nogil
    cdef void couplings(self, double* out) noexcept nogil
    cdef void drop_rounding(self) noexcept nogil
    cdef void store_noise(self, uint32_t* noise) noexcept nogil


cdef inline const void* row_for(cnp.ndarray rows, Py_ssize_t replica) noexcept nogil:
    """From an array that all replicas share, or that has a row for each; NULL for None."""
    if rows is None:
        return NULL
    return <char*>cnp.PyArray_DATA(rows) + (
        replica * cnp.PyArray_STRIDE(rows, 0) if cnp.PyArray_NDIM(rows) == 2 else 0)
