"""What the storages share whose sums are rows of bits, weighted by a state's overlaps."""

cimport numpy as cnp
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int8_t, uint16_t, uint64_t, uint8_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy

from hopfield._kernels.dispatch cimport kernels
from hopfield._kernels.table cimport (
    CODE_TILE, ROWS_A_CODE, SKETCH_BLOCK, BitRows, Rounded, Step, ceil_div, line_aligned, round_up,
    sums_of,
)
from hopfield._patterns.bits cimport Patterns
from hopfield._patterns.overlaps cimport Probe, load_cues, new_probe, overlaps
from hopfield._patterns.rows cimport some_rows
from hopfield._storage.sketch cimport sketch_of
from hopfield._storage.storage cimport TIE, Storage, Thresholds, step_for
from hopfield._storage.tracker cimport Tracker
from hopfield._system.buffers cimport check, data, new_vector, row_count
from hopfield._system.tuning cimport (
    CUES_WORTH_CODES, catch_up_ns, coded_step_ns, codes_pay, limits, sketch_fits, sketch_row_ns,
    sketch_saving_ns, two_passes_pay,
)

import numpy as np

from hopfield._system.threads import split
from hopfield.errors import MatrixError

cnp.import_array()


cdef class Factored(Storage):

    cdef int sum_overlaps(self, const BitRows* states, const int32_t* found, Py_ssize_t skipped,
                          const Step* block) noexcept nogil:
        """`step`, given the block's states as bits, and the overlaps found after the first few."""

    cdef double row(self, const int32_t* spins, double* weights) noexcept nogil:
        """A `RowWriter`, given the neuron's spin in each cue. Its own weight does not matter."""

    cpdef Py_ssize_t nbytes(self):
        held = self.codes, None if self.sketch is None else self.sketch.rows
        return sum([array.nbytes for array in held if array is not None])

    cdef int expect(self, Py_ssize_t cues) except -1:
        """Write the codes once there have been enough cues to pay for them."""
        cdef Py_ssize_t size = self.size, count = self.cues.rows.count
        cdef cnp.ndarray codes
        self.prepare()
        self.cues_seen += cues
        if (self.codes is None and self.to_code is not None and self.cues_seen >= CUES_WORTH_CODES
                and codes_pay(size, count, kernels.vector_lanes)):
            codes = new_vector(
                round_up(size, CODE_TILE) * ceil_div(count, ROWS_A_CODE) + 32, cnp.NPY_UINT16)
            with nogil:
                kernels.write_codes(&self.to_code.rows, <uint16_t*>line_aligned(data(codes)))
            if self.codes is None:  # another thread may be using its own by now
                self.codes, self.step_ns = codes, coded_step_ns(size, count)
        return 0

    cdef int add_rows(self, const BitRows* rows, const BitRows* states, const int32_t* weights,
                      int32_t own_weight, const Rounded* rounded, const Step* block) noexcept nogil:
        """`weighted_sum`, by the codes if there are any."""
        if self.codes is None:
            return kernels.weighted_sum(rows, states, weights, own_weight, rounded, block)
        return kernels.sum_by_look_ups(rows, <uint16_t*>line_aligned(data(self.codes)), states,
                                       weights, own_weight, rounded, block)

    cdef int respond(self, cnp.ndarray cues, Thresholds thresholds, cnp.ndarray out) except -1:
        self.expect(row_count(cues))
        return Storage.respond(self, cues, thresholds, out)

    cdef int step(self, const Step* block) noexcept nogil:
        cdef Py_ssize_t done = 0, skipped = self.faint * (block.fired != NULL)
        cdef BitRows strong = some_rows(&self.cues.rows, skipped, self.cues.rows.count)
        cdef Probe probe = new_probe(&strong, block.count)
        cdef Step part = block[0]
        cdef int status = -1 if probe.memory == NULL else 0
        while done < block.count and status == 0:
            part.cues = block.cues + done * self.size
            if block.fired != NULL:
                part.fired = block.fired + done * self.size
            else:
                part.sums = block.sums + done * self.size
            load_cues(&probe, part.cues, block.count - done)
            kernels.overlaps(&strong, &probe.cues, probe.overlaps)
            status = self.sum_overlaps(&probe.cues, probe.overlaps, skipped, &part)
            done += probe.capacity
        free(probe.memory)
        return status

    cdef int respond_long(self, cnp.ndarray cues, Thresholds thresholds, cnp.ndarray out) except -1:
        if not two_passes_pay(self.size, self.cues.rows.count - self.faint, row_count(cues),
                              limits.worth_a_thread):
            return Storage.respond_long(self, cues, thresholds, out)
        cues, out = np.atleast_2d(cues, out)
        for start in range(0, len(cues), 8):
            respond_in_two_passes(self, cues[start:start + 8], thresholds, out[start:start + 8])
        return 0


