"""Which neurons feed which: those of neuron j are sources[starts[j]:starts[j + 1]], ascending."""

cimport cython
cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t, uint64_t

from hopfield._kernels.dispatch cimport kernels
from hopfield._kernels.lanes cimport Columns
from hopfield._kernels.table cimport ceil_div, line_aligned
from hopfield._patterns.bits cimport Patterns
from hopfield._system.buffers cimport data
from hopfield._system.tuning cimport VALUES_AT_ONCE, connections_ns

import numpy as np

from hopfield._system.arrays import new_array
from hopfield._system.threads import split
from hopfield.errors import HopfieldException

cnp.import_array()


@cython.final
cdef class Wiring:

    def __init__(self, Py_ssize_t size, starts, sources):
        """Checks the arrays, which kernels trust from then on, and takes them over."""
        cdef Py_ssize_t j, e
        cdef bint ascending = True
        if not (len(starts) == size + 1 and starts[0] == 0 and starts[size] == len(sources)
                and (starts[:size] <= starts[1:]).all()):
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

    @staticmethod
    def of_nonzeros(matrix):
        """The connections of an N x N array."""
        at_once, counts, sources = max(1, VALUES_AT_ONCE // len(matrix)), [[0]], []
        for left in range(0, len(matrix), at_once):
            connected = np.ascontiguousarray((matrix[:, left:left + at_once] != 0).T)
            counts.append(connected.sum(1))
            sources.append((np.flatnonzero(connected) % len(matrix)).astype(np.int32))
        return Wiring(len(matrix), np.concatenate(counts).cumsum(), np.concatenate(sources))

    cdef Columns columns(self, cnp.ndarray values) noexcept:
        return Columns(self.size, <int64_t*>data(self.starts), <int32_t*>data(self.sources),
                       <double*>data(values), NULL, False)

    def __len__(self):
        return len(self.sources)

    @property
    def nbytes(self):
        return self.starts.nbytes + self.sources.nbytes

    def targets(self):
        return np.repeat(np.arange(self.size, dtype=np.int32), np.diff(self.starts))

    def entries(self, places):
        """The rows and columns of the connections at these places."""
        return self.sources[places], np.searchsorted(self.starts, places, "right") - 1

    def find(self, Py_ssize_t source, Py_ssize_t target):
        """Where this connection is or would go, and whether it exists."""
        start, stop = self.starts[target], self.starts[target + 1]
        place = start + np.searchsorted(self.sources[start:stop], source)
        return int(place), bool(place < stop and self.sources[place] == source)

    def connecting(self, Py_ssize_t source, Py_ssize_t target, *values):
        """A wiring that has this connection, its place, and copies of the values to suit."""
        place, exists = self.find(source, target)
        if exists:
            return self, place, [array.copy() for array in values]
        starts = self.starts + (np.arange(self.size + 1) > target)
        wiring = Wiring(self.size, starts, np.insert(self.sources, place, source))
        return wiring, place, [np.insert(array, place, 0) for array in values]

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
        if not len(terms.cues):
            return np.zeros(len(self))
        cdef Products products = Products(self, terms)
        split(products.write, self.size,
              connections_ns(len(self), products.count * (1 if products.equal else 20)))
        return products.result


@cython.final
@cython.internal
cdef class Products:
    cdef Wiring wiring
    cdef Columns columns
    cdef Py_ssize_t count, depth
    cdef cnp.ndarray cue_bits, target_bits, result
    cdef double[::1] strengths
    cdef bint equal  # the strengths are
    cdef double dust
    # What a weight has if its neurons always agree, by the one it leaves and the one it reaches.
    cdef double[::1] leaving, reaching

    def __init__(self, Wiring wiring, terms):
        cdef Patterns cues = terms.cues, targets = terms.targets
        strengths = terms.strengths.array()
        self.wiring, self.result = wiring, new_array((len(wiring),))
        self.columns = wiring.columns(self.result)
        self.count, self.depth = len(cues), ceil_div(len(cues), 64)
        self.cue_bits = cues.by_neuron(False)
        self.target_bits = self.cue_bits if targets is cues else targets.by_neuron(False)
        self.strengths, self.equal = np.pad(strengths, (0, 64)), (strengths == strengths[0]).all()
        self.leaving, self.reaching = np.add(terms.offsets(), strengths.sum() / 2)
        self.dust = terms.dust()

    def write(self, Py_ssize_t first, Py_ssize_t last):
        """A block of neurons take their inputs in pieces, whose sources' bits then stay cached."""
        cdef uint64_t[::1] space = np.empty(self.depth, np.uint64)
        cdef Py_ssize_t pieces = 1 + min(
            self.cue_bits.nbytes >> 18, len(self.wiring) // self.wiring.size // 64)
        cdef Py_ssize_t block, piece, j, start, n
        with nogil:
            for block in range(ceil_div(last - first, 256)):
                for piece in range(pieces):
                    for j in range(first + 256 * block, min(last, first + 256 * block + 256)):
                        start = self.columns.starts[j]
                        n = self.columns.starts[j + 1] - start
                        self.write_inputs(j, start + n * piece // pieces,
                                          start + n * (piece + 1) // pieces, &space[0])

    cdef void write_inputs(self, Py_ssize_t j, Py_ssize_t start, Py_ssize_t stop,
                           uint64_t* differing) noexcept nogil:
        cdef Py_ssize_t e, w, depth = self.depth
        cdef const uint64_t* cues = <uint64_t*>line_aligned(data(self.cue_bits))
        cdef const uint64_t* own = <uint64_t*>line_aligned(data(self.target_bits)) + j * depth
        cdef const int32_t* sources = self.columns.sources
        cdef const double* leaving = &self.leaving[0]
        cdef double* out = <double*>data(self.result)
        cdef double loss = 2 * self.strengths[0] if self.equal else 2, reaching = self.reaching[j]
        cdef double weight, dust = self.dust
        if self.equal:
            kernels.count_unlike(own, cues, sources + start, stop - start, depth, out + start)
        else:
            for e in range(start, stop):
                for w in range(depth):
                    differing[w] = cues[sources[e] * depth + w] ^ own[w]
                out[e] = kernels.sum_reals_unlike(&self.strengths[0], differing, -1, self.count)
        for e in range(start, stop):
            weight = (leaving[sources[e]] + reaching) - loss * out[e]
            out[e] = 0 if sources[e] == j or fabs(weight) < dust else weight
