"""Seeded random sequences of calls, against a model that replays the network's history."""

import copy
import pickle

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal

from hopfield import HopfieldNetwork, Simulation, random_patterns
from hopfield.rules import Exponential, Polynomial


class Model:
    def __init__(self, size, rule):
        self.size, self.rule, self.history, self.bias = size, rule, [], 0

    @property
    def patterns(self):
        rows = [event[1] for event in self.history if event[0] == "train"]
        return np.array(rows, bool).reshape(-1, self.size)

    @property
    def W(self):
        W = np.zeros((self.size, self.size))
        if self.rule != "hebb":
            return reference.WEIGHTS[self.rule](self.patterns) if self.history else W
        for kind, where, *value in self.history:
            if kind == "train":
                W += reference.hebb([where])
            else:
                W[where] = value[0] + (W[where] if kind == "add" else 0)
        return W

    def forget(self, pattern):
        matches = [e[0] == "train" and (e[1] == pattern).all() for e in self.history]
        del self.history[np.flatnonzero(matches)[-1]]


NONLINEAR = [Polynomial(3), Polynomial(9, True), Exponential(2), Exponential()]
COLD = {"update": "sequential", "dynamics": "metropolis"}
ACTIONS = ["train", "forget", "edit", "clear", "bias", "present", "recall", "step", "copy", "look"]


@pytest.mark.parametrize("seed", range(32))
def test_random_call_sequences(seed, isa, tmp_path):
    rng = np.random.default_rng(seed)
    size, rule = rng.choice([3, 12, 33, 70]), ["hebb", "hebb", "storkey", "projection"][seed % 4]
    if seed >= 24:
        size, rule = 12, NONLINEAR[seed % 4]
    has_matrix = seed < 24
    ties = rng.choice(["off", "on", "keep"])
    neurons = rng.choice(["bipolar", "binary"]) if rule == "hebb" else "bipolar"
    storage = rng.choice(["auto", "dense"]) if has_matrix else "auto"
    net = HopfieldNetwork(size, rule=rule, storage=storage, ties=ties, neurons=neurons)
    model, sim = Model(size, rule), Simulation(net, np.ones(size), rng=seed, **COLD)
    pool = random_patterns(10, size, rng=rng)
    for action in rng.choice(ACTIONS, 120, p=np.array([4, 2, 2, 0.5, 0.5, 3, 2, 3, 2, 1]) / 20):
        cue = random_patterns(1, size, rng=rng)[0]
        if has_matrix:
            plain = reference.Network(model.W, model.bias, net.scale, ties, neurons)
        else:
            plain = reference.Nonlinear(model.patterns, model.bias, ties=ties, rule=rule)
        if action == "train":
            batch = pool[rng.integers(10, size=rng.choice([1, 1, 3, 60 if rule == "hebb" else 2]))]
            net.train(batch)
            model.history += [("train", pattern) for pattern in batch]
        elif action == "forget" and net.n_patterns:
            pattern = rng.choice(model.patterns)
            net.forget(pattern)
            model.forget(pattern)
        elif action == "edit" and rule == "hebb" and seed % 8 < 4:
            kind, where = rng.choice(["set", "add"]), tuple(rng.integers(size, size=2))
            value = rng.choice([0, -3, 0.25, 5000, 2.0**25])
            getattr(net.getMatrix(), kind)(*where, value)
            model.history.append((kind, where, value))
        elif action == "clear":
            (net.getMatrix() if has_matrix and rng.random() < 0.5 else net).clear()
            model.history.clear()
        elif action == "bias":
            net.bias = model.bias = rng.normal(0, 0.2, size) * rng.integers(2)
        elif action == "present":
            assert_array_equal(net.present(cue), plain.present(cue))
            if net.n_patterns:
                assert net.nearest(cue) == (model.patterns == cue).sum(1).argmax()
        elif action == "recall":
            update = rng.choice(["sequential", "sync"])
            options = {
                "known": rng.random(size) < 0.7 if rng.integers(2) else None,
                "max_sweeps": 5,
            }
            expected = plain.recall(cue, update, **options)[0]
            picture = net.recall(255 * cue.reshape(-1, 1), update=update, **options).state
            assert_array_equal(picture, expected.reshape(-1, 1), strict=True)
        elif action == "step":
            before = sim.state
            sim.step()
            assert_array_equal(sim.state, plain.cold_sweep(before, "sequential", sim.state))
        elif action == "copy":
            net.save(tmp_path / "net")
            clones = copy.copy(net), pickle.loads(pickle.dumps(net)), net.load(tmp_path / "net")
            net.train(cue)  # must not reach the clones
            net = clones[rng.integers(3)]
            sim = Simulation(net, cue, rng=seed, **COLD)
        else:
            assert_allclose(net.fields(cue), plain.fields(cue), 1e-9, 1e-9)
            if has_matrix:
                assert_allclose(net.getMatrix(), model.W, 1e-10, 1e-10)
            assert_array_equal(net.patterns, model.patterns)
