"""What all forms share: the synchronous step's driver, and the textbook's units."""

cimport numpy as cnp
from libc.math cimport fabs
from libc.stdint cimport int8_t, int32_t

from hopfield._inputs cimport read_states, row_count
from hopfield._kernels.dispatch cimport kernels
from hopfield._kernels.table cimport Step, line_aligned

import numpy as np

from hopfield._threads import split
from hopfield.errors import MatrixError

cnp.import_array()

ctypedef fused real:
    float
    double


def levels_for(const double[::1] bias, double scale):
    """What each neuron's s @ W must exceed under this bias."""
    levels = np.empty(len(bias))
    cdef double[::1] view = levels
    cdef Py_ssize_t j
    for j in range(bias.shape[0]):
        view[j] = level(bias[j], 0, scale)
    return levels


cdef void write_signs(const int8_t* states, Py_ssize_t n, real* signs) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        signs[i] = <int8_t>(2 * (states[i] > 0) - 1)


cdef void to_fields(double* sums, Py_ssize_t count, Py_ssize_t size, double scale,
                    const double* bias, const double* noise) noexcept nogil:
    """Scale and bias the sums in place. A tie becomes exactly zero, as `present` takes it."""
    cdef Py_ssize_t _row, j
    cdef double offset, tolerance, field
    for _row in range(count):
        if bias == NULL and noise == NULL:
            for j in range(size):
                sums[j] *= scale
        else:
            for j in range(size):
                offset = bias[j] if bias != NULL else 0
                tolerance = 8 * DBL_EPSILON * fabs(offset)
                tolerance += scale * TIE * noise[j] if noise != NULL else 0
                field = scale * sums[j] + offset
                sums[j] = 0 if fabs(field) <= tolerance else field
        sums += size


