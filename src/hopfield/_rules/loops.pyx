"""The compiled loops of the rules other than Hebb's."""

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport fabs, sqrt
from libc.stdint cimport int16_t

from hopfield._kernels.dispatch cimport kernels
from hopfield._tuning cimport bytewise_ns, fresh_ns, limits, stream_ns

import numpy as np

from hopfield._threads import split


def storkey_train(const double[:, ::1] old, const double[:, ::1] patterns, double dust,
                  double[:, ::1] new):
    """Write to `new`, which may be `old`, the weights after these patterns. False on overflow."""
    cdef Py_ssize_t size = old.shape[0], count = patterns.shape[0], p, j
    cdef double[::1] change = np.empty(size), fields = np.empty(size)

    def first_fields(Py_ssize_t first, Py_ssize_t last):
        cdef Py_ssize_t i
        with nogil:
            for i in range(first, last):
                fields[i] = kernels.dot(&old[i, 0], &patterns[0, 0], size)

    def update(Py_ssize_t first, Py_ssize_t last):
        cdef const double* source = &old[0, 0] if p == 0 else &new[0, 0]
        cdef const double* pattern = &patterns[p, 0]
        cdef const double* following = &patterns[min(p + 1, count - 1), 0]
        with nogil:
            kernels.storkey_rows(source, pattern, &change[0], following, dust, size, first, last,
                                 &new[0, 0], &fields[0])

    # The first passes meet untouched pages, which take far longer.
    split(first_fields, size, fresh_ns(size * size))
    for p in range(count):
        for j in range(size):
            change[j] = (patterns[p, j] / 2 - fields[j]) / size
        split(update, size, stream_ns(size * size) if p else fresh_ns(2 * size * size))
        for j in range(size):  # a row's field is finite only if all its weights are
            if not fabs(fields[j]) < 1e280:
                return False
    return True


def perceptron_pass(int16_t[:, ::1] weights, const int16_t[:, ::1] patterns, int margin):
    """Correct the weights for each pattern in turn; return the number of unstable neurons met."""
    cdef Py_ssize_t size = weights.shape[0], stride = weights.shape[1], errors = 0, p = 0, stop
    cdef int16_t[::1] wrong = np.zeros(stride, np.int16)
    cdef Py_ssize_t at_once = <Py_ssize_t>(limits.time_slice / bytewise_ns(2 * size * stride))
    while p < patterns.shape[0]:
        stop = min(patterns.shape[0], p + 1 + at_once)
        with nogil:
            while p < stop:
                errors += kernels.perceptron_correct(
                    &weights[0, 0], &patterns[p, 0], size, stride, margin, &wrong[0])
                p += 1
        PyErr_CheckSignals()
    return errors


def orthonormalizer(const double[:, ::1] gram, double negligible):
    """Gram-Schmidt, in order, on vectors known only by their Gram matrix.

    Returns T, where vectors @ T is orthonormal, and the indices of the vectors it uses. It skips
    a vector whose squared remainder is negligible or mere rounding, and stops at one whose
    remainder is real but has too few correct digits.
    """
    cdef Py_ssize_t count = gram.shape[0], rank = 0, i, k, pivot
    # Row i of `parts` is vector i along each direction; row k of `recipes` goes with used[k].
    cdef double[:, ::1] parts = np.zeros((count, count)), recipes = np.zeros((count, count))
    cdef double[::1] recipe = np.empty(count)
    cdef Py_ssize_t[::1] used = np.empty(count, np.intp)
    cdef double square, cancelled, length
    with nogil:
        for pivot in range(count):
            square = gram[pivot, pivot] - kernels.dot(&parts[pivot, 0], &parts[pivot, 0], rank)
            cancelled = gram[pivot, pivot]  # the size of the terms that left this remainder
            for k in range(rank):
                recipe[k] = -kernels.dot(&recipes[k, k], &parts[pivot, k], rank - k)
                cancelled += recipe[k] * recipe[k] * gram[used[k], used[k]]
            if not square > max(negligible, 1e-12 * cancelled):
                continue
            if square < 1e-7 * cancelled:
                break
            length, used[rank], recipe[rank] = sqrt(square), pivot, 1
            for k in range(rank + 1):
                recipes[k, rank] = recipe[k] / length
            for i in range(pivot + 1, count):
                parts[i, rank] = (
                    gram[pivot, i] - kernels.dot(&parts[i, 0], &parts[pivot, 0], rank)) / length
            rank += 1
    result, indices = np.zeros((count, rank)), np.asarray(used)[:rank]
    result[indices] = np.asarray(recipes)[:rank, :rank]
    return result, indices
