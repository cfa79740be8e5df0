"""A projector held as an orthonormal basis Q, one row a neuron: W = Q Q' - its diagonal.

Q's entries lie on a binary grid so coarse that the coordinates s @ Q are exact in float64. They
then do not depend on the order of addition, nor on the flips that led to s.
"""

cimport cython
cimport numpy as cnp
from libc.math cimport INFINITY, copysign, fabs, sqrt
from libc.stdint cimport int8_t, int32_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy

from hopfield._bits cimport Patterns
from hopfield._calls cimport BRIEF, data
from hopfield._forms.form cimport TIE, Cursor, Form, signs_of, squared_lengths, step_for
from hopfield._forms.shortcut cimport Shortcut, shortcut_cost
from hopfield._inputs cimport row_count
from hopfield._kernels.dispatch cimport kernels
from hopfield._kernels.table cimport Step, line_aligned, round_up
from hopfield._kernels.visits cimport COORDINATES, KeptCoordinates, RealRows

import math

import numpy as np

from hopfield._arrays import MULTIPLIES_PER_CALL, copy_rows, matmul, new_matrix
from hopfield._forms.form import tolerance
from hopfield._threads import split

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
        cdef Py_ssize_t j, k
        with nogil:
            for j in range(first, last):
                for k in range(rank):
                    basis[j, k] = copysign((fabs(basis[j, k]) + rounder) - rounder, basis[j, k])
                    totals[k] += basis[j, k]
                lengths[j] = kernels.dot(&basis[j, 0], &basis[j, 0], rank)
        parts.append(totals)

    split(task, size, 1.0 * size * rank)
    return squares, np.sum(parts, axis=0)


