"""A sum of weighted outer products, held as the patterns' bits.

With cues x, targets y and strengths c, and a shift u that centres sparse patterns,

    W[i, j] = sum over k of c[k] (x[k, i] + u) (y[k, j] + u), with a zero diagonal.

So with overlaps m and M = sum(s), each target has the weight w = c (m + u M), and neuron j's sum is
w @ y[:, j] + u sum(w) - s[j] own[j], where own[j] is the diagonal that was left out.
"""

cimport cython
cimport numpy as cnp
from libc.math cimport INFINITY, exp, fabs, rint, sqrt
from libc.stdint cimport int8_t, int32_t, int64_t, uint64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memchr, memset

from hopfield._bits cimport Patterns
from hopfield._buffers cimport check, data, new_vector
from hopfield._kernels.dispatch cimport kernels
from hopfield._kernels.table cimport (
    UNSURE, BitRows, Moments, Rough, Step, ceil_div, round_up, sums_of,
)
from hopfield._rows cimport Numbers, some_rows
from hopfield._spins cimport float_spins
from hopfield._storage.by_neuron cimport ByNeuron
from hopfield._storage.combination cimport Combination, combine, unit_for
from hopfield._storage.factored cimport Factored, FactoredTracker
from hopfield._storage.storage cimport TIE
from hopfield._storage.tracker cimport Tracker
from hopfield._tuning cimport PATTERNS_AT_ONCE, many_columns, packed_step_ns, weighted_visit_ns

import numpy as np

from hopfield._arrays import matmul, new_matrix

cnp.import_array()

cdef double COARSE = 2.0 ** -11  # of a typical sum: what a first estimate may miss

cdef struct Cue:  # one of a block's
    Py_ssize_t start  # its offset in the block's arrays
    BitRows bits
    double offset  # u M
    const int32_t* overlaps  # from pattern `skipped` on
    Py_ssize_t skipped


def combined(Patterns patterns, strengths):
    """strengths @ spins, to rounding."""
    cdef cnp.ndarray weights = np.array(strengths, np.float64)
    cdef cnp.ndarray sums = np.empty(patterns.rows.size), partial = np.empty_like(sums)
    cdef cnp.ndarray whole = new_vector(len(weights), cnp.NPY_INT32)
    cdef Combination terms = Combination(
        patterns.rows, 0, patterns.rows.size, <double*>data(weights), <int32_t*>data(whole),
        <double*>data(partial), False)
    cdef Moments found = kernels.moments(terms.weights, terms.rows.count)
    cdef double left
    with nogil:
        left = combine(&terms, 2.0 ** -54 * found.mass, found.whole, <double*>data(sums))
    check(-(left < 0))
    return sums


cdef double harmless_error(Moments weights) noexcept nogil:
    """An error that few sums are likely to be within: more where one weight stands out."""
    cdef double rest = weights.norm * sqrt(max(1 - (weights.peak / weights.norm) ** 2, 1e-6))
    cdef double lead = weights.peak / rest
    return rest * max(COARSE * exp(min(lead * lead / 2, 6)), lead - 3.5)


