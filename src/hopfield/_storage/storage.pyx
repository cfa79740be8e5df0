"""What all storages share. storage.pxd lists what each must define."""

cimport cython
cimport numpy as cnp
from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY
from libc.stdint cimport int8_t
from libc.stdlib cimport free
from libc.string cimport memchr

from hopfield._kernels.definition cimport Reading, reading_of
from hopfield._kernels.dispatch cimport kernels
from hopfield._kernels.firing cimport fires, tie_fires
from hopfield._kernels.lanes cimport LaneSource
from hopfield._kernels.table cimport UNSURE, VALUE_SLACK, Step
from hopfield._kernels.visits cimport PLAIN_SLACK, Summer
from hopfield._patterns.spins cimport sum_along
from hopfield._storage.tracker cimport Tracker
from hopfield._system.buffers cimport check, data, new_like, new_vector, row_count
from hopfield._system.threads cimport interrupted
from hopfield._system.tuning cimport CUES_ON_TABLES, limits

from functools import partial

from hopfield._system.threads import split
from hopfield.errors import MatrixError

cnp.import_array()

cdef double BATCH_SLACK = 1e4  # more roundings than a batch's sums differ by from one state's


def training_tolerance(size):
    """The sums that count as ties under rules whose training rounds, by N * 2**-52 or so."""
    return 2.0 ** -46 * max(size, 1024)


@cython.final
cdef class Thresholds:
    """Keeps a `Firing`'s arrays alive for as long as some thread uses them."""


