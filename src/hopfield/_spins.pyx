"""The loops behind the pattern functions."""

cimport numpy as cnp
from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.stdint cimport int8_t, uint32_t, uint64_t
from numpy.random cimport bitgen_t

cnp.import_array()


def recode(cnp.ndarray states, bint bipolar):
    """A new array of the states, as int8 spins or as bools."""
    cdef cnp.ndarray result = cnp.PyArray_EMPTY(
        cnp.PyArray_NDIM(states), cnp.PyArray_DIMS(states),
        cnp.NPY_INT8 if bipolar else cnp.NPY_BOOL, 0)
    cdef const int8_t* source = <int8_t*>cnp.PyArray_DATA(states)
    cdef int8_t* target = <int8_t*>cnp.PyArray_DATA(result)
    cdef int8_t off = -bipolar
    cdef Py_ssize_t i, n = cnp.PyArray_SIZE(states)
    with nogil:
        for i in range(n):
            target[i] = 1 if source[i] > 0 else off
    return result


cdef inline uint32_t below(bitgen_t* bits, uint32_t bound) noexcept nogil:
    """Uniform on range(bound), by Lemire's method."""
    cdef uint64_t product
    while True:
        product = <uint64_t>bits.next_uint32(bits.state) * bound
        if <uint32_t>product >= bound or <uint32_t>product >= (0U - bound) % bound:
            return product >> 32


def flip_exactly(int8_t[:, ::1] states, Py_ssize_t count, rng):
    """Flip `count` of each row's 0s and 1s, chosen uniformly by Floyd's method."""
    cdef bitgen_t* bits = <bitgen_t*>PyCapsule_GetPointer(rng.bit_generator.capsule, "BitGenerator")
    cdef Py_ssize_t size = states.shape[1], row, j, pick
    cdef int8_t invert = 2 * count > size  # then choose those that stay
    cdef int8_t* state
    with rng.bit_generator.lock, nogil:
        for row in range(states.shape[0]):
            state = &states[row, 0]
            for j in range(count if invert else size - count, size):
                pick = below(bits, j + 1)
                pick += (j - pick) * (state[pick] >> 1)
                state[pick] |= 2
            for j in range(size):
                state[j] = (state[j] ^ state[j] >> 1 ^ invert) & 1
