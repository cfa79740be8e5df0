import copy
import itertools
import pickle

import numpy as np
import pytest
import reference
from helpers import KINDS, bits, network, trained, weights
from numpy.testing import assert_allclose, assert_array_equal

from hopfield import HopfieldException, HopfieldNetwork, Simulation, corrupt, random_patterns
from hopfield._kernels import dispatch

EVERYTHING = ("energy", "overlaps", "state")
SYMMETRIC = [kind for kind in KINDS if kind != "asymmetric"]


def simulation(net, **options):
    return Simulation(net, random_patterns(1, net.size, rng=1)[0], rng=2, **options)


@pytest.mark.parametrize("dynamics", ["glauber", "metropolis"])
@pytest.mark.parametrize("update", ["random", "sequential"])
def test_states_follow_the_boltzmann_distribution(dynamics, update, rng):
    net, field = network("real", 6, 0, rng), rng.normal(0, 0.3, 6)
    net.bias = rng.normal(0, 0.3, 6)
    sim = simulation(net, temperature=0.9, dynamics=dynamics, update=update, field=field)
    visited = sim.run(400_000, record="state").state @ 2 ** np.arange(5, -1, -1)
    states = list(itertools.product([0, 1], repeat=6))
    exact = np.exp(-reference.energy(weights(net), states, net.bias + field, net.scale) / 0.9)
    assert np.abs(np.bincount(visited, minlength=64) / 400_000 - exact / exact.sum()).sum() < 0.02


@pytest.mark.parametrize("dynamics", ["glauber", "metropolis"])
@pytest.mark.parametrize("cost", [0.003, 1.0, 7.0])
def test_flip_probabilities_are_exact_in_the_tails(dynamics, cost):
    size = 4_000_000
    sim = Simulation(
        HopfieldNetwork(size), np.ones(size, bool), temperature=2, dynamics=dynamics,
        update="sync", field=cost, rng=0,
    )  # fmt: skip
    p = 1 / (1 + np.exp(cost)) if dynamics == "glauber" else np.exp(-cost)
    assert abs(sim.step() - p * size) < 4 * np.sqrt(size * p * (1 - p))


@pytest.mark.parametrize("size", [4, 600, 33_000])
def test_random_order_is_a_uniform_permutation(size):
    net = trained(np.ones(size, bool))
    # Two free neurons that differ: the first visited copies the other.
    state, clamp = np.arange(size) % 2 == 0, np.arange(size) < size - 2
    sim, wins = Simulation(net, state, clamp=clamp, rng=0), 0
    for _ in range(600):
        sim.state = state
        assert sim.step() == 1
        wins += sim.state[-1]
    assert 250 < wins < 350


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("update", ["sequential", "sync"])
def test_zero_temperature_equals_a_literal_loop(kind, update, isa, rng):
    net = network(kind, 45, 6, rng)
    sim = simulation(net, update=update, dynamics="metropolis")
    for step in range(12):
        field = rng.normal(0, 0.5, 45) * (step % 3)
        sim.field, sim.clamp, before = field if step % 3 else None, rng.random(45) < 0.2, sim.state
        flips = sim.step()
        expected = reference.sweep(weights(net), before, update, field, net.scale, sim.clamp)
        assert_array_equal(sim.state, expected, strict=True)
        assert flips == (expected != before).sum()


@pytest.mark.parametrize("kind", SYMMETRIC)
def test_energy_never_rises_at_zero_temperature(kind, rng):
    net = network(kind, 150, 30, rng)
    sim = simulation(net, field=rng.normal(0, 0.1, 150))
    start = sim.energy
    energy = sim.run(15, record="energy").energy
    assert energy[0] < start
    assert (np.diff(energy) <= 1e-9).all()


@pytest.mark.parametrize("kind", SYMMETRIC)
@pytest.mark.parametrize("update", ["random", "sync"])
def test_the_trace_records_what_the_attributes_read(kind, update, isa, rng):
    net = network(kind, 70, 9, rng)
    net.bias = rng.normal(0, 0.1, 70)
    sim = simulation(net, temperature=0.8, field=0.05, update=update)
    twin = copy.deepcopy(sim)
    trace = sim.run(10, record=EVERYTHING, every=3)
    assert trace.sweeps.tolist() == [3, 6, 9]
    for row in range(3):
        twin.run(3)
        assert_array_equal(trace.state[row], twin.state, strict=True)
        assert_array_equal(trace.overlaps[row], twin.overlaps)
        expected = reference.energy(weights(net), twin.state, net.bias + 0.05, net.scale)
        assert_allclose([trace.energy[row], twin.energy], expected, atol=1e-9)
    assert sim.sweeps == 10
    assert sim.spins.dtype == np.int8


