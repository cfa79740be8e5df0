"""A tie is within a few roundings of what is added up, and silent binary neurons add nothing."""

import math
from fractions import Fraction

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal

from hopfield import HopfieldNetwork, Simulation, random_patterns
from hopfield._system.tuning import limits
from hopfield.rules import Covariance

sparse = pytest.importorskip("scipy.sparse")
EPSILON = 2.0**-52
holds = pytest.mark.parametrize("hold", [np.array, sparse.csr_array])


def exact_sums(size, state, neurons, base=None, terms=(), activity=None):
    """Each neuron's sum in rational numbers, rounded once, and the absolute sum of its products."""
    s = [Fraction(x) for x in reference.values(state, neurons)]
    sums, masses = [Fraction(0)] * size, np.zeros(size)
    for j in range(size):
        products = [] if base is None else [s[i] * Fraction(base[i, j]) for i in range(size)]
        for pattern, strength in terms:
            x = [int(bit) - Fraction(activity) if activity else 2 * int(bit) - 1 for bit in pattern]
            products += [Fraction(strength) * s[i] * x[i] * x[j] for i in range(size) if i != j]
        sums[j], masses[j] = sum(products), sum(map(abs, products))
    return np.array(sums, float), masses


@pytest.mark.parametrize("kind", ["dense", "sparse", "terms", "matrix", "both", "covariance"])
@pytest.mark.parametrize("neurons", ["bipolar", "binary"])
def test_a_field_of_a_few_dozen_roundings_counts_and_one_of_none_does_not(kind, neurons, isa, rng):
    size, activity = 150, 0.25 if kind == "covariance" else None
    W = rng.normal(size=(size, size)) if kind in ("dense", "sparse", "both") else None
    terms = (
        []
        if kind in ("dense", "sparse")
        else list(zip(random_patterns(3, size, rng=rng), rng.random(3), strict=True))
    )
    if W is None:
        rule, storage = (
            Covariance(0.25) if activity else "hebb",
            "dense" if kind == "matrix" else "auto",
        )
        net = HopfieldNetwork(size, rule=rule, storage=storage, neurons=neurons, ties="keep")
    else:
        given = sparse.csr_array(W) if kind == "sparse" else W
        net = HopfieldNetwork.from_weights(given, neurons=neurons, ties="keep")
    for pattern, strength in terms:
        net.train(pattern, strength=strength)
    cue = random_patterns(1, size, rng=rng)[0]
    sums, masses = exact_sums(size, cue, neurons, W, terms, activity)
    for roundings in (0, 40, -40):
        net.bias = net.scale * (roundings * EPSILON * masses - sums)
        expected = np.full(size, roundings > 0) if roundings else cue
        assert_array_equal(np.sign(net.fields(cue)), np.sign(roundings))
        assert_array_equal(net.present(cue), expected)
        assert_array_equal(net.present([cue] * 40), [expected] * 40)
        one_free = ~np.eye(size, dtype=bool)
        assert_array_equal(
            net.recall([cue] * size, clamp=one_free, max_sweeps=1).state.diagonal(), expected
        )


@holds
def test_a_qubos_penalties_hide_no_cost(hold, isa):
    Q = np.triu(np.full((1000, 1000), 1e8 + 0.01), 1) - 0.01 * np.eye(1000)
    net, off = HopfieldNetwork.from_qubo(hold(Q)), np.zeros(1000)
    assert_array_equal(net.fields(off), 0.01)
    assert net.recall(off).state.sum() == 1
    assert_array_equal(net.recall([off] * 20).state.sum(1), 1)


@holds
@pytest.mark.parametrize("penalty", [1e11, 1e11 + 0.5, 1e15, 1e18])
def test_a_qubos_penalties_blur_no_energy(hold, penalty, isa):
    Q = np.triu(np.full((100, 100), penalty), 1) - 0.01 * np.eye(100)
    Q[0, 1] = 0.005
    net, state = HopfieldNetwork.from_qubo(hold(Q)), np.arange(100) < 2
    for states in (state, [state] * 30):
        sim = Simulation(net, states, rng=0)
        found = net.energy(states), sim.energy, sim.run(2, record="energy").energy[-1]
        assert_allclose(found, -0.015, 4 * EPSILON)


@pytest.mark.parametrize("handicap", [0, np.inf])
@pytest.mark.parametrize("whole", [False, True])
def test_tempering_ignores_penalties_that_are_never_paid(handicap, whole, monkeypatch, rng):
    monkeypatch.setattr(limits, "lanes_handicap", handicap)
    pairs, runs = np.arange(300), []
    costs = sparse.diags(-rng.uniform(0.01, 0.09, 300))
    if not whole:
        costs += sparse.diags(rng.uniform(0.01, 0.02, 298), 2)
    for penalty in (1e3, 1e9, 1e15):
        Q = costs + sparse.coo_array((np.full(150, penalty), (pairs[::2], pairs[1::2])), (300, 300))
        ladder, net = np.geomspace(0.02, 0.04, 6), HopfieldNetwork.from_qubo(Q)
        sim = Simulation(net, np.zeros((6, 300)), temperature=ladder, exchange=True, rng=0)
        runs.append(sim.run(150, record="state").state)
        assert 0.1 < sim.exchange_rate.mean() < 0.7
        assert_array_equal(runs[-1], runs[0])


@holds
def test_a_binary_networks_energy_is_as_fine_as_its_active_weights(hold, isa, rng):
    W = np.triu(rng.normal(size=(120, 120)) * 10.0 ** rng.integers(0, 14, (120, 120)), 1)
    W += W.T
    net, states = (
        HopfieldNetwork.from_weights(hold(W), neurons="binary"),
        rng.random((40, 120)) < 0.03,
    )
    for state, energy in zip(states, net.energy(states), strict=True):
        active = W[np.ix_(state, state)].ravel()
        assert abs(energy + math.fsum(active) / 2) <= 4 * EPSILON * np.abs(active).sum()


def test_a_large_silent_network_takes_linear_time(rng):
    """Every neuron is a close call. Quadratic time would be minutes."""
    net = HopfieldNetwork(1_000_000, neurons="binary")
    net.train(random_patterns(3, 1_000_000, rng=rng), strength=rng.random(3))
    assert not net.recall(np.zeros(1_000_000)).state.any()
    assert not net.fields(np.zeros(1_000_000)).any()
