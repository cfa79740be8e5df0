"""A weight matrix rounded to a byte a weight, so that estimates can follow flips cheaply.

A byte is the weight in units, plus 128. In each block of a row, the first half's bytes alternate
with the second half's, so that masks and shifts can widen them.
"""

cimport cython
cimport numpy as cnp
from libc.math cimport ceil
from libc.stdint cimport int32_t, uint16_t

from hopfield._kernels.dispatch cimport kernels
from hopfield._kernels.table cimport SKETCH_BLOCK, ceil_div, line_aligned, round_up
from hopfield._system.buffers cimport check, data

import numpy as np

from hopfield._system.arrays import new_array
from hopfield._system.threads import split

cnp.import_array()


cdef Sketch sketch_of(object source, RowWriter write, Py_ssize_t size, bint whole, double row_ns):
    """The unit is guessed from a few rows, and all are drawn again if it proves too small.

    `whole` weights get a whole unit, so that the sums stay exact where the bytes are.
    """
    cdef Sketch sketch = Sketch.__new__(Sketch)
    cdef double wanted
    sketch.rows = new_array((size * round_up(size, SKETCH_BLOCK) + 64,), np.int8)
    sketch.size, sketch.unit = size, 0
    wanted = (1.2 if whole else 1.6) * sketch.draw(source, write, 1 + size // 16, row_ns) / 127
    while not sketch.unit or sketch.peak > 127 * sketch.unit:
        sketch.unit = max(ceil(wanted), 1) if whole else max(wanted, 1e-300)
        wanted = sketch.draw(source, write, 1, row_ns) / 126
    sketch.peak += sketch.error
    return sketch


cdef void interleave(const int32_t* row, Py_ssize_t n, uint16_t* pairs) noexcept nogil:
    cdef Py_ssize_t block, j, half = SKETCH_BLOCK // 2
    for block in range(n // SKETCH_BLOCK):
        for j in range(half):
            pairs[block * half + j] = (row[2 * block * half + j] + 128
                                       | row[(2 * block + 1) * half + j] + 128 << 8)


@cython.final
cdef class Sketch:

    cdef double draw(self, object source, RowWriter write, Py_ssize_t step,
                     double row_ns) except -1:
        """Draw each `step`-th row that the unit suits, and return the peak."""
        cdef Py_ssize_t size = self.size, stride = round_up(size, SKETCH_BLOCK)
        found = []

        def task(Py_ssize_t start, Py_ssize_t stop):
            cdef double[::1] row = np.zeros(stride)
            cdef int32_t[::1] whole = np.empty(stride, np.int32)
            cdef uint16_t* pairs = <uint16_t*>line_aligned(data(self.rows))
            cdef void* owner = <void*>source
            cdef double peak = 0, error = 0, left = 0
            cdef Py_ssize_t i, n = stride
            with nogil:
                for i in range(start, stop):
                    left = write(owner, i * step, &row[0])
                    if left < 0:
                        break
                    row[i * step] = 0
                    peak = max(peak, kernels.peak(&row[0], n))
                    if self.unit and peak <= 127 * self.unit:
                        kernels.round_off(&row[0], n, self.unit, &whole[0])
                        error = max(error, left + kernels.peak(&row[0], n))
                        interleave(&whole[0], n, pairs + i * n // 2)
            check(-(left < 0))
            found.append((peak, error))

        split(task, ceil_div(size, step), ceil_div(size, step) * row_ns)
        self.peak, self.error = np.max(found, axis=0)
        return self.peak
