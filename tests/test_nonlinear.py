"""The polynomial and exponential rules, against exact arithmetic."""

import copy
import decimal
import functools
import pickle
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest
from helpers import all_states, bits, distance_from_boltzmann, trained
from numpy.testing import assert_allclose, assert_array_equal
from reference import Nonlinear, fires

from hopfield import (
    HopfieldException,
    HopfieldNetwork,
    MatrixError,
    Simulation,
    corrupt,
    experiments,
    random_patterns,
)
from hopfield.rules import Exponential, Polynomial

RULES = [
    *(Polynomial(degree) for degree in (2, 3, 4, 7, 30, 99, 100)),
    *(Polynomial(degree, rectified=True) for degree in (2, 5, 100)),
    *(Exponential(beta) for beta in (0.001, 0.1, 1, 19.5, 99, 1000, np.inf)),
]
SOME = [
    Polynomial(3),
    Polynomial(20, rectified=True),
    Exponential(0.2),
    Exponential(300),
    Exponential(),
]
every_rule = pytest.mark.parametrize("rule", RULES, ids=repr)
some_rules = pytest.mark.parametrize("rule", SOME, ids=repr)


def awkward(size, count, rng):
    """Near one another, repeated and inverted, so that the strongest pulls often cancel."""
    patterns = random_patterns(count, size, rng=rng)
    alike = rng.random(count) < 0.7
    patterns[alike] = patterns[0] ^ (rng.random((alike.sum(), size)) < min(0.4, 2 / size))
    patterns[rng.random(count) < 0.1] = patterns[-1]
    patterns ^= rng.random((count, 1)) < 0.15
    cues = patterns[0] ^ (rng.random((4, size)) < np.array([[0], [1 / size], [0.2], [0.5]]))
    return patterns, cues


@functools.cache
def case(rule, size, count):
    patterns, cues = awkward(size, count, np.random.default_rng(size))
    exact = [list(Nonlinear(patterns, rule=rule).exact_fields(cue)) for cue in cues]
    signs = np.array([[(h > 0) - (h < 0) for h in row] for row in exact])
    return patterns, cues, np.array(exact, float), signs


@every_rule
@pytest.mark.parametrize(
    ("size", "count"), [(1, 3), (2, 4), (3, 1), (7, 30), (12, 9), (33, 200), (530, 6), (100_000, 3)]
)
def test_fields_and_ties_are_exact(rule, size, count, isa):
    patterns, cues, fields, signs = case(rule, size, count)
    for ties in ("off", "keep"):
        net = trained(patterns, rule=rule, ties=ties)
        assert_array_equal(net.present(cues), fires(signs, cues, ties))
    assert_array_equal(np.sign(net.fields(cues)), signs)
    assert_allclose(net.fields(cues), fields, rtol=1e-9, atol=1e-300)
    assert_array_equal(net.recall(cues, update="sync", max_sweeps=1).state, net.present(cues))
    energy = Nonlinear(patterns, rule=rule).energy(cues)
    assert_allclose(net.energy(cues), energy, atol=1e-12 * size * count, rtol=1e-12)
    for margin in (1e-6, -1e-6):
        net.bias = -fields[2] + margin * np.maximum(np.abs(fields[2]), 1e-250)
        assert (net.present(cues[2]) == (margin > 0)).all()


@functools.cache
def recalled(rule, size, count, biased):
    rng = np.random.default_rng(size)
    patterns, cues = awkward(size, count, rng)
    if count > 100:  # most are then far enough to be left off a shortlist
        patterns[10:] = random_patterns(count - 10, size, rng=rng)
    bias, known = rng.normal(0, 0.3, size) * biased, rng.random(cues.shape) < 0.8
    plain = Nonlinear(patterns, bias, ties="keep", rule=rule)
    results = [plain.recall(cue, known=k, max_sweeps=3) for cue, k in zip(cues, known, strict=True)]
    return patterns, bias, cues, known, results


@every_rule
@pytest.mark.parametrize(("size", "count", "biased"), [(6, 12, 0), (20, 9, 1), (66, 110, 0)])
def test_recall_equals_a_literal_loop(rule, size, count, biased, isa, threads):
    patterns, bias, cues, known, expected = recalled(rule, size, count, biased)
    net = trained(patterns, rule=rule, ties="keep")
    net.bias = bias if biased else 0
    result = net.recall(cues, known=known, max_sweeps=3)
    for b, (state, sweeps, status) in enumerate(expected):
        assert_array_equal(result.state[b], state)
        assert (result.sweeps[b], result.status[b]) == (sweeps, status)


