"""A simulation's Markov chain: sweeps at given temperatures, recorded as they run."""

cimport cython
cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int8_t, int64_t

from hopfield._buffers cimport check, data
from hopfield._dynamics.walker cimport FINISHED, Walker
from hopfield._model cimport Model
from hopfield._overlaps cimport write_overlaps
from hopfield._threads cimport Lock
from hopfield._tuning cimport limits, overlaps_ns

cnp.import_array()

cdef struct Run:
    int64_t done, sweeps, every
    const double* temperatures
    bint annealed  # one temperature a sweep
    double* energies  # each NULL unless recorded
    double* overlaps
    int8_t* states


@cython.final
cdef class Chain(Walker):
    cdef readonly int64_t sweeps
    cdef public double temperature
    cdef public cnp.ndarray field, mask  # replaced, never changed in place
    cdef cnp.ndarray used_field, used_mask
    cdef Lock lock
    cdef object sweep_start
    cdef bint running

    def __cinit__(self):
        self.lock = Lock()

    def set_state(self, cnp.ndarray states):
        with self.lock.held():
            self.load(<int8_t*>data(states))

    def snapshot(self):
        """The spins, the sweep count and the generator's state, as they were between two sweeps."""
        with self.lock.held():
            if self.position:  # only a signal handler can get here in mid-sweep
                return self.sweep_start
            return self.spin_array.copy(), self.sweeps, self.generator.state

    def checkpoint(self):
        """A snapshot, and the settings of the same moment."""
        with self.lock.held():
            settings = self.temperature, self.field, self.mask
            return self.snapshot(), settings

    def restore(self, snapshot):
        spins, self.sweeps, self.generator.state = snapshot
        self.set_state(spins)

    def get_state(self):
        with self.lock.held():
            return (self.sweep_start[0] if self.position else self.spin_array) > 0

    def step(self, Model model):
        cdef double temperature = self.temperature
        cdef Run run = Run(0, 1, 1, &temperature, False, NULL, NULL, NULL)
        with self.lock.held():
            self.drive(&run, model)
            return self.flips

    def run(self, Model model, int64_t sweeps, cnp.ndarray temperatures, int64_t every,
            cnp.ndarray energy, cnp.ndarray overlaps, cnp.ndarray state):
        """Fill whichever of the last three are not None; return the sweep count afterwards."""
        cdef Run run = Run(0, sweeps, every, <double*>data(temperatures), temperatures.ndim == 1,
                           <double*>data(energy), <double*>data(overlaps), <int8_t*>data(state))
        with self.lock.held():
            self.drive(&run, model)
            return self.sweeps

    cdef int drive(self, Run* run, Model model) except -1:
        if self.running:
            raise RuntimeError("The simulation is in mid-call: neither a signal handler nor a "
                               "child forked meanwhile can advance it")
        try:
            self.running = True
            self.follow(model, run.energies != NULL)
            self.advance_in_slices(run)
        finally:
            self.running = False
        return 0

    cdef int follow(self, Model model, bint energy_wanted) except -1:
        """Take up whatever is new."""
        model.prepare()
        cdef bint precise = energy_wanted and model.storage.rounding != NULL
        if precise or model is not self.model:
            self.attach(model, precise)
            self.used_field = None
        if self.field is not self.used_field:
            self.used_field = self.field
            self.set_field(<double*>data(self.used_field))
        self.used_mask = self.mask
        self.clamp = <int8_t*>data(self.used_mask)
        return 0

    cdef int advance_in_slices(self, Run* run) except -1:
        """Whatever a signal handler does, it finds the chain between two sweeps."""
        cdef double sweep_ns = self.worst_sweep_ns()
        cdef bint long_sweeps = sweep_ns > 2 * limits.time_slice
        cdef int status
        if run.sweeps * sweep_ns < limits.brief and run.overlaps == NULL:
            while run.done < run.sweeps:
                check(self.advance(run, False))
        while run.done < run.sweeps:
            if long_sweeps and self.position == 0:
                self.sweep_start = self.snapshot()
            with nogil:
                status = self.advance(run, long_sweeps)
            try:
                check(status)
                PyErr_CheckSignals()
            except BaseException:
                self.restore(self.snapshot())
                raise
        return 0

    cdef int advance(self, Run* run, bint long_sweeps) noexcept nogil:
        """Sweep for about a time slice. A long sweep may pause, and none follows it."""
        cdef int status
        self.spent_ns = 0
        while run.done < run.sweeps and self.spent_ns <= limits.time_slice:
            status = self.sweep(run.temperatures[run.done * run.annealed], long_sweeps)
            if status != FINISHED:
                return status
            run.done += 1
            self.sweeps += 1
            if run.done % run.every == 0 and self.record(run) < 0:
                return -1
            if long_sweeps:
                break
        return 0

    cdef int record(self, Run* run) noexcept nogil:
        cdef Py_ssize_t row = run.done // run.every - 1, size = self.size, j, count
        cdef const int8_t* spins = self.spins
        cdef int8_t* state
        if run.energies != NULL:
            run.energies[row] = self.model.energy_of(
                self.tracker.energy(), spins, <double*>data(self.used_field))
        if run.states != NULL:
            state = run.states + row * size
            for j in range(size):
                state[j] = spins[j] > 0
        if run.overlaps != NULL:
            count = self.model.patterns.rows.count
            self.spent_ns += overlaps_ns(size, count)
            return write_overlaps(
                &self.model.patterns.rows, spins, size, run.overlaps + row * count)
        return 0
