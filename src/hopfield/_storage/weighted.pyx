"""A sum of weighted outer products, held as the patterns' bits.

With cues x, targets y and strengths c, and a shift u that centres sparse patterns,

    W[i, j] = sum over k of c[k] (x[k, i] + u) (y[k, j] + u), with a zero diagonal.

So with overlaps m and M = sum(s), each target has the weight w = c (m + u M), and neuron j's sum is
w @ y[:, j] + u sum(w) - s[j] own[j], where own[j] is the diagonal that was left out.
"""

cimport cython
cimport numpy as cnp
from libc.math cimport INFINITY, fabs, sqrt
from libc.stdint cimport int8_t, int32_t, int64_t, uint64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memset

from hopfield._bits cimport Patterns
from hopfield._buffers cimport check, data, new_vector
from hopfield._kernels.dispatch cimport kernels
from hopfield._kernels.table cimport UNSURE, BitRows, Step, ceil_div, round_up, sums_of
from hopfield._overlaps cimport Probe, load_cues, new_probe
from hopfield._rows cimport some_rows
from hopfield._spins cimport float_spins
from hopfield._storage.by_neuron cimport ByNeuron
from hopfield._storage.combination cimport Combination, combine
from hopfield._storage.storage cimport TIE, Storage
from hopfield._storage.tracker cimport Tracker
from hopfield._tuning cimport PATTERNS_AT_ONCE, packed_step_ns, packed_visit_ns, stream_ns

import numpy as np

from hopfield._arrays import matmul, new_matrix

cnp.import_array()

cdef double COARSE = 2.0 ** -11  # of a typical sum: what a first estimate may miss


def combined(Patterns patterns, strengths):
    """strengths @ spins, to rounding."""
    cdef cnp.ndarray weights = np.array(strengths, np.float64)
    cdef cnp.ndarray sums = np.empty(patterns.rows.size), partial = np.empty_like(sums)
    cdef cnp.ndarray whole = new_vector(len(weights), cnp.NPY_INT32)
    cdef Combination terms = Combination(
        patterns.rows, <double*>data(weights), <int32_t*>data(whole), <double*>data(partial), False)
    cdef double allowed = 2.0 ** -54 * np.abs(weights).sum(), left
    cdef double least_unit = (weights == np.rint(weights)).all()
    with nogil:
        left = combine(&terms, allowed, least_unit, <double*>data(sums))
    check(-(left < 0))
    return sums


