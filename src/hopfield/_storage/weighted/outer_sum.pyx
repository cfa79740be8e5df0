"""The weights and sums that weighted outer products define.

With cues x, targets y and strengths c, and a shift u that centres sparse patterns,

    W[i, j] = sum over k of c[k] (x[k, i] + u) (y[k, j] + u), with a zero diagonal.

So with overlaps m and M = sum(s), each target has the weight w = c (m + u M), and neuron j's sum is
w @ y[:, j] + u sum(w) - s[j] own[j], where own[j] is the diagonal that was left out.
"""

cimport numpy as cnp
from libc.math cimport fabs
from libc.stdint cimport int32_t, int8_t

from hopfield._kernels.dispatch cimport kernels
from hopfield._kernels.table cimport Moments
from hopfield._patterns.bits cimport Patterns
from hopfield._patterns.overlaps cimport overlaps
from hopfield._patterns.rows cimport Numbers
from hopfield._patterns.spins cimport float_spins
from hopfield._storage.combination cimport Combination, combine
from hopfield._storage.factored cimport Factored
from hopfield._system.buffers cimport check, data, new_vector, row_count
from hopfield._system.tuning cimport PATTERNS_AT_ONCE, packed_step_ns

import numpy as np

from hopfield._storage.matrices import remove_dust, spin_products
from hopfield._system.arrays import matmul, new_matrix

cnp.import_array()


cdef cnp.ndarray combined(Patterns patterns, strengths):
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


cdef cnp.ndarray filled(Py_ssize_t size, double value):
    cdef cnp.ndarray array = new_vector(size, cnp.NPY_DOUBLE)
    cdef double* values = <double*>data(array)
    cdef Py_ssize_t j
    for j in range(size):
        values[j] = value
    return array


