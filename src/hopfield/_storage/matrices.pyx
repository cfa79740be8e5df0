"""Threaded passes over a whole matrix: building, surveying, narrowing and comparing it."""

cimport numpy as cnp
from libc.math cimport fabs
from libc.stdint cimport int8_t, uint64_t

from hopfield._kernels.dispatch cimport kernels
from hopfield._kernels.table cimport STRIP_BYTES, BitRows, ceil_div, line_aligned, round_up
from hopfield._kernels.visits cimport RealRows
from hopfield._patterns.bits cimport Patterns
from hopfield._storage.explicit cimport DIAGONAL, MASS, PEAK, ROUNDING, TOTALS
from hopfield._system.buffers cimport data, new_vector
from hopfield._system.tuning cimport (
    CUES_ON_TABLES, convert_ns, fresh_ns, outer_products_ns, spin_products_ns, stream_ns,
)

import numpy as np

from hopfield._system.arrays import new_matrix
from hopfield._system.threads import split

cnp.import_array()


def accumulate(cnp.ndarray old, Patterns patterns):
    """A new matrix: `old` (None for zeros) plus each pattern's outer product less the identity."""
    cdef Py_ssize_t size = patterns.rows.size, count = patterns.rows.count
    cdef cnp.ndarray matrix = new_matrix(size)
    cdef cnp.ndarray rows = patterns.to_spins() if count == 1 else patterns.by_neuron(True)

    def task(Py_ssize_t first, Py_ssize_t last):
        cdef const double* source = <double*>data(old)
        cdef double* new = <double*>data(matrix)
        cdef void* operand = data(rows)
        with nogil:
            if count == 1:
                kernels.add_outer(source, <int8_t*>operand, size, first, last, new)
            else:
                kernels.add_outers(
                    source, <uint64_t*>line_aligned(operand), count, size, first, last, new)

    if count or old is not None:
        split(task, size, outer_products_ns(size, count))
    return matrix


def spin_products(Patterns patterns, const double[:, ::1] rows, double[:, ::1] out, bint add=False,
                  const Py_ssize_t[::1] ends=None):
    """Write or add spins.T @ rows. Column k of `rows` may be known to end at row ends[k]."""
    cdef Py_ssize_t count = rows.shape[0], width = rows.shape[1], strip = STRIP_BYTES // 8
    cdef Py_ssize_t depth = ceil_div(count, 64)
    cdef cnp.ndarray bits = patterns.by_neuron(False)

    def task(Py_ssize_t top, Py_ssize_t bottom):
        cdef RealRows terms = RealRows(<void*>&rows[0, 0], 8, count, width, width, NULL, False)
        cdef BitRows neurons = BitRows(NULL, 0, count, depth)
        cdef cnp.ndarray space = new_vector(CUES_ON_TABLES * strip + 8, cnp.NPY_DOUBLE)
        cdef double* sums = <double*>line_aligned(data(space))
        cdef double* target
        cdef Py_ssize_t part, first, n, b, k
        with nogil:
            while top < bottom:
                neurons.bits = <uint64_t*>line_aligned(data(bits)) + top * depth
                neurons.count = min(bottom - top, <Py_ssize_t>CUES_ON_TABLES)
                for part in range(ceil_div(width, strip)):
                    first, n = part * strip, min(strip, width - part * strip)
                    terms.count = count if ends is None else ends[first + n - 1] + 1
                    kernels.sum_by_tables(&terms, &neurons, first, n, sums)
                    for b in range(neurons.count):
                        target = &out[top + b, first]
                        for k in range(n):
                            target[k] = sums[b * strip + k] + (target[k] if add else 0)
                top += neurons.count

    split(task, len(out), spin_products_ns(len(out) * width, count), 64)


def add_multiple(cnp.ndarray values, double factor, cnp.ndarray other):
    """values += factor * other, without a temporary."""

    def task(Py_ssize_t start, Py_ssize_t stop):
        cdef double* target = <double*>data(values)
        cdef const double* source = <double*>data(other)
        cdef double multiplier = factor
        cdef Py_ssize_t i
        with nogil:
            for i in range(start, stop):
                target[i] += multiplier * source[i]

    split(task, values.size, fresh_ns(values.size))
    return values


def remove_dust(double[:, ::1] weights, double dust):
    """Zero the weights that are mere rounding, in place."""

    def task(Py_ssize_t first, Py_ssize_t last):
        cdef Py_ssize_t i, n = (last - first) * weights.shape[1]
        cdef double* values = &weights[first, 0]
        with nogil:
            for i in range(n):
                values[i] = 0 if fabs(values[i]) < dust else values[i]

    split(task, len(weights), stream_ns(weights.size))


cdef void survey_columns(cnp.ndarray weights, cnp.ndarray statistics, Py_ssize_t first,
                         Py_ssize_t last) noexcept:
    cdef Py_ssize_t size = cnp.PyArray_DIM(weights, 0), j
    cdef const double* source = <double*>data(weights)
    cdef double* out = <double*>data(statistics)
    with nogil:
        kernels.survey(
            source, size, first, last, out + TOTALS * size, out + MASS * size, out + PEAK * size)
        for j in range(first, last):
            out[DIAGONAL * size + j] = source[j * size + j]


def surveyed(weights):
    statistics = np.empty((<int>ROUNDING + 1, len(weights)))
    split(lambda first, last: survey_columns(weights, statistics, first, last),
          len(weights), stream_ns(weights.size), 8)
    return statistics


cdef RealRows rows_in(cnp.ndarray copy, Py_ssize_t size, int width) noexcept:
    return RealRows(line_aligned(data(copy)), width, size, size, round_up(size, 32), NULL, False)


def narrowed(cnp.ndarray weights, int width):
    cdef Py_ssize_t size = len(weights)
    copy = np.empty(size * round_up(size, 32) * width + 64, np.uint8)

    def task(Py_ssize_t first, Py_ssize_t last):
        cdef RealRows rows = rows_in(copy, size, width)
        cdef const double* source = <double*>data(weights)
        with nogil:
            kernels.narrow_rows(source, first, last, &rows)

    split(task, size, stream_ns(size * size))
    return copy


def equals_transpose(const double[:, ::1] weights, const double[::1] rounding):
    cdef Py_ssize_t size = weights.shape[0]
    unequal = []

    def task(Py_ssize_t first, Py_ssize_t last):
        cdef Py_ssize_t tile, i, j
        cdef bint differs = False
        with nogil:
            for tile in range(ceil_div(last, 8)):  # eight columns share a cache line
                for i in range(max(first, 8 * tile), last):
                    for j in range(8 * tile, min(i, 8 * tile + 8)):
                        differs |= fabs(weights[i, j] - weights[j, i]) > rounding[i] + rounding[j]
        unequal.append(differs)

    split(task, size, convert_ns(2 * size * size))
    return not any(unequal)
