"""The synchronous step under weighted outer products. outer_sum.pyx has the terms.

It takes signs from rounded weights, else sums from them, and last the neurons still in doubt.
"""

cimport cython
cimport numpy as cnp
from libc.math cimport INFINITY, exp, fabs, rint, sqrt
from libc.stdint cimport INT16_MAX, int32_t, int64_t, int8_t
from libc.stdlib cimport free, malloc
from libc.string cimport memset

from hopfield._kernels.dispatch cimport kernels
from hopfield._kernels.lanes cimport LaneSource
from hopfield._kernels.table cimport BitRows, Moments, Rounded, Step, sums_of
from hopfield._patterns.rows cimport some_rows
from hopfield._storage.combination cimport Combination, combine, rounding_unit
from hopfield._storage.on_bits cimport ByNeuron
from hopfield._storage.storage cimport Storage, Thresholds, next_unsure
from hopfield._storage.tracker cimport Tracker
from hopfield._storage.weighted.outer_sum cimport Cue, OuterSum, sum_of_spins
from hopfield._system.buffers cimport data
from hopfield._system.tuning cimport codes_pay, direct_sums_pay, many_columns, paths, repeats_pay

import numpy as np

from hopfield._storage.packed import Packed
from hopfield._storage.weighted.tracker import WeightedTracker

cnp.import_array()

cdef double COARSE = 2.0 ** -11  # of a typical sum: what a first estimate may miss

cdef struct Weighed:  # one cue's weights for the targets
    void* storage
    const double* weights
    double total


cdef double call_one_sum(void* state, const int8_t* states, Py_ssize_t neuron) noexcept nogil:
    cdef Weighed* weighed = <Weighed*>state
    return (<OuterSum>weighed.storage).one_sum(weighed.weights, weighed.total, states, neuron)


cdef double harmless_error(Moments weights) noexcept nogil:
    """An error that few sums are likely to be within: more where one weight stands out."""
    cdef double rest = weights.norm * sqrt(max(1 - (weights.peak / weights.norm) ** 2, 1e-6))
    cdef double lead = weights.peak / rest
    return rest * max(COARSE * exp(min(lead * lead / 2, 6)), lead - 3.5)


