cimport numpy as cnp
from libc.stdint cimport int32_t, int8_t

from hopfield._kernels.table cimport BitRows, Rounded, Step
from hopfield._patterns.bits cimport Patterns
from hopfield._storage.on_bits cimport OnBits
from hopfield._storage.sketch cimport Sketch
from hopfield._storage.tracker cimport Tracker


cdef class Factored(OnBits):
    cdef Patterns to_code  # the rows that steps add up, if codes would serve: see look_ups.pxi
    cdef cnp.ndarray codes
    cdef Sketch sketch
    cdef double uncoded  # the cues that codes would have made quicker
    cdef double unsketched_ns  # what a sketch would have saved; threads may lose each other's share
    cdef bint sketch_refused  # by the system, for want of memory

    # This must be defined:
    cdef double row(self, const int32_t* spins, double* weights) noexcept nogil

    cdef int expect(self, Py_ssize_t cues) except -1
    cdef int add_rows(self, const BitRows* rows, const BitRows* states, const int32_t* weights,
                      int32_t own_weight, const Rounded* rounded, const Step* block) noexcept nogil


cdef class FactoredTracker(Tracker):
    cdef Factored storage
    cdef BitRows cue
    cdef int32_t* overlaps  # padded with zeros to 64
    cdef bint one_at_a_time
    cdef double rounding  # the unit of the slack
    cdef double own_slack  # that estimates have without the sketch's errors

    cdef Sketch sketch
    cdef int8_t* counted  # the spins that the estimates are for
    cdef int8_t* refreshed  # the spins at the last refresh
    cdef bint follows_each_flip  # by adding its row at once, since a miss is dear
    cdef double row_drift  # the drift with a sketch; before there is one, a guess
    cdef double flip_rate, missed_ns, blurred_ns

    # This must be defined:
    cdef void review_alone(self, Py_ssize_t misses, Py_ssize_t flips) noexcept nogil

    cdef void catch_up(self) noexcept nogil
    cdef void review_sketch(self, Py_ssize_t misses) noexcept nogil