@every_rule
@pytest.mark.parametrize("noise", [0.1, 0.4])
def test_a_sweep_agrees_with_the_fields_along_its_way(rule, noise, isa, rng):
    """Among thousands of clustered patterns, where shortlists go stale and are drawn up again."""
    centres = random_patterns(20, 200, rng=rng)
    patterns = centres[rng.integers(20, size=3000)] ^ (rng.random((3000, 200)) < noise)
    net, cue = trained(patterns, rule=rule), corrupt(patterns[0], 0.35, rng=rng)
    typical = np.abs(net.fields(cue)).mean()
    for net.bias in (0, rng.normal(0, typical, 200)):
        end = net.recall(cue, max_sweeps=1).state
        on_the_way = np.where(np.tri(200, k=-1, dtype=bool), end, cue)
        assert_array_equal(net.present(on_the_way).diagonal(), end)


@pytest.mark.parametrize(("size", "count"), [(32_767, 70), (32_768, 5), (3000, 700)])
def test_cubic_sums_overflow_no_lane(size, count, isa, rng):
    patterns = corrupt(np.tile(random_patterns(1, size, rng=rng), (count, 1)), 0.001, rng=rng)
    net, cue = trained(patterns, rule=Polynomial(3)), corrupt(patterns[0], 0.01, rng=rng)
    end = net.recall(cue).state
    assert_array_equal(end, patterns.mean(0) > 0.5)
    for margin, flips in [(1e-9, 0), (-1e-9, 1)]:  # the last neuron's field, to nine digits
        net.bias = 0
        net.bias = (np.arange(size) == size - 1) * net.fields(end) * (margin - 1)
        assert (net.recall(end, max_sweeps=1).state != end).sum() == flips


@pytest.mark.parametrize("order", [4, 9])
def test_pulls_that_cancel_to_a_high_order(order):
    """Binomial counts with alternating signs leave about (2 beta)**order of the last neuron's."""
    counts = np.poly(np.ones(order)).astype(int)
    rows = [[*(np.arange(order) >= k), n > 0] for k, n in enumerate(counts) for _ in range(abs(n))]
    cue = np.ones(order + 1, bool)
    for rule in (Exponential(0.001), Polynomial(order), Polynomial(order + 1), Polynomial(60)):
        exact = list(Nonlinear(np.array(rows), rule=rule).exact_fields(cue))[-1]
        assert trained(rows, rule=rule).fields(cue)[-1] == pytest.approx(float(exact), 1e-9, 0)


@pytest.mark.parametrize(("size", "count"), [(5, 4), (64, 10), (301, 40), (100, 3000)])
def test_degree_two_answers_as_hebb(size, count, isa, threads, rng):
    patterns, cues = random_patterns(count, size, rng=rng), random_patterns(40, size, rng=rng)
    nets = hebb, square = trained(patterns), trained(patterns, rule=Polynomial(2))
    for hebb.bias in (0, rng.integers(-4, 5, size) / size):
        square.bias = hebb.bias
        assert_allclose(square.fields(cues), hebb.fields(cues), rtol=1e-14, atol=1e-14)
        assert_array_equal(square.present(cues), hebb.present(cues))
        assert_array_equal(*(net.recall(cues, update="random", rng=0).state for net in nets))
        sims = [Simulation(net, cues[0], temperature=0.5, rng=0) for net in nets]
        assert_array_equal(*(sim.run(30, record="state").state for sim in sims))


@some_rules
@pytest.mark.parametrize("dynamics", ["glauber", "metropolis"])
def test_temperature_samples_boltzmann(rule, dynamics, rng):
    net = trained(random_patterns(5, 6, rng=rng), rule=rule)
    net.bias = rng.normal(0, 0.3, 6)
    sim = Simulation(net, net.patterns[0], temperature=1.5, dynamics=dynamics, field=0.1, rng=0)
    energies = Nonlinear(net.patterns, net.bias + 0.1, rule=rule).energy(all_states(6))
    assert distance_from_boltzmann(sim.run(100_000, record="state").state, energies, 1.5) < 0.02


@some_rules
def test_energy_never_rises_and_is_recorded(rule, rng):
    net = trained(random_patterns(900, 100, rng=rng), rule=rule)
    sim = Simulation(net, random_patterns(1, 100, rng=rng)[0], rng=0)
    start, trace = sim.energy, sim.run(8, record=["energy", "state"])
    assert trace.energy[0] < start
    assert (np.diff(trace.energy) <= 0).all()
    assert_array_equal(trace.energy, net.energy(trace.state))


@some_rules
@pytest.mark.parametrize("update", ["random", "sync"])
def test_runs_split_and_pickles_continue_bit_for_bit(rule, update, isa, rng):
    net = trained(random_patterns(700, 90, rng=rng), rule=rule)
    sim = Simulation(net, net.patterns[0], temperature=0.9, update=update, rng=0)
    whole = copy.copy(sim).run(20, record="state").state
    for expected in whole:
        sim = pickle.loads(pickle.dumps(sim))
        sim.step()
        assert_array_equal(sim.state, expected)


