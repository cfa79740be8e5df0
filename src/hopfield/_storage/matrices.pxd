cimport numpy as cnp

from hopfield._kernels.visits cimport RealRows


cdef void survey_columns(cnp.ndarray weights, cnp.ndarray statistics, Py_ssize_t first,
                         Py_ssize_t last) noexcept
cdef RealRows rows_in(cnp.ndarray copy, Py_ssize_t size, int width) noexcept
