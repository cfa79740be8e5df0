"""The book's form: a contiguous float64 matrix.

Reading the matrix is what takes the time, so most sums come from a narrow copy: int16 for small
whole numbers, else float32 with a bound on its error. A neuron that the bound leaves undecided
gets its one defining sum: its float64 column, added from top to bottom.
"""

cimport cython
cimport numpy as cnp
from libc.math cimport INFINITY, isfinite
from libc.stdint cimport int8_t, int32_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy, memset

from hopfield._calls cimport data
from hopfield._forms.form cimport TIE, Cursor, Form, signed_sum, signs_of, step_for
from hopfield._forms.passes cimport MASS, NOISE, PEAK, TOTALS, rows_in, survey_columns
from hopfield._inputs cimport row_count
from hopfield._kernels.dispatch cimport kernels
from hopfield._kernels.table cimport CUES_AT_ONCE, UNSURE, Step, line_aligned, round_up
from hopfield._kernels.visits cimport SUMS, KeptSums, RealRows

import numpy as np

from hopfield._arrays import matmul
from hopfield._forms.passes import is_symmetric, narrowed, surveyed
from hopfield._threads import split

cnp.import_array()

cdef enum:
    LARGEST_COPIED = 20000  # above this size the narrow copy would take too much memory
    TILE = 2048  # columns summed at once
    BLAS_BATCH = 40  # cues
    LARGEST_SHORT = 4095  # eight of these fit in int16

# A column's noise is N * 2**-53 * its absolute sum, which bounds the error of adding it up in any
# order. The rarer-sign method adds twice that to the defining sum's own.
cdef double DOUBLE_SLACK = 3
cdef double SHRINK = 2.0 ** -32


