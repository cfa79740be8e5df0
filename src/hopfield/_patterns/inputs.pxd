cimport numpy as cnp


cpdef cnp.ndarray read_array(object patterns, object error)
cpdef cnp.ndarray as_rows(cnp.ndarray array, Py_ssize_t size, object error, str verb)
cpdef cnp.ndarray read_states(object patterns, Py_ssize_t size, object error, str verb)
cdef cnp.ndarray to_states(cnp.ndarray values, object error, int* seen)
cdef int refuse_mixture(int seen, object error) except -1
cpdef shaped_like(cnp.ndarray rows, cnp.ndarray original)
