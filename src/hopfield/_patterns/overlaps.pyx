"""Compares states with patterns, a block at a time, so that only the result takes memory."""

cimport cython
cimport numpy as cnp
from libc.stdint cimport INT32_MIN, int32_t, int64_t, int8_t, uint64_t
from libc.stdlib cimport free

from hopfield._kernels.dispatch cimport kernels
from hopfield._kernels.table cimport BitRows
from hopfield._patterns.bits cimport Patterns
from hopfield._patterns.rows cimport some_rows
from hopfield._system.buffers cimport check, data, new_vector, row_count
from hopfield._system.tuning cimport OVERLAPS_AT_ONCE, check_ns, limits, overlaps_ns

import numpy as np

from hopfield._system.machine import require_memory
from hopfield._system.threads import split

cnp.import_array()

cdef enum:
    FEW_CUES = 16

cdef struct Block:  # some cues, against some patterns
    Py_ssize_t top, bottom, start, stop

# Takes the overlaps of one cue with `count` patterns, from pattern `start` on.
ctypedef void (*Consumer)(void* target, Py_ssize_t cue, Py_ssize_t start, const int32_t* overlaps,
                          Py_ssize_t count) noexcept nogil


cdef int scan(const BitRows* patterns, const int8_t* states, Block block, Consumer consume,
              void* target) noexcept nogil:
    cdef Py_ssize_t cues = block.bottom - block.top, start, b
    cdef Py_ssize_t length = OVERLAPS_AT_ONCE // max(1, min(cues, 64)) & -64
    cdef BitRows part = some_rows(patterns, 0, min(block.stop - block.start, length))
    cdef Probe probe = new_probe(&part, cues)
    if probe.memory == NULL:
        return -1
    while block.top < block.bottom:
        load_cues(&probe, states + block.top * patterns.size, block.bottom - block.top)
        start = block.start
        while start < block.stop:
            part = some_rows(patterns, start, min(block.stop, start + length))
            kernels.overlaps(&part, &probe.cues, probe.overlaps)
            for b in range(probe.cues.count):
                consume(target, block.top + b, start, probe.overlaps + b * part.count, part.count)
            start += length
        block.top += probe.capacity
    free(probe.memory)
    return 0


@cython.internal
cdef class Comparison:
    """Runs `scan` on threads: by cue, or for a few cues by pattern."""
    cdef Patterns patterns
    cdef cnp.ndarray states, out

    cdef int compare(self, Block block) noexcept nogil:
        pass

    def run_block(self, Py_ssize_t top, Py_ssize_t bottom, Py_ssize_t start, Py_ssize_t stop):
        cdef int status
        with nogil:
            status = self.compare(Block(top, bottom, start, stop))
        check(status)

    cdef cnp.ndarray run(self):
        cdef Py_ssize_t cues = row_count(self.states), count = self.patterns.rows.count
        cdef double cost = cues * overlaps_ns(self.patterns.rows.size, count)
        if cost < limits.brief:
            check(self.compare(Block(0, cues, 0, count)))
        else:
            self.run_long(cues, count, cost)
        return self.out

    def run_long(self, cues, count, cost):
        require_memory(self.out.nbytes, "The overlaps")
        if cues > FEW_CUES:
            split(lambda top, bottom: self.run_block(top, bottom, 0, count), cues, cost, 4)
        else:
            split(lambda start, stop: self.run_block(0, cues, start, stop), count, cost)


