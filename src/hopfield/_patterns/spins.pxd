cimport numpy as cnp
from libc.stdint cimport int8_t


cpdef cnp.ndarray float_spins(cnp.ndarray states)
cpdef cnp.ndarray int_spins(cnp.ndarray states)
cdef double sum_along(const double* values, const int8_t* states, Py_ssize_t n,
                      int off) noexcept nogil
