"""Hebb couplings held as the patterns' bits: s @ W = (X @ s) @ X - P s, exactly."""

cimport cython
cimport numpy as cnp
from libc.math cimport INFINITY
from libc.stdint cimport INT32_MAX, int32_t, uint64_t
from libc.stdlib cimport free, malloc

from hopfield._bits cimport Patterns, cues_per_pass
from hopfield._forms.form cimport Cursor, Form, block, check, data
from hopfield._inputs cimport row_count
from hopfield._kernels.dispatch cimport kernels
from hopfield._kernels.table cimport BitRows, Step, ceil_div, line_aligned, round_up

import numpy as np

from hopfield._forms.dense import accumulate
from hopfield._threads import WORTH_A_THREAD, split

cnp.import_array()


@cython.final
cdef class Packed(Form):
    cdef Patterns patterns
    cdef cnp.ndarray by_neuron  # a second layout, built for the first one-at-a-time update

    name = "packed"
    symmetric = True

    def __init__(self, Patterns patterns):
        self.patterns, self.size = patterns, patterns.rows.size
        self.cue_cost = 4 * patterns.overlap_cost()

    @property
    def nbytes(self):
        return self.patterns.nbytes + (0 if self.by_neuron is None else self.by_neuron.nbytes)

    def matrix(self):
        return accumulate(None, self.patterns)

    def quadratic(self, states):
        overlaps = self.patterns.overlaps(states)
        return np.einsum("...p,...p", overlaps, overlaps) - self.patterns.rows.count * self.size

    cdef int step(self, const Step* block) noexcept nogil:
        cdef const BitRows* rows = &self.patterns.rows
        cdef BitRows cues = rows[0]
        cdef Step part = block[0]
        cdef Py_ssize_t at_once = min(block.count, cues_per_pass(rows)), done = 0
        cdef int status = 0
        cdef void* memory = malloc(64 + at_once * (8 * rows.stride + 4 * rows.count))
        if memory == NULL:
            return -1
        cues.bits = <uint64_t*>line_aligned(memory)
        cdef int32_t* overlaps = <int32_t*>(cues.bits + at_once * rows.stride)
        while done < block.count and status == 0:
            cues.count = min(at_once, block.count - done)
            kernels.pack(block.cues + done * rows.size, &cues)
            kernels.overlaps(rows, &cues, overlaps, rows.count)
            if block.fired != NULL:
                part.fired = block.fired + done * rows.size
            else:
                part.sums = block.sums + done * rows.size
            status = self.sum_overlaps(&cues, overlaps, &part)
            done += at_once
        free(memory)
        return status

    cdef int sum_overlaps(self, const BitRows* cues, const int32_t* overlaps,
                          const Step* block) noexcept nogil:
        cdef Py_ssize_t count = self.patterns.rows.count
        return kernels.weighted_sum(
            &self.patterns.rows, cues, overlaps, count, -count, max(self.size, count), block)

    cdef int respond_at_length(self, cnp.ndarray cues, cnp.ndarray levels,
                               cnp.ndarray out) except -1:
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
        cdef Patterns bits = Patterns.read(cues.view(np.int8) > 0, self.size, ValueError, "")

        def task(Py_ssize_t first, Py_ssize_t last):
            cdef Step part = block(cues, levels, out, 0, len(cues))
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

    A flip moves any sum by at most 2 P. While flips are rare, one synchronous step's sums
    therefore settle most visits for a long time.
    """
    cdef Packed form
    cdef const uint64_t* by_neuron
    cdef int32_t* overlaps
    cdef BitRows cue
    cdef Py_ssize_t count, depth, safe, misses, flips
    cdef double total  # of the overlaps

    def __init__(self, Packed form):
        self.form, self.cue = form, form.patterns.rows
        self.count, self.cue.count = self.cue.count, 1
        self.depth, self.safe = ceil_div(self.count, 64), INT32_MAX // form.size
        self.by_neuron = <uint64_t*>line_aligned(data(form.by_neuron))
        self.cue.bits = <uint64_t*>self.allocate(8 * self.cue.stride)
        self.overlaps = <int32_t*>self.allocate(4 * round_up(self.count, 64))
        self.estimates = <double*>self.allocate(8 * form.size)
        self.exact_cost = self.flip_cost = 3 + self.count / 16.0 + (50 if form.size > 50000 else 0)
        self.restart_cost = form.cue_cost

    cdef int restart(self) noexcept nogil:
        cdef Py_ssize_t p
        kernels.pack(self.spins, &self.cue)
        kernels.overlaps(&self.form.patterns.rows, &self.cue, self.overlaps, 0)
        self.total = 0
        for p in range(self.count):
            self.total += self.overlaps[p]
        self.slack, self.misses, self.flips = INFINITY, 0, 0
        return 0

    cdef int refresh(self) noexcept nogil:
        cdef Step whole = Step(self.spins, 1, 0, self.cue.size, NULL, NULL, self.estimates)
        if self.slack == 0:
            return 0
        kernels.pack(self.spins, &self.cue)
        if self.form.sum_overlaps(&self.cue, self.overlaps, &whole) < 0:
            return -1
        self.slack = 0
        return 0

    cdef int review(self, Py_ssize_t visits, Py_ssize_t misses, Py_ssize_t flips) noexcept nogil:
        # A refresh costs about N/4 exact sums, and lasts about N/2P flips.
        self.misses += misses
        self.flips += flips if misses else 0
        if 8 * self.misses < self.cue.size:
            return 0
        cdef bint pays = self.flips * self.count < self.misses
        self.misses = self.flips = 0
        return self.refresh() if pays else 0

    cdef double exact(self, Py_ssize_t j) noexcept nogil:
        cdef const uint64_t* bits = self.by_neuron + j * self.depth
        return (2.0 * kernels.selected_sum(bits, self.overlaps, self.count, self.safe)
                - (self.total + self.count * self.spins[j]))

    cdef void flip(self, Py_ssize_t j) noexcept nogil:
        cdef int spin = self.spins[j]
        self.total += kernels.shift_overlaps(
            self.by_neuron + j * self.depth, self.overlaps, self.count, spin)
        self.slack += 2 * self.count

    cdef int flip_many(self, const int32_t* neurons, Py_ssize_t count) noexcept nogil:
        return self.restart() if count else 0

    cdef double quadratic(self) noexcept nogil:
        cdef Py_ssize_t p
        cdef double squares = 0
        for p in range(self.count):
            squares += <double>self.overlaps[p] * self.overlaps[p]
        return squares - self.count * self.cue.size
