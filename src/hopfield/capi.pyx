"""The implementation of capi.pxd, on the same model and sweep as the Python calls."""

cimport cython
cimport numpy as cnp
from cpython.ref cimport Py_DECREF, Py_INCREF
from libc.math cimport isfinite
from libc.stdint cimport int8_t
from libc.string cimport memcmp, memcpy

from hopfield._dynamics.walker cimport Walker
from hopfield._kernels.table cimport Step, sums_of

from hopfield._checks import option
from hopfield._dynamics.walker import DYNAMICS, UPDATES, draw_seed
from hopfield.errors import HopfieldException

cnp.import_array()


@cython.final
@cython.internal
cdef class Session(Walker):
    cdef int8_t* fired
    cdef bint has_field

    cdef int present(self, const int8_t* spins, int8_t* out) except -1 nogil:
        cdef Step whole = sums_of(spins, self.size, NULL)
        cdef Py_ssize_t j
        whole.firing, whole.fired = self.model.thresholds.firing, self.fired
        check_spins(spins, self.size)
        if self.model.storage.step(&whole) < 0:
            raise MemoryError()
        for j in range(whole.last):
            out[j] = 2 * whole.fired[j] - 1
        return 0

    cdef Py_ssize_t sweep_over(self, int8_t* spins, double temperature,
                               const double* field) except -1 nogil:
        cdef Py_ssize_t j
        if not temperature >= 0:
            raise HopfieldException("temperature must be 0 or above")
        for j in range(self.size if field != NULL else 0):
            if not isfinite(field[j]):
                raise HopfieldException("field must be finite")
        if self.stale or memcmp(spins, self.spins, self.size):
            check_spins(spins, self.size)
            self.load(spins)
        if field != NULL or self.has_field:
            self.set_field(field)
            self.has_field = field != NULL
        if self.sweep(temperature, False) < 0:
            raise MemoryError()
        memcpy(spins, self.spins, self.size)
        return self.flips


cdef int check_spins(const int8_t* spins, Py_ssize_t size) except -1 nogil:
    cdef Py_ssize_t j
    cdef int8_t wrong = 0
    for j in range(size):
        wrong |= (spins[j] + 1) & ~2
    if wrong:
        raise HopfieldException("spins must be -1 or 1")
    return 0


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
    return (<Session><void*>handle).present(spins, out)


cdef Py_ssize_t sweep(Handle* handle, int8_t* spins, double temperature,
                      const double* field) except -1 nogil:
    return (<Session><void*>handle).sweep_over(spins, temperature, field)
