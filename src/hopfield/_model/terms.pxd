cimport cython

from hopfield._kernels.definition cimport FadingList
from hopfield._patterns.bits cimport Patterns
from hopfield._patterns.rows cimport Numbers


@cython.final
cdef class Strengths:
    cdef Py_ssize_t count
    cdef readonly double clock
    cdef Numbers trained, times  # None while the next two serve for all
    cdef double only_trained, only_time
    cdef double mass, peak, least  # of the magnitudes that are not zero, at a clock of 1

    cdef Strengths alike(self, Py_ssize_t count)
    cdef Strengths listing(self, Numbers trained, Numbers times)
    cdef Strengths surveyed(self)
    cdef FadingList view(self) noexcept
    cdef Strengths new(self, values, Py_ssize_t count)
    cdef Strengths followed_by(self, Strengths later)
    cdef Strengths picked(self, pick, which, Py_ssize_t count)
    cdef Strengths since(self, Py_ssize_t first)
    cdef Strengths faded(self, double factor)
    cdef list faint(self)
    cdef Numbers values(self, double gain)


@cython.final
cdef class Terms:
    cdef readonly Patterns cues, targets  # the very same object if each cue is its own target
    cdef readonly Strengths strengths

    cdef Terms followed_by(self, Terms later)
    cdef Terms picked(self, pick, which)
    cdef Terms since(self, Py_ssize_t first)


cdef Terms terms_of(Patterns cues, Patterns targets, Strengths strengths)
