"""Hebb couplings held as the patterns' bits: s @ W = (X @ s) @ X - P s, exactly."""

cimport cython
cimport numpy as cnp
from libc.math cimport INFINITY
from libc.stdint cimport int16_t, int32_t, int64_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from hopfield._bits cimport Patterns, Probe, measure, new_probe
from hopfield._calls cimport check, data
from hopfield._forms.form cimport Cursor, Form, squared_lengths, step_for
from hopfield._inputs cimport row_count
from hopfield._kernels.dispatch cimport kernels
from hopfield._kernels.table cimport BitRows, Step, ceil_div, line_aligned, round_up
from hopfield._kernels.visits cimport OVERLAPS, KeptOverlaps

import numpy as np

from hopfield._forms.dense import Dense
from hopfield._forms.passes import accumulate
from hopfield._threads import WORTH_A_THREAD, split
from hopfield.errors import MatrixError

cnp.import_array()


@cython.final
cdef class Packed(Form):
    cdef Patterns patterns
    cdef cnp.ndarray by_neuron  # a second layout, built for the first one-at-a-time update

    name = "packed"
    symmetric = True

    def __init__(self, Patterns patterns):
        self.patterns, self.size = patterns, patterns.rows.size
        self.cue_cost = 15 + 0.1 * self.size + patterns.rows.count * (
            min(8, 2 + self.size / 32.0) + self.size / 200.0)

    @property
    def nbytes(self):
        return self.patterns.nbytes + (0 if self.by_neuron is None else self.by_neuron.nbytes)

    def matrix(self):
        return accumulate(None, self.patterns)

    cdef cnp.ndarray quadratic(self, cnp.ndarray states):
        return squared_lengths(self.patterns.overlaps(states), self.patterns.rows.count * self.size)

    cdef int step(self, const Step* block) noexcept nogil:
        cdef Probe probe = new_probe(&self.patterns.rows, block.count)
        cdef Step part = block[0]
        cdef Py_ssize_t done = 0
        cdef int status = -1 if probe.memory == NULL else 0
        while done < block.count and status == 0:
            measure(&probe, block.cues + done * self.size, block.count - done)
            if block.fired != NULL:
                part.fired = block.fired + done * self.size
            else:
                part.sums = block.sums + done * self.size
            status = self.sum_overlaps(&probe.cues, probe.overlaps, &part)
            done += probe.capacity
        free(probe.memory)
        return status

    cdef int sum_overlaps(self, const BitRows* cues, const int32_t* overlaps,
                          const Step* block) noexcept nogil:
        cdef const BitRows* rows = &self.patterns.rows
        return kernels.weighted_sum(rows, cues, overlaps, -rows.count, block)

    cdef int respond_at_length(self, cnp.ndarray cues, cnp.ndarray levels,
                               cnp.ndarray out) except -1:
        cdef Py_ssize_t size = self.size
        # Through a small matrix, made for this batch alone, a cue costs 60 + N + N * N / 100 ns.
        if size <= 1024 and (self.cue_cost - 60 - size * (0.01 * size + 1)) * row_count(cues) > (
                20e3 + 3 * size * size):
            return (<Form>Dense(self.matrix())).respond(cues, levels, out)
        if self.cue_cost < 4 * WORTH_A_THREAD:
            return Form.respond_at_length(self, cues, levels, out)
        for start in range(0, row_count(cues), 8):
            self.respond_in_two_passes(
                np.atleast_2d(cues)[start:start + 8], levels, np.atleast_2d(out)[start:start + 8])
        return 0

    cdef int respond_in_two_passes(self, cnp.ndarray cues, cnp.ndarray levels,
                                   cnp.ndarray out) except -1:
        """Split a few long steps: first by pattern, then by neuron."""
        cdef cnp.ndarray overlaps = self.patterns.overlaps(cues).astype(np.int32)
        cdef Patterns bits = Patterns.read(cues, self.size, MatrixError, "present")

        def task(Py_ssize_t first, Py_ssize_t last):
            cdef Step part = step_for(cues, levels, out, 0, len(cues))
            cdef const int32_t* weights = <int32_t*>data(overlaps)
            cdef int status
            part.first, part.last = first, last
            with nogil:
                status = self.sum_overlaps(&bits.rows, weights, &part)
            check(status)

        split(task, self.size, len(cues) * self.cue_cost, 512)
        return 0

    cdef Cursor cursor(self, bint one_at_a_time, bint precise):
        if one_at_a_time and self.by_neuron is None:
            by_neuron = self.patterns.by_neuron(False)
            if self.by_neuron is None:  # another thread's cursor may point into its own by now
                self.by_neuron = by_neuron
        return PackedCursor(self)


