# A tracker follows one state from flip to flip, for one thread. Each storage has its own kind.

from libc.stdint cimport int32_t, int8_t

from hopfield._kernels.visits cimport RealRows, Tracking
from hopfield._system.memory cimport Memory


cdef class Tracker(Memory):
    cdef const int8_t* spins  # the walker's
    cdef Tracking tracking
    cdef double exact_ns, flip_ns, restart_ns
    cdef double close_call_ns  # the most that `exact_sum` takes, where that is far above `exact_ns`

    # A tracker must define these. It may put `tracking` in place of the middle two.
    cdef void restart(self) noexcept nogil
    cdef double exact_sum(self, Py_ssize_t neuron) noexcept nogil
    cdef void follow_flip(self, Py_ssize_t neuron) noexcept nogil
    cdef double energy(self) noexcept nogil

    # These are only for speed. visits.pxd explains the estimates and their slack.
    cdef double* estimates
    cdef double slack, drift, useless_slack
    cdef double missed, flipped  # since estimates were last considered
    cdef int improve(self) except -1
    cdef int refresh(self) noexcept nogil
    cdef void review(self, Py_ssize_t visits, Py_ssize_t misses, Py_ssize_t flips) noexcept nogil
    cdef bint refresh_pays(self, double price) noexcept nogil
    cdef void count_misses(self, Py_ssize_t misses, Py_ssize_t flips, double price) noexcept nogil
    cdef void follow_flips(self, const int32_t* neurons, Py_ssize_t count) noexcept nogil
    cdef void follow_rows(self, const RealRows* rows, double* sums, const int32_t* neurons,
                          Py_ssize_t count) noexcept nogil
