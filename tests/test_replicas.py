import copy
import pickle
import threading

import numpy as np
import pytest
import reference
from helpers import (
    SETTINGS,
    all_states,
    distance_from_boltzmann,
    interrupt,
    lattice,
    network,
    posix,
    trained,
    weights,
)
from numpy.testing import assert_allclose, assert_array_equal

from hopfield import HopfieldException, HopfieldNetwork, Simulation, random_patterns
from hopfield._system.tuning import limits

EVERYTHING = ("energy", "overlaps", "state", "magnetization")


def replicas(net, count, **options):
    return Simulation(net, random_patterns(count, net.size, rng=1), rng=2, **options)


@pytest.fixture(params=[0, np.inf], ids=["in lanes", "one by one"])
def way(request, monkeypatch):
    monkeypatch.setattr(limits, "lanes_handicap", request.param)


@pytest.mark.parametrize(("kind", "neurons"), SETTINGS)
@pytest.mark.parametrize("update", ["sequential", "sync"])
def test_zero_temperature_equals_a_literal_loop(kind, neurons, update, way, isa, rng):
    net = network(kind, 33, 6, rng, neurons=neurons)
    sim = replicas(net, 3, update=update, dynamics="metropolis")
    for field in (None, rng.normal(0, 0.5, 33), rng.normal(0, 0.5, (3, 33)), None):
        sim.field, sim.clamp, before = field, rng.random((3, 33)) < 0.2, sim.state
        flips, fields = sim.step(), np.broadcast_to(0 if field is None else field, (3, 33))
        for r, state in enumerate(before):
            expected = reference.Network.like(net).cold_sweep(
                state, update, sim.state[r], fields[r], sim.clamp[r]
            )
            assert_array_equal(sim.state[r], expected, strict=True)
            assert flips[r] == (expected != state).sum()


@pytest.mark.parametrize("count", [1, 15, 17, 32, 33, 70])
@pytest.mark.parametrize("dynamics", ["glauber", "metropolis"])
@pytest.mark.parametrize("exchange", [False, True])
def test_a_seed_gives_one_result_every_way(
    count, dynamics, exchange, isa, threads, monkeypatch, rng
):
    patterns = random_patterns(10, 131, rng=rng)
    packed, W = trained(patterns), reference.hebb(patterns)
    thin = pytest.importorskip("scipy.sparse").csr_array(W / 131)
    nets = [packed, trained(patterns, storage="dense"), HopfieldNetwork.from_weights(thin)]
    options = {"temperature": np.linspace(0, 1.5, count), "clamp": np.arange(131) % 9 == 0}
    traces = []
    for net, handicap in [(packed, np.inf), *((net, h) for net in nets for h in (0, 1))]:
        monkeypatch.setattr(limits, "lanes_handicap", handicap)
        sim = replicas(net, count, dynamics=dynamics, exchange=exchange, **options)
        traces.append(sim.run(25, record=["state", "energy"]))
        assert_array_equal(traces[-1].state, traces[0].state)
        assert_allclose(traces[-1].energy, traces[0].energy, atol=1e-10)


@pytest.mark.parametrize("dynamics", ["glauber", "metropolis"])
def test_lanes_and_walkers_agree_over_millions_of_visits(dynamics, isa, monkeypatch, rng):
    """Enough to meet the draws that float32 would decide the other way."""
    W = lattice(40).tocoo()
    W.data = rng.normal(size=W.nnz)
    net, ends = HopfieldNetwork.from_weights(W + W.T, bias=rng.normal(size=1600)), []
    for handicap in (0, np.inf):
        monkeypatch.setattr(limits, "lanes_handicap", handicap)
        sim = replicas(net, 32, temperature=np.geomspace(0.3, 30, 32), dynamics=dynamics)
        ends.append(sim.run(60, record="state").state)
    assert_array_equal(*ends)


@pytest.mark.parametrize("kind", ["hebb", "real", "sparse real", "exponential"])
@pytest.mark.parametrize("exchange", [False, True])
def test_each_rung_samples_boltzmann(kind, exchange, way, rng):
    if kind == "exponential":
        net = trained(random_patterns(3, 5, rng=rng), rule=kind)
    else:
        net = network(kind, 5, 2, rng)
    net.bias, ladder = rng.normal(0, 0.3, 5), np.array([0.3 if exchange else 0.9, 1, 1.4, 3])
    sim = replicas(net, 4, temperature=ladder, exchange=exchange, field=0.1)
    states = sim.run(60_000, record="state").state
    energies = net.energy(all_states(5)) - 0.1 * reference.spins(all_states(5)).sum(1)
    for rung, temperature in enumerate(ladder):
        assert distance_from_boltzmann(states[:, rung], energies, temperature) < 0.025
    if exchange:
        p = np.exp(-energies / ladder[:, None])
        p /= p.sum(1, keepdims=True)
        for pair, rate in enumerate(sim.exchange_rate):
            exponents = -np.diff(1 / ladder)[pair] * (energies[:, None] - energies)
            expected = p[pair] @ np.minimum(1, np.exp(exponents)) @ p[pair + 1]
            assert rate == pytest.approx(expected, abs=0.02)


