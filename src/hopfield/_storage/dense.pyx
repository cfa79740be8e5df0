"""The book's storage: a contiguous float64 matrix.

Reading the matrix is what takes the time, so most sums come from a narrow copy: int16 for small
whole numbers, else float32 with a bound on its error.
"""

cimport cython
cimport numpy as cnp
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy

from hopfield._kernels.dispatch cimport kernels
from hopfield._kernels.lanes cimport Columns, LaneSource
from hopfield._kernels.table cimport (
    CUES_AT_ONCE, LINE_WORDS, STRIP_BYTES, BitRows, Step, ceil_div, line_aligned, round_up,
)
from hopfield._kernels.visits cimport RealRows, Sums
from hopfield._patterns.spins cimport sum_along
from hopfield._storage.explicit cimport MASS, PEAK, ROUNDING, TOTALS, Explicit, safe_mass
from hopfield._storage.matrices cimport rows_in, survey_columns
from hopfield._storage.storage cimport Storage, Thresholds, step_for
from hopfield._storage.tracker cimport Tracker
from hopfield._system.buffers cimport data, row_count
from hopfield._system.tuning cimport (
    COLUMNS_AT_ONCE, CUES_ON_TABLES, CUES_WORTH_TABLES, LARGEST_NARROWED, column_lanes_ns,
    column_ns, dense_lanes_pay, dense_step_ns, limits, many_columns, paths, stream_ns,
    tabled_step_ns,
)

import numpy as np

from hopfield._storage.matrices import equals_transpose, narrowed, surveyed
from hopfield._system.threads import split

cnp.import_array()

cdef enum:
    LARGEST_SHORT = 1023  # 32 of these fit in int16


