"""Asymmetric sparse weights by the neuron that they leave, so that sums can follow flips.

Each connection is one word: its target in the low bits, and its rounded weight above them. Sums of
rounded weights are exact, so their error does not grow from flip to flip.
"""

cimport cython
cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, fabs, frexp, ldexp
from libc.stdint cimport int32_t, int64_t, uint32_t

from hopfield._kernels.dispatch cimport kernels
from hopfield._kernels.lanes cimport Columns, Outputs
from hopfield._system.buffers cimport data
from hopfield._system.tuning cimport VALUES_AT_ONCE

import numpy as np

from hopfield._system.arrays import new_array

cnp.import_array()


@cython.final
cdef class RoundedOutputs:

    @property
    def nbytes(self):
        return self.starts.nbytes + self.words.nbytes + self.totals.nbytes


cdef RoundedOutputs round_outputs(Columns columns, const double* rounding, double largest_mass):
    cdef RoundedOutputs rounded = RoundedOutputs.__new__(RoundedOutputs)
    cdef Py_ssize_t size = columns.size, count = columns.starts[size], j = 0, e, top, stop
    cdef int bits = (<object>size).bit_length(), exponent
    cdef int32_t whole
    cdef double error, total, peak = 0, rounder = 1.5 * 2.0 ** 52
    rounded.starts, rounded.words = np.zeros(size + 2, np.int64), new_array((count,), np.uint32)
    rounded.totals = np.empty(size)
    cdef int64_t* starts = <int64_t*>data(rounded.starts)
    cdef uint32_t* words = <uint32_t*>data(rounded.words)
    cdef double* totals = <double*>data(rounded.totals)
    for top in range(0, count, <object>VALUES_AT_ONCE):
        stop = min(count, top + VALUES_AT_ONCE)
        with nogil:
            peak = max(peak, kernels.peak(columns.values + top, stop - top))
            for e in range(top, stop):
                starts[columns.sources[e] + 2] += 1
        PyErr_CheckSignals()
    np.cumsum(rounded.starts, out=rounded.starts)  # starts[i + 1] now moves along i's outputs
    # A power of two in which each weight fits its bits, and each sum int32.
    frexp(max(1.01 * peak / (2.0 ** (31 - bits) - 0.5), largest_mass * 2.0 ** -30, 1e-280),
          &exponent)
    cdef double unit = max(ldexp(1, exponent), rounding == NULL), inverse = 1 / unit
    rounded.outputs = Outputs(starts, words, bits, ldexp(unit, -bits), totals)
    while j < size:
        with nogil:
            stop = columns.starts[j] + VALUES_AT_ONCE
            while j < size and columns.starts[j] < stop:
                error = total = 0
                for e in range(columns.starts[j], columns.starts[j + 1]):
                    whole = <int32_t>((columns.values[e] * inverse + rounder) - rounder)
                    words[starts[columns.sources[e] + 1]] = <uint32_t>whole << bits | j
                    starts[columns.sources[e] + 1] += 1
                    total, error = total + whole, error + fabs(columns.values[e] - whole * unit)
                totals[j] = total * unit
                if rounding == NULL:
                    rounded.slack = max(rounded.slack, error)
                elif rounding[j] or error:  # the weights' own rounding comes on top
                    error = 1 + 1.001 * error / rounding[j] if rounding[j] else INFINITY
                    rounded.slack = max(rounded.slack, error)
                j += 1
        PyErr_CheckSignals()
    return rounded
