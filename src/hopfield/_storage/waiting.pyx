"""A matrix, and beside it the latest few terms as bits.

It spares a loop that learns and presents in turn from rewriting the matrix each time, and serves
nothing but a synchronous step.
"""

cimport cython
cimport numpy as cnp

from hopfield._kernels.dispatch cimport kernels
from hopfield._kernels.table cimport Step
from hopfield._storage.dense cimport Dense
from hopfield._storage.storage cimport Storage, Thresholds, step_for
from hopfield._system.buffers cimport check, data, new_vector

cnp.import_array()


@cython.final
cdef class Waiting(Storage):
    cdef Storage earlier, latest
    cdef cnp.ndarray roundings

    def __init__(self, Dense earlier, Storage latest, double error, bint complete):
        """`earlier` is prepared. `error` bounds the definition's margin, and what the two lack
        unless they are `complete`."""
        cdef double* rounding
        cdef Py_ssize_t j
        cdef double slack = earlier.slack(&earlier.narrow) / 4 + 1  # as `respond` allows for 4
        self.earlier, self.latest = earlier.view_of(earlier.narrow), latest
        self.size = earlier.size
        latest.prepare()
        if complete and earlier.rounding == NULL and latest.rounding == NULL:
            return
        self.roundings = new_vector(self.size, cnp.NPY_DOUBLE)
        self.rounding = rounding = <double*>data(self.roundings)
        error += latest.rounding[0] if latest.rounding != NULL else 0
        for j in range(self.size):
            rounding[j] = error + (slack * earlier.rounding[j] if earlier.rounding != NULL else 0)

    cdef int respond(self, cnp.ndarray cues, Thresholds thresholds, cnp.ndarray out) except -1:
        """For one cue."""
        cdef cnp.ndarray sums = self.earlier.sums(cues)
        cdef Step step = step_for(cues, thresholds, out, 0, 1)
        sums += self.latest.sums(cues)
        if thresholds is None:
            out[...] = sums
        elif kernels.decide(&step, 0, 0, self.size, <double*>data(sums), self.rounding,
                            4 if self.rounding != NULL else 0):
            check(self.settle_unsure(&step, 0, 0, self.size, NULL, NULL))
        return 0
