"""An immutable list of patterns, one bit a neuron, with amortised O(N) appending."""

cimport cython
cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int8_t, uint8_t, uint64_t
from libc.string cimport memcpy

from hopfield._buffers cimport data, new_vector, row_count
from hopfield._inputs cimport as_rows, read_array, refuse_mixture, to_states
from hopfield._kernels.dispatch cimport kernels
from hopfield._kernels.table cimport LINE_WORDS, BitRows, ceil_div, line_aligned
from hopfield._spins cimport int_spins
from hopfield._tuning cimport VALUES_AT_ONCE, bytewise_ns, check_ns, limits, stream_ns, transpose_ns

import numpy as np

from hopfield._arrays import copy_rows
from hopfield._machine import require_memory
from hopfield._threads import split

cnp.import_array()


cdef class Buffer:
    """Memory that successive lists share, each seeing only its own rows."""


cdef Patterns allocate(Py_ssize_t size, Py_ssize_t count, Py_ssize_t capacity):
    cdef Py_ssize_t lines = ceil_div(size, 64 * LINE_WORDS)
    # An odd stride spreads a column of lines over all the cache's sets.
    cdef Py_ssize_t stride = LINE_WORDS * (lines | 1 if lines >= 8 else lines)
    if <double>count * stride > <double>VALUES_AT_ONCE:
        require_memory(<object>count * stride * 8, f"{count} patterns of size {size}")
    cdef Buffer buffer = Buffer.__new__(Buffer)
    buffer.array = new_vector(capacity * stride + LINE_WORDS, cnp.NPY_UINT64)
    cdef uint64_t* bits = <uint64_t*>line_aligned(data(buffer.array))
    buffer.used, buffer.end = bits + count * stride, bits + capacity * stride
    cdef Patterns patterns = Patterns.__new__(Patterns)
    patterns.rows, patterns.buffer = BitRows(bits, count, size, stride), buffer
    return patterns


cdef int copy_into(Patterns target, Py_ssize_t start, Patterns source) except -1:
    cdef Py_ssize_t count = source.rows.count, stride = source.rows.stride
    if stream_ns(count * stride) < limits.brief:
        memcpy(target.rows.bits + start * stride, source.rows.bits, 8 * count * stride)
    else:
        copy_rows(target.view(start, count).octets(), source.octets())
    return 0


cdef int pack_into(Patterns target, Py_ssize_t start, cnp.ndarray values, object error,
                   int* seen) except -1:
    cdef cnp.ndarray states = to_states(values, error, seen)
    cdef BitRows part = some_rows(&target.rows, start, start + row_count(states))
    cdef const int8_t* source = <int8_t*>data(states)
    if check_ns(part.count * part.size) < limits.brief:
        kernels.pack(source, &part)
    else:
        with nogil:
            kernels.pack(source, &part)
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


@cython.final
cdef class Patterns:

    @staticmethod
    def empty(Py_ssize_t size):
        return allocate(size, 0, 0)

    @staticmethod
    def read(patterns, Py_ssize_t size, error, str verb):
        """Check and pack a user's patterns, a few at a time so that no large copy is made."""
        cdef cnp.ndarray values = as_rows(read_array(patterns, error), size, error, verb)
        cdef Py_ssize_t count = row_count(values)
        cdef Py_ssize_t rows = max(1, <Py_ssize_t>VALUES_AT_ONCE // size)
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

        split(task, count, check_ns(values.nbytes))
        for found in flags:  # two spellings may have turned up in different pieces
            seen |= found
        refuse_mixture(seen, error)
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
            cdef BitRows part = some_rows(&self.rows, start, stop)
            cdef int8_t* states = <int8_t*>data(out) + start * part.size
            with nogil:
                kernels.unpack(&part, states)

        if shape[0] * shape[1] > VALUES_AT_ONCE:
            require_memory(out.nbytes, "The unpacked patterns")
        split(task, self.rows.count, bytewise_ns(shape[0] * shape[1]))
        return out

    def to_spins(self):
        return int_spins(self.to_bools())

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
        return Patterns.from_bytes(self.to_bytes()[indices], self.rows.size)

    def without(self, indices):
        """All but the rows at these ascending indices. Dropping the newest seldom copies."""
        cdef Py_ssize_t left = self.rows.count - len(indices), start = 0, done = 0, stop
        if indices[0] == left and 2 * left * self.rows.stride > self.buffer.end - self.rows.bits:
            return self.view(0, left)
        cdef Patterns rest = allocate(self.rows.size, left, left + min(left // 8 + 1, len(indices)))
        for stop in (*indices, self.rows.count):
            copy_into(rest, done, self.view(start, stop - start))
            start, done = stop + 1, done + stop - start
        return rest

    def find_latest(self, Patterns wanted):
        """The ascending indices of a latest occurrence for each wanted row that has one left."""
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
        return found[::-1]

    cdef cnp.ndarray by_neuron(self, bint side_by_side, bint threaded=True):
        """The bits as the `transpose` kernel lays them out, from the first aligned address on."""
        cdef Py_ssize_t size = self.rows.size
        cdef cnp.npy_intp length = 64 * ceil_div(size, 64) * ceil_div(self.rows.count, 64) + 8
        cdef cnp.ndarray out = new_vector(length, cnp.NPY_UINT64)

        def task(Py_ssize_t first, Py_ssize_t last):
            cdef uint64_t* words = <uint64_t*>line_aligned(data(out))
            with nogil:
                kernels.transpose(&self.rows, first, last, side_by_side, words)

        split(task, ceil_div(size, 64 * LINE_WORDS), threaded * transpose_ns(length))
        return out

    cdef Patterns view(self, Py_ssize_t start, Py_ssize_t count):
        cdef Patterns patterns = Patterns.__new__(Patterns)
        patterns.rows, patterns.buffer = some_rows(&self.rows, start, start + count), self.buffer
        return patterns
