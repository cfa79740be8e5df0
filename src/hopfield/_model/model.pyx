"""A network's whole state as one frozen value, and the formulas that all storages share.

Storages see spins s of -1 and 1. Binary neurons n = (s + 1) / 2 are the same model in other
units: n @ W = (s @ W + c) / 2, where c holds W's column sums.
"""

cimport cython
cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from libc.float cimport DBL_MAX
from libc.math cimport copysign, fabs, nextafter, rint
from libc.stdint cimport int8_t

from hopfield._kernels.dispatch cimport kernels
from hopfield._kernels.firing cimport KEEP, TURN_OFF, TURN_ON, Firing, Ties
from hopfield._patterns.bits cimport Patterns
from hopfield._patterns.inputs cimport read_array, read_states, shaped_like
from hopfield._patterns.spins cimport sum_along
from hopfield._storage.storage cimport TIE, Storage, Thresholds
from hopfield._system.buffers cimport data, new_like, new_vector, row_count
from hopfield._system.tuning cimport VALUES_AT_ONCE, VALUES_IN_CACHE, limits, stream_ns

import numpy as np

from hopfield._system.machine import require_memory
from hopfield._system.threads import split
from hopfield.errors import HopfieldException, MatrixError

cnp.import_array()

TIES = {"off": TURN_OFF, "on": TURN_ON, "keep": KEEP}
cdef dict tie_codes = TIES


