cimport cython
cimport numpy as cnp

from hopfield._patterns.rows cimport Rows


@cython.final
cdef class Patterns(Rows):
    cdef cnp.ndarray by_neuron(self, bint side_by_side, bint threaded=*)
