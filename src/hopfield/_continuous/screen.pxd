cimport cython
cimport numpy as cnp
from libc.stdint cimport int32_t, uint8_t

from hopfield._continuous.exemplars cimport Exemplars
from hopfield._kernels.continuous cimport ByteCue
from hopfield._patterns.rows cimport Rows


@cython.final
cdef class Screen:
    cdef Rows blocks
    cdef readonly cnp.ndarray centre  # times the unit
    cdef readonly double unit
    cdef Py_ssize_t size, fitted  # the patterns that there were when those were chosen
    cdef Screen holding(self, Rows blocks)
    cdef void fill(self, Exemplars exemplars, Py_ssize_t first, uint8_t* block, double* values,
                   int32_t* whole) noexcept nogil
    cdef bint round_cue(self, const double* cue, const uint8_t* known, double unit, double* values,
                        int32_t* whole, ByteCue* out) noexcept nogil
    cdef void bound(self, const ByteCue* cues, Py_ssize_t count, Py_ssize_t first, Py_ssize_t last,
                    uint8_t* squares, Py_ssize_t stride, float* bounds) noexcept nogil


cpdef Screen screen_of(Exemplars exemplars)