@cython.final
cdef class Dense(Form):
    cdef readonly cnp.ndarray weights
    cdef double least_noise
    cdef cnp.ndarray columns, copy  # built on first use
    cdef RealRows doubles, narrow
    cdef int width  # of the narrowest values that will do for the copy
    cdef bint prepared
    cdef bint overflows  # some column's sums might
    cdef object known_symmetric

    name = "dense"

    def __init__(self, cnp.ndarray weights, double tolerance=0, symmetric=None):
        """Takes `weights` over. `tolerance` is the least that counts as a tie."""
        self.weights, self.size = weights, len(weights)
        self.least_noise, self.known_symmetric = tolerance / TIE, symmetric
        self.width = 2 if self.size <= LARGEST_COPIED else 8

    @property
    def nbytes(self):
        return sum([a.nbytes for a in (self.weights, self.copy, self.columns) if a is not None])

    @property
    def exact(self):
        """Whether all sums are of whole numbers, and so exact."""
        self.survey()
        return self.noise == NULL

    @property
    def finite(self):
        self.survey()
        return bool(np.isfinite(self.columns[MASS]).all())

    @property
    def symmetric(self):
        """Whether W equals its transpose, to within rounding."""
        if self.known_symmetric is None:
            self.survey()
            self.known_symmetric = is_symmetric(self.weights, self.columns[NOISE])
        return self.known_symmetric

    def matrix(self):
        return self.weights

    def edited(self, Py_ssize_t row, Py_ssize_t column, double value):
        """Change one weight, in memory shared with this form, and return the form to use now.

        This is the one exception to forms never changing: the network repeats any read that an
        edit overlapped.
        """
        cdef Dense new = Dense(self.weights)
        self.weights[row, column] = value
        if self.prepared:
            new.columns, new.noise, new.overflows = self.columns, self.noise, self.overflows
            new.width = self.width
            survey_columns(self.weights, self.columns, column, column + 1)
            new.assess(column, column + 1)
            if new.width == self.width:
                new.adopt(self.copy)
                if new.width < 8:
                    kernels.narrow_rows(<double*>data(self.weights), row, row + 1, &new.narrow)
            else:  # the copy will not do, and this form may go on using the columns
                new = Dense(self.weights)
        return new

    cdef int survey(self) except -1:
        if self.columns is None:
            columns = surveyed(self.weights)
            if self.columns is None:  # another thread may be using its own by now
                self.columns = columns
                self.assess(0, self.size)
        return 0

    cdef int prepare(self) except -1:
        if not self.prepared:
            self.survey()
            copy = narrowed(self.weights, self.width) if self.width < 8 else None
            if not self.prepared:
                self.adopt(copy)
        return 0

    cdef void adopt(self, cnp.ndarray copy) noexcept:
        cdef Py_ssize_t size = self.size
        self.doubles = RealRows(data(self.weights), 8, size, size, size, self.statistic(TOTALS))
        self.narrow = self.doubles if copy is None else rows_in(copy, size, self.width)
        self.narrow.totals = self.doubles.totals
        self.cue_cost = 50 + size * (1 + (5 if self.overflows else 0.006 * self.width) * size)
        self.copy, self.prepared = copy, True

    cdef inline double* statistic(self, int row) noexcept:
        return <double*>data(self.columns) + row * self.size

    cdef void assess(self, Py_ssize_t first, Py_ssize_t last) noexcept:
        """Work out some columns' noise, and rule out the methods that they do not suit."""
        cdef double* noise = self.statistic(NOISE)
        cdef double mass
        cdef Py_ssize_t j
        for j in range(first, last):
            mass = self.statistic(MASS)[j] / SHRINK
            if self.statistic(PEAK)[j] <= mass <= 2.0 ** 52 and not self.least_noise:
                noise[j] = 0
                if mass > 2.0 ** 24:  # float32 sums would round
                    self.width = 8
                elif self.statistic(PEAK)[j] > LARGEST_SHORT:
                    self.width = max(self.width, 4)
            else:
                noise[j] = max(self.least_noise, self.statistic(MASS)[j] * self.size * 2.0 ** -21)
                self.noise = noise
                self.width = max(self.width, 4 if 1e-30 < mass + self.least_noise < 1e30 else 8)
                self.overflows |= not isfinite(4 * mass)

    cdef double slack(self, const RealRows* rows) noexcept nogil:
        if self.noise == NULL:
            return 0
        if self.overflows:
            return INFINITY
        # Rounding to float32 and three levels of float32 addition, all doubled: 8 * 2**-24.
        return DOUBLE_SLACK + (9 * 2.0 ** 29 / self.size if rows.width == 4 else 0)

    cdef const RealRows* rows_for(self, bint precise) noexcept nogil:
        if precise and self.noise != NULL:
            return &self.doubles
        return &self.narrow

    cdef double column_sum(self, const int8_t* states, Py_ssize_t j) noexcept nogil:
        return kernels.column_sum(<const double*>self.doubles.values, self.size, states, j)

    cdef int step(self, const Step* block) noexcept nogil:
        cdef Py_ssize_t size = self.size, top = 0, first, last, count, b
        cdef const RealRows* rows = self.rows_for(block.fired == NULL)
        cdef void* memory = malloc(64 + 12 * round_up(min(size, <Py_ssize_t>TILE), 32)
                                   * min(block.count, <Py_ssize_t>CUES_AT_ONCE))
        if memory == NULL:
            return -1
        cdef double* sums = <double*>line_aligned(memory)
        while top < block.count:
            count, first = min(block.count - top, <Py_ssize_t>CUES_AT_ONCE), block.first
            while first < block.last:
                last = min(block.last, first + TILE)
                kernels.sum_rows(rows, block.cues + top * size, count, first, last, sums)
                for b in range(count):
                    self.deliver(block, (top + b) * size, first, last, rows,
                                 sums + b * round_up(last - first, 32))
                first = last
            top += count
        free(memory)
        return 0

    cdef void deliver(self, const Step* block, Py_ssize_t start, Py_ssize_t first, Py_ssize_t last,
                      const RealRows* rows, double* sums) noexcept nogil:
        """Finish some neurons of the cue at offset `start`, from the sums that `rows` gave."""
        cdef Py_ssize_t n = last - first, j, unsure
        cdef const int8_t* cue = block.cues + start
        if block.fired == NULL:
            for j in range(n if self.overflows else 0):
                sums[j] = self.column_sum(cue, first + j)
            memcpy(block.sums + start + first, sums, n * sizeof(double))
            return
        cdef int8_t* fired = block.fired + start + first
        cdef const double* levels = block.levels + first if block.levels != NULL else NULL
        cdef const double* noise = self.noise + first if self.noise != NULL else NULL
        unsure = kernels.decide(sums, levels, noise, TIE, self.slack(rows), n, fired)
        if rows.width == 4 and unsure > 2 + n // 128:  # many ties: float64 rows are the quicker way
            kernels.sum_rows(&self.doubles, cue, 1, first, last, sums)
            self.deliver(block, start, first, last, &self.doubles, sums)
        elif unsure:
            for j in range(n):
                if fired[j] == UNSURE:
                    fired[j] = (self.column_sum(cue, first + j)
                                > (levels[j] if levels != NULL else 0) + TIE * noise[j])

    cdef int respond_at_length(self, cnp.ndarray cues, cnp.ndarray levels,
                               cnp.ndarray out) except -1:
        cdef Py_ssize_t count = row_count(cues)
        if count >= BLAS_BATCH and self.width > 2 and not self.overflows:
            return self.respond_by_blas(cues, levels, out, self.slack(&self.doubles))
        if count >= 2 * CUES_AT_ONCE and not self.overflows:
            return Form.respond_at_length(self, cues, levels, out)

        def task(Py_ssize_t first, Py_ssize_t last):
            cdef Step part = step_for(cues, levels, out, 0, count)
            part.first, part.last = first, last
            self.run(part)

        split(task, self.size, count * self.cue_cost, 32)
        return 0

    def multiply(self, states, sums):
        matmul(signs_of(states), self.weights, sums)

    cdef Cursor cursor(self, bint one_at_a_time, bint precise):
        self.prepare()
        return DenseCursor(self, precise)


