cimport numpy as cnp


cpdef cnp.ndarray read_states(object patterns, Py_ssize_t size, object error, str verb)
cdef cnp.ndarray shaped(object patterns, Py_ssize_t size, object error, str verb)
cdef cnp.ndarray to_states(cnp.ndarray values, object error, int* seen)


cdef inline Py_ssize_t row_count(cnp.ndarray states) noexcept:
    return cnp.PyArray_DIM(states, 0) if cnp.PyArray_NDIM(states) == 2 else 1
