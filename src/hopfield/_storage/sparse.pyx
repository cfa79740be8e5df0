"""Weights on some connections only, column by column.

All answers are those of the same weights held densely.
"""

cimport cython
cimport numpy as cnp
from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t, int64_t, int8_t
from libc.stdlib cimport free, malloc

from hopfield._kernels.dispatch cimport kernels
from hopfield._kernels.lanes cimport LANES, Columns, LaneSource, Outputs, SparseSums
from hopfield._kernels.table cimport Step
from hopfield._kernels.visits cimport PLAIN_SLACK, Callbacks
from hopfield._patterns.spins cimport sum_along
from hopfield._storage.explicit cimport DIAGONAL, MASS, PEAK, ROUNDING, TOTALS, Explicit
from hopfield._storage.lanes cimport energies_in_lanes, respond_in_lanes, worth_lanes
from hopfield._storage.outputs cimport RoundedOutputs, round_outputs
from hopfield._storage.storage cimport Storage, Thresholds
from hopfield._storage.tracker cimport Tracker
from hopfield._storage.wiring cimport Wiring
from hopfield._system.buffers cimport data, row_count
from hopfield._system.tuning cimport (
    MOST_NARROWED_CONNECTIONS, STEPS_WORTH_OUTPUTS, column_lanes_ns, convert_ns, paths,
    sparse_step_ns, spreading_pays, time_to_buy,
)

import numpy as np

from hopfield._system.arrays import new_matrix
from hopfield._system.threads import split

cnp.import_array()


