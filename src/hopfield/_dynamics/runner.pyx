"""All of a simulation's replicas in motion: their groups, their shared orders and their exchanges.

A replica stays in its slot. An exchange swaps two slots' rows, and so their temperatures.
"""

cimport cython
cimport numpy as cnp
from libc.math cimport exp, fabs
from libc.stdint cimport int32_t, int64_t, int8_t, uint32_t

from hopfield._dynamics.groups cimport Group, row_for
from hopfield._dynamics.walker cimport shuffle
from hopfield._kernels.definition cimport Sum
from hopfield._kernels.dispatch cimport kernels
from hopfield._model.model cimport Model
from hopfield._storage.lanes cimport lane_width
from hopfield._system.buffers cimport check, data
from hopfield._system.random cimport bits_of
from hopfield._system.tuning cimport STORED_ORDERS, bytewise_ns, limits

from collections import namedtuple

import numpy as np

from hopfield._dynamics.groups import InLanes, OneWalker
from hopfield._system.machine import require_memory
from hopfield._system.threads import split

cnp.import_array()

# Where the replicas stand between two sweeps, by slot. `rows` is each slot's row, and `swaps` has
# each pair's attempts and successes.
Snapshot = namedtuple("Snapshot", "states noise rows swaps sweeps generator")

cdef double MOST_DRIFT = 16384  # in roundings: more than any tracked energy strays until retaken


