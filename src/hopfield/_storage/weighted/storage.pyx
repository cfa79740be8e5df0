"""The synchronous step under weighted outer products. outer_sum.pyx has the terms.

It takes signs from rounded weights, else sums from them, and last the neurons still in doubt.
"""

cimport cython
from libc.math cimport exp, fabs, rint, sqrt
from libc.stdint cimport INT16_MAX, int32_t, int64_t, int8_t
from libc.stdlib cimport free, malloc
from libc.string cimport memchr, memset

from hopfield._kernels.dispatch cimport kernels
from hopfield._kernels.table cimport UNSURE, BitRows, Moments, Rounded, Step, sums_of
from hopfield._patterns.rows cimport some_rows
from hopfield._storage.by_neuron cimport ByNeuron
from hopfield._storage.combination cimport Combination, combine, rounding_unit
from hopfield._storage.storage cimport TIE
from hopfield._storage.tracker cimport Tracker
from hopfield._storage.weighted.outer_sum cimport COARSE, Cue, OuterSum, sum_of_spins
from hopfield._system.buffers cimport data
from hopfield._system.threads cimport interrupted
from hopfield._system.tuning cimport codes_pay, direct_sums_pay, many_columns

from hopfield._storage.weighted.tracker import WeightedTracker


cdef double harmless_error(Moments weights) noexcept nogil:
    """An error that few sums are likely to be within: more where one weight stands out."""
    cdef double rest = weights.norm * sqrt(max(1 - (weights.peak / weights.norm) ** 2, 1e-6))
    cdef double lead = weights.peak / rest
    return rest * max(COARSE * exp(min(lead * lead / 2, 6)), lead - 3.5)