@cython.final
cdef class Sparse(Explicit):
    cdef readonly Wiring wiring
    cdef cnp.ndarray singles  # a float32 copy, built for the first lanes
    cdef Columns columns
    cdef object asymmetry  # None until known
    cdef RoundedOutputs rounded  # for asymmetric weights, built for the first sweep
    cdef bint mirrored  # the columns are known to be the outputs too
    cdef double unspread  # the steps that outputs would have made quicker

    def __init__(self, Wiring wiring, cnp.ndarray weights, cnp.ndarray errors=None):
        """Takes the arrays over. There is a weight for each connection."""
        self.wiring, self.size, self.name = wiring, wiring.size, "sparse"
        self.weights, self.errors = weights, errors
        self.step_ns = sparse_step_ns(self.size, len(weights))

    cpdef Py_ssize_t nbytes(self):
        held = self.wiring, self.singles, self.rounded
        return Explicit.nbytes(self) + sum([part.nbytes for part in held if part is not None])

    cdef cnp.ndarray measured(self, cnp.ndarray values):
        cdef Py_ssize_t size = self.size
        cdef double[:, ::1] found = np.zeros((<int>ROUNDING + 1, size))

        def task(Py_ssize_t first, Py_ssize_t last):
            cdef Columns columns = self.wiring.columns(values)
            cdef Py_ssize_t j, e
            cdef double total, mass, value
            cdef bint whole
            with nogil:
                for j in range(first, last):
                    total, mass, whole = 0, 0, True
                    for e in range(columns.starts[j], columns.starts[j + 1]):
                        value = columns.values[e]
                        total, mass = total + value, mass + fabs(value)
                        whole &= fabs(value) < 2.0 ** 52 and <int64_t>value == value
                        if columns.sources[e] == j:
                            found[<int>DIAGONAL, j] = value
                    found[<int>TOTALS, j], found[<int>MASS, j] = total, mass
                    found[<int>PEAK, j] = mass if whole else INFINITY

        split(task, size, 1.5 * self.step_ns)
        return found.base

    cdef int prepare(self) except -1:
        self.survey()
        if self.columns.totals == NULL:
            self.columns = self.wiring.columns(self.values)
            self.columns.totals = self.statistic(TOTALS)
        return 0

    cdef Storage for_binary(self):
        cdef Sparse view = Sparse(self.wiring, self.weights)
        view.share_survey(self)
        view.columns = self.columns
        view.columns.binary = True
        return view

    cdef double worst_asymmetry(self) except -1:
        """In units of the rounding."""
        if self.asymmetry is None:
            self.prepare()
            self.asymmetry = self.wiring.asymmetry(self.values, self.statistics[<int>ROUNDING])
        return self.asymmetry

    cpdef bint is_symmetric(self) except -1:
        return self.worst_asymmetry() <= 1

    cpdef cnp.ndarray matrix(self):
        matrix = new_matrix(self.size)
        matrix[self.wiring.sources, self.wiring.targets()] = self.weights
        return matrix

    cdef int find_outputs(self) except -1:
        """Weights that are not exactly symmetric need a copy for that."""
        if self.worst_asymmetry() == 0:
            self.mirrored = True
        elif self.rounded is None and paths.outputs:
            rounded = round_outputs(self.columns, self.rounding, self.largest_mass)
            if self.rounded is None:  # another thread may be using its own by now
                self.rounded = rounded
        return 0

    cdef Outputs outputs(self) noexcept nogil:
        """Their totals are NULL while they are not known, or are of no use."""
        if self.rounded is not None and self.rounded.slack < INFINITY:
            return self.rounded.outputs
        cdef const double* totals = self.columns.totals if self.mirrored else NULL
        return Outputs(NULL, NULL, 0, 0, totals)

    cdef double spread_slack(self) noexcept nogil:
        """From the columns: as in Dense.slack, and one more for the totals that come first."""
        return self.rounded.slack if self.rounded is not None else 4 * (self.rounding != NULL)

    cdef bint is_lopsided(self, const int8_t* state) noexcept nogil:
        return paths.spreading and spreading_pays(
            kernels.count_firing(state, self.size), self.size, self.step_ns)

    cdef bint wants_spreading(self, const int8_t* cues, Py_ssize_t count) except -1:
        cdef Py_ssize_t b
        for b in range(count):
            if not self.is_lopsided(cues + b * self.size):
                return False
        if time_to_buy(&self.unspread, count, STEPS_WORTH_OUTPUTS):
            self.find_outputs()
        return self.outputs().totals != NULL

    cdef int spread(self, const Step* block, Py_ssize_t start) noexcept nogil:
        """The step for the cue at offset `start`, from the outputs of its few odd neurons."""
        cdef SparseSums state = SparseSums(
            self.columns, self.outputs(), <double*>malloc(16 * self.size))
        if state.sums == NULL:
            return -1
        kernels.spread_rarer(&state, block.cues + start, <int32_t*>(state.sums + self.size))
        kernels.decide(block, start, 0, self.size, state.sums, self.rounding, self.spread_slack())
        free(state.sums)
        return self.settle_unsure(block, start, 0, self.size, kernels.sparse_sum, &state)

    cdef int gather(self, const Step* block, Py_ssize_t start) noexcept nogil:
        """The same from each neuron's inputs."""
        cdef Py_ssize_t first = block.first, last
        cdef double sums[512]
        cdef double slack = PLAIN_SLACK if self.rounding != NULL else 0
        if block.fired == NULL:
            kernels.sparse_sums(
                &self.columns, block.cues + start, first, block.last, block.sums + start + first)
            return 0
        while first < block.last:
            last = min(block.last, first + 512)
            kernels.sparse_sums(&self.columns, block.cues + start, first, last, sums)
            if (kernels.decide(block, start, first, last, sums, self.rounding, slack)
                    and self.settle_unsure(block, start, first, last, NULL, NULL) < 0):
                return -1
            first = last
        return 0

    cdef int step(self, const Step* block) noexcept nogil:
        cdef Py_ssize_t b
        cdef int status
        cdef bint may_spread = (block.fired != NULL and block.last - block.first == self.size
                                and self.outputs().totals != NULL)
        for b in range(block.count):
            if may_spread and self.is_lopsided(block.cues + b * self.size):
                status = self.spread(block, b * self.size)
            else:
                status = self.gather(block, b * self.size)
            if status < 0:
                return -1
        return 0

    cdef bint lanes_pay_for(self, Py_ssize_t states) except -1:
        """Whatever the thread count, since the two ways round differently."""
        return states > 2 and worth_lanes(
            self.lanes_ns(True), self.step_ns / self.size, min(states, <Py_ssize_t>LANES))

    cdef cnp.ndarray energies(self, cnp.ndarray states):
        if self.lanes_pay_for(row_count(states)):
            return energies_in_lanes(self, states)
        return Storage.energies(self, states)

    cdef int respond_long(self, cnp.ndarray cues, Thresholds thresholds, cnp.ndarray out) except -1:
        if self.lanes_pay_for(row_count(cues)):
            return respond_in_lanes(self, cues, thresholds, out)
        if thresholds is not None and self.wants_spreading(<int8_t*>data(cues), row_count(cues)):
            return Storage.respond_long(self, cues, thresholds, out)
        return self.respond_by_neuron(cues, thresholds, out, self.step_ns, 64)

    cdef double lanes_ns(self, bint synchronous) except -1:
        if not paths.sparse_lanes:
            return INFINITY
        return column_lanes_ns(len(self.weights) / <double>self.size)

    cdef int offer_lanes(self, LaneSource* source) except -1:
        self.prepare()
        source.columns, source.rounding = self.columns, self.rounding
        source.typical = max(self.largest_mass, 1e-300)
        if (self.singles is None and len(self.weights) <= MOST_NARROWED_CONNECTIONS
                and paths.float32_lanes and not self.columns.binary):
            singles = narrowed(self.values, source.typical)
            if self.singles is None:  # another thread may be using its own by now
                self.singles = singles
        source.singles = <float*>data(self.singles)
        return 0

    cdef Tracker tracker(self, bint one_at_a_time, bint precise):
        self.prepare()
        if one_at_a_time or self.worst_asymmetry() == 0:
            self.find_outputs()
        return SparseTracker(self)


