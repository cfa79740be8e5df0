"""A matrix plus patterns' outer products, which are added to it only once it is read.

So training is O(N) a pattern, however the patterns arrive. A whole-numbered sum becomes the new
base. A fractional base is kept beside the sum, so that each weight is rounded only once and
forgetting the later patterns restores it exactly.
"""

cimport cython
cimport numpy as cnp

from hopfield._kernels.dispatch cimport kernels
from hopfield._kernels.lanes cimport LaneSource
from hopfield._kernels.table cimport Step
from hopfield._patterns.bits cimport Patterns
from hopfield._storage.dense cimport Dense
from hopfield._storage.storage cimport Storage, Thresholds, step_for
from hopfield._storage.tracker cimport Tracker
from hopfield._system.buffers cimport data, row_count
from hopfield._system.tuning cimport MOST_READS_WHILE_WAITING, MOST_WAITING_PATTERNS

from bisect import bisect_left

from hopfield._storage.matrices import accumulate
from hopfield._storage.packed import Packed

cnp.import_array()

cdef double ROOMY = 2.0 ** 50  # weights below this keep whole numbers that are added to them


@cython.final
cdef class Stage:
    """A matrix that includes the first `count` patterns."""
    cdef readonly Dense dense
    cdef readonly Py_ssize_t count

    def __init__(self, Dense dense, Py_ssize_t count):
        self.dense, self.count = dense, count


@cython.final
cdef class Summed(Storage):
    cdef Patterns patterns
    cdef readonly Stage base
    cdef Stage latest  # a later sum to go on from, or the base
    cdef readonly Dense total  # None until the patterns have been added
    cdef bint plain  # the base is itself just patterns' outer products
    cdef Py_ssize_t reads

    def __init__(self, Patterns patterns, Dense base, Py_ssize_t count, bint plain=False):
        """`base` includes the first `count` patterns."""
        self.begin(patterns, Stage(base, count), None, plain)
        self.total = base if count == patterns.rows.count else None

    cdef Summed begin(self, Patterns patterns, Stage base, Stage latest, bint plain):
        self.size, self.name, self.tolerance = patterns.rows.size, "dense", base.dense.tolerance
        self.patterns, self.base, self.latest, self.plain = patterns, base, latest or base, plain
        self.keeps_sums = True
        return self

    def extended(self, Patterns patterns):
        """For a longer list of patterns."""
        return (<Summed>Summed.__new__(Summed)).begin(patterns, self.base, self.latest, self.plain)

    def without(self, list indices, Patterns rest, mend=None):
        """Had the patterns at these ascending indices never been trained, which leaves `rest`.

        Any that the base includes are subtracted from it, and then `mend(old, new, their indices)`
        may correct the new weights.
        """
        cdef Stage base = self.base, latest = self.latest
        cdef list gone = indices[:bisect_left(indices, base.count)]
        if gone:
            weights = accumulate(base.dense.weights, self.patterns.select(gone), -1)
            if mend is not None:
                mend(base.dense.weights, weights, gone)
            return Summed(rest, self.holding(weights), base.count - len(gone), self.plain)
        gone = indices[:bisect_left(indices, latest.count)]
        if gone and latest.count - len(gone) > base.count and base.dense.largest_mass < ROOMY:
            weights = accumulate(
                latest.dense.weights, self.patterns.select(gone), -1, base.dense.weights)
            latest = Stage(self.holding(weights), latest.count - len(gone))
        elif gone:
            latest = base
        return (<Summed>Summed.__new__(Summed)).begin(rest, base, latest, self.plain)

    cdef Dense holding(self, cnp.ndarray weights):
        return Dense(weights, self.tolerance, self.plain or None)

    cdef bint is_whole(self, Dense dense) except -1:
        if self.plain:
            return True
        dense.survey()
        return dense.rounding == NULL and dense.largest_mass < ROOMY

    cdef Dense summed(self):
        if self.total is not None:
            return self.total
        cdef Stage base = self.base, start = self.latest
        cdef bint whole = self.is_whole(base.dense)
        if not (whole or base.dense.largest_mass < ROOMY):
            start = base
        weights = accumulate(start.dense.weights, self.patterns[start.count:], 1,
                             None if start is base else base.dense.weights)
        start = Stage(self.holding(weights), self.patterns.rows.count)
        if self.total is None:  # another thread may be using its own by now
            self.base, self.latest, self.total = start if whole else base, start, start.dense
        return self.total

    cdef bint can_wait(self) except -1:
        """Whether the base and the waiting patterns give exact sums apart."""
        return (self.total is None and self.reads < MOST_READS_WHILE_WAITING
                and self.patterns.rows.count - self.base.count <= MOST_WAITING_PATTERNS
                and self.is_whole(self.base.dense))

    cdef int prepare(self) except -1:
        return 0 if self.can_wait() else self.take_on(self.summed())

    cdef int take_on(self, Dense total) except -1:
        total.prepare()
        self.rounding, self.diagonal = total.rounding, total.diagonal
        self.unit, self.step_ns = total.unit, total.step_ns
        return 0

    cdef int respond(self, cnp.ndarray cues, Thresholds thresholds, cnp.ndarray out) except -1:
        """Spares a loop that trains and presents in turn from rewriting the matrix each time."""
        if thresholds is None or row_count(cues) != 1 or not self.can_wait():
            return self.summed().respond(cues, thresholds, out)
        cdef Stage base = self.base
        cdef cnp.ndarray sums = base.dense.sums(cues)
        cdef Step step = step_for(cues, thresholds, out, 0, 1)
        sums += (<Storage>Packed(self.patterns[base.count:])).sums(cues)
        self.reads += 1
        kernels.decide(&step, 0, 0, self.size, <double*>data(sums), NULL, 0)
        return 0

    cdef int step(self, const Step* block) noexcept nogil:
        """Only after `tracker`."""
        return self.total.step(block)

    cdef Tracker tracker(self, bint one_at_a_time, bint precise):
        self.take_on(self.summed())
        return self.total.tracker(one_at_a_time, precise)

    cdef double lanes_ns(self) except -1:
        return self.summed().lanes_ns()

    cdef int offer_lanes(self, LaneSource* source) except -1:
        self.take_on(self.summed())
        return self.total.offer_lanes(source)

    cpdef Py_ssize_t nbytes(self):
        return sum([dense.nbytes() for dense in {self.base.dense, self.latest.dense}])

    cpdef bint is_symmetric(self) except -1:
        return self.summed().is_symmetric()

    cpdef cnp.ndarray matrix(self):
        return self.summed().weights
