"""The loops behind the pattern functions."""

cimport numpy as cnp
from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.stdint cimport int8_t, uint32_t, uint64_t
from numpy.random cimport bitgen_t

from hopfield._kernels.dispatch cimport kernels
from hopfield._kernels.table cimport BitRows, ceil_div

cnp.import_array()


def to_spins(cnp.ndarray states):
    cdef cnp.ndarray spins = cnp.PyArray_EMPTY(
        cnp.PyArray_NDIM(states), cnp.PyArray_DIMS(states), cnp.NPY_INT8, 0)
    cdef const int8_t* source = <int8_t*>cnp.PyArray_DATA(states)
    cdef int8_t* target = <int8_t*>cnp.PyArray_DATA(spins)
    cdef Py_ssize_t i, n = cnp.PyArray_SIZE(states)
    with nogil:
        for i in range(n):
            target[i] = -(source[i] <= 0) | 1
    return spins


cdef bitgen_t* bits_of(rng) except NULL:
    return <bitgen_t*>PyCapsule_GetPointer(rng.bit_generator.capsule, "BitGenerator")


def fill_at_random(cnp.ndarray states, rng):
    """Fill a contiguous bool array, one random bit a value."""
    cdef bitgen_t* bits = bits_of(rng)
    cdef uint64_t words[256]
    cdef BitRows row = BitRows(&words[0], 1, 0, 0)
    cdef int8_t* target = <int8_t*>cnp.PyArray_DATA(states)
    cdef Py_ssize_t left = cnp.PyArray_SIZE(states), w
    with rng.bit_generator.lock, nogil:
        while left:
            row.size = min(left, 64 * 256)
            for w in range(ceil_div(row.size, 64)):
                words[w] = bits.next_uint64(bits.state)
            kernels.unpack(&row, target)
            target, left = target + row.size, left - row.size


cdef inline uint32_t below(bitgen_t* bits, uint32_t bound) noexcept nogil:
    """Uniform on range(bound), by Lemire's method."""
    cdef uint64_t product
    while True:
        product = <uint64_t>bits.next_uint32(bits.state) * bound
        if <uint32_t>product >= bound or <uint32_t>product >= (0U - bound) % bound:
            return product >> 32


def flip_exactly(cnp.ndarray states, Py_ssize_t count, rng):
    """Flip `count` of each row's bools in place, chosen uniformly by Floyd's method."""
    cdef bitgen_t* bits = bits_of(rng)
    cdef Py_ssize_t rows = states.shape[0], size = states.shape[1], _row, j, pick
    cdef int8_t invert = 2 * count > size  # then choose those that stay
    cdef int8_t* state = <int8_t*>cnp.PyArray_DATA(states)
    with rng.bit_generator.lock, nogil:
        for _row in range(rows):
            for j in range(count if invert else size - count, size):
                pick = below(bits, j + 1)
                pick += (j - pick) * (state[pick] >> 1)
                state[pick] |= 2
            for j in range(size):
                state[j] = (state[j] ^ state[j] >> 1 ^ invert) & 1
            state += size
