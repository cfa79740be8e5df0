"""States as numbers."""

cimport numpy as cnp
from libc.stdint cimport int8_t

from hopfield._kernels.dispatch cimport kernels
from hopfield._system.buffers cimport data, new_like
from hopfield._system.tuning cimport bytewise_ns, limits, stream_ns

from hopfield._system.machine import require_memory
from hopfield._system.threads import split

cnp.import_array()


cdef void write_spins(cnp.ndarray states, Py_ssize_t start, Py_ssize_t stop,
                      cnp.ndarray spins) noexcept nogil:
    cdef const int8_t* source = <int8_t*>data(states)
    cdef int8_t* target = <int8_t*>data(spins)
    cdef Py_ssize_t i
    if cnp.PyArray_TYPE(spins) == cnp.NPY_DOUBLE:
        kernels.write_spins(source + start, stop - start, -1, <double*>target + start)
    else:
        for i in range(start, stop):
            target[i] = -(source[i] <= 0) | 1


cdef cnp.ndarray spins_of(cnp.ndarray states, int type_number, double cost):
    cdef Py_ssize_t n = cnp.PyArray_SIZE(states)
    cdef cnp.ndarray spins = new_like(states, type_number)
    if cost < limits.brief:
        write_spins(states, 0, n, spins)
        return spins

    def task(Py_ssize_t start, Py_ssize_t stop):
        cdef cnp.ndarray source = states, target = spins
        with nogil:
            write_spins(source, start, stop, target)

    require_memory(spins.nbytes, "The patterns as numbers")
    split(task, n, cost)
    return spins


cpdef cnp.ndarray float_spins(cnp.ndarray states):
    return spins_of(states, cnp.NPY_DOUBLE, stream_ns(cnp.PyArray_SIZE(states)))


cpdef cnp.ndarray int_spins(cnp.ndarray states):
    return spins_of(states, cnp.NPY_INT8, bytewise_ns(cnp.PyArray_SIZE(states)))


cdef double sum_along(const double* values, const int8_t* states, Py_ssize_t n,
                      int off) noexcept nogil:
    """values @ s, where s is 1 for a neuron that fires and `off` for any other."""
    cdef double spins[256]
    cdef double total = 0
    cdef Py_ssize_t start = 0
    while start < n:
        kernels.write_spins(states + start, min(256, n - start), off, spins)
        total += kernels.dot(values + start, spins, min(256, n - start))
        start += 256
    return total
