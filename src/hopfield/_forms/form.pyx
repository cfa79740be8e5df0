"""What all forms share: the synchronous step's driver, and the textbook's units."""

cimport numpy as cnp
from libc.math cimport fabs
from libc.stdint cimport int8_t, int32_t

from hopfield._calls cimport BRIEF, check, data
from hopfield._inputs cimport read_states, row_count
from hopfield._kernels.dispatch cimport kernels
from hopfield._kernels.table cimport Step, line_aligned
from hopfield._kernels.visits cimport RealRows

import numpy as np

from hopfield._threads import split
from hopfield.errors import MatrixError

cnp.import_array()


def tolerance(size):
    """The sums that count as ties where training itself rounds, by N * 2**-52 or so."""
    return 2.0 ** -46 * max(size, 1024)


def levels_for(const double[::1] bias, double scale):
    """What each neuron's s @ W must exceed under this bias."""
    levels = np.empty(len(bias))
    cdef double[::1] view = levels
    cdef Py_ssize_t j
    for j in range(bias.shape[0]):
        view[j] = level(bias[j], 0, scale)
    return levels


cdef void write_signs(const int8_t* states, Py_ssize_t n, double* signs) noexcept nogil:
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
                tolerance = allowance(offset)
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

    def energy(self, cnp.ndarray states, double scale, cnp.ndarray bias):
        """-scale/2 * s @ W @ s - bias @ s"""
        cdef Py_ssize_t at_once = max(8, 2 ** 21 // self.size)
        if row_count(states) > at_once:  # `quadratic` may hold eight bytes a neuron
            return np.concatenate([self.energy(states[top:top + at_once], scale, bias)
                                   for top in range(0, len(states), at_once)])
        cdef cnp.ndarray energies = self.quadratic(states)
        cdef double* values = <double*>data(energies)
        cdef const int8_t* rows = <int8_t*>data(states)
        cdef Py_ssize_t b
        for b in range(row_count(states)):
            values[b] = 0 - scale / 2 * values[b]  # no -0.0
            if bias is not None:
                values[b] -= signed_sum(<double*>data(bias), rows + b * self.size, self.size)
        return energies if cnp.PyArray_NDIM(states) == 2 else values[0]

    cdef cnp.ndarray quadratic(self, cnp.ndarray states):
        """s @ W @ s for each state, as a new 1-D array."""
        cdef cnp.ndarray sums = self.fields(states), result = new_vector(row_count(states))
        cdef Py_ssize_t b, size = self.size
        for b in range(row_count(states)):
            (<double*>data(result))[b] = signed_sum(
                <double*>data(sums) + b * size, <int8_t*>data(states) + b * size, size)
        return result

    cdef int respond(self, cnp.ndarray cues, cnp.ndarray levels, cnp.ndarray out) except -1:
        cdef Py_ssize_t count = row_count(cues)
        cdef Step whole = step_for(cues, levels, out, 0, count)
        self.prepare()
        if count * self.cue_cost < BRIEF:
            return check(self.step(&whole))
        return self.respond_at_length(cues, levels, out)

    cdef int respond_at_length(self, cnp.ndarray cues, cnp.ndarray levels,
                               cnp.ndarray out) except -1:
        split(lambda start, stop: self.run(step_for(cues, levels, out, start, stop)),
              row_count(cues), row_count(cues) * self.cue_cost)
        return 0

    cdef int respond_by_blas(self, cnp.ndarray cues, cnp.ndarray levels, cnp.ndarray out,
                             double slack) except -1:
        """Through `self.multiply(states, sums)`, whose error is at most slack * noise."""
        cdef Py_ssize_t size = self.size, count = row_count(cues), start, b, n
        cdef Py_ssize_t rows = min(count, max(2 ** 17 // size, min(1024, 2 ** 23 // size), 1))
        cdef bint thresholded = cnp.PyArray_TYPE(out) == cnp.NPY_BOOL
        cdef cnp.ndarray sums = np.empty((rows, size)) if thresholded else None
        cdef Step part
        for start in range(0, count, <object>rows):
            n = min(rows, count - start)
            self.multiply(cues[start:start + n], sums[:n] if thresholded else out[start:start + n])
            for b in range(n if thresholded else 0):
                part = step_for(cues, levels, out, start + b, start + b + 1)
                if kernels.decide(<double*>data(sums) + b * size, part.levels, self.noise, TIE,
                                  slack, size, part.fired):
                    self.run(part)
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


cdef inline cnp.ndarray new_vector(cnp.npy_intp length):
    return cnp.PyArray_EMPTY(1, &length, cnp.NPY_DOUBLE, 0)


cdef cnp.ndarray signs_of(cnp.ndarray states):
    """The states as float64 -1 and 1."""
    cdef cnp.ndarray signs = cnp.PyArray_EMPTY(
        cnp.PyArray_NDIM(states), cnp.PyArray_DIMS(states), cnp.NPY_DOUBLE, 0)
    write_signs(<int8_t*>data(states), cnp.PyArray_SIZE(states), <double*>data(signs))
    return signs


cdef double signed_sum(const double* values, const int8_t* states, Py_ssize_t n) noexcept nogil:
    cdef double signs[256]
    cdef double total = 0
    cdef Py_ssize_t start = 0
    while start < n:
        write_signs(states + start, min(256, n - start), signs)
        total += kernels.dot(values + start, signs, min(256, n - start))
        start += 256
    return total


cdef cnp.ndarray squared_lengths(cnp.ndarray rows, double less):
    """Each row's dot product with itself, minus `less`, as a new 1-D array."""
    cdef Py_ssize_t length = cnp.PyArray_DIM(rows, cnp.PyArray_NDIM(rows) - 1), b
    cdef cnp.ndarray result = new_vector(row_count(rows))
    cdef const double* row = <double*>data(rows)
    for b in range(row_count(rows)):
        (<double*>data(result))[b] = kernels.dot(row, row, length) - less
        row += length
    return result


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
        """Make the estimates tight; -1 if out of memory."""
        return 0

    cdef void review(self, Py_ssize_t visits, Py_ssize_t misses, Py_ssize_t flips) noexcept nogil:
        """Hear how the latest visits went, and refresh if that pays."""

    cdef void follow(self, const int32_t* flipped, Py_ssize_t count) noexcept nogil:
        """Catch up with the flips of a synchronous update."""
        if count:
            self.restart()

    cdef void follow_rows(self, const RealRows* rows, double* sums, const int32_t* flipped,
                          Py_ssize_t count) noexcept nogil:
        """`follow`, for a cursor that keeps `sums` = spins @ rows."""
        cdef Py_ssize_t k
        if 6 * count > rows.count:
            self.restart()
            return
        for k in range(count):
            kernels.add_row(rows, flipped[k], 2 * self.spins[flipped[k]], sums)
        self.slack += count * self.drift

    cdef double quadratic(self) noexcept nogil:
        """s @ W @ s"""