@cython.final
cdef class Weighted(Factored):
    cdef readonly Patterns targets
    cdef readonly Numbers strengths
    cdef readonly double shift
    cdef readonly double bound  # on any column's absolute sum
    cdef const double* c
    cdef Moments moments  # of the strengths
    cdef ByNeuron cue_columns, target_columns
    cdef object known_symmetric

    # Set by `prepare`:
    cdef cnp.ndarray own, roundings
    cdef cnp.ndarray spread  # c @ y, if there is a shift
    cdef double usual_own, unusual_own  # a value, and the furthest that any is from it
    cdef double faint_error  # the most that the faint patterns add to a sum

    def __init__(self, Patterns cues, Patterns targets, Numbers strengths, double shift):
        cdef Py_ssize_t count = cues.rows.count, size = cues.rows.size
        self.cues, self.targets, self.strengths, self.shift = cues, targets, strengths, shift
        self.size, self.name, self.c = size, "packed", <double*>strengths.rows.bits
        self.moments = kernels.moments(self.c, count)
        self.bound = self.moments.mass * size * (1 + fabs(shift)) ** 2
        if self.bound and not (self.moments.whole and shift == 0 and self.bound <= 2.0 ** 52):
            # A sum has P terms within the bound, or N if the weights are held as a matrix.
            self.tolerance = TIE * max((count + size + 8) * 2.0 ** -53 * self.bound, 5e-324)

    cpdef Py_ssize_t nbytes(self):
        held = self.own, self.roundings, self.spread, *{self.cue_columns, self.target_columns}
        return Factored.nbytes(self) + sum([part.nbytes for part in held if part is not None])

    cdef int prepare(self) except -1:
        if self.own is not None:
            return 0
        cdef bint mutual = self.targets is self.cues
        cdef double usual = self.moments.total * (self.shift ** 2 + mutual)
        cdef cnp.ndarray own = filled(self.size, usual), spread = None
        if not mutual:  # a product of spins is -1 where their bits differ
            differing = self.cues.holding(self.cues.to_bytes() ^ self.targets.to_bytes())
            own -= combined(differing, self.strengths.array())
        if self.shift:
            spread = combined(self.targets, self.strengths.array())
            own += self.shift * (spread if mutual else combined(self.cues, self.strengths.array()))
            own += self.shift * spread
        unusual = np.abs(own - usual).max() if self.shift or not mutual else 0
        roundings = filled(self.size, self.tolerance / TIE) if self.tolerance else None
        if self.own is None:  # another thread may be using its own by now
            self.usual_own, self.unusual_own = usual, unusual
            self.spread, self.roundings, self.rounding = spread, roundings, <double*>data(roundings)
            self.find_faint()
            self.own = own
        return 0

    cdef void find_faint(self) noexcept:
        cdef Py_ssize_t count = self.cues.rows.count, size = self.size
        cdef double reach = size * (1 + fabs(self.shift)) ** 2, error
        cdef double allowed = COARSE / 8 * self.moments.norm * sqrt(size) * (1 - self.shift ** 2)
        while self.tolerance and self.faint + 128 < count:
            error = self.faint_error + reach * kernels.moments(self.c + self.faint, 128).mass
            if error > allowed:
                break
            self.faint, self.faint_error = self.faint + 128, error
        self.step_ns = 1.2 * packed_step_ns(size, count - self.faint) + (self.shift != 0) * size

    cpdef cnp.ndarray matrix(self):
        weights, strengths = new_matrix(self.size), self.strengths.array()
        for top in range(0, len(self.cues), 4 * PATTERNS_AT_ONCE):
            some = slice(top, top + 4 * PATTERNS_AT_ONCE)
            cues = (float_spins(self.cues[some].to_bools()) + self.shift).T * strengths[some]
            targets = float_spins(self.targets[some].to_bools()) + self.shift
            for row in range(0, self.size, 512):
                weights[row:row + 512] += matmul(cues[row:row + 512], targets)
        np.fill_diagonal(weights, 0)
        return weights

    cpdef bint is_symmetric(self) except -1:
        """Associations may mirror each other. If not, a @ W @ b and b @ W @ a seldom agree."""
        if self.targets is self.cues:
            return True
        if self.known_symmetric is None:
            probes = np.random.default_rng(0).integers(2, size=(32, self.size), dtype=np.bool_)
            products = matmul(self.sums(probes), float_spins(probes).T)
            doubt = self.tolerance if self.tolerance else 2.0 ** -52 * self.bound * (
                self.bound * self.size > 2.0 ** 53)
            self.known_symmetric = np.abs(products - products.T).max() <= self.size * doubt
        return self.known_symmetric

    # The defining sum

    cdef double weigh(self, const Cue* cue, double* weights) noexcept nogil:
        """Write the weights of the patterns that the cue has overlaps for. Returns their sum."""
        cdef Py_ssize_t count = self.cues.rows.count - cue.skipped
        kernels.weigh(self.c + cue.skipped, cue.overlaps, cue.offset, count, weights)
        return kernels.total(weights, count)

    cdef double one_sum(self, const double* weights, Py_ssize_t skipped, double total,
                        const int8_t* states, Py_ssize_t neuron) noexcept nogil:
        """With none skipped, the defining sum."""
        cdef BitRows rows = some_rows(&self.targets.rows, skipped, self.targets.rows.count)
        return self.finished(kernels.sum_where_on(weights, &rows, neuron), total, states, neuron)

    cdef inline double finished(self, double on, double total, const int8_t* states,
                                Py_ssize_t neuron) noexcept nogil:
        """A neuron's sum, from the weights of the targets in which it is on."""
        return (2 * on + (self.shift - 1) * total
                - (2 * (states[neuron] > 0) - 1) * (<double*>data(self.own))[neuron])

    # A step: signs from rounded weights, else sums from them, and last the neurons still in doubt

    cdef int sum_overlaps(self, const BitRows* states, const int32_t* overlaps, Py_ssize_t skipped,
                          const Step* block) noexcept nogil:
        cdef Py_ssize_t count = self.cues.rows.count, strong = count - skipped, n = states.count, b
        cdef BitRows targets = some_rows(&self.targets.rows, skipped, count)
        cdef Cue* cues = <Cue*>malloc(n * (sizeof(Cue) + sizeof(Rough) + 4 * count) + 8 * count + 1)
        if cues == NULL:
            return -1
        cdef Rough* rough = <Rough*>(cues + n)
        cdef double* weights = <double*>(rough + n)
        cdef int32_t* whole = <int32_t*>(weights + count)
        cdef int status = 0
        cdef bint any_rough = False
        for b in range(n):
            cues[b] = Cue(b * self.size, some_rows(states, b, b + 1), 0, overlaps + b * strong,
                          skipped)
            cues[b].offset = self.shift * sum_of_spins(&cues[b].bits)
            rough[b] = self.round_for_signs(&cues[b], block, weights, whole + b * strong)
            any_rough |= rough[b].doubt >= 0
        if any_rough:
            status = kernels.weighted_signs(&targets, states, whole, rough, block)
        for b in range(n if status == 0 else 0):
            if rough[b].doubt < 0 or has_many_unsure(block, cues[b].start):
                status |= self.deliver_sums(&cues[b], block, weights, whole)
            if block.fired != NULL and status == 0:
                self.resolve(&cues[b], block, weights, whole)
        free(cues)
        return status

    cdef Rough round_for_signs(self, const Cue* cue, const Step* block, double* weights,
                               int32_t* whole) noexcept nogil:
        """The doubt is negative if the neurons' own terms and thresholds differ too much."""
        cdef Py_ssize_t count = self.cues.rows.count - cue.skipped
        cdef Moments found = Moments(0, 0, 0, 0, False)
        cdef double error = (block.firing.reach + self.unusual_own + self.faint_error
                             + 2 * self.tolerance)
        if block.fired != NULL and not self.shift:
            kernels.weigh(self.c + cue.skipped, cue.overlaps, 0, count, weights)
            found = kernels.moments(weights, count)
        cdef double allowed = harmless_error(found) if found.norm > 1e-290 else 0
        if not error < allowed:
            memset(whole, 0, 4 * count)
            return Rough(0, -1)
        cdef double unit = unit_for(
            max(found.peak, fabs(self.usual_own)), 2 * allowed / count, not self.tolerance)
        cdef double own = rint(self.usual_own / unit)
        error += kernels.round_off(weights, count, unit, whole) + fabs(self.usual_own - own * unit)
        return Rough(<int32_t>-own, <int64_t>(1.001 * error / unit))

    cdef double combine_targets(self, const Cue* cue, const Step* block, double allowed,
                                double* weights, int32_t* whole, double* sums) noexcept nogil:
        """The sums but for their own terms. Returns their error, or -1 if out of memory.

        A negative `allowed` error stands for a coarse one. Sparse patterns' overlaps crowd about
        -u M, and are counted from one of themselves there, so that few binary digits are left.
        """
        cdef Py_ssize_t count = self.cues.rows.count - cue.skipped, j
        cdef double centre = 0, left
        if self.shift and count and not cue.skipped:
            centre = cue.overlaps[0]
            for j in range(min(count, 32)):
                if fabs(cue.overlaps[j] + cue.offset) < fabs(centre + cue.offset):
                    centre = cue.overlaps[j]
        cdef double common = self.shift * self.weigh(cue, weights) if self.shift else 0
        cdef double moved = centre + cue.offset if centre else 0
        kernels.weigh(
            self.c + cue.skipped, cue.overlaps, -centre if centre else cue.offset, count, weights)
        cdef Combination terms = Combination(
            some_rows(&self.targets.rows, cue.skipped, self.cues.rows.count), block.first,
            block.last, weights, whole, <double*>malloc(8 * self.size), False)
        if terms.partial == NULL:
            return -1
        if allowed < 0:
            allowed = COARSE * kernels.moments(weights, count).norm if self.tolerance else 0
        left = combine(&terms, allowed, not self.tolerance, sums)
        free(terms.partial)
        cdef const double* spread = <double*>data(self.spread)
        for j in range(block.first, block.last if self.shift else 0):
            sums[j] += common + moved * spread[j]
        return left

    cdef int deliver_sums(self, const Cue* cue, const Step* block, double* weights,
                          int32_t* whole) noexcept nogil:
        cdef const int8_t* states = block.cues + cue.start
        cdef const double* own = <double*>data(self.own)
        cdef bint wanted = block.fired == NULL
        cdef double* sums = block.sums + cue.start if wanted else <double*>malloc(8 * self.size)
        cdef Py_ssize_t j, first = block.first, last = block.last
        if sums == NULL:
            return -1
        cdef double left = self.combine_targets(
            cue, block, self.tolerance / TIE / 2 if wanted else -1, weights, whole, sums)
        for j in range(first, last if left >= 0 else 0):
            sums[j] -= <int8_t>(2 * (states[j] > 0) - 1) * own[j]
        if not wanted:
            if left >= 0:
                kernels.decide(block, cue.start, first, last, sums + first, self.rounding,
                               self.slack_for(left + self.faint_error))
            free(sums)
        return -(left < 0)

    cdef double slack_for(self, double error) noexcept nogil:
        return 4 + TIE * error / self.tolerance if self.tolerance else 0

    cdef void resolve(self, Cue* cue, const Step* block, double* weights,
                      int32_t* whole) noexcept nogil:
        """Decide the unsure neurons: without the faint patterns if they cannot matter."""
        cdef Py_ssize_t j = next_unsure(block, cue.start, block.first)
        cdef double total = self.weigh(cue, weights) if j < block.last else 0, exact
        while j < block.last:
            exact = self.one_sum(weights, cue.skipped, total, block.cues + cue.start, j)
            if kernels.decide(block, cue.start, j, j + 1, &exact, self.rounding,
                              self.slack_for(self.faint_error) if cue.skipped else 0):
                kernels.overlaps(&self.cues.rows, &cue.bits, whole)
                cue.overlaps, cue.skipped = whole, 0
                total = self.weigh(cue, weights)
            j = next_unsure(block, cue.start, j)

    cdef double row(self, const int32_t* spins, double* weights) noexcept nogil:
        """The sums for a state in which this neuron is 1, and all others are 0."""
        cdef Py_ssize_t count = self.cues.rows.count
        cdef Cue cue = Cue(0, self.cues.rows, self.shift, spins, 0)
        cdef Step whole = sums_of(NULL, self.size, weights)
        cdef double* space = <double*>malloc(12 * count + 1)
        cdef double left = -1
        if space != NULL:
            left = self.combine_targets(&cue, &whole, -1, space, <int32_t*>(space + count), weights)
        free(space)
        return left + 4 * self.tolerance / self.size if left >= 0 else -1

    cdef Tracker tracker(self, bint one_at_a_time, bint precise):
        self.prepare()
        if self.cue_columns is None:
            self.cue_columns = ByNeuron(self.cues)
            self.target_columns = self.cue_columns if self.targets is self.cues else ByNeuron(
                self.targets)
        return WeightedTracker(self, one_at_a_time)


