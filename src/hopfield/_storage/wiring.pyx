"""Which neurons feed which: those of neuron j are sources[starts[j]:starts[j + 1]], ascending."""

cimport cython
cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t, uint64_t

from hopfield._bits cimport Patterns
from hopfield._buffers cimport data
from hopfield._kernels.dispatch cimport kernels
from hopfield._kernels.lanes cimport Columns
from hopfield._kernels.table cimport ceil_div, line_aligned
from hopfield._tuning cimport VALUES_AT_ONCE, connections_ns

import numpy as np

from hopfield._arrays import new_array
from hopfield._storage.weighted import combined
from hopfield._threads import split
from hopfield.errors import HopfieldException

cnp.import_array()


@cython.final
cdef class Wiring:

    def __init__(self, Py_ssize_t size, starts, sources):
        """Checks the arrays, which kernels trust from then on, and takes them over."""
        cdef Py_ssize_t j, e
        cdef bint ascending = True
        if not (len(starts) == size + 1 and starts[0] == 0 and starts[size] == len(sources)
                and (np.diff(starts) >= 0).all()):
            raise HopfieldException("The sparse matrix's index pointers are out of order or range")
        if len(sources) and not 0 <= sources.min() <= sources.max() < size:
            raise HopfieldException("The sparse matrix has indices out of range")
        self.size, self.starts = size, np.require(starts, np.int64, ["C", "A"])
        self.sources = np.require(sources, np.int32, ["C", "A"])
        cdef Columns columns = self.columns(None)
        with nogil:
            for j in range(size):
                for e in range(columns.starts[j] + 1, columns.starts[j + 1]):
                    ascending &= columns.sources[e - 1] < columns.sources[e]
        if not ascending:
            raise HopfieldException("The sparse matrix's indices are repeated or out of order")

    cdef Columns columns(self, cnp.ndarray values) noexcept:
        return Columns(self.size, <int64_t*>data(self.starts), <int32_t*>data(self.sources),
                       <double*>data(values), NULL)

    def __len__(self):
        return len(self.sources)

    @property
    def nbytes(self):
        return self.starts.nbytes + self.sources.nbytes

    def targets(self):
        return np.repeat(np.arange(self.size, dtype=np.int32), np.diff(self.starts))

    def find(self, Py_ssize_t source, Py_ssize_t target):
        """Where this connection is or would go, and whether it exists."""
        start, stop = self.starts[target], self.starts[target + 1]
        place = start + np.searchsorted(self.sources[start:stop], source)
        return int(place), bool(place < stop and self.sources[place] == source)

    def with_connection(self, Py_ssize_t source, Py_ssize_t target):
        sources = np.insert(self.sources, self.find(source, target)[0], source)
        return Wiring(self.size, self.starts + (np.arange(self.size + 1) > target), sources)

    def asymmetry(self, cnp.ndarray values, const double[::1] rounding):
        """The most by which two mirrored weights differ, in units of their columns' rounding.

        It is zero only if none differ at all. Going through the columns in order meets each
        one's mirrored entries in order too.
        """
        cdef Columns columns = self.columns(values)
        cdef int64_t[::1] cursors = self.starts[:self.size].copy()
        cdef Py_ssize_t j = 0, i, e, mirror, checked
        cdef double worst = 0, gap
        while j < self.size and worst <= 1:
            with nogil:
                checked = columns.starts[j]
                while j < self.size and columns.starts[j] - checked < VALUES_AT_ONCE:
                    for e in range(columns.starts[j], columns.starts[j + 1]):
                        i, gap = columns.sources[e], fabs(columns.values[e])
                        mirror = cursors[i]
                        while mirror < columns.starts[i + 1] and columns.sources[mirror] < j:
                            mirror += 1
                        cursors[i] = mirror
                        if mirror < columns.starts[i + 1] and columns.sources[mirror] == j:
                            gap = fabs(columns.values[e] - columns.values[mirror])
                        if gap:
                            worst = max(worst, gap / (rounding[i] + rounding[j]), 0.5)
                    j += 1
            PyErr_CheckSignals()
        return worst

    def weighted_products(self, terms):
        """The weight that a `Weighted` storage has on each connection."""
        cdef Patterns cues = terms.cues, targets = terms.targets
        cdef Py_ssize_t count = cues.rows.count, depth = ceil_div(count, 64)
        if not count:
            return np.zeros(len(self))
        cdef cnp.ndarray cue_bits = cues.by_neuron(False), result = new_array((len(self),))
        cdef cnp.ndarray target_bits = cue_bits if targets is cues else targets.by_neuron(False)
        cdef double[::1] strengths = np.pad(terms.strengths, (0, 64))
        cdef double shift = terms.shift, total = terms.strengths.sum()
        cdef bint equal = (terms.strengths == strengths[0]).all()
        # What the shift adds to the weights that leave a neuron, and to those that reach it.
        cdef double[::1] leaving = shift * combined(cues, terms.strengths) + shift * shift * total
        cdef double[::1] reaching = shift * combined(targets, terms.strengths)

        def task(Py_ssize_t first, Py_ssize_t last):
            cdef Columns columns = self.columns(None)
            cdef const uint64_t* x = <uint64_t*>line_aligned(data(cue_bits))
            cdef const uint64_t* y = <uint64_t*>line_aligned(data(target_bits))
            cdef uint64_t[::1] differing = np.empty(depth, np.uint64)
            cdef double* out = <double*>data(result)
            cdef double product
            cdef Py_ssize_t i, j, e, w
            with nogil:
                for j in range(first, last):
                    if equal:
                        kernels.count_agreements(&columns, x, y, count, j, j + 1, out)
                    for e in range(columns.starts[j], columns.starts[j + 1]):
                        i = columns.sources[e]
                        if equal:
                            product = strengths[0] * out[e]
                        else:
                            for w in range(depth):
                                differing[w] = x[i * depth + w] ^ y[j * depth + w]
                            product = total - 2 * kernels.sum_reals_unlike(
                                &strengths[0], &differing[0], -1, count)
                        out[e] = product + (leaving[i] + reaching[j]) if i != j else 0

        split(task, self.size, connections_ns(len(self), count * (1 if equal else 20)))
        return result