@cython.final
cdef class Dense(Explicit):

    def __init__(self, cnp.ndarray weights, cnp.ndarray errors=None, symmetric=None):
        """Takes the arrays over."""
        self.weights, self.errors, self.size, self.name = weights, errors, len(weights), "dense"
        self.known_symmetric, self.keeps_sums = symmetric, True

    cpdef Py_ssize_t nbytes(self):
        return Explicit.nbytes(self) + (0 if self.copy is None else self.copy.nbytes)

    cdef cnp.ndarray measured(self, cnp.ndarray values):
        return surveyed(values)

    cpdef bint is_symmetric(self) except -1:
        """To within rounding."""
        if self.known_symmetric is None:
            self.survey()
            self.known_symmetric = equals_transpose(self.values, self.statistics[<int>ROUNDING])
        return self.known_symmetric

    cpdef cnp.ndarray matrix(self):
        return self.weights

    def after_edit(self, Py_ssize_t row, Py_ssize_t column):
        """The storage that takes over, now that a weight and its column's error have changed.

        This one's answers are wrong from then on: see `Current.rewrite`.
        """
        cdef Dense new = Dense(self.weights, self.errors)
        if not self.prepared or self.unit != 1:
            return new
        new.share_survey(self)
        survey_columns(self.weights, self.statistics, column, column + 1)
        new.assess(column, column + 1)
        if new.width_for(column, column + 1) > self.narrow.width or new.largest_mass > safe_mass():
            return Dense(self.weights, self.errors)  # the copy will not do
        new.adopt(self.copy, self.narrow.width)
        if self.copy is not None:
            kernels.narrow_rows(<double*>data(self.weights), row, row + 1, &new.narrow)
        return new

    cdef int width_for(self, Py_ssize_t first, Py_ssize_t last) noexcept:
        """The bytes of the narrowest values that will do for a copy of these columns."""
        cdef int width = 2 if self.size <= LARGEST_NARROWED and paths.narrow_copy else 8
        cdef double mass, rounding
        cdef Py_ssize_t j
        for j in range(first, last):
            mass, rounding = self.statistic(MASS)[j], self.statistic(ROUNDING)[j]
            if rounding:
                width = max(width, 4 if 1e-30 < mass < 1e30 or mass == 0 else 8)
            elif mass > 2.0 ** 24:  # float32 would round these sums
                width = 8
            elif self.statistic(PEAK)[j] > LARGEST_SHORT:
                width = max(width, 4)
        return width

    cdef int prepare(self) except -1:
        if not self.prepared:
            self.survey()
            width = self.width_for(0, self.size)
            copy = narrowed(self.values, width) if width < 8 else None
            if not self.prepared:
                self.adopt(copy, width)
        return 0

    cdef void adopt(self, cnp.ndarray copy, int width) noexcept:
        cdef Py_ssize_t size = self.size
        self.doubles = RealRows(
            data(self.values), 8, size, size, size, self.statistic(TOTALS), False)
        self.narrow = self.doubles if copy is None else rows_in(copy, size, width)
        self.narrow.totals = self.doubles.totals
        self.step_ns = dense_step_ns(size, width)
        self.copy, self.prepared = copy, True

    cdef Dense view_of(self, RealRows rows):
        """One that serves nothing but `sums`, and takes them from these rows."""
        cdef Dense view = Dense.__new__(Dense)
        view.share_survey(self)
        view.copy, view.prepared, view.doubles, view.narrow = self.copy, True, rows, rows
        return view

    cdef Storage for_binary(self):
        cdef RealRows rows = self.doubles
        rows.binary = True
        return self.view_of(rows)

    cdef double slack(self, const RealRows* rows) noexcept nogil:
        """How far `sum_rows` can be from the definition, in units of the rounding.

        It takes 2 * (the rarer sign's rows) - (all rows). The former's error counts twice but has
        half the terms, so that makes 2, and `errors` and a tie's margin 1 more. In float32, a
        weight is rounded once and then in three levels of addition: 4 * 2**-24 of the mass, which
        is doubled too. Call it 9 * 2**-24, against a rounding of N * 2**-53. The tables' sums have
        five levels and no doubling, and so stay within the same.
        """
        if self.rounding == NULL:
            return 0
        return 3 + (9 * 2.0 ** 29 / self.size * self.own_share if rows.width == 4 else 0)

    cdef const RealRows* rows_for(self, bint precise) noexcept nogil:
        return &self.doubles if precise and self.rounding != NULL else &self.narrow

    cdef int step(self, const Step* block) noexcept nogil:
        cdef Py_ssize_t size = self.size, top = 0, first, last, count, b
        cdef int status = 0
        cdef const RealRows* rows = self.rows_for(block.fired == NULL)
        # Sums must not depend on how threads cut the batch, and the two ways round differently.
        cdef Py_ssize_t cues = block.batch if block.fired == NULL else block.count
        if cues >= CUES_WORTH_TABLES and paths.tables:
            return self.step_by_tables(block, rows)
        cdef void* memory = malloc(64 + 12 * round_up(min(size, <Py_ssize_t>COLUMNS_AT_ONCE), 32)
                                   * min(block.count, <Py_ssize_t>CUES_AT_ONCE))
        if memory == NULL:
            return -1
        cdef double* sums = <double*>line_aligned(memory)
        while top < block.count and status == 0:
            count, first = min(block.count - top, <Py_ssize_t>CUES_AT_ONCE), block.first
            while first < block.last:
                last = min(block.last, first + COLUMNS_AT_ONCE)
                kernels.sum_rows(rows, block.cues + top * size, count, first, last, sums)
                for b in range(count):
                    status = status or self.deliver(block, (top + b) * size, first, last, rows,
                                                    sums + b * round_up(last - first, 32))
                first = last
            top += count
        free(memory)
        return status

    cdef int step_by_tables(self, const Step* block, const RealRows* rows) noexcept nogil:
        cdef Py_ssize_t size = self.size, strip = STRIP_BYTES // rows.width, top = 0, first, last, b
        cdef Py_ssize_t at_once = ceil_div(block.count, ceil_div(block.count, CUES_ON_TABLES))
        cdef int status = 0
        cdef BitRows cues = BitRows(NULL, at_once, size, round_up(ceil_div(size, 64), LINE_WORDS))
        cdef void* memory = malloc(64 + at_once * (12 * strip + 8 * cues.stride))
        if memory == NULL:
            return -1
        cdef double* sums = <double*>line_aligned(memory)
        cues.bits = <uint64_t*>(sums + at_once * strip * 3 // 2)
        while top < block.count and status == 0:
            cues.count, first = min(block.count - top, at_once), block.first
            kernels.pack(block.cues + top * size, &cues)
            while first < block.last:
                last = min(block.last, first + strip)
                kernels.sum_by_tables(rows, &cues, first, last - first, sums)
                for b in range(cues.count):
                    status = status or self.deliver(
                        block, (top + b) * size, first, last, rows, sums + b * strip)
                first = last
            top += at_once
        free(memory)
        return status

    cdef int deliver(self, const Step* block, Py_ssize_t start, Py_ssize_t first, Py_ssize_t last,
                     const RealRows* rows, double* sums) noexcept nogil:
        """Finish some neurons of the cue at offset `start`, from the sums that `rows` gave."""
        if block.fired == NULL:
            memcpy(block.sums + start + first, sums, (last - first) * sizeof(double))
            return 0
        cdef Py_ssize_t unsure = kernels.decide(
            block, start, first, last, sums, self.rounding, self.slack(rows))
        if not unsure:
            return 0
        if rows.width == 8:
            return self.settle_unsure(block, start, first, last, NULL, NULL)
        if not many_columns(unsure, last - first):
            return self.settle_unsure(block, start, first, last, kernels.column_sum, &self.doubles)
        kernels.sum_rows(&self.doubles, block.cues + start, 1, first, last, sums)
        return self.deliver(block, start, first, last, &self.doubles, sums)

    cdef int respond_long(self, cnp.ndarray cues, Thresholds thresholds, cnp.ndarray out) except -1:
        cdef Py_ssize_t count = row_count(cues), group = CUES_ON_TABLES // 2
        cdef int width = self.rows_for(thresholds is None).width
        if count < CUES_WORTH_TABLES or not paths.tables:
            return self.respond_by_neuron(
                cues, thresholds, out, dense_step_ns(self.size, width), 32)
        cdef double cue_ns = tabled_step_ns(self.size, width)
        if count < 4 * group or group * cue_ns > limits.time_slice:
            return self.respond_by_neuron(cues, thresholds, out, cue_ns, STRIP_BYTES // width)
        split(lambda start, stop: self.run(step_for(cues, thresholds, out, start, stop)),
              count, count * cue_ns, group)
        return 0

    cdef Tracker tracker(self, bint one_at_a_time, bint precise):
        self.prepare()
        return DenseTracker(self, precise)

    cdef double lanes_ns(self, bint synchronous) except -1:
        """The lanes read a row for a column, so the two must be the very same."""
        if synchronous or not (
                paths.dense_lanes and dense_lanes_pay(self.size, kernels.vector_lanes)):
            return INFINITY
        if self.mirrored is None:
            self.survey()
            self.mirrored = self.is_symmetric() and (
                self.rounding == NULL or equals_transpose(self.values, np.zeros(self.size)))
        return column_lanes_ns(self.size) if self.mirrored else INFINITY

    cdef int offer_lanes(self, LaneSource* source) except -1:
        self.prepare()
        source.columns = Columns(
            self.size, NULL, NULL, <double*>data(self.values), self.statistic(TOTALS), False)
        source.rounding, source.typical = self.rounding, max(self.largest_mass, 1e-300)
        return 0


@cython.final
cdef class DenseTracker(Tracker):
    """Keeps every neuron's sum: a visit is free, and a flip adds a row."""
    cdef Dense dense
    cdef Sums sums
    cdef Py_ssize_t visits, misses

    def __init__(self, Dense dense, bint precise):
        cdef Py_ssize_t size = dense.size
        self.dense, self.estimates = dense, <double*>self.zeros(12 * round_up(size, 32))
        self.sums = Sums(&dense.doubles, dense.rows_for(precise), self.estimates)
        self.tracking.sums = &self.sums
        # A flip is one more addition, where the rounding allows for N.
        self.drift, self.useless_slack = 0 if dense.rounding == NULL else 1.0 / size, INFINITY
        self.exact_ns, self.flip_ns = column_ns(size), 10 + stream_ns(size)
        self.restart_ns = dense.step_ns

    cdef void restart(self) noexcept nogil:
        kernels.sum_rows(self.sums.rows, self.spins, 1, 0, self.dense.size, self.estimates)
        self.slack = self.dense.slack(self.sums.rows)
        self.visits = self.misses = 0

    cdef void review(self, Py_ssize_t visits, Py_ssize_t misses, Py_ssize_t flips) noexcept nogil:
        self.visits += visits
        self.misses += misses
        # Frequent misses are near ties, most of which fresh float64 sums can settle.
        if many_columns(self.misses, self.dense.size):
            self.sums.rows = &self.dense.doubles
            self.restart()
        elif self.visits >= self.dense.size:
            self.visits = self.misses = 0

    cdef void follow_flips(self, const int32_t* neurons, Py_ssize_t count) noexcept nogil:
        self.follow_rows(self.sums.rows, self.estimates, neurons, count)

    cdef double energy(self) noexcept nogil:
        return -0.5 * sum_along(self.estimates, self.spins, self.dense.size, -1)
