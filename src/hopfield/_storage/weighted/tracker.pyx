"""Follows a state through a sweep under weighted outer products."""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint64_t

from hopfield._kernels.dispatch cimport kernels
from hopfield._kernels.table cimport ceil_div, round_up
from hopfield._storage.factored cimport FactoredTracker
from hopfield._storage.on_bits cimport ByNeuron
from hopfield._storage.weighted.outer_sum cimport Cue, OuterSum, sum_of_spins
from hopfield._system.buffers cimport data
from hopfield._system.tuning cimport tally_ns, weighted_visit_ns


cdef double call_estimate(void* tracker, Py_ssize_t neuron, bint sign_only,
                          double* error) noexcept nogil:
    return (<WeightedTracker>tracker).estimate(neuron, error)


@cython.final
cdef class WeightedTracker(FactoredTracker):
    """Keeps the targets' weights too. Without a sketch, one flip spoils the estimates."""
    cdef OuterSum weighted
    cdef const uint64_t* cue_bits  # by neuron
    cdef const uint64_t* target_bits
    cdef Py_ssize_t count, depth
    cdef int32_t* along_targets  # the overlaps with them
    cdef double* weights
    cdef double spin_sum, total
    cdef bint weighed

    def __init__(self, OuterSum weighted, ByNeuron targets, bint one_at_a_time):
        FactoredTracker.__init__(self, weighted, one_at_a_time)
        self.weighted, self.count = weighted, weighted.cues.rows.count
        self.depth = ceil_div(self.count, 64)
        self.weights = <double*>self.zeros(8 * round_up(self.count, 64))
        self.along_targets = self.overlaps
        if weighted.targets is not weighted.cues:
            self.along_targets = <int32_t*>self.allocate(4 * self.count)
        if one_at_a_time:
            self.cue_bits = weighted.cues_by_neuron.build(True)
            self.target_bits = targets.build(True)
            self.tracking.callbacks.estimate = call_estimate
        signal = weighted.moments.peak * weighted.size * (1 - weighted.shift ** 2)
        self.drift = self.useless_slack = 4 + 0.75 * signal / self.rounding
        self.exact_ns, self.follows_each_flip = weighted_visit_ns(self.count), True
        self.flip_ns, self.close_call_ns = 2 * self.exact_ns, tally_ns(self.count)
        self.improve()

    cdef void restart(self) noexcept nogil:
        FactoredTracker.restart(self)
        self.spin_sum, self.weighed = sum_of_spins(&self.cue), False

    cdef void weigh(self) noexcept nogil:
        cdef Cue cue = Cue(0, self.cue, self.weighted.shift * self.spin_sum, self.overlaps)
        if not self.weighed:
            self.total, self.weighed = self.weighted.weigh(&cue, self.weights), True

    cdef double exact_sum(self, Py_ssize_t neuron) noexcept nogil:
        self.weigh()
        return self.weighted.one_sum(self.weights, self.total, self.spins, neuron)

    cdef double estimate(self, Py_ssize_t neuron, double* error) noexcept nogil:
        self.weigh()
        error[0] = 2 * self.weighted.sum_rounding
        return self.weighted.finished(
            kernels.sum_reals_unlike(
                self.weights, self.target_bits + neuron * self.depth, -1, self.count),
            self.total, self.spins, neuron)

    cdef void follow_flip(self, Py_ssize_t neuron) noexcept nogil:
        kernels.shift_overlaps(
            self.cue_bits + neuron * self.depth, self.spins[neuron], self.count, self.overlaps)
        self.spin_sum, self.weighed = self.spin_sum + 2 * self.spins[neuron], False
        if self.sketch is not None and self.slack < INFINITY:
            self.catch_up()

    cdef void review_alone(self, Py_ssize_t misses, Py_ssize_t flips) noexcept nogil:
        """Once quiet visits have cost as much as all the sums at once would, those are taken."""
        self.count_misses(misses, flips, self.restart_ns / self.exact_ns)

    cdef double energy(self) noexcept nogil:
        cdef double total = 0, offset = self.weighted.shift * self.spin_sum
        cdef Py_ssize_t k
        self.weigh()
        if self.along_targets != self.overlaps:
            kernels.pack(self.spins, &self.cue)
            kernels.overlaps(&self.weighted.targets.rows, &self.cue, self.along_targets)
        for k in range(self.count):
            total += self.weights[k] * (self.along_targets[k] + offset)
        return (kernels.total(<double*>data(self.weighted.own), self.cue.size) - total) / 2
