"""Recall: sweeps at zero temperature until each cue settles, cycles or runs out of sweeps.

Where it pays, cues start together: in lanes, or as whole steps if the update is synchronous. A
walker finishes the few that go on longest.
"""

cimport cython
cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int32_t, int64_t, int8_t, uint32_t
from libc.string cimport memcmp, memcpy

from hopfield._dynamics.groups cimport row_for
from hopfield._dynamics.walker cimport FINISHED, Walker, shuffle
from hopfield._kernels.dispatch cimport kernels
from hopfield._model.model cimport Model
from hopfield._storage.lanes cimport Lanes, lane_width, worth_lanes
from hopfield._storage.storage cimport Storage
from hopfield._storage.tracker cimport Tracker
from hopfield._system.buffers cimport check, data, new_like, new_vector, row_count
from hopfield._system.memory cimport Memory
from hopfield._system.tuning cimport (
    CUES_WORTH_STEPS, HOLD_NS, STORED_ORDERS, VALUES_AT_ONCE, limits, one_visit_ns, paths,
    recall_ns,
)

from hopfield._system.threads import split

cnp.import_array()

STATUSES = ("fixed", "cycle", "limit")

cdef double SETTLING = 16  # the factor by which flips may be expected to fall in a sweep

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
    batch.states, batch.statuses = new_like(cues, cnp.NPY_BOOL), new_vector(count, cnp.NPY_INT8)
    batch.sweeps, batch.width = cnp.PyArray_ZEROS(1, &count, cnp.NPY_INT64, 0), 1
    batch.random = update == "random"
    model.prepare()
    try:
        if update == "sync":
            at_once = max(CUES_WORTH_STEPS, VALUES_AT_ONCE // model.size)
            for top in range(0, count, at_once):
                batch.step_together(top, min(count, top + at_once))
        elif count == 1:
            batch.settle(0, 1)
        elif count:
            batch.settle_on_threads(count)
    finally:
        batch.abandoned = True
    return batch.states, batch.sweeps, batch.statuses


cdef double likely_flip_rate(cnp.ndarray cues, Py_ssize_t size) noexcept nogil:
    """Damage to a sparse pattern is sparse too."""
    cdef Py_ssize_t firing = kernels.count_firing(<int8_t*>data(cues), size)
    return 0.1 * min(firing, size - firing) / size


@cython.final
@cython.internal
cdef class Batch:
    cdef Model model
    cdef cnp.ndarray cues, clamp, states, sweeps, statuses
    cdef str update
    cdef int64_t max_sweeps
    cdef object seed
    cdef Py_ssize_t width  # the cues that start together
    cdef double lanes_ns, exact_ns, flip_ns
    cdef bint random, abandoned

    cdef bint lanes_pay_for(self, Py_ssize_t cues, double flip_rate) noexcept nogil:
        return worth_lanes(
            self.lanes_ns, one_visit_ns(self.exact_ns, self.flip_ns, flip_rate), cues)

    cdef int judge(self, Py_ssize_t cue, bint moved, bint returned) noexcept nogil:
        """Count a sweep. `returned` is whether the state is that of two sweeps before."""
        cdef int64_t* sweeps = <int64_t*>data(self.sweeps) + cue
        cdef int status = MOVING
        sweeps[0] += 1
        if not moved:
            status = FIXED
        elif returned and sweeps[0] >= 2 and not self.random:
            status = CYCLE
        elif sweeps[0] == self.max_sweeps:
            status = LIMIT
        (<int8_t*>data(self.statuses))[cue] = status
        return status

    cdef int settle_on_threads(self, Py_ssize_t count) except -1:
        cdef Tracker tracker = self.model.storage.tracker(True, False)
        self.exact_ns, self.flip_ns = tracker.exact_ns, tracker.flip_ns
        self.lanes_ns = self.model.storage.lanes_ns(False)
        if self.lanes_pay_for(lane_width(count), likely_flip_rate(self.cues, self.model.size)):
            self.width = lane_width(count)
        split(self.settle, count, count * recall_ns(self.model.size, self.flip_ns), self.width,
              uneven=True)
        return 0

    def settle(self, Py_ssize_t start, Py_ssize_t stop):
        try:
            Settler(self, stop - start).settle(start, stop)
        except BaseException:
            self.abandoned = True  # or the other threads would carry on to the end
            raise

    cdef int step_together(self, Py_ssize_t start, Py_ssize_t stop) except -1:
        """Synchronous steps of all the cues that still move.

        Brief steps keep the GIL, so a long series of those is left to walkers too.
        """
        cdef double held_ns = 0
        cdef Storage storage = self.model.storage
        cdef cnp.ndarray before = None, now = self.cues.reshape(-1, storage.size)[start:stop], after
        cdef cnp.ndarray moving = cnp.PyArray_Arange(start, stop, 1, cnp.NPY_INT64)
        cdef Py_ssize_t least = CUES_WORTH_STEPS if storage.keeps_sums else 1
        while paths.whole_steps and len(moving) >= least and held_ns < HOLD_NS:
            if len(moving) * storage.step_ns < limits.brief:
                held_ns += 500 + len(moving) * storage.step_ns
            after = new_like(now, cnp.NPY_BOOL)
            storage.respond(now, self.model.thresholds, after)
            going = self.judge_steps(moving, before, now, after)
            before, now = now, after
            if len(going) < len(moving):
                moving, before, now = moving.take(going), before.take(going, 0), now.take(going, 0)
            PyErr_CheckSignals()
        if len(moving):
            split(lambda a, b: Settler(self, 1).resume(moving, before, now, a, b), len(moving),
                  len(moving) * storage.step_ns)
        return 0

    cdef cnp.ndarray judge_steps(self, cnp.ndarray moving, cnp.ndarray before, cnp.ndarray now,
                                 cnp.ndarray after):
        """Clamp `after`, keep the states of the cues that have ended, and list the other rows."""
        cdef Py_ssize_t size = self.model.size, left = 0, b, j, cue
        cdef cnp.ndarray going = new_like(moving, cnp.NPY_INT64)
        cdef const int8_t* clamp
        cdef const int8_t* old
        cdef int8_t* new
        cdef bint returned
        for b in range(len(moving)):
            cue = (<int64_t*>data(moving))[b]
            old, new = <int8_t*>row_for(now, b), <int8_t*>row_for(after, b)
            clamp = <int8_t*>row_for(self.clamp, cue)
            if clamp != NULL:
                for j in range(size):
                    new[j] ^= clamp[j] & (new[j] ^ (old[j] > 0))
            returned = before is not None and not kernels.differences(
                <int8_t*>row_for(before, b), new, size)
            if self.judge(cue, kernels.differences(old, new, size) > 0, returned) == MOVING:
                (<int64_t*>data(going))[left], left = b, left + 1
            else:
                memcpy(<int8_t*>data(self.states) + cue * size, new, size)
        return going[:left]


include "settler.pxi"
