"""Finds each cue's most similar pattern, and blends those that carry weight beside it.

The screen only says which patterns need a look. What is computed for those, and the order of all
additions, does not depend on it, so neither does a result.
"""

cimport cython
cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from libc.float cimport DBL_EPSILON, DBL_MAX, FLT_EPSILON, FLT_MAX
from libc.math cimport INFINITY, exp, expm1, fabs, log, log1p, sqrt
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memset

from hopfield._continuous.exact cimport Expansion, add_product, largest_part
from hopfield._continuous.exemplars cimport Exemplars, normalizer
from hopfield._continuous.screen cimport Screen, screen_of
from hopfield._kernels.continuous cimport BLOCK, PATTERNS_TOGETHER, ByteCue, Reference, block_bytes
from hopfield._kernels.dispatch cimport kernels
from hopfield._kernels.table cimport ceil_div, round_up
from hopfield._system.buffers cimport data, new_vector
from hopfield._system.memory cimport Memory
from hopfield._system.threads cimport interrupted
from hopfield._system.tuning cimport cues_for_screen, gain_ns, limits, products_pay, screen_ns

import numpy as np

from hopfield._system.threads import split

cnp.import_array()

cdef enum:  # a blend's sums
    WEIGHT
    LEFT_OUT  # patterns
    SUMS = 8  # N weighted differences from here on; for an energy, just the weights less one each

cdef struct Focus:  # one cue, seen from its most similar pattern so far
    Reference reference
    const double* cue
    const uint8_t* known
    const float* bounds
    double cue_unit  # a gain is in units of this times the reference's
    double peak  # the cue's largest magnitude
    double doubt  # a gain this small may have the wrong sign
    Py_ssize_t best
    double screened  # the best one's similarity, in the screen's terms
    double sharpness  # beta, for gains
    float least_bound  # of a pattern that may carry weight


