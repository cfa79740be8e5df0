cimport numpy as cnp
from libc.stdint cimport int32_t, int8_t, uint32_t, uint64_t
from numpy.random cimport bitgen_t

from hopfield._kernels.firing cimport Firing
from hopfield._kernels.visits cimport Acceptance
from hopfield._model.model cimport Model
from hopfield._storage.tracker cimport Tracker


cdef enum Update:
    SEQUENTIAL, RANDOM, SYNC

cdef enum:  # what `Walker.sweep` returns; -1 is out of memory
    PAUSED, FINISHED

cdef enum:
    SEGMENT = 256  # neurons whose random bits are drawn together

cdef struct Segment:
    const int32_t* order  # its free neurons: `neurons`, or a part of the sweep's permutation
    Py_ssize_t count, done
    int32_t neurons[SEGMENT]
    uint64_t draws[SEGMENT >> 3]  # see `Visits` for these two
    int32_t full_draws[SEGMENT]


cdef class Walker:
    cdef Py_ssize_t size
    cdef object generator
    cdef cnp.ndarray spin_array
    cdef int8_t* spins
    cdef Update update
    cdef bint thermal  # it simulates, and does not just recall
    cdef const Acceptance* acceptance
    cdef bitgen_t* bits
    cdef bint replica  # it draws from the next two, and not from `bits`
    cdef uint32_t noise[3]
    cdef uint32_t counter
    cdef cnp.ndarray order_array, threshold_array
    cdef int32_t* order  # this sweep's permutation, or a synchronous sweep's flips
    cdef bint ordered  # the driver, not `sweep`, calls `shuffle`

    cdef Model model
    cdef Tracker tracker
    cdef bint precise  # the tracker is
    cdef bint stale  # the tracker has yet to see the spins
    cdef Firing firing
    cdef const double* diagonal
    cdef const int8_t* clamp  # NULL for none

    cdef Segment segment
    cdef Py_ssize_t position, flips  # within the current sweep; the segment ends at `position`
    cdef Py_ssize_t flips_lately  # in the latest segment
    cdef double close_call_ns  # the most that one takes
    cdef double spent_ns  # by estimate; the driver resets it

    cdef int follow(self, Model model, bint energy_wanted, bint afresh) except -1
    cdef void adopt(self, Model model) noexcept
    cdef void set_field(self, const double* field) noexcept nogil
    cdef void load(self, const int8_t* states) noexcept nogil
    cdef double worst_sweep_ns(self) noexcept nogil
    cdef double coupling(self) noexcept nogil
    cdef void catch_up(self) noexcept nogil
    cdef double in_units(self, double temperature) noexcept nogil
    cdef const Acceptance* acceptance_at(self, double temperature) noexcept nogil
    cdef void draw_segment(self, bint noisy) noexcept nogil
    cdef void draw_noise(self, int count) noexcept nogil
    cdef void visit_some(self, double temperature) noexcept nogil
    cdef int sweep(self, double temperature, bint may_pause) noexcept nogil


cdef void shuffle(int32_t* order, Py_ssize_t size, bitgen_t* bits) noexcept nogil