@some_rules
def test_saving_forgetting_and_clearing(rule, tmp_path, rng):
    patterns, cues = awkward(20, 9, rng)
    trained(patterns, rule=rule).save(tmp_path / "net")
    net = HopfieldNetwork.load(tmp_path / "net")
    assert (net.rule, net.storage, net.scale) == (rule.name, "packed", 1)
    net.forget(patterns[-1])
    assert_array_equal(net.fields(cues), trained(patterns[:-1], rule=rule).fields(cues))
    net.clear()
    net.bias = 0.5
    assert (net.fields(cues) == 0.5).all()
    assert net.recall(cues, known=cues).state.all()
    assert (
        net.energy(np.ones(20))
        == Simulation(net, np.ones(20)).run(1, record="energy").energy
        == -10
    )


def test_experiments_take_a_rule():
    options = {"noise": 0.1, "temperature": [0, 0.1], "networks": 2, "max_sweeps": 5, "rng": 0}
    table = experiments.retrieval(100, 5, rule=Polynomial(5), **options)
    assert table["overlap"].mean() > 0.99
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        same = experiments.retrieval(100, 5, rule=Polynomial(5), executor=pool, **options)
    assert_array_equal(same, table)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Polynomial(1), "degree must be at least 2"),
        (lambda: Polynomial(101), "degree must be at most 100"),
        (lambda: Polynomial(3, "no"), "rectified"),
        *((lambda beta=beta: Exponential(beta), "beta") for beta in (0, -1, -np.inf, np.nan, "1")),
        (lambda: HopfieldNetwork(4, rule="polynomial"), "needs a degree"),
        (lambda: HopfieldNetwork(4, rule=Exponential), "not a class"),
        (lambda: HopfieldNetwork(4, rule="exponential", storage="dense"), "'hebb', 'storkey'"),
        (lambda: HopfieldNetwork(4, rule="exponential", neurons="binary"), "is for 'hebb'"),
    ],
)
def test_refusals(make, cause):
    with pytest.raises(HopfieldException, match=cause):
        make()


def test_there_is_no_matrix():
    with pytest.raises(MatrixError, match="no weight matrix"):
        trained(bits("01"), rule="exponential").getMatrix()
    with pytest.raises(TypeError, match="degree must be an integer"):
        Polynomial(2.5)


def test_extremes_neither_underflow_nor_vanish():
    pattern = np.arange(4096) < 2050
    energy = trained(pattern, rule=Polynomial(100)).energy(np.ones(4096))
    assert energy == pytest.approx(-(4**100) / (100 * 4096**99), 1e-12, 0)
    flat = trained(bits("110", "111", "101"), rule=Exponential(5e-324))
    assert_allclose(flat.fields(bits("111")), [1, 1 / 3, 1 / 3])


@pytest.mark.parametrize("data", ["twins", "eye", "clusters"])
def test_the_default_holds_every_pattern(data, isa, rng):
    patterns = {
        "twins": bits("1111", "1110", "0000"),
        "eye": np.eye(9),
        "clusters": random_patterns(1, 64, rng=rng) ^ (rng.random((2000, 64)) < 0.03),
    }[data]
    for rule in ("exponential", Exponential()):
        net = trained(patterns, rule=rule)
        assert net.ties == "keep"
        assert net.stable().all()
        for update in ("sequential", "random", "sync"):
            assert_array_equal(net.recall(patterns, update=update, rng=0).state, patterns)
        assert_array_equal(net.energy(patterns), -patterns.shape[1])


def test_ties_default_to_the_rules_own():
    rules = Exponential(1), Polynomial(3), "hebb", "projection"
    assert [HopfieldNetwork(4, rule=rule).ties for rule in rules] == ["keep", "off", "off", "off"]
    assert HopfieldNetwork(4, rule="exponential", ties="off").ties == "off"


@pytest.mark.parametrize("default", [False, True])
def test_the_users_decimal_context_has_no_say(default, monkeypatch):
    counts = np.poly(np.ones(9)).astype(int)
    rows = [[*(np.arange(9) >= k), n > 0] for k, n in enumerate(counts) for _ in range(abs(n))]
    net = trained(rows, rule=Exponential(0.001))
    expected = net.fields(np.ones(10))
    with decimal.localcontext() as current:
        context = decimal.DefaultContext if default else current
        for signal in context.traps:
            monkeypatch.setitem(context.traps, signal, True)
        for name, value in {"Emin": -1, "Emax": 1, "prec": 1, "clamp": 1}.items():
            monkeypatch.setattr(context, name, value)
        assert_array_equal(net.fields(np.ones(10)), expected)
    assert expected[-1] != 0
