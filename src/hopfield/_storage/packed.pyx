"""Hebb couplings held as the patterns' bits: s @ W = (X @ s) @ X - P s, exactly."""

cimport cython
cimport numpy as cnp
from libc.math cimport INFINITY
from libc.stdint cimport INT16_MAX, INT32_MAX, int16_t, int32_t, int64_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from hopfield._bits cimport Patterns
from hopfield._buffers cimport check, data, row_count
from hopfield._kernels.dispatch cimport kernels
from hopfield._kernels.lanes cimport LaneSource
from hopfield._kernels.table cimport BitRows, Step, ceil_div, line_aligned, round_up, sums_of
from hopfield._kernels.visits cimport Overlaps
from hopfield._overlaps cimport Probe, load_cues, new_probe, overlaps
from hopfield._storage.storage cimport Storage, Thresholds, energies_of_squares, step_for
from hopfield._storage.tracker cimport Tracker
from hopfield._tuning cimport (
    limits, packed_lanes_ns, packed_refresh_pays, packed_step_ns, packed_visit_ns,
    passing_matrix_pays,
)

import numpy as np

from hopfield._storage.dense import Dense
from hopfield._storage.matrices import accumulate
from hopfield._threads import split
from hopfield.errors import MatrixError

cnp.import_array()


@cython.final
cdef class Packed(Storage):
    cdef Patterns patterns
    cdef cnp.ndarray by_neuron  # a second layout, built for the first one-at-a-time update

    def __init__(self, Patterns patterns, str name="packed"):
        self.patterns, self.size, self.name = patterns, patterns.rows.size, name
        self.step_ns = packed_step_ns(self.size, patterns.rows.count)

    cpdef Py_ssize_t nbytes(self):
        return 0 if self.by_neuron is None else self.by_neuron.nbytes

    cpdef cnp.ndarray matrix(self):
        return accumulate(None, self.patterns)

    cdef cnp.ndarray energies(self, cnp.ndarray states):
        return energies_of_squares(
            overlaps(self.patterns, states), self.patterns.rows.count * self.size)

    cdef int step(self, const Step* block) noexcept nogil:
        cdef Probe probe = new_probe(&self.patterns.rows, block.count)
        cdef Step part = block[0]
        cdef Py_ssize_t done = 0
        cdef int status = -1 if probe.memory == NULL else 0
        while done < block.count and status == 0:
            part.cues = block.cues + done * self.size
            if block.fired != NULL:
                part.fired = block.fired + done * self.size
            else:
                part.sums = block.sums + done * self.size
            load_cues(&probe, part.cues, block.count - done)
            kernels.overlaps(&self.patterns.rows, &probe.cues, probe.overlaps)
            status = self.sum_overlaps(&probe.cues, probe.overlaps, &part)
            done += probe.capacity
        free(probe.memory)
        return status

    cdef int sum_overlaps(self, const BitRows* cues, const int32_t* weights,
                          const Step* block) noexcept nogil:
        cdef const BitRows* rows = &self.patterns.rows
        return kernels.weighted_sum(rows, cues, weights, -rows.count, block)

    cdef int respond_long(self, cnp.ndarray cues, Thresholds thresholds, cnp.ndarray out) except -1:
        if passing_matrix_pays(self.size, self.patterns.rows.count, row_count(cues)):
            return (<Storage>Dense(self.matrix())).respond(cues, thresholds, out)
        if self.step_ns < (2 if row_count(cues) == 1 else 16) * limits.worth_a_thread:
            return Storage.respond_long(self, cues, thresholds, out)
        cues, out = np.atleast_2d(cues, out)
        for start in range(0, len(cues), 8):
            self.respond_in_two_passes(cues[start:start + 8], thresholds, out[start:start + 8])
        return 0

    cdef int respond_in_two_passes(self, cnp.ndarray cues, Thresholds thresholds,
                                   cnp.ndarray out) except -1:
        """Split a few long steps: first by pattern, then by neuron."""
        cdef cnp.ndarray weights = overlaps(self.patterns, cues).astype(np.int32)
        cdef Patterns bits = Patterns.read(cues, self.size, MatrixError, "present")

        def task(Py_ssize_t first, Py_ssize_t last):
            cdef Step part = step_for(cues, thresholds, out, 0, len(cues))
            cdef const int32_t* values = <int32_t*>data(weights)
            cdef int status
            part.first, part.last = first, last
            with nogil:
                status = self.sum_overlaps(&bits.rows, values, &part)
            check(status)

        split(task, self.size, len(cues) * self.step_ns, 512)
        return 0

    cdef uint64_t* columns(self) except NULL:
        if self.by_neuron is None:
            by_neuron = self.patterns.by_neuron(False)
            if self.by_neuron is None:  # another thread's tracker may point into its own by now
                self.by_neuron = by_neuron
        return <uint64_t*>line_aligned(data(self.by_neuron))

    cdef Tracker tracker(self, bint one_at_a_time, bint precise):
        return PackedTracker(self, one_at_a_time)

    cdef double lanes_ns(self) except -1:
        """The lanes hold overlaps as int16, and sums as int32."""
        cdef Py_ssize_t count = self.patterns.rows.count
        fits = self.size <= INT16_MAX and count * (self.size + 1) <= INT32_MAX
        return packed_lanes_ns(count) if fits else INFINITY

    cdef int offer_lanes(self, LaneSource* source) except -1:
        source.patterns, source.count = &self.patterns.rows, self.patterns.rows.count
        source.by_neuron, source.exact, source.typical = self.columns(), True, 1
        return 0


