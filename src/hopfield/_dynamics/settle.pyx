"""Recall: sweeps at zero temperature until each cue settles, cycles or runs out of sweeps."""

cimport cython
cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int8_t, int32_t, int64_t
from libc.string cimport memcmp, memcpy

from hopfield._buffers cimport check, data, new_like, new_vector, row_count
from hopfield._dynamics.walker cimport FINISHED, RANDOM, Walker
from hopfield._model cimport Model
from hopfield._tuning cimport STORED_ORDERS, limits, recall_ns

from hopfield._threads import split

cnp.import_array()

STATUSES = ("fixed", "cycle", "limit")

cdef enum:
    FIXED, CYCLE, LIMIT, MOVING


def settle(Model model, cnp.ndarray cues, known, str update, clamp, int64_t max_sweeps, seed):
    """Returns the states, and each cue's sweeps and index into STATUSES as 1-D arrays.

    In random order every cue sees the same permutations, so batching changes no answer.
    """
    cdef Batch batch = Batch.__new__(Batch)
    cdef cnp.npy_intp count = row_count(cues)
    batch.model, batch.cues = model, cues if known is None else model.completed(cues, known)
    batch.update, batch.clamp, batch.max_sweeps, batch.seed = update, clamp, max_sweeps, seed
    batch.states = new_like(cues, cnp.NPY_BOOL)
    batch.sweeps = cnp.PyArray_ZEROS(1, &count, cnp.NPY_INT64, 0)
    batch.statuses = new_vector(count, cnp.NPY_INT8)
    if count == 1:
        batch.settle(0, 1)
    elif count:
        model.prepare()
        flip_ns = model.storage.tracker(update != "sync", False).flip_ns
        try:
            split(batch.settle, count, count * recall_ns(model.size, flip_ns), uneven=True)
        finally:
            batch.abandoned = True
    return batch.states, batch.sweeps, batch.statuses


@cython.final
cdef class Orders:
    """Gives cue after cue the same permutations: the first few stored, later ones drawn again."""
    cdef int32_t* stored
    cdef Py_ssize_t capacity, count
    cdef object state_after_stored

    def __init__(self, Walker walker, int64_t max_sweeps):
        self.capacity = min(max_sweeps, STORED_ORDERS // walker.size)
        self.stored = <int32_t*>walker.tracker.allocate(4 * (self.capacity + 1) * walker.size)
        walker.ordered = True

    cdef void provide(self, Walker walker, int64_t sweep) noexcept nogil:
        walker.order = self.stored + min(sweep, self.capacity) * walker.size
        if sweep == self.capacity:
            with gil:
                self.state_after_stored = self.state_after_stored or walker.generator.state
                walker.generator.state = self.state_after_stored
        if sweep >= self.count:
            walker.shuffle()
            self.count = min(sweep + 1, self.capacity)


@cython.final
cdef class Batch:
    cdef Model model
    cdef cnp.ndarray cues, clamp, states, sweeps, statuses
    cdef str update
    cdef int64_t max_sweeps
    cdef object seed
    cdef bint abandoned

    def settle(self, Py_ssize_t start, Py_ssize_t stop):
        try:
            self.settle_cues(start, stop)
        except BaseException:
            self.abandoned = True  # or the other threads would carry on to the end
            raise

    cdef settle_cues(self, Py_ssize_t start, Py_ssize_t stop):
        cdef Walker walker = Walker(self.model.size, self.update, None, self.seed)
        walker.attach(self.model, False)
        cdef Orders orders = None
        if walker.update == RANDOM and stop - start > 1:
            orders = Orders(walker, self.max_sweeps)
        cdef int64_t* sweeps = <int64_t*>data(self.sweeps)
        cdef int8_t* history = <int8_t*>walker.tracker.allocate(2 * walker.size)
        cdef Py_ssize_t size = walker.size, b = start, loaded = -1
        cdef const int8_t* cues = <int8_t*>data(self.cues)
        cdef const int8_t* clamp = <int8_t*>data(self.clamp)
        cdef Py_ssize_t clamp_stride = size if clamp != NULL and self.clamp.ndim == 2 else 0
        cdef int status = 0
        while b < stop and not self.abandoned:
            with nogil:
                walker.spent_ns = 0
                while b < stop and walker.spent_ns <= limits.time_slice and status >= 0:
                    if loaded != b:
                        walker.load(cues + b * size)
                        walker.clamp = clamp + b * clamp_stride if clamp != NULL else NULL
                        memcpy(history, walker.spins, size)
                        loaded = b
                    if orders is not None and walker.position == 0:
                        orders.provide(walker, sweeps[b])
                    status = walker.sweep(0, True)
                    if status == FINISHED and self.judge(walker, b, history) != MOVING:
                        b += 1
            check(status)
            PyErr_CheckSignals()

    cdef int judge(self, Walker walker, Py_ssize_t b, int8_t* history) noexcept nogil:
        """Count a sweep of cue b, and write its results if that was the last.

        `history` has the states after the latest even and odd numbers of sweeps.
        """
        cdef Py_ssize_t size = walker.size, j
        cdef int64_t* sweeps = <int64_t*>data(self.sweeps) + b
        cdef int8_t* state = <int8_t*>data(self.states) + b * size
        cdef const int8_t* spins = walker.spins
        cdef int status
        sweeps[0] += 1
        history += sweeps[0] % 2 * size
        if walker.flips == 0:
            status = FIXED
        elif walker.update != RANDOM and sweeps[0] >= 2 and memcmp(history, spins, size) == 0:
            status = CYCLE
        elif sweeps[0] == self.max_sweeps:
            status = LIMIT
        else:
            memcpy(history, spins, size)
            return MOVING
        (<int8_t*>data(self.statuses))[b] = status
        for j in range(size):
            state[j] = spins[j] > 0
        return status
