"""What the storages share that hold each weight as a number: dense and sparse."""

cimport numpy as cnp
from libc.math cimport INFINITY, isfinite

from hopfield._storage.storage cimport Storage
from hopfield._system.buffers cimport data

cnp.import_array()

cdef double LARGE_UNIT = 2.0 ** 100


cdef class Explicit(Storage):

    cdef cnp.ndarray measured(self, cnp.ndarray values):
        """New statistics, but for their last row."""
        raise NotImplementedError

    cpdef Py_ssize_t nbytes(self):
        held = self.weights, self.errors, self.statistics, None if self.unit == 1 else self.values
        return sum([array.nbytes for array in held if array is not None])

    def is_finite(self):
        self.survey()
        return self.largest_mass < INFINITY

    cdef int survey(self) except -1:
        if self.statistics is not None:
            return 0
        values, statistics = self.weights, self.measured(self.weights)
        if statistics[<int>MASS].max() > safe_mass():
            values = self.weights / LARGE_UNIT
            statistics = self.measured(values)
        if self.statistics is None:  # another thread may be using its own by now
            self.values, self.statistics = values, statistics
            self.unit = 1 if values is self.weights else LARGE_UNIT
            self.assess(0, self.size)
        return 0

    cdef void assess(self, Py_ssize_t first, Py_ssize_t last) noexcept:
        """Work out some columns' rounding, which is zero only for whole numbers with exact sums.

        Else, in any order, each of N additions is off by 2**-53 of a sum that is within the mass.
        Sixteen more cover a tie's margin.
        """
        cdef const double* errors = <double*>data(self.errors)
        cdef double* rounding = self.statistic(ROUNDING)
        cdef double mass, error, own
        cdef Py_ssize_t j
        for j in range(first, last):
            mass, error = self.statistic(MASS)[j], errors[j] if errors != NULL else 0
            self.largest_mass = max(self.largest_mass, mass if isfinite(mass) else INFINITY)
            if self.statistic(DIAGONAL)[j] != 0:
                self.diagonal = self.statistic(DIAGONAL)
            rounding[j] = 0
            if error or not (self.statistic(PEAK)[j] < INFINITY and mass <= 2.0 ** 52):
                own = max(mass * ((self.size + 16) * 2.0 ** -53), 5e-324)
                rounding[j], self.rounding = own + error / self.unit, rounding
                self.own_share = max(self.own_share, own / rounding[j])
        self.mass = self.largest_mass * self.size

    cdef double* statistic(self, int row) noexcept nogil:
        return <double*>data(self.statistics) + row * self.size

    cdef void share_survey(self, Explicit other) noexcept:
        self.size, self.weights, self.errors = other.size, other.weights, other.errors
        self.values, self.statistics, self.unit = other.values, other.statistics, other.unit
        self.rounding, self.diagonal, self.step_ns = other.rounding, other.diagonal, other.step_ns
        self.largest_mass, self.own_share = other.largest_mass, other.own_share