def narrowed(values, double divisor):
    singles = np.empty(len(values), np.float32)
    split(lambda start, stop: np.divide(values[start:stop], divisor, singles[start:stop]),
          len(values), convert_ns(len(values)))
    return singles


@cython.final
cdef class SparseTracker(Tracker):
    """Keeps every neuron's sum if the outputs are known. Else a visit adds up the column."""
    cdef Sparse sparse
    cdef SparseSums state
    cdef int32_t* space

    def __init__(self, Sparse sparse):
        self.sparse, self.state = sparse, SparseSums(sparse.columns, sparse.outputs(), NULL)
        self.tracking.callbacks = Callbacks(
            &self.state, kernels.sparse_sum, kernels.sparse_flip, NULL)
        self.restart_ns = sparse.step_ns
        self.exact_ns = self.flip_ns = sparse.step_ns / sparse.size
        if self.state.outputs.totals != NULL:
            self.state.sums = self.estimates = <double*>self.allocate(8 * sparse.size)
            self.space = <int32_t*>self.allocate(8 * sparse.size)
            # A flip is one more addition, where the rounding allows for N.
            if sparse.rounding != NULL and sparse.rounded is None:
                self.drift = 1.0 / sparse.size
            self.useless_slack, self.exact_ns = INFINITY, 2 * self.exact_ns

    cdef void restart(self) noexcept nogil:
        self.slack = self.sparse.spread_slack()
        if self.estimates == NULL:
            return
        if self.state.outputs.words != NULL or self.sparse.is_lopsided(self.spins):
            kernels.spread_rarer(&self.state, self.spins, self.space)
        else:
            kernels.sparse_sums(
                &self.state.columns, self.spins, 0, self.sparse.size, self.estimates)

    cdef void review(self, Py_ssize_t visits, Py_ssize_t misses, Py_ssize_t flips) noexcept nogil:
        if self.drift and self.slack > 1000:
            self.restart()

    cdef double energy(self) noexcept nogil:
        cdef double total = 0
        cdef Py_ssize_t j
        if self.estimates != NULL and self.state.outputs.words == NULL:
            return -0.5 * sum_along(self.estimates, self.spins, self.sparse.size, -1)
        for j in range(self.sparse.size):
            total += self.spins[j] * kernels.sparse_sum(&self.state, self.spins, j)
        return -0.5 * total
