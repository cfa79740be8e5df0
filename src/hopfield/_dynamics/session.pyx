"""Steps a compiled caller's own spins, with the same model and sweep as the Python calls."""

cimport cython
from libc.math cimport isfinite
from libc.stdint cimport int8_t
from libc.string cimport memcmp, memcpy

from hopfield._dynamics.walker cimport Walker
from hopfield._kernels.table cimport Step, sums_of

from hopfield._dynamics.walker import DYNAMICS, UPDATES, draw_seed
from hopfield._system.checks import option

FAULTS = (
    "",
    "Out of memory",
    "spins must be -1 or 1",
    "temperature must be 0 or above",
    "field must be finite",
    "The length of spins must be the network's size",
    "The length of out must be the network's size",
    "The length of field must be the network's size",
    "The handle is closed, or is not from this process's jit.open",
    "The handle is in use: open one for each thread",
)


@cython.final
cdef class Session(Walker):

    def __init__(self, network, dynamics, update, rng):
        Walker.__init__(self, network.size, option("update", update, UPDATES),
                        option("dynamics", dynamics, DYNAMICS), draw_seed(rng))
        self.follow(network._current.get(), False, False)
        self.fired = <int8_t*>self.tracker.allocate(self.size)

    cdef int present(self, const int8_t* spins, int8_t* out) noexcept nogil:
        # These are copies, or each write to `out` might change them, and so be done singly.
        cdef Py_ssize_t j, size = self.size
        cdef int8_t* fired = self.fired
        cdef Step step = sums_of(spins, size, NULL)
        step.firing, step.fired = self.model.thresholds.firing, fired
        if not are_spins(spins, size):
            return -BAD_SPINS
        if self.model.storage.step(&step) < 0:
            return -NO_MEMORY
        for j in range(size):
            out[j] = 2 * fired[j] - 1
        return 0

    cdef Py_ssize_t sweep_over(self, int8_t* spins, double temperature,
                               const double* field) noexcept nogil:
        cdef Py_ssize_t j
        if not temperature >= 0:
            return -BAD_TEMPERATURE
        if field != NULL:
            for j in range(self.size):
                if not isfinite(field[j]):
                    return -BAD_FIELD
        if self.stale or memcmp(spins, self.spins, self.size):
            if not are_spins(spins, self.size):
                return -BAD_SPINS
            self.load(spins)
        if field != NULL or self.has_field:
            self.set_field(field)
            self.has_field = field != NULL
        if self.sweep(temperature, False) < 0:
            return -NO_MEMORY
        memcpy(spins, self.spins, self.size)
        return self.flips


cdef bint are_spins(const int8_t* spins, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t j
    cdef int8_t wrong = 0
    for j in range(size):
        wrong |= (spins[j] + 1) & ~2
    return not wrong
