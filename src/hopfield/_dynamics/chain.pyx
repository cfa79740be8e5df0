"""A simulation's Markov chain: sweeps at given temperatures, recorded as they run."""

cimport cython
cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int64_t, int8_t

from hopfield._dynamics.recorder cimport Recorder
from hopfield._dynamics.walker cimport FINISHED, Walker
from hopfield._model.model cimport Model
from hopfield._system.buffers cimport check, data
from hopfield._system.threads cimport Lock
from hopfield._system.tuning cimport limits, overlaps_ns

cnp.import_array()

cdef struct Run:
    int64_t done, sweeps
    const double* temperatures
    bint annealed  # one temperature a sweep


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
        with self.lock:
            self.load(<int8_t*>data(states))

    def snapshot(self):
        """The spins, the sweep count and the generator's state, as they were between two sweeps."""
        with self.lock:
            if self.position:  # only a signal handler can get here in mid-sweep
                return self.sweep_start
            return self.spin_array.copy(), self.sweeps, self.generator.state

    def checkpoint(self):
        """A snapshot, and the settings of the same moment."""
        with self.lock:
            settings = self.temperature, self.field, self.mask
            return self.snapshot(), settings

    def restore(self, snapshot):
        spins, self.sweeps, self.generator.state = snapshot
        self.set_state(spins)

    def get_state(self):
        with self.lock:
            return (self.sweep_start[0] if self.position else self.spin_array) > 0

    def energy(self, Model model):
        model.require_energy()
        with self.lock:
            if self.running:  # a signal handler is asking
                return model.energy(self.get_state(), self.field)
            self.take_up(model, True, False)
            return self.energy_now()

    cdef double energy_now(self) noexcept nogil:
        return self.model.energy_of(self.coupling(), self.spins, <double*>data(self.used_field))

    def step(self, Model model):
        cdef double temperature = self.temperature
        cdef Run run = Run(0, 1, &temperature, False)
        if model is self.model and not self.lock.users and self.worst_sweep_ns() < limits.brief:
            self.drive(&run, model, None, None)  # the GIL is lock enough
            return self.flips
        with self.lock:
            self.drive(&run, model, None, None)
            return self.flips

    def run(self, Model model, int64_t sweeps, cnp.ndarray temperatures, Recorder recorder, report):
        """Returns the sweep count afterwards. `report`, unless None, hears the sweeps done."""
        cdef Run run = Run(0, sweeps, <double*>data(temperatures), temperatures.ndim == 1)
        with self.lock:
            self.drive(&run, model, recorder, report)
            return self.sweeps

    cdef int drive(self, Run* run, Model model, Recorder recorder, report) except -1:
        cdef bint energy_wanted = recorder is not None and recorder.energy is not None
        if self.running:
            raise RuntimeError("The simulation is in mid-call: neither a signal handler nor a "
                               "child forked meanwhile can advance it")
        try:
            self.running = True
            self.take_up(model, energy_wanted, energy_wanted)
            self.advance_in_slices(run, recorder, report)
        finally:
            self.running = False
        return 0

    cdef int take_up(self, Model model, bint energy_wanted, bint afresh) except -1:
        """Whatever is new."""
        if self.follow(model, energy_wanted, afresh) or self.field is not self.used_field:
            self.used_field = self.field
            self.set_field(<double*>data(self.used_field))
        self.used_mask = self.mask
        self.clamp = <int8_t*>data(self.used_mask)
        return 0

    cdef int advance_in_slices(self, Run* run, Recorder recorder, report) except -1:
        """Whatever a signal handler does, it finds the chain between two sweeps."""
        cdef double sweep_ns = self.worst_sweep_ns()
        cdef bint long_sweeps = (sweep_ns > 2 * limits.time_slice
                                 or self.size * self.close_call_ns > 8 * limits.time_slice)
        cdef int status
        if run.sweeps * sweep_ns < limits.brief and recorder is None:
            while run.done < run.sweeps:
                check(self.advance(run, None, False))
        while run.done < run.sweeps:
            if long_sweeps and self.position == 0:
                self.sweep_start = self.snapshot()
            with nogil:
                status = self.advance(run, recorder, long_sweeps)
            try:
                check(status)
                if report is not None:
                    report(run.done)
                PyErr_CheckSignals()
                self.tracker.improve()
            except BaseException:
                self.restore(self.snapshot())
                raise
        return 0

    cdef int advance(self, Run* run, Recorder recorder, bint long_sweeps) noexcept nogil:
        """Sweep for about a time slice. A long sweep may pause, and none follows it."""
        cdef int status
        self.spent_ns = 0
        while run.done < run.sweeps and self.spent_ns <= limits.time_slice:
            status = self.sweep(run.temperatures[run.done * run.annealed], long_sweeps)
            if status != FINISHED:
                return status
            run.done += 1
            self.sweeps += 1
            if recorder is not None and recorder.due(run.done):
                self.spent_ns += overlaps_ns(self.size, self.model.patterns.rows.count)
                if recorder.record(run.done, 0, self.model, self.spins,
                                   0 if recorder.energy is None else self.energy_now()) < 0:
                    return -1
            if long_sweeps:
                break
        return 0
