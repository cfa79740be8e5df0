"""A projector held as an orthonormal basis Q, one row a neuron: W = Q Q' - its diagonal.

Q's entries lie on a binary grid so coarse that the coordinates s @ Q are exact in float64. They
then do not depend on the order of addition, nor on the flips that led to s.
"""

cimport cython
cimport numpy as cnp
from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int32_t, int8_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy

from hopfield._kernels.dispatch cimport kernels
from hopfield._kernels.table cimport Projector, Step, ceil_div, line_aligned, round_up
from hopfield._kernels.visits cimport Callbacks, RealRows
from hopfield._patterns.bits cimport Patterns
from hopfield._patterns.spins cimport float_spins
from hopfield._storage.gram cimport Gram
from hopfield._storage.storage cimport Storage, Thresholds, energies_of_squares, step_for
from hopfield._storage.tracker cimport Tracker
from hopfield._system.buffers cimport check, data, new_vector, row_count
from hopfield._system.tuning cimport (
    LARGEST_GRAM, MULTIPLIES_AT_ONCE, fresh_ns, gram_inverse_ns, gram_step_ns, limits,
    low_rank_refresh_pays, low_rank_step_ns, paths, rows_for_blas, time_to_buy,
)

import math

import numpy as np

from hopfield._storage.matrices import remove_dust
from hopfield._storage.storage import training_tolerance
from hopfield._system.arrays import copy_rows, matmul, new_matrix
from hopfield._system.threads import split, with_blas

cnp.import_array()


def snap_to_grid(double[:, ::1] basis):
    """Round in place. Returns each row's squared length and each column's sum."""
    cdef Py_ssize_t size = basis.shape[0], rank = basis.shape[1]
    # A unit column's absolute sum is at most sqrt(N), and must fit in 53 bits of the grid.
    cdef double rounder = 2.0 ** (math.frexp(1.01 * math.sqrt(size))[1] - 1)
    squares, parts = np.empty(size), []
    cdef double[::1] lengths = squares

    def task(Py_ssize_t first, Py_ssize_t last):
        cdef double[::1] totals = np.zeros(rank)
        with nogil:
            kernels.snap_rows(
                &basis[first, 0], last - first, rank, rounder, &totals[0], &lengths[first])
        parts.append(totals)

    split(task, size, fresh_ns(size * rank) / 2)
    return squares, np.sum(parts, axis=0)


