"""An immutable list of patterns, one bit a neuron, with amortised O(N) appending."""

cimport cython
cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int8_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcmp, memcpy

from hopfield._calls cimport BRIEF, check, data
from hopfield._inputs cimport row_count, shaped, to_states
from hopfield._kernels.dispatch cimport kernels
from hopfield._kernels.table cimport LINE_WORDS, BitRows, ceil_div, line_aligned

import numpy as np

from hopfield._arrays import copy_rows
from hopfield._spins import to_spins
from hopfield._threads import split

cnp.import_array()

cdef Py_ssize_t VALUES_AT_ONCE = 1 << 22


cdef class Buffer:
    """Memory that successive lists share, each seeing only its own rows."""


cdef Patterns allocate(Py_ssize_t size, Py_ssize_t count, Py_ssize_t capacity):
    cdef Py_ssize_t lines = ceil_div(size, 64 * LINE_WORDS)
    # An odd stride spreads a column of lines over all the cache's sets.
    cdef Py_ssize_t stride = LINE_WORDS * (lines | 1 if lines >= 8 else lines)
    if <double>capacity * stride > 2.0 ** 59:
        raise MemoryError(f"{count} patterns of size {size} cannot fit in memory")
    cdef cnp.npy_intp words = capacity * stride + LINE_WORDS
    cdef Buffer buffer = Buffer.__new__(Buffer)
    buffer.array = cnp.PyArray_EMPTY(1, &words, cnp.NPY_UINT64, 0)
    cdef uint64_t* bits = <uint64_t*>line_aligned(data(buffer.array))
    buffer.used, buffer.end = bits + count * stride, bits + capacity * stride
    cdef Patterns patterns = Patterns.__new__(Patterns)
    patterns.rows, patterns.buffer = BitRows(bits, count, size, stride), buffer
    return patterns


cdef int copy_into(Patterns target, Py_ssize_t start, Patterns source) except -1:
    cdef Py_ssize_t count = source.rows.count, stride = source.rows.stride
    if count * stride < BRIEF:
        memcpy(target.rows.bits + start * stride, source.rows.bits, 8 * count * stride)
    else:
        copy_rows(target.view(start, count).octets(), source.octets())
    return 0


cdef int pack_into(Patterns target, Py_ssize_t start, cnp.ndarray values, object error,
                   int* seen) except -1:
    cdef cnp.ndarray states = to_states(values, error, seen)
    cdef BitRows part = target.part(start, start + row_count(states))
    cdef const int8_t* source = <int8_t*>data(states)
    if part.count * part.stride < BRIEF:
        kernels.pack(source, &part)
    else:
        with nogil:
            kernels.pack(source, &part)
    return 0