cdef class Storage:

    def __cinit__(self):
        self.unit, self.accuracy, self.pairwise = 1, 8 * DBL_EPSILON, True

    cdef int step(self, const Step* block) noexcept nogil:
        """Compute a block of a synchronous step; -1 if out of memory or interrupted."""

    cdef Tracker tracker(self, bint one_at_a_time, bint precise):
        """A new tracker. Only a `precise` one needs an accurate `energy`."""
        raise NotImplementedError

    cpdef Py_ssize_t nbytes(self):
        """Not counting the patterns."""
        raise NotImplementedError

    cdef cnp.ndarray energies(self, cnp.ndarray states):
        """U for each state, as a new 1-D array."""
        cdef cnp.ndarray sums = self.sums(states)
        cdef cnp.ndarray result = new_vector(row_count(states), cnp.NPY_DOUBLE)
        cdef Py_ssize_t b, size = self.size
        for b in range(row_count(states)):
            (<double*>data(result))[b] = -0.5 * sum_along(
                <double*>data(sums) + b * size, <int8_t*>data(states) + b * size, size, -1)
        return result

    cdef int complete(self, cnp.ndarray states, cnp.ndarray known, Thresholds thresholds,
                      cnp.ndarray out) except -1:
        """`respond` to a batch whose unknown neurons are off, as if their spins were zero.

        Only those neurons' results matter. Here their sums are the mean of all on and all off.
        """
        cdef cnp.ndarray sums = self.sums(states)
        cdef Py_ssize_t count = len(states), size = self.size, b
        cdef Step step = step_for(states, thresholds, out, 0, count)
        cdef bint defined = step.firing.definition != NULL
        cdef double slack = VALUE_SLACK if defined else 0
        if self.rounding != NULL and not defined and count > 1:
            slack = BATCH_SLACK
        sums += self.sums(states | ~known)
        kernels.scale(<double*>data(sums), 0.5, count * size, <double*>data(sums))
        for b in range(count):
            if not kernels.decide(
                    &step, b * size, 0, size, <double*>data(sums) + b * size, self.rounding, slack):
                continue
            if defined:
                check(self.settle_unsure(
                    &step, b * size, 0, size, NULL, NULL, <int8_t*>data(known) + b * size))
            else:
                self.complete(states[b:b + 1], known[b:b + 1], thresholds, out[b:b + 1])
        return 0

    cpdef bint is_symmetric(self) except -1:
        """Whether U exists."""
        return True

    cpdef cnp.ndarray matrix(self):
        """W: the storage's own array if it holds one, else a new one."""
        raise MatrixError("This rule has no weight matrix: its neurons do not interact in pairs")

    cdef int prepare(self) except -1:
        """Build whatever the attributes and `step` rely on."""
        return 0

    cdef int respond_long(self, cnp.ndarray cues, Thresholds thresholds, cnp.ndarray out) except -1:
        """`respond`, for work that may be worth threads."""
        split(lambda start, stop: self.run(step_for(cues, thresholds, out, start, stop)),
              row_count(cues), row_count(cues) * self.step_ns)
        return 0

    cdef Storage for_binary(self):
        """One whose `sums` are n @ W, to which silent neurons add no rounding; or None."""

    cdef double lanes_ns(self, bint synchronous) except -1:
        """For one visit in all lanes: see lanes.pxi. Infinite if the storage offers none."""
        return INFINITY

    cdef int offer_lanes(self, LaneSource* source) except -1:
        """Fill in a source that starts as zeros."""
        raise NotImplementedError

    cdef int respond(self, cnp.ndarray cues, Thresholds thresholds, cnp.ndarray out) except -1:
        """One synchronous step: see `step_for`."""
        cdef Py_ssize_t count = row_count(cues)
        cdef Step step = step_for(cues, thresholds, out, 0, count)
        self.prepare()
        if not count or count * self.step_ns < limits.brief:
            return check(self.step(&step))
        return self.respond_long(cues, thresholds, out)

    cdef int respond_by_neuron(self, cnp.ndarray cues, Thresholds thresholds, cnp.ndarray out,
                               double cue_ns, Py_ssize_t unit) except -1:
        """Threads share the neurons, at multiples of `unit`, for a block of cues at a time."""
        def task(Py_ssize_t start, Py_ssize_t stop, Py_ssize_t first, Py_ssize_t last):
            cdef Step part = step_for(cues, thresholds, out, start, stop)
            part.first, part.last = first, last
            self.run(part)

        for start in range(0, row_count(cues), 2 * CUES_ON_TABLES):
            stop = min(row_count(cues), start + 2 * CUES_ON_TABLES)
            split(partial(task, start, stop), self.size, (stop - start) * cue_ns, unit)
        return 0

    cdef int run(self, Step block) except -1:
        cdef int status
        with nogil:
            status = self.step(&block)
        return check(status)

    cdef cnp.ndarray sums(self, cnp.ndarray states):
        cdef cnp.ndarray sums = new_like(states, cnp.NPY_DOUBLE)
        self.respond(states, None, sums)
        return sums

    cdef int settle_unsure(self, const Step* block, Py_ssize_t start, Py_ssize_t first,
                           Py_ssize_t last, Summer summer, void* state,
                           const int8_t* known=NULL) noexcept nogil:
        """Decide the neurons that an estimate left UNSURE, in the cue at offset `start`.

        First by `summer`, unless it is NULL, and then by the definition. -1 if interrupted.
        """
        cdef const int8_t* cue = block.cues + start
        cdef int8_t* fired = block.fired + start
        cdef Reading reading = reading_of(cue, block.firing.column_sums != NULL)
        cdef double total, slack = PLAIN_SLACK if block.firing.definition != NULL else 0
        cdef Py_ssize_t j = next_unsure(fired, first, last)
        reading.known = known
        while j < last and not (block.interruptible and interrupted()):
            if summer != NULL:
                total = summer(state, cue, j)
                kernels.decide(block, start, j, j + 1, &total, self.rounding, slack)
            if fired[j] == UNSURE:
                fired[j] = fires(kernels.defined_excess(block.firing, &reading, j), 0,
                                 tie_fires(block.firing.ties, cue[j]))
            j = next_unsure(fired, j + 1, last)
        free(reading.memory)
        return -(j < last)


cdef Py_ssize_t next_unsure(const int8_t* fired, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
    """From `first` on; else `last`."""
    cdef const int8_t* found = <int8_t*>memchr(fired + first, UNSURE, last - first)
    return last if found == NULL else found - fired


cdef cnp.ndarray energies_of_squares(cnp.ndarray rows, double trace):
    """U for W = X' X less its diagonal, from each state's X @ s and the trace of X' X."""
    cdef Py_ssize_t length = cnp.PyArray_DIM(rows, cnp.PyArray_NDIM(rows) - 1), b
    cdef cnp.ndarray result = new_vector(row_count(rows), cnp.NPY_DOUBLE)
    cdef const double* row = <double*>data(rows)
    for b in range(row_count(rows)):
        (<double*>data(result))[b] = (trace - kernels.dot(row, row, length)) / 2
        row += length
    return result