@pytest.mark.parametrize("rule", ["hebb", "projection"])
@pytest.mark.parametrize("temperature", [0.15, 0.4, 1.5])
def test_a_seed_gives_one_trajectory_in_every_form(rule, temperature, isa, rng):
    patterns = random_patterns(12, 700, rng=rng)
    nets = [trained(patterns, rule=rule, storage=storage) for storage in ("auto", "dense")]
    nets.append(HopfieldNetwork.from_weights(weights(nets[0]) * nets[0].scale))
    traces = []
    for net in nets:
        sim = Simulation(net, corrupt(patterns[0], 0.1, rng=0), temperature=temperature, rng=5)
        traces.append(sim.run(150, record="state").state)
        dispatch.select("baseline")
    assert_array_equal(traces[0], traces[1])
    assert_array_equal(traces[0], traces[2])


@pytest.mark.parametrize("kind", KINDS)
def test_runs_split_and_pickles_continue_bit_for_bit(kind, rng):
    sim = simulation(network(kind, 90, 12, rng), temperature=0.7, field=0.1)
    whole = copy.deepcopy(sim)
    sim.run(7)
    sim.step()
    twin = pickle.loads(pickle.dumps(sim))
    record = EVERYTHING[kind == "asymmetric" :]
    first, second = sim.run(12, record=record), twin.run(12, record=record)
    for name in (*record, "sweeps"):
        assert_array_equal(getattr(first, name), getattr(second, name))
    whole.run(20)
    assert_array_equal(whole.state, sim.state)


def test_a_schedule_applies_to_one_call(rng):
    sim = simulation(network("hebb", 80, 4, rng), temperature=0.3)
    twin, schedule = copy.deepcopy(sim), np.linspace(2, 0, 9)
    sim.run(9, temperature=schedule)
    for twin.temperature in schedule:
        twin.step()
    assert_array_equal(sim.state, twin.state)
    assert sim.temperature == 0.3


def test_the_next_step_sees_training_edits_and_bias():
    net = HopfieldNetwork(4)
    sim = Simulation(net, bits("0001"), update="sequential")
    changes = [
        (lambda: net.train(bits("0101")), "0101"),
        (lambda: net.getMatrix().set(0, 0, -9), "1101"),
        (net.clear, "0000"),
        (lambda: setattr(net, "bias", 1), "1111"),
    ]
    for change, expected in changes:
        change()
        sim.step()
        assert_array_equal(sim.state, bits(expected))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("temperature", -1.0),
        ("temperature", np.nan),
        ("temperature", [1, 2]),
        ("field", np.array([0, 0, np.inf, 0])),
        ("field", [1, 2]),
        ("clamp", [True]),
        ("state", [0, 1, 2, 3]),
        ("state", np.ones((2, 4))),
    ],
)
def test_a_refused_setting_changes_nothing(name, value):
    sim = Simulation(HopfieldNetwork(4), bits("0101"), temperature=1, field=2, clamp=bits("1000"))
    before = getattr(sim, name)
    with pytest.raises(HopfieldException, match="pattern|state" if name == "state" else name):
        setattr(sim, name, value)
    assert_array_equal(getattr(sim, name), before)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"temperature": [1, 1]}, "one a sweep"),
        ({"temperature": [1, 1, -1]}, "0 or above"),
        ({"record": ["spins"]}, "'energy', 'overlaps', 'state'"),
        ({"record": "energy"}, "Asymmetric"),
        ({"every": 0}, "every"),
    ],
)
def test_a_refused_run_changes_nothing(options, cause, rng):
    sim = simulation(network("asymmetric", 5, 0, rng))
    with pytest.raises(HopfieldException, match=cause):
        sim.run(3, **options)
    assert sim.sweeps == 0
