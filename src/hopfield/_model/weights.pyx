"""All that a network's weights are made of, as one frozen value.

    W = base + the terms that it has not absorbed, on the wiring

Nothing is ever subtracted from it, so a change leaves no trace once it is undone. choice.pyx turns
it into a storage, and definition.pxd says what its sums are.
"""

cimport cython
cimport numpy as cnp
from libc.math cimport fabs
from libc.stdint cimport int64_t

from hopfield._kernels.definition cimport Definition, FadingList, strength_at
from hopfield._kernels.lanes cimport Columns
from hopfield._model.terms cimport Strengths, Terms, terms_of
from hopfield._patterns.bits cimport Patterns
from hopfield._patterns.rows cimport Rows
from hopfield._storage.wiring cimport Wiring
from hopfield._system.buffers cimport data
from hopfield._system.tuning cimport LEAST_SPARSENESS, VALUES_IN_CACHE

from bisect import bisect_left

import numpy as np

from hopfield.errors import NeuralNetworkError

cnp.import_array()

cdef double LARGEST_SUM = 1e250


@cython.final
cdef class Estimate:

    cdef Estimate copy(self):
        cdef Estimate new = Estimate.__new__(Estimate)
        new.storage, new.unit, new.afresh = self.storage, self.unit, self.afresh
        new.clock, new.included, new.removed = self.clock, self.included, self.removed
        new.lost, new.heaviest = self.lost, self.heaviest
        return new


