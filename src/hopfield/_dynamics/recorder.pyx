"""The arrays of a trace, and how a state is entered in them."""

cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t, int8_t

from hopfield._model.model cimport Model
from hopfield._patterns.overlaps cimport write_overlaps
from hopfield._system.buffers cimport data

import math

import numpy as np

from hopfield._system.arrays import new_array

cnp.import_array()

RECORDS = ("energy", "overlaps", "state", "magnetization")


@cython.final
cdef class Recorder:

    def __init__(self, Model model, names, int64_t sweeps, int64_t every, tuple replicas,
                 tuple shape):
        """`replicas` is (R,), or () for a single state; `shape` is that of all the states."""
        rows = (sweeps // every, *replicas)
        self.every, self.replicas = every if names else 0, math.prod(replicas)
        if "energy" in names:
            model.require_energy()
            self.energy = new_array(rows)
        if "overlaps" in names:
            self.overlaps = new_array((*rows, len(model.patterns)))
        if "state" in names:
            self.state = new_array((rows[0], *shape), np.bool_)
        if "magnetization" in names:
            self.magnetization = new_array(rows)

    cdef bint due(self, int64_t done) noexcept nogil:
        """After so many of the call's sweeps."""
        return self.every and done % self.every == 0

    cdef int record(self, int64_t done, Py_ssize_t replica, Model model, const int8_t* states,
                    double energy) noexcept nogil:
        """-1 if out of memory."""
        cdef Py_ssize_t cell = (done // self.every - 1) * self.replicas + replica
        cdef Py_ssize_t size = model.size, j, on = 0
        cdef int8_t* state
        if self.energy is not None:
            (<double*>data(self.energy))[cell] = energy
        if self.state is not None:
            state = <int8_t*>data(self.state) + cell * size
            for j in range(size):
                state[j] = states[j] > 0
        if self.magnetization is not None:
            for j in range(size):
                on += states[j] > 0
            (<double*>data(self.magnetization))[cell] = (2.0 * on - size) / size
        if self.overlaps is None:
            return 0
        return write_overlaps(&model.patterns.rows, states, size,
                              <double*>data(self.overlaps) + cell * model.patterns.rows.count)