@cython.final
cdef class DenseCursor(Cursor):
    """Keeps every neuron's sum: a visit is free, and a flip adds a row."""
    cdef Dense form
    cdef Py_ssize_t visits, misses

    def __init__(self, Dense form, bint precise):
        self.form, self.estimates = form, <double*>self.allocate(12 * round_up(form.size, 32))
        memset(self.estimates, 0, 8 * round_up(form.size, 32))  # flips add to the padding too
        self.kept.kind = SUMS
        self.kept.sums = KeptSums(
            <double*>data(form.weights), form.rows_for(precise), self.estimates)
        self.drift, self.useless_slack = 0 if form.noise == NULL else 1.0 / form.size, INFINITY
        self.exact_cost, self.flip_cost = 8.0 * form.size, 10 + 0.4 * form.size
        self.restart_cost = form.cue_cost

    cdef void restart(self) noexcept nogil:
        kernels.sum_rows(self.kept.sums.rows, self.spins, 1, 0, self.form.size, self.estimates)
        self.slack = self.form.slack(self.kept.sums.rows)
        self.visits = self.misses = 0

    cdef void review(self, Py_ssize_t visits, Py_ssize_t misses, Py_ssize_t flips) noexcept nogil:
        self.visits += visits
        self.misses += misses
        # Frequent misses are ties, which only fresh float64 sums can tell from near ties.
        if self.misses > 2 + self.form.size // 128 and not self.form.overflows:
            self.kept.sums.rows = &self.form.doubles
            self.restart()
        elif self.visits >= self.form.size:
            self.visits = self.misses = 0

    cdef void follow(self, const int32_t* flipped, Py_ssize_t count) noexcept nogil:
        self.follow_rows(self.kept.sums.rows, self.estimates, flipped, count)

    cdef double quadratic(self) noexcept nogil:
        return signed_sum(self.estimates, self.spins, self.form.size)
