"""The book's form: a contiguous float64 matrix.

Reading the matrix is what takes the time, so most sums come from a float32 copy and a bound on
its error. A neuron that the bound leaves undecided gets its one defining sum: its float64 column,
added from top to bottom.
"""

cimport cython
cimport numpy as cnp
from libc.math cimport INFINITY, isfinite
from libc.stdint cimport int8_t, int32_t, uint64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy

from hopfield._bits cimport Patterns
from hopfield._forms.form cimport TIE, Cursor, Form, block, data
from hopfield._inputs cimport row_count
from hopfield._kernels.dispatch cimport kernels
from hopfield._kernels.table cimport CUES_AT_ONCE, UNSURE, Step, ceil_div, line_aligned
from hopfield._kernels.visits cimport SUMS, KeptSums, RealRows

import numpy as np

from hopfield._arrays import matmul, new_matrix
from hopfield._threads import split

cnp.import_array()

cdef enum:
    LARGEST_COPIED = 20000  # above this size the float32 copy would take too much memory
    TILE = 2048  # columns summed at once
    BLAS_BATCH = 24  # cues

cdef enum:  # the rows of `Dense.columns`
    TOTALS, MASS, FRACTION, NOISE

# A column's noise is N * 2**-53 * its absolute sum, which bounds the error of adding it up in any
# order. The rarer-sign method adds twice that to the defining sum's own.
cdef double DOUBLE_SLACK = 3
cdef double SHRINK = 2.0 ** -32


def accumulate(cnp.ndarray old, Patterns patterns, int sign=1):
    """A new matrix: `old` (None for zeros) plus each pattern's outer product less the identity.

    With a `sign` of -1, subtracts a single pattern's.
    """
    cdef Py_ssize_t size = patterns.rows.size, count = patterns.rows.count
    matrix = new_matrix(size)
    cdef double[:, ::1] new = matrix
    cdef cnp.ndarray rows = patterns.to_spins() if count == 1 else patterns.by_neuron(True)

    def task(Py_ssize_t first, Py_ssize_t last):
        cdef const double* source = <double*>data(old)
        cdef void* operand = data(rows)
        with nogil:
            if count == 1:
                kernels.add_outer(source, <int8_t*>operand, sign, size, first, last, &new[0, 0])
            else:
                kernels.add_outers(source, <uint64_t*>line_aligned(operand), count, size, first,
                                   last, &new[0, 0])

    if count or old is not None:
        split(task, size, size * size * (1 + 0.1 * ceil_div(count, 64)))
    return matrix


@cython.final
cdef class Dense(Form):
    cdef readonly cnp.ndarray weights
    cdef double least_noise
    cdef cnp.ndarray copy, columns  # built by `prepare`
    cdef RealRows doubles, singles
    cdef bint singles_serve  # the float32 copy exists, and its error bound holds
    cdef bint overflows  # some column's sums might
    cdef object known_symmetric

    name = "dense"

    def __init__(self, cnp.ndarray weights, double tolerance=0, symmetric=None):
        """Takes `weights` over. `tolerance` is the least that counts as a tie."""
        self.weights, self.size = weights, len(weights)
        self.least_noise, self.known_symmetric = tolerance / TIE, symmetric
        self.cue_cost = 50 + self.size * (1 + 0.03 * self.size)

    @property
    def nbytes(self):
        return sum([a.nbytes for a in (self.weights, self.copy, self.columns) if a is not None])

    @property
    def exact(self):
        """Whether all sums are of whole numbers, and so exact."""
        self.prepare()
        return self.noise == NULL

    @property
    def finite(self):
        self.prepare()
        return bool(np.isfinite(self.columns[MASS]).all())

    @property
    def symmetric(self):
        """Whether W equals its transpose, to within rounding."""
        if self.known_symmetric is None:
            self.prepare()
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
        if self.columns is not None:
            new.adopt(self.columns, self.copy)
            new.noise = self.noise
            new.singles_serve, new.overflows = self.singles_serve, self.overflows
            survey(self.weights, self.columns, self.copy, column, column + 1)
            new.assess(column, column + 1)
        return new

    cdef int prepare(self) except -1:
        if self.columns is None:
            columns, copy = surveyed(self.weights)
            if self.columns is None:  # another thread may be using its own by now
                self.adopt(columns, copy)
                self.assess(0, self.size)
        return 0

    cdef void adopt(self, cnp.ndarray columns, cnp.ndarray copy) noexcept:
        self.columns, self.copy, self.singles_serve = columns, copy, copy is not None
        self.doubles = RealRows(
            data(self.weights), False, self.size, self.size, self.statistic(TOTALS))
        self.singles = self.doubles
        self.singles.values, self.singles.single = line_aligned(data(copy)), True

    cdef inline double* statistic(self, int row) noexcept:
        return <double*>data(self.columns) + row * self.size

    cdef void assess(self, Py_ssize_t first, Py_ssize_t last) noexcept:
        """Work out some columns' noise, and rule out the methods that they do not suit."""
        cdef double* noise = self.statistic(NOISE)
        cdef double mass
        cdef Py_ssize_t j
        for j in range(first, last):
            mass = self.statistic(MASS)[j] / SHRINK
            if self.statistic(FRACTION)[j] == 0 and mass <= 2.0 ** 52 and not self.least_noise:
                noise[j] = 0
                self.singles_serve &= mass <= 2.0 ** 24
            else:
                noise[j] = max(self.least_noise, self.statistic(MASS)[j] * self.size * 2.0 ** -21)
                self.noise = noise
                self.singles_serve &= 1e-30 < mass < 1e30
                self.overflows |= not isfinite(4 * mass)

    cdef double slack(self, const RealRows* rows) noexcept nogil:
        if self.noise == NULL:
            return 0
        if self.overflows:
            return INFINITY
        # Rounding to float32 and three levels of float32 addition, all doubled: 8 * 2**-24.
        return DOUBLE_SLACK + (9 * 2.0 ** 29 / self.size if rows.single else 0)

    cdef double column_sum(self, const int8_t* states, Py_ssize_t j) noexcept nogil:
        return kernels.column_sum(<const double*>self.doubles.values, self.size, states, j)

    cdef int step(self, const Step* block) noexcept nogil:
        cdef Py_ssize_t size = self.size, top = 0, first, last, count, b
        cdef bint single = self.singles_serve and (block.fired != NULL or self.noise == NULL)
        cdef const RealRows* rows = &self.singles if single else &self.doubles
        cdef void* memory = malloc(64 + 8 * min(size, <Py_ssize_t>TILE)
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
                                 sums + b * (last - first))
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
        unsure = kernels.decide(sums, False, levels, noise, TIE, self.slack(rows), n, fired)
        if rows.single and unsure > 2 + n // 128:  # many ties: float64 rows are the quicker way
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
        if count >= BLAS_BATCH and not self.overflows:
            return self.respond_by_blas(cues, levels, out, self.singles_serve and self.exact,
                                        self.slack(&self.doubles))

        def task(Py_ssize_t first, Py_ssize_t last):
            cdef Step part = block(cues, levels, out, 0, count)
            part.first, part.last = first, last
            self.run(part)

        split(task, self.size, count * self.cue_cost * (100 if self.overflows else 1), 16)
        return 0

    def multiply(self, signs, sums):
        single = signs.dtype == np.float32
        matmul(signs, square(self.copy, self.size) if single else self.weights, sums)

    cdef Cursor cursor(self, bint one_at_a_time, bint precise):
        self.prepare()
        return DenseCursor(self, self.singles_serve and (self.noise == NULL or not precise))