@cython.final
cdef class LowRank(Storage):
    cdef readonly cnp.ndarray basis
    cdef cnp.ndarray removed, kept  # the projector's diagonal: what W lacks of it, and the rest
    cdef cnp.ndarray totals, roundings
    cdef RealRows rows
    cdef double largest_square, trace
    cdef Patterns patterns
    cdef Gram gram  # built once it would have paid for itself
    cdef double forgone_ns  # what it would have saved so far

    def __init__(self, cnp.ndarray basis, Patterns patterns):
        """Takes `basis` over: (N, rank), with orthonormal columns that span `patterns`."""
        self.basis, self.patterns, self.size, self.name = basis, patterns, len(basis), "low rank"
        self.tolerance = training_tolerance(self.size)
        squares, self.totals = snap_to_grid(basis)
        self.largest_square, self.removed = squares.max(), squares
        if self.largest_square >= 1 - 8 * self.tolerance:
            # A neuron with a diagonal entry of 1 has no other coupling, so it keeps that entry.
            self.removed = np.where(squares < 1 - 8 * self.tolerance, squares, 0.0)
            self.kept = squares - self.removed
        self.roundings = np.full(self.size, self.tolerance / 4)
        self.rounding, self.diagonal = <double*>data(self.roundings), <double*>data(self.kept)
        self.rows = RealRows(
            data(basis), 8, self.size, basis.shape[1], basis.shape[1], <double*>data(self.totals),
            False)
        self.step_ns, self.trace = low_rank_step_ns(self.size, basis.shape[1]), self.removed.sum()

    cpdef Py_ssize_t nbytes(self):
        inverse = None if self.gram is None else self.gram.inverse
        held = self.basis, self.removed, self.kept, self.totals, self.roundings, inverse
        return sum([array.nbytes for array in held if array is not None])

    cpdef cnp.ndarray matrix(self):
        weights, basis = new_matrix(self.size), self.basis
        height = min(4096, math.isqrt(2 * (MULTIPLIES_AT_ONCE // self.rows.length)))
        for top in range(0, self.size, height):  # by halves, so that it is exactly symmetric
            band = slice(top, top + height)
            with_blas(np.matmul, basis[band], basis[band].T, weights[band, band])
            matmul(basis[band], basis[:top].T, weights[band, :top])
            copy_rows(weights[:top, band], weights[band, :top].T)
        np.fill_diagonal(weights, 0 if self.kept is None else self.kept)
        remove_dust(weights, self.tolerance / self.size)
        return weights

    cdef int consider_gram(self, double cues) except -1:
        cdef Py_ssize_t count = self.patterns.rows.count
        if self.gram is not None or count > min(self.size // 2, <Py_ssize_t>LARGEST_GRAM):
            return 0
        cdef double saving = cues * (self.step_ns - gram_step_ns(self.size, count))
        if paths.gram and time_to_buy(&self.forgone_ns, saving, gram_inverse_ns(self.size, count)):
            gram = Gram(self.patterns, self.rows.length, self.tolerance)
            if self.gram is None:  # another thread may be using its own by now
                self.gram = gram
        return 0

    cdef Projector projector(self, double* coordinates) noexcept nogil:
        return Projector(&self.rows, <double*>data(self.removed), coordinates)

    cdef int decide_by(self, const Step* block, Py_ssize_t start, double* estimates,
                       double error) noexcept nogil:
        """Finish the cue at offset `start`. The estimates' room, padded to 32, is used again."""
        cdef Projector projector = self.projector(estimates)
        if not kernels.decide(
                block, start, 0, self.size, estimates, self.rounding, error / self.rounding[0]):
            return 0
        self.find_coordinates(block.cues + start, estimates)
        return self.settle_unsure(block, start, 0, self.size, kernels.projected_sum, &projector)

    cdef void find_coordinates(self, const int8_t* states, double* coordinates) noexcept nogil:
        kernels.sum_rows(&self.rows, states, 1, 0, self.rows.length, coordinates)

    cdef void deliver(self, const Step* block, Py_ssize_t start,
                      double* coordinates) noexcept nogil:
        """Finish the cue at offset `start`."""
        cdef Projector projector = self.projector(coordinates)
        cdef Py_ssize_t first = block.first, last
        cdef double sums[512]
        while first < block.last:
            last = min(block.last, first + 512)
            if block.fired == NULL:
                kernels.projected_sums(
                    &projector, block.cues + start, first, last, block.sums + start + first)
            else:
                kernels.projected_sums(&projector, block.cues + start, first, last, sums)
                kernels.decide(block, start, first, last, sums, NULL, 0)
            first = last

    cdef int step(self, const Step* block) noexcept nogil:
        cdef Py_ssize_t b = 0
        cdef int status = 0
        cdef double error
        cdef bint quick = self.gram is not None and block.fired != NULL
        cdef void* memory = malloc(64 + 8 * round_up(self.size if quick else self.rows.length, 32))
        if memory == NULL:
            return -1
        cdef double* scratch = <double*>line_aligned(memory)
        while b < block.count and status == 0:
            if quick:
                error = self.gram.estimate(
                    block.cues + b * self.size, <double*>data(self.removed), scratch)
                status = self.decide_by(block, b * self.size, scratch, error)
            else:
                self.find_coordinates(block.cues + b * self.size, scratch)
                self.deliver(block, b * self.size, scratch)
            b += 1
        free(memory)
        return status

    cdef cnp.ndarray coordinates(self, cnp.ndarray states):
        """s @ Q; for a single state, padded as `deliver` needs."""
        if row_count(states) != 1:
            return matmul(float_spins(states), self.basis)
        cdef cnp.ndarray result = new_vector(round_up(self.rows.length, 32), cnp.NPY_DOUBLE)
        if self.step_ns < limits.brief:
            self.find_coordinates(<int8_t*>data(states), <double*>data(result))
            return result

        def task(Py_ssize_t first, Py_ssize_t last):
            cdef const int8_t* state = <int8_t*>data(states)
            cdef double* sums = <double*>data(result) + first
            with nogil:
                kernels.sum_rows(&self.rows, state, 1, first, last, sums)

        split(task, self.rows.length, self.step_ns / 2, 32)
        return result

    cdef cnp.ndarray energies(self, cnp.ndarray states):
        return energies_of_squares(self.coordinates(states), self.trace)

    cdef int respond_long(self, cnp.ndarray cues, Thresholds thresholds, cnp.ndarray out) except -1:
        if thresholds is not None:
            self.consider_gram(row_count(cues))
            if self.gram is not None:
                return Storage.respond_long(self, cues, thresholds, out)
        if row_count(cues) > 1:
            # Only the second product rounds: rank + 2 operations, here and in the defining sum,
            # on terms whose absolute sum is at most |row of Q| * |s @ Q| <= sqrt(square * N).
            error = 2.0 ** -51 * (self.rows.length + 2) * sqrt(self.size * self.largest_square)
            return self.respond_by_blas(cues, thresholds, out, error)
        cdef cnp.ndarray coordinates = self.coordinates(cues)

        def task(Py_ssize_t first, Py_ssize_t last):
            cdef Step part = step_for(cues, thresholds, out, 0, 1)
            cdef double* values = <double*>data(coordinates)
            part.first, part.last = first, last
            with nogil:
                self.deliver(&part, 0, values)

        split(task, self.size, self.step_ns)
        return 0

    cdef int respond_by_blas(self, cnp.ndarray cues, Thresholds thresholds, cnp.ndarray out,
                             double error) except -1:
        """Through `multiply`, whose sums are within the error."""
        cdef Py_ssize_t size = self.size, count = row_count(cues), start, b, n
        cdef Py_ssize_t rows = min(count, rows_for_blas(size))
        cdef cnp.ndarray sums = None
        cdef Step part
        if thresholds is not None:
            sums = np.empty((rows + ceil_div(32, size), size))
        for start in range(0, count, <object>rows):
            n = min(rows, count - start)
            self.multiply(cues[start:start + n], out[start:start + n] if sums is None else sums[:n])
            if sums is not None:
                part = step_for(cues, thresholds, out, start, start + n)
                for b in range(n - 1, -1, -1):  # so a row's padding is a row that is done with
                    check(self.decide_by(&part, b * size, <double*>data(sums) + b * size, error))
        return 0

    cdef int multiply(self, cnp.ndarray states, cnp.ndarray sums) except -1:
        cdef Py_ssize_t b, size = self.size
        matmul(matmul(float_spins(states), self.basis), self.basis.T, sums)
        with nogil:
            for b in range(cnp.PyArray_DIM(sums, 0)):
                kernels.subtract_own(<double*>data(self.removed), <int8_t*>data(states) + b * size,
                                     size, <double*>data(sums) + b * size)
        return 0

    cdef Tracker tracker(self, bint one_at_a_time, bint precise):
        self.consider_gram(1)
        return LowRankTracker(self)


@cython.final
cdef class LowRankTracker(Tracker):
    """Keeps the coordinates, which give one neuron's sum in O(rank).

    By Cauchy-Schwarz no sum moves further than the coordinates do, times the length of the
    longest row of Q. A flip moves the coordinates by twice its own row.
    """
    cdef LowRank span
    cdef Projector projector
    cdef double* estimated  # the coordinates that gave the estimates
    cdef double error  # of the estimates, when they were made

    def __init__(self, LowRank span):
        self.span = span
        self.projector = span.projector(<double*>self.allocate(8 * round_up(span.rows.length, 32)))
        self.tracking.callbacks = Callbacks(
            &self.projector, kernels.projected_sum, kernels.project_flip, NULL)
        self.estimated = <double*>self.allocate(8 * span.rows.length)
        self.estimates = <double*>self.allocate(8 * span.size)
        self.drift = 2.001 * span.largest_square / span.rounding[0] + 4
        self.useless_slack = 0.8 / span.rounding[0]  # a stored pattern's sums are just below 1
        self.exact_ns = self.flip_ns = span.step_ns / span.size
        self.restart_ns = span.step_ns

    cdef void restart(self) noexcept nogil:
        self.span.find_coordinates(self.spins, self.projector.coordinates)
        self.slack, self.missed, self.flipped = INFINITY, 0, 0

    cdef double energy(self) noexcept nogil:
        cdef const double* coordinates = self.projector.coordinates
        return (self.span.trace - kernels.dot(coordinates, coordinates, self.span.rows.length)) / 2

    cdef int refresh(self) noexcept nogil:
        self.error = INFINITY
        if self.span.gram is not None:
            self.error = self.span.gram.estimate(self.spins, self.projector.removed, self.estimates)
        if not self.error < 1e-3:
            kernels.projected_sums(&self.projector, self.spins, 0, self.span.size, self.estimates)
            self.error = 0
        memcpy(self.estimated, self.projector.coordinates, 8 * self.span.rows.length)
        self.slack = self.error / self.span.rounding[0]
        return 0

    cdef void review(self, Py_ssize_t visits, Py_ssize_t misses, Py_ssize_t flips) noexcept nogil:
        cdef double moved = 0, square = self.span.largest_square
        # In misses: a refresh by the defining sums costs N, and one by the Gram matrix far less.
        cdef double price = self.span.size * (2 if self.span.gram is None else 0.125)
        cdef Py_ssize_t k
        if flips and self.slack - flips * self.drift < self.useless_slack:
            for k in range(self.span.rows.length):
                moved += (self.projector.coordinates[k] - self.estimated[k]) ** 2
            moved = 1.001 * sqrt(moved * square) + self.error
            self.slack = moved / self.span.rounding[0] + self.drift
        self.count_misses(misses, flips, price)

    cdef bint refresh_pays(self, double price) noexcept nogil:
        return low_rank_refresh_pays(
            self.span.size, self.span.largest_square, self.missed, self.flipped)

    cdef void follow_flips(self, const int32_t* neurons, Py_ssize_t count) noexcept nogil:
        self.follow_rows(&self.span.rows, self.projector.coordinates, neurons, count)
