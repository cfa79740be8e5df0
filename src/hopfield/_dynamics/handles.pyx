"""The guarded form of capi's calls, which `hopfield.jit` links to.

Numba may copy a value anywhere, even into its cache on disk, so it gets a handle and never a
pointer. The low bits pick a slot, which is never freed, and the rest are random.
"""

from cpython.ref cimport Py_DECREF, Py_INCREF
from libc.stdint cimport int64_t, int8_t

from hopfield._dynamics.session cimport (
    BUSY, CLOSED, FIELD_LENGTH, OUT_LENGTH, SPINS_LENGTH, Session,
)

import os

from hopfield.errors import HopfieldException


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
    int64_t handle  # 0 once it is revoked
    int64_t turn  # the handle, or 0 while a call has taken it
    void* session
    char padding[40]  # a cache line each

cdef Slot slots[SLOTS]
cdef Py_ssize_t slots_used = 0
cdef list vacant = [], revoked = []


cdef inline Slot* slot_of(int64_t handle) noexcept nogil:
    return &slots[handle & (SLOTS - 1)]


def issue(network, dynamics, update, rng):
    """Open a session, and return its handle."""
    global slots_used
    cdef int64_t handle = (int.from_bytes(os.urandom(5), "little") + 1) * SLOTS
    session = Session(network, dynamics, update, rng)
    if vacant:
        handle += <int64_t>vacant.pop()
    elif slots_used < SLOTS:
        handle += slots_used
        slots_used += 1
    else:
        raise HopfieldException(f"At most {SLOTS} handles can be open at once")
    cdef Slot* slot = slot_of(handle)
    Py_INCREF(session)
    slot.session = <void*>session
    word_store(&slot.turn, handle)
    word_store(&slot.handle, handle)
    return handle


def revoke(int64_t handle):
    """Refuse further calls. A handle that is still in one is closed by a later `revoke`.

    To wait for it could hang: in a forked child, that call never ends.
    """
    word_store(&slot_of(handle).handle, 0)
    revoked.append(handle)
    for handle in revoked[:]:
        if word_take(&slot_of(handle).turn, handle):
            revoked.remove(handle)
            Py_DECREF(<object>slot_of(handle).session)
            vacant.append(handle & (SLOTS - 1))


cdef inline int take_turn(int64_t handle, int64_t length) noexcept nogil:
    """For a call on spins of this length. After a fault, the turn is not held."""
    cdef Slot* slot = slot_of(handle)
    if handle == 0 or word_load(&slot.handle) != handle:
        return -CLOSED
    if not word_take(&slot.turn, handle):
        return -BUSY if word_load(&slot.handle) == handle else -CLOSED
    if length != (<Session>slot.session).size:
        word_store(&slot.turn, handle)
        return -SPINS_LENGTH
    return 0


cdef int64_t guarded_present(int64_t handle, const int8_t* spins, int64_t length, int8_t* out,
                             int64_t out_length) noexcept nogil:
    cdef Slot* slot = slot_of(handle)
    cdef int64_t result = take_turn(handle, length)
    if result < 0:
        return result
    if out_length != length:
        result = -OUT_LENGTH
    else:
        result = (<Session>slot.session).present(spins, out)
    word_store(&slot.turn, handle)
    return result


cdef int64_t guarded_sweep(int64_t handle, int8_t* spins, int64_t length, double temperature,
                           const double* field, int64_t field_length) noexcept nogil:
    cdef Slot* slot = slot_of(handle)
    cdef int64_t result = take_turn(handle, length)
    if result < 0:
        return result
    if field != NULL and field_length != length:
        result = -FIELD_LENGTH
    else:
        result = (<Session>slot.session).sweep_over(spins, temperature, field)
    word_store(&slot.turn, handle)
    return result


# Users' caches hold calls to these names, with the faults' numbers and messages. If a signature
# or a fault changes, keep the old name working, and add a new one.
SYMBOLS = {"hopfield_present": <size_t>&guarded_present, "hopfield_sweep": <size_t>&guarded_sweep}