@cython.final
cdef class Attention:
    """One call's cues and results. Cues are float64 rows, with zeros where they are unknown."""
    cdef Exemplars exemplars
    cdef Screen screen
    cdef cnp.ndarray cues, known
    cdef bint euclidean
    cdef double beta, window
    cdef Py_ssize_t count, size
    cdef readonly cnp.ndarray nearest
    cdef readonly cnp.ndarray blends  # None unless asked for
    cdef readonly cnp.ndarray energies  # but for the patterns' own squares under "dot"
    cdef public cnp.ndarray deferrable  # the cues that may be left to BLAS
    cdef readonly cnp.ndarray deferred

    def __init__(self, Exemplars exemplars, cnp.ndarray cues, cnp.ndarray known, bint euclidean,
                 double beta, bint blend):
        self.exemplars, self.screen = exemplars, screen_of(exemplars)
        self.cues, self.known, self.euclidean, self.beta = cues, known, euclidean, beta
        self.count, self.size = len(exemplars), exemplars.size
        # All the patterns that are this far behind the best weigh less than the rounding together.
        self.window = log(4 * self.count / (FLT_EPSILON if exemplars.width == 4 else DBL_EPSILON))
        self.nearest = new_vector(len(cues), cnp.NPY_INT64)
        self.energies = new_vector(len(cues), cnp.NPY_DOUBLE)
        self.blends = np.empty((len(cues), self.size), exemplars.dtype) if blend else None
        self.deferred = np.zeros(len(cues), np.bool_)

    def run(self, Py_ssize_t start, Py_ssize_t stop):
        """Threads share the cues or, for a few, the patterns."""
        cdef Py_ssize_t cues = stop - start, group = cues_for_screen(self.count)
        cdef double cost = cues * (screen_ns(self.size, self.count, group) / group
                                   + min(self.count, 50) * gain_ns(self.size))
        if cues < 16:
            Workspace(self, cues, True).work(start, stop)
        else:
            group = min(group, round_up(cues // 2, 8))
            split(lambda a, b: Workspace(self, group, False).work(start + a, start + b), cues, cost,
                  group, uneven=cost > 10 * limits.worth_a_thread * cues / group)


@cython.final
@cython.internal
cdef class Workspace(Memory):
    """One thread's working space, for a group of cues at a time."""
    cdef Attention job
    cdef Py_ssize_t group, size, count, blocks
    cdef Py_ssize_t segment, segments  # a blend is added up in parts, which threads can share
    cdef bint threaded
    cdef ByteCue* byte_cues
    cdef float* bounds
    cdef uint8_t* squares
    cdef uint8_t* near
    cdef double* values
    cdef int32_t* whole
    cdef double* part
    cdef double* total
    cdef Focus focus
    cdef double spent_ns

    def __init__(self, Attention job, Py_ssize_t group, bint threaded):
        cdef Py_ssize_t size = job.size, padded = round_up(size, 64), b
        cdef bint masked = job.known is not None and job.euclidean
        self.job, self.group, self.threaded, self.size = job, group, threaded, size
        self.count, self.blocks = job.count, job.screen.blocks.rows.count
        self.segment = 64 + 2 ** 17 // size
        self.segments = ceil_div(self.count, self.segment) if job.beta < INFINITY else 0
        cdef Py_ssize_t length = padded + SUMS
        cdef double* reals = <double*>self.allocate(8 * 7 * length)
        self.values, self.whole = reals, <int32_t*>(reals + length)
        self.part, self.total = reals + 2 * length, reals + 3 * length
        self.focus.reference = Reference(
            size=size, width=job.exemplars.width, unit=1, pattern=reals + 4 * length,
            pull=reals + 5 * length, curvature=0.5 * job.euclidean, curvatures=NULL)
        if masked:
            self.focus.reference.curvatures = reals + 6 * length
        self.bounds = <float*>self.allocate(4 * group * self.count)
        self.squares = <uint8_t*>self.allocate(block_bytes(size)) if masked else NULL
        self.byte_cues = <ByteCue*>self.allocate(group * (sizeof(ByteCue) + 1 + 2 * padded))
        cdef uint8_t* octets = <uint8_t*>(self.byte_cues + group)
        memset(octets, 0, 2 * group * padded)
        self.near = octets + 2 * group * padded
        for b in range(group):
            self.byte_cues[b].bytes, self.byte_cues[b].euclidean = octets, job.euclidean
            self.byte_cues[b].known = octets + padded if masked else NULL
            octets += 2 * padded

    def work(self, Py_ssize_t start, Py_ssize_t stop):
        cdef Py_ssize_t n, b, weighty
        cdef double cost
        while start < stop:
            n, b = min(self.group, stop - start), 0
            self.screen_cues(start, n)
            while b < n:
                with nogil:
                    self.spent_ns = weighty = 0
                    while b < n and self.spent_ns < limits.time_slice:
                        weighty = self.find_best(start + b, b)
                        cost = 2 * weighty * gain_ns(self.size)
                        if self.threaded and cost > 4 * limits.worth_a_thread:
                            break
                        if weighty:
                            self.blend_here()
                            self.finish(start + b)
                        self.spent_ns, b, weighty = self.spent_ns + cost, b + 1, 0
                if weighty:
                    self.blend_on_threads(cost)
                    self.finish(start + b)
                    b += 1
                PyErr_CheckSignals()
            start += n

    cdef inline const uint8_t* known_of(self, Py_ssize_t cue) noexcept nogil:
        return NULL if self.job.known is None else <uint8_t*>data(self.job.known) + cue * self.size

    cdef inline const double* cue_of(self, Py_ssize_t cue) noexcept nogil:
        return <double*>data(self.job.cues) + cue * self.size

    cdef double screen_unit(self, Py_ssize_t cue) noexcept nogil:
        if self.job.euclidean:
            return self.job.screen.unit
        return normalizer(kernels.peak(self.cue_of(cue), self.size))

    def screen_cues(self, Py_ssize_t start, Py_ssize_t n):
        """Fill `bounds`, with infinity where the screen cannot tell."""
        cdef Py_ssize_t b, p
        cdef Screen screen = self.job.screen

        def task(Py_ssize_t first, Py_ssize_t last):
            cdef cnp.ndarray own = None
            if first and self.squares != NULL:
                own = new_vector(block_bytes(self.size), cnp.NPY_UINT8)
            with nogil:
                screen.bound(self.byte_cues, n, first, last,
                             self.squares if own is None else <uint8_t*>data(own), self.count,
                             self.bounds)

        with nogil:
            for b in range(n):
                self.near[b] = self.blocks and screen.round_cue(
                    self.cue_of(start + b), self.known_of(start + b), self.screen_unit(start + b),
                    self.values, self.whole, self.byte_cues + b)
        split(task, self.blocks, self.threaded * screen_ns(self.size, BLOCK * self.blocks, n))
        for b in range(n):
            for p in range(BLOCK * self.blocks * self.near[b], self.count):
                self.bounds[b * self.count + p] = INFINITY

    cdef double telling_unit(self, double magnitude, double blur) noexcept nogil:
        """For values of this magnitude, of which differences of about `blur` set the weights.

        Those must not underflow, however large the values, nor overflow, however small.
        """
        cdef double largest = self.job.exemplars.largest
        if self.job.beta < INFINITY:
            magnitude = max(min(blur, largest), magnitude * 2.0 ** -400)
        return normalizer(max(magnitude, largest * 2.0 ** -1000))

    cdef void look_from(self, Py_ssize_t pattern) noexcept nogil:
        cdef Focus* focus = &self.focus
        cdef const double* centre = <double*>data(self.job.screen.centre)
        cdef double largest = self.job.exemplars.largest, along = self.job.euclidean
        cdef Py_ssize_t j, size = self.size
        cdef Reference* shared = &focus.reference
        focus.best = pattern
        if self.job.euclidean:  # a far larger pattern's gain is -infinity
            self.job.exemplars.load(pattern, 1, shared.pattern)
            shared.unit = focus.cue_unit = self.telling_unit(
                max(focus.peak, kernels.peak(shared.pattern, size)), sqrt(1 / self.job.beta))
        else:
            focus.cue_unit = normalizer(focus.peak)
            shared.unit = self.telling_unit(largest, focus.cue_unit / self.job.beta)
        cdef Reference reference = shared[0]
        cdef double to_screen = self.job.screen.unit / reference.unit, unit = focus.cue_unit
        self.job.exemplars.load(pattern, reference.unit, reference.pattern)
        for j in range(size):
            reference.pull[j] = focus.cue[j] * unit - along * reference.pattern[j]
        if focus.known != NULL:
            for j in range(size):
                reference.pull[j] *= focus.known[j]
        if reference.curvatures != NULL:
            for j in range(size):
                reference.curvatures[j] = reference.curvature * focus.known[j]
        cdef double square = kernels.dot(reference.pull, reference.pull, size)
        # A gain near zero has a difference at most twice as long as the pull, or as a pattern.
        focus.doubt = 1e-300 + (size + 8) * DBL_EPSILON * (
            4 * square if self.job.euclidean
            else 2 * sqrt(size * square) * max(1, largest * reference.unit))
        if self.job.euclidean:
            focus.screened = -square * to_screen * to_screen / 2
        else:
            for j in range(size):
                self.values[j] = reference.pattern[j] * to_screen - centre[j]
            focus.screened = kernels.dot(self.values, reference.pull, size)

    cdef inline float least_bound(self, double behind) noexcept nogil:
        """Rounded down. The bounds have room for `screened`'s own rounding."""
        cdef double least = self.focus.screened - behind
        return least - 1e-6 * fabs(least) - 1e-30 if least > -FLT_MAX / 2 else -INFINITY

    cdef double exact_gain(self, Py_ssize_t pattern) noexcept nogil:
        """Right in its sign, though not in its units."""
        cdef const Focus* focus = &self.focus
        cdef double* x = self.values
        cdef double* r = self.part
        cdef double largest = 0, cue_largest = 0, a, b, q
        cdef Expansion total
        cdef Py_ssize_t j
        self.job.exemplars.load(pattern, 1, x)
        self.job.exemplars.load(focus.best, 1, r)
        for j in range(self.size):
            if focus.known != NULL and not focus.known[j]:
                x[j] = r[j]
            if x[j] != r[j]:
                largest = max(largest, fabs(x[j]), fabs(r[j]))
                cue_largest = max(cue_largest, fabs(focus.cue[j]))
        if self.job.euclidean:
            largest = cue_largest = max(largest, cue_largest)
        # Large units leave the most room below, for the products' low parts.
        cdef double unit = normalizer(largest), cue_unit = normalizer(cue_largest)
        cdef double room = 2.0 ** 400
        total.count = 0
        for j in range(self.size):
            if x[j] != r[j]:
                a, b, q = x[j] * unit * room, r[j] * unit * room, focus.cue[j] * cue_unit * room
                add_product(&total, a, q)
                add_product(&total, -b, q)
                add_product(&total, a, -focus.reference.curvature * a)
                add_product(&total, b, focus.reference.curvature * b)
        return largest_part(&total)

    cdef Py_ssize_t find_best(self, Py_ssize_t cue, Py_ssize_t row) except -1 nogil:
        """Returns how many patterns may carry weight; zero if the cue is left to BLAS."""
        cdef Focus* focus = &self.focus
        cdef const float* bounds = self.bounds + row * self.count
        cdef Py_ssize_t p, guess = 0, weighty = 0, screened = BLOCK * self.blocks
        cdef double gain
        cdef const void* pattern
        focus.cue, focus.known, focus.bounds = self.cue_of(cue), self.known_of(cue), bounds
        focus.peak = kernels.peak(focus.cue, self.size)
        p = 0
        while p < screened:  # the highest bound makes a good first guess
            guess, p = p, kernels.next_at_least(
                bounds, p + 1, screened, bounds[p] + max(fabs(bounds[p]) * 1e-3, 1e-30))
        self.look_from(guess)
        p = kernels.next_at_least(bounds, 0, self.count, self.least_bound(0))
        while p < self.count:
            pattern = self.job.exemplars.row(p)
            kernels.similarity_gains(&focus.reference, &pattern, 1, &gain)
            if fabs(gain) <= focus.doubt and p != focus.best:
                if interrupted():
                    return -1
                gain = self.exact_gain(p)
            if gain > 0 or gain == 0 and p < focus.best:
                self.look_from(p)
            self.spent_ns += gain_ns(self.size)
            p = kernels.next_at_least(bounds, p + 1, self.count, self.least_bound(0))
        (<int64_t*>data(self.job.nearest))[cue] = focus.best
        if self.job.beta == INFINITY:
            return 1
        focus.sharpness = min(self.job.beta / focus.cue_unit / focus.reference.unit, DBL_MAX)
        focus.least_bound = self.least_bound(
            self.job.window / self.job.beta * self.job.screen.unit * self.screen_unit(cue))
        for p in range(self.count):
            weighty += bounds[p] >= focus.least_bound
        if (self.job.deferrable is not None and (<uint8_t*>data(self.job.deferrable))[cue]
                and products_pay(weighty, self.count, cnp.PyArray_DIM(self.job.cues, 0))):
            (<uint8_t*>data(self.job.deferred))[cue] = True
            return 0
        return max(1, weighty)

    cdef bint blend_segment(self, Py_ssize_t segment, double* sums) noexcept nogil:
        """False if it has no candidate, and then only LEFT_OUT is written."""
        cdef const Focus* focus = &self.focus
        cdef Py_ssize_t p = segment * self.segment, stop = min(self.count, p + self.segment)
        cdef const void* patterns[PATTERNS_TOGETHER]
        cdef int count = 0
        cdef double length = stop - p
        p = kernels.next_at_least(focus.bounds, p, stop, focus.least_bound)
        cdef bint found = p < stop
        memset(sums, 0, 8 * (SUMS + self.size) * found)
        sums[LEFT_OUT] = length
        while p < stop:
            patterns[count], count = self.job.exemplars.row(p), count + 1
            p = kernels.next_at_least(focus.bounds, p + 1, stop, focus.least_bound)
            if count == PATTERNS_TOGETHER or p == stop:
                self.blend_patterns(patterns, count, sums)
                count = 0
        return found

    cdef void blend_patterns(self, const void** patterns, int count, double* sums) noexcept nogil:
        cdef double gains[PATTERNS_TOGETHER]
        cdef double weights[PATTERNS_TOGETHER]
        cdef double exponent
        cdef int k, kept = 0
        kernels.similarity_gains(&self.focus.reference, patterns, count, gains)
        for k in range(count):
            exponent = self.focus.sharpness * min(gains[k], 0)
            if exponent > -self.job.window:
                patterns[kept], weights[kept] = patterns[k], exp(exponent)
                sums[WEIGHT], kept = sums[WEIGHT] + weights[kept], kept + 1
                if self.job.blends is None:
                    sums[SUMS] += expm1(exponent)
                    sums[LEFT_OUT] -= 1
        if self.job.blends is not None:
            kernels.add_differences(&self.focus.reference, patterns, weights, kept, sums + SUMS)

    cdef void add_to_total(self, const double* sums) noexcept nogil:
        cdef Py_ssize_t j
        for j in range(SUMS + self.size):
            self.total[j] += sums[j]

    cdef void blend_here(self) noexcept nogil:
        cdef Py_ssize_t segment
        memset(self.total, 0, 8 * (SUMS + self.size))
        for segment in range(self.segments):
            if self.blend_segment(segment, self.part):
                self.add_to_total(self.part)
            else:
                self.total[LEFT_OUT] += self.part[LEFT_OUT]

    def blend_on_threads(self, double cost):
        cdef Py_ssize_t segments = self.segments, k
        cdef double[:, ::1] parts = np.zeros((segments, SUMS + self.size))

        def task(Py_ssize_t first, Py_ssize_t last):
            cdef Py_ssize_t segment
            with nogil:
                for segment in range(first, last):
                    self.blend_segment(segment, &parts[segment, 0])

        split(task, segments, cost, uneven=True)
        memset(self.total, 0, 8 * (SUMS + self.size))
        for k in range(segments):
            self.add_to_total(&parts[k, 0])

    cdef void finish(self, Py_ssize_t cue) noexcept nogil:
        cdef Reference reference = self.focus.reference
        cdef Py_ssize_t j, size = self.size, width = reference.width
        cdef double* values = self.values
        cdef double share = 1 / self.total[WEIGHT] if self.total[WEIGHT] else 0, mean, unit
        cdef char* out = <char*>data(self.job.blends)
        if out != NULL:
            self.job.exemplars.load(self.focus.best, 1, values)
            if share:
                for j in range(size):
                    if self.total[SUMS + j]:
                        values[j] = reference.pattern[j] + share * self.total[SUMS + j]
                        values[j] /= reference.unit
            for j in range(size):
                if width == 4:
                    (<float*>out)[cue * size + j] = values[j]
                else:
                    (<double*>out)[cue * size + j] = values[j]
            return
        self.job.exemplars.load(self.focus.best, 1, values)
        for j in range(size):
            values[j] -= self.focus.cue[j]
        unit = normalizer(min(kernels.peak(values, size), DBL_MAX))
        kernels.scale(values, unit, size, values)
        cdef double energy = kernels.dot(values, values, size) / 2 / unit / unit
        if share:  # near 1, the mean's distance from 1 has the digits
            mean = self.total[WEIGHT] / self.count
            energy -= (log(mean) if mean < 0.5 else log1p(
                (self.total[SUMS] - self.total[LEFT_OUT]) / self.count)) / self.job.beta
        (<double*>data(self.job.energies))[cue] = energy
