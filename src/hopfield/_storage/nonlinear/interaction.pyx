"""What each interaction must define. interaction.pxd has the terms."""

from libc.float cimport DBL_MIN
from libc.math cimport copysign, fabs
from libc.stdint cimport int32_t, int64_t

from hopfield._kernels.dispatch cimport kernels
from hopfield._kernels.table cimport Weighing

ACCURACY = 2.0 ** -32


cdef double nonzero(double magnitude, double sign) noexcept nogil:
    """A cost that is too small for float64 must still not pass for a tie."""
    return copysign(max(fabs(magnitude), DBL_MIN), sign) if sign else 0


cdef class Interaction:

    def __cinit__(self):
        self.gap_decides = True

    cdef double strength(self, int64_t level, int64_t top) noexcept nogil:
        """g, on a scale that suits `top`. Its magnitude never falls as the reach rises."""

    cdef double rounding(self, int64_t top, Py_ssize_t count) noexcept nogil:
        """The relative error of a strength; zero if even sums of `count` of them are exact."""

    cdef double cost(self, const Balance* balance, double* error) noexcept nogil:
        """The cost, and the most by which it is off."""

    cdef double exact_cost(self, const Level* levels, Py_ssize_t count) noexcept nogil:
        """The defining value, from all levels in falling order. Its sign is never in doubt."""

    cdef double energy(self, const int32_t* overlaps, Py_ssize_t count) noexcept nogil:
        """Of one or more patterns."""

    cdef Weighing weigh(self, const int32_t* overlaps, Py_ssize_t count, int64_t top,
                        void* weights) noexcept nogil:
        """Each pattern's weight, quickly and roughly, padded with zeros to 64."""

    cdef int64_t reach(self, const int32_t* overlaps, Py_ssize_t count) noexcept nogil:
        """The highest of the overlaps' reaches."""
        cdef int64_t highest = kernels.largest(overlaps, count)
        return max(highest, -kernels.smallest(overlaps, count)) if self.two_sided else highest

    cdef int64_t cutoff(self, int64_t top, double negligible) noexcept nogil:
        """The lowest reach at which the strength is above `negligible`, by bisection."""
        cdef int64_t low = -1 if self.two_sided else -self.size - 2, high = top, middle
        while high - low > 1:
            middle = low + (high - low) // 2
            if fabs(self.strength(middle, top)) > negligible:
                high = middle
            else:
                low = middle
        return high
