cimport cython
cimport numpy as cnp

from hopfield._kernels.table cimport Step
from hopfield._kernels.visits cimport RealRows
from hopfield._storage.explicit cimport Explicit


@cython.final
cdef class Dense(Explicit):
    cdef object known_symmetric, mirrored  # to within rounding, and exactly; None until known

    # Set by `prepare`:
    cdef bint prepared
    cdef cnp.ndarray copy
    cdef RealRows doubles, narrow

    cdef int width_for(self, Py_ssize_t first, Py_ssize_t last) noexcept
    cdef void adopt(self, cnp.ndarray copy, int width) noexcept
    cdef Dense view_of(self, RealRows rows)
    cdef double slack(self, const RealRows* rows) noexcept nogil
    cdef const RealRows* rows_for(self, bint precise) noexcept nogil
    cdef int step_by_tables(self, const Step* block, const RealRows* rows) noexcept nogil
    cdef int deliver(self, const Step* block, Py_ssize_t start, Py_ssize_t first, Py_ssize_t last,
                     const RealRows* rows, double* sums) noexcept nogil
