"""The dynamics: a state, and the sweep that updates each of its neurons once."""

cimport numpy as cnp
from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.stdint cimport int8_t, int32_t, uint8_t, uint64_t
from numpy.random cimport bitgen_t

from hopfield._calls cimport data
from hopfield._forms.form cimport TIE, Cursor, Form, level
from hopfield._kernels.dispatch cimport kernels
from hopfield._kernels.table cimport ceil_div
from hopfield._kernels.visits cimport Acceptance, Visits, flip_threshold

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
    """A uniform permutation by Fisher-Yates and Lemire's method, `width` random bits a draw."""
    cdef uint64_t word, product, mask = (1ULL << width) - 1, i = 0, k
    cdef int _draw
    while i < <uint64_t>size:
        word = bits.next_uint64(bits.state)
        for _draw in range(64 // width):
            product = (word & mask) * (i + 1)
            word >>= width
            if product & mask <= i and product & mask < (mask + 1) % (i + 1):
                continue
            k = product >> width
            order[i] = order[k]
            order[k] = i
            i += 1
            if i == <uint64_t>size:
                return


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
        """`seed` is None if nothing will be random."""
        cdef cnp.npy_intp length = size
        self.size, self.update = size, <Update><int>UPDATES.index(update)
        self.acceptance = &METROPOLIS if dynamics == "metropolis" else &GLAUBER
        if seed is not None:
            self.generator = np.random.SFC64(seed)  # the quickest of NumPy's
            self.bits = <bitgen_t*>PyCapsule_GetPointer(self.generator.capsule, "BitGenerator")
        self.spin_array = cnp.PyArray_ZEROS(1, &length, cnp.NPY_INT8, 0)
        self.order_array = cnp.PyArray_EMPTY(1, &length, cnp.NPY_INT32, 0)
        self.level_array = cnp.PyArray_EMPTY(1, &length, cnp.NPY_DOUBLE, 0)
        self.spins, self.order = <int8_t*>data(self.spin_array), <int32_t*>data(self.order_array)

    cdef int attach(self, Form form, double scale, bint precise) except -1:
        """Use these couplings from now on. `set_offsets` must follow."""
        cdef Cursor cursor = form.cursor(self.update != SYNC, precise)
        cursor.spins = self.spins
        self.form, self.cursor, self.scale, self.stale = form, cursor, scale, True
        return 0

    cdef void set_offsets(self, const double* bias, const double* field) noexcept nogil:
        cdef const double* noise = self.form.noise
        cdef double* levels = <double*>cnp.PyArray_DATA(self.level_array)
        cdef double scale = self.scale
        cdef Py_ssize_t j, size = self.size
        if bias == NULL and field == NULL and noise == NULL:
            self.levels = NULL
            return
        for j in range(size):
            levels[j] = level(
                bias[j] if bias != NULL else 0, field[j] if field != NULL else 0, scale)
        for j in range(size if noise != NULL else 0):
            levels[j] += TIE * noise[j]
        self.levels = levels

    cdef void load(self, const int8_t* states) noexcept nogil:
        cdef int8_t* spins = self.spins
        cdef Py_ssize_t j, size = self.size
        for j in range(size):
            spins[j] = 2 * (states[j] > 0) - 1
        self.position, self.stale = 0, True

    cdef double worst_sweep(self) noexcept nogil:
        """ns, if every neuron flips."""
        return self.size * (5 + 2 * self.cursor.flip_cost)

    cdef void shuffle(self) noexcept nogil:
        if self.size <= 1 << 9:
            permute(self.order, self.size, self.bits, 16)
        elif self.size <= 1 << 15:
            permute(self.order, self.size, self.bits, 21)
        else:
            permute(self.order, self.size, self.bits, 32)

    cdef void visit_segment(self, double temperature) noexcept nogil:
        cdef int32_t start = self.position, count = min(self.size - start, <Py_ssize_t>SEGMENT), k
        cdef int32_t neurons[SEGMENT]
        cdef uint64_t draws[SEGMENT >> 3]
        cdef Visits visits
        visits.order, visits.draws, visits.count = neurons, <uint8_t*>draws, count
        visits.spins, visits.levels = self.spins, self.levels
        visits.postponed = self.order + self.flips if self.update == SYNC else NULL
        visits.temperature, visits.acceptance, visits.bits = temperature, self.acceptance, self.bits
        visits.estimates, visits.noise = self.cursor.estimates, self.form.noise
        visits.slack, visits.drift = self.cursor.slack, self.cursor.drift
        visits.useless_slack = self.cursor.useless_slack
        visits.flips = visits.misses = 0
        visits.flips_lately = self.flips_lately
        if self.update == RANDOM:
            visits.order = self.order + start
        else:
            for k in range(count):
                neurons[k] = start + k
        if self.clamp != NULL:
            visits.count = 0
            for k in range(count):
                neurons[visits.count] = visits.order[k]
                visits.count += not self.clamp[visits.order[k]]
            visits.order = neurons
        for k in range(ceil_div(visits.count, 8)):
            draws[k] = self.bits.next_uint64(self.bits.state) if temperature > 0 else 0

        kernels.visit(&visits, &self.cursor.kept)
        self.position += count
        self.flips += visits.flips
        self.flips_lately = visits.flips
        self.spent += (20 + 4 * count + visits.misses * self.cursor.exact_cost
                       + visits.flips * self.cursor.flip_cost)
        self.cursor.slack = visits.slack
        self.cursor.review(count, visits.misses, 0 if self.update == SYNC else visits.flips)

    cdef int sweep(self, double temperature, bint may_pause) noexcept nogil:
        """Finish the current sweep, or pause within it once a SLICE has been spent."""
        cdef Py_ssize_t size = self.size, k
        temperature = min(temperature / self.scale, 1e305)  # so that every threshold is finite
        if self.position == 0:
            if self.stale:
                self.cursor.restart()
                self.spent += self.cursor.restart_cost
            self.stale, self.flips = False, 0
            if self.update == SYNC:
                if self.cursor.refresh() < 0:
                    return -1
                self.spent += self.cursor.restart_cost
            elif self.update == RANDOM and not self.ordered:
                self.shuffle()
        while self.position < size:
            if may_pause and self.position and self.spent > SLICE:
                return PAUSED
            self.visit_segment(temperature)
        self.position = 0
        if self.update == SYNC:
            for k in range(self.flips):
                self.spins[self.order[k]] *= -1
            self.cursor.follow(self.order, self.flips)
        return FINISHED