@cython.final
cdef class Patterns:

    @staticmethod
    def empty(Py_ssize_t size):
        return allocate(size, 0, 0)

    @staticmethod
    def read(patterns, Py_ssize_t size, error, str verb):
        """Check and pack a user's patterns, a few at a time so that no large copy is made."""
        cdef cnp.ndarray values = shaped(patterns, size, error, verb)
        cdef Py_ssize_t count = row_count(values), rows = max(1, VALUES_AT_ONCE // size)
        cdef Patterns packed = allocate(size, count, count)
        cdef int seen = 0
        if count <= rows:
            pack_into(packed, 0, values, error, &seen)
            return packed
        flags = []

        def task(start, stop):
            cdef int seen = 0
            for top in range(start, stop, rows):
                pack_into(packed, top, values[top:min(stop, top + rows)], error, &seen)
            flags.append(seen)

        split(task, count, 0.05 * values.nbytes)
        for found in flags:  # 0 and -1 may have turned up in different pieces
            seen |= found
        to_states(values[:0], error, &seen)
        return packed

    @staticmethod
    def from_bytes(cnp.ndarray octets, Py_ssize_t size):
        """The inverse of `to_bytes`."""
        cdef Patterns packed = allocate(size, len(octets), len(octets))
        rows, width = packed.octets(), octets.shape[1]
        rows[:, width:] = 0
        copy_rows(rows[:, :width], octets)
        return packed

    def to_bytes(self):
        """As np.packbits(patterns, axis=1, bitorder="little") gives them."""
        return self.octets()[:, :ceil_div(self.rows.size, 8)]

    def octets(self):
        cdef Py_ssize_t start = self.rows.bits - <uint64_t*>data(self.buffer.array)
        words = self.buffer.array[start:start + self.rows.count * self.rows.stride]
        return words.view(np.uint8).reshape(self.rows.count, 8 * self.rows.stride)

    def to_bools(self):
        cdef cnp.npy_intp shape[2]
        shape[0], shape[1] = self.rows.count, self.rows.size
        cdef cnp.ndarray out = cnp.PyArray_EMPTY(2, shape, cnp.NPY_BOOL, 0)

        def task(Py_ssize_t start, Py_ssize_t stop):
            cdef BitRows part = self.part(start, stop)
            cdef int8_t* states = <int8_t*>data(out) + start * part.size
            with nogil:
                kernels.unpack(&part, states)

        split(task, self.rows.count, 0.1 * shape[0] * shape[1])
        return out

    def to_spins(self):
        return to_spins(self.to_bools())

    def __len__(self):
        return self.rows.count

    @property
    def size(self):
        return self.rows.size

    @property
    def nbytes(self):
        return self.buffer.array.nbytes

    def __getitem__(self, slice span):
        start, stop, _ = span.indices(self.rows.count)
        return self.view(start, max(0, stop - start))

    def __add__(self, Patterns other):
        cdef Py_ssize_t count = self.rows.count, total = count + other.rows.count
        cdef Py_ssize_t stride = self.rows.stride
        cdef Patterns joined
        if count == 0:
            return other
        if (self.buffer.used == self.rows.bits + count * stride
                and total * stride <= self.buffer.end - self.rows.bits):
            self.buffer.used = self.rows.bits + total * stride  # claimed under the GIL
            joined = self.view(0, total)
        else:
            joined = allocate(self.rows.size, total, max(total, count + count // 2))
            copy_into(joined, 0, self)
        copy_into(joined, count, other)
        return joined

    def select(self, indices):
        cdef Patterns chosen = allocate(self.rows.size, len(indices), len(indices))
        cdef Py_ssize_t row, index
        for row, index in enumerate(indices):
            copy_into(chosen, row, self.view(index, 1))
        return chosen

    def without(self, indices):
        """All but the rows at these ascending indices."""
        cdef Py_ssize_t count = self.rows.count, start = 0, done = 0, stop
        cdef Patterns rest = allocate(self.rows.size, count - len(indices), count)
        for stop in (*indices, count):
            copy_into(rest, done, self.view(start, stop - start))
            start, done = stop + 1, done + stop - start
        return rest

    def find_latest(self, Patterns wanted):
        """The ascending indices of a latest occurrence for each wanted row that has one left."""
        cdef Py_ssize_t row, p, stride = self.rows.stride
        found = set()
        for row in range(wanted.rows.count):
            for p in range(self.rows.count - 1, -1, -1):
                if (memcmp(self.rows.bits + p * stride, wanted.rows.bits + row * stride,
                           8 * stride) == 0 and p not in found):
                    found.add(p)
                    break
            PyErr_CheckSignals()
        return sorted(found)

    def overlaps(self, cnp.ndarray states, double divisor=1):
        """Each state's dot product with each pattern, over `divisor`."""
        cdef Py_ssize_t cues = row_count(states), count = self.rows.count, size = self.rows.size
        cdef cnp.npy_intp shape[2]
        cdef int ndim = cnp.PyArray_NDIM(states)
        shape[0], shape[1] = cues, count
        cdef cnp.ndarray out = cnp.PyArray_EMPTY(ndim, &shape[2 - ndim], cnp.NPY_DOUBLE, 0)
        cdef double cost = cues * self.overlap_cost()
        if cost < BRIEF:
            check(self.overlaps_into(
                <int8_t*>data(states), cues, 0, count, divisor, <double*>data(out)))
            return out

        def task(Py_ssize_t top, Py_ssize_t bottom, Py_ssize_t start, Py_ssize_t stop):
            cdef const int8_t* source = <int8_t*>data(states) + top * size
            cdef double* target = <double*>data(out) + top * count
            cdef int status
            with nogil:
                status = self.overlaps_into(source, bottom - top, start, stop, divisor, target)
            check(status)

        if cues > 8:
            split(lambda top, bottom: task(top, bottom, 0, count), cues, cost)
        else:
            split(lambda start, stop: task(0, cues, start, stop), count, cost)
        return out

    cdef double overlap_cost(self) noexcept nogil:
        return 0.05 * self.rows.size + self.rows.count * (1 + 0.1 * self.rows.stride)

    cdef int overlaps_into(self, const int8_t* states, Py_ssize_t count, Py_ssize_t start,
                           Py_ssize_t stop, double divisor, double* out) noexcept nogil:
        """Fill columns start to stop of `out`, a row for each of `count` states."""
        cdef BitRows part = self.part(start, stop)
        cdef Probe probe = new_probe(&part, count)
        cdef Py_ssize_t top = 0, b, p
        if probe.memory == NULL:
            return -1
        while top < count:
            measure(&probe, states + top * part.size, count - top)
            for b in range(probe.cues.count):
                for p in range(part.count):
                    out[(top + b) * self.rows.count + start + p] = (
                        probe.overlaps[b * part.count + p] / divisor)
            top += probe.capacity
        free(probe.memory)
        return 0

    cdef cnp.ndarray by_neuron(self, bint side_by_side):
        """The bits as the `transpose` kernel lays them out, from the first aligned address on."""
        cdef Py_ssize_t size = self.rows.size
        cdef cnp.npy_intp length = 64 * ceil_div(size, 64) * ceil_div(self.rows.count, 64) + 8
        cdef cnp.ndarray out = cnp.PyArray_EMPTY(1, &length, cnp.NPY_UINT64, 0)

        def task(Py_ssize_t first, Py_ssize_t last):
            cdef uint64_t* words = <uint64_t*>line_aligned(data(out))
            with nogil:
                kernels.transpose(&self.rows, first, last, words, side_by_side)

        split(task, ceil_div(size, 64 * LINE_WORDS), 2.0 * length)
        return out

    cdef Patterns view(self, Py_ssize_t start, Py_ssize_t count):
        cdef Patterns patterns = Patterns.__new__(Patterns)
        patterns.rows, patterns.buffer = self.part(start, start + count), self.buffer
        return patterns

    cdef BitRows part(self, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        return BitRows(self.rows.bits + start * self.rows.stride, stop - start, self.rows.size,
                       self.rows.stride)