@cython.final
cdef class Weighted(OuterSum):
    cdef ByNeuron cue_columns, target_columns

    cpdef Py_ssize_t nbytes(self):
        columns = {self.cue_columns, self.target_columns} - {None}
        return OuterSum.nbytes(self) + sum([part.nbytes for part in columns])

    cdef int sum_overlaps(self, const BitRows* states, const int32_t* overlaps, Py_ssize_t skipped,
                          const Step* block) noexcept nogil:
        cdef Py_ssize_t count = self.cues.rows.count, strong = count - skipped, n = states.count, b
        cdef BitRows targets = some_rows(&self.targets.rows, skipped, count)
        cdef Cue* cues = <Cue*>malloc(n * (sizeof(Cue) + sizeof(Rounded) + 4 * count) + 8 * count + 1)
        if cues == NULL:
            return -1
        cdef Rounded* rounded = <Rounded*>(cues + n)
        cdef double* weights = <double*>(rounded + n)
        cdef int32_t* whole = <int32_t*>(weights + count)
        cdef int status = 0
        cdef bint any_rough = False
        for b in range(n):
            cues[b] = Cue(b * self.size, some_rows(states, b, b + 1), 0, overlaps + b * strong,
                          skipped)
            cues[b].offset = self.shift * sum_of_spins(&cues[b].bits) if self.shift else 0
            rounded[b] = self.round_for_signs(&cues[b], block, weights, whole + b * strong)
            any_rough |= rounded[b].doubt >= 0
        if any_rough:
            status = self.add_rows(&targets, states, whole, 0, rounded, block)
        for b in range(n):
            if status == 0 and (rounded[b].doubt < 0 or has_many_unsure(block, cues[b].start)):
                status = self.deliver_sums(&cues[b], block, weights, whole)
            if status == 0 and block.fired != NULL:
                status = self.resolve(&cues[b], block, weights, whole)
        free(cues)
        return status

    cdef Rounded round_for_signs(self, const Cue* cue, const Step* block, double* weights,
                               int32_t* whole) noexcept nogil:
        """The doubt is negative if the neurons' own terms and thresholds differ too much."""
        cdef Py_ssize_t count = self.cues.rows.count - cue.skipped
        cdef Moments found = Moments(0, 0, 0, 0, False)
        cdef double error = (block.firing.reach + self.unusual_own + self.faint_error
                             + 2 * self.tolerance)
        if block.fired != NULL and not (self.shift or direct_sums_pay(self.size, count, False)):
            kernels.weigh(self.c + cue.skipped, cue.overlaps, 0, count, weights)
            found = kernels.moments(weights, count)
        cdef double allowed = harmless_error(found) if found.norm > 1e-290 else 0
        if not error < allowed:
            memset(whole, 0, 4 * count)
            return Rounded(0, -1)
        cdef double wanted = 2 * allowed / count
        if self.to_code is not None and codes_pay(self.size, count, kernels.vector_lanes):
            # Codes may appear at any time. Each weight must fit int16, and a code's 15 should.
            wanted = max(wanted, (found.peak + 20 * found.norm / sqrt(count)) / INT16_MAX)
        cdef double unit = rounding_unit(
            max(found.peak, fabs(self.usual_own)), wanted, not self.tolerance)
        cdef double own = rint(self.usual_own / unit)
        error += kernels.round_off(weights, count, unit, whole) + fabs(self.usual_own - own * unit)
        return Rounded(<int32_t>-own, <int64_t>(1.001 * error / unit))

    cdef double combine_targets(self, const Cue* cue, const Step* block, double allowed,
                                double* weights, int32_t* whole, double* sums) noexcept nogil:
        """The sums but for their own terms. Returns their error, or -1 if out of memory.

        A negative `allowed` error stands for a coarse one. Sparse patterns' overlaps crowd about
        -u M, and are counted from one of themselves there, so that few binary digits are left.
        """
        cdef Py_ssize_t count = self.cues.rows.count - cue.skipped, j
        cdef double centre = 0, left = 0
        if self.shift and count and not cue.skipped:
            centre = cue.overlaps[0]
            for j in range(min(count, 32)):
                if fabs(cue.overlaps[j] + cue.offset) < fabs(centre + cue.offset):
                    centre = cue.overlaps[j]
        cdef double common = self.shift * self.weigh(cue, weights) if self.shift else 0
        cdef double moved = centre + cue.offset if centre else 0
        kernels.weigh(
            self.c + cue.skipped, cue.overlaps, -centre if centre else cue.offset, count, weights)
        cdef Combination terms = Combination(
            some_rows(&self.targets.rows, cue.skipped, self.cues.rows.count), block.first,
            block.last, weights, whole, NULL, False)
        if direct_sums_pay(self.size, count, allowed > 0):
            kernels.signed_sums(weights, &terms.rows, block.first, block.last, sums)
        else:
            if allowed < 0:
                allowed = COARSE * kernels.moments(weights, count).norm if self.tolerance else 0
            terms.partial = <double*>malloc(8 * self.size)
            left = combine(&terms, allowed, not self.tolerance, sums) if terms.partial else -1
            free(terms.partial)
        cdef const double* spread = <double*>data(self.spread)
        for j in range(block.first, block.last if self.shift and left >= 0 else 0):
            sums[j] += common + moved * spread[j]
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
        cdef double left = self.combine_targets(
            cue, block, self.tolerance / TIE / 2 if wanted else -1, weights, whole, sums)
        if left >= 0:
            kernels.subtract_own(own + first, states + first, last - first, sums + first)
        if not wanted:
            if left >= 0:
                kernels.decide(block, cue.start, first, last, sums + first, self.rounding,
                               self.slack_for(left + self.faint_error))
            free(sums)
        return -(left < 0)

    cdef double slack_for(self, double error) noexcept nogil:
        return 4 + TIE * error / self.tolerance if self.tolerance else 0

    cdef int resolve(self, Cue* cue, const Step* block, double* weights,
                     int32_t* whole) noexcept nogil:
        """Decide the unsure neurons: without the faint patterns if they cannot matter."""
        cdef Py_ssize_t j = next_unsure(block, cue.start, block.first)
        cdef double total = self.weigh(cue, weights) if j < block.last else 0, exact
        while j < block.last:
            if block.interruptible and interrupted():
                return -1
            exact = self.one_sum(weights, cue.skipped, total, block.cues + cue.start, j)
            if kernels.decide(block, cue.start, j, j + 1, &exact, self.rounding,
                              self.slack_for(self.faint_error) if cue.skipped else 0):
                kernels.overlaps(&self.cues.rows, &cue.bits, whole)
                cue.overlaps, cue.skipped = whole, 0
                total = self.weigh(cue, weights)
            j = next_unsure(block, cue.start, j)
        return 0

    cdef double row(self, const int32_t* spins, double* weights) noexcept nogil:
        """The sums for a state in which this neuron is 1, and all others are 0."""
        cdef Py_ssize_t count = self.cues.rows.count
        cdef Cue cue = Cue(0, self.cues.rows, self.shift, spins, 0)
        cdef Step step = sums_of(NULL, self.size, weights)
        cdef double* space = <double*>malloc(12 * count + 1)
        cdef double left = -1
        if space != NULL:
            left = self.combine_targets(&cue, &step, -1, space, <int32_t*>(space + count), weights)
        free(space)
        return left + 4 * self.tolerance / self.size if left >= 0 else -1

    cdef Tracker tracker(self, bint one_at_a_time, bint precise):
        self.prepare()
        if self.cue_columns is None:
            self.cue_columns = ByNeuron(self.cues)
            self.target_columns = self.cue_columns if self.targets is self.cues else ByNeuron(
                self.targets)
        return WeightedTracker(self, self.cue_columns, self.target_columns, one_at_a_time)


cdef Py_ssize_t next_unsure(const Step* block, Py_ssize_t start, Py_ssize_t j) noexcept nogil:
    """From neuron j on, of the cue at offset `start`; else the block's last."""
    cdef const int8_t* fired = block.fired + start
    cdef const int8_t* found = <int8_t*>memchr(fired + j, UNSURE, block.last - j)
    return block.last if found == NULL else found - fired


cdef bint has_many_unsure(const Step* block, Py_ssize_t start) noexcept nogil:
    cdef Py_ssize_t count = 0, j = next_unsure(block, start, block.first)
    while j < block.last and not many_columns(count, block.last - block.first):
        count, j = count + 1, next_unsure(block, start, j + 1)
    return j < block.last
