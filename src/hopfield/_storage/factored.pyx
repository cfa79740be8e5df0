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
from hopfield._patterns.overlaps cimport overlaps
from hopfield._storage.on_bits cimport OnBits
from hopfield._storage.sketch cimport sketch_of
from hopfield._storage.storage cimport Storage, Thresholds, step_for
from hopfield._storage.tracker cimport Tracker
from hopfield._system.buffers cimport check, data, new_vector, row_count
from hopfield._system.tuning cimport (
    CUES_WORTH_CODES, catch_up_ns, coded_step_ns, codes_pay, limits, paths, sketch_fits,
    sketch_row_ns, sketch_saving_ns, time_to_buy, two_passes_pay,
)

import numpy as np

from hopfield._system.threads import split
from hopfield.errors import MatrixError

cnp.import_array()


cdef class Factored(OnBits):

    cdef double row(self, const int32_t* spins, double* weights) noexcept nogil:
        """A `RowWriter`, given the neuron's spin in each cue. Its own weight does not matter."""

    cpdef Py_ssize_t nbytes(self):
        held = self.codes, None if self.sketch is None else self.sketch.rows
        return OnBits.nbytes(self) + sum([array.nbytes for array in held if array is not None])

    cdef int expect(self, Py_ssize_t cues) except -1:
        """Write the codes once there have been enough cues to pay for them."""
        cdef Py_ssize_t size = self.size, count = self.cues.rows.count
        cdef cnp.ndarray codes
        self.prepare()
        if (self.codes is None and self.to_code is not None and paths.codes
                and codes_pay(size, count, kernels.vector_lanes)
                and time_to_buy(&self.uncoded, cues, CUES_WORTH_CODES)):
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

    cdef int complete(self, cnp.ndarray states, cnp.ndarray known, Thresholds thresholds,
                      cnp.ndarray out) except -1:
        self.expect(len(states))
        return OnBits.complete(self, states, known, thresholds, out)

    cdef int respond_long(self, cnp.ndarray cues, Thresholds thresholds, cnp.ndarray out) except -1:
        if not (paths.two_passes and two_passes_pay(
                self.size, self.cues.rows.count, row_count(cues), limits.worth_a_thread)):
            return Storage.respond_long(self, cues, thresholds, out)
        cues, out = np.atleast_2d(cues, out)
        for start in range(0, len(cues), 8):
            respond_in_two_passes(self, cues[start:start + 8], thresholds, out[start:start + 8])
        return 0


cdef int respond_in_two_passes(Factored storage, cnp.ndarray cues, Thresholds thresholds,
                               cnp.ndarray out) except -1:
    """Split a few long steps: first by pattern, then by neuron."""
    cdef cnp.ndarray found = overlaps(storage.cues, cues).astype(np.int32)
    cdef Patterns bits = Patterns.read(cues, storage.size, MatrixError, "present")

    def task(Py_ssize_t first, Py_ssize_t last):
        cdef Step part = step_for(cues, thresholds, out, 0, len(cues))
        cdef const int32_t* values = <int32_t*>data(found)
        cdef int status
        part.first, part.last = first, last
        with nogil:
            status = storage.sum_overlaps(&bits.rows, values, &part, False)
        check(status)

    split(task, storage.size, len(cues) * storage.step_ns, 512)
    return 0


include "factored_tracker.pxi"