@cython.final
cdef class Model:

    def __init__(self, rule, Storage storage, bint dense, double scale, str ties, bint binary):
        """With no patterns and no bias."""
        self.rule, self.storage, self.size = rule, storage, storage.size
        self.patterns = Patterns.empty(self.size)
        self.dense, self.scale, self.ties, self.binary = dense, scale, ties, binary

    cdef Model copy(self):
        cdef Model new = Model.__new__(Model)
        new.rule, new.patterns, new.storage = self.rule, self.patterns, self.storage
        new.rule_state, new.size, new.dense, new.scale = self.rule_state, self.size, self.dense, self.scale
        new.bias, new.ties, new.binary = self.bias, self.ties, self.binary
        return new

    def learnt(self, rule, Patterns patterns, Storage storage, rule_state=None):
        """A model with the same settings."""
        cdef Model new = self.copy()
        new.rule, new.patterns, new.storage, new.rule_state = rule, patterns, storage, rule_state
        return new

    def with_bias(self, cnp.ndarray bias):
        cdef Model new = self.copy()
        new.bias = bias
        return new

    # The formulas

    cdef int prepare(self) except -1:
        if self.thresholds is not None:
            return 0
        self.storage.prepare()
        self.gain = min(self.scale * self.storage.unit, DBL_MAX) / (1 + self.binary)
        if self.binary and self.column_sums is None:
            column_sums = self.storage.sums(np.ones(self.size, np.bool_))
            if self.column_sums is None:  # another thread may be using its own by now
                self.column_sums = column_sums
        cdef Thresholds new = Thresholds.__new__(Thresholds)
        cdef double* values
        new.firing = Firing(NULL, NULL, 0, <Ties><int>tie_codes[self.ties])
        if self.binary or self.bias is not None or self.storage.rounding != NULL:
            new.arrays = new_vector(2 * self.size, cnp.NPY_DOUBLE)
            values = <double*>data(new.arrays)
            self.write_thresholds(NULL, values, values + self.size)
            new.firing.thresholds, new.firing.margins = values, values + self.size
            new.firing.reach = 2 * kernels.peak(values, 2 * self.size)
        if self.thresholds is None:
            self.thresholds = new
        return 0

    cdef void write_thresholds(self, const double* field, double* thresholds,
                               double* margins) noexcept nogil:
        """Under the bias and an external field, of which a few last bits may be rounding."""
        cdef const double* bias = <double*>data(self.bias)
        cdef const double* column_sums = <double*>data(self.column_sums)
        cdef const double* rounding = self.storage.rounding
        cdef double own, outer, gain = self.gain, doubt = TIE * self.storage.accuracy / gain
        cdef Py_ssize_t j, size = self.size
        for j in range(size):
            own, outer = bias[j] if bias != NULL else 0, field[j] if field != NULL else 0
            thresholds[j] = -(own + outer) / gain
            margins[j] = min(doubt * fabs(own) + doubt * fabs(outer), DBL_MAX)
        if column_sums != NULL:
            for j in range(size):
                own = thresholds[j]
                thresholds[j] -= column_sums[j]
                # Whole sums must not meet a threshold that only rounding has made whole.
                outer = own - (thresholds[j] + column_sums[j])
                if fabs(outer) > margins[j] and thresholds[j] == rint(thresholds[j]):
                    thresholds[j] = nextafter(thresholds[j], copysign(DBL_MAX, outer))
        if rounding != NULL:
            for j in range(size):
                margins[j] += TIE * rounding[j]

    cdef void sums_to_fields(self, double* sums) noexcept nogil:
        """One state's, in place."""
        kernels.sums_to_fields(&self.thresholds.firing, self.gain, <double*>data(self.column_sums),
                               <double*>data(self.bias), self.size, sums)

    cdef double energy_of(self, double coupling, const int8_t* states,
                          const double* field) noexcept nogil:
        """The energy of a state whose U, as the storage defines it, is `coupling`."""
        cdef const double* column_sums = <double*>data(self.column_sums)
        cdef int off = 0 if self.binary else -1
        if self.binary:  # n W n = (s W s + 2 c @ s + sum(c)) / 4, and sum(c) = 2 c @ n - c @ s
            coupling = (coupling - 0.5 * sum_along(column_sums, states, self.size, -1)
                        - sum_along(column_sums, states, self.size, 0)) / 2
        cdef double energy = self.gain * coupling
        if self.bias is not None:
            energy -= sum_along(<double*>data(self.bias), states, self.size, off)
        if field != NULL:
            energy -= sum_along(field, states, self.size, off)
        return energy + 0.0  # no -0.0

    cpdef require_energy(self):
        if not self.storage.is_symmetric():
            raise HopfieldException(
                "Asymmetric weights have no energy: symmetrise them, as W + W.T if each pair is "
                "listed once, as in a triangle, or else as (W + W.T) / 2")

    # The calls

    def present(self, patterns):
        cdef cnp.ndarray given = read_array(patterns, MatrixError)
        cdef cnp.ndarray cues = read_states(given, self.size, MatrixError, "present")
        cdef cnp.ndarray fired = new_like(cues, cnp.NPY_BOOL)
        self.prepare()
        self.storage.respond(cues, self.thresholds, fired)
        return shaped_like(fired, given)

    def fields(self, states):
        cdef cnp.ndarray given = read_array(states, MatrixError)
        cdef cnp.ndarray cues = read_states(given, self.size, MatrixError, "take the fields of")
        cdef Py_ssize_t count = row_count(cues), b
        if count * self.size > VALUES_AT_ONCE:
            require_memory(8 * count * self.size, "The fields")
        self.prepare()
        cdef cnp.ndarray sums = self.storage.sums(cues)
        if stream_ns(count * self.size) < limits.brief:
            for b in range(count):
                self.sums_to_fields(<double*>data(sums) + b * self.size)
        else:
            split(lambda start, stop: convert_rows(self, sums, start, stop), count,
                  stream_ns(sums.size))
        return shaped_like(sums, given)

    def energy(self, states, cnp.ndarray field=None):
        """A float, or one a state."""
        cdef cnp.ndarray cues = read_states(states, self.size, MatrixError, "take the energy of")
        # A storage may hold a float64 for each neuron or pattern of each state.
        cdef Py_ssize_t at_once = max(
            8, VALUES_AT_ONCE // 2 // max(self.size, self.patterns.rows.count)), b
        self.require_energy()
        if row_count(cues) > at_once:
            return np.concatenate([self.energy(cues[top:top + at_once], field)
                                   for top in range(0, len(cues), at_once)])
        self.prepare()
        cdef cnp.ndarray energies = self.storage.energies(cues)
        cdef double* values = <double*>data(energies)
        for b in range(row_count(cues)):
            values[b] = self.energy_of(
                values[b], <int8_t*>data(cues) + b * self.size, <double*>data(field))
        return energies if cnp.PyArray_NDIM(cues) == 2 else values[0]

    def completed(self, cnp.ndarray states, cnp.ndarray known):
        """The states after one synchronous step on their unknown neurons, which add nothing.

        On weights the others' sum is scaled up to a whole cue's, which is to scale the bias down.
        """
        cdef Model model
        rows, masks = np.atleast_2d((states > 0) & known, known)
        self.prepare()
        if self.bias is None or not self.storage.pairwise:
            fired = self.fill_in(rows, masks)
        else:
            fired, counts = np.empty_like(rows), np.count_nonzero(masks, axis=1)
            for count in set(counts.tolist()):
                model = self.with_bias(self.bias * ((count or self.size) / float(self.size)))
                model.column_sums, some = self.column_sums, counts == count
                fired[some] = model.fill_in(rows[some], masks[some])
        return shaped_like(rows | fired & ~masks, states)

    def fill_in(self, rows, masks):
        fired, at_once = np.empty_like(rows), max(1, VALUES_IN_CACHE // self.size)
        self.prepare()
        for top in range(0, len(rows), at_once):
            some = slice(top, top + at_once)
            if self.binary:  # where off is nothing already
                self.storage.respond(rows[some], self.thresholds, fired[some])
            else:
                self.storage.complete(rows[some], masks[some], self.thresholds, fired[some])
            PyErr_CheckSignals()
        return fired

    def stable(self):
        at_once, result = max(8, VALUES_AT_ONCE // self.size), np.empty(len(self.patterns), bool)
        for start in range(0, len(result), at_once):
            some = self.patterns[start:start + at_once].to_bools()
            result[start:start + at_once] = (self.present(some) == some).all(1)
        return result


cdef convert_rows(Model model, cnp.ndarray sums, Py_ssize_t start, Py_ssize_t stop):
    cdef Py_ssize_t b
    with nogil:
        for b in range(start, stop):
            model.sums_to_fields(<double*>data(sums) + b * model.size)