@cython.final
cdef class LowRank(Form):
    cdef readonly cnp.ndarray basis
    cdef readonly cnp.ndarray squares  # the projector's diagonal
    cdef cnp.ndarray removed, totals, noises
    cdef RealRows rows
    cdef const double* diagonal  # `removed`: what is subtracted from the projector's diagonal
    cdef double largest_square, removed_sum
    cdef Patterns patterns
    cdef Shortcut shortcut  # built once it would have paid for itself
    cdef double forgone  # ns that the shortcut would have saved so far

    name = "low rank"
    symmetric = True

    def __init__(self, cnp.ndarray basis, Patterns patterns):
        """Takes `basis` over: (N, rank), with orthonormal columns that span `patterns`."""
        self.basis, self.patterns, self.size = basis, patterns, len(basis)
        self.squares, self.totals = snap_to_grid(basis)
        self.largest_square = self.squares.max()
        # A neuron with a diagonal entry of 1 has no other coupling, so it keeps that entry.
        self.removed = np.where(self.squares < 1 - 8 * tolerance(self.size), self.squares, 0.0)
        self.noises = np.full(self.size, tolerance(self.size) / TIE)
        self.noise, self.diagonal = <double*>data(self.noises), <double*>data(self.removed)
        self.rows = RealRows(
            data(basis), 8, self.size, basis.shape[1], basis.shape[1], <double*>data(self.totals))
        self.cue_cost = self.size * (3 + 0.15 * self.rows.length)
        self.removed_sum = self.removed.sum()

    @property
    def nbytes(self):
        inverse = 0 if self.shortcut is None else self.shortcut.inverse.nbytes
        return self.basis.nbytes + 3 * self.squares.nbytes + self.totals.nbytes + inverse

    def matrix(self):
        weights, basis = new_matrix(self.size), self.basis
        height = min(4096, math.isqrt(2 * MULTIPLIES_PER_CALL // self.rows.length))
        for top in range(0, self.size, height):  # by halves, so that it is exactly symmetric
            band = slice(top, top + height)
            np.matmul(basis[band], basis[band].T, out=weights[band, band])
            matmul(basis[band], basis[:top].T, weights[band, :top])
            copy_rows(weights[:top, band], weights[band, :top].T)
        np.fill_diagonal(weights, self.squares - self.removed)
        return weights

    cdef int consider_shortcut(self, double cues) except -1:
        cdef double count = self.patterns.rows.count
        if self.shortcut is None and count <= min(self.size // 2, 1024):  # for Ctrl-C's sake
            self.forgone += cues * (self.cue_cost - 1.5 * shortcut_cost(self.patterns))
            gram_and_eigh = 1e5 + count * (self.size / 10 + count * (100 + 0.1 * count))  # ns
            if self.forgone > gram_and_eigh:
                shortcut = Shortcut(self.patterns, self.rows.length, tolerance(self.size))
                if self.shortcut is None:  # another thread may be using its own by now
                    self.shortcut = shortcut
        return 0

    cdef bint decided_by_shortcut(self, const Step* block, Py_ssize_t b,
                                  double* sums) noexcept nogil:
        cdef Py_ssize_t start = b * self.size
        cdef double error = self.shortcut.estimate(block.cues + start, self.diagonal, sums)
        return not kernels.decide(sums, block.levels, self.noise, TIE, error / self.noise[0],
                                  self.size, block.fired + start)

    cdef void find_coordinates(self, const int8_t* states, double* coordinates) noexcept nogil:
        kernels.sum_rows(&self.rows, states, 1, 0, self.rows.length, coordinates)

    cdef void deliver(self, const Step* block, Py_ssize_t b, double* coordinates) noexcept nogil:
        cdef KeptCoordinates kept = KeptCoordinates(&self.rows, self.diagonal, coordinates)
        cdef Py_ssize_t start = b * self.size, first = block.first, last
        cdef double sums[512]
        while first < block.last:
            last = min(block.last, first + 512)
            if block.fired == NULL:
                kernels.projected_sums(
                    &kept, block.cues + start, first, last, block.sums + start + first)
            else:
                kernels.projected_sums(&kept, block.cues + start, first, last, sums)
                kernels.decide(sums, block.levels + first if block.levels != NULL else NULL,
                               self.noise, TIE, 0, last - first, block.fired + start + first)
            first = last

    cdef int step(self, const Step* block) noexcept nogil:
        cdef Py_ssize_t b
        cdef bint quick = self.shortcut is not None and block.fired != NULL
        cdef void* memory = malloc(64 + 8 * round_up(self.size if quick else self.rows.length, 32))
        if memory == NULL:
            return -1
        cdef double* scratch = <double*>line_aligned(memory)
        for b in range(block.count):
            if not (quick and self.decided_by_shortcut(block, b, scratch)):
                self.find_coordinates(block.cues + b * self.size, scratch)
                self.deliver(block, b, scratch)
        free(memory)
        return 0

    cdef cnp.ndarray coordinates(self, cnp.ndarray states):
        """s @ Q; for a single state, padded as `deliver` needs."""
        if row_count(states) != 1:
            return matmul(signs_of(states), self.basis)
        cdef cnp.npy_intp padded = round_up(self.rows.length, 32)
        cdef cnp.ndarray result = cnp.PyArray_EMPTY(1, &padded, cnp.NPY_DOUBLE, 0)
        if self.cue_cost < BRIEF:
            self.find_coordinates(<int8_t*>data(states), <double*>data(result))
            return result

        def task(Py_ssize_t first, Py_ssize_t last):
            cdef const int8_t* state = <int8_t*>data(states)
            cdef double* sums = <double*>data(result) + first
            with nogil:
                kernels.sum_rows(&self.rows, state, 1, first, last, sums)

        split(task, self.rows.length, self.cue_cost / 2, 32)
        return result

    cdef cnp.ndarray quadratic(self, cnp.ndarray states):
        return squared_lengths(self.coordinates(states), self.removed_sum)

    cdef int respond_at_length(self, cnp.ndarray cues, cnp.ndarray levels,
                               cnp.ndarray out) except -1:
        if cnp.PyArray_TYPE(out) == cnp.NPY_BOOL:
            self.consider_shortcut(row_count(cues))
            if self.shortcut is not None:
                return Form.respond_at_length(self, cues, levels, out)
        if row_count(cues) > 1:
            # Only the second product rounds, here and in the defining sum.
            error = 2.0 ** -51 * (self.rows.length + 2) * sqrt(self.size * self.largest_square)
            return self.respond_by_blas(cues, levels, out, error / self.noise[0])
        cdef cnp.ndarray coordinates = self.coordinates(cues)

        def task(Py_ssize_t first, Py_ssize_t last):
            cdef Step part = step_for(cues, levels, out, 0, 1)
            cdef double* values = <double*>data(coordinates)
            part.first, part.last = first, last
            with nogil:
                self.deliver(&part, 0, values)

        split(task, self.size, self.cue_cost)
        return 0

    def multiply(self, cnp.ndarray states, double[:, ::1] sums):
        cdef const int8_t* state = <int8_t*>data(states)
        cdef Py_ssize_t b, j
        matmul(matmul(signs_of(states), self.basis), self.basis.T, sums.base)
        with nogil:
            for b in range(sums.shape[0]):
                for j in range(self.size):
                    sums[b, j] -= <int8_t>(2 * (state[j] > 0) - 1) * self.diagonal[j]
                state += self.size

    cdef Cursor cursor(self, bint one_at_a_time, bint precise):
        self.consider_shortcut(1)
        return LowRankCursor(self)


@cython.final
cdef class LowRankCursor(Cursor):
    """Keeps the coordinates, which give one neuron's sum in O(rank).

    No sum moves further than the coordinates do, times the length of the longest row of Q.
    """
    cdef LowRank form
    cdef double* coordinates
    cdef double* estimated  # the coordinates that gave the estimates
    cdef double error  # of the estimates, when they were made
    cdef Py_ssize_t misses, flips

    def __init__(self, LowRank form):
        self.form = form
        self.coordinates = <double*>self.allocate(8 * round_up(form.rows.length, 32))
        self.estimated = <double*>self.allocate(8 * form.rows.length)
        self.estimates = <double*>self.allocate(8 * form.size)
        self.kept.kind = COORDINATES
        self.kept.coordinates = KeptCoordinates(&form.rows, form.diagonal, self.coordinates)
        self.drift = 2.001 * form.largest_square / form.noise[0] + TIE
        self.useless_slack = 0.8 / form.noise[0]
        self.exact_cost = self.flip_cost = form.cue_cost / form.size
        self.restart_cost = form.cue_cost

    cdef void restart(self) noexcept nogil:
        self.form.find_coordinates(self.spins, self.coordinates)
        self.slack, self.misses, self.flips = INFINITY, 0, 0

    cdef int refresh(self) noexcept nogil:
        cdef Py_ssize_t size = self.form.size
        self.error = INFINITY
        if self.form.shortcut is not None:
            self.error = self.form.shortcut.estimate(self.spins, self.form.diagonal, self.estimates)
        if not self.error < 1e-3:
            kernels.projected_sums(&self.kept.coordinates, self.spins, 0, size, self.estimates)
            self.error = 0
        memcpy(self.estimated, self.coordinates, 8 * self.form.rows.length)
        self.slack = self.error / self.form.noise[0]
        return 0

    cdef void review(self, Py_ssize_t visits, Py_ssize_t misses, Py_ssize_t flips) noexcept nogil:
        cdef double moved = 0, square = self.form.largest_square
        # In misses: a refresh by the defining sums costs N, and one by the shortcut far less.
        cdef double price = self.form.size * (2 if self.form.shortcut is None else 0.125)
        cdef Py_ssize_t k
        if flips and self.slack - flips * self.drift < self.useless_slack:
            for k in range(self.form.rows.length):
                moved += (self.coordinates[k] - self.estimated[k]) ** 2
            moved = 1.001 * sqrt(moved * square) + self.error
            self.slack = moved / self.form.noise[0] + self.drift
        self.misses += misses
        self.flips += flips if misses else 0
        if self.misses >= price:
            # f flips move a sum by about 2 * square * sqrt(f). Is that below 1/3 for a sweep's?
            if 32 * self.flips * self.form.size * square * square < self.misses:
                self.refresh()
            self.misses = self.flips = 0

    cdef void follow(self, const int32_t* flipped, Py_ssize_t count) noexcept nogil:
        self.follow_rows(&self.form.rows, self.coordinates, flipped, count)

    cdef double quadratic(self) noexcept nogil:
        return (kernels.dot(self.coordinates, self.coordinates, self.form.rows.length)
                - self.form.removed_sum)