cdef cnp.ndarray filled(Py_ssize_t size, double value):
    cdef cnp.ndarray array = new_vector(size, cnp.NPY_DOUBLE)
    cdef double* values = <double*>data(array)
    cdef Py_ssize_t j
    for j in range(size):
        values[j] = value
    return array


cdef Py_ssize_t next_unsure(const Step* block, Py_ssize_t start, Py_ssize_t j) noexcept nogil:
    """From neuron j on, of the cue at offset `start`; else the block's last."""
    cdef const int8_t* fired = block.fired + start
    cdef const int8_t* found = <int8_t*>memchr(fired + j, UNSURE, block.last - j)
    return block.last if found == NULL else found - fired


cdef bint has_many_unsure(const Step* block, Py_ssize_t start) noexcept nogil:
    cdef Py_ssize_t count = 0, j = next_unsure(block, start, block.first)
    while j < block.last and not many_columns(count, block.last - block.first):
        count, j = count + 1, next_unsure(block, start, j + 1)
    return j < block.last


cdef double sum_of_spins(const BitRows* cue) noexcept nogil:
    return 2 * kernels.count_set(cue.bits, cue.stride) - cue.size


cdef double call_estimate(void* tracker, Py_ssize_t neuron, bint sign_only,
                          double* error) noexcept nogil:
    return (<WeightedTracker>tracker).estimate(neuron, error)


