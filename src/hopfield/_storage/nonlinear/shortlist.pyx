"""Follows a state through a sweep under a nonlinear rule. interaction.pxd has the terms.

It keeps the overlaps and weights of just the patterns that can matter, with their bits by neuron.
A flip moves any other overlap by 2, which bounds what all the others can add; once that is no
longer small, the list is drawn up again. At a low degree or beta the list is all of the patterns.
"""

cimport cython
from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from hopfield._kernels.dispatch cimport kernels
from hopfield._kernels.table cimport LINE_WORDS, BitRows, Weighing, ceil_div, round_up
from hopfield._patterns.bits cimport Patterns
from hopfield._storage.nonlinear.interaction cimport Balance, Interaction
from hopfield._storage.nonlinear.levels cimport (
    VALUES, LevelSums, begin, estimate_all, new_level_sums, pick_reaching, tallied_sum,
)
from hopfield._storage.on_bits cimport ByNeuron
from hopfield._storage.tracker cimport Tracker
from hopfield._system.buffers cimport check
from hopfield._system.tuning cimport (
    least_shortlist, level_sums_ns, paths, shortlist_pays, time_to_buy,
)

cdef enum:
    LEAST_FLIPS = 8  # that a new list is good for

# The share of the strongest pattern's pull that the others may add: in a new list, and at most.
cdef double FRESH = 2.0 ** -14, STALE = 2.0 ** -9


cdef double call_estimate(void* tracker, Py_ssize_t neuron, bint sign_only,
                          double* error) noexcept nogil:
    return (<Shortlist>tracker).estimate(neuron, sign_only, error)


