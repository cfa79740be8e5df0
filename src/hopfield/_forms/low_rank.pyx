"""A projector held as an orthonormal basis Q, one row a neuron: W = Q Q' - its diagonal.

Q's entries lie on a binary grid so coarse that the coordinates s @ Q are exact in float64. They
then do not depend on the order of addition, nor on the flips that led to s.
"""

cimport cython
cimport numpy as cnp
from libc.math cimport INFINITY, copysign, fabs
from libc.stdint cimport int8_t
from libc.stdlib cimport free, malloc

from hopfield._forms.form cimport TIE, Cursor, Form, data
from hopfield._kernels.dispatch cimport kernels
from hopfield._kernels.table cimport Step
from hopfield._kernels.visits cimport COORDINATES, KeptCoordinates, RealRows

import math

import numpy as np

from hopfield._arrays import matmul, new_matrix
from hopfield._threads import split

cnp.import_array()


def tolerance(size):
    """The sums that count as ties: well above the N * 2**-52 or so that the grid adds."""
    return 2.0 ** -46 * max(size, 1024)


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
    cdef double largest_square

    name = "low rank"
    symmetric = True

    def __init__(self, cnp.ndarray basis):
        """Takes `basis` over: (N, rank), contiguous, with orthonormal columns."""
        self.basis, self.size = basis, len(basis)
        self.squares, self.totals = snap_to_grid(basis)
        self.largest_square = self.squares.max()
        # A neuron with a diagonal entry of 1 has no other coupling, so it keeps that entry.
        self.removed = np.where(self.squares < 1 - 8 * tolerance(self.size), self.squares, 0.0)
        self.noises = np.full(self.size, tolerance(self.size) / TIE)
        self.noise, self.diagonal = <double*>data(self.noises), <double*>data(self.removed)
        self.rows = RealRows(
            data(basis), False, self.size, basis.shape[1], <double*>data(self.totals))
        self.cue_cost = self.size * (5 + 0.4 * self.rows.stride)

    @property
    def nbytes(self):
        return self.basis.nbytes + 3 * self.squares.nbytes + self.totals.nbytes

    def matrix(self):
        weights = new_matrix(self.size)
        matmul(self.basis, self.basis.T.copy(), weights)
        np.fill_diagonal(weights, self.squares - self.removed)
        mirror(weights)
        return weights

    cdef inline double neuron_sum(self, const double* coordinates, const int8_t* states,
                                  Py_ssize_t j) noexcept nogil:
        return kernels.projected_sum(&self.rows, self.diagonal, coordinates, states, j)

    cdef int step(self, const Step* block) noexcept nogil:
        cdef Py_ssize_t b, j, start
        cdef double total
        cdef double* coordinates = <double*>malloc(8 * self.rows.stride)
        if coordinates == NULL:
            return -1
        for b in range(block.count):
            start = b * self.size
            kernels.sum_rows(&self.rows, block.cues + start, 1, 0, self.rows.stride, coordinates)
            for j in range(block.first, block.last):
                total = self.neuron_sum(coordinates, block.cues + start, j)
                if block.fired == NULL:
                    block.sums[start + j] = total
                else:
                    block.fired[start + j] = total > (
                        (block.levels[j] if block.levels != NULL else 0) + TIE * self.noise[j])
        free(coordinates)
        return 0

    cdef int respond_at_length(self, cnp.ndarray cues, cnp.ndarray levels,
                               cnp.ndarray out) except -1:
        # Only the second product rounds, here and in `neuron_sum`.
        error = 2.0 ** -51 * (self.rows.stride + 2) * math.sqrt(self.size * self.largest_square)
        return self.respond_by_blas(cues, levels, out, False, error / self.noise[0])

    def multiply(self, signs, sums):
        matmul(matmul(signs, self.basis), self.basis.T, sums)
        signs *= self.removed
        sums -= signs

    cdef Cursor cursor(self, bint one_at_a_time, bint precise):
        return LowRankCursor(self)


def mirror(double[:, ::1] weights):
    """Copy the lower triangle to the upper: BLAS may round the two differently."""
    cdef Py_ssize_t size = weights.shape[0]

    def task(Py_ssize_t first, Py_ssize_t last):
        cdef Py_ssize_t band, i, j
        with nogil:
            for band in range(first // 8, (last + 7) // 8):
                for i in range(8 * band + 1, size):
                    for j in range(8 * band, min(i, 8 * band + 8)):
                        weights[j, i] = weights[i, j]

    split(task, size, 2.0 * size * size, 8)


@cython.final
cdef class LowRankCursor(Cursor):
    """Keeps the coordinates, which give one neuron's sum in O(rank).

    No weight is above the largest diagonal entry, which bounds how far a flip moves any sum.
    """
    cdef LowRank form
    cdef double* coordinates
    cdef double removed
    cdef Py_ssize_t misses, flips

    def __init__(self, LowRank form):
        self.form, self.removed = form, form.removed.sum()
        self.coordinates = <double*>self.allocate(8 * form.rows.stride)
        self.estimates = <double*>self.allocate(8 * form.size)
        self.kept.kind = COORDINATES
        self.kept.coordinates = KeptCoordinates(&form.rows, form.diagonal, self.coordinates)
        self.drift = 2.001 * form.largest_square / form.noise[0] + TIE
        self.useless_slack = 1 / form.noise[0]
        self.exact_cost = self.flip_cost = 5 + 0.4 * form.rows.stride
        self.restart_cost = form.cue_cost

    cdef void restart(self) noexcept nogil:
        kernels.sum_rows(&self.form.rows, self.spins, 1, 0, self.form.rows.stride, self.coordinates)
        self.slack, self.misses, self.flips = INFINITY, 0, 0

    cdef int refresh(self) noexcept nogil:
        cdef Py_ssize_t j
        if self.slack:
            for j in range(self.form.size):
                self.estimates[j] = self.form.neuron_sum(self.coordinates, self.spins, j)
            self.slack = 0
        return 0

    cdef void review(self, Py_ssize_t visits, Py_ssize_t misses, Py_ssize_t flips) noexcept nogil:
        # A refresh costs N exact sums, and lasts until the flips could have moved a sum by 1/2.
        self.misses += misses
        self.flips += flips if misses else 0
        if self.misses >= 2 * self.form.size:
            if 4 * self.flips * self.form.largest_square < 1:
                self.refresh()
            self.misses = self.flips = 0

    cdef double quadratic(self) noexcept nogil:
        return kernels.dot(self.coordinates, self.coordinates, self.form.rows.stride) - self.removed