cdef int respond_in_two_passes(Factored storage, cnp.ndarray cues, Thresholds thresholds,
                               cnp.ndarray out) except -1:
    """Split a few long steps: first by pattern, then by neuron."""
    cdef Py_ssize_t skipped = storage.faint * (thresholds is not None)
    cdef cnp.ndarray found = overlaps(storage.cues[skipped:], cues).astype(np.int32)
    cdef Patterns bits = Patterns.read(cues, storage.size, MatrixError, "present")

    def task(Py_ssize_t first, Py_ssize_t last):
        cdef Step part = step_for(cues, thresholds, out, 0, len(cues))
        cdef const int32_t* values = <int32_t*>data(found)
        cdef int status
        part.first, part.last = first, last
        with nogil:
            status = storage.sum_overlaps(&bits.rows, values, skipped, &part)
        check(status)

    split(task, storage.size, len(cues) * storage.step_ns, 512)
    return 0


cdef double write_row(void* storage, Py_ssize_t neuron, double* row) noexcept nogil:
    cdef BitRows cues = (<Factored>storage).cues.rows
    cdef int32_t* spins = <int32_t*>malloc(4 * cues.count + 1)
    cdef Py_ssize_t k
    if spins == NULL:
        return -1
    for k in range(cues.count):
        spins[k] = 2 * (cues.bits[k * cues.stride + neuron // 64] >> neuron % 64 & 1) - 1
    cdef double error = (<Factored>storage).row(spins, row)
    free(spins)
    return error


cdef inline double addition_slack(Factored storage) noexcept nogil:
    """Adding rows takes a few roundings, where a unit of slack allows for N."""
    return 4.0 / storage.size if storage.tolerance else 0


cdef class FactoredTracker(Tracker):
    """Keeps the overlaps, which give one neuron's sum in O(P).

    With many patterns and few flips, it is quicker to keep all the sums and add each flipped
    neuron's row from a sketch. Unless it follows each flip, rows wait to be added together.
    """

    def __init__(self, Factored storage, bint one_at_a_time):
        storage.expect(CUES_WORTH_CODES)
        self.storage, self.one_at_a_time, self.cue = storage, one_at_a_time, storage.cues.rows
        self.cue.bits, self.cue.count = <uint64_t*>self.allocate(8 * self.cue.stride), 1
        self.overlaps = <int32_t*>self.zeros(4 * round_up(storage.cues.rows.count, 64))
        self.estimates = <double*>self.allocate(8 * round_up(storage.size, SKETCH_BLOCK))
        self.rounding = storage.tolerance / TIE if storage.tolerance else 1
        self.restart_ns = storage.step_ns

    cdef int improve(self) except -1:
        cdef Factored storage = self.storage
        cdef Py_ssize_t size = storage.size, j
        cdef double row_ns = sketch_row_ns(size, storage.step_ns)
        if (self.sketch is not None or not self.one_at_a_time
                or not sketch_fits(size, storage.cues.rows.count)):
            return 0
        if storage.sketch is None and storage.forgone_ns >= limits.patience * size * row_ns:
            storage.forgone_ns = -size * row_ns  # so that other threads do not start on it too
            try:
                storage.sketch = sketch_of(storage, write_row, size, not storage.tolerance, row_ns)
            except MemoryError:  # the run does not need it
                storage.forgone_ns = -INFINITY
        if storage.sketch is not None:
            self.counted = <int8_t*>self.allocate(2 * size)
            self.sketch, self.refreshed = storage.sketch, self.counted + size
            self.row_drift = 2 * self.sketch.peak / self.rounding
            if self.follows_each_flip:
                self.row_drift = 2 * self.sketch.error / self.rounding + addition_slack(storage)
            self.slack, self.drift = INFINITY, self.row_drift
            for j in range(size, round_up(size, SKETCH_BLOCK)):
                self.estimates[j] = 0
        return 0

    cdef void restart(self) noexcept nogil:
        kernels.pack(self.spins, &self.cue)
        kernels.overlaps(&self.storage.cues.rows, &self.cue, self.overlaps)
        self.slack, self.flip_rate, self.missed_ns, self.blurred_ns = INFINITY, 0, 0, 0

    cdef int refresh(self) noexcept nogil:
        cdef Step step = sums_of(self.spins, self.cue.size, self.estimates)
        cdef double tight = 3 if self.storage.tolerance else 0
        if self.slack > tight or self.sketch is not None:
            kernels.pack(self.spins, &self.cue)
            self.slack = INFINITY
            if self.storage.sum_overlaps(&self.cue, self.overlaps, 0, &step) < 0:
                return -1
            self.slack = self.own_slack = tight
        if self.sketch is not None:
            memcpy(self.counted, self.spins, self.cue.size)
            memcpy(self.refreshed, self.spins, self.cue.size)
        return 0

    cdef void review(self, Py_ssize_t visits, Py_ssize_t misses, Py_ssize_t flips) noexcept nogil:
        self.flip_rate += (flips / (visits + 1.0) - self.flip_rate) / 4
        cdef double saving = sketch_saving_ns(
            self.cue.size, self.exact_ns, self.flip_rate, self.follows_each_flip)
        cdef bint suits = saving > 0 and 256 * self.flip_rate * self.row_drift < self.useless_slack
        if self.sketch is None:
            self.review_alone(misses, flips)
            if suits and 2 * misses > visits and self.one_at_a_time:
                self.storage.forgone_ns += misses * saving
        elif suits:
            self.review_sketch(misses)
        elif self.follows_each_flip:
            self.slack = INFINITY

    cdef void review_alone(self, Py_ssize_t misses, Py_ssize_t flips) noexcept nogil:
        """`review`, while there is no sketch."""

    cdef void catch_up(self) noexcept nogil:
        kernels.add_flipped_rows(<uint8_t*>line_aligned(data(self.sketch.rows)), self.cue.size,
                                 self.spins, self.counted, self.sketch.unit, self.estimates)
        self.own_slack += addition_slack(self.storage)

    cdef void review_sketch(self, Py_ssize_t misses) noexcept nogil:
        """Catch up, or refresh, once misses have cost about as much as that will."""
        cdef Py_ssize_t size = self.cue.size
        cdef double blur = 2 * self.sketch.error / self.rounding
        self.missed_ns += misses * self.exact_ns
        if self.missed_ns < catch_up_ns(size, 0):
            return
        if self.slack < INFINITY and self.restart_ns > max(self.blurred_ns, catch_up_ns(
                size, kernels.differences(self.spins, self.counted, size))):
            self.catch_up()
            # A neuron that has flipped back has taken its row's error away again.
            blur *= kernels.differences(self.spins, self.refreshed, size) if blur else 0
            self.blurred_ns += self.missed_ns if blur else 0
            self.slack, self.missed_ns = self.own_slack + blur, 0
        elif 2 * (self.missed_ns + self.blurred_ns) > self.restart_ns:
            self.refresh()
            self.missed_ns = self.blurred_ns = 0
