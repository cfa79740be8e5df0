"""The storage for nonlinear rules: just the patterns' bits."""

cimport cython
cimport numpy as cnp
from libc.math cimport fabs
from libc.stdint cimport int8_t
from libc.stdlib cimport free

from hopfield._kernels.dispatch cimport kernels
from hopfield._kernels.table cimport UNSURE, Step
from hopfield._patterns.bits cimport Patterns
from hopfield._patterns.overlaps cimport Probe, load_cues, new_probe, overlaps_where_known
from hopfield._storage.nonlinear.interaction cimport ACCURACY, Interaction
from hopfield._storage.nonlinear.levels cimport (
    DECISIONS, SIGNS, VALUES, LevelSums, Need, begin, estimate_all, new_level_sums, tallied_sum,
)
from hopfield._storage.storage cimport Storage, Thresholds, step_for
from hopfield._storage.tracker cimport Tracker
from hopfield._system.buffers cimport check, data, new_vector, row_count
from hopfield._system.threads cimport interrupted
from hopfield._system.tuning cimport cues_for_levels, level_sums_ns, overlaps_ns, tally_ns

import numpy as np

from hopfield._storage.by_neuron import ByNeuron
from hopfield._storage.nonlinear.cubic import LARGEST_SIZE, Cubic
from hopfield._storage.nonlinear.shortlist import Shortlist
from hopfield._system.threads import split

cnp.import_array()


@cython.final
cdef class Nonlinear(Storage):
    cdef Patterns patterns
    cdef readonly Interaction interaction
    cdef object columns

    def __init__(self, Patterns patterns, Interaction interaction):
        self.patterns, self.interaction, self.columns = patterns, interaction, ByNeuron(patterns)
        self.size, self.name, self.accuracy = patterns.rows.size, "packed", 2.0 ** -40
        self.step_ns, self.pairwise = level_sums_ns(self.size, patterns.rows.count), False

    cpdef Py_ssize_t nbytes(self):
        return self.columns.nbytes

    cdef Tracker tracker(self, bint one_at_a_time, bint precise):
        cubic = one_at_a_time and self.interaction.cubic and self.size <= LARGEST_SIZE
        return (Cubic if cubic else Shortlist)(self.patterns, self.interaction, self.columns)

    cdef int step(self, const Step* block) noexcept nogil:
        cdef Py_ssize_t count = self.patterns.rows.count, done = 0, b
        cdef Probe probe = new_probe(&self.patterns.rows, min(block.count, cues_for_levels(count)))
        cdef LevelSums work = new_level_sums(&self.patterns.rows)
        cdef int status = -1 if probe.memory == NULL or work.memory == NULL else 0
        while done < block.count and status == 0:
            load_cues(&probe, block.cues + done * self.size, block.count - done)
            kernels.overlaps(&self.patterns.rows, &probe.cues, probe.overlaps)
            for b in range(probe.cues.count):
                begin(&work, block.cues + (done + b) * self.size,
                      probe.cues.bits + b * probe.cues.stride, probe.overlaps + b * count, 1)
                status = status or self.deliver(&work, block, (done + b) * self.size)
            done += probe.cues.count
        free(probe.memory)
        free(work.memory)
        return status

    cdef int deliver(self, LevelSums* work, const Step* block, Py_ssize_t start) noexcept nogil:
        """Finish the cue at offset `start`."""
        cdef Py_ssize_t j, unsure = 0
        cdef bint by_gap = block.firing.thresholds == NULL and self.interaction.gap_decides
        cdef Need need = SIGNS if by_gap else DECISIONS
        cdef double total
        cdef int finely
        if block.fired == NULL:
            if estimate_all(work, self.interaction, VALUES, True) < 0:
                return -1
            for j in range(self.size):
                total = work.sums[j]
                if not work.errors[j] <= ACCURACY * fabs(total):
                    if block.interruptible and interrupted():
                        return -1
                    total = tallied_sum(work, self.interaction, j)
                block.sums[start + j] = total
            return 0
        for finely in range(2):
            if estimate_all(work, self.interaction, need, finely) < 0:
                return -1
            unsure = kernels.decide(block, start, 0, self.size, work.sums, work.errors, 1)
            if unsure * tally_ns(work.patterns.count) < level_sums_ns(self.size, work.listed):
                break
        if unsure:
            for j in range(self.size):
                if block.fired[start + j] == UNSURE:
                    if block.interruptible and interrupted():
                        return -1
                    total = tallied_sum(work, self.interaction, j)
                    kernels.decide(block, start, j, j + 1, &total, NULL, 0)
        return 0

    cdef int respond_long(self, cnp.ndarray cues, Thresholds thresholds, cnp.ndarray out) except -1:
        cdef Py_ssize_t count = row_count(cues)
        split(lambda start, stop: self.run(step_for(cues, thresholds, out, start, stop)),
              count, count * self.step_ns, 8 if count >= 16 else 1)
        return 0

    cdef int complete(self, cnp.ndarray states, cnp.ndarray known, Thresholds thresholds,
                      cnp.ndarray out) except -1:
        def task(Py_ssize_t start, Py_ssize_t stop):
            cdef Step step = step_for(states, thresholds, out, start, stop)
            cdef const int8_t* masks = <int8_t*>data(known) + start * self.size
            cdef Probe probe = new_probe(&self.patterns.rows, 2)
            cdef LevelSums work = new_level_sums(&self.patterns.rows)
            cdef int status = -1 if probe.memory == NULL or work.memory == NULL else 0
            cdef Py_ssize_t at, b
            with nogil:
                if status == 0:
                    for b in range(step.count):
                        at = b * self.size
                        overlaps_where_known(&self.patterns.rows, &probe, step.cues + at, masks + at)
                        begin(&work, step.cues + at, probe.cues.bits, probe.overlaps, 0)
                        status = status or self.deliver(&work, &step, at)
            free(probe.memory)
            free(work.memory)
            check(status)

        split(task, len(states), 2 * len(states) * self.step_ns)
        return 0

    cdef cnp.ndarray energies(self, cnp.ndarray states):
        cdef Py_ssize_t count = self.patterns.rows.count
        if not count:
            return np.zeros(row_count(states))
        cdef cnp.ndarray result = new_vector(row_count(states), cnp.NPY_DOUBLE)

        def task(Py_ssize_t start, Py_ssize_t stop):
            cdef const int8_t* rows = <int8_t*>data(states)
            cdef double* out = <double*>data(result)
            cdef Probe probe = new_probe(
                &self.patterns.rows, min(stop - start, cues_for_levels(count)))
            cdef Py_ssize_t b
            check(-(probe.memory == NULL))
            with nogil:
                while start < stop:
                    load_cues(&probe, rows + start * self.size, stop - start)
                    kernels.overlaps(&self.patterns.rows, &probe.cues, probe.overlaps)
                    for b in range(probe.cues.count):
                        out[start + b] = self.interaction.energy(probe.overlaps + b * count, count)
                    start += probe.cues.count
            free(probe.memory)

        split(task, len(result), 2 * len(result) * overlaps_ns(self.size, count))
        return result
