cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t
from numpy.random cimport bitgen_t

from hopfield._dynamics.recorder cimport Recorder
from hopfield._kernels.definition cimport Sum
from hopfield._model.model cimport Model


@cython.final
cdef class Runner:
    cdef Model model
    cdef bint in_lanes, random_order, exchange
    cdef Py_ssize_t size, replicas
    cdef list groups
    cdef cnp.ndarray members  # the groups' addresses, for use without the GIL
    cdef double sweep_ns
    cdef double rounding  # of an energy

    cdef object generator
    cdef bitgen_t* bits
    cdef int64_t sweeps
    cdef cnp.ndarray rows, swaps, flips, energies, heats, orders

    # The call in progress
    cdef Recorder recorder
    cdef cnp.ndarray temperatures
    cdef int64_t done

    cdef int set_up(self, Model model, cnp.ndarray field, cnp.ndarray mask, bint energy_wanted,
                    bint afresh) except -1
    cdef double temperature(self, int64_t done, Py_ssize_t row) noexcept nogil
    cdef void measure(self, Py_ssize_t index) noexcept nogil
    cdef Sum settled_energy(self, Py_ssize_t slot) noexcept nogil
    cdef int record(self, Py_ssize_t index, int64_t done) noexcept nogil
    cdef int sweep_groups(self, Py_ssize_t first, Py_ssize_t last, int64_t count) noexcept nogil
    cdef void draw_orders(self, int64_t count) noexcept nogil
    cdef int finish(self, int64_t count) noexcept nogil
    cdef void swap(self) noexcept nogil
    cdef bint swapping(self, Py_ssize_t pair, Py_ssize_t a, Py_ssize_t b) noexcept nogil
    cdef int advance(self, int64_t count) except -1
