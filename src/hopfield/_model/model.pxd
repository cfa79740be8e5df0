cimport cython
cimport numpy as cnp
from libc.stdint cimport int8_t

from hopfield._patterns.bits cimport Patterns
from hopfield._storage.storage cimport Storage, Thresholds


@cython.final
cdef class Model:
    # What has been learnt
    cdef readonly object rule
    cdef readonly Patterns patterns
    cdef readonly Storage storage
    cdef readonly object rule_state  # whatever else the rule needs to train on; has `nbytes`

    # The settings
    cdef readonly Py_ssize_t size
    cdef readonly bint dense  # the user asked for a matrix
    cdef readonly double scale
    cdef readonly cnp.ndarray bias  # None for zeros
    cdef readonly str ties
    cdef readonly bint binary

    # Derived by `prepare`
    cdef double gain  # a field is gain * (sum + column sum) + bias
    cdef cnp.ndarray column_sums  # None unless the neurons are binary
    cdef Thresholds thresholds

    cdef Model copy(self)
    cdef int prepare(self) except -1
    cdef void write_thresholds(self, const double* field, double* thresholds,
                               double* margins) noexcept nogil
    cdef double energy_of(self, double coupling, const int8_t* states,
                          const double* field) noexcept nogil
    cdef void sums_to_fields(self, double* sums) noexcept nogil
    cpdef require_energy(self)
