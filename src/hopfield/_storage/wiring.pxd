cimport cython
cimport numpy as cnp

from hopfield._kernels.lanes cimport Columns


@cython.final
cdef class Wiring:
    cdef readonly Py_ssize_t size
    cdef readonly cnp.ndarray starts, sources
    cdef Columns columns(self, cnp.ndarray values) noexcept