def test_noise_is_independent_from_identical_starts(way):
    sim = Simulation(HopfieldNetwork(3000), np.ones((70, 3000)), temperature=1, rng=0)
    spins = reference.spins(sim.run(4, record="state").state).reshape(280, 3000)
    correlations = (spins @ spins.T / 3000)[np.triu_indices(280, 1)] * 3000**0.5
    assert np.abs(correlations).max() < 5.5
    assert correlations.std() == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize(
    ("kind", "neurons"), [pair for pair in SETTINGS if pair[0] != "asymmetric"]
)
@pytest.mark.parametrize("exchange", [False, True])
def test_traces_attributes_and_pickles_agree(kind, neurons, exchange, way, threads, rng):
    net = network(kind, 40, 5, rng, neurons=neurons)
    sim = replicas(net, 20, temperature=np.linspace(0.5, 2, 20), field=0.05, exchange=exchange)
    twin = copy.deepcopy(sim)
    trace = sim.run(10, record=EVERYTHING, every=3)
    assert trace.sweeps.tolist() == [3, 6, 9]
    for row in range(3):
        twin.run(2)
        twin = pickle.loads(pickle.dumps(twin))
        assert twin.energy.shape == twin.step().shape == (20,)
        assert_array_equal(trace.state[row], twin.state, strict=True)
        assert_array_equal(trace.overlaps[row], twin.overlaps, strict=True)
        assert_array_equal(trace.magnetization[row], twin.spins.mean(1))
        expected = reference.Network(weights(net), 0.05, net.scale, neurons=neurons).energy(
            twin.state
        )
        assert_allclose([trace.energy[row], twin.energy], [expected] * 2, atol=1e-9)


def test_schedules(way, rng):
    sim = replicas(network("hebb", 60, 3, rng), 4, temperature=[1, 2, 3, 4])
    for schedule in (rng.random(4), rng.random((4, 4)), rng.random((4, 4)).T):
        twin = copy.copy(sim)
        sim.run(4, temperature=schedule)
        for twin.temperature in schedule:
            twin.step()
        assert_array_equal(sim.state, twin.state)
    assert sim.temperature.tolist() == [1, 2, 3, 4]


def test_assignment_and_training_between_steps(way, rng):
    net, pictures = HopfieldNetwork(100), random_patterns(20, 100, rng=rng).reshape(20, 10, 10)
    sim = Simulation(net, pictures, temperature=np.linspace(0, 0.01, 20), exchange=True, rng=0)
    sim.run(3)
    sim.state = pictures
    assert_array_equal(sim.state, pictures, strict=True)
    net.train(pictures[0])
    sim.field = np.tile(0.5 * reference.spins(pictures[0]), (20, 1, 1))
    sim.run(3)
    assert (sim.state == pictures[0]).all()
    assert "20 replicas" in repr(sim)


@pytest.mark.parametrize(("kind", "neurons"), SETTINGS)
@pytest.mark.parametrize("update", ["sequential", "random", "sync"])
@pytest.mark.parametrize("handicap", [0, 1])
def test_recall_in_lanes_equals_recall_alone(
    kind, neurons, update, handicap, isa, monkeypatch, rng
):
    monkeypatch.setattr(limits, "lanes_handicap", handicap)
    net = network(kind, 65, 14, rng, neurons=neurons, ties=rng.choice(["off", "on", "keep"]))
    cues, clamp = random_patterns(50, 65, rng=rng), rng.random((50, 65)) < 0.1
    options = {"update": update, "max_sweeps": 9, "rng": 3}
    batch = net.recall(cues, clamp=clamp, **options)
    for b, cue in enumerate(cues):
        alone = net.recall(cue, clamp=clamp[b], **options)
        assert_array_equal(batch.state[b], alone.state)
        assert (batch.sweeps[b], batch.status[b]) == (alone.sweeps, alone.status)


