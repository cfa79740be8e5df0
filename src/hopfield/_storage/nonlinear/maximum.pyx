"""U = -max(m): the exponential energy at infinite beta.

A flip raises the highest overlap if any pattern that has it disagrees with the neuron. It leaves
that overlap as it is if one just behind does, and else lowers it. So a cost is -1, 0 or 1, and g
only has to tell those two levels apart: it is 1 at the top, and RUNNER_UP at the next.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from hopfield._kernels.table cimport Weighing, round_up
from hopfield._storage.nonlinear.interaction cimport Balance, Interaction, Level

cdef double RUNNER_UP = 2.0 ** -34  # any number of patterns at this strength stay below a half


@cython.final
cdef class Maximum(Interaction):

    def __init__(self, Py_ssize_t size):
        self.size, self.gap_decides = size, False

    cdef double strength(self, int64_t level, int64_t top) noexcept nogil:
        return 1 if level >= top else RUNNER_UP if level >= top - 2 else 0

    cdef double rounding(self, int64_t top, Py_ssize_t count) noexcept nogil:
        return 0  # none that `cost` could notice

    cdef double cost(self, const Balance* balance, double* error) noexcept nogil:
        error[0] = 0
        if balance.shift:
            return (balance.against == 0) - (balance.against >= 1)
        return (2 * balance.base - balance.against >= 1) - (balance.against >= 1)

    cdef double exact_cost(self, const Level* levels, Py_ssize_t count) noexcept nogil:
        return (levels[0].agreeing > 0) - (levels[0].disagreeing > 0)

    cdef double energy(self, const int32_t* overlaps, Py_ssize_t count) noexcept nogil:
        return -self.reach(overlaps, count)

    cdef Weighing weigh(self, const int32_t* overlaps, Py_ssize_t count, int64_t top,
                        void* weights) noexcept nogil:
        """Under a shift, `cost` needs neither the base nor the total."""
        cdef double* values = <double*>weights
        cdef Py_ssize_t p
        for p in range(count):
            values[p] = self.strength(<int64_t>overlaps[p] + 1, top)
        memset(values + count, 0, 8 * (round_up(count, 32) - count))
        return Weighing(base=0, total=0, error=0, relative=0)
