# How an energy depends on the overlaps.
#
# Leave neuron j out of a pattern's overlap m, and call the rest its level: m - 1 if the pattern
# agrees with the neuron, and m + 1 if not. Each pattern pulls the neuron its own way with a
# strength g(level), so the neuron would rather stay as it is if
#
#     gap = (sum of g over those that agree) - (sum of g over the others) = base - against
#
# is above zero. Here base is the sum of g(m - 1) over all patterns, and `against` adds the weight
# g(m - 1) + g(m + 1) of each one that disagrees. The neuron's cost, its spin times its sum, has
# the sign of the gap. For an unknown neuron, which the overlaps lack, the `shift` is 0 and not 1.

from libc.stdint cimport int32_t, int64_t

from hopfield._kernels.table cimport Weighing


cdef struct Level:  # the patterns at one level, for one neuron
    int64_t level
    int64_t agreeing
    int64_t disagreeing

cdef struct Balance:
    double base, base_error
    double against, against_error
    int64_t top  # no level's reach is higher; it sets the scale of g
    int shift


cdef class Interaction:
    cdef Py_ssize_t size
    cdef bint two_sided  # a level's reach is its magnitude, and not itself
    cdef bint narrow  # `weigh` writes float32, and not float64
    cdef bint cubic  # g is 6 level**2 + 2, for which there is a quicker tracker
    cdef bint gap_decides  # a cost has the gap's sign, as under all but `Maximum`
    cdef double level_ns  # the most that `exact_cost` takes for a level

    cdef double strength(self, int64_t level, int64_t top) noexcept nogil
    cdef double rounding(self, int64_t top, Py_ssize_t count) noexcept nogil
    cdef double cost(self, const Balance* balance, double* error) noexcept nogil
    cdef double exact_cost(self, const Level* levels, Py_ssize_t count) noexcept nogil
    cdef double energy(self, const int32_t* overlaps, Py_ssize_t count) noexcept nogil
    cdef Weighing weigh(self, const int32_t* overlaps, Py_ssize_t count, int64_t top,
                        void* weights) noexcept nogil

    cdef int64_t reach(self, const int32_t* overlaps, Py_ssize_t count) noexcept nogil
    cdef int64_t cutoff(self, int64_t top, double negligible) noexcept nogil


cdef double ACCURACY  # a cost in float64 will do if it is this close
cdef double nonzero(double magnitude, double sign) noexcept nogil
