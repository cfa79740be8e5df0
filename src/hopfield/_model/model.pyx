"""A network's whole state as one frozen value, and the formulas that all storages share.

Storages see spins s of -1 and 1. Binary neurons n = (s + 1) / 2 are the same model in other
units: n @ W = (s @ W + c) / 2, where c holds W's column sums.
"""

cimport cython
cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from libc.float cimport DBL_MAX
from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t, int8_t
from libc.stdlib cimport free

from hopfield._kernels.definition cimport (
    Compensated, Definition, Reading, Sum, add_compensated, reading_of,
)
from hopfield._kernels.dispatch cimport kernels
from hopfield._kernels.firing cimport KEEP, TURN_OFF, TURN_ON, Firing, Ties, beyond_tie, by_sign
from hopfield._model.choice cimport estimate_for, estimate_for_one_step, matrix_of, storage_name
from hopfield._model.weights cimport Estimate, Weights
from hopfield._patterns.bits cimport Patterns
from hopfield._patterns.inputs cimport read_array, read_states, shaped_like
from hopfield._patterns.spins cimport sum_along
from hopfield._storage.explicit cimport Explicit
from hopfield._storage.storage cimport Storage, Thresholds
from hopfield._system.buffers cimport check, data, new_like, new_vector, row_count
from hopfield._system.threads cimport interrupted
from hopfield._system.tuning cimport VALUES_AT_ONCE, VALUES_IN_CACHE, limits, stream_ns, terms_ns

import numpy as np

from hopfield._storage.sparse import Sparse
from hopfield._system.arrays import require_matrix
from hopfield._system.machine import require_memory
from hopfield._system.threads import split
from hopfield.errors import HopfieldException, MatrixError

cnp.import_array()

TIES = {"off": TURN_OFF, "on": TURN_ON, "keep": KEEP}
cdef dict tie_codes = TIES


