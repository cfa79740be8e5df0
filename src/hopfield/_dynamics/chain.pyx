"""A simulation's Markov chain: sweeps at given temperatures, recorded as they run."""

cimport cython
cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int8_t, int64_t

from hopfield._bits cimport Patterns
from hopfield._dynamics.walker cimport FINISHED, SLICE, Walker
from hopfield._forms.form cimport BRIEF, Form, check, data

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
    cdef public int64_t sweeps
    cdef cnp.ndarray bias, field, mask

    def set_state(self, cnp.ndarray states):
        self.load(<int8_t*>data(states))

    def follow(self, Form form, double scale, cnp.ndarray bias, cnp.ndarray field,
               cnp.ndarray clamp, bint precise=False):
        """Take up whichever of these is new. None of them changes in place.

        `precise` sums afresh and in float64, for recording the energy.
        """
        cdef bint attach = form is not self.form or precise and form.noise != NULL
        if attach:
            self.attach(form, scale, precise)
        if attach or bias is not self.bias or field is not self.field:
            self.bias, self.field = bias, field
            self.set_offsets(<double*>data(bias), <double*>data(field))
        self.mask, self.clamp = clamp, <int8_t*>data(clamp)

    def step(self, double temperature):
        cdef Run run = Run(0, 1, 1, &temperature, False, NULL, NULL, NULL)
        self.drive(&run, None)
        return self.flips

    def run(self, int64_t sweeps, cnp.ndarray temperatures, int64_t every, Patterns patterns,
            cnp.ndarray energy=None, cnp.ndarray overlaps=None, cnp.ndarray state=None):
        cdef Run run = Run(0, sweeps, every, <double*>data(temperatures), temperatures.ndim == 1,
                           <double*>data(energy), <double*>data(overlaps), <int8_t*>data(state))
        self.drive(&run, patterns)

    cdef int drive(self, Run* run, Patterns patterns) except -1:
        """Ctrl-C leaves the chain as it was after a whole number of sweeps."""
        cdef bint long_sweeps = self.worst_sweep() > 2 * SLICE
        cdef int status
        if run.sweeps * self.worst_sweep() < BRIEF and run.overlaps == NULL:
            self.spent = 0
            return check(self.advance(run, patterns, False))
        while run.done < run.sweeps:
            if long_sweeps and self.position == 0:
                spins, random_state = self.spin_array.copy(), self.rng.bit_generator.state
            with nogil:
                self.spent = 0
                status = self.advance(run, patterns, long_sweeps)
            try:
                check(status)
                PyErr_CheckSignals()
            except BaseException:
                if self.position:
                    self.set_state(spins)
                    self.rng.bit_generator.state = random_state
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
                                 - self.along(self.bias) - self.along(self.field))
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
        cdef double total = 0
        cdef Py_ssize_t j
        if vector is not None:
            for j in range(self.size):
                total += self.spins[j] * (<const double*>cnp.PyArray_DATA(vector))[j]
        return total
