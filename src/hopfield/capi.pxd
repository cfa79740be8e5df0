# The Cython API: `from hopfield cimport capi`. docs/embedding.md has a complete example.
#
# Spins are N contiguous int8 values of -1 and 1. A handle serves one thread at a time; any number
# of handles can be open on one network. It keeps the weights and bias that the network had when
# it was opened, however that is trained later. Close it before you call Matrix.set, add or clear.

from libc.stdint cimport int8_t


cdef extern from *:
    """typedef struct hopfield_handle hopfield_handle;"""
    ctypedef struct Handle "hopfield_handle"


# `dynamics`, `update` and `rng` are as for Simulation.
cdef Handle* open(object network, str dynamics, str update, object rng) except NULL
cdef void close(Handle* handle) noexcept

cdef Py_ssize_t size(const Handle* handle) noexcept nogil

# One synchronous step, as HopfieldNetwork.present. `out` may be `spins`.
cdef int present(Handle* handle, const int8_t* spins, int8_t* out) except -1 nogil

# One sweep in place, as Simulation.step; returns the flips. `field` is N values or NULL.
cdef Py_ssize_t sweep(Handle* handle, int8_t* spins, double temperature,
                      const double* field) except -1 nogil
