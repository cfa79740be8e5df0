"""The dynamics: a state, and the sweep that updates each of its neurons once."""

cimport numpy as cnp
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, int8_t, uint32_t, uint64_t, uint8_t
from libc.stdlib cimport free
from numpy.random cimport bitgen_t

from hopfield._kernels.definition cimport Reading, reading_of
from hopfield._kernels.dispatch cimport kernels
from hopfield._kernels.firing cimport TOSS
from hopfield._kernels.table cimport ceil_div
from hopfield._kernels.visits cimport Acceptance, Visits, flip_threshold, next_draw
from hopfield._model.model cimport Model
from hopfield._system.buffers cimport data, new_vector
from hopfield._system.random cimport bits_of, draw_below
from hopfield._system.tuning cimport limits, visits_ns

import numpy as np

cnp.import_array()

UPDATES = ("sequential", "random", "sync")
DYNAMICS = ("glauber", "metropolis")


cdef Acceptance tabulate(bint metropolis) noexcept:
    """The table settles all but 1 visit in 256 without a logarithm.

    Its margin keeps a bound from being exactly zero, where ties lie. No draw reaches 1000.
    """
    cdef Acceptance table
    cdef int k
    table.metropolis = metropolis
    for k in range(256):
        table.stay_above[k] = min(flip_threshold(k / 256.0, metropolis), 1000) + 1e-5
        table.flip_below[k] = max(flip_threshold((k + 1) / 256.0, metropolis), -1000) - 1e-5
    return table


cdef Acceptance GLAUBER = tabulate(False), METROPOLIS = tabulate(True)