@cython.final
cdef class Weighted(Storage):
    cdef readonly Patterns cues, targets
    cdef readonly cnp.ndarray strengths
    cdef readonly double shift
    cdef readonly double bound  # on any column's absolute sum
    cdef double total, allowed
    cdef Py_ssize_t faint  # so many first patterns are too weak for a first estimate to need
    cdef cnp.ndarray own, roundings
    cdef ByNeuron cue_columns, target_columns
    cdef object known_symmetric

    def __init__(self, Patterns cues, Patterns targets, cnp.ndarray strengths, double shift):
        cdef const double* c = <double*>data(strengths)
        cdef Py_ssize_t count = cues.rows.count, size = cues.rows.size, k
        cdef double mass = 0, reach = size * (1 + fabs(shift)) ** 2, peak = kernels.peak(c, count)
        cdef double squares = 0, inverse = 1 / max(peak, 1e-300)
        cdef bint whole = shift == 0 and peak < 2.0 ** 52
        self.cues, self.targets, self.strengths, self.shift = cues, targets, strengths, shift
        self.size, self.name, self.step_ns = size, "packed", 2 * packed_step_ns(size, count) + size
        for k in range(count):
            mass, self.total = mass + fabs(c[k]), self.total + c[k]
            squares += (c[k] * inverse) ** 2
            whole = whole and <int64_t>c[k] == c[k]
        self.bound = mass * reach
        if mass and not (whole and self.bound <= 2.0 ** 52):
            # A sum has P terms within the bound, or N if the weights are held as a matrix.
            self.tolerance = TIE * max((count + size + 8) * 2.0 ** -53 * self.bound, 5e-324)
            self.allowed, mass = COARSE * peak * sqrt(size * squares) * (1 - shift * shift), 0
            while self.faint < count and (mass + fabs(c[self.faint])) * reach < self.allowed / 2:
                mass, self.faint = mass + fabs(c[self.faint]), self.faint + 1

    cpdef Py_ssize_t nbytes(self):
        held = self.own, self.roundings, *{self.cue_columns, self.target_columns}
        return sum([part.nbytes for part in held if part is not None])

    cdef int prepare(self) except -1:
        if self.own is not None:
            return 0
        own = np.full(self.size, self.total * (self.shift ** 2 + (self.targets is self.cues)))
        if self.targets is not self.cues:  # a product of spins is -1 where their bits differ
            differing = self.cues.holding(self.cues.to_bytes() ^ self.targets.to_bytes())
            own -= combined(differing, self.strengths)
        if self.shift:
            spread = combined(self.cues, self.strengths)
            own += self.shift * spread
            if self.targets is not self.cues:
                spread = combined(self.targets, self.strengths)
            own += self.shift * spread
        roundings = np.full(self.size, self.tolerance / TIE) if self.tolerance else None
        if self.own is None:  # another thread may be using its own by now
            self.own, self.roundings, self.rounding = own, roundings, <double*>data(roundings)
        return 0

    cpdef cnp.ndarray matrix(self):
        weights = new_matrix(self.size)
        for top in range(0, len(self.cues), 4 * PATTERNS_AT_ONCE):
            some = slice(top, top + 4 * PATTERNS_AT_ONCE)
            cues = (float_spins(self.cues[some].to_bools()) + self.shift).T * self.strengths[some]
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

    cdef double weigh(self, const int32_t* overlaps, Py_ssize_t first, double spin_sum,
                      double* weights) noexcept nogil:
        """Write the weights from pattern `first` on, where both arrays start. Returns their sum."""
        cdef const double* c = <double*>data(self.strengths) + first
        cdef Py_ssize_t k, count = self.cues.rows.count - first
        cdef double offset = self.shift * spin_sum
        for k in range(count):
            weights[k] = c[k] * (overlaps[k] + offset)
        return kernels.total(weights, count)

    cdef double defining_sum(self, const double* weights, double total, const int8_t* states,
                             Py_ssize_t neuron) noexcept nogil:
        cdef const uint64_t* column = self.targets.rows.bits + neuron // 64
        cdef Py_ssize_t k, stride = self.targets.rows.stride
        cdef double on = 0
        for k in range(self.targets.rows.count):
            on += weights[k] * <int>(column[k * stride] >> neuron % 64 & 1)
        return self.finished(on, total, states, neuron)

    cdef inline double finished(self, double on, double total, const int8_t* states,
                                Py_ssize_t neuron) noexcept nogil:
        """A neuron's sum, from the weights of the targets in which it is on."""
        return (2 * on + (self.shift - 1) * total
                - (2 * (states[neuron] > 0) - 1) * (<double*>data(self.own))[neuron])

    cdef int step(self, const Step* block) noexcept nogil:
        cdef Py_ssize_t size = self.size, count = self.cues.rows.count, done = 0, b
        cdef Py_ssize_t first = self.faint * (block.fired != NULL)
        cdef BitRows strong = some_rows(&self.cues.rows, first, count)
        cdef Probe probe = new_probe(&strong, min(block.count, 16))
        cdef double* space = <double*>malloc(8 * (2 * size + 2 * count))
        cdef int status = -1 if probe.memory == NULL or space == NULL else 0
        while done < block.count and status == 0:
            load_cues(&probe, block.cues + done * size, block.count - done)
            kernels.overlaps(&strong, &probe.cues, probe.overlaps)
            for b in range(probe.cues.count):
                status |= self.deliver(block, (done + b) * size, some_rows(&probe.cues, b, b + 1),
                                       probe.overlaps + b * strong.count, first, space)
            done += probe.cues.count
        free(probe.memory)
        free(space)
        return status

    cdef int deliver(self, const Step* block, Py_ssize_t start, BitRows cue,
                     const int32_t* overlaps, Py_ssize_t first, double* space) noexcept nogil:
        """Finish the cue at offset `start`, whose overlaps are those from pattern `first` on."""
        cdef Py_ssize_t size = self.size, count = self.cues.rows.count, j
        cdef const int8_t* states = block.cues + start
        cdef const double* own = <double*>data(self.own)
        cdef double* sums = space if block.fired != NULL else block.sums + start
        cdef Combination terms = Combination(
            some_rows(&self.targets.rows, first, count), space + 2 * size,
            <int32_t*>(space + 2 * size + count), space + size, False)
        cdef double spin_sum = sum_of_spins(&cue)
        cdef double total = self.weigh(overlaps, first, spin_sum, terms.weights)
        cdef double allowed = self.allowed / 2 if block.fired != NULL else self.tolerance / TIE / 2
        cdef double common = self.shift * total, exact
        if combine(&terms, allowed, not self.tolerance, sums) < 0:
            return -1
        for j in range(size):
            sums[j] += common - <int8_t>(2 * (states[j] > 0) - 1) * own[j]
        if block.fired == NULL or not kernels.decide(
                block, start, 0, size, sums, self.rounding,
                4 + TIE * self.allowed / self.tolerance if self.tolerance else 0):
            return 0
        if first:
            kernels.overlaps(&self.cues.rows, &cue, terms.whole)
            overlaps = terms.whole
        total = self.weigh(overlaps, 0, spin_sum, terms.weights)
        for j in range(size):
            if block.fired[start + j] == UNSURE:
                exact = self.defining_sum(terms.weights, total, states, j)
                kernels.decide(block, start, j, j + 1, &exact, NULL, 0)
        return 0

    cdef Tracker tracker(self, bint one_at_a_time, bint precise):
        self.prepare()
        if self.cue_columns is None:
            self.cue_columns = ByNeuron(self.cues)
            self.target_columns = self.cue_columns if self.targets is self.cues else ByNeuron(
                self.targets)
        return WeightedTracker(self, one_at_a_time)