@cython.final
cdef class PackedCursor(Cursor):
    """Keeps the overlaps, which give one neuron's sum in O(P).

    No sum moves further than the overlaps do in total: 2 P a flip, less as flips cancel. While
    flips are rare, one synchronous step's sums therefore settle most visits for a long time.
    """
    cdef Packed form
    cdef KeptOverlaps* own
    cdef BitRows cue
    cdef int32_t* estimated  # the overlaps that gave the estimates
    cdef Py_ssize_t misses, flips

    def __init__(self, Packed form):
        cdef Py_ssize_t count = form.patterns.rows.count
        self.form, self.cue = form, form.patterns.rows
        self.cue.bits, self.cue.count = <uint64_t*>self.allocate(8 * self.cue.stride), 1
        self.kept.kind, self.own = OVERLAPS, &self.kept.overlaps
        self.kept.overlaps = KeptOverlaps(
            <uint64_t*>line_aligned(data(form.by_neuron)), ceil_div(count, 64), count, form.size,
            <int32_t*>self.allocate(4 * round_up(count, 64)),
            <int16_t*>self.allocate(2 * round_up(count, 64)))
        self.estimated = <int32_t*>self.allocate(4 * count)
        self.estimates = <double*>self.allocate(8 * form.size)
        self.drift, self.useless_slack = 2 * count, 0.75 * form.size
        self.exact_cost = self.flip_cost = 3 + count / 32.0 + (50 if form.size > 50000 else 0)
        self.restart_cost = form.cue_cost

    cdef void restart(self) noexcept nogil:
        kernels.pack(self.spins, &self.cue)
        kernels.overlaps(&self.form.patterns.rows, &self.cue, self.own.overlaps)
        self.slack, self.misses, self.flips = INFINITY, 0, 0

    cdef int refresh(self) noexcept nogil:
        cdef Step whole = Step(self.spins, 1, 0, self.cue.size, NULL, NULL, self.estimates)
        if self.slack:
            kernels.pack(self.spins, &self.cue)
            if self.form.sum_overlaps(&self.cue, self.own.overlaps, &whole) < 0:
                return -1
            memcpy(self.estimated, self.own.overlaps, 4 * self.own.count)
            self.slack = 0
        return 0

    cdef void review(self, Py_ssize_t visits, Py_ssize_t misses, Py_ssize_t flips) noexcept nogil:
        cdef Py_ssize_t size = self.cue.size, count = self.own.count, p
        cdef int64_t moved = 0
        if flips and self.slack - flips * self.drift < self.useless_slack:
            for p in range(count):
                moved += abs(<int>(self.own.overlaps[p] - self.estimated[p]))
            self.slack = moved + 2 * count  # the last for a neuron's own flip, in the -P s term
        self.misses += misses
        self.flips += flips if misses else 0
        if 8 * self.misses >= size:  # these have cost about half as much as a refresh
            # Estimates last for 0.75 N / P flips, or (N / P)**2 / 32 where flips cancel. They
            # are worth making if, at the latest rate, that is a sweep or more.
            if (self.flips + 0.5) * count < self.misses * max(0.75, size / (32.0 * count + 1)):
                self.refresh()
            self.misses = self.flips = 0

    cdef double quadratic(self) noexcept nogil:
        cdef Py_ssize_t p
        cdef double squares = 0
        for p in range(self.own.count):
            squares += <double>self.own.overlaps[p] * self.own.overlaps[p]
        return squares - self.own.count * self.cue.size
