from libc.stdint cimport int32_t

from hopfield._kernels.table cimport BitRows


cdef struct Combination:  # real multiples of rows of bits
    BitRows rows
    Py_ssize_t first, last  # the neurons, as in a Step
    double* weights  # one a row, which are used up
    int32_t* whole  # working space, one a row
    double* partial  # working space, one a neuron
    bint of_bits  # a clear bit counts as 0, and not as -1


cdef double rounding_unit(double largest, double wanted, double least) noexcept nogil
cdef double combine(const Combination* terms, double allowed, double least_unit,
                    double* sums) noexcept nogil