cdef void overlaps_where_known(const BitRows* patterns, Probe* probe, const int8_t* state,
                               const int8_t* known) noexcept nogil:
    """For a state whose other neurons are off, as the first cue of a probe that has room for two.

    They are the mean of the overlaps with those neurons off, and on.
    """
    cdef Py_ssize_t count = patterns.count, stride = patterns.stride, k
    cdef uint64_t* bits = probe.cues.bits
    cdef BitRows mask = BitRows(bits + stride, 1, patterns.size, stride)
    load_cues(probe, state, 1)
    kernels.pack(known, &mask)
    for k in range(patterns.size // 64):
        mask.bits[k] = bits[k] | ~mask.bits[k]
    if patterns.size % 64:
        k = patterns.size // 64
        mask.bits[k] = bits[k] | ~mask.bits[k] & (1ULL << patterns.size % 64) - 1
    probe.cues.count = 2
    kernels.overlaps(patterns, &probe.cues, probe.overlaps)
    probe.cues.count = 1
    for k in range(count):
        probe.overlaps[k] = <int64_t>probe.overlaps[k] + probe.overlaps[count + k] >> 1


# Every overlap

cdef struct Table:
    double* values
    Py_ssize_t width
    double divisor


cdef void tabulate(void* target, Py_ssize_t cue, Py_ssize_t start, const int32_t* overlaps,
                   Py_ssize_t count) noexcept nogil:
    cdef Table table = (<Table*>target)[0]
    cdef Py_ssize_t p
    for p in range(count):
        table.values[cue * table.width + start + p] = overlaps[p] / table.divisor


cdef int write_overlaps(const BitRows* patterns, const int8_t* state, double divisor,
                        double* out) noexcept nogil:
    cdef Table table = Table(out, patterns.count, divisor)
    return scan(patterns, state, Block(0, 1, 0, patterns.count), tabulate, &table)


@cython.final
@cython.internal
cdef class Tabulation(Comparison):
    cdef Table table

    cdef int compare(self, Block block) noexcept nogil:
        return scan(&self.patterns.rows, <int8_t*>data(self.states), block, tabulate, &self.table)


cpdef cnp.ndarray overlaps(Patterns patterns, cnp.ndarray states, double divisor=1):
    """Each state's dot product with each pattern, over `divisor`: (P,) or (B, P)."""
    cdef Tabulation job = Tabulation.__new__(Tabulation)
    cdef cnp.npy_intp shape[2]
    cdef int ndim = cnp.PyArray_NDIM(states)
    shape[0], shape[1] = row_count(states), patterns.rows.count
    job.patterns, job.states = patterns, states
    job.out = cnp.PyArray_EMPTY(ndim, &shape[2 - ndim], cnp.NPY_DOUBLE, 0)
    job.table = Table(<double*>data(job.out), patterns.rows.count, divisor)
    return job.run()


def mutual_overlaps(Patterns patterns):
    """X @ X.T"""
    cdef Py_ssize_t count = patterns.rows.count
    cdef int32_t[:, ::1] found = np.empty((count, count), np.int32)

    def task(Py_ssize_t start, Py_ssize_t stop):
        cdef BitRows some = some_rows(&patterns.rows, start, stop)
        cdef int32_t[:, ::1] out = found
        with nogil:
            kernels.overlaps(&patterns.rows, &some, &out[start, 0])

    split(task, count, count * overlaps_ns(patterns.rows.size, count))
    return np.asarray(found, np.float64)


def squared_overlaps(Patterns patterns):
    """Of each of a few patterns with the earlier ones, but for its repeats and inverses.

    Returns the sum of each one's mean, and the largest of all.
    """
    cdef Py_ssize_t count = patterns.rows.count, k, earlier
    cdef cnp.ndarray space = new_vector(count * count, cnp.NPY_INT32)
    cdef int32_t* found = <int32_t*>data(space)
    cdef double total = 0, largest = 0, overlap
    kernels.overlaps(&patterns.rows, &patterns.rows, found)
    for k in range(count):
        for earlier in range(k):
            overlap = found[k * count + earlier]
            if abs(overlap) < patterns.rows.size:
                total, largest = total + overlap * overlap / k, max(largest, overlap * overlap)
    return total, largest


# The highest overlap

cdef struct Best:
    int64_t overlap, pattern


cdef void improve(void* target, Py_ssize_t cue, Py_ssize_t start, const int32_t* overlaps,
                  Py_ssize_t count) noexcept nogil:
    cdef Best* best = <Best*>target + cue
    cdef int32_t most = kernels.largest(overlaps, count)
    cdef Py_ssize_t p = 0
    if most > best.overlap:
        while overlaps[p] != most:
            p += 1
        best[0] = Best(most, start + p)


@cython.final
@cython.internal
cdef class Search(Comparison):

    cdef int compare(self, Block block) noexcept nogil:
        cdef Best own[FEW_CUES]
        cdef Best* shared = <Best*>data(self.out)
        cdef const int8_t* states = <int8_t*>data(self.states)
        cdef Py_ssize_t b
        if block.stop - block.start == self.patterns.rows.count:
            return scan(&self.patterns.rows, states, block, improve, shared)
        for b in range(block.bottom):
            own[b].overlap = INT32_MIN
        if scan(&self.patterns.rows, states, block, improve, own) < 0:
            return -1
        with gil:  # other threads have the same cues' other patterns
            for b in range(block.bottom):
                if own[b].overlap + (own[b].pattern < shared[b].pattern) > shared[b].overlap:
                    shared[b] = own[b]
        return 0


def nearest(Patterns patterns, cnp.ndarray states):
    """For each state, the first pattern with the highest overlap, as a 1-D array."""
    cdef Search job = Search.__new__(Search)
    job.patterns, job.states = patterns, states
    job.out = new_vector(2 * row_count(states), cnp.NPY_INT64)
    job.out.fill(INT32_MIN)
    return np.ascontiguousarray(job.run()[1::2])


# States in pairs

def paired_overlaps(cnp.ndarray first, cnp.ndarray second):
    """The mean product of spins, row by row; a single row is paired with all. A 1-D array."""
    cdef Py_ssize_t size = cnp.PyArray_DIM(first, cnp.PyArray_NDIM(first) - 1)
    cdef Py_ssize_t first_step = size * (row_count(first) != 1)
    cdef Py_ssize_t second_step = size * (row_count(second) != 1)
    cdef Py_ssize_t count = row_count(first if first_step else second)
    cdef cnp.ndarray result = new_vector(count, cnp.NPY_DOUBLE)

    def task(Py_ssize_t start, Py_ssize_t stop):
        cdef const int8_t* a = <int8_t*>data(first)
        cdef const int8_t* b = <int8_t*>data(second)
        cdef double* out = <double*>data(result)
        cdef Py_ssize_t row
        with nogil:
            for row in range(start, stop):
                out[row] = (size - 2.0 * kernels.differences(
                    a + row * first_step, b + row * second_step, size)) / size

    split(task, count, check_ns(count * size))
    return result