cdef class OuterSum(Factored):

    def __init__(self, Patterns cues, Patterns targets, Numbers strengths, double shift,
                 double left_out=0):
        """`left_out` is the mass of any further terms, which then count as rounding."""
        cdef Py_ssize_t count = cues.rows.count, size = cues.rows.size
        self.hold(cues)
        self.targets, self.strengths, self.shift = targets, strengths, shift
        self.c = <double*>strengths.rows.bits
        self.moments = kernels.moments(self.c, count)
        self.bound = self.moments.mass * size * (1 + fabs(shift)) ** 2
        self.mass = self.bound * size
        self.step_ns = 1.2 * packed_step_ns(size, count) + (shift != 0) * size
        if self.bound and not (self.moments.whole and shift == 0 and self.bound <= 2.0 ** 52):
            # A sum has P terms within the bound, or N from a sketch, and a tie's margin.
            self.sum_rounding = max((count + size + 16) * 2.0 ** -53 * self.bound, 5e-324)
        self.sum_rounding += 0.6 * left_out * size * (1 + fabs(shift)) ** 2  # no slack is below 2

    cpdef Py_ssize_t nbytes(self):
        held = self.own, self.roundings
        return Factored.nbytes(self) + sum([part.nbytes for part in held if part is not None])

    cdef int prepare(self) except -1:
        if self.own is not None:
            return 0
        cdef bint mutual = self.targets is self.cues
        cdef double usual = self.moments.total * (self.shift ** 2 + mutual)
        cdef cnp.ndarray own = filled(self.size, usual)
        if not mutual:  # a product of spins is -1 where their bits differ
            differing = self.cues.holding(self.cues.to_bytes() ^ self.targets.to_bytes())
            own -= combined(differing, self.strengths.array())
        if self.shift:
            spread = combined(self.targets, self.strengths.array())
            own += self.shift * (spread if mutual else combined(self.cues, self.strengths.array()))
            own += self.shift * spread
        unusual = np.abs(own - usual).max() if self.shift or not mutual else 0
        roundings = filled(self.size, self.sum_rounding) if self.sum_rounding else None
        if self.own is None:  # another thread may be using its own by now
            self.usual_own, self.unusual_own = usual, unusual
            self.roundings, self.rounding = roundings, <double*>data(roundings)
            if not self.shift:
                self.to_code = self.targets
            self.own = own
        return 0

    def is_exact(self):
        return not self.sum_rounding

    def dust(self):
        return dust_of(self.moments, self.shift)

    def all_ones(self):
        return self.moments.whole and self.moments.peak == 1 == self.moments.total / len(self.cues)

    def offsets(self):
        """a and b such that W[i, j] = sum(c x[:, i] y[:, j]) + a[i] + b[j]."""
        if not self.shift:
            return np.zeros((2, self.size))
        strengths, common = self.strengths.array(), self.shift ** 2 * self.moments.total / 2
        a = self.shift * combined(self.cues, strengths) + common
        if self.targets is self.cues:
            return a, a
        return a, self.shift * combined(self.targets, strengths) + common

    cpdef cnp.ndarray matrix(self):
        weights, strengths = new_matrix(self.size), self.strengths.array()
        if self.shift:
            np.add.outer(*self.offsets(), out=weights)
        for top in range(0, len(self.cues), 4 * PATTERNS_AT_ONCE):
            some = slice(top, top + 4 * PATTERNS_AT_ONCE)
            rows = float_spins(self.targets[some].to_bools())
            rows *= strengths[some, None]
            spin_products(self.cues[some], rows, weights, add=top or self.shift)
        np.fill_diagonal(weights, 0)
        if self.dust():
            remove_dust(weights, self.dust())
        return weights

    cdef cnp.ndarray energies(self, cnp.ndarray states):
        cdef Py_ssize_t count = self.cues.rows.count, size = self.size, b, k
        cdef cnp.ndarray result = new_vector(row_count(states), cnp.NPY_DOUBLE)
        cdef cnp.ndarray first = overlaps(self.cues, states)
        cdef cnp.ndarray second = first if self.targets is self.cues else overlaps(
            self.targets, states)
        cdef double* m = <double*>data(first)
        cdef const double* along_targets = <double*>data(second)
        cdef double offset, trace = kernels.total(<double*>data(self.own), size)
        for b in range(len(result)):
            offset = self.shift * (
                2 * kernels.count_firing(<int8_t*>data(states) + b * size, size) - size)
            for k in range(count):
                m[k] = (m[k] + offset) * (along_targets[k] + offset)
            (<double*>data(result))[b] = (trace - kernels.dot(self.c, m, count)) / 2
            m, along_targets = m + count, along_targets + count
        return result

    cpdef bint is_symmetric(self) except -1:
        """Associations may mirror each other. If not, a @ W @ b and b @ W @ a seldom agree."""
        if self.targets is self.cues:
            return True
        if self.known_symmetric is None:
            probes = np.random.default_rng(0).integers(2, size=(32, self.size), dtype=np.bool_)
            products = matmul(self.sums(probes), float_spins(probes).T)
            doubt = 4 * self.sum_rounding or 2.0 ** -52 * self.bound * (
                self.bound * self.size > 2.0 ** 53)
            self.known_symmetric = np.abs(products - products.T).max() <= self.size * doubt
        return self.known_symmetric

    cdef double weigh(self, const Cue* cue, double* weights) noexcept nogil:
        """Write the targets' weights, and return their sum."""
        kernels.weigh(self.c, cue.overlaps, cue.offset, self.cues.rows.count, weights)
        return kernels.total(weights, self.cues.rows.count)

    cdef double one_sum(self, const double* weights, double total, const int8_t* states,
                        Py_ssize_t neuron) noexcept nogil:
        return self.finished(
            kernels.sum_where_on(weights, &self.targets.rows, neuron), total, states, neuron)

    cdef double finished(self, double on, double total, const int8_t* states,
                         Py_ssize_t neuron) noexcept nogil:
        """A neuron's sum, from the weights of the targets in which it is on."""
        return (2 * on + (self.shift - 1) * total
                - (2 * (states[neuron] > 0) - 1) * (<double*>data(self.own))[neuron])
