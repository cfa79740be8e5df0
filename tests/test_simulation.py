import collections
import copy
import itertools
import pickle

import numpy as np
import pytest
from helpers import (
    KINDS,
    SETTINGS,
    all_states,
    bits,
    distance_from_boltzmann,
    network,
    trained,
    weights,
)
from numpy.testing import assert_allclose, assert_array_equal
from reference import Network

from hopfield import HopfieldException, HopfieldNetwork, Simulation, corrupt, random_patterns
from hopfield._kernels import dispatch

EVERYTHING = ("energy", "overlaps", "state")
SYMMETRIC = [kind for kind in KINDS if kind != "asymmetric"]


def simulation(net, **options):
    return Simulation(net, random_patterns(1, net.size, rng=1)[0], rng=2, **options)


@pytest.mark.parametrize("dynamics", ["glauber", "metropolis"])
@pytest.mark.parametrize("update", ["random", "sequential"])
@pytest.mark.parametrize("neurons", ["bipolar", "binary"])
@pytest.mark.parametrize("diagonal", [0, 3])
def test_states_follow_the_boltzmann_distribution(dynamics, update, neurons, diagonal, rng):
    W = weights(network("real", 6, 0, rng)) + diagonal * np.diag(rng.normal(size=6))
    net = HopfieldNetwork.from_weights(W, bias=rng.normal(0, 0.3, 6), scale=0.4, neurons=neurons)
    field = rng.normal(0, 0.3, 6)
    sim = simulation(net, temperature=0.9, dynamics=dynamics, update=update, field=field)
    energies = Network(W, net.bias + field, 0.4, neurons=neurons).energy(all_states(6))
    assert distance_from_boltzmann(sim.run(400_000, record="state").state, energies, 0.9) < 0.01


def test_a_diagonal_does_not_pull():
    sim = simulation(HopfieldNetwork.from_weights([[2, 1], [1, 2]]), temperature=2)
    states = sim.run(100_000, record="state").state
    assert (states[:, 0] == states[:, 1]).mean() == pytest.approx(0.731, abs=0.01)


def test_a_field_brings_self_coupling_back():
    net = HopfieldNetwork.from_weights([[5, -1], [-1, 5]])
    sim = Simulation(net, bits("11"))
    sim.field = net.scale * net.getMatrix().diagonal() * sim.spins
    assert sim.step() == 0
    sim.field = None
    assert sim.step() == 1


@pytest.mark.parametrize("weight", [1, 0.1])
@pytest.mark.parametrize("temperature", [0, 1e-300])
def test_a_quenched_ferromagnet_has_no_favourite_sign(weight, temperature):
    ring = np.roll(np.eye(16), 1, 0) + np.roll(np.eye(16), -1, 0)
    net = HopfieldNetwork.from_weights(
        weight * (np.kron(ring, np.eye(16)) + np.kron(np.eye(16), ring))
    )
    ends = []
    for seed, start in enumerate(random_patterns(100, 256, rng=0)):
        sim = Simulation(net, start, temperature=temperature, rng=seed)
        sim.run(200)
        ends.append(sim.spins.mean())
    assert 20 < ends.count(1) < 50
    assert 20 < ends.count(-1) < 50


@pytest.mark.parametrize("update", ["random", "sequential", "sync"])
@pytest.mark.parametrize("ties", ["off", "keep"])
def test_ties_at_zero_temperature(update, ties):
    net, on = HopfieldNetwork(10_000, ties=ties), np.ones(10_000, bool)
    net.bias = 0.1 + 0.2
    options = {"update": update, "field": -0.3, "rng": 0}
    for dynamics, start in itertools.product(["glauber", "metropolis"], [on, ~on]):
        assert 4800 < Simulation(net, start, dynamics=dynamics, **options).step() < 5200
    assert Simulation(HopfieldNetwork(10_000), on, update=update, field=-1e-9).step() == 10_000


