cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t

from hopfield._kernels.definition cimport Definition
from hopfield._model.terms cimport Terms
from hopfield._storage.storage cimport Storage
from hopfield._storage.wiring cimport Wiring


@cython.final
cdef class Estimate:  # a storage, and what it stands for
    cdef Storage storage
    cdef double unit  # W is its weights times this
    cdef bint afresh  # the weights are just what the content would give, to the last bit

    # How a matrix that was made for earlier weights relates to later ones:
    cdef double clock  # when `unit` was right
    cdef Py_ssize_t included  # the first terms
    cdef Terms removed  # those that it must lose, negated; or None
    cdef double lost  # the mass of faint terms that it still has, at a clock of 1
    cdef double heaviest  # the most mass that its terms have had, likewise

    cdef Estimate copy(self)


@cython.final
cdef class Weights:
    cdef readonly Py_ssize_t size
    cdef readonly Terms terms
    cdef readonly Py_ssize_t absorbed  # so many first terms are in the base, and add nothing
    cdef readonly double shift, gain  # see `Definition` for these and the next
    cdef readonly Wiring wiring
    cdef readonly cnp.ndarray base
    cdef readonly double base_time  # it fades as a term does that was trained then
    cdef readonly double base_tolerance  # a tie's least margin, as the base's own training rounded
    cdef cnp.ndarray counted_from  # in numbers that count the dropped terms too
    cdef int64_t dropped, latest_set  # the highest of those
    cdef object symmetric, mostly_zero  # whether the base is; None if not known

    cdef object __weakref__

    # Caches, which choice.pyx fills:
    cdef Estimate estimate  # for these very weights
    cdef Estimate kept  # the latest matrix; changes pass it on
    cdef double reads  # that have gone by without a matrix of their own

    cdef Weights copy(self)
    cdef double base_factor(self) noexcept
    cdef Py_ssize_t adding(self) noexcept
    cdef bint is_mostly_zero(self) except -1
    cdef Weights without_first(self, Py_ssize_t count)
    cdef double term_error(self, double mass, Py_ssize_t count) noexcept
    cdef double weight_at(self, Py_ssize_t row, Py_ssize_t column, Py_ssize_t place) noexcept
    cdef Definition definition(self) noexcept