@cython.final
cdef class Runner:

    def __init__(self, Model model, snapshot, str update, str dynamics, bint exchange,
                 bint in_lanes):
        self.model, self.size, self.replicas = model, model.size, len(snapshot.states)
        self.in_lanes, self.random_order, self.exchange = in_lanes, update == "random", exchange
        width = lane_width(self.replicas) if in_lanes else 1
        require_memory(self.replicas * self.size * (2 if in_lanes else 10), "The replicas")
        self.groups = [
            InLanes(model, first, min(width, self.replicas - first), update, dynamics) if in_lanes
            else OneWalker(self.size, first, update, dynamics)
            for first in range(0, self.replicas, width)]
        self.members = np.array([<size_t><void*>group for group in self.groups], np.uintp)
        self.generator = np.random.SFC64(0)
        self.bits, self.generator.state = bits_of(self.generator), snapshot.generator
        self.sweeps, self.rows = snapshot.sweeps, snapshot.rows.copy()
        self.swaps, self.flips = snapshot.swaps.copy(), np.zeros(self.replicas, np.int64)
        self.energies, self.heats = np.empty((2, self.replicas))
        if self.random_order:
            self.orders = np.empty((max(1, STORED_ORDERS // 8 // self.size), self.size), np.int32)
        self.load(snapshot)

    def load(self, snapshot):
        cdef cnp.ndarray states = snapshot.states, noise = snapshot.noise

        def task(first, last):
            cdef Group group
            cdef int status
            for group in self.groups[first:last]:
                with nogil:
                    status = group.load(
                        <int8_t*>row_for(states, group.first),
                        <uint32_t*>row_for(noise, group.first), self.sweeps * <uint32_t>self.size)
                check(status)

        split(task, len(self.groups), bytewise_ns(self.replicas * self.size))

    def snapshot(self):
        cdef Group group
        cdef cnp.ndarray states = np.empty((self.replicas, self.size), np.bool_)
        cdef cnp.ndarray noise = np.empty((self.replicas, 3), np.uint32)
        cdef const int8_t* source
        cdef int8_t* target
        cdef Py_ssize_t j, n
        for group in self.groups:
            group.store_noise(<uint32_t*>row_for(noise, group.first))
            source, target = group.states(), <int8_t*>row_for(states, group.first)
            n = group.width * self.size
            for j in range(n):
                target[j] = source[j] > 0
        return Snapshot(states, noise, self.rows.copy(), self.swaps.copy(), self.sweeps,
                        self.generator.state)

    cdef int set_up(self, Model model, cnp.ndarray field, cnp.ndarray mask, bint energy_wanted,
                    bint afresh) except -1:
        cdef Group group
        self.model, self.sweep_ns = model, 0
        for group in self.groups:
            group.set_up(model, field, mask, energy_wanted or self.exchange, afresh)
            self.sweep_ns += group.visit_ns * self.size
        if self.exchange:
            self.rounding = energy_rounding(model, field)
        return 0

    def all_energies(self):
        """By row."""

        def task(Py_ssize_t first, Py_ssize_t last):
            cdef Py_ssize_t index
            with nogil:
                for index in range(first, last):
                    self.measure(index)

        split(task, len(self.groups), self.sweep_ns)
        return by_row(self.energies, self.rows)

    cdef double temperature(self, int64_t done, Py_ssize_t row) noexcept nogil:
        """`temperatures` is a (sweeps, R) view, whose strides may be zero."""
        return (<double*>cnp.PyArray_GETPTR2(self.temperatures, done, row))[0]

    cdef void measure(self, Py_ssize_t index) noexcept nogil:
        cdef void* group = (<void**>data(self.members))[index]
        cdef Py_ssize_t first = (<Group>group).first, b
        cdef double* energies = <double*>data(self.energies) + first
        cdef bint offsets = (self.model.binary or self.model.bias is not None
                             or (<Group>group).field is not None)
        cdef const int8_t* states = (<Group>group).states() if offsets else NULL
        (<Group>group).couplings(energies)
        for b in range((<Group>group).width):
            energies[b] = self.model.energy_of(
                energies[b], states + b * self.size if offsets else NULL,
                <double*>row_for((<Group>group).field, first + b))

    cdef Sum settled_energy(self, Py_ssize_t slot) noexcept nogil:
        """One that depends on the state alone, with the margin within which another is equal."""
        cdef Py_ssize_t index = slot // (<Group>(<void**>data(self.members))[0]).width
        cdef void* group = (<void**>data(self.members))[index]
        if self.model.weights is not None:
            return self.model.defined_energy(
                (<Group>group).states() + (slot - (<Group>group).first) * self.size,
                <double*>data((<Group>group).field))
        (<Group>group).drop_rounding()
        self.measure(index)
        return Sum((<double*>data(self.energies))[slot], 2 * self.rounding)

    cdef int record(self, Py_ssize_t index, int64_t done) noexcept nogil:
        cdef void* group = (<void**>data(self.members))[index]
        cdef Py_ssize_t first = (<Group>group).first, slot
        cdef int status = 0
        if self.recorder.energy is not None and not self.exchange:
            self.measure(index)
        for slot in range(first, first + (<Group>group).width):
            status |= self.recorder.record(
                done, (<int64_t*>data(self.rows))[slot], self.model,
                (<Group>group).states() + (slot - first) * self.size,
                (<double*>data(self.energies))[slot])
        return status

    cdef int sweep_groups(self, Py_ssize_t first, Py_ssize_t last, int64_t count) noexcept nogil:
        """So many sweeps, recorded; or one that an exchange will follow."""
        cdef double* heats = <double*>data(self.heats)
        cdef Py_ssize_t index, start, slot
        cdef int64_t k
        cdef void* group
        for index in range(first, last):
            group = (<void**>data(self.members))[index]
            start = (<Group>group).first
            for k in range(count):
                for slot in range(start, start + (<Group>group).width):
                    heats[slot] = self.temperature(self.done + k, (<int64_t*>data(self.rows))[slot])
                if (<Group>group).sweep(<int32_t*>row_for(self.orders, k), heats + start,
                                        <int64_t*>data(self.flips) + start) < 0:
                    return -1
                if self.exchange:
                    self.measure(index)
                elif self.recorder.due(self.done + k + 1) and self.record(index, self.done + k + 1):
                    return -1
        return 0

    cdef void draw_orders(self, int64_t count) noexcept nogil:
        cdef int64_t k
        if self.random_order:
            for k in range(count):
                shuffle(<int32_t*>row_for(self.orders, k), self.size, self.bits)

    cdef int finish(self, int64_t count) noexcept nogil:
        cdef Py_ssize_t index
        cdef int status = 0
        if self.exchange:
            self.swap()
            for index in range(cnp.PyArray_SIZE(self.members) * self.recorder.due(self.done + 1)):
                status |= self.record(index, self.done + 1)
        self.done += count
        self.sweeps += count
        return status

    cdef void swap(self) noexcept nogil:
        """Even and odd pairs of neighbouring rows in turn."""
        cdef int64_t* rows = <int64_t*>data(self.rows)
        cdef int64_t* swaps = <int64_t*>data(self.swaps)
        cdef int64_t* slots = <int64_t*>data(self.heats)  # free between sweeps
        cdef Py_ssize_t pair, a, b
        for a in range(self.replicas):
            slots[rows[a]] = a
        for pair in range(self.sweeps % 2, self.replicas - 1, 2):
            a, b = slots[pair], slots[pair + 1]
            swaps[2 * pair] += 1
            if self.swapping(pair, a, b):
                rows[a], rows[b] = pair + 1, pair
                swaps[2 * pair + 1] += 1

    cdef bint swapping(self, Py_ssize_t pair, Py_ssize_t a, Py_ssize_t b) noexcept nogil:
        """Close calls are decided on settled energies, so that no earlier rounding has a say."""
        cdef const double* energies = <double*>data(self.energies)
        cdef double cold = fabs(self.temperature(self.done, pair))
        cdef double hot = fabs(self.temperature(self.done, pair + 1))
        cdef double u = self.bits.next_double(self.bits.state), drift = MOST_DRIFT * self.rounding
        if cold > hot:
            a, b, cold, hot = b, a, hot, cold
        cdef double gap = energies[b] - energies[a]
        if accepts_swap(gap + drift, 0, cold, hot, u):
            return True
        if not accepts_swap(gap - drift, 0, cold, hot, u):
            return False
        cdef Sum colder = self.settled_energy(a), hotter = self.settled_energy(b)
        return accepts_swap(
            hotter.total - colder.total, colder.margin + hotter.margin, cold, hot, u)

    cdef int advance(self, int64_t count) except -1:
        """If this raises, other threads may still be at work, and the runner must be dropped."""
        cdef int64_t at_once = 1 if self.exchange else (
            len(self.orders) if self.random_order else count), n = min(at_once, count)
        cdef Py_ssize_t groups = len(self.groups)
        cdef int status = 0
        if self.sweep_ns * n >= 2 * limits.worth_a_thread and groups > 1:
            while count:
                n = min(at_once, count)
                self.advance_on_threads(n)
                count -= n
            return 0
        with nogil:
            while count and status == 0:
                n = min(at_once, count)
                self.draw_orders(n)
                status = self.sweep_groups(0, groups, n) or self.finish(n)
                count -= n
        return check(status)

    def advance_on_threads(self, int64_t count):
        cdef int status

        def task(Py_ssize_t first, Py_ssize_t last):
            cdef int status
            with nogil:
                status = self.sweep_groups(first, last, count)
            check(status)

        with nogil:
            self.draw_orders(count)
        split(task, len(self.groups), self.sweep_ns * count, uneven=not self.in_lanes)
        with nogil:
            status = self.finish(count)
        check(status)


cdef double energy_rounding(Model model, cnp.ndarray field) noexcept:
    """A bound on the error of an energy that is taken afresh."""
    cdef const double* bias = <double*>data(model.bias)
    cdef const double* outer = <double*>data(field)
    cdef const double* rounding = model.storage.rounding
    cdef double total = 0, offsets = 0
    cdef Py_ssize_t j
    if rounding != NULL:
        for j in range(model.size):
            total += rounding[j]
    if bias != NULL:
        offsets += kernels.moments(bias, model.size).mass
    if outer != NULL:
        offsets += kernels.moments(outer, model.size).mass
    return model.gain * max(total, model.size * model.tie / 4) + model.size * 2.0 ** -53 * offsets


cdef inline bint accepts_swap(double gap, double tie, double cold, double hot,
                              double u) noexcept nogil:
    """`gap` is the hotter one's extra energy. Equal temperatures may make NaN, which swaps."""
    return gap <= tie or not u >= exp(-gap / cold * (1 - cold / hot))


def by_row(by_slot, rows):
    result = np.empty_like(by_slot)
    result[rows] = by_slot
    return result
