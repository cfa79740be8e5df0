"""The patterns, less their centre, at one byte a value: enough to bound their similarities.

Only whole blocks are screened, so a screen is appended to and never changed.
"""

cimport cython
cimport numpy as cnp
from libc.math cimport rint
from libc.stdint cimport INT32_MAX, int32_t, uint8_t
from libc.string cimport memset

from hopfield._continuous.exemplars cimport Exemplars, normalizer
from hopfield._kernels.continuous cimport BLOCK, BlockNotes, ByteCue, Quantised, block_bytes
from hopfield._kernels.dispatch cimport kernels
from hopfield._patterns.rows cimport Rows
from hopfield._system.buffers cimport data
from hopfield._system.tuning cimport convert_ns, paths

import numpy as np

from hopfield._system.threads import split

cnp.import_array()

cdef double ROOM = 2.0 ** 20  # how far values may be from the unit, for float32 to hold squares
cdef double LEAST_SCALE = 2.0 ** -60


cdef inline int cue_levels(Py_ssize_t size) noexcept nogil:
    """As many as keep the products within int32, less one for rounding the zero."""
    return min(255, INT32_MAX // 127 // size) - 1


cpdef Screen screen_of(Exemplars exemplars):
    """Brings the cached one up to date. The centre is chosen again whenever the patterns double."""
    cdef Screen screen = exemplars.screen
    cdef Py_ssize_t count = exemplars.values.rows.count, size = exemplars.size
    if (screen is None or count > 2 * screen.fitted
            or not 1 / ROOM < exemplars.largest * screen.unit < ROOM and exemplars.largest):
        screen = Screen(exemplars)
    # Short rows are not worth the notes' memory, which the promise of half the data bounds.
    cdef bint worthwhile = 2 * (block_bytes(size) + <Py_ssize_t>sizeof(BlockNotes)) <= (
        BLOCK * size * exemplars.width * 0.9) and cue_levels(size) > 2
    if worthwhile and paths.screen and screen.blocks.rows.count < count // BLOCK:
        screen = screen.extended(exemplars)
    exemplars.screen = screen
    return screen


@cython.final
cdef class Screen:

    def __init__(self, Exemplars exemplars):
        """With no blocks."""
        self.size, self.fitted = exemplars.size, len(exemplars)
        self.blocks = Rows.of_bytes(block_bytes(self.size) + sizeof(BlockNotes))
        self.unit = normalizer(exemplars.largest)
        sample = exemplars.array()[::1 + self.fitted // 64]
        # The median, since one far pattern would draw the mean away from all the others.
        self.centre = np.multiply(
            np.sort(sample, axis=0)[len(sample) // 2], self.unit, dtype=np.float64)

    cdef Screen holding(self, Rows blocks):
        cdef Screen new = Screen.__new__(Screen)
        new.size, new.fitted, new.unit, new.centre = self.size, self.fitted, self.unit, self.centre
        new.blocks = blocks
        return new

    @property
    def nbytes(self):
        return self.blocks.nbytes + self.centre.nbytes

    def first(self, Py_ssize_t count):
        """Only so many blocks; None if that would hold on to much more memory."""
        cdef Rows kept = self.blocks[:count]
        return self.holding(kept) if 2 * count * BLOCK >= self.fitted else None

    def extended(self, Exemplars exemplars):
        cdef Py_ssize_t done = len(self.blocks), count = len(exemplars) // BLOCK - done
        cdef Rows new = self.blocks.unwritten(count)

        def task(Py_ssize_t start, Py_ssize_t stop):
            cdef double[::1] values = np.empty(self.size)
            cdef int32_t[::1] whole = np.empty(self.size, np.int32)
            cdef Exemplars source = exemplars
            cdef Py_ssize_t k
            with nogil:
                for k in range(start, stop):
                    self.fill(source, (done + k) * BLOCK,
                              <uint8_t*>(new.rows.bits + k * new.rows.stride), &values[0],
                              &whole[0])

        split(task, count, convert_ns(count * BLOCK * self.size))
        return self.holding(self.blocks + new)

    cdef void fill(self, Exemplars exemplars, Py_ssize_t first, uint8_t* block, double* values,
                   int32_t* whole) noexcept nogil:
        cdef BlockNotes* notes = <BlockNotes*>(block + block_bytes(self.size))
        cdef const double* centre = <double*>data(self.centre)
        cdef Py_ssize_t p, j, size = self.size
        cdef Quantised rounded
        memset(block, 0, block_bytes(size))
        for p in range(BLOCK):
            exemplars.load(first + p, self.unit, values)
            for j in range(size):
                values[j] -= centre[j]
            notes.scale[p] = max(kernels.peak(values, size) / 127, LEAST_SCALE)
            rounded = kernels.quantise(values, size, notes.scale[p], whole)
            notes.error[p], notes.square[p] = rounded.error, rounded.square
            notes.total[p] = <int32_t>rounded.total
            for j in range(size):
                block[(j >> 2) * 4 * BLOCK + 4 * p + (j & 3)] = <uint8_t>whole[j]

    cdef bint round_cue(self, const double* cue, const uint8_t* known, double unit, double* values,
                        int32_t* whole, ByteCue* out) noexcept nogil:
        """Fill `out`, whose arrays and kind are set. False if the cue is too far away for that."""
        cdef const double* centre = <double*>data(self.centre)
        cdef Py_ssize_t j, size = self.size
        cdef double low = 0, high = 0
        for j in range(size):
            values[j] = cue[j] * unit - (centre[j] if out.euclidean else 0)
            if known != NULL and not known[j]:
                values[j] = 0
            low, high = min(low, values[j]), max(high, values[j])
        cdef bint near = high - low < ROOM
        if not near:
            memset(values, 0, 8 * size)
            low = high = 0
        out.scale = max((high - low) / cue_levels(size), LEAST_SCALE)
        out.zero = <int32_t>rint(-low / out.scale + 0.49)
        cdef Quantised rounded = kernels.quantise(values, size, out.scale, whole)
        out.error, out.square = rounded.error, rounded.square
        for j in range(size):
            out.bytes[j] = whole[j] + out.zero
        if out.known != NULL:
            for j in range(size):
                out.known[j] = known[j]
        return near

    cdef void bound(self, const ByteCue* cues, Py_ssize_t count, Py_ssize_t first, Py_ssize_t last,
                    uint8_t* squares, Py_ssize_t stride, float* bounds) noexcept nogil:
        """For the blocks from `first` to `last`."""
        cdef Py_ssize_t k
        for k in range(first, last):
            kernels.bound_similarities(
                <uint8_t*>(self.blocks.rows.bits + k * self.blocks.rows.stride), self.size, cues,
                count, squares, stride, bounds + k * BLOCK)
