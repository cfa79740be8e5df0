"""Estimates that settle most neurons must never change an answer."""

import numpy as np
import pytest
import reference
from helpers import trained, weights
from numpy.testing import assert_array_equal

from hopfield import HopfieldNetwork, Simulation, corrupt, random_patterns
from hopfield._system.tuning import limits
from hopfield.rules import Covariance

SIZE = 700


def as_matrix(net):
    return HopfieldNetwork.from_weights(
        weights(net), bias=net.bias, scale=net.scale, neurons=net.neurons, ties=net.ties
    )


def factored(kind, rng):
    """A network on bits, a state that it nearly holds, and a temperature with few flips."""
    if kind == "covariance":
        patterns = random_patterns(200, SIZE, activity=0.1, rng=rng)
        return trained(patterns, rule=Covariance(0.1)), patterns[0], 0.08
    patterns, net = random_patterns(690, SIZE, rng=rng), HopfieldNetwork(SIZE)
    if kind == "outlier":  # a pair of neurons that the first few rows do not show
        patterns[:, 3] = patterns[:, 5]
    strengths = {"whole": rng.integers(1, 9, 690), "real": rng.uniform(0.5, 1.5, 690)}.get(kind, 1)
    net.train(patterns, strength=strengths)
    if kind == "asymmetric":
        net.associate(patterns[:50], patterns[1:51], strength=0.3)
    return net, net.recall(patterns[0]).state, 0.1 * np.mean(strengths)


@pytest.mark.parametrize("kind", ["hebb", "outlier", "whole", "real", "asymmetric", "covariance"])
def test_a_sketch_changes_no_trajectory(kind, isa, threads, rng, monkeypatch):
    net, start, cold = factored(kind, rng)
    dense, before = as_matrix(net), net.nbytes
    monkeypatch.setattr(limits, "patience", 0)
    heats = np.repeat([cold, 30 * cold, cold, 0, 2 * cold], [60, 2, 60, 10, 60])
    for update in ("random", "sequential"):
        ours, theirs = (
            Simulation(each, start, update=update, rng=1).run(
                len(heats), temperature=heats, record="state"
            )
            for each in (net, dense)
        )
        assert_array_equal(ours.state, theirs.state)
    assert net.nbytes > before + SIZE**2
    cues = corrupt(np.tile(start, (3, 1)), 0.02, rng=rng)
    assert_array_equal(net.recall(cues).state, dense.recall(cues).state)


def test_only_long_cold_runs_build_a_sketch(rng):
    net, start, cold = factored("hebb", rng)
    Simulation(net, start, temperature=cold, rng=0).run(5)
    Simulation(net, start, temperature=5, rng=0).run(3000)
    assert net.nbytes < SIZE**2
    Simulation(net, start, temperature=cold, rng=0).run(3000)
    assert net.nbytes > SIZE**2


def test_a_few_patterns_build_no_sketch(rng, monkeypatch):
    net = HopfieldNetwork(SIZE)
    net.train(random_patterns(3, SIZE, rng=rng), strength=0.5)
    monkeypatch.setattr(limits, "patience", 0)
    Simulation(net, net.patterns[0], temperature=0.15, rng=0).run(50)
    assert net.nbytes < SIZE**2 / 10


def test_a_run_goes_on_without_memory_for_a_sketch(rng, monkeypatch):
    net, start, cold = factored("hebb", rng)
    expected = Simulation(as_matrix(net), start, temperature=cold, rng=0).run(20, record="state")
    monkeypatch.setattr(limits, "patience", 0)
    monkeypatch.setattr("hopfield._system.machine.usable_memory", lambda: SIZE**2 // 2)
    found = Simulation(net, start, temperature=cold, rng=0).run(20, record="state")
    assert_array_equal(found.state, expected.state)
    assert net.nbytes < SIZE**2


@pytest.mark.parametrize("strength", [3, 0.37, 1e-200, 1e200])
@pytest.mark.parametrize("ties", ["off", "keep"])
@pytest.mark.parametrize("kind", ["own", "sequence", "alike"])
def test_rounded_weights_change_no_step(kind, ties, strength, isa, threads, rng):
    net, patterns = HopfieldNetwork(1100, ties=ties), random_patterns(45, 1100, rng=rng)
    if kind == "alike":  # whose crosstalk is far larger than chance would give
        patterns[1:] = corrupt(np.tile(patterns[1], (44, 1)), 0.05, rng=rng)
    targets = np.roll(patterns, 1, 0) if kind == "sequence" else patterns
    net.associate(patterns, targets, strength=strength * rng.integers(1, 4, 45))
    cues = np.vstack([corrupt(patterns, noise, rng=rng) for noise in (0, 0.25, 0.4, 0.5)])
    sums = reference.spins(cues) @ weights(net)
    for bias in (0, 0.002, 0.3):
        net.bias = strength * rng.uniform(-bias, bias, 1100)
        fields = net.scale * sums + net.bias
        tied = np.abs(fields) < 1e-9 * strength
        expected = np.where(tied, cues & (ties == "keep"), fields > 0)
        assert_array_equal(net.present(cues), expected)
        assert_array_equal(net.present(cues[60]), expected[60])


def test_faint_patterns_decide_what_the_strong_leave_tied(isa, rng):
    net, faint = HopfieldNetwork(200), random_patterns(300, 200, rng=rng)
    strong = random_patterns(2, 200, rng=rng)
    net.train(faint, strength=1e-10)
    net.train(strong)
    cues = random_patterns(300, 200, rng=rng)
    ties = reference.spins(cues) @ reference.hebb(strong) == 0
    assert ties.sum() > 100
    assert_array_equal(net.present(cues)[ties], trained(faint).present(cues)[ties])


@pytest.mark.parametrize("active", [0.05, 0.5, 0.95])
@pytest.mark.parametrize("kind", ["small", "large", "real", "uneven", "symmetric"])
def test_sums_from_the_outputs_change_no_answer(kind, active, isa, threads, rng):
    sparse = pytest.importorskip("scipy.sparse")
    W = rng.integers(-2, 3, (SIZE, SIZE)) * (rng.random((SIZE, SIZE)) < 0.3) * 1.0
    if kind in ("large", "uneven"):  # beside which the other weights round to nothing
        W[0, 1] = 2.0**24
    if kind in ("real", "uneven", "symmetric"):
        W[:, :: 2 if kind == "uneven" else 1] *= 0.1
    if kind == "real":
        W[0, 1] = 1e5
    if kind == "symmetric":
        W += W.T
    net, dense = (
        HopfieldNetwork.from_weights(given, neurons="binary", ties="keep")
        for given in (sparse.csr_array(W), W)
    )
    cues = rng.random((12, SIZE)) < active
    for cue in cues:
        assert_array_equal(net.present(cue), dense.present(cue))
    assert_array_equal(*(each.recall(cues[0], max_sweeps=4).state for each in (net, dense)))
    sims = [Simulation(each, cues[1], temperature=1, rng=0) for each in (net, dense)]
    assert_array_equal(*(sim.run(5, record="state").state for sim in sims))


def test_connections_count_more_patterns_than_16_bits_hold(isa, rng):
    patterns = np.tile([True, False, True, False, False, True], (70_000, 1))
    patterns[:500] = random_patterns(500, 6, rng=rng)
    net = trained(patterns, connections=np.ones((6, 6)))
    spins = reference.spins(patterns)
    assert_array_equal(net.getMatrix(), spins.T @ spins - 70_000 * np.eye(6))