@cython.final
cdef class Model:

    def __init__(self, rule, blank, bint dense, double scale, str ties, bint binary):
        """With no patterns and no bias. `blank` is weights or a storage."""
        self.rule, self.size, self.patterns = rule, blank.size, Patterns.empty(blank.size)
        self.dense, self.scale, self.ties, self.binary = dense, scale, ties, binary
        hold(self, blank)

    cdef Model copy(self):
        cdef Model new = Model.__new__(Model)
        new.rule, new.patterns, new.weights = self.rule, self.patterns, self.weights
        new.rule_state, new.storage, new.unit = self.rule_state, self.storage, self.unit
        new.size, new.dense, new.scale = self.size, self.dense, self.scale
        new.bias, new.ties, new.binary = self.bias, self.ties, self.binary
        return new

    def learnt(self, Patterns patterns, held, rule_state=None):
        """A model with the same settings. `held` is weights or a storage."""
        cdef Model new = self.copy()
        new.patterns, new.rule_state = patterns, rule_state
        hold(new, held)
        return new

    def on_weights(self, Weights weights):
        """Likewise, for weights whose terms have the patterns."""
        cdef Model new = self.copy()
        new.patterns, new.weights, new.storage = weights.terms.cues, weights, None
        # The matrix is not built yet, but a refusal should not wait for that.
        if self.size > 2048 and weights.adding() and storage_name(weights, self.dense) == "dense":
            require_matrix(self.size)
        return new

    def with_bias(self, cnp.ndarray bias):
        cdef Model new = self.copy()
        new.bias = bias
        return new

    # The storage

    cdef Model through(self, Estimate estimate):
        cdef Model new = self.copy()
        new.storage, new.unit = estimate.storage, estimate.unit
        return new

    cpdef Storage stored(self):
        cdef Estimate estimate
        if self.storage is None:
            estimate = estimate_for(self.weights, self.dense)
            self.storage, self.unit = estimate.storage, estimate.unit
        return self.storage

    @property
    def storage_name(self):
        return self.storage.name if self.weights is None else storage_name(self.weights, self.dense)

    @property
    def tolerance(self):
        """The least that counts as a tie, as training itself rounded."""
        return self.storage.tolerance if self.weights is None else self.weights.tolerance

    @property
    def nbytes(self):
        cdef Storage storage = self.stored()
        total = self.patterns.nbytes + storage.nbytes() + getattr(self.rule_state, "nbytes", 0)
        if self.weights is None:
            return total
        total += self.weights.nbytes
        if self.weights.wiring is not None:  # which the storage has counted too
            total -= self.weights.wiring.nbytes
        if isinstance(storage, Explicit) and storage.weights is self.weights.base:
            total -= self.weights.base.nbytes
        if self.weights.kept is not None and self.weights.kept.storage is not storage:
            total += self.weights.kept.storage.nbytes()
        return total

    def matrix(self):
        """W: the storage's own array if it holds just that, else a new one."""
        if self.weights is None:
            return self.storage.matrix()
        return matrix_of(self.weights, self.dense)

    # The formulas

    cdef int prepare(self) except -1:
        if self.thresholds is not None:
            return 0
        cdef Storage storage = self.stored()
        storage.prepare()
        self.gain = max(5e-324, min(self.scale * (self.unit * storage.unit), DBL_MAX)
                        / (1 + self.binary))
        self.tie = storage.tolerance
        if self.weights is not None and self.weights.base_tolerance:
            self.tie = self.weights.tolerance / self.unit / storage.unit
        if self.binary and self.column_sums is None:
            column_sums = storage.sums(np.ones(self.size, np.bool_))
            if self.column_sums is None:  # another thread may be using its own by now
                self.column_sums = column_sums
        cdef Thresholds new = Thresholds.__new__(Thresholds)
        cdef double* values
        new.firing = by_sign(<Ties><int>tie_codes[self.ties])
        if self.binary or self.bias is not None or self.tie or storage.rounding != NULL:
            new.owners = new_vector(2 * self.size, cnp.NPY_DOUBLE), self.column_sums, self.weights
            values = <double*>data(new.owners[0])
            self.write_thresholds(NULL, values, values + self.size)
            new.firing.thresholds, new.firing.margins = values, values + self.size
            new.firing.reach = 2 * kernels.peak(values, 2 * self.size)
        if self.binary:
            new.firing.column_sums = <double*>data(self.column_sums)
            new.firing.column_slack = 4 if storage.rounding != NULL else 0
            new.firing.reach += 2 * kernels.peak(new.firing.column_sums, self.size)
        if self.weights is not None:
            self.define(new)
        if self.thresholds is None:
            self.thresholds = new
        return 0

    cdef void define(self, Thresholds thresholds) noexcept:
        cdef Definition* definition = &thresholds.definition
        definition[0] = self.weights.definition()
        definition.shrink, definition.unit = 1 / self.storage.unit, self.unit
        if self.weights.wiring is None and isinstance(self.storage, Sparse):  # spare the zeros
            definition.starts = <int64_t*>data(self.storage.wiring.starts)
            definition.sources = <int32_t*>data(self.storage.wiring.sources)
            definition.base = <double*>data((<Explicit>self.storage).weights)
            definition.base_factor = self.unit
        if self.storage.rounding != NULL:
            thresholds.firing.definition = definition

    cdef double definition_ns(self) noexcept:
        """For the terms in one defining sum, if close calls take those."""
        cdef const Definition* definition = self.thresholds.firing.definition
        if definition == NULL or not definition.count:
            return 0
        if definition.starts == NULL:
            return terms_ns(self.size, definition.count)
        return 2.0 * definition.count * definition.starts[self.size] / self.size

    cdef void write_thresholds(self, const double* field, double* thresholds,
                               double* margins) noexcept nogil:
        """Under the bias and an external field, of which a few last bits may be rounding."""
        cdef const double* bias = <double*>data(self.bias)
        cdef double own, outer, gain = self.gain, tie = self.tie
        cdef double doubt = min(self.storage.accuracy / gain, DBL_MAX)
        cdef Py_ssize_t j, size = self.size
        for j in range(size):
            own, outer = bias[j] if bias != NULL else 0, field[j] if field != NULL else 0
            thresholds[j] = -(own + outer) / gain
            margins[j] = min(doubt * fabs(own) + doubt * fabs(outer) + tie, DBL_MAX)

    cdef bint blurs_silence(self) noexcept nogil:
        """Whether sums on spins round by the weights of binary neurons that are silent."""
        return self.binary and (self.storage.rounding != NULL or self.storage.mass > 2.0 ** 51)

    cdef int to_fields(self, const int8_t* states, double* sums, bint direct) noexcept nogil:
        """One state's sums, in place: s @ W or, if `direct`, n @ W. -1 if interrupted."""
        cdef Firing firing = self.thresholds.firing
        cdef const double* bias = <double*>data(self.bias)
        cdef Reading reading = reading_of(states, self.binary)
        cdef Py_ssize_t j = 0
        cdef Sum found
        if direct:
            kernels.scale(sums, 2, self.size, sums)
            firing.column_sums = NULL
        if not kernels.sums_to_fields(
                &firing, self.gain, bias, self.storage.rounding if firing.definition else NULL,
                self.size, sums):
            return 0
        while j < self.size and not (sums[j] != sums[j] and interrupted()):
            if sums[j] != sums[j]:
                found, sums[j] = kernels.defined_sum(firing.definition, &reading, j), 0
                if beyond_tie(found.total - firing.thresholds[j], firing.margins[j] + found.margin):
                    sums[j] = self.gain * found.total + (bias[j] if bias != NULL else 0)
            j += 1
        free(reading.memory)
        return -(j < self.size)

    cdef double offsets_of(self, const int8_t* states, const double* field) noexcept nogil:
        """The energy that the bias and an external field give."""
        cdef int off = 0 if self.binary else -1
        cdef double energy = 0
        if self.bias is not None:
            energy -= sum_along(<double*>data(self.bias), states, self.size, off)
        if field != NULL:
            energy -= sum_along(field, states, self.size, off)
        return energy

    cdef double energy_of(self, double coupling, const int8_t* states,
                          const double* field) noexcept nogil:
        """The energy of a state whose U, as the storage has it, is `coupling`."""
        cdef const double* column_sums = <double*>data(self.column_sums)
        cdef double offsets = self.offsets_of(states, field)
        if self.binary:  # n W n = (s W s + 2 c @ s + sum(c)) / 4, and sum(c) = 2 c @ n - c @ s
            coupling = (coupling - 0.5 * sum_along(column_sums, states, self.size, -1)
                        - sum_along(column_sums, states, self.size, 0)) / 2
        # If that has cancelled a third of the digits, the silent neurons' given weights had them.
        if self.blurs_silence() and self.thresholds.definition.base != NULL and (
                max(fabs(coupling), fabs(offsets) / self.gain) < 2.0 ** -24 * self.storage.mass):
            return self.defined_energy(states, field).total
        return self.gain * coupling + offsets + 0.0  # no -0.0

    cdef Sum defined_energy(self, const int8_t* states, const double* field) noexcept nogil:
        """From the defining sums, which take far longer. The model must have weights."""
        cdef const double* bias = <double*>data(self.bias)
        cdef Reading reading = reading_of(states, self.binary)
        cdef Compensated coupling = Compensated(0, 0), offsets = Compensated(0, 0)
        cdef double own, outer, margin = 0, offsets_mass = 0
        cdef Py_ssize_t j
        cdef int value
        cdef Sum found
        for j in range(self.size):
            value = 1 if states[j] > 0 else 0 if self.binary else -1
            if value:
                found = kernels.defined_sum(&self.thresholds.definition, &reading, j)
                own, outer = bias[j] if bias != NULL else 0, field[j] if field != NULL else 0
                add_compensated(&coupling, -0.5 * value * found.total)
                add_compensated(&offsets, -value * (own + outer))
                margin += found.margin + self.tie
                offsets_mass += fabs(own) + fabs(outer)
        free(reading.memory)
        return Sum(self.gain * (coupling.high + coupling.low) + (offsets.high + offsets.low) + 0.0,
                   self.gain * margin + self.storage.accuracy * offsets_mass)

    cpdef require_energy(self):
        if not self.stored().is_symmetric():
            raise HopfieldException(
                "Asymmetric weights have no energy: symmetrise them, as W + W.T if each pair is "
                "listed once, as in a triangle, or else as (W + W.T) / 2")

    # The calls

    def present(self, patterns):
        cdef cnp.ndarray given = read_array(patterns, MatrixError)
        cdef cnp.ndarray cues = read_states(given, self.size, MatrixError, "present")
        cdef cnp.ndarray fired = new_like(cues, cnp.NPY_BOOL)
        cdef Model model = self
        cdef Estimate waiting
        if self.storage is None and row_count(cues) == 1:
            waiting = estimate_for_one_step(self.weights, self.dense)
            model = self if waiting is None else self.through(waiting)
        model.prepare()
        model.storage.respond(cues, model.thresholds, fired)
        return shaped_like(fired, given)

    def fields(self, states):
        cdef cnp.ndarray given = read_array(states, MatrixError)
        cdef cnp.ndarray cues = read_states(given, self.size, MatrixError, "take the fields of")
        cdef Py_ssize_t count = row_count(cues), b
        if count * self.size > VALUES_AT_ONCE:
            require_memory(8 * count * self.size, "The fields")
        self.prepare()
        cdef Storage direct = self.storage.for_binary() if self.blurs_silence() else None
        cdef cnp.ndarray sums = (self.storage if direct is None else direct).sums(cues)
        if stream_ns(count * self.size) < limits.brief:
            for b in range(count):
                check(self.to_fields(<int8_t*>data(cues) + b * self.size,
                                     <double*>data(sums) + b * self.size, direct is not None))
        else:
            rows_to_fields(self, cues, sums, direct is not None)
        return shaped_like(sums, given)

    def energy(self, states, cnp.ndarray field=None):
        """A float, or one a state."""
        cdef cnp.ndarray cues = read_states(states, self.size, MatrixError, "take the energy of")
        # A storage may hold a float64 for each neuron or pattern of each state.
        cdef Py_ssize_t at_once = max(
            8, VALUES_AT_ONCE // 2 // max(self.size, self.patterns.rows.count)), b
        cdef const int8_t* state
        self.require_energy()
        if row_count(cues) > at_once:
            return np.concatenate([self.energy(cues[top:top + at_once], field)
                                   for top in range(0, len(cues), at_once)])
        self.prepare()
        cdef Storage direct = self.storage.for_binary() if self.blurs_silence() else None
        cdef cnp.ndarray sums = None if direct is None else direct.sums(cues)
        cdef cnp.ndarray energies = (self.storage.energies(cues) if direct is None
                                     else new_vector(row_count(cues), cnp.NPY_DOUBLE))
        cdef double* values = <double*>data(energies)
        for b in range(row_count(cues)):
            state = <int8_t*>data(cues) + b * self.size
            if direct is None:
                values[b] = self.energy_of(values[b], state, <double*>data(field))
            else:
                values[b] = self.offsets_of(state, <double*>data(field)) - self.gain * sum_along(
                    <double*>data(sums) + b * self.size, state, self.size, 0)
            PyErr_CheckSignals()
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


cdef int hold(Model model, held) except -1:
    model.weights, model.storage = (held, None) if isinstance(held, Weights) else (None, held)
    model.unit = 1
    return 0


def rows_to_fields(Model model, cnp.ndarray cues, cnp.ndarray sums, bint direct):
    def task(Py_ssize_t start, Py_ssize_t stop):
        cdef const int8_t* states = <int8_t*>data(cues)
        cdef double* values = <double*>data(sums)
        cdef Py_ssize_t size = model.size
        cdef int status = 0
        with nogil:
            while start < stop and status == 0:
                status = model.to_fields(states + start * size, values + start * size, direct)
                start += 1
        check(status)

    split(task, row_count(cues), stream_ns(sums.size))
