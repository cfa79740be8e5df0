"""The storage for nonlinear rules: just the patterns' bits."""

cimport cython
cimport numpy as cnp
from libc.math cimport fabs
from libc.stdint cimport int32_t, int8_t
from libc.stdlib cimport free

from hopfield._kernels.dispatch cimport kernels
from hopfield._kernels.table cimport BitRows, Step
from hopfield._patterns.bits cimport Patterns
from hopfield._patterns.overlaps cimport Probe, load_cues, new_probe
from hopfield._storage.nonlinear.interaction cimport ACCURACY, Interaction
from hopfield._storage.nonlinear.levels cimport (
    DECISIONS, SIGNS, VALUES, LevelSums, begin, estimate_all, new_level_sums, tallied_sum,
)
from hopfield._storage.on_bits cimport OnBits
from hopfield._storage.storage cimport Thresholds, step_for
from hopfield._storage.tracker cimport Tracker
from hopfield._system.buffers cimport check, data, new_vector, row_count
from hopfield._system.threads cimport interrupted
from hopfield._system.tuning cimport cues_for_levels, level_sums_ns, overlaps_ns, paths, tally_ns

import numpy as np

from hopfield._storage.nonlinear.cubic import LARGEST_SIZE, Cubic
from hopfield._storage.nonlinear.shortlist import Shortlist
from hopfield._system.threads import split

cnp.import_array()


cdef struct Tally:
    LevelSums* work
    void* interaction


cdef double call_tallied_sum(void* tally, const int8_t* states, Py_ssize_t neuron) noexcept nogil:
    return tallied_sum((<Tally*>tally).work, <Interaction>(<Tally*>tally).interaction, neuron)


@cython.final
cdef class Nonlinear(OnBits):
    cdef readonly Interaction interaction

    def __init__(self, Patterns patterns, Interaction interaction):
        self.hold(patterns)
        self.interaction, self.accuracy, self.pairwise = interaction, 2.0 ** -38, False
        self.step_ns = level_sums_ns(self.size, patterns.rows.count)
        self.cues_at_once = cues_for_levels(patterns.rows.count)

    cdef Tracker tracker(self, bint one_at_a_time, bint precise):
        cubic = one_at_a_time and self.interaction.cubic and self.size <= LARGEST_SIZE
        return (Cubic if cubic and paths.cubic else Shortlist)(
            self.cues, self.interaction, self.cues_by_neuron)

    cdef int sum_overlaps(self, const BitRows* states, const int32_t* overlaps, const Step* block,
                          bint partial) noexcept nogil:
        cdef Py_ssize_t b = 0
        cdef LevelSums work = new_level_sums(&self.cues.rows)
        cdef int status = -1 if work.memory == NULL else 0
        while b < states.count and status == 0:
            begin(&work, block.cues + b * self.size, states.bits + b * states.stride,
                  overlaps + b * self.cues.rows.count, not partial)
            if block.fired == NULL:
                status = self.write_sums(&work, block, b * self.size)
            else:
                status = self.write_fired(&work, block, b * self.size)
            b += 1
        free(work.memory)
        return status

    cdef int write_sums(self, LevelSums* work, const Step* block, Py_ssize_t start) noexcept nogil:
        """For the cue at offset `start`."""
        cdef Py_ssize_t j
        if estimate_all(work, self.interaction, VALUES, True) < 0:
            return -1
        for j in range(self.size):
            block.sums[start + j] = work.sums[j]
            if not work.errors[j] <= ACCURACY * fabs(work.sums[j]):
                if block.interruptible and interrupted():
                    return -1
                block.sums[start + j] = tallied_sum(work, self.interaction, j)
        return 0

    cdef int write_fired(self, LevelSums* work, const Step* block, Py_ssize_t start) noexcept nogil:
        cdef bint by_gap = block.firing.thresholds == NULL and self.interaction.gap_decides
        cdef Tally tally = Tally(work, <void*>self.interaction)
        cdef Py_ssize_t unsure
        cdef int finely
        for finely in range(2):
            if estimate_all(work, self.interaction, SIGNS if by_gap else DECISIONS, finely) < 0:
                return -1
            unsure = kernels.decide(block, start, 0, self.size, work.sums, work.errors, 1)
            if unsure * tally_ns(work.patterns.count) < level_sums_ns(self.size, work.listed):
                break
        return self.settle_unsure(block, start, 0, self.size, call_tallied_sum, &tally)

    cdef int respond_long(self, cnp.ndarray cues, Thresholds thresholds, cnp.ndarray out) except -1:
        cdef Py_ssize_t count = row_count(cues)
        split(lambda start, stop: self.run(step_for(cues, thresholds, out, start, stop)),
              count, count * self.step_ns, 8 if count >= 16 else 1)
        return 0

    cdef cnp.ndarray energies(self, cnp.ndarray states):
        cdef Py_ssize_t count = self.cues.rows.count
        if not count:
            return np.zeros(row_count(states))
        cdef cnp.ndarray result = new_vector(row_count(states), cnp.NPY_DOUBLE)

        def task(Py_ssize_t start, Py_ssize_t stop):
            cdef const int8_t* rows = <int8_t*>data(states)
            cdef double* out = <double*>data(result)
            cdef Probe probe = new_probe(&self.cues.rows, min(stop - start, self.cues_at_once))
            cdef Py_ssize_t b
            check(-(probe.memory == NULL))
            with nogil:
                while start < stop:
                    load_cues(&probe, rows + start * self.size, stop - start)
                    kernels.overlaps(&self.cues.rows, &probe.cues, probe.overlaps)
                    for b in range(probe.cues.count):
                        out[start + b] = self.interaction.energy(probe.overlaps + b * count, count)
                    start += probe.cues.count
            free(probe.memory)

        split(task, len(result), 2 * len(result) * overlaps_ns(self.size, count))
        return result
