cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t, int8_t

from hopfield._model.model cimport Model


@cython.final
cdef class Recorder:
    cdef readonly cnp.ndarray energy, overlaps, state, magnetization  # each None unless asked for
    cdef int64_t every
    cdef Py_ssize_t replicas
    cdef bint due(self, int64_t done) noexcept nogil
    cdef int record(self, int64_t done, Py_ssize_t replica, Model model, const int8_t* states,
                    double energy) noexcept nogil
