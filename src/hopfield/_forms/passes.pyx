"""Threaded passes over a whole N x N matrix: building, surveying, narrowing and comparing it."""

cimport numpy as cnp
from libc.stdint cimport int8_t, uint64_t

from hopfield._bits cimport Patterns
from hopfield._calls cimport data
from hopfield._kernels.dispatch cimport kernels
from hopfield._kernels.table cimport ceil_div, line_aligned, round_up
from hopfield._kernels.visits cimport RealRows

import numpy as np

from hopfield._arrays import new_matrix
from hopfield._threads import split

cnp.import_array()


def accumulate(cnp.ndarray old, Patterns patterns, int sign=1):
    """A new matrix: `old` (None for zeros) plus each pattern's outer product less the identity.

    With a `sign` of -1, subtracts them.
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
                kernels.add_outers(source, <uint64_t*>line_aligned(operand), count, sign, size,
                                   first, last, &new[0, 0])

    if count or old is not None:
        split(task, size, size * size * (1 + 0.1 * ceil_div(count, 64)))
    return matrix


cdef void survey_columns(cnp.ndarray weights, cnp.ndarray columns, Py_ssize_t first,
                         Py_ssize_t last) noexcept:
    cdef Py_ssize_t size = cnp.PyArray_DIM(weights, 0)
    cdef const double* source = <double*>data(weights)
    cdef double* out = <double*>data(columns)
    with nogil:
        kernels.survey(
            source, size, first, last, out + TOTALS * size, out + MASS * size, out + PEAK * size)


def surveyed(weights):
    columns = np.empty((4, len(weights)))
    split(lambda first, last: survey_columns(weights, columns, first, last),
          len(weights), 0.4 * weights.size, 8)
    return columns


cdef RealRows rows_in(cnp.ndarray copy, Py_ssize_t size, int width) noexcept:
    return RealRows(line_aligned(data(copy)), width, size, size, round_up(size, 32), NULL)


def narrowed(cnp.ndarray weights, int width):
    cdef Py_ssize_t size = len(weights)
    copy = np.empty(size * round_up(size, 32) * width + 64, np.uint8)

    def task(Py_ssize_t first, Py_ssize_t last):
        cdef RealRows rows = rows_in(copy, size, width)
        cdef const double* source = <double*>data(weights)
        with nogil:
            kernels.narrow_rows(source, first, last, &rows)

    split(task, size, 0.5 * size * size)
    return copy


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
