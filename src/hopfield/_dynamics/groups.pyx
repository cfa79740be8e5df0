"""Replicas that one thread sweeps: one on a walker, or many in lanes. Both move them alike."""

cimport cython
cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t, int8_t, uint32_t
from libc.string cimport memcpy

from hopfield._dynamics.walker cimport RANDOM, Walker
from hopfield._kernels.dispatch cimport kernels
from hopfield._kernels.lanes cimport LaneState
from hopfield._model.model cimport Model
from hopfield._storage.lanes cimport Lanes
from hopfield._system.buffers cimport data, new_vector

cnp.import_array()


cdef class Group:
    """Arrays that have an entry for each replica start at the group's first."""

    cdef int set_up(self, Model model, cnp.ndarray field, cnp.ndarray mask, bint energy_wanted,
                    bint afresh) except -1:
        """Take up what is new; the storage is not. `afresh` drops the sums' earlier rounding."""
        self.model, self.field, self.mask = model, field, mask
        return 0

    cdef int load(self, const int8_t* states, const uint32_t* noise,
                  uint32_t counter) noexcept nogil:
        """Here and below, -1 is out of memory."""

    cdef int sweep(self, const int32_t* order, const double* temperatures,
                   int64_t* flips) noexcept nogil:
        """`order` is NULL unless it is random."""

    cdef const int8_t* states(self) noexcept nogil:
        pass

    cdef void couplings(self, double* out) noexcept nogil:
        """The storage's U."""

    cdef void drop_rounding(self) noexcept nogil:
        """The next couplings will depend on the states alone, and not on the flips before."""

    cdef void store_noise(self, uint32_t* noise) noexcept nogil:
        pass


@cython.final
cdef class OneWalker(Group):
    cdef Walker walker

    def __init__(self, Py_ssize_t size, Py_ssize_t first, str update, str dynamics):
        self.first, self.width, self.walker = first, 1, Walker(size, update, dynamics, None)
        self.walker.ordered = self.walker.replica = True

    cdef int set_up(self, Model model, cnp.ndarray field, cnp.ndarray mask, bint energy_wanted,
                    bint afresh) except -1:
        if self.walker.follow(model, energy_wanted, afresh) or field is not self.field:
            self.walker.set_field(<double*>row_for(field, self.first))
        self.walker.clamp = <int8_t*>row_for(mask, self.first)
        self.visit_ns = self.walker.worst_sweep_ns() / model.size / 2
        return Group.set_up(self, model, field, mask, energy_wanted, afresh)

    cdef int load(self, const int8_t* states, const uint32_t* noise,
                  uint32_t counter) noexcept nogil:
        self.walker.load(states)
        memcpy(self.walker.noise, noise, 12)
        self.walker.counter = counter
        return 0

    cdef int sweep(self, const int32_t* order, const double* temperatures,
                   int64_t* flips) noexcept nogil:
        if self.walker.update == RANDOM:
            self.walker.order = <int32_t*>order
        cdef int status = self.walker.sweep(temperatures[0], False)
        flips[0] = self.walker.flips
        return min(status, 0)

    cdef const int8_t* states(self) noexcept nogil:
        return self.walker.spins

    cdef void couplings(self, double* out) noexcept nogil:
        out[0] = self.walker.coupling()

    cdef void drop_rounding(self) noexcept nogil:
        self.walker.stale = True

    cdef void store_noise(self, uint32_t* noise) noexcept nogil:
        memcpy(noise, self.walker.noise, 12)


@cython.final
cdef class InLanes(Group):
    """For replicas that share their field."""
    cdef Lanes lanes
    cdef Walker settings  # one that never walks: it knows the thresholds and the units
    cdef cnp.ndarray unpacked
    cdef bint unpacked_fresh, couplings_fresh, clamped_fresh
    cdef int64_t age  # the sweeps whose rounding the couplings hold

    def __init__(self, Model model, Py_ssize_t first, Py_ssize_t width, str update, str dynamics):
        self.first, self.width = first, width
        self.lanes = Lanes(model.storage, update == "sync")
        self.settings = Walker(model.size, update, dynamics, None)
        self.unpacked = new_vector(width * model.size, cnp.NPY_INT8)
        self.visit_ns = model.storage.lanes_ns(update == "sync")
        self.lanes.state.thermal = True

    cdef int set_up(self, Model model, cnp.ndarray field, cnp.ndarray mask, bint energy_wanted,
                    bint afresh) except -1:
        if model is not self.model or field is not self.field:
            self.settings.adopt(model)
            self.settings.set_field(<double*>data(field))
            self.lanes.state.firing = self.settings.firing
            self.lanes.state.diagonal = self.settings.diagonal
        self.clamped_fresh &= mask is self.mask
        self.couplings_fresh &= not afresh
        return Group.set_up(self, model, field, mask, energy_wanted, afresh)

    cdef int load(self, const int8_t* states, const uint32_t* noise,
                  uint32_t counter) noexcept nogil:
        cdef Py_ssize_t b, k
        for b in range(self.width):
            for k in range(3):
                self.lanes.state.noise[k][b] = noise[3 * b + k]
        self.lanes.state.counter = counter
        self.unpacked_fresh = self.couplings_fresh = False
        return self.lanes.load(states, self.width)

    cdef int sweep(self, const int32_t* order, const double* temperatures,
                   int64_t* flips) noexcept nogil:
        cdef LaneState* state = &self.lanes.state
        cdef Py_ssize_t b
        if not self.clamped_fresh:
            self.lanes.clamp(<int8_t*>row_for(self.mask, self.first),
                             self.mask is None or cnp.PyArray_NDIM(self.mask) == 1)
        state.metropolis = 0
        for b in range(self.width):
            state.temperatures[b] = self.settings.in_units(temperatures[b])
            state.metropolis |= <uint32_t>self.settings.acceptance_at(
                temperatures[b]).metropolis << b
        # Once they have been asked for, the couplings of columns follow the flips.
        self.age += state.source.rounding != NULL
        self.couplings_fresh &= (
            state.source.patterns == NULL and state.words == state.results and self.age < 32)
        self.clamped_fresh, self.unpacked_fresh, state.tracked = True, False, self.couplings_fresh
        self.lanes.sweep(order)
        for b in range(self.width):
            flips[b] = state.flips[b]
        return 0

    cdef const int8_t* states(self) noexcept nogil:
        if not self.unpacked_fresh:
            self.lanes.store(<int8_t*>data(self.unpacked))
        self.unpacked_fresh = True
        return <int8_t*>data(self.unpacked)

    cdef void couplings(self, double* out) noexcept nogil:
        if not self.couplings_fresh:
            kernels.measure_lanes(&self.lanes.state)
            self.age = 0
        self.couplings_fresh = True
        memcpy(out, self.lanes.state.couplings, 8 * self.width)

    cdef void drop_rounding(self) noexcept nogil:
        self.couplings_fresh = False

    cdef void store_noise(self, uint32_t* noise) noexcept nogil:
        cdef Py_ssize_t b, k
        for b in range(self.width):
            for k in range(3):
                noise[3 * b + k] = self.lanes.state.noise[k][b]