cdef inline void permute(int32_t* order, Py_ssize_t size, bitgen_t* bits, int width) noexcept nogil:
    """A uniform permutation by Fisher and Yates's method, `width` random bits a draw."""
    cdef uint64_t word
    cdef int64_t i = 0, k
    cdef int draw
    while i < size:
        word = bits.next_uint64(bits.state)
        for draw in range(64 // width):
            if draw_below(word >> draw * width, width, i + 1, &k):
                order[i] = order[k]
                order[k] = i
                i += 1
                if i == size:
                    return


cdef void shuffle(int32_t* order, Py_ssize_t size, bitgen_t* bits) noexcept nogil:
    if size <= 1 << 9:
        permute(order, size, bits, 16)
    elif size <= 1 << 15:
        permute(order, size, bits, 21)
    else:
        permute(order, size, bits, 32)


def draw_seed(rng):
    """A seed for a walker's own generator, which then needs no lock and has no other user."""
    return Words(np.random.default_rng(rng).bit_generator.random_raw(4))


class Words(np.random.bit_generator.ISeedSequence):
    """Words that are random already, so that a SeedSequence's slow hashing would add nothing."""

    def __init__(self, words):
        self.words = words

    def generate_state(self, n_words, dtype=np.uint32):
        return self.words[:n_words].astype(dtype)


cdef class Walker:

    def __init__(self, Py_ssize_t size, str update, str dynamics, seed):
        """`dynamics` is None for recall, and `seed` if nothing will be random."""
        self.size, self.update = size, <Update><int>UPDATES.index(update)
        self.thermal = dynamics is not None
        self.acceptance = &METROPOLIS if dynamics == "metropolis" else &GLAUBER
        if seed is not None:
            self.generator = np.random.SFC64(seed)  # the quickest of NumPy's
            self.bits = bits_of(self.generator)
        self.spin_array = new_vector(size, cnp.NPY_INT8)
        self.order_array = new_vector(size, cnp.NPY_INT32)
        self.threshold_array = new_vector(2 * size, cnp.NPY_DOUBLE) if self.thermal else None
        self.spins, self.order = <int8_t*>data(self.spin_array), <int32_t*>data(self.order_array)

    cdef int follow(self, Model model, bint energy_wanted, bint afresh) except -1:
        """Use this model from now on. Returns whether it is new, and then has no external field.

        For the energy, fractional sums are kept in float64; `afresh` takes them again.
        """
        model.prepare()
        cdef bint precise = energy_wanted and model.storage.rounding != NULL
        if (self.model is None or model.storage is not self.model.storage
                or precise and (afresh or not self.precise)):
            self.tracker = model.storage.tracker(self.update != SYNC, precise)
            self.tracker.spins, self.stale, self.precise = self.spins, True, precise
        self.close_call_ns = self.tracker.close_call_ns + model.definition_ns()
        if model is self.model:
            return False
        self.adopt(model)
        return True

    cdef void adopt(self, Model model) noexcept:
        self.model = model
        # A neuron's weight on itself adds the same to the energy whether it is on or off.
        self.diagonal = model.storage.diagonal if self.thermal and self.update != SYNC else NULL
        self.set_field(NULL)

    cdef void set_field(self, const double* field) noexcept nogil:
        cdef double* own = <double*>data(self.threshold_array)
        self.firing = self.model.thresholds.firing
        if field != NULL or self.diagonal != NULL and self.firing.thresholds == NULL:
            self.model.write_thresholds(field, own, own + self.size)
            self.firing.thresholds, self.firing.margins = own, own + self.size
        if self.thermal:
            self.firing.ties = TOSS

    cdef void load(self, const int8_t* states) noexcept nogil:
        cdef int8_t* spins = self.spins
        cdef Py_ssize_t j, size = self.size
        for j in range(size):
            spins[j] = 2 * (states[j] > 0) - 1
        self.position, self.segment.done, self.segment.count, self.stale = 0, 0, 0, True

    cdef double worst_sweep_ns(self) noexcept nogil:
        """If every neuron flips."""
        return visits_ns(self.size) + 2 * self.size * self.tracker.flip_ns

    cdef double coupling(self) noexcept nogil:
        """The storage's U, between sweeps."""
        self.catch_up()
        return self.tracker.energy()

    cdef void catch_up(self) noexcept nogil:
        if self.stale:
            self.tracker.restart()
            self.spent_ns += self.tracker.restart_ns
        self.stale = False

    cdef double in_units(self, double temperature) noexcept nogil:
        """A binary neuron's flip costs its field once, not twice. The cap avoids infinity."""
        return min((1 + self.model.binary) * temperature / self.model.gain, 1e305)

    cdef const Acceptance* acceptance_at(self, double temperature) noexcept nogil:
        """At infinity Metropolis would flip every neuron every time. Glauber tosses coins."""
        return self.acceptance if temperature < INFINITY else &GLAUBER

    cdef void draw_segment(self, bint noisy) noexcept nogil:
        """List the next free neurons, with their random bits."""
        cdef Segment* segment = &self.segment
        cdef int32_t start = self.position, count = min(self.size - start, <Py_ssize_t>SEGMENT), k
        cdef const int32_t* order = self.order + start if self.update == RANDOM else segment.neurons
        cdef Py_ssize_t unclamped = count
        if self.update != RANDOM:
            for k in range(count):
                segment.neurons[k] = start + k
        if self.replica:
            self.draw_noise(count)
        if self.clamp != NULL:
            unclamped = 0
            for k in range(count):
                segment.neurons[unclamped] = order[k]
                if self.replica:
                    segment.full_draws[unclamped] = segment.full_draws[k]
                unclamped += not self.clamp[order[k]]
            order = segment.neurons
        if self.replica:
            for k in range(unclamped):
                (<uint8_t*>segment.draws)[k] = segment.full_draws[k] >> 23
        else:
            for k in range(ceil_div(unclamped, 8)):
                segment.draws[k] = self.bits.next_uint64(self.bits.state) if noisy else 0
        segment.order, segment.done, segment.count = order, 0, unclamped
        self.position += count
        self.spent_ns += visits_ns(count)

    cdef void draw_noise(self, int count) noexcept nogil:
        cdef uint32_t noise[3]  # a local copy stays in registers
        cdef uint32_t counter = self.counter
        cdef int k
        noise = self.noise
        for k in range(count):
            self.segment.full_draws[k] = next_draw(noise, counter + k)
        self.noise, self.counter = noise, counter + count

    cdef void visit_some(self, double temperature) noexcept nogil:
        """The rest of the segment, unless its close calls fill a time slice first."""
        cdef Segment* segment = &self.segment
        cdef Reading reading = reading_of(self.spins, self.model.binary)
        cdef Visits visits
        visits.count = segment.count - segment.done
        visits.most_close_calls = <Py_ssize_t>(limits.time_slice / (self.close_call_ns + 1))
        visits.order = segment.order + segment.done
        visits.draws = <uint8_t*>segment.draws + segment.done
        visits.full_draws = &segment.full_draws[segment.done] if self.replica else NULL
        visits.spins, visits.firing, visits.diagonal = self.spins, self.firing, self.diagonal
        visits.postponed = self.order + self.flips if self.update == SYNC else NULL
        visits.temperature, visits.bits = self.in_units(temperature), self.bits
        visits.acceptance = self.acceptance_at(temperature)
        visits.estimates, visits.rounding = self.tracker.estimates, self.model.storage.rounding
        visits.slack, visits.drift = self.tracker.slack, self.tracker.drift
        visits.useless_slack = self.tracker.useless_slack
        visits.flips = visits.misses = visits.close_calls = 0
        visits.flips_lately, visits.reading = self.flips_lately, &reading
        reading.without_own = self.diagonal != NULL

        kernels.visit(&visits, &self.tracker.tracking)
        free(reading.memory)
        segment.done += visits.count
        self.flips += visits.flips
        self.flips_lately = visits.flips
        self.spent_ns += (visits.misses * self.tracker.exact_ns
                          + visits.flips * self.tracker.flip_ns
                          + visits.close_calls * self.close_call_ns)
        self.tracker.slack = visits.slack
        self.tracker.review(visits.count, visits.misses, 0 if self.update == SYNC else visits.flips)

    cdef int sweep(self, double temperature, bint may_pause) noexcept nogil:
        """Finish the current sweep, or pause within it once a time slice has been spent."""
        cdef Py_ssize_t size = self.size, k
        if self.position == 0:
            self.catch_up()
            self.flips = 0
            if self.update == SYNC:
                if self.tracker.refresh() < 0:
                    return -1
                self.spent_ns += self.tracker.restart_ns
            elif self.update == RANDOM and not self.ordered:
                shuffle(self.order, size, self.bits)
        while self.position < size or self.segment.done < self.segment.count:
            if may_pause and self.position and self.spent_ns > limits.time_slice:
                return PAUSED
            if self.segment.done == self.segment.count:
                self.draw_segment(self.in_units(temperature) > 0)
            self.visit_some(temperature)
        self.position = 0
        if self.update == SYNC:
            for k in range(self.flips):
                self.spins[self.order[k]] *= -1
            self.tracker.follow_flips(self.order, self.flips)
        return FINISHED
