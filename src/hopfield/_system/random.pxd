# Uniform whole numbers from random bits.

from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.stdint cimport int64_t, uint64_t
from numpy.random cimport bitgen_t


cdef inline bitgen_t* bits_of(bit_generator) except NULL:
    return <bitgen_t*>PyCapsule_GetPointer(bit_generator.capsule, "BitGenerator")


cdef inline bint draw_below(uint64_t bits, int width, uint64_t bound,
                            int64_t* result) noexcept nogil:
    """Lemire's method, on the lowest `width` bits. False if they must be thrown away."""
    cdef uint64_t mask = (1ULL << width) - 1, product = (bits & mask) * bound
    result[0] = product >> width
    return product & mask >= bound or product & mask >= (mask + 1) % bound