@cython.final
cdef class WeightedTracker(FactoredTracker):
    """Keeps the targets' weights too. Without a sketch, one flip spoils the estimates."""
    cdef Weighted weighted
    cdef const uint64_t* cue_columns
    cdef const uint64_t* target_columns
    cdef Py_ssize_t count, depth
    cdef int32_t* along_targets  # the overlaps with them
    cdef double* weights
    cdef double spin_sum, total
    cdef bint weighed

    def __init__(self, Weighted weighted, bint one_at_a_time):
        FactoredTracker.__init__(self, weighted, one_at_a_time)
        self.weighted, self.count = weighted, weighted.cues.rows.count
        self.depth = ceil_div(self.count, 64)
        self.weights = <double*>self.zeros(8 * round_up(self.count, 64))
        self.along_targets = self.overlaps
        if weighted.targets is not weighted.cues:
            self.along_targets = <int32_t*>self.allocate(4 * self.count)
        if one_at_a_time:
            self.cue_columns = weighted.cue_columns.get()
            self.target_columns = weighted.target_columns.get()
            check(-(self.cue_columns == NULL or self.target_columns == NULL))
            self.tracking.callbacks.estimate = call_estimate
        signal = weighted.moments.peak * weighted.size * (1 - weighted.shift ** 2)
        self.drift = self.useless_slack = 4 + 0.75 * signal / self.rounding
        self.exact_ns, self.prompt = weighted_visit_ns(self.count), True
        self.flip_ns = 2 * self.exact_ns
        self.improve()

    cdef void restart(self) noexcept nogil:
        FactoredTracker.restart(self)
        self.spin_sum, self.weighed = sum_of_spins(&self.cue), False

    cdef void weigh(self) noexcept nogil:
        cdef Cue cue = Cue(0, self.cue, self.weighted.shift * self.spin_sum, self.overlaps, 0)
        if not self.weighed:
            self.total, self.weighed = self.weighted.weigh(&cue, self.weights), True

    cdef double exact_sum(self, Py_ssize_t neuron) noexcept nogil:
        self.weigh()
        return self.weighted.one_sum(self.weights, 0, self.total, self.spins, neuron)

    cdef double estimate(self, Py_ssize_t neuron, double* error) noexcept nogil:
        self.weigh()
        error[0] = self.weighted.tolerance / 2
        return self.weighted.finished(
            kernels.sum_reals_unlike(
                self.weights, self.target_columns + neuron * self.depth, -1, self.count),
            self.total, self.spins, neuron)

    cdef void follow_flip(self, Py_ssize_t neuron) noexcept nogil:
        kernels.shift_overlaps(
            self.cue_columns + neuron * self.depth, self.spins[neuron], self.count, self.overlaps)
        self.spin_sum, self.weighed = self.spin_sum + 2 * self.spins[neuron], False
        if self.sketch is not None and self.slack < INFINITY:
            self.catch_up()

    cdef void review_alone(self, Py_ssize_t misses, Py_ssize_t flips) noexcept nogil:
        """Once quiet visits have cost as much as all the sums at once would, those are taken."""
        self.missed_ns = 0 if flips else self.missed_ns + misses * self.exact_ns
        if self.missed_ns > self.restart_ns:
            self.refresh()

    cdef double energy(self) noexcept nogil:
        cdef double total = 0, offset = self.weighted.shift * self.spin_sum
        cdef Py_ssize_t k
        self.weigh()
        if self.along_targets != self.overlaps:
            kernels.pack(self.spins, &self.cue)
            kernels.overlaps(&self.weighted.targets.rows, &self.cue, self.along_targets)
        for k in range(self.count):
            total += self.weights[k] * (self.along_targets[k] + offset)
        return (kernels.total(<double*>data(self.weighted.own), self.cue.size) - total) / 2