cdef double sum_of_spins(const BitRows* cue) noexcept nogil:
    return 2 * kernels.count_set(cue.bits, cue.stride) - cue.size


cdef double call_estimate(void* tracker, Py_ssize_t neuron, bint sign_only,
                          double* error) noexcept nogil:
    return (<WeightedTracker>tracker).estimate(neuron, error)


@cython.final
cdef class WeightedTracker(Tracker):
    """Keeps the overlaps and the targets' weights; and all the sums, while nothing flips."""
    cdef Weighted storage
    cdef const uint64_t* cue_columns
    cdef const uint64_t* target_columns
    cdef Py_ssize_t count, depth
    cdef BitRows cue
    cdef int32_t* overlaps
    cdef double* weights
    cdef double spin_sum, total, quiet_ns
    cdef bint weighed

    def __init__(self, Weighted storage, bint one_at_a_time):
        self.storage, self.count, self.cue = storage, storage.cues.rows.count, storage.cues.rows
        self.cue.bits, self.cue.count = <uint64_t*>self.allocate(8 * self.cue.stride), 1
        self.depth = ceil_div(self.count, 64)
        self.overlaps = <int32_t*>self.allocate(8 * round_up(self.count, 64))
        self.weights = <double*>self.allocate(8 * round_up(self.count, 64))
        memset(self.overlaps, 0, 8 * round_up(self.count, 64))  # the kernels work on the padding
        memset(self.weights, 0, 8 * round_up(self.count, 64))
        self.estimates = <double*>self.allocate(8 * storage.size)
        if one_at_a_time:
            self.cue_columns = storage.cue_columns.get()
            self.target_columns = storage.target_columns.get()
            check(-(self.cue_columns == NULL or self.target_columns == NULL))
            self.tracking.callbacks.estimate = call_estimate
        self.drift = self.useless_slack = 1e300  # one flip spoils the kept sums
        self.exact_ns = packed_visit_ns(storage.size, self.count)
        self.flip_ns, self.restart_ns = 10 + stream_ns(self.count), storage.step_ns

    cdef void restart(self) noexcept nogil:
        kernels.pack(self.spins, &self.cue)
        kernels.overlaps(&self.storage.cues.rows, &self.cue, self.overlaps)
        self.spin_sum, self.weighed = sum_of_spins(&self.cue), False
        self.slack, self.quiet_ns = INFINITY, 0

    cdef void weigh(self) noexcept nogil:
        if not self.weighed:
            self.total = self.storage.weigh(self.overlaps, 0, self.spin_sum, self.weights)
        self.weighed = True

    cdef double exact_sum(self, Py_ssize_t neuron) noexcept nogil:
        self.weigh()
        return self.storage.defining_sum(self.weights, self.total, self.spins, neuron)

    cdef double estimate(self, Py_ssize_t neuron, double* error) noexcept nogil:
        self.weigh()
        error[0] = self.storage.tolerance / 2
        return self.storage.finished(
            kernels.sum_reals_unlike(
                self.weights, self.target_columns + neuron * self.depth, -1, self.count),
            self.total, self.spins, neuron)

    cdef void follow_flip(self, Py_ssize_t neuron) noexcept nogil:
        kernels.shift_overlaps(
            self.cue_columns + neuron * self.depth, self.spins[neuron], self.count, self.overlaps)
        self.spin_sum, self.weighed = self.spin_sum + 2 * self.spins[neuron], False

    cdef int refresh(self) noexcept nogil:
        cdef Step whole = sums_of(self.spins, self.storage.size, self.estimates)
        if self.slack >= self.useless_slack:
            if self.storage.step(&whole) < 0:
                return -1
            self.slack = 3 if self.storage.tolerance else 0
        return 0

    cdef void review(self, Py_ssize_t visits, Py_ssize_t misses, Py_ssize_t flips) noexcept nogil:
        """Once quiet visits have cost as much as all the sums at once would, those are taken."""
        self.quiet_ns = 0 if flips else self.quiet_ns + misses * self.exact_ns
        if self.quiet_ns > self.restart_ns:
            self.refresh()

    cdef double energy(self) noexcept nogil:
        cdef int32_t* along_targets = self.overlaps
        cdef double total = 0, offset = self.storage.shift * self.spin_sum
        cdef Py_ssize_t k
        self.weigh()
        if self.storage.targets is not self.storage.cues:
            along_targets += round_up(self.count, 64)
            kernels.pack(self.spins, &self.cue)
            kernels.overlaps(&self.storage.targets.rows, &self.cue, along_targets)
        for k in range(self.count):
            total += self.weights[k] * (along_targets[k] + offset)
        return (kernels.total(<double*>data(self.storage.own), self.storage.size) - total) / 2