@cython.final
cdef class Weighted(OuterSum):
    cdef ByNeuron targets_by_neuron  # None if they are the cues
    cdef Storage repeats  # for sweeps: each pattern as often as its strength says

    cpdef Py_ssize_t nbytes(self):
        cdef Py_ssize_t total = OuterSum.nbytes(self) + self.strengths.nbytes
        if self.targets_by_neuron is not None:
            total += self.targets_by_neuron.nbytes
        if self.repeats is not None:
            total += self.repeats.nbytes() + self.repeats.cues.nbytes
        return total

    cdef int complete(self, cnp.ndarray states, cnp.ndarray known, Thresholds thresholds,
                      cnp.ndarray out) except -1:
        """So `sum_overlaps` never meets a partial cue."""
        return Storage.complete(self, states, known, thresholds, out)

    cdef int sum_overlaps(self, const BitRows* states, const int32_t* overlaps, const Step* block,
                          bint partial) noexcept nogil:
        cdef Py_ssize_t count = self.cues.rows.count, n = states.count, b
        cdef Cue* cues = <Cue*>malloc(
            n * (sizeof(Cue) + sizeof(Rounded) + 4 * count + 1) + 8 * count)
        if cues == NULL:
            return -1
        cdef Rounded* rounded = <Rounded*>(cues + n)
        cdef double* weights = <double*>(rounded + n)
        cdef int32_t* whole = <int32_t*>(weights + count)
        cdef int8_t* by_signs = <int8_t*>(whole + n * count)
        cdef int status = 0
        for b in range(n):
            cues[b] = Cue(b * self.size, some_rows(states, b, b + 1), 0, overlaps + b * count)
            cues[b].offset = self.shift * sum_of_spins(&cues[b].bits) if self.shift else 0
            by_signs[b] = self.round_for_signs(
                &cues[b], block, weights, whole + b * count, rounded + b)
        if kernels.count_firing(by_signs, n):
            status = self.add_rows(&self.targets.rows, states, whole, 0, rounded, block)
        for b in range(n):
            if status == 0 and (not by_signs[b] or has_many_unsure(block, cues[b].start)):
                status = self.deliver_sums(&cues[b], block, weights, whole)
            if status == 0 and block.fired != NULL:
                status = self.resolve(&cues[b], block, weights)
        free(cues)
        return status

    cdef bint round_for_signs(self, const Cue* cue, const Step* block, double* weights,
                              int32_t* whole, Rounded* rounded) noexcept nogil:
        """False, with zeros, if the neurons' own terms and thresholds differ too much for that."""
        cdef Py_ssize_t count = self.cues.rows.count
        cdef Moments found = Moments(0, 0, 0, 0, False)
        cdef double error = block.firing.reach + self.unusual_own + 8 * self.sum_rounding
        if block.fired != NULL and not self.shift and paths.rounded_signs:
            kernels.weigh(self.c, cue.overlaps, 0, count, weights)
            found = kernels.moments(weights, count)
        cdef double allowed = harmless_error(found) if found.norm > 1e-290 else 0
        if not error < allowed:
            memset(whole, 0, 4 * count)
            rounded[0] = Rounded(0, 0)
            return False
        cdef double wanted = 2 * allowed / count
        if codes_pay(self.size, count, kernels.vector_lanes):
            # Codes may appear at any time. Each weight must fit int16, and a code's 15 should.
            wanted = max(wanted, (found.peak + 20 * found.norm / sqrt(count)) / INT16_MAX)
        cdef double unit = rounding_unit(
            max(found.peak, fabs(self.usual_own)), wanted, not self.sum_rounding)
        cdef double own = rint(self.usual_own / unit)
        error += kernels.round_off(weights, count, unit, whole) + fabs(self.usual_own - own * unit)
        rounded[0] = Rounded(<int32_t>-own, <int64_t>(1.001 * error / unit))
        return True

    cdef double combine_targets(self, const Cue* cue, const Step* block, bint precise,
                                double* weights, int32_t* whole, double* sums) noexcept nogil:
        """The sums but for their own terms. Returns their error, or -1 if out of memory."""
        cdef Py_ssize_t count = self.cues.rows.count, j
        cdef double common = self.shift * self.weigh(cue, weights), allowed = 0, left = 0
        cdef Combination terms = Combination(
            self.targets.rows, block.first, block.last, weights, whole, NULL, False)
        if self.sum_rounding:
            allowed = (self.sum_rounding / 2 if precise
                       else COARSE * kernels.moments(weights, count).norm)
        if precise and self.sum_rounding and paths.direct_sums and direct_sums_pay(count):
            kernels.signed_sums(weights, &terms.rows, block.first, block.last, sums)
        else:
            terms.partial = <double*>malloc(8 * self.size)
            left = combine(&terms, allowed, not self.sum_rounding, sums) if terms.partial else -1
            free(terms.partial)
        if self.shift and left >= 0:
            for j in range(block.first, block.last):
                sums[j] += common
        return left

    cdef int deliver_sums(self, const Cue* cue, const Step* block, double* weights,
                          int32_t* whole) noexcept nogil:
        cdef const int8_t* states = block.cues + cue.start
        cdef const double* own = <double*>data(self.own)
        cdef bint wanted = block.fired == NULL
        cdef double* sums = block.sums + cue.start if wanted else <double*>malloc(8 * self.size)
        cdef Py_ssize_t first = block.first, last = block.last
        if sums == NULL:
            return -1
        cdef double left = self.combine_targets(cue, block, wanted, weights, whole, sums)
        if left >= 0:
            kernels.subtract_own(own + first, states + first, last - first, sums + first)
        if not wanted:
            if left >= 0:
                kernels.decide(block, cue.start, first, last, sums + first, self.rounding,
                               4 + left / self.sum_rounding if self.sum_rounding else 0)
            free(sums)
        return -(left < 0)

    cdef int resolve(self, const Cue* cue, const Step* block, double* weights) noexcept nogil:
        cdef Py_ssize_t first = next_unsure(block.fired + cue.start, block.first, block.last)
        if first == block.last:
            return 0
        cdef Weighed weighed = Weighed(<void*>self, weights, self.weigh(cue, weights))
        return self.settle_unsure(block, cue.start, first, block.last, call_one_sum, &weighed)

    cdef double row(self, const int32_t* spins, double* weights) noexcept nogil:
        """The sums for a state in which this neuron is 1, and all others are 0."""
        cdef Py_ssize_t count = self.cues.rows.count
        cdef Cue cue = Cue(0, self.cues.rows, self.shift, spins)
        cdef Step step = sums_of(NULL, self.size, weights)
        cdef double* space = <double*>malloc(12 * count + 1)
        cdef double left = -1
        if space != NULL:
            left = self.combine_targets(
                &cue, &step, False, space, <int32_t*>(space + count), weights)
        free(space)
        return left + 16 * self.sum_rounding / self.size if left >= 0 else -1

    # Sweeps

    cdef Storage as_repeats(self):
        """Small whole strengths are as many trainings, for which there are quicker sweeps."""
        cdef Py_ssize_t count = self.cues.rows.count
        if (self.repeats is None and paths.repeats and self.targets is self.cues
                and not (self.sum_rounding or self.shift)
                and self.moments.total == self.moments.mass
                and repeats_pay(self.moments.total, count)):
            times = self.strengths.array().astype(np.intp)
            repeats = Packed(self.cues.select(np.repeat(np.arange(count), times)))
            if self.repeats is None:  # another thread may be using its own by now
                self.repeats = repeats
        return self.repeats

    cdef Tracker tracker(self, bint one_at_a_time, bint precise):
        self.prepare()
        if one_at_a_time and self.as_repeats() is not None:
            return self.repeats.tracker(one_at_a_time, precise)
        if self.targets is not self.cues and self.targets_by_neuron is None:
            self.targets_by_neuron = ByNeuron(self.targets)
        return WeightedTracker(self, self.targets_by_neuron or self.cues_by_neuron, one_at_a_time)

    cdef double lanes_ns(self, bint synchronous) except -1:
        if synchronous or self.as_repeats() is None:
            return INFINITY
        return self.repeats.lanes_ns(synchronous)

    cdef int offer_lanes(self, LaneSource* source) except -1:
        return self.repeats.offer_lanes(source)


cdef bint has_many_unsure(const Step* block, Py_ssize_t start) noexcept nogil:
    cdef const int8_t* fired = block.fired + start
    cdef Py_ssize_t count = 0, j = next_unsure(fired, block.first, block.last)
    while j < block.last and not many_columns(count, block.last - block.first):
        count, j = count + 1, next_unsure(fired, j + 1, block.last)
    return j < block.last
