"""Metropolis leaves a free flip to a coin, which makes it ergodic in every order of visits."""

import numpy as np
import pytest
from helpers import lattice, weights
from numpy.testing import assert_array_equal

from hopfield import HopfieldNetwork, Simulation, random_patterns
from hopfield._system.tuning import limits


def ring(size, weight=1):
    return weight * (np.roll(np.eye(size), 1, 0) + np.roll(np.eye(size), -1, 0))


def metropolis(net, start, **options):
    return Simulation(net, start, dynamics="metropolis", rng=0, **options)


@pytest.fixture(params=["one state", "in lanes", "one by one"])
def copies(request, monkeypatch):
    """Turns a state into a simulation's start."""
    monkeypatch.setattr(limits, "lanes_handicap", 0 if request.param == "in lanes" else np.inf)
    return lambda state: state if request.param == "one state" else np.tile(state, (3, 1))


@pytest.mark.parametrize("weight", [1, 0.1])
def test_a_ring_of_four_in_sequence(weight, copies, isa):
    net = HopfieldNetwork.from_weights(ring(4, weight), scale=1 / weight)
    sim = metropolis(net, copies(np.ones(4)), temperature=2, update="sequential")
    assert sim.run(60_000, record="energy").energy.mean() == pytest.approx(-2.145, abs=0.04)


def test_a_ring_of_a_hundred_in_sequence(copies):
    net, start = HopfieldNetwork.from_weights(ring(100)), random_patterns(1, 100, rng=0)[0]
    sim = metropolis(net, copies(start), temperature=1, update="sequential")
    energies = sim.run(5000, record="energy").energy[500:]
    assert energies.mean() / 100 == pytest.approx(-np.tanh(1), abs=0.01)


@pytest.mark.parametrize("update", ["random", "sequential", "sync"])
@pytest.mark.parametrize("temperature", [0, 5e-324, 1, np.inf])
def test_uncoupled_neurons_agree_half_of_the_time(update, temperature, copies, isa):
    net = HopfieldNetwork.from_weights(np.zeros((2, 2)))
    sim = metropolis(net, copies(np.ones(2)), temperature=temperature, update=update)
    states = sim.run(4000, record="state").state
    assert (states[..., 0] == states[..., 1]).mean() == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize("weight", [1, 1e280])
@pytest.mark.parametrize(("temperature", "share"), [(np.inf, 0.5), (1e300, 1)])
def test_only_infinity_leaves_every_flip_to_a_coin(temperature, share, weight, copies, isa):
    net = HopfieldNetwork.from_weights(lattice(60) * weight, bias=0.5 * weight)
    flips = metropolis(net, copies(np.ones(3600)), temperature=temperature).step()
    assert np.mean(flips) / 3600 == pytest.approx(share, abs=0.03)


@pytest.mark.parametrize("kind", ["ones", "tenths", "whole bias", "half bias", "qubo"])
def test_lanes_and_walkers_toss_the_same_coins(kind, isa, monkeypatch, rng):
    W, ends = lattice(12), []
    net = HopfieldNetwork.from_weights(W * (0.1 if kind == "tenths" else 1))
    if kind.endswith("bias"):
        net.bias = rng.integers(-4, 5, 144) / (1 if kind == "whole bias" else 2)
    if kind == "qubo":
        net = HopfieldNetwork.from_qubo(weights(net) - 4 * np.eye(144))
    for handicap in (0, np.inf):
        monkeypatch.setattr(limits, "lanes_handicap", handicap)
        ladder = [0, 1e-9, 0.2, 1, 2.3, 50, 1e9, np.inf]
        sim = metropolis(net, random_patterns(8, 144, rng=1), temperature=ladder)
        ends.append(sim.run(30, record="state").state)
    assert_array_equal(*ends)
