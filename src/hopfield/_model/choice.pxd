cimport numpy as cnp

from hopfield._model.weights cimport Estimate, Weights


cpdef str storage_name(Weights weights, bint dense)
cdef Estimate estimate_for(Weights weights, bint dense)
cdef Estimate estimate_for_one_step(Weights weights, bint dense)
cpdef cnp.ndarray values_of(Weights weights, bint dense)
cpdef double rounding_of(Weights weights) except -1
cdef cnp.ndarray matrix_of(Weights weights, bint dense)
