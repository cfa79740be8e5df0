cimport cython
cimport numpy as cnp

# Writes the weights that leave a neuron. Returns a bound on their error, or -1 if out of memory.
ctypedef double (*RowWriter)(void* source, Py_ssize_t neuron, double* row) noexcept nogil


@cython.final
cdef class Sketch:
    cdef cnp.ndarray rows  # from the first aligned address on
    cdef Py_ssize_t size
    cdef double unit
    cdef double peak, error  # bounds on a weight, and on how far its byte is off
    cdef double draw(self, object source, RowWriter write, Py_ssize_t step, double row_ns) except -1


cdef Sketch sketch_of(object source, RowWriter write, Py_ssize_t size, bint whole, double row_ns)
