"""A simulation's replicas.

They are a frozen snapshot, which a runner takes up and replaces about once a time slice. So whoever
reads them, and whatever interrupts the runner, they stand after a whole number of sweeps.
"""

cimport cython
cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int64_t

from hopfield._dynamics.recorder cimport Recorder
from hopfield._dynamics.runner cimport Runner
from hopfield._model.model cimport Model
from hopfield._storage.lanes cimport lane_width, worth_lanes
from hopfield._storage.tracker cimport Tracker
from hopfield._system.threads cimport Lock
from hopfield._system.tuning cimport limits, one_visit_ns, overlaps_ns

import numpy as np

from hopfield._dynamics.runner import Snapshot, by_row

cnp.import_array()


@cython.final
cdef class Ensemble:
    cdef public object temperature  # a float, or one a replica
    cdef public cnp.ndarray field, mask  # replaced, never changed in place
    cdef Py_ssize_t size, replicas
    cdef str update, dynamics
    cdef bint exchange
    cdef object snapshot
    cdef object latest_flips  # by the rows that the replicas had in that sweep
    cdef Runner runner  # at the snapshot; None while it is at work
    cdef double flip_rate, exact_ns, flip_ns
    cdef Lock lock

    def __init__(self, Py_ssize_t size, Py_ssize_t replicas, str update, str dynamics,
                 bint exchange, seed):
        self.size, self.replicas, self.lock, self.flip_rate = size, replicas, Lock(), 0.1
        self.update, self.dynamics, self.exchange = update, dynamics, exchange
        generator = np.random.SFC64(seed)
        noise = generator.random_raw((replicas, 3)).astype(np.uint32)
        swaps = np.zeros((replicas - 1, 2), np.int64)
        self.snapshot = Snapshot(
            None, noise, np.arange(replicas, dtype=np.int64), swaps, 0, generator.state)

    @property
    def sweeps(self):
        return self.snapshot.sweeps

    @property
    def exchange_rate(self):
        swaps = self.snapshot.swaps
        return swaps[:, 1] / np.maximum(swaps[:, 0], 1)

    def get_state(self):
        snapshot = self.snapshot
        return by_row(snapshot.states, snapshot.rows)

    def set_state(self, cnp.ndarray states):
        with self.lock:
            runner, self.runner = self.runner, None
            by_slot = (states.view(np.int8) > 0)[self.snapshot.rows]
            self.snapshot = self.snapshot._replace(states=by_slot)
            if runner is not None:
                runner.load(self.snapshot)
                self.runner = runner

    def checkpoint(self):
        return tuple(self.snapshot), (self.temperature, self.field, self.mask)

    def restore(self, fields):
        states, noise, *rest = fields
        self.snapshot = Snapshot(np.array(states, order="C"), np.array(noise, order="C"), *rest)

    cdef Runner runner_for(self, Model model, cnp.ndarray field, cnp.ndarray mask,
                           bint energy_wanted, bint afresh):
        """Takes the runner out, or makes the one that suits the model and the latest flip rate."""
        cdef Runner runner = self.runner
        cdef Tracker tracker
        self.runner = None
        model.prepare()
        if self.exchange:
            model.require_energy()
        if runner is None or runner.model.storage is not model.storage:
            runner, tracker = None, model.storage.tracker(self.update != "sync", False)
            self.exact_ns, self.flip_ns = tracker.exact_ns, tracker.flip_ns
        # Changing over costs about a sweep, so the present way is favoured.
        cdef double rate = self.flip_rate * (
            1 if runner is None else 1.5 if runner.in_lanes else 0.7)
        cdef bint in_lanes = (field is None or field.ndim == 1) and worth_lanes(
            model.storage.lanes_ns(self.update == "sync"),
            one_visit_ns(self.exact_ns, self.flip_ns, rate), lane_width(self.replicas))
        if runner is None or runner.in_lanes != in_lanes:
            runner = Runner(
                model, self.snapshot, self.update, self.dynamics, self.exchange, in_lanes)
        runner.set_up(model, field, mask, energy_wanted, afresh)
        return runner

    def energy(self, Model model):
        model.require_energy()
        with self.lock:
            start = self.snapshot
            runner = self.runner_for(model, self.field, self.mask, True, False)
            energies = runner.all_energies()
            self.runner = runner if self.snapshot is start else None
            return energies

    def step(self, Model model):
        with self.lock:
            self.run(model, 1, np.array(self.temperature), Recorder(model, (), 1, 1, (), ()), None)
            return self.latest_flips

    def run(self, Model model, int64_t sweeps, cnp.ndarray temperatures, Recorder recorder, report):
        """`temperatures` broadcasts to (sweeps, R). Returns the sweep count afterwards."""
        cdef int64_t done = 0, count = 1
        cdef Runner runner
        cdef bint energy_wanted = recorder.energy is not None
        temperatures = np.broadcast_to(temperatures, (sweeps, self.replicas))
        cdef double extra_ns = 200 + self.replicas * (  # a sweep's, to measure the states
            self.size * (self.exchange or recorder.every > 0)
            + overlaps_ns(self.size, len(model.patterns)) * (recorder.overlaps is not None))
        with self.lock:
            field, mask = self.field, self.mask  # another thread may set them meanwhile
            while done < sweeps:
                start = self.snapshot
                runner = self.runner_for(
                    model, field, mask, energy_wanted, energy_wanted and done == 0)
                runner.recorder, runner.temperatures, runner.done = recorder, temperatures, done
                # The first round is short, to learn the flip rate.
                count = <int64_t>max(1, min(16.0 * count if done else 2, sweeps - done,
                                            4 * limits.time_slice / (runner.sweep_ns + extra_ns)))
                runner.advance(count)
                snapshot, runner.recorder = runner.snapshot(), None
                if self.snapshot is not start:
                    raise RuntimeError("A signal handler changed the simulation it interrupted")
                self.snapshot, self.runner = snapshot, runner
                self.latest_flips = by_row(runner.flips, start.rows)
                self.flip_rate = runner.flips.sum() / <double>(self.replicas * self.size)
                done += count
                if report is not None:
                    report(done)
                PyErr_CheckSignals()
            return self.snapshot.sweeps
