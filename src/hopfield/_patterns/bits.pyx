"""A list of patterns, one bit a neuron."""

cimport cython
cimport numpy as cnp
from libc.stdint cimport int8_t, uint64_t

from hopfield._kernels.dispatch cimport kernels
from hopfield._kernels.table cimport LINE_WORDS, BitRows, ceil_div, line_aligned
from hopfield._patterns.inputs cimport as_rows, read_array, refuse_mixture, to_states
from hopfield._patterns.rows cimport Rows, some_rows
from hopfield._patterns.spins cimport int_spins
from hopfield._system.buffers cimport data, new_vector, row_count
from hopfield._system.tuning cimport VALUES_AT_ONCE, bytewise_ns, check_ns, limits, transpose_ns

from hopfield._system.machine import require_memory
from hopfield._system.threads import split

cnp.import_array()


cdef Patterns new_patterns(Py_ssize_t size, Py_ssize_t count):
    cdef Patterns template = Patterns.__new__(Patterns)
    cdef Py_ssize_t lines = ceil_div(size, 64 * LINE_WORDS)
    # An odd stride spreads a column of lines over all the cache's sets.
    template.rows = BitRows(NULL, 0, size, LINE_WORDS * (lines | 1 if lines >= 8 else lines))
    return template.allocate(count, count)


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


@cython.final
cdef class Patterns(Rows):

    cdef Rows blank(self):
        return Patterns.__new__(Patterns)

    @staticmethod
    def empty(Py_ssize_t size):
        return new_patterns(size, 0)

    @staticmethod
    def read(patterns, Py_ssize_t size, error, str verb):
        """Check and pack a user's patterns, a few at a time so that no large copy is made."""
        cdef cnp.ndarray values = as_rows(read_array(patterns, error), size, error, verb)
        cdef Py_ssize_t count = row_count(values)
        cdef Py_ssize_t rows = max(1, <Py_ssize_t>VALUES_AT_ONCE // size)
        cdef Patterns packed = new_patterns(size, count)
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

    @property
    def size(self):
        return self.rows.size

    cdef cnp.ndarray by_neuron(self, bint side_by_side, bint threaded=True):
        """The bits as the `transpose` kernel lays them out, from the first aligned address on."""
        cdef Py_ssize_t size = self.rows.size
        cdef cnp.npy_intp length = 64 * ceil_div(size, 64) * ceil_div(self.rows.count, 64) + 16
        cdef cnp.ndarray out = new_vector(length, cnp.NPY_UINT64)

        def task(Py_ssize_t first, Py_ssize_t last):
            cdef uint64_t* words = <uint64_t*>line_aligned(data(out))
            with nogil:
                kernels.transpose(&self.rows, first, last, side_by_side, words)

        split(task, ceil_div(size, 64 * LINE_WORDS), threaded * transpose_ns(length))
        return out
