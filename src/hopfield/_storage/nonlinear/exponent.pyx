"""U = -log(sum(exp(beta m))) / beta.

So g(level) = exp(beta * level). With A and D the sums of g over the patterns that agree and that
do not, and q = exp(-2 beta), a cost is log((A + q D) / (q A + D)) / (2 beta).
"""

cimport cython
from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, exp, expm1, fabs, log, log1p, rint
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from hopfield._kernels.table cimport Weighing, round_up
from hopfield._storage.nonlinear.interaction cimport ACCURACY, Balance, Interaction, Level, nonzero

from decimal import MAX_EMAX, MIN_EMIN, ROUND_HALF_EVEN, Context, Decimal, localcontext

# At this beta one pattern outweighs any number of those a level below, and three levels still fit
# in float64. A steeper function is computed as this one, and its logarithm corrected.
cdef double STEEPEST = 100
cdef double FLATTEST = 1e-100  # below it the fields no longer change, but products underflow
cdef double ROUNDING = 2.0 ** -44  # of exp(-x), for the x up to 500 that can matter

cdef enum:
    TABLE = 256  # two of these cover falls of up to 65,535 with one product


@cython.final
cdef class Exponent(Interaction):
    cdef double beta, divisor, slope, q, one_less_q
    cdef double fine[TABLE]
    cdef double coarse[TABLE]

    def __init__(self, Py_ssize_t size, double beta):
        cdef int k
        self.size, self.beta, self.divisor = size, beta, max(beta, FLATTEST)
        self.slope, self.level_ns = min(self.divisor, STEEPEST), 400
        self.q, self.one_less_q = exp(-2 * self.slope), -expm1(-2 * self.slope)
        for k in range(TABLE):
            self.fine[k], self.coarse[k] = exp(-self.slope * k), exp(-self.slope * k * TABLE)

    cdef inline double decay(self, size_t fall) noexcept nogil:
        if fall < TABLE * TABLE:
            return self.fine[fall % TABLE] * self.coarse[fall // TABLE]
        return exp(-self.slope * fall)

    cdef double strength(self, int64_t level, int64_t top) noexcept nogil:
        return self.decay(top - level)

    cdef double rounding(self, int64_t top, Py_ssize_t count) noexcept nogil:
        return ROUNDING

    cdef double cost_of(self, double gap, double stronger, double weaker) noexcept nogil:
        """From A - D, the larger of the two, and the smaller."""
        cdef double ratio = log1p(fabs(gap) * self.one_less_q / (self.q * stronger + weaker))
        cdef double steps = rint(ratio / (2 * STEEPEST)) if self.beta > STEEPEST else 0
        return nonzero(steps + (ratio - 2 * STEEPEST * steps) / 2 / self.divisor, gap)

    cdef double cost(self, const Balance* balance, double* error) noexcept nogil:
        cdef double share = self.q if balance.shift else 1  # g(m - shift) / g(m + shift)
        cdef double disagreeing = max(balance.against, 0) / (1 + share)
        cdef double agreeing = max(balance.base - share * disagreeing, 0)
        cdef double agreeing_error = balance.base_error + share * balance.against_error
        # The logarithm's numerator and denominator are each off by at most these shares.
        cdef double above = (agreeing_error + self.q * balance.against_error) / (
            agreeing + self.q * disagreeing)
        cdef double below = (self.q * agreeing_error + balance.against_error) / (
            self.q * agreeing + disagreeing)
        if balance.shift:  # the numerator is then the base itself
            above = balance.base_error / balance.base
        cdef double doubt = above + below
        # The cost's slope in A and in D also has a factor 1 - q * q, which matters at small beta.
        error[0] = (doubt / (1 - doubt) * min(1, 2 * self.one_less_q) / 2 / self.divisor
                    + 8 * DBL_EPSILON * min(1, doubt / ROUNDING)) if doubt < 0.5 else INFINITY
        return self.cost_of(balance.base - balance.against, max(agreeing, disagreeing),
                            min(agreeing, disagreeing))

    cdef double exact_cost(self, const Level* levels, Py_ssize_t count) noexcept nogil:
        """The gap is summed from the highest level that does not cancel, however far down it is."""
        cdef double agreeing = 0, disagreeing = 0, gap = 0, mass = 0, term
        cdef Py_ssize_t k, first = 0
        while first < count and levels[first].agreeing == levels[first].disagreeing:
            first += 1
        if first == count:
            return 0
        for k in range(count):
            term = self.strength(levels[k].level, levels[0].level)
            agreeing += term * levels[k].agreeing
            disagreeing += term * levels[k].disagreeing
        for k in range(first, count):
            term = self.strength(levels[k].level, levels[first].level) * (
                levels[k].agreeing - levels[k].disagreeing)
            gap, mass = gap + term, mass + fabs(term)
        if mass * (ROUNDING + count * DBL_EPSILON) > ACCURACY * fabs(gap):
            with gil:
                gap = self.gap_in_decimals(levels + first, count - first)
        gap = nonzero(gap * exp(-self.beta * (levels[0].level - levels[first].level)), gap)
        return self.cost_of(gap, max(agreeing, disagreeing), min(agreeing, disagreeing))

    cdef double gap_in_decimals(self, const Level* levels, Py_ssize_t count) noexcept:
        """Enough digits always exist: exp(beta) is the root of no polynomial in whole numbers."""
        cdef Py_ssize_t k
        digits, slope = 50, Decimal.from_float(-self.slope)
        while True:
            # Every setting is named, or the user's own defaults would fill in.
            with localcontext(Context(digits, ROUND_HALF_EVEN, MIN_EMIN, MAX_EMAX, 1, 0, [], [])):
                decay, term, gap, mass = slope.exp(), 1, 0, 0
                for k in range(count):
                    term *= decay ** (levels[max(k - 1, 0)].level - levels[k].level)
                    part = term * (levels[k].agreeing - levels[k].disagreeing)
                    gap, mass = gap + part, mass + abs(part)
                if abs(gap) > mass.scaleb(25 - digits):  # ten digits go to a fall of 2**32
                    return nonzero(float(gap), (gap > 0) - (gap < 0))
            digits *= 2

    cdef double energy(self, const int32_t* overlaps, Py_ssize_t count) noexcept nogil:
        cdef int64_t top = self.reach(overlaps, count)
        cdef Py_ssize_t p
        cdef double total = 0
        for p in range(count):
            total += self.decay(top - overlaps[p])
        return -(top + log(total) / self.beta)

    cdef Weighing weigh(self, const int32_t* overlaps, Py_ssize_t count, int64_t top,
                        void* weights) noexcept nogil:
        cdef double* values = <double*>weights
        cdef double total = 0
        cdef Py_ssize_t p
        for p in range(count):
            values[p] = (1 + self.q) * self.decay(top - 1 - overlaps[p])
            total += values[p]
        memset(values + count, 0, 8 * (round_up(count, 32) - count))
        return Weighing(base=total * self.q / (1 + self.q), total=total, error=count * 1e-300,
                        relative=ROUNDING + count * DBL_EPSILON)
