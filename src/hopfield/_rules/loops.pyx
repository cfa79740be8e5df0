"""The compiled loops of the rules other than Hebb's."""

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport fabs, sqrt
from libc.stdint cimport int16_t

from hopfield._kernels.dispatch cimport kernels
from hopfield._kernels.table cimport Storkey, ceil_div, round_up
from hopfield._system.tuning cimport bytewise_ns, fresh_ns, limits, stream_ns

import numpy as np

from hopfield._system.threads import split

cdef enum:
    BAND = 64  # rows, whose share of the fields is summed apart so that threads change no rounding


def storkey_train(const double[:, ::1] old, spins, double dust, double[:, ::1] new):
    """Write to `new`, which may be `old`, the weights after these patterns. False on overflow.

    Only the upper triangle is complete: see `mirror`.
    """
    cdef Py_ssize_t size = old.shape[0], count = len(spins), p, j, band
    cdef Py_ssize_t bands = ceil_div(size, BAND), room = round_up(size, 16)
    cdef double[::1] change = np.zeros(room), fields = np.empty(size)
    cdef double[:, ::1] beyond = np.empty((bands, room)), patterns = np.zeros((count, room))
    patterns.base[:, :size] = spins

    def task(Py_ssize_t start, Py_ssize_t stop):
        """Pass -1 changes nothing, and is for the first fields."""
        cdef const double* source = &old[0, 0] if p <= 0 else &new[0, 0]
        cdef const double* pattern = &patterns[p, 0] if p >= 0 else NULL
        cdef const double* following = &patterns[min(p + 1, count - 1), 0]
        cdef Storkey step = Storkey(size, source, &new[0, 0], pattern, &change[0], following, dust)
        cdef Py_ssize_t k, band
        with nogil:
            for k in range(start, stop):
                band = bands - 1 - k // 2 if k % 2 else k // 2  # long and short ones in turn
                kernels.storkey_rows(&step, band * BAND, min(size, band * BAND + BAND), &fields[0],
                                     &beyond[band, 0])

    for p in range(-1, count):
        # The first passes meet untouched pages, which take far longer.
        split(task, bands, stream_ns(size * size / 2) if p > 0 else fresh_ns(size * size))
        for band in range(bands):
            for j in range(band * BAND, size):
                fields[j] += beyond[band, j]
        for j in range(size):  # a row's field is finite only if all its weights are
            if not fabs(fields[j]) < 1e280:
                return False
            change[j] = (patterns[min(p + 1, count - 1), j] / 2 - fields[j]) / size
    return True


def mirror(double[:, ::1] weights):
    """Copy the upper triangle to the lower."""
    cdef Py_ssize_t size = weights.shape[0]

    def task(Py_ssize_t first, Py_ssize_t last):
        cdef Py_ssize_t block, top, i, j
        with nogil:
            for block in range(ceil_div(last - first, 8)):  # eight columns share a cache line
                top = first + 8 * block
                for j in range(min(last, top + 8)):
                    for i in range(max(top, j + 1), min(last, top + 8)):
                        weights[i, j] = weights[j, i]

    split(task, size, fresh_ns(size * size), 8, uneven=True)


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
