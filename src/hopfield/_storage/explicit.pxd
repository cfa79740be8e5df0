cimport numpy as cnp

from hopfield._storage.storage cimport Storage


cdef enum:  # the rows of `statistics`
    TOTALS
    MASS  # a column's absolute sum
    PEAK  # its largest magnitude; infinite unless all of it is whole numbers
    DIAGONAL
    ROUNDING


cdef class Explicit(Storage):
    cdef readonly cnp.ndarray weights
    cdef readonly cnp.ndarray errors  # how far each column's sums are from the defined; or None

    # Set by `survey`:
    cdef cnp.ndarray values  # the weights in the storage's unit: nearly always the same array
    cdef cnp.ndarray statistics
    cdef double largest_mass
    cdef double own_share  # the most of any column's rounding that is not from `errors`

    # This must be defined:
    cdef cnp.ndarray measured(self, cnp.ndarray values)

    cdef int survey(self) except -1
    cdef void assess(self, Py_ssize_t first, Py_ssize_t last) noexcept
    cdef double* statistic(self, int row) noexcept nogil
    cdef void share_survey(self, Explicit other) noexcept


cdef inline double safe_mass() noexcept nogil:
    """Up to this no sum or energy overflows. Heavier weights are computed with in a large unit."""
    return 2.0 ** 950
