"""What all trackers share. tracker.pxd lists what each must define."""

from libc.stdint cimport int32_t, int8_t

from hopfield._kernels.dispatch cimport kernels
from hopfield._kernels.visits cimport Callbacks, RealRows
from hopfield._system.tuning cimport following_pays, paths


cdef double call_exact_sum(void* tracker, const int8_t* spins, Py_ssize_t neuron) noexcept nogil:
    return (<Tracker>tracker).exact_sum(neuron)


cdef void call_follow_flip(void* tracker, Py_ssize_t neuron, int spin) noexcept nogil:
    (<Tracker>tracker).follow_flip(neuron)


cdef class Tracker(Memory):

    def __cinit__(self):
        self.tracking.callbacks = Callbacks(<void*>self, call_exact_sum, call_follow_flip, NULL)

    cdef void restart(self) noexcept nogil:
        """Follow `spins`, which have been replaced."""

    cdef double exact_sum(self, Py_ssize_t neuron) noexcept nogil:
        """A `Summer`: a function of the spins alone, whichever flips led to them."""

    cdef void follow_flip(self, Py_ssize_t neuron) noexcept nogil:
        """This neuron's spin has just changed."""

    cdef double energy(self) noexcept nogil:
        """The storage's U."""

    cdef int improve(self) except -1:
        """Build or take up any cache that has earned its cost. It may be long, or raise."""
        return 0

    cdef int refresh(self) noexcept nogil:
        """Make the estimates tight; -1 if out of memory."""
        return 0

    cdef void review(self, Py_ssize_t visits, Py_ssize_t misses, Py_ssize_t flips) noexcept nogil:
        """Hear how the latest visits went, and refresh if that pays."""

    cdef bint refresh_pays(self, double price) noexcept nogil:
        """Whether fresh estimates would last, to judge by `missed` and `flipped`."""
        return not self.flipped

    cdef void count_misses(self, Py_ssize_t misses, Py_ssize_t flips, double price) noexcept nogil:
        """For `review`: consider a refresh whenever misses have cost its price, in misses."""
        self.missed += misses
        self.flipped += flips if misses else 0
        if self.missed >= price:
            if paths.kept_sums and self.refresh_pays(price):
                self.refresh()
            self.missed = self.flipped = 0

    cdef void follow_flips(self, const int32_t* neurons, Py_ssize_t count) noexcept nogil:
        """Catch up with a synchronous update."""
        if count:
            self.restart()

    cdef void follow_rows(self, const RealRows* rows, double* sums, const int32_t* neurons,
                          Py_ssize_t count) noexcept nogil:
        """`follow_flips`, for a tracker that keeps `sums` = spins @ rows."""
        cdef Py_ssize_t k
        if not following_pays(count, rows.count):
            self.restart()
            return
        for k in range(count):
            kernels.add_row(rows, neurons[k], 2 * self.spins[neurons[k]], sums)
        self.slack += count * self.drift
