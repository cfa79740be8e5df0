# The seam between what a network has learnt and everything that computes with it.
#
# A storage gives a coupling energy U(s) on spins, and each neuron's sum: half of U with that neuron
# off, less U with it on. For a matrix, U = -s @ W @ s / 2 and the sums are s @ W. Bias, scale, ties
# and 0/1 neurons are the model's business, not the storage's. If its sums round, the model may
# hand it a definition, to which it must leave the close calls: see `settle_unsure`.
#
# Answers never change, so any number of threads may read a storage. Its methods and trackers
# may fill caches, each of which is published in one assignment, under the GIL.

cimport cython
cimport numpy as cnp
from libc.stdint cimport int8_t

from hopfield._kernels.definition cimport Definition
from hopfield._kernels.firing cimport Firing
from hopfield._kernels.lanes cimport LaneSource
from hopfield._kernels.table cimport Step, sums_of
from hopfield._kernels.visits cimport Summer
from hopfield._storage.tracker cimport Tracker
from hopfield._system.buffers cimport data, row_count


@cython.final
cdef class Thresholds:
    cdef Firing firing
    cdef Definition definition
    cdef object owners  # of what those point to


cdef class Storage:
    cdef readonly Py_ssize_t size
    cdef readonly str name
    cdef readonly double tolerance  # the least that counts as a tie, as training itself rounded
    cdef bint pairwise  # it has weights, so that a sum has a term for each neuron
    cdef bint keeps_sums  # its tracker follows a few flips far quicker than it takes a step
    cdef double accuracy  # the share of a threshold, or of a sum beside it, that is a tie

    # Valid after `prepare`:
    cdef const double* rounding  # bounds each plain sum's error and tie; NULL if sums are exact
    cdef double mass  # at least the absolute sum of all weights
    cdef const double* diagonal  # each neuron's weight on itself; NULL for zeros
    cdef double unit  # sums and energies count in this power of two, which keeps them finite
    cdef double step_ns  # for one cue

    # A storage must define these:
    cdef int step(self, const Step* block) noexcept nogil
    cdef Tracker tracker(self, bint one_at_a_time, bint precise)
    cpdef Py_ssize_t nbytes(self)

    # These suit a symmetric matrix, which the last one returns:
    cdef cnp.ndarray energies(self, cnp.ndarray states)
    cdef int complete(self, cnp.ndarray states, cnp.ndarray known, Thresholds thresholds,
                      cnp.ndarray out) except -1
    cpdef bint is_symmetric(self) except -1
    cpdef cnp.ndarray matrix(self)

    # These are only for speed:
    cdef int prepare(self) except -1
    cdef int respond_long(self, cnp.ndarray cues, Thresholds thresholds, cnp.ndarray out) except -1
    cdef Storage for_binary(self)
    cdef double lanes_ns(self, bint synchronous) except -1
    cdef int offer_lanes(self, LaneSource* source) except -1

    # These drive the above:
    cdef int respond(self, cnp.ndarray cues, Thresholds thresholds, cnp.ndarray out) except -1
    cdef int respond_by_neuron(self, cnp.ndarray cues, Thresholds thresholds, cnp.ndarray out,
                               double cue_ns, Py_ssize_t unit) except -1
    cdef int run(self, Step block) except -1
    cdef cnp.ndarray sums(self, cnp.ndarray states)
    cdef int settle_unsure(self, const Step* block, Py_ssize_t start, Py_ssize_t first,
                           Py_ssize_t last, Summer summer, void* state,
                           const int8_t* known=*) noexcept nogil


cdef cnp.ndarray energies_of_squares(cnp.ndarray rows, double trace)
cdef Py_ssize_t next_unsure(const int8_t* fired, Py_ssize_t first, Py_ssize_t last) noexcept nogil


cdef inline Step step_for(cnp.ndarray cues, Thresholds thresholds, cnp.ndarray out,
                          Py_ssize_t start, Py_ssize_t stop) noexcept:
    """The step for cues[start:stop]. `out` gets who fires, or without `thresholds` the sums."""
    cdef Py_ssize_t size = cnp.PyArray_DIM(cues, cnp.PyArray_NDIM(cues) - 1)
    cdef Step step = sums_of(<int8_t*>data(cues) + start * size, size, NULL)
    step.count, step.batch, step.interruptible = stop - start, row_count(cues), True
    if thresholds is None:
        step.sums = <double*>data(out) + start * size
    else:
        step.firing, step.fired = thresholds.firing, <int8_t*>data(out) + start * size
    return step