cdef class Form:
    """Couplings that never change, so that any number of threads can read them unlocked."""

    def present(self, patterns, cnp.ndarray levels):
        cdef cnp.ndarray cues = read_states(patterns, self.size, MatrixError, "present")
        cdef cnp.ndarray fired = cnp.PyArray_EMPTY(
            cnp.PyArray_NDIM(cues), cnp.PyArray_DIMS(cues), cnp.NPY_BOOL, 0)
        self.respond(cues, levels, fired)
        return fired

    def fields(self, cnp.ndarray states, double scale=1, cnp.ndarray bias=None):
        """scale * (s @ W) + bias"""
        cdef cnp.ndarray sums = cnp.PyArray_EMPTY(
            cnp.PyArray_NDIM(states), cnp.PyArray_DIMS(states), cnp.NPY_DOUBLE, 0)
        cdef Py_ssize_t count = row_count(states)
        self.respond(states, None, sums)
        if count * self.size < BRIEF:
            to_fields(<double*>data(sums), count, self.size, scale, <double*>data(bias), self.noise)
            return sums

        def task(Py_ssize_t start, Py_ssize_t stop):
            cdef double* first = <double*>data(sums) + start * self.size
            cdef const double* offsets = <double*>data(bias)
            with nogil:
                to_fields(first, stop - start, self.size, scale, offsets, self.noise)

        split(task, count, 0.3 * sums.size)
        return sums

    def quadratic(self, cnp.ndarray states):
        """s @ W @ s for each state"""
        return signed_sums(self.fields(states), states)

    cdef int respond(self, cnp.ndarray cues, cnp.ndarray levels, cnp.ndarray out) except -1:
        cdef Py_ssize_t count = row_count(cues)
        cdef Step whole = block(cues, levels, out, 0, count)
        self.prepare()
        if count * self.cue_cost < BRIEF:
            return check(self.step(&whole))
        return self.respond_at_length(cues, levels, out)

    cdef int respond_at_length(self, cnp.ndarray cues, cnp.ndarray levels,
                               cnp.ndarray out) except -1:
        split(lambda start, stop: self.run(block(cues, levels, out, start, stop)),
              row_count(cues), row_count(cues) * self.cue_cost)
        return 0

    cdef int respond_by_blas(self, cnp.ndarray cues, cnp.ndarray levels, cnp.ndarray out,
                             bint single, double slack) except -1:
        """Through `self.multiply(signs, sums)`, whose error is at most slack * noise."""
        cdef Py_ssize_t size = self.size, count = row_count(cues), start, b, n
        cdef Py_ssize_t rows = min(count, max(2 ** 17 // size, min(1024, 2 ** 23 // size), 1))
        cdef bint direct = cnp.PyArray_TYPE(out) == cnp.NPY_DOUBLE
        dtype = np.float32 if single else np.float64
        cdef cnp.ndarray signs = np.empty((rows, size), dtype), sums = np.empty_like(signs)
        cdef Py_ssize_t row_bytes = signs.itemsize * size
        cdef Step part
        for start in range(0, count, <object>rows):
            n = min(rows, count - start)
            part = block(cues, levels, out, start, start + n)
            if single:
                write_signs(part.cues, n * size, <float*>data(signs))
            else:
                write_signs(part.cues, n * size, <double*>data(signs))
            self.multiply(signs[:n], sums[:n])
            if direct:
                out.reshape(count, size)[start:start + n] = sums[:n]
            elif self.noise == NULL and levels is None:
                kernels.decide(data(sums), single, NULL, NULL, 0, 0, n * size, part.fired)
            else:
                for b in range(n):
                    if kernels.decide(<char*>data(sums) + b * row_bytes, single, part.levels,
                                      self.noise, TIE, slack, size, part.fired + b * size):
                        self.run(block(cues, levels, out, start + b, start + b + 1))
        return 0

    cdef int run(self, Step block) except -1:
        cdef int status
        with nogil:
            status = self.step(&block)
        return check(status)

    cdef int prepare(self) except -1:
        """Build whatever `step`, `noise` and `cursor` rely on."""
        return 0

    cdef int step(self, const Step* block) noexcept nogil:
        """Compute a block of a synchronous step; -1 if out of memory."""

    cdef Cursor cursor(self, bint one_at_a_time, bint precise):
        """A new cursor. Only a `precise` one has an accurate `quadratic`."""
        raise NotImplementedError


def signed_sums(values, cnp.ndarray states):
    """Each state's dot product with its row of `values`, or with the one row given."""
    cdef const double[:, ::1] rows = np.atleast_2d(values)
    cdef Py_ssize_t size = rows.shape[1], count = row_count(states), b
    cdef const int8_t* spins = <int8_t*>data(states)
    cdef double[::1] signs = np.empty(size)
    result = np.empty(count)
    cdef double[::1] sums = result
    with nogil:
        for b in range(count):
            write_signs(spins + b * size, size, &signs[0])
            sums[b] = kernels.dot(&rows[b % rows.shape[0], 0], &signs[0], size)
    return result if states.ndim == 2 else result[0]


cdef class Cursor:

    def __cinit__(self):
        self.memory = []

    cdef void* allocate(self, Py_ssize_t nbytes) except NULL:
        """Aligned memory that lives as long as the cursor."""
        cdef cnp.npy_intp padded = nbytes + 64
        cdef cnp.ndarray array = cnp.PyArray_EMPTY(1, &padded, cnp.NPY_UINT8, 0)
        self.memory.append(array)
        return line_aligned(data(array))

    cdef void restart(self) noexcept nogil:
        """Follow `spins`, which have been replaced."""

    cdef int refresh(self) noexcept nogil:
        """Make the estimates tight, if flips have loosened them; -1 if out of memory."""
        return 0

    cdef void review(self, Py_ssize_t visits, Py_ssize_t misses, Py_ssize_t flips) noexcept nogil:
        """Hear how the latest visits went, and refresh if that pays."""

    cdef void follow(self, const int32_t* flipped, Py_ssize_t count) noexcept nogil:
        """Catch up with the flips of a synchronous update."""
        if count:
            self.restart()

    cdef double quadratic(self) noexcept nogil:
        """s @ W @ s"""
