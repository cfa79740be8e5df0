"""Follows a state through a sweep under the polynomial rule of degree 3.

At this degree every pattern matters, so a shortlist saves nothing. But g(level) = 6 level**2 + 2,
and one instruction squares and adds int16 overlaps, so no weights need be kept. With x the
neuron's column of the patterns and s its spin, its sum is

    (6 x @ m**2 - 12 s sum(m) + 8 sum(x)) / (6 N**2)
"""

cimport cython
from libc.stdint cimport INT16_MAX, int16_t, int32_t, uint64_t

from hopfield._kernels.dispatch cimport kernels
from hopfield._kernels.table cimport BitRows, Squares, ceil_div, round_up
from hopfield._kernels.visits cimport Callbacks
from hopfield._patterns.bits cimport Patterns
from hopfield._storage.nonlinear.interaction cimport Interaction
from hopfield._storage.on_bits cimport ByNeuron
from hopfield._storage.tracker cimport Tracker
from hopfield._system.tuning cimport overlaps_ns, packed_visit_ns

LARGEST_SIZE = INT16_MAX


@cython.final
cdef class Cubic(Tracker):
    cdef Patterns patterns
    cdef Interaction interaction
    cdef ByNeuron columns
    cdef Squares state
    cdef BitRows cue
    cdef int32_t* wide

    def __init__(self, Patterns patterns, Interaction interaction, ByNeuron columns):
        cdef Py_ssize_t size = patterns.rows.size, count = patterns.rows.count
        self.patterns, self.interaction, self.columns = patterns, interaction, columns
        self.cue = patterns.rows
        self.cue.bits, self.cue.count = <uint64_t*>self.allocate(8 * self.cue.stride), 1
        self.wide = <int32_t*>self.allocate(4 * count)
        self.state.by_neuron, self.state.depth = columns.build(True), ceil_div(count, 64)
        self.state.count, self.state.size, self.state.scale = count, size, 1 / (3.0 * size * size)
        self.state.overlaps = <int16_t*>self.zeros(2 * round_up(count, 128))
        self.tracking.callbacks = Callbacks(
            &self.state, kernels.cubic_sum, kernels.cubic_flip, NULL)
        self.exact_ns = self.flip_ns = packed_visit_ns(size, count)
        self.restart_ns = overlaps_ns(size, count)

    cdef void restart(self) noexcept nogil:
        cdef Py_ssize_t p
        cdef Squares state = self.state
        kernels.pack(self.spins, &self.cue)
        kernels.overlaps(&self.patterns.rows, &self.cue, self.wide)
        state.total = state.squares = 0
        for p in range(state.count):
            state.overlaps[p] = self.wide[p]
            state.total += self.wide[p]
            state.squares += self.wide[p] * self.wide[p]
        self.state = state

    cdef double energy(self) noexcept nogil:
        cdef Py_ssize_t p
        for p in range(self.state.count):
            self.wide[p] = self.state.overlaps[p]
        return self.interaction.energy(self.wide, self.state.count) if self.state.count else 0