@cython.final
cdef class Weights:

    def __init__(self, Terms terms, double shift=0, double gain=1):
        """With no base."""
        self.size, self.terms, self.shift, self.gain = terms.cues.rows.size, terms, shift, gain
        self.base_time = terms.strengths.clock
        require_room(self)

    cdef Weights copy(self):
        cdef Weights new = Weights.__new__(Weights)
        new.size, new.terms, new.absorbed = self.size, self.terms, self.absorbed
        new.shift, new.gain, new.wiring, new.base = self.shift, self.gain, self.wiring, self.base
        new.base_time, new.base_tolerance = self.base_time, self.base_tolerance
        new.counted_from, new.dropped = self.counted_from, self.dropped
        new.latest_set, new.kept = self.latest_set, self.kept
        new.symmetric, new.mostly_zero = self.symmetric, self.mostly_zero
        return new

    def on_base(self, cnp.ndarray base, Wiring wiring=None, *, Py_ssize_t absorbed=0,
                double tolerance=0, symmetric=None, time=None, overwritten=None):
        """The same terms on another base and wiring, which are taken over.

        `time` is the base's, by default now, and `overwritten` what that method gave.
        """
        cdef Weights new = Weights(self.terms, self.shift, self.gain)
        new.base, new.wiring, new.absorbed = base, wiring, absorbed
        new.base_tolerance, new.symmetric = tolerance, symmetric
        if time is not None:
            new.base_time = time
        if overwritten is not None:
            new.count_from(*overwritten)
        return new

    @property
    def nbytes(self):
        """Not counting the cues, or any storage."""
        parts = self.terms, self.base, self.wiring, self.counted_from
        return sum([part.nbytes for part in parts if part is not None])

    @property
    def tolerance(self):
        return self.base_tolerance * self.base_factor()

    cdef double base_factor(self) noexcept:
        return self.terms.strengths.clock / self.base_time

    cdef Py_ssize_t adding(self) noexcept:
        """How many terms add to the base."""
        return self.terms.strengths.count - self.absorbed

    cdef bint is_mostly_zero(self) except -1:
        """Whether the base is, which must be a whole matrix."""
        if self.mostly_zero is None:
            self.mostly_zero = has_few_nonzeros(self.base)
        return self.mostly_zero

    # Weights that were set: the terms that came before add nothing to them

    def overwritten(self):
        """Their places in the flattened base, and for each the number of those terms."""
        if self.counted_from is None:
            return np.empty(0, np.int64), np.empty(0, np.int64)
        places = np.flatnonzero(self.counted_from > self.dropped + self.absorbed)
        return places, self.counted_from.flat[places] - self.dropped

    def count_from(self, places, counts):
        """For new weights: the inverse."""
        self.counted_from, self.dropped, self.latest_set = None, 0, counts.max(initial=0)
        if self.latest_set > self.absorbed:
            self.counted_from = np.zeros((<object>self.base).shape, np.int64)
            self.counted_from.flat[places] = counts

    # Changes

    def cleared(self):
        """The wiring stays."""
        empty = Patterns.empty(self.size)
        return Weights(Terms(empty, empty), self.shift, self.gain).on_base(None, self.wiring)

    def added(self, Patterns cues, Patterns targets, strengths=1.0):
        """`strengths` is one float for all, or an array."""
        cdef Weights new = self.copy()
        new.terms = self.terms.followed_by(
            terms_of(cues, targets, self.terms.strengths.new(strengths, cues.rows.count)))
        require_room(new)
        return new

    def without(self, list indices):
        """Had the terms at these ascending indices never been added."""
        cdef Weights new = self.copy()
        cdef Py_ssize_t absorbed = bisect_left(indices, self.absorbed)
        new.terms, new.absorbed = self.terms.picked(Rows.without, indices), self.absorbed - absorbed
        if self.latest_set > self.dropped + indices[0]:
            places, counts = self.overwritten()
            new.count_from(places, counts - np.searchsorted(indices, counts))
        if new.kept is not None:
            new.kept = kept_without(new.kept, self, indices, absorbed, new.adding())
        return new

    def faded(self, double factor):
        if factor == 0:
            return self.cleared()
        cdef Weights new = self.copy()
        cdef Strengths strengths = self.terms.strengths.faded(factor)
        new.terms = terms_of(self.terms.cues, self.terms.targets, strengths)
        if strengths.clock != self.terms.strengths.clock * factor:  # it was wound up
            with np.errstate(under="ignore"):
                new.base = None if self.base is None else self.base * self.base_factor() * factor
            new.base_time, new.base_tolerance = strengths.clock, self.tolerance * factor
            new.mostly_zero = new.kept = None
        faint = strengths.faint()
        if not faint:
            return new
        if faint[len(faint) - 1] == len(faint) - 1:
            return new.without_first(len(faint))
        return new.without(faint)

    cdef Weights without_first(self, Py_ssize_t count):
        """For new weights: drops some faint terms, which a matrix may keep as part of its error."""
        cdef Strengths strengths = self.terms.strengths
        self.terms, self.dropped = self.terms.since(count), self.dropped + count
        if self.kept is not None:
            self.kept = self.kept.copy()
            self.kept.lost += max(0, min(count, self.kept.included) - self.absorbed) * (
                2.0 ** -53 * strengths.peak + 5e-324 / strengths.clock)
            self.kept.included = max(0, self.kept.included - count)
        self.absorbed = max(0, self.absorbed - count)
        if self.latest_set <= self.dropped + self.absorbed:
            self.counted_from = None
        return self

    def with_base_values(self, cnp.ndarray base):
        """With another base of the same layout, as it is now. All else stays."""
        cdef Weights new = self.copy()
        new.base, new.base_tolerance = base, self.tolerance
        new.base_time = self.terms.strengths.clock
        new.symmetric = new.mostly_zero = new.kept = None
        return new

    # What the content says about sums

    cdef double term_error(self, double mass, Py_ssize_t count) noexcept:
        """A bound on a sum's error, if its weights were added up from terms of this mass."""
        return ((40 + count / 4.0) * 2.0 ** -53 * mass * self.size
                * self.gain * (1 + fabs(self.shift)) ** 2)

    cdef double weight_at(self, Py_ssize_t row, Py_ssize_t column, Py_ssize_t place) noexcept:
        """One weight, given its place in the base, which must be there."""
        cdef Definition own = self.definition()
        cdef Py_ssize_t first = 0, k
        cdef double total = 0, cue, target
        if own.counted_from != NULL:
            first = max(0, own.counted_from[place] - own.first_number)
        if row != column:
            for k in range(first, own.count):
                cue = own.cues[k * own.stride + row // 64] >> row % 64 & 1
                target = own.targets[k * own.stride + column // 64] >> column % 64 & 1
                total += (own.gain * strength_at(&own.strengths, k)
                          * ((2 * cue - 1 + own.shift) * (2 * target - 1 + own.shift)))
        return total + own.base_factor * own.base[place]

    cdef Definition definition(self) noexcept:
        """In W's own units. It points into these weights."""
        cdef Py_ssize_t stride = self.terms.cues.rows.stride
        cdef FadingList strengths = self.terms.strengths.view()
        strengths.trained += self.absorbed * strengths.step
        strengths.times += self.absorbed * strengths.step
        cdef Columns wired = Columns(self.size, NULL, NULL, NULL, NULL, False)
        if self.wiring is not None:
            wired = self.wiring.columns(None)
        return Definition(
            size=self.size, starts=wired.starts, sources=wired.sources,
            base=<double*>data(self.base), base_factor=self.base_factor(),
            counted_from=<int64_t*>data(self.counted_from),
            cues=self.terms.cues.rows.bits + self.absorbed * stride,
            targets=self.terms.targets.rows.bits + self.absorbed * stride,
            count=self.adding(), stride=stride, first_number=self.dropped + self.absorbed,
            strengths=strengths, shift=self.shift, gain=self.gain, shrink=1, unit=1)


cdef int require_room(Weights weights) except -1:
    cdef Strengths strengths = weights.terms.strengths
    cdef double reach = weights.size * weights.gain * (1 + fabs(weights.shift)) ** 2
    if not strengths.mass * strengths.clock * reach < LARGEST_SUM:
        raise NeuralNetworkError("The strengths are so large that the fields could overflow")
    return 0


cdef Estimate kept_without(Estimate kept, Weights old, list indices, Py_ssize_t absorbed,
                           Py_ssize_t left):
    """None if it would be less work to add up the terms that are left."""
    cdef Py_ssize_t included = bisect_left(indices, kept.included)
    cdef Terms gone
    if not included:
        return kept
    kept = kept.copy()
    kept.included -= included
    if included == absorbed:
        return kept
    if kept.removed is not None:
        left -= kept.removed.strengths.count
    if old.counted_from is not None or included - absorbed > left:
        return None
    gone = old.terms.picked(Rows.select, indices[absorbed:included])
    gone = terms_of(gone.cues, gone.targets, gone.strengths.negated())
    kept.removed = gone if kept.removed is None else kept.removed.followed_by(gone)
    return kept


cdef bint has_few_nonzeros(cnp.ndarray matrix) except -1:
    cdef Py_ssize_t size = len(matrix), allowed = size * size // LEAST_SPARSENESS
    at_once = max(1, VALUES_IN_CACHE // size)
    for top in range(0, size, at_once):
        allowed -= np.count_nonzero(matrix[top:top + at_once] != 0)
        if allowed < 0:
            return False
    return size >= 64  # a smaller matrix is read in no time
