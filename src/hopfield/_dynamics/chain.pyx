"""A simulation's Markov chain: sweeps at given temperatures, recorded as they run."""

cimport cython
cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int8_t, int64_t

from hopfield._bits cimport Patterns
from hopfield._calls cimport BRIEF, check, data
from hopfield._dynamics.walker cimport FINISHED, SLICE, Walker
from hopfield._forms.form cimport Form, signed_sum

import threading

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
    cdef cnp.ndarray used_bias, used_field, used_mask
    cdef object lock, sweep_start
    cdef bint running  # some thread is sweeping without the GIL

    def __cinit__(self):
        self.lock = threading.RLock()

    def set_state(self, cnp.ndarray states):
        with self.lock:
            self.load(<int8_t*>data(states))

    def snapshot(self):
        """The spins, the sweep count and the generator's state, as they were between two sweeps."""
        with self.lock:
            if self.position:  # only a signal handler can get here in mid-sweep
                return self.sweep_start
            return self.spin_array.copy(), self.sweeps, self.generator.state

    def restore(self, snapshot):
        spins, self.sweeps, self.generator.state = snapshot
        self.set_state(spins)

    def get_spins(self):
        with self.lock:
            return (self.sweep_start[0] if self.position else self.spin_array).copy()

    def step(self, Form form, double scale, cnp.ndarray bias):
        cdef double temperature = self.temperature
        cdef Run run = Run(0, 1, 1, &temperature, False, NULL, NULL, NULL)
        if form is self.form and not self.running and self.worst_sweep() < BRIEF:
            self.follow(form, scale, bias, False)  # the GIL is lock enough
            self.spent = 0
            check(self.advance(&run, None, False))
            return self.flips
        return self.drive(&run, form, scale, bias, None)[1]

    def run(self, Form form, double scale, cnp.ndarray bias, Patterns patterns, int64_t sweeps,
            cnp.ndarray temperatures, int64_t every, cnp.ndarray energy, cnp.ndarray overlaps,
            cnp.ndarray state):
        """Fill whichever of the last three are not None; return the sweep count afterwards."""
        cdef Run run = Run(0, sweeps, every, <double*>data(temperatures), temperatures.ndim == 1,
                           <double*>data(energy), <double*>data(overlaps), <int8_t*>data(state))
        return self.drive(&run, form, scale, bias, patterns)[0]

    cdef int follow(self, Form form, double scale, cnp.ndarray bias, bint precise) except -1:
        """Take up whatever is new. `precise` sums afresh and in float64, for the energy."""
        cdef bint attach = form is not self.form or precise and form.noise != NULL
        if attach:
            self.attach(form, scale, precise)
        if attach or bias is not self.used_bias or self.field is not self.used_field:
            self.used_bias, self.used_field = bias, self.field
            self.set_offsets(<double*>data(bias), <double*>data(self.used_field))
        self.used_mask = self.mask
        self.clamp = <int8_t*>data(self.used_mask)
        return 0

    cdef tuple drive(self, Run* run, Form form, double scale, cnp.ndarray bias, Patterns patterns):
        """Returns the sweep count and the last sweep's flips."""
        with self.lock:
            if self.running:
                raise RuntimeError("A signal handler can't advance the simulation it interrupted")
            try:
                self.running = True
                self.follow(form, scale, bias, run.energies != NULL)
                self.advance_in_slices(run, patterns)
            finally:
                self.running = False
            return self.sweeps, self.flips

    cdef int advance_in_slices(self, Run* run, Patterns patterns) except -1:
        """Whatever a signal handler does, it finds the chain between two sweeps."""
        cdef bint long_sweeps = self.worst_sweep() > 2 * SLICE
        cdef int status
        while run.done < run.sweeps:
            if long_sweeps and self.position == 0:
                self.sweep_start = self.snapshot()
            with nogil:
                self.spent = 0
                status = self.advance(run, patterns, long_sweeps)
            try:
                check(status)
                PyErr_CheckSignals()
            except BaseException:
                self.restore(self.snapshot())
                raise
        return 0

    cdef int advance(self, Run* run, Patterns patterns, bint long_sweeps) noexcept nogil:
        """Sweep for about a SLICE. A long sweep may pause, and is never followed by another."""
        cdef int status
        while run.done < run.sweeps and self.spent <= SLICE:
            status = self.sweep(run.temperatures[run.done * run.annealed], long_sweeps)
            if status != FINISHED:
                return status
            run.done += 1
            self.sweeps += 1
            if run.done % run.every == 0 and self.record(run, patterns) < 0:
                return -1
            if long_sweeps:
                break
        return 0

    cdef int record(self, Run* run, Patterns patterns) noexcept nogil:
        cdef Py_ssize_t row = run.done // run.every - 1, size = self.size, j, count
        cdef const int8_t* spins = self.spins
        cdef int8_t* state
        if run.energies != NULL:
            run.energies[row] = (-self.scale / 2 * self.cursor.quadratic()
                                 - self.along(self.used_bias) - self.along(self.used_field))
        if run.states != NULL:
            state = run.states + row * size
            for j in range(size):
                state[j] = spins[j] > 0
        if run.overlaps != NULL:
            count = patterns.rows.count
            self.spent += patterns.overlap_cost()
            return patterns.overlaps_into(spins, 1, 0, count, size, run.overlaps + row * count)
        return 0

    cdef double along(self, cnp.ndarray vector) noexcept nogil:
        if vector is None:
            return 0
        return signed_sum(<const double*>cnp.PyArray_DATA(vector), self.spins, self.size)
