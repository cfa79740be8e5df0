"""An immutable list of equally long rows of bits. Appending a row takes amortised O(length).

The first row starts on a cache line.
"""

cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport uint64_t, uint8_t
from libc.string cimport memcmp, memcpy

from hopfield._kernels.table cimport LINE_WORDS, BitRows, ceil_div, line_aligned
from hopfield._system.buffers cimport data, new_vector
from hopfield._system.tuning cimport VALUES_AT_ONCE, limits, stream_ns

from itertools import chain

import numpy as np

from hopfield._system.arrays import copy_rows
from hopfield._system.machine import require_memory
from hopfield.errors import NeuralNetworkError

cnp.import_array()


cdef class Buffer:
    """Memory that successive lists share, each seeing only its own rows."""


cdef class Rows:

    @staticmethod
    def of_bytes(Py_ssize_t width):
        """An empty list of rows of so many bytes."""
        cdef Rows template = Rows.__new__(Rows)
        template.rows = BitRows(NULL, 0, 8 * width, ceil_div(width, 8))
        return template.allocate(0, 0)

    cdef Rows blank(self):
        return Rows.__new__(Rows)

    cdef Rows allocate(self, Py_ssize_t count, Py_ssize_t capacity):
        """A list of the same kind, whose rows have yet to be written."""
        cdef Py_ssize_t stride = self.rows.stride
        if <double>count * stride > <double>VALUES_AT_ONCE:
            require_memory(<object>count * stride * 8, f"{count} such patterns")
        cdef Buffer buffer = Buffer.__new__(Buffer)
        buffer.array = new_vector(capacity * stride + LINE_WORDS, cnp.NPY_UINT64)
        cdef uint64_t* bits = <uint64_t*>line_aligned(data(buffer.array))
        buffer.used, buffer.end = bits + count * stride, bits + capacity * stride
        cdef Rows new = self.blank()
        new.rows, new.buffer = BitRows(bits, count, self.rows.size, stride), buffer
        return new

    cdef Rows view(self, Py_ssize_t start, Py_ssize_t count):
        cdef Rows part = self.blank()
        part.rows, part.buffer = some_rows(&self.rows, start, start + count), self.buffer
        return part

    def unwritten(self, Py_ssize_t count):
        """A list of the same kind, to be filled through `to_bytes` before anyone else sees it."""
        cdef Rows new = self.allocate(count, count)
        octets(new)[:, self.rows.size // 8:] = 0
        return new

    def holding(self, cnp.ndarray values):
        """A list of the same kind: the inverse of `to_bytes`."""
        new = self.unwritten(len(values))
        copy_rows(new.to_bytes(), values)
        return new

    def to_bytes(self):
        """A view, a row for each row, lowest bit first."""
        return octets(self)[:, :ceil_div(self.rows.size, 8)]

    def __len__(self):
        return self.rows.count

    @property
    def nbytes(self):
        return self.buffer.array.nbytes

    def __getitem__(self, slice span):
        start, stop, _ = span.indices(self.rows.count)
        return self.view(start, max(0, stop - start))

    def __add__(self, Rows other):
        cdef Py_ssize_t count = self.rows.count, total = count + other.rows.count
        cdef Py_ssize_t stride = self.rows.stride
        cdef Rows joined
        if count == 0:
            return other
        if (self.buffer.used == self.rows.bits + count * stride
                and total * stride <= self.buffer.end - self.rows.bits):
            self.buffer.used = self.rows.bits + total * stride  # claimed under the GIL
            joined = self.view(0, total)
        else:
            joined = self.allocate(total, max(total, count + count // 2))
            copy_into(joined, 0, self)
        copy_into(joined, count, other)
        return joined

    def equals(self, Rows other):
        """To a list of the same kind and length."""
        return memcmp(self.rows.bits, other.rows.bits, 8 * self.rows.count * self.rows.stride) == 0

    def select(self, indices):
        return self.holding(self.to_bytes()[indices])

    def without(self, indices):
        """All but the rows at these ascending indices. Dropping the newest seldom copies."""
        cdef Py_ssize_t left = self.rows.count - len(indices), start = 0, done = 0, stop
        if indices[0] == left and 2 * left * self.rows.stride > self.buffer.end - self.rows.bits:
            return self.view(0, left)
        cdef Rows rest = self.allocate(left, left + min(left // 8 + 1, len(indices)))
        for stop in chain(indices, [self.rows.count]):
            copy_into(rest, done, self.view(start, stop - start))
            start, done = stop + 1, done + stop - start
        return rest

    def since(self, Py_ssize_t first):
        """All but the first rows. Appending moves them in time, unless most are gone at once."""
        cdef Py_ssize_t left = self.rows.count - first
        if 4 * left * self.rows.stride > cnp.PyArray_SIZE(self.buffer.array) - 4 * LINE_WORDS:
            return self.view(first, left)
        return self.holding(self.to_bytes()[first:])

    def latest(self, Rows wanted):
        """The ascending indices of the latest occurrences: one for each wanted row."""
        cdef Py_ssize_t p, count = wanted.rows.count, missing = count
        # Most rows are ruled out by a table of digests, far quicker than the dictionary would.
        cdef size_t mask = (64 << (<object>count).bit_length()) - 1
        cdef uint8_t[::1] possible = bytearray(mask + 1)
        needed, found = {}, []
        for p in range(count):
            possible[digest(&wanted.rows, p) & mask] = True
            key = row_bytes(&wanted.rows, p)
            needed[key] = needed.get(key, 0) + 1
            PyErr_CheckSignals()
        for p in range(self.rows.count - 1, -1, -1):
            if not missing:
                break
            if possible[digest(&self.rows, p) & mask]:
                key = row_bytes(&self.rows, p)
                if needed.get(key):
                    needed[key] -= 1
                    missing -= 1
                    found.append(p)
                PyErr_CheckSignals()
        if missing:
            raise NeuralNetworkError(
                "Can't forget a pattern that was never trained, or more often than it was")
        return found[::-1]


cdef class Numbers(Rows):
    """One float64 a row."""

    cdef Rows blank(self):
        return Numbers.__new__(Numbers)

    @staticmethod
    cdef Numbers unset(Py_ssize_t count):
        cdef Rows template = Numbers.__new__(Numbers)
        template.rows = BitRows(NULL, 0, 64, 1)
        return template.allocate(count, count)

    @staticmethod
    cdef Numbers same(double value, Py_ssize_t count):
        cdef Numbers new = Numbers.unset(count)
        cdef double* values = <double*>new.rows.bits
        cdef Py_ssize_t k
        for k in range(count):
            values[k] = value
        return new

    @staticmethod
    cdef Numbers of(values):
        cdef Numbers new = Numbers.unset(len(values))
        new.array()[:] = values
        return new

    def array(self):
        """A view."""
        return octets(self).view(np.float64).reshape(-1)


cdef cnp.ndarray octets(Rows rows):
    """With the padding."""
    cdef Py_ssize_t start = rows.rows.bits - <uint64_t*>data(rows.buffer.array)
    words = rows.buffer.array[start:start + rows.rows.count * rows.rows.stride]
    return words.view(np.uint8).reshape(rows.rows.count, 8 * rows.rows.stride)


cdef int copy_into(Rows target, Py_ssize_t start, Rows source) except -1:
    cdef Py_ssize_t count = source.rows.count, stride = source.rows.stride
    if stream_ns(count * stride) < limits.brief:
        memcpy(target.rows.bits + start * stride, source.rows.bits, 8 * count * stride)
    else:
        copy_rows(octets(target.view(start, count)), octets(source))
    return 0


cdef inline uint64_t digest(const BitRows* rows, Py_ssize_t row) noexcept:
    cdef const uint64_t* words = rows.bits + row * rows.stride
    cdef uint64_t total = 0
    cdef Py_ssize_t w
    for w in range(rows.stride):
        total += words[w]
    return (total ^ total >> 32) * 0x9E3779B97F4A7C15ULL >> 24


cdef inline bytes row_bytes(const BitRows* rows, Py_ssize_t row):
    return (<char*>(rows.bits + row * rows.stride))[:ceil_div(rows.size, 8)]
