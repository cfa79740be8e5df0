"""Hebb couplings held as the patterns' bits: s @ W = (X @ s) @ X - P s, exactly."""

cimport cython
cimport numpy as cnp
from libc.math cimport INFINITY, sqrt
from libc.stdint cimport INT16_MAX, INT32_MAX, int16_t, int32_t, int64_t, uint64_t
from libc.string cimport memcpy

from hopfield._kernels.dispatch cimport kernels
from hopfield._kernels.lanes cimport LaneSource
from hopfield._kernels.table cimport BitRows, Step, ceil_div, round_up, sums_of
from hopfield._kernels.visits cimport Overlaps
from hopfield._patterns.bits cimport Patterns
from hopfield._patterns.overlaps cimport overlaps
from hopfield._patterns.rows cimport some_rows
from hopfield._storage.factored cimport Factored, FactoredTracker
from hopfield._storage.storage cimport Storage, Thresholds, energies_of_squares
from hopfield._storage.tracker cimport Tracker
from hopfield._system.buffers cimport row_count
from hopfield._system.tuning cimport (
    packed_lanes_ns, packed_refresh_pays, packed_step_ns, packed_visit_ns, passing_matrix_pays,
    paths, stream_ns,
)

from hopfield._storage.dense import Dense
from hopfield._storage.matrices import accumulate

cnp.import_array()


@cython.final
cdef class Packed(Factored):

    def __init__(self, Patterns patterns, str name="packed"):
        self.hold(patterns)
        self.name, self.mass = name, patterns.rows.count * <double>self.size * self.size
        self.step_ns, self.to_code = packed_step_ns(self.size, patterns.rows.count), patterns

    cpdef cnp.ndarray matrix(self):
        return accumulate(None, self.cues)

    cdef cnp.ndarray energies(self, cnp.ndarray states):
        return energies_of_squares(
            overlaps(self.cues, states), self.cues.rows.count * self.size)

    cdef int sum_overlaps(self, const BitRows* states, const int32_t* found, const Step* block,
                          bint partial) noexcept nogil:
        cdef int32_t own_weight = 0 if partial else -self.cues.rows.count
        return self.add_rows(&self.cues.rows, states, found, own_weight, NULL, block)

    cdef double row(self, const int32_t* spins, double* weights) noexcept nogil:
        cdef BitRows unused_cue = some_rows(&self.cues.rows, 0, 1)
        cdef Step step = sums_of(NULL, self.size, weights)
        if kernels.weighted_sum(&self.cues.rows, &unused_cue, spins, 0, NULL, &step) < 0:
            return -1
        return 0  # the row is exact

    cdef int respond_long(self, cnp.ndarray cues, Thresholds thresholds, cnp.ndarray out) except -1:
        if paths.passing_matrix and passing_matrix_pays(self.size, self.step_ns, row_count(cues)):
            return (<Storage>Dense(self.matrix())).respond(cues, thresholds, out)
        return Factored.respond_long(self, cues, thresholds, out)

    cdef Tracker tracker(self, bint one_at_a_time, bint precise):
        return PackedTracker(self, one_at_a_time)

    cdef double lanes_ns(self, bint synchronous) except -1:
        """The lanes hold overlaps as int16, and sums as int32."""
        cdef Py_ssize_t count = self.cues.rows.count
        fits = self.size <= INT16_MAX and count * (self.size + 1) <= INT32_MAX
        if synchronous or not (fits and paths.packed_lanes):
            return INFINITY
        return packed_lanes_ns(count)

    cdef int offer_lanes(self, LaneSource* source) except -1:
        source.patterns, source.count = &self.cues.rows, self.cues.rows.count
        source.by_neuron, source.typical = self.cues_by_neuron.build(True), 1
        return 0


@cython.final
cdef class PackedTracker(FactoredTracker):
    """No sum moves further than the overlaps do in total: 2 P a flip, less as flips cancel.

    While flips are rare, one synchronous step's sums therefore settle most visits for a long time.
    """
    cdef Overlaps state
    cdef int32_t* estimated  # the overlaps that gave the estimates

    def __init__(self, Packed packed, bint one_at_a_time):
        cdef Py_ssize_t count = packed.cues.rows.count, size = packed.size
        cdef const uint64_t* bits = packed.cues_by_neuron.build(True) if one_at_a_time else NULL
        FactoredTracker.__init__(self, packed, one_at_a_time)
        self.state = Overlaps(
            by_neuron=bits, depth=ceil_div(count, 64), count=count, size=size,
            overlaps=self.overlaps, narrow=<int16_t*>self.allocate(2 * round_up(count, 64)))
        self.tracking.overlaps = &self.state
        self.estimated = <int32_t*>self.allocate(4 * count)
        self.drift, self.useless_slack = 2 * count, 0.75 * size  # a stored pattern's sums are ~N
        self.row_drift = 9 * sqrt(count)
        self.exact_ns = self.flip_ns = packed_visit_ns(size, count)
        self.improve()

    cdef int refresh(self) noexcept nogil:
        memcpy(self.estimated, self.overlaps, 4 * self.state.count)
        return FactoredTracker.refresh(self)

    cdef void review_alone(self, Py_ssize_t misses, Py_ssize_t flips) noexcept nogil:
        cdef Py_ssize_t count = self.state.count, p
        cdef int64_t moved = 0
        if flips and self.slack - flips * self.drift < self.useless_slack:
            for p in range(count):
                moved += abs(<int>(self.state.overlaps[p] - self.estimated[p]))
            self.slack = moved + 2 * count  # the last for a neuron's own flip, in the -P s term
        self.count_misses(
            misses, flips, (self.restart_ns + stream_ns(self.cue.size)) / self.exact_ns / 2)

    cdef bint refresh_pays(self, double price) noexcept nogil:
        return packed_refresh_pays(
            self.cue.size, self.state.count, self.missed, self.flipped, 2 * price)

    cdef double energy(self) noexcept nogil:
        cdef Py_ssize_t p
        cdef double squares = 0
        for p in range(self.state.count):
            squares += <double>self.state.overlaps[p] * self.state.overlaps[p]
        return (self.state.count * self.cue.size - squares) / 2
