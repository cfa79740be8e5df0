"""The loops behind `random_patterns` and `corrupt`."""

cimport numpy as cnp
from libc.stdint cimport int64_t, int8_t, uint64_t
from numpy.random cimport bitgen_t

from hopfield._kernels.dispatch cimport kernels
from hopfield._kernels.table cimport BitRows, ceil_div
from hopfield._system.buffers cimport data
from hopfield._system.random cimport bits_of, draw_below

cnp.import_array()


def fill_at_random(cnp.ndarray states, rng):
    """Fill a contiguous bool array, one random bit a value."""
    cdef bitgen_t* bits = bits_of(rng.bit_generator)
    cdef uint64_t words[256]
    cdef BitRows row = BitRows(&words[0], 1, 0, 0)
    cdef int8_t* target = <int8_t*>data(states)
    cdef Py_ssize_t left = cnp.PyArray_SIZE(states), w
    with rng.bit_generator.lock, nogil:
        while left:
            row.size = min(left, 64 * 256)
            for w in range(ceil_div(row.size, 64)):
                words[w] = bits.next_uint64(bits.state)
            kernels.unpack(&row, target)
            target, left = target + row.size, left - row.size


cdef void flip_some(int8_t* state, Py_ssize_t size, Py_ssize_t count,
                    bitgen_t* bits) noexcept nogil:
    """Floyd's method, which marks its choices in the states' second bit."""
    cdef int8_t invert = 2 * count > size  # then choose those that stay
    cdef Py_ssize_t j
    cdef int64_t pick
    for j in range(count if invert else size - count, size):
        while not draw_below(bits.next_uint32(bits.state), 32, j + 1, &pick):
            pass
        pick += (j - pick) * (state[pick] >> 1)
        state[pick] |= 2
    for j in range(size):
        state[j] = (state[j] ^ state[j] >> 1 ^ invert) & 1


def flip_exactly(cnp.ndarray states, Py_ssize_t count, Py_ssize_t spare, Py_ssize_t rows, rng):
    """Flip `count` of each row's bools in place, chosen uniformly.

    These are the first of `rows` rows, a random `spare` of which get one flip more. Returns how
    many of those are left for the later rows.
    """
    cdef bitgen_t* bits = bits_of(rng.bit_generator)
    cdef Py_ssize_t size = states.shape[1], row
    cdef bint more
    with rng.bit_generator.lock, nogil:
        for row in range(states.shape[0]):
            more = spare and bits.next_double(bits.state) * (rows - row) < spare
            spare -= more
            flip_some(<int8_t*>data(states) + row * size, size, count + more, bits)
    return spare
