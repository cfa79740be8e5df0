cimport cython
cimport numpy as cnp

from hopfield._kernels.lanes cimport Columns, Outputs


@cython.final
cdef class RoundedOutputs:
    cdef Outputs outputs
    cdef cnp.ndarray starts, words, totals
    cdef double slack  # of sums from these outputs; infinite if they are of no use


cdef RoundedOutputs round_outputs(Columns columns, const double* rounding, double largest_mass)
