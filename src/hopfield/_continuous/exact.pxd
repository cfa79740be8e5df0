# The exact sign of a sum of products, by Shewchuk's expansions.

from libc.math cimport fabs, fma


cdef struct Expansion:  # parts whose bits do not overlap, in rising order
    int count
    double parts[2100]  # float64's whole range has no more bits


cdef inline void add_exactly(Expansion* total, double x) noexcept nogil:
    cdef int k, kept = 0
    cdef double y, high, low
    for k in range(total.count):
        y = total.parts[k]
        if fabs(x) < fabs(y):
            x, y = y, x
        high = x + y
        low, x = y - (high - x), high
        total.parts[kept] = low
        kept += low != 0
    total.parts[kept], total.count = x, kept + (x != 0)


cdef inline void add_product(Expansion* total, double a, double b) noexcept nogil:
    add_exactly(total, a * b)
    add_exactly(total, fma(a, b, -(a * b)))


cdef inline double largest_part(const Expansion* total) noexcept nogil:
    return total.parts[total.count - 1] if total.count else 0