@cython.final
cdef class PackedTracker(Tracker):
    """Keeps the overlaps, which give one neuron's sum in O(P).

    No sum moves further than the overlaps do in total: 2 P a flip, less as flips cancel. While
    flips are rare, one synchronous step's sums therefore settle most visits for a long time.
    """
    cdef Packed packed
    cdef Overlaps state
    cdef BitRows cue
    cdef int32_t* estimated  # the overlaps that gave the estimates
    cdef Py_ssize_t misses, flips

    def __init__(self, Packed packed, bint one_at_a_time):
        cdef Py_ssize_t count = packed.patterns.rows.count, size = packed.size
        self.packed, self.cue = packed, packed.patterns.rows
        self.cue.bits, self.cue.count = <uint64_t*>self.allocate(8 * self.cue.stride), 1
        cdef const uint64_t* columns = packed.columns() if one_at_a_time else NULL
        self.state = Overlaps(
            by_neuron=columns, depth=ceil_div(count, 64),
            count=count, size=size, overlaps=<int32_t*>self.allocate(4 * round_up(count, 64)),
            narrow=<int16_t*>self.allocate(2 * round_up(count, 64)))
        self.tracking.overlaps = &self.state
        self.estimated = <int32_t*>self.allocate(4 * count)
        self.estimates = <double*>self.allocate(8 * size)
        self.drift, self.useless_slack = 2 * count, 0.75 * size  # a stored pattern's sums are ~N
        self.exact_ns = self.flip_ns = packed_visit_ns(size, count)
        self.restart_ns = packed.step_ns

    cdef void restart(self) noexcept nogil:
        kernels.pack(self.spins, &self.cue)
        kernels.overlaps(&self.packed.patterns.rows, &self.cue, self.state.overlaps)
        self.slack, self.misses, self.flips = INFINITY, 0, 0

    cdef int refresh(self) noexcept nogil:
        cdef Step whole = sums_of(self.spins, self.cue.size, self.estimates)
        if self.slack:
            kernels.pack(self.spins, &self.cue)
            if self.packed.sum_overlaps(&self.cue, self.state.overlaps, &whole) < 0:
                return -1
            memcpy(self.estimated, self.state.overlaps, 4 * self.state.count)
            self.slack = 0
        return 0

    cdef void review(self, Py_ssize_t visits, Py_ssize_t misses, Py_ssize_t flips) noexcept nogil:
        cdef Py_ssize_t size = self.cue.size, count = self.state.count, p
        cdef int64_t moved = 0
        if flips and self.slack - flips * self.drift < self.useless_slack:
            for p in range(count):
                moved += abs(<int>(self.state.overlaps[p] - self.estimated[p]))
            self.slack = moved + 2 * count  # the last for a neuron's own flip, in the -P s term
        self.misses += misses
        self.flips += flips if misses else 0
        if 8 * self.misses >= size:  # these have cost about half as much as a refresh
            if packed_refresh_pays(size, count, self.misses, self.flips):
                self.refresh()
            self.misses = self.flips = 0

    cdef double energy(self) noexcept nogil:
        cdef Py_ssize_t p
        cdef double squares = 0
        for p in range(self.state.count):
            squares += <double>self.state.overlaps[p] * self.state.overlaps[p]
        return (self.state.count * self.cue.size - squares) / 2