@cython.final
cdef class Shortlist(Tracker):
    cdef Patterns patterns
    cdef Interaction interaction
    cdef ByNeuron all_columns

    # All the patterns, brought up to date on demand
    cdef LevelSums levels
    cdef BitRows cue
    cdef int32_t* overlaps
    cdef bint overlaps_fresh, levels_begun, levels_estimated
    cdef double quiet_ns  # spent on visits since the last flip

    # The list
    cdef Py_ssize_t count  # zero if there is none
    cdef const uint64_t* columns
    cdef int32_t* listed  # its overlaps
    cdef int64_t others_reach  # a bound
    cdef bint weighed
    cdef void* weights
    cdef Balance balance
    cdef double total, relative_error
    cdef BitRows own_rows  # room for a short list
    cdef uint64_t* own_columns
    cdef int32_t* own_overlaps

    def __init__(self, Patterns patterns, Interaction interaction, ByNeuron columns):
        cdef Py_ssize_t size = patterns.rows.size, count = patterns.rows.count
        cdef Py_ssize_t room = round_up(count // 8, 64)
        self.patterns, self.interaction, self.all_columns = patterns, interaction, columns
        self.levels = new_level_sums(&patterns.rows)
        check(-(self.levels.memory == NULL))
        self.cue = self.own_rows = patterns.rows
        self.cue.bits, self.cue.count = <uint64_t*>self.allocate(8 * self.cue.stride), 1
        self.overlaps = <int32_t*>self.zeros(4 * round_up(count, 64))
        self.weights = self.allocate(8 * round_up(count, 64))
        self.own_rows.bits = <uint64_t*>self.allocate(8 * self.cue.stride * (count // 8))
        self.own_columns = <uint64_t*>self.allocate(round_up(size, 64) * room // 8)
        self.own_overlaps = <int32_t*>self.zeros(4 * room)
        self.tracking.callbacks.estimate = call_estimate
        self.slack = INFINITY  # there are no kept estimates
        self.restart_ns = level_sums_ns(size, count)
        self.exact_ns, self.flip_ns = 10 + count / 32.0, 20 + count
        self.close_call_ns = self.restart_ns + interaction.level_ns * min(size, 2 * count)

    def __dealloc__(self):
        free(self.levels.memory)

    cdef void restart(self) noexcept nogil:
        self.count, self.quiet_ns = 0, 0
        self.overlaps_fresh = self.levels_begun = self.levels_estimated = False

    cdef LevelSums* current_levels(self) noexcept nogil:
        if not self.levels_begun:
            kernels.pack(self.spins, &self.cue)
            if not self.overlaps_fresh:
                kernels.overlaps(&self.patterns.rows, &self.cue, self.overlaps)
            begin(&self.levels, self.spins, self.cue.bits, self.overlaps, 1)
            self.overlaps_fresh = self.levels_begun = True
        return &self.levels

    cdef double exact_sum(self, Py_ssize_t neuron) noexcept nogil:
        return tallied_sum(self.current_levels(), self.interaction, neuron)

    cdef double energy(self) noexcept nogil:
        cdef Py_ssize_t count = self.patterns.rows.count
        return self.interaction.energy(self.current_levels().overlaps, count) if count else 0

    cdef int refresh(self) noexcept nogil:
        if not self.levels_estimated:
            self.levels_estimated = estimate_all(
                self.current_levels(), self.interaction, VALUES, False) == 0
        return self.levels_estimated - 1

    cdef void follow_flip(self, Py_ssize_t neuron) noexcept nogil:
        self.levels_begun = self.levels_estimated = self.weighed = False
        self.overlaps_fresh &= self.count == self.patterns.rows.count
        self.others_reach, self.quiet_ns = self.others_reach + 2, 0
        if self.count:
            kernels.shift_overlaps(self.column(neuron), self.spins[neuron], self.count, self.listed)

    cdef inline const uint64_t* column(self, Py_ssize_t neuron) noexcept nogil:
        return self.columns + neuron * ceil_div(self.count, 64)

    cdef double telling_pull(self, int64_t top) noexcept nogil:
        """The weakest that a cost's value turns on: see `estimate_all` in levels.pyx."""
        cdef int64_t level = max(top - 4, 0) if self.interaction.two_sided else top - 4
        return fabs(self.interaction.strength(level, top))

    cdef Py_ssize_t pick(self, int64_t least_reach) noexcept nogil:
        return pick_reaching(&self.levels, self.interaction, least_reach)

    cdef void draw_up(self) noexcept nogil:
        cdef LevelSums* work = self.current_levels()
        cdef Py_ssize_t total = self.patterns.rows.count, stride = self.cue.stride, k
        cdef int64_t top = self.interaction.reach(self.overlaps, total) + 1
        cdef int64_t least = self.interaction.cutoff(
            top, FRESH * self.telling_pull(top) / total) - 1 - 2 * LEAST_FLIPS
        cdef Py_ssize_t count = self.pick(least)
        # A somewhat longer list costs little, and lasts longer.
        cdef int64_t widening = top - kernels.smallest(self.overlaps, total)
        while count < least_shortlist(total) and widening >= 8:
            widening //= 2
            if self.pick(least - widening) <= 2 * least_shortlist(total):
                least -= widening
        count = self.pick(least)
        self.weighed, self.others_reach = False, least - 1
        if not (paths.shortlist and shortlist_pays(count, total)):
            self.columns, self.listed = self.all_columns.get(), self.overlaps
            self.count = total if self.columns != NULL else 0
            return
        for k in range(count):
            self.own_overlaps[k] = self.overlaps[work.picked[k]]
            memcpy(self.own_rows.bits + k * stride,
                   self.patterns.rows.bits + work.picked[k] * stride, 8 * stride)
        self.count = self.own_rows.count = count
        kernels.transpose(&self.own_rows, 0, stride // LINE_WORDS, False, self.own_columns)
        self.columns, self.listed = self.own_columns, self.own_overlaps

    cdef bint weigh(self) noexcept nogil:
        """False if the patterns that are not listed may have come to matter."""
        cdef int64_t top = self.interaction.reach(self.listed, self.count) + 1
        cdef double others = self.patterns.rows.count - self.count
        if others:
            if self.others_reach >= top:
                return False
            others *= fabs(self.interaction.strength(self.others_reach + 1, top))
            if others > STALE * self.telling_pull(top):
                return False
        cdef Weighing weighing = self.interaction.weigh(self.listed, self.count, top, self.weights)
        self.balance = Balance(
            base=weighing.base, against=0, top=top, shift=1,
            base_error=weighing.error + weighing.relative * weighing.base + others,
            against_error=weighing.error + 2 * others)
        self.total, self.relative_error, self.weighed = weighing.total, weighing.relative, True
        return True

    cdef double estimate(self, Py_ssize_t neuron, bint sign_only, double* error) noexcept nogil:
        cdef int spin = self.spins[neuron]
        if self.levels_estimated or (time_to_buy(&self.quiet_ns, self.count / 50.0, self.restart_ns)
                                     and self.refresh() == 0):
            error[0] = self.levels.errors[neuron]
            return self.levels.sums[neuron]
        if not (self.count and (self.weighed or self.weigh())):
            if self.patterns.rows.count:
                self.draw_up()
            if not (self.count and self.weigh()):
                error[0] = INFINITY
                return 0
        cdef Balance balance = self.balance
        if self.interaction.narrow:
            balance.against = kernels.sum_floats_where(
                <float*>self.weights, self.column(neuron), self.count)
            balance.against = self.total - balance.against if spin > 0 else balance.against
        else:
            balance.against = kernels.sum_reals_unlike(
                <double*>self.weights, self.column(neuron), spin, self.count)
        balance.against_error += self.relative_error * balance.against
        if sign_only and self.interaction.gap_decides:
            error[0] = balance.base_error + balance.against_error
            return spin * (balance.base - balance.against)
        return spin * self.interaction.cost(&balance, error)
