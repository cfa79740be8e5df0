cimport cython
cimport numpy as cnp
from libc.stdint cimport int8_t

from hopfield._kernels.definition cimport Sum
from hopfield._model.weights cimport Estimate, Weights
from hopfield._patterns.bits cimport Patterns
from hopfield._storage.storage cimport Storage, Thresholds


@cython.final
cdef class Model:
    # What has been learnt
    cdef readonly object rule
    cdef readonly Patterns patterns
    cdef readonly Weights weights  # None under a rule that brings its own storage
    cdef readonly object rule_state  # whatever else the rule needs to train on; has `nbytes`

    # The settings
    cdef readonly Py_ssize_t size
    cdef readonly bint dense  # the user asked for a matrix
    cdef readonly double scale
    cdef readonly cnp.ndarray bias  # None for zeros
    cdef readonly str ties
    cdef readonly bint binary

    # Derived by `stored`
    cdef Storage storage
    cdef double unit  # of the storage's weights

    # Derived by `prepare`
    cdef double gain  # a field is gain * (sum + column sum) + bias
    cdef double tie  # the least margin, in the units of the sums
    cdef cnp.ndarray column_sums  # None unless the neurons are binary
    cdef Thresholds thresholds

    cdef Model copy(self)
    cdef Model through(self, Estimate estimate)
    cpdef Storage stored(self)
    cdef int prepare(self) except -1
    cdef void define(self, Thresholds thresholds) noexcept
    cdef double definition_ns(self) noexcept
    cdef void write_thresholds(self, const double* field, double* thresholds,
                               double* margins) noexcept nogil
    cdef bint blurs_silence(self) noexcept nogil
    cdef double offsets_of(self, const int8_t* states, const double* field) noexcept nogil
    cdef double energy_of(self, double coupling, const int8_t* states,
                          const double* field) noexcept nogil
    cdef Sum defined_energy(self, const int8_t* states, const double* field) noexcept nogil
    cdef int to_fields(self, const int8_t* states, double* sums, bint direct) noexcept nogil
    cpdef require_energy(self)
