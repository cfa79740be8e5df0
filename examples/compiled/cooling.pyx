# cython: boundscheck=False
from libc.stdint cimport int8_t

from hopfield cimport capi


def cool(network, int8_t[::1] spins, const double[::1] temperatures, const double[::1] field=None,
         rng=None):
    """One sweep at each temperature, then a synchronous step, in place. Returns the flips."""
    cdef Py_ssize_t k, flips = 0
    cdef const double* drive = NULL
    cdef capi.Handle* handle = capi.open(network, "glauber", "random", rng)
    try:
        if len(spins) != capi.size(handle) or field is not None and len(field) != len(spins):
            raise ValueError("spins and field need one entry a neuron")
        if field is not None:
            drive = &field[0]
        with nogil:
            for k in range(temperatures.shape[0]):
                flips += capi.sweep(handle, &spins[0], temperatures[k], drive)
            capi.present(handle, &spins[0], &spins[0])
    finally:
        capi.close(handle)
    return flips
