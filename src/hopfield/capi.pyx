"""The implementation of capi.pxd, on the same model and sweep as the Python calls.

The second half holds the guarded form of the same calls, which `hopfield.jit` links to.
"""

cimport cython
cimport numpy as cnp
from cpython.ref cimport Py_DECREF, Py_INCREF
from libc.math cimport isfinite
from libc.stdint cimport int8_t, int64_t
from libc.string cimport memcmp, memcpy

from hopfield._dynamics.walker cimport Walker
from hopfield._kernels.table cimport Step, sums_of

import os

from hopfield._checks import option
from hopfield._dynamics.walker import DYNAMICS, UPDATES, draw_seed
from hopfield.errors import HopfieldException

cnp.import_array()

# A fault is returned negated, as Numba's threads may have no Python state to hold an exception.
cdef enum:
    NO_MEMORY = 1
    BAD_SPINS, BAD_TEMPERATURE, BAD_FIELD, SPINS_LENGTH, OUT_LENGTH, FIELD_LENGTH, CLOSED, BUSY

_FAULTS = (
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
_NO_MEMORY = NO_MEMORY


@cython.final
@cython.internal
cdef class Session(Walker):
    cdef int8_t* fired
    cdef bint has_field

    cdef int present(self, const int8_t* spins, int8_t* out) noexcept nogil:
        # These are copies, or each write to `out` might change them, and so be done singly.
        cdef Py_ssize_t j, size = self.size
        cdef int8_t* fired = self.fired
        cdef Step whole = sums_of(spins, size, NULL)
        whole.firing, whole.fired = self.model.thresholds.firing, fired
        if not are_spins(spins, size):
            return -BAD_SPINS
        if self.model.storage.step(&whole) < 0:
            return -NO_MEMORY
        for j in range(size):
            out[j] = 2 * fired[j] - 1
        return 0

    cdef Py_ssize_t sweep_over(self, int8_t* spins, double temperature,
                               const double* field) noexcept nogil:
        cdef Py_ssize_t j
        if not temperature >= 0:
            return -BAD_TEMPERATURE
        for j in range(self.size if field != NULL else 0):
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


cdef inline Py_ssize_t checked(Py_ssize_t result) except -1 nogil:
    if result < 0:
        with gil:
            raise MemoryError() if result == -NO_MEMORY else HopfieldException(_FAULTS[-result])
    return result


cdef Handle* open(object network, str dynamics, str update, object rng) except NULL:
    cdef Session session = Session(
        network.size, option("update", update, UPDATES), option("dynamics", dynamics, DYNAMICS),
        draw_seed(rng))
    session.follow(network._current.get(), False, False)
    session.fired = <int8_t*>session.tracker.allocate(session.size)
    Py_INCREF(session)
    return <Handle*><void*>session


cdef void close(Handle* handle) noexcept:
    if handle != NULL:
        Py_DECREF(<object><void*>handle)


cdef Py_ssize_t size(const Handle* handle) noexcept nogil:
    return (<Session><void*>handle).size


cdef int present(Handle* handle, const int8_t* spins, int8_t* out) except -1 nogil:
    return checked((<Session><void*>handle).present(spins, out))


cdef Py_ssize_t sweep(Handle* handle, int8_t* spins, double temperature,
                      const double* field) except -1 nogil:
    return checked((<Session><void*>handle).sweep_over(spins, temperature, field))


# Tickets
#
# Numba may copy a value anywhere, even into its cache on disk, so it gets a ticket and never a
# pointer. The low bits pick a slot, which is never freed, and the rest are random.

cdef extern from * nogil:
    """
    #ifdef _MSC_VER
    #include <intrin.h>
    #define word_load(word) (*(volatile int64_t*)(word))
    #define word_store(word, value) _InterlockedExchange64(word, value)
    #define word_take(word, value) (_InterlockedCompareExchange64(word, 0, value) == (value))
    #else
    #define word_load(word) __atomic_load_n(word, __ATOMIC_RELAXED)
    #define word_store(word, value) __atomic_store_n(word, value, __ATOMIC_RELEASE)
    #define word_take(word, value) __sync_bool_compare_and_swap(word, value, 0)
    #endif
    """
    int64_t word_load(int64_t* word)
    void word_store(int64_t* word, int64_t value)
    bint word_take(int64_t* word, int64_t value)  # zeroes the word, if it has this value

cdef enum:
    SLOTS = 1 << 16

cdef struct Slot:
    int64_t ticket  # 0 once it is revoked
    int64_t turn  # the ticket, or 0 while a call has taken it
    Handle* handle
    char padding[40]  # a cache line each

cdef Slot slots[SLOTS]
cdef Py_ssize_t slots_used = 0
cdef list vacant = [], revoked = []


cdef inline Slot* slot_of(int64_t ticket) noexcept nogil:
    return &slots[ticket & (SLOTS - 1)]


def _issue(network, dynamics, update, rng):
    """Open a handle, and return its ticket."""
    global slots_used
    cdef int64_t ticket = (int.from_bytes(os.urandom(5), "little") + 1) * SLOTS
    cdef Handle* handle = open(network, dynamics, update, rng)
    if vacant:
        ticket += <int64_t>vacant.pop()
    elif slots_used < SLOTS:
        ticket += slots_used
        slots_used += 1
    else:
        close(handle)
        raise HopfieldException(f"At most {SLOTS} handles can be open at once")
    cdef Slot* slot = slot_of(ticket)
    slot.handle = handle
    word_store(&slot.turn, ticket)
    word_store(&slot.ticket, ticket)
    return ticket


def _revoke(int64_t ticket):
    """Refuse further calls. A handle that is still in one is closed by a later `_revoke`.

    To wait for it could hang: in a forked child, that call never ends.
    """
    word_store(&slot_of(ticket).ticket, 0)
    revoked.append(ticket)
    for ticket in revoked[:]:
        if word_take(&slot_of(ticket).turn, ticket):
            revoked.remove(ticket)
            close(slot_of(ticket).handle)
            vacant.append(ticket & (SLOTS - 1))


cdef inline int take_turn(int64_t ticket) noexcept nogil:
    cdef Slot* slot = slot_of(ticket)
    if ticket == 0 or word_load(&slot.ticket) != ticket:
        return -CLOSED
    if word_take(&slot.turn, ticket):
        return 0
    return -BUSY if word_load(&slot.ticket) == ticket else -CLOSED


cdef int64_t guarded_present(int64_t ticket, const int8_t* spins, int64_t length, int8_t* out,
                             int64_t out_length) noexcept nogil:
    cdef Slot* slot = slot_of(ticket)
    cdef int64_t result = take_turn(ticket)
    if result < 0:
        return result
    if length != size(slot.handle):
        result = -SPINS_LENGTH
    elif out_length != length:
        result = -OUT_LENGTH
    else:
        result = (<Session><void*>slot.handle).present(spins, out)
    word_store(&slot.turn, ticket)
    return result


cdef int64_t guarded_sweep(int64_t ticket, int8_t* spins, int64_t length, double temperature,
                           const double* field, int64_t field_length) noexcept nogil:
    cdef Slot* slot = slot_of(ticket)
    cdef int64_t result = take_turn(ticket)
    if result < 0:
        return result
    if length != size(slot.handle):
        result = -SPINS_LENGTH
    elif field != NULL and field_length != length:
        result = -FIELD_LENGTH
    else:
        result = (<Session><void*>slot.handle).sweep_over(spins, temperature, field)
    word_store(&slot.turn, ticket)
    return result


# Users' caches hold calls to these names, with the faults' numbers and messages. If a signature
# or a fault changes, keep the old name working, and add a new one.
_SYMBOLS = {"hopfield_present": <size_t>&guarded_present, "hopfield_sweep": <size_t>&guarded_sweep}
