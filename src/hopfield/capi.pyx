"""The implementation of capi.pxd."""

from cpython.ref cimport Py_DECREF, Py_INCREF
from libc.stdint cimport int8_t

from hopfield._dynamics.session cimport NO_MEMORY, Session

from hopfield._dynamics.session import FAULTS
from hopfield.errors import HopfieldException


cdef inline Py_ssize_t checked(Py_ssize_t result) except -1 nogil:
    if result < 0:
        with gil:
            raise MemoryError() if result == -NO_MEMORY else HopfieldException(FAULTS[-result])
    return result


cdef Handle* open(object network, str dynamics, str update, object rng) except NULL:
    session = Session(network, dynamics, update, rng)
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
