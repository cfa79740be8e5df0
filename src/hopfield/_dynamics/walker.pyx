"""The dynamics: a state, and the sweep that updates each of its neurons once."""

cimport numpy as cnp
from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint64_t
from numpy.random cimport bitgen_t

from hopfield._buffers cimport data, new_vector
from hopfield._kernels.dispatch cimport kernels
from hopfield._kernels.firing cimport FLIP, TOSS
from hopfield._kernels.table cimport ceil_div
from hopfield._kernels.visits cimport Acceptance, Visits, flip_threshold, next_draw
from hopfield._model cimport Model
from hopfield._random cimport bits_of, draw_below
from hopfield._tuning cimport limits, visits_ns

import numpy as np

cnp.import_array()

UPDATES = ("sequential", "random", "sync")
DYNAMICS = ("glauber", "metropolis")

cdef enum:
    SEGMENT = 256  # visits between reviews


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
        if self.thermal:  # the limit of the dynamics as T falls to zero
            self.firing.ties = FLIP if self.acceptance.metropolis else TOSS

    cdef void load(self, const int8_t* states) noexcept nogil:
        cdef int8_t* spins = self.spins
        cdef Py_ssize_t j, size = self.size
        for j in range(size):
            spins[j] = 2 * (states[j] > 0) - 1
        self.position, self.stale = 0, True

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

    cdef void visit_segment(self, double temperature) noexcept nogil:
        cdef int32_t start = self.position, count = min(self.size - start, <Py_ssize_t>SEGMENT), k
        cdef int32_t neurons[SEGMENT]
        cdef uint64_t draws[SEGMENT >> 3]
        cdef int32_t whole_draws[SEGMENT]
        cdef Visits visits
        visits.order, visits.draws, visits.count = neurons, <uint8_t*>draws, count
        visits.spins, visits.firing, visits.diagonal = self.spins, self.firing, self.diagonal
        visits.postponed = self.order + self.flips if self.update == SYNC else NULL
        visits.temperature, visits.acceptance, visits.bits = temperature, self.acceptance, self.bits
        visits.estimates, visits.rounding = self.tracker.estimates, self.model.storage.rounding
        visits.slack, visits.drift = self.tracker.slack, self.tracker.drift
        visits.useless_slack = self.tracker.useless_slack
        visits.flips = visits.misses = 0
        visits.flips_lately = self.flips_lately
        if self.update == RANDOM:
            visits.order = self.order + start
        else:
            for k in range(count):
                neurons[k] = start + k
        for k in range(count if self.replica else 0):
            whole_draws[k] = next_draw(self.noise, self.counter + k)
        if self.clamp != NULL:
            visits.count = 0
            for k in range(count):
                neurons[visits.count] = visits.order[k]
                if self.replica:
                    whole_draws[visits.count] = whole_draws[k]
                visits.count += not self.clamp[visits.order[k]]
            visits.order = neurons
        visits.whole_draws = &whole_draws[0] if self.replica else NULL
        if self.replica:
            self.counter += count
            for k in range(visits.count):
                (<uint8_t*>draws)[k] = whole_draws[k] >> 23
        else:
            for k in range(ceil_div(visits.count, 8)):
                draws[k] = self.bits.next_uint64(self.bits.state) if temperature > 0 else 0

        kernels.visit(&visits, &self.tracker.tracking)
        self.position += count
        self.flips += visits.flips
        self.flips_lately = visits.flips
        self.spent_ns += (visits_ns(count) + visits.misses * self.tracker.exact_ns
                          + visits.flips * self.tracker.flip_ns)
        self.tracker.slack = visits.slack
        self.tracker.review(count, visits.misses, 0 if self.update == SYNC else visits.flips)

    cdef int sweep(self, double temperature, bint may_pause) noexcept nogil:
        """Finish the current sweep, or pause within it once a time slice has been spent."""
        cdef Py_ssize_t size = self.size, k
        temperature = self.in_units(temperature)
        if self.position == 0:
            self.catch_up()
            self.flips = 0
            if self.update == SYNC:
                if self.tracker.refresh() < 0:
                    return -1
                self.spent_ns += self.tracker.restart_ns
            elif self.update == RANDOM and not self.ordered:
                shuffle(self.order, size, self.bits)
        while self.position < size:
            if may_pause and self.position and self.spent_ns > limits.time_slice:
                return PAUSED
            self.visit_segment(temperature)
        self.position = 0
        if self.update == SYNC:
            for k in range(self.flips):
                self.spins[self.order[k]] *= -1
            self.tracker.follow_flips(self.order, self.flips)
        return FINISHED