def test_state_and_spins_are_read_only_and_cannot_wrap():
    sim = Simulation(HopfieldNetwork(1000), np.ones(1000))
    assert sim.spins @ sim.spins == 1000
    for copied in (sim.state, sim.spins):
        with pytest.raises(ValueError, match="read-only"):
            copied[:] = 0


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
    """Four free neurons that differ in pairs: the first visited of a pair copies the other.

    Replaying one seed for each of the six pairs gives the whole order of the four.
    """
    net, free, trials = trained(np.ones(size, bool)), np.linspace(0, size - 1, 4).astype(int), 600
    balanced, counts = np.arange(size - 2) % 2 == 0, collections.Counter()
    pairs = [
        (a, b, np.insert(balanced, [free[a], free[b] - 1], [True, False]))
        for a, b in itertools.combinations(range(4), 2)
    ]
    clamps = [~np.isin(np.arange(size), free[[a, b]]) for a, b, _ in pairs]
    for seed in range(trials):
        places = [0, 0, 0, 0]
        for (a, b, state), clamp in zip(pairs, clamps, strict=True):
            sim = Simulation(net, state, clamp=clamp, rng=seed)
            assert sim.step() == 1
            places[a if sim.state[free[a]] else b] += 1
        counts[tuple(places)] += 1
    assert set(counts) == set(itertools.permutations(range(4)))
    assert sum((n - trials / 24) ** 2 / (trials / 24) for n in counts.values()) < 50  # chi-squared


@pytest.mark.parametrize(("kind", "neurons"), SETTINGS)
@pytest.mark.parametrize("update", ["sequential", "sync"])
def test_zero_temperature_equals_a_literal_loop(kind, neurons, update, isa, rng):
    net = network(kind, 45, 6, rng, neurons=neurons)
    sim = simulation(net, update=update, dynamics="metropolis")
    for step in range(12):
        field = rng.normal(0, 0.5, 45) * (step % 3)
        sim.field, sim.clamp, before = field if step % 3 else None, rng.random(45) < 0.2, sim.state
        flips = sim.step()
        expected = Network.like(net).cold_sweep(before, update, sim.state, field, sim.clamp)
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


@pytest.mark.parametrize(("kind", "neurons"), [pair for pair in SETTINGS if pair[0] in SYMMETRIC])
@pytest.mark.parametrize("update", ["random", "sync"])
def test_the_trace_records_what_the_attributes_read(kind, neurons, update, isa, rng):
    net = network(kind, 70, 9, rng, neurons=neurons)
    net.bias = rng.normal(0, 0.1, 70)
    sim = simulation(net, temperature=0.8, field=0.05, update=update)
    twin = copy.deepcopy(sim)
    trace = sim.run(10, record=EVERYTHING, every=3)
    assert trace.sweeps.tolist() == [3, 6, 9]
    for row in range(3):
        twin.run(3)
        assert_array_equal(trace.state[row], twin.state, strict=True)
        assert_array_equal(trace.overlaps[row], twin.overlaps)
        expected = Network(weights(net), net.bias + 0.05, net.scale, neurons=neurons).energy(
            twin.state
        )
        assert_allclose([trace.energy[row], twin.energy], expected, atol=1e-9)
    assert sim.sweeps == 10


@pytest.mark.parametrize("rule", ["hebb", "projection"])
@pytest.mark.parametrize("temperature", [0.15, 0.4, 1.5])
def test_a_seed_gives_one_trajectory_on_every_storage(rule, temperature, isa, rng):
    patterns = random_patterns(12, 700, rng=rng)
    nets = [trained(patterns, rule=rule, storage=storage) for storage in ("auto", "dense")]
    nets.append(HopfieldNetwork.from_weights(weights(nets[0]) * nets[0].scale))
    traces = []
    for net, kernels in [(nets[0], "baseline"), *((net, isa) for net in nets)]:
        dispatch.select(kernels)
        sim = Simulation(net, corrupt(patterns[0], 0.1, rng=0), temperature=temperature, rng=5)
        traces.append(sim.run(150, record="state").state)
        assert_array_equal(traces[-1], traces[0])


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
        (lambda: net.getMatrix().set(1, 0, 9), "1101"),
        (lambda: (net.clear(), setattr(sim, "field", -1e-9 * sim.spins)), "0010"),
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
