"""U = -sum(F(m)) / (n N**(n - 1)), with F(m) = m**n or max(m, 0)**n.

So g(level) = F(level + 1) - F(level - 1), and a cost is the gap over 2 n N**(n - 1).
"""

cimport cython
from libc.float cimport DBL_EPSILON, DBL_MIN
from libc.math cimport fabs, frexp, ldexp
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from hopfield._kernels.dispatch cimport kernels
from hopfield._kernels.table cimport Weighing
from hopfield._storage.nonlinear.big_integers cimport BigInteger, add_power, leading_digits
from hopfield._storage.nonlinear.interaction cimport ACCURACY, Balance, Interaction, Level, nonzero


cdef inline double raised(double x, int n) noexcept nogil:
    cdef double result = 1
    while n:
        result *= x if n & 1 else 1
        x, n = x * x, n >> 1
    return result


cdef inline double overlap_unit(int64_t top) noexcept nogil:
    """A power of two that brings top + 1 to between 1/2 and 1, and so rounds nothing."""
    cdef int exponent
    frexp(max(top, 0) + 1, &exponent)
    return ldexp(1, -exponent)


@cython.final
cdef class Power(Interaction):
    cdef int degree
    cdef bint rectified

    def __init__(self, Py_ssize_t size, int degree, bint rectified):
        self.size, self.degree, self.rectified = size, degree, rectified
        self.two_sided, self.narrow, self.cubic = not rectified, True, degree == 3 and not rectified
        self.level_ns = 30 + degree * degree / 2.0

    cdef double strength(self, int64_t level, int64_t top) noexcept nogil:
        """Builds a**k - b**k up from k = 1 by sums of positive terms, so that nothing cancels."""
        cdef double unit = overlap_unit(top)
        cdef double a = (fabs(level) + 1) * unit, b = (fabs(level) - 1) * unit
        cdef double high = a, low = b, difference = 2 * unit
        cdef int bit = 6
        if self.rectified and level <= 0:
            return raised(unit, self.degree) if level == 0 else 0
        if level == 0:
            return 2 * raised(unit, self.degree) * (self.degree % 2)
        while not self.degree >> bit:
            bit -= 1
        for bit in range(bit - 1, -1, -1):
            difference, high, low = difference * (high + low), high * high, low * low
            if self.degree >> bit & 1:
                difference, high, low = a * difference + 2 * unit * low, high * a, low * b
        return -difference if level < 0 and self.degree % 2 == 0 else difference

    cdef double rounding(self, int64_t top, Py_ssize_t count) noexcept nogil:
        if 8 * count * raised(max(top, 0) + 1, self.degree) < 2.0 ** 53:  # overflow fails this too
            return 0
        return (self.degree + 8) * DBL_EPSILON

    cdef double scaled(self, double gap, int64_t top) noexcept nogil:
        cdef double inverse = 1 / overlap_unit(top)
        return (gap * inverse / (2 * self.degree)
                * raised(inverse * (1.0 / self.size), self.degree - 1))

    cdef double cost(self, const Balance* balance, double* error) noexcept nogil:
        cdef double gap = balance.base - balance.against, factor = self.scaled(1, balance.top)
        cdef double doubt = balance.base_error + balance.against_error
        if factor < 1e-200:  # where products might underflow, only the sign is trusted
            error[0] = (factor + DBL_MIN) * doubt + (DBL_MIN if fabs(gap) <= doubt else 0)
        else:
            error[0] = factor * doubt
        return nonzero(factor * gap, gap) if fabs(gap) > doubt else factor * gap

    cdef double exact_cost(self, const Level* levels, Py_ssize_t count) noexcept nogil:
        cdef int64_t top = 0, patterns = 0
        cdef Py_ssize_t k
        cdef double gap = 0, mass = 0, term, rounding
        for k in range(count):
            if levels[k].agreeing != levels[k].disagreeing:
                top = max(top, levels[k].level, -levels[k].level * self.two_sided)
                patterns += levels[k].agreeing + levels[k].disagreeing
        for k in range(count):
            if levels[k].agreeing != levels[k].disagreeing:
                term = self.strength(levels[k].level, top) * (
                    levels[k].agreeing - levels[k].disagreeing)
                gap, mass = gap + term, mass + fabs(term)
        rounding = self.rounding(top, patterns)
        if rounding and mass * (rounding + count * DBL_EPSILON) > ACCURACY * fabs(gap):
            return self.cost_in_whole_numbers(levels, count)
        return nonzero(self.scaled(gap, top), gap)

    cdef double cost_in_whole_numbers(self, const Level* levels, Py_ssize_t count) noexcept nogil:
        cdef BigInteger gap
        cdef Py_ssize_t k
        cdef int64_t net, least = 0 if self.rectified else -self.size - 1
        cdef int exponent, size_exponent
        memset(&gap, 0, sizeof(gap))
        for k in range(count):
            net = levels[k].agreeing - levels[k].disagreeing
            add_power(&gap, net, max(levels[k].level + 1, least), self.degree)
            add_power(&gap, -net, max(levels[k].level - 1, least), self.degree)
        cdef double digits = leading_digits(&gap, &exponent)
        cdef double divisor = raised(frexp(self.size, &size_exponent), self.degree - 1)
        return nonzero(ldexp(digits / divisor / (2 * self.degree),
                             exponent - size_exponent * (self.degree - 1)), digits)

    cdef double energy(self, const int32_t* overlaps, Py_ssize_t count) noexcept nogil:
        cdef double values[64]
        cdef double powers[64]
        cdef double sums[64]
        cdef int64_t reach = self.reach(overlaps, count)
        cdef double unit = overlap_unit(reach), total = 0
        cdef Py_ssize_t top = 0, n, k
        cdef int left, least = 0 if self.rectified else -self.size
        for k in range(64):
            sums[k] = 0
        while top < count:  # a block at a time, so that each loop is a vector loop
            n, left = min(64, count - top), self.degree
            for k in range(n):
                values[k], powers[k] = max(overlaps[top + k], least) * unit, 1
            while left > 1:
                for k in range(n):
                    powers[k] *= values[k] if left & 1 else 1
                    values[k] *= values[k]
                left >>= 1
            for k in range(n):
                sums[k] += powers[k] * values[k]
            top += n
        for k in range(64):
            total += sums[k]
        return -2 * self.scaled(total, reach)

    cdef Weighing weigh(self, const int32_t* overlaps, Py_ssize_t count, int64_t top,
                        void* weights) noexcept nogil:
        return kernels.weigh_powers(
            overlaps, count, self.degree, self.rectified, overlap_unit(top), <float*>weights)