def test_overlaps_at_the_limit_of_the_lanes(isa, monkeypatch, rng):
    monkeypatch.setattr(limits, "lanes_handicap", 0)
    for size in (32_767, 32_768):
        net = network("hebb", size, 3, rng)
        cues = net.patterns ^ (rng.random((3, size)) < 0.1)
        assert_array_equal(net.recall(np.vstack([cues, ~cues])).state[3:], ~net.patterns)


@posix
@pytest.mark.parametrize("exchange", [False, True])
def test_ctrl_c_leaves_whole_sweeps(exchange, way, threads, rng):
    sim = replicas(network("hebb", 300, 9, rng), 40, temperature=1.2, exchange=exchange)
    twin = copy.copy(sim)
    interrupt(lambda: sim.run(10**12), 0.05)
    sim.step()
    twin.run(sim.sweeps)
    assert_array_equal(sim.state, twin.state)


@pytest.mark.parametrize("shape", [(30,), (3, 30)])
def test_progress(shape, capsys):
    pytest.importorskip("tqdm")
    Simulation(HopfieldNetwork(30), np.ones(shape)).run(50, progress=True)
    assert "50/50" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"temperature": [1, 2]}, "3, one a replica"),
        ({"field": np.ones((2, 4))}, "each of 3 states"),
        ({"field": np.eye(3, 4), "exchange": True}, "one field for all"),
        ({"clamp": np.eye(3, 4), "exchange": True}, "one clamp for all"),
        ({"state": np.ones(4), "exchange": True}, "needs replicas"),
        ({"state": np.ones((0, 4))}, "empty"),
        ({"net": HopfieldNetwork.from_weights(np.tri(4)), "exchange": True}, "Asymmetric"),
    ],
)
def test_refusals(options, cause):
    with pytest.raises(HopfieldException, match=cause):
        Simulation(**{"net": HopfieldNetwork(4), "state": np.ones((3, 4)), **options})


def test_later_refusals_change_nothing():
    sim = Simulation(HopfieldNetwork(4), np.ones((3, 4)), exchange=True)
    with pytest.raises(HopfieldException, match="3 states"):
        sim.state = np.zeros(4)
    with pytest.raises(HopfieldException, match=r"\(5, 3\)"):
        sim.run(5, temperature=[1, 2, 3])
    sim.net.getMatrix().set(0, 1, 1)
    with pytest.raises(HopfieldException, match="Asymmetric"):
        sim.step()
    assert sim.sweeps == 0
    assert sim.state.all()


def glass(rng, size=12):
    upper = np.triu(rng.choice([-1.0, 1.0], (size, size)), 1)
    return upper + upper.T


@pytest.mark.parametrize(("unit", "zero"), [(0.1, 0.0), (1.0, -0.0), (2.0**-1030, 0.0)])
def test_exchanges_do_not_depend_on_the_unit_or_on_rounding(unit, zero, way, rng):
    W, ladder = glass(rng), np.array([zero, 1, 2, 4])
    whole, scaled = (
        replicas(HopfieldNetwork.from_weights(W * factor), 4, temperature=rungs, exchange=True)
        for factor, rungs in [(1, abs(ladder)), (unit, ladder * unit)]
    )
    whole.run(400)
    scaled.run(200)
    resumed = copy.deepcopy(scaled)
    for sim in scaled, resumed:
        sim.run(200)
        assert_array_equal(sim.state, whole.state)
        assert_array_equal(sim.exchange_rate, whole.exchange_rate)


def test_the_energy_does_not_drift(way, rng):
    W = glass(rng) / 10
    W[0, 1] = W[1, 0] = 1e12
    sim = replicas(HopfieldNetwork.from_weights(W), 32, temperature=1e12)
    assert sim.energy.shape == (32,)
    sim.run(50_000)
    sim.run(50, temperature=0)
    assert_allclose(sim.energy, sim.net.energy(sim.state), rtol=0, atol=0.005)


def test_a_run_keeps_the_field_that_it_began_with():
    sim = replicas(HopfieldNetwork(300), 4, temperature=2.0, field=50.0)
    timer = threading.Timer(0.02, setattr, (sim, "field", -50.0))
    timer.start()
    trace = sim.run(50_000, record="magnetization")
    timer.join()
    assert len(np.unique(trace.magnetization)) == 1


def test_a_column_is_ambiguous_with_as_many_replicas_as_neurons():
    with pytest.raises(HopfieldException, match="one value a state or one a neuron"):
        replicas(HopfieldNetwork(4), 4, field=[[1], [2], [3], [4]])
