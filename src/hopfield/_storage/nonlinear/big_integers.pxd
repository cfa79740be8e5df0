# Whole numbers long enough for any sum of powers. Python's own would run signal handlers, and so
# could fail where no error can be raised.

from libc.math cimport ldexp
from libc.stdint cimport int64_t, uint32_t, uint64_t


cdef enum:
    LIMBS = 104  # of 32 bits: the 100th power of a 32-bit number, times a count

cdef struct BigInteger:
    int64_t limbs[LIMBS]  # lowest first, with their carries still to be made


cdef inline void add_power(BigInteger* total, int64_t factor, int64_t base,
                           int degree) noexcept nogil:
    """Add factor * base**degree, for a factor and a base of at most 32 bits."""
    cdef uint32_t power[LIMBS]
    cdef uint64_t carry, size = max(base, -base)
    cdef int length = 1, k, _step
    cdef int sign = (-1 if factor < 0 else 1) * (-1 if base < 0 and degree % 2 == 1 else 1)
    power[0] = max(factor, -factor)
    for _step in range(degree):
        carry = 0
        for k in range(length):
            carry += power[k] * size
            power[k], carry = <uint32_t>carry, carry >> 32
        power[length] = carry
        length += carry != 0
    for k in range(length):
        total.limbs[k] += sign * <int64_t>power[k]


cdef inline double leading_digits(BigInteger* total, int* exponent) noexcept nogil:
    """The number is the result times 2**exponent."""
    cdef int64_t carry = 0, digit
    cdef int k, top = 0
    cdef double value = 0
    for k in range(LIMBS):  # digits from -2**31 to 2**31, so that the highest has the sign
        digit = total.limbs[k] + carry
        carry = (digit + (1LL << 31)) >> 32
        total.limbs[k] = digit - carry * (1LL << 32)
        top = k if total.limbs[k] else top
    for k in range(max(0, top - 2), top + 1):
        value += ldexp(total.limbs[k], 32 * (k - top))
    exponent[0] = 32 * top
    return value