cdef square(cnp.ndarray copy, Py_ssize_t size):
    cdef Py_ssize_t start = <float*>line_aligned(data(copy)) - <float*>data(copy)
    return copy[start:start + size * size].reshape(size, size)


cdef void survey(cnp.ndarray weights, cnp.ndarray columns, cnp.ndarray copy, Py_ssize_t first,
                 Py_ssize_t last) noexcept:
    cdef Py_ssize_t size = cnp.PyArray_DIM(weights, 0)
    cdef const double* source = <double*>data(weights)
    cdef double* out = <double*>data(columns)
    cdef float* singles = <float*>line_aligned(data(copy))
    with nogil:
        kernels.survey(source, size, first, last, out + TOTALS * size, out + MASS * size,
                       out + FRACTION * size, singles)


def surveyed(weights):
    size = len(weights)
    columns = np.empty((4, size))
    copy = np.empty(size * size + 16, np.float32) if size <= LARGEST_COPIED else None
    split(lambda first, last: survey(weights, columns, copy, first, last), size, weights.size, 16)
    return columns, copy


def is_symmetric(const double[:, ::1] weights, const double[::1] noise):
    cdef Py_ssize_t size = weights.shape[0]
    unequal = []

    def task(Py_ssize_t first, Py_ssize_t last):
        cdef Py_ssize_t tile, i, j
        cdef bint differs = False
        with nogil:
            for tile in range(ceil_div(last, 8)):  # eight columns share a cache line
                for i in range(max(first, 8 * tile), last):
                    for j in range(8 * tile, min(i, 8 * tile + 8)):
                        differs |= abs(weights[i, j] - weights[j, i]) > noise[i] + noise[j]
        unequal.append(differs)

    split(task, size, 4.0 * size * size)
    return not any(unequal)


@cython.final
cdef class DenseCursor(Cursor):
    """Keeps every neuron's sum: a visit is free, and a flip adds a row."""
    cdef Dense form
    cdef Py_ssize_t visits, misses

    def __init__(self, Dense form, bint single):
        self.form, self.estimates = form, <double*>self.allocate(8 * form.size)
        self.kept.kind = SUMS
        self.kept.sums = KeptSums(<double*>data(form.weights), &form.doubles, self.estimates)
        if single:
            self.kept.sums.rows = &form.singles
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
        cdef Py_ssize_t k
        if 4 * count > self.form.size:
            self.restart()
            return
        for k in range(count):
            kernels.add_row(
                self.kept.sums.rows, flipped[k], 2 * self.spins[flipped[k]], self.estimates)
        self.slack += count * self.drift

    cdef double quadratic(self) noexcept nogil:
        cdef Py_ssize_t j
        cdef double total = 0
        for j in range(self.form.size):
            total += self.spins[j] * self.estimates[j]
        return total
