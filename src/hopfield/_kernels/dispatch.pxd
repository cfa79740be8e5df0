from hopfield._kernels.table cimport Kernels


cdef Kernels kernels
