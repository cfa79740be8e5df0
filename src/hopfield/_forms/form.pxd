# The seam between the couplings and everything that uses them. All sums are in the units of W.

cimport numpy as cnp
from libc.float cimport DBL_EPSILON
from libc.math cimport fabs
from libc.stdint cimport int8_t, int32_t

from hopfield._calls cimport data
from hopfield._kernels.table cimport Step
from hopfield._kernels.visits cimport RealRows, Tracker


cdef enum:
    TIE = 4  # a sum within this many times its noise counts as zero


cdef class Form:
    cdef readonly Py_ssize_t size
    cdef const double* noise  # each neuron's bound on rounding error; NULL if sums are exact
    cdef double cue_cost  # ns for one cue's synchronous step

    cdef int prepare(self) except -1
    cdef int step(self, const Step* block) noexcept nogil
    cdef int respond(self, cnp.ndarray cues, cnp.ndarray levels, cnp.ndarray out) except -1
    cdef int respond_at_length(self, cnp.ndarray cues, cnp.ndarray levels,
                               cnp.ndarray out) except -1
    cdef int respond_by_blas(self, cnp.ndarray cues, cnp.ndarray levels, cnp.ndarray out,
                             double slack) except -1
    cdef cnp.ndarray quadratic(self, cnp.ndarray states)
    cdef int run(self, Step block) except -1
    cdef Cursor cursor(self, bint one_at_a_time, bint precise)


cdef class Cursor:
    # Follows one state from flip to flip. visits.pxd explains the estimates and their slack.
    cdef Tracker kept
    cdef const int8_t* spins
    cdef double* estimates
    cdef double slack, drift, useless_slack
    cdef double exact_cost, flip_cost, restart_cost  # ns
    cdef list memory

    cdef void* allocate(self, Py_ssize_t nbytes) except NULL
    cdef void restart(self) noexcept nogil
    cdef int refresh(self) noexcept nogil
    cdef void review(self, Py_ssize_t visits, Py_ssize_t misses, Py_ssize_t flips) noexcept nogil
    cdef void follow(self, const int32_t* flipped, Py_ssize_t count) noexcept nogil
    cdef void follow_rows(self, const RealRows* rows, double* sums, const int32_t* flipped,
                          Py_ssize_t count) noexcept nogil
    cdef double quadratic(self) noexcept nogil


cdef double signed_sum(const double* values, const int8_t* states, Py_ssize_t n) noexcept nogil
cdef cnp.ndarray signs_of(cnp.ndarray states)
cdef cnp.ndarray squared_lengths(cnp.ndarray rows, double less)


cdef inline double allowance(double offset) noexcept nogil:
    """How much of a bias or an external field may be rounding."""
    return 8 * DBL_EPSILON * fabs(offset)


cdef inline double level(double bias, double field, double scale) noexcept nogil:
    """What s @ W must exceed for a neuron to fire, the rounding of its offsets included."""
    return (allowance(bias) + allowance(field) - (bias + field)) / scale


cdef inline Step step_for(cnp.ndarray cues, cnp.ndarray levels, cnp.ndarray out, Py_ssize_t start,
                          Py_ssize_t stop) noexcept:
    """The step for cues[start:stop]: thresholded if `out` is bool, else the float64 sums."""
    cdef Py_ssize_t size = cnp.PyArray_DIM(cues, cnp.PyArray_NDIM(cues) - 1)
    cdef Step step = Step(<int8_t*>data(cues) + start * size, stop - start, 0, size,
                          <double*>data(levels), NULL, NULL)
    if cnp.PyArray_TYPE(out) == cnp.NPY_BOOL:
        step.fired = <int8_t*>data(out) + start * size
    else:
        step.sums = <double*>data(out) + start * size
    return step
