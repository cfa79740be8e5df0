cimport cython
cimport numpy as cnp

from hopfield._kernels.table cimport Step
from hopfield._kernels.visits cimport RealRows
from hopfield._storage.storage cimport Storage


@cython.final
cdef class Dense(Storage):
    cdef readonly cnp.ndarray weights
    cdef object known_symmetric, mirrored  # to within rounding, and exactly; None until known

    # Set by `survey`:
    cdef cnp.ndarray values  # the weights in the storage's unit: nearly always the same array
    cdef cnp.ndarray columns  # their statistics
    cdef int width  # the bytes of the narrowest values that will do for the copy
    cdef double largest_mass

    # Set by `prepare`:
    cdef bint prepared
    cdef cnp.ndarray copy
    cdef RealRows doubles, narrow

    cdef int survey(self) except -1
    cdef double* statistic(self, int row) noexcept
    cdef void assess(self, Py_ssize_t first, Py_ssize_t last) noexcept
    cdef void adopt(self, cnp.ndarray copy) noexcept
    cdef double slack(self, const RealRows* rows) noexcept nogil
    cdef const RealRows* rows_for(self, bint precise) noexcept nogil
    cdef int step_by_tables(self, const Step* block, const RealRows* rows) noexcept nogil
    cdef void deliver(self, const Step* block, Py_ssize_t start, Py_ssize_t first, Py_ssize_t last,
                      const RealRows* rows, double* sums) noexcept nogil
