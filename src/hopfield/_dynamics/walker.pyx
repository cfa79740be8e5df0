"""The dynamics: a state, and the sweep that updates each of its neurons once."""

cimport numpy as cnp
from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.math cimport fabs, log
from libc.stdint cimport int8_t, int32_t, uint8_t, uint64_t
from numpy.random cimport bitgen_t

from hopfield._forms.form cimport TIE, Cursor, Form, data, level
from hopfield._kernels.table cimport ceil_div

cnp.import_array()

UPDATES = ("sequential", "random", "sync")
DYNAMICS = ("glauber", "metropolis")

cdef enum:
    SEGMENT = 256  # visits between reviews


cdef inline double bar(double u, bint metropolis) noexcept nogil:
    """A flip is accepted if s h / T is below this, for u uniform on [0, 1)."""
    return -0.5 * log(u) if metropolis else 0.5 * log((1 - u) / u)


cdef Acceptance tabulate(bint metropolis) noexcept:
    """Bounds on `bar` from u's first eight bits, which settle all but 1 visit in 256.

    The margin keeps a bound from being exactly zero, where ties lie.
    """
    cdef Acceptance table
    cdef int k
    table.metropolis = metropolis
    for k in range(256):
        table.stay_above[k] = bar(k / 256.0, metropolis) + 1e-5
        table.flip_below[k] = bar((k + 1) / 256.0, metropolis) - 1e-5
    return table


cdef Acceptance GLAUBER = tabulate(False), METROPOLIS = tabulate(True)


cdef inline void shuffle(int32_t* order, Py_ssize_t size, bitgen_t* bits, int width) noexcept nogil:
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


cdef struct Visit:
    double total  # the neuron's s @ W, to within `doubt`
    double doubt
    double level
    Py_ssize_t misses


cdef inline bint exceeds(Cursor cursor, Py_ssize_t j, Visit* visit, double sign,
                         double threshold) noexcept nogil:
    """Whether sign * (exact sum - level) > threshold, from the estimate if that can tell."""
    cdef double gap = sign * (visit.total - visit.level) - threshold
    if not fabs(gap) > visit.doubt and visit.doubt != 0:
        visit.total, visit.doubt = cursor.exact(j), 0
        visit.misses += 1
        gap = sign * (visit.total - visit.level) - threshold
    return gap > 0


cdef inline Py_ssize_t visit_segment(Walker walker, Py_ssize_t stop, double temperature,
                                     bint hot, Update update) noexcept nogil:
    """Visit positions up to `stop`; returns the misses. The temperature is in the units of W."""
    cdef int8_t* spins = walker.spins
    cdef int32_t* order = walker.order
    cdef const int8_t* clamp = walker.clamp
    cdef const double* levels = walker.levels
    cdef const double* noise = walker.form.noise
    cdef const double* estimates = walker.cursor.estimates
    cdef const Acceptance* table = walker.acceptance
    cdef bitgen_t* bits = walker.bits
    cdef Py_ssize_t start = walker.position, flips = walker.flips, position, j, k
    cdef uint64_t draws[SEGMENT >> 3]
    cdef double sign, u
    cdef Visit visit
    visit.misses = 0
    if hot:
        for k in range(ceil_div(stop - start, 8)):
            draws[k] = bits.next_uint64(bits.state)
    for position in range(start, stop):
        j = order[position] if update == RANDOM else position
        if clamp != NULL and clamp[j]:
            continue
        visit.total = estimates[j]
        visit.doubt = walker.cursor.slack * noise[j] if noise != NULL else walker.cursor.slack
        visit.level = levels[j] if levels != NULL else 0
        if hot:
            k, sign = (<uint8_t*>draws)[position - start], spins[j]
            if exceeds(walker.cursor, j, &visit, sign, temperature * table.stay_above[k]):
                continue
            if exceeds(walker.cursor, j, &visit, sign, temperature * table.flip_below[k]):
                u = (k + bits.next_double(bits.state)) / 256
                if exceeds(walker.cursor, j, &visit, sign, temperature * bar(u, table.metropolis)):
                    continue
        elif exceeds(walker.cursor, j, &visit, 1, 0) == (spins[j] > 0):
            continue
        if update == SYNC:
            order[flips] = j
        else:
            spins[j] = -spins[j]
            walker.cursor.flip(j)
        flips += 1
    walker.position, walker.flips = stop, flips
    return visit.misses


cdef Py_ssize_t visit(Walker walker, Py_ssize_t stop, double temperature) noexcept nogil:
    # Constant arguments let the compiler build a tight loop for each common case.
    if walker.update == RANDOM and temperature > 0:
        return visit_segment(walker, stop, temperature, True, RANDOM)
    if walker.update == SEQUENTIAL and temperature == 0:
        return visit_segment(walker, stop, 0, False, SEQUENTIAL)
    return visit_segment(walker, stop, temperature, temperature > 0, walker.update)


cdef class Walker:

    def __init__(self, Py_ssize_t size, str update, str dynamics, rng):
        """`rng` is a Generator, or None if nothing will be random."""
        cdef cnp.npy_intp length = size
        self.size, self.rng = size, rng
        self.update = <Update><int>UPDATES.index(update)
        self.acceptance = &METROPOLIS if dynamics == "metropolis" else &GLAUBER
        if rng is not None:
            self.bits = <bitgen_t*>PyCapsule_GetPointer(rng.bit_generator.capsule, "BitGenerator")
        self.spin_array = cnp.PyArray_ZEROS(1, &length, cnp.NPY_INT8, 0)
        self.order_array = cnp.PyArray_ZEROS(1, &length, cnp.NPY_INT32, 0)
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
        cdef Py_ssize_t j
        if bias == NULL and field == NULL and noise == NULL:
            self.levels = NULL
            return
        for j in range(self.size):
            levels[j] = (level(bias[j] if bias != NULL else 0, field[j] if field != NULL else 0,
                               scale) + (TIE * noise[j] if noise != NULL else 0))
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

    cdef int sweep(self, double temperature, bint may_pause) noexcept nogil:
        """Finish the current sweep, or pause within it once a SLICE has been spent."""
        cdef Py_ssize_t size = self.size, start, flips, misses, k
        temperature = min(temperature / self.scale, 1e300)
        if self.position == 0:
            if self.stale:
                self.cursor.restart()
                self.spent += self.cursor.restart_cost
            self.stale, self.flips = False, 0
            if self.update == SYNC:
                if self.cursor.refresh() < 0:
                    return -1
                self.spent += self.cursor.restart_cost
            elif self.update == RANDOM:
                if size <= 1 << 9:
                    shuffle(self.order, size, self.bits, 16)
                elif size <= 1 << 15:
                    shuffle(self.order, size, self.bits, 21)
                else:
                    shuffle(self.order, size, self.bits, 32)
        while self.position < size:
            if may_pause and self.position and self.spent > SLICE:
                return PAUSED
            start, flips = self.position, self.flips
            misses = visit(self, min(size, start + SEGMENT), temperature)
            flips = self.flips - flips
            self.spent += (20 + 4 * (self.position - start) + misses * self.cursor.exact_cost
                           + flips * self.cursor.flip_cost)
            self.cursor.review(self.position - start, misses, flips)
        self.position = 0
        if self.update == SYNC:
            for k in range(self.flips):
                self.spins[self.order[k]] *= -1
            self.cursor.flip_many(self.order, self.flips)
        return FINISHED
