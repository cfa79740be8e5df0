"""Answers follow from a network's content, whatever it has been through."""

import copy
import io

import numpy as np
import pytest
import reference
from helpers import trained, weights
from numpy.testing import assert_allclose, assert_array_equal

import hopfield
from hopfield import HopfieldNetwork, Simulation, corrupt, random_patterns
from hopfield.rules import Covariance

sparse = pytest.importorskip("scipy.sparse")


def through_a_file(net):
    net.save(file := io.BytesIO())
    return HopfieldNetwork.load(io.BytesIO(file.getvalue()))


def decisions(net, cues):
    yield from (net.present(cue) for cue in cues[:2])  # beside waiting terms, if any
    yield from (net.present(cues), net.fields(cues) == 0, net.stable())
    yield net.recall(cues, known=np.arange(net.size) % 3 > 0, max_sweeps=3).state
    for start in cues[0], cues:
        sim = Simulation(net, start, dynamics="metropolis", rng=0)
        yield sim.run(4, temperature=[0.4, 0, 0.1, 0], record="state").state


def assert_same_answers(net, twin, cues):
    for ours, theirs in zip(decisions(net, cues), decisions(twin, cues), strict=True):
        assert_array_equal(ours, theirs)
    assert net.storage == twin.storage
    assert_array_equal(net.getMatrix(), twin.getMatrix())
    assert_allclose(net.fields(cues), twin.fields(cues), 1e-9, 1e-11)


STARTS = {
    "packed": lambda size, rng: HopfieldNetwork(size),
    "binary": lambda size, rng: HopfieldNetwork(size, neurons="binary", ties="keep"),
    "dense": lambda size, rng: HopfieldNetwork(size, storage="dense", ties="on"),
    "covariance": lambda size, rng: HopfieldNetwork(size, rule=Covariance(0.25)),
    "wired": lambda size, rng: HopfieldNetwork(size, connections=rng.random((size, size)) < 0.4),
    "whole": lambda size, rng: HopfieldNetwork.from_weights(rng.integers(-2, 3, (size, size))),
    "tenths": lambda size, rng: HopfieldNetwork.from_weights(
        0.1 * rng.integers(-10, 11, (size, size)), neurons="binary"
    ),
    "mostly zero": lambda size, rng: HopfieldNetwork.from_weights(
        0.1 * rng.integers(1, 4, (size, size)) * (rng.random((size, size)) < 0.05)
    ),
    "sparse": lambda size, rng: HopfieldNetwork.from_weights(
        sparse.csr_array(0.5 * rng.integers(-1, 2, (size, size)))
    ),
}
STRENGTHS = {
    "ones": [1],
    "whole": [1, 2, -1],
    "tenths": [0.1, 0.2, -0.3, 0.7],
    "any": [0.37, 1, 2.9],
}


@pytest.mark.parametrize("start", STARTS)
@pytest.mark.parametrize("strengths", STRENGTHS)
@pytest.mark.parametrize(("size", "count"), [(9, 4), (64, 30), (12, 700)])
def test_two_histories_with_one_content_give_the_same_answers(
    start, strengths, size, count, isa, rng
):
    """One trains its patterns at once. The other takes detours, and is read along the way."""
    direct, pool = STARTS[start](size, rng), random_patterns(count + 40, size, rng=rng)
    winding, cues = copy.copy(direct), random_patterns(6, size, rng=rng)
    patterns, strengths = pool[:count], rng.choice(STRENGTHS[strengths], count)
    direct.fade(0.25)
    direct.train(patterns, strength=strengths)
    guests, done, fades = [], 0, [0.5, 0.5]
    while done < count or guests or fades:
        action = rng.choice(["train", "visit", "leave", "fade", "read", "copy"])
        if action == "train":
            some = slice(done, done := min(count, done + rng.choice([1, 2, count // 3])))
            winding.train(patterns[some], strength=strengths[some] * 2 ** len(fades))
        elif action == "visit" and done < count:
            guest = random_patterns(1, size, rng=rng)[0]
            if not (patterns == guest).all(1).any():
                guests.append(guest)
                winding.associate(guest, ~guest, strength=rng.choice([1, 2, 0.3, 1e13]))
        elif action == "leave" and guests:
            winding.forget(guests.pop(rng.integers(len(guests))))
        elif action == "fade" and fades:
            winding.fade(fades.pop())
        elif action == "read":
            winding.present(cues[0] if rng.integers(2) else cues)
        elif action == "copy" and rng.random() < 0.2:
            winding = through_a_file(winding)
    assert_array_equal(winding.strengths, direct.strengths)
    assert_same_answers(winding, direct, cues)


@pytest.mark.parametrize("start", ["packed", "binary", "dense", "covariance", "wired", "tenths"])
@pytest.mark.parametrize("factor", [0.5, 0.9, 0.99])
def test_a_stream_answers_as_its_copy_and_its_literal_matrix(start, factor, isa, rng):
    net, cues = STARTS[start](14, rng), random_patterns(4, 14, rng=rng)
    literal, ones = weights(net), copy.copy(net)
    ones.clear()
    ones.train(np.ones(14))
    mask, activity = weights(ones) != 0, 0.25 if start == "covariance" else None
    for step, pattern in enumerate(random_patterns(4500, 14, activity=activity, rng=rng)):
        net.fade(factor)
        net.train(pattern)
        x = pattern - activity if activity else reference.spins(pattern)
        literal = factor * literal + np.outer(x, x) * mask
        fired = net.present(cues[step % 4])
        if step % 450 == 449:
            assert_array_equal(fired, copy.copy(net).present(cues[step % 4]))
    assert net.n_patterns == pytest.approx(53 / -np.log2(factor), abs=2.5)
    assert net.strengths[-1] == 1
    assert_same_answers(net, through_a_file(net), cues)
    assert_allclose(net.getMatrix(), literal, 0, 1e-11)


def test_a_window_slides_over_a_kept_matrix(isa, rng):
    net, patterns = HopfieldNetwork(20), random_patterns(1500, 20, rng=rng)
    strengths, cues = rng.uniform(0.5, 2, 1500), random_patterns(4, 20, rng=rng)
    net.train(patterns[:600], strength=strengths[:600])
    for k in range(600, 1500):
        net.train(patterns[k], strength=strengths[k])
        net.forget(net.patterns[0])
        fired = net.present(cues[0])
        x = reference.spins(net.patterns)
        assert_array_equal(
            fired, reference.present((x.T * net.strengths) @ x * (1 - np.eye(20)), cues[0])
        )
    assert net.storage == "dense"


@pytest.mark.parametrize("factor", [0.5, 0.9])
def test_fading_flips_no_neuron_of_a_large_network(factor):
    net, cue = HopfieldNetwork(4_000_000), random_patterns(1, 4_000_000, rng=1)[0]
    for seed in range(60):
        net.train(random_patterns(10, 4_000_000, rng=seed + 2))
    before = net.present(cue)
    net.fade(factor)
    assert_array_equal(net.present(cue), before)
    net.train(~cue, strength=1e-30)  # which leaves no common unit
    assert_array_equal(net.present(cue), before)


@pytest.mark.parametrize("hold", [np.array, sparse.csr_array])
@pytest.mark.parametrize("strength", [2, 1e9 + 0.5])
@pytest.mark.parametrize("saved", [False, True])
def test_forgetting_restores_given_weights_bit_for_bit(hold, strength, saved, rng):
    W, cues = rng.normal(0, 0.01, (200, 200)), random_patterns(30, 200, rng=rng)
    net, fresh = (HopfieldNetwork.from_weights(hold(W)) for _ in range(2))
    net.train(cues[0], strength=strength)
    net.present(cues)
    net = through_a_file(net) if saved else net
    net.forget(cues[0])
    assert_array_equal(net.getMatrix(), W)
    assert_array_equal(net.fields(cues), fresh.fields(cues))


def test_a_forgotten_giant_leaves_edited_weights_as_they_were(rng):
    patterns = random_patterns(6, 1000, rng=rng)
    net = trained(patterns[:5])
    net.getMatrix().set(0, 1, 0.1)
    before = weights(net)
    net.train(patterns[5], strength=1e13)
    net.present(patterns)
    net.forget(patterns[5])
    assert net.stable().all()
    assert_array_equal(net.getMatrix(), before)


@pytest.mark.parametrize("halvings", [54, 1000])
@pytest.mark.parametrize("options", [{}, {"storage": "dense"}])
def test_patterns_that_fade_together_stay(halvings, options, rng):
    net = trained(random_patterns(6, 200, rng=rng), **options)
    for _ in range(halvings):
        net.fade(0.5)
    assert net.stable().tolist() == [True] * 6
    assert_array_equal(net.strengths, 2.0**-halvings)


def test_sweeps_on_small_whole_strengths_are_those_of_repeated_patterns(isa, rng):
    patterns, times = random_patterns(20, 300, rng=rng), rng.integers(0, 4, 20)
    net, cues = HopfieldNetwork(300), corrupt(patterns, 0.3, rng=rng)
    net.train(patterns, strength=times)
    twin = trained(np.repeat(patterns, times, 0))
    sims = [Simulation(each, cues, temperature=0.7, rng=0) for each in (net, twin)]
    assert_array_equal(*(sim.run(10, record="state").state for sim in sims))


def test_the_storage_follows_the_content(rng):
    net, extra = trained(random_patterns(200, 200, rng=rng)), np.ones(200)
    for _ in range(3):
        assert net.storage == "packed"
        net.train(extra)
        net.present(extra)
        assert net.storage == "dense"
        net.forget(extra)
    thin = HopfieldNetwork.from_weights(np.eye(200, k=1))
    assert thin.storage == "sparse"
    thin.train(extra)
    assert_array_equal(thin.getMatrix(), np.eye(200, k=1) + 1 - np.eye(200))
    thin.forget(extra)
    assert thin.storage == "sparse"


@pytest.mark.parametrize("kind", ["real", "sparse", "binary", "strengths"])
@pytest.mark.parametrize("batch", [30, 520])
def test_values_do_not_depend_on_the_thread_count(kind, batch, threads, isa, rng):
    W, cues = rng.normal(size=(300, 300)), random_patterns(batch, 300, rng=rng)
    W = W + W.T if kind != "sparse" else sparse.csr_array((W + W.T) * (W * W.T > 1))
    net = HopfieldNetwork.from_weights(W, neurons="binary" if kind == "binary" else None)
    if kind == "strengths":
        net.clear()
        net.train(cues[:30], strength=rng.random(30))
    found = net.fields(cues), net.energy(cues)
    hopfield.set_num_threads(4 - threads)
    assert_array_equal(net.fields(cues), found[0])
    assert_array_equal(net.energy(cues), found[1])


@pytest.mark.parametrize(("rule", "active"), [("hebb", 0.5), (Covariance(0.2), 0.2)], ids=str)
def test_the_faint_terms_of_a_stream_decide_what_the_strong_leave_tied(rule, active, isa, rng):
    net = HopfieldNetwork(200, rule=rule)
    patterns = random_patterns(602, 200, activity=active, rng=rng)
    net.train(patterns[:600], strength=rng.random(600))
    net.fade(1e-10)
    net.train(patterns[600:])
    strong = trained(patterns[600:], rule=rule)
    for cue in random_patterns(10, 200, activity=active, rng=rng):
        strong.bias = 0
        net.bias = -strong.fields(cue)
        fresh = copy.copy(net)
        expected = net.fields(cue) > 0
        assert 0 < expected.sum() < 200
        assert_array_equal(fresh.present(cue), expected)


@pytest.mark.parametrize("options", [{}, {"storage": "dense"}, {"connections": np.ones((99, 99))}])
def test_weights_that_cancel_are_zero(options, rng):
    net, patterns = HopfieldNetwork(99, **options), random_patterns(22, 99, rng=rng)
    net.train(patterns[:20])
    net.fade(0.9)
    net.train(patterns[20:])
    whole = 9 * weights(trained(patterns[:20])) + 10 * weights(trained(patterns[20:]))
    assert_array_equal(np.sign(net.getMatrix()), np.sign(whole))


def test_a_networks_own_fractional_matrix_gives_its_answers(rng):
    net = trained(random_patterns(60, 21, activity=0.1, rng=rng), rule=Covariance(0.1))
    net.bias, cues = 0, random_patterns(10000, 21, activity=0.3, rng=rng)
    assert_array_equal(net.with_weights(net.getMatrix()).present(cues), net.present(cues))


def test_forgetting_the_weakest_pattern_leaves_no_trace_in_the_last_bits():
    net, first, second = HopfieldNetwork(4, storage="dense"), [1, 0, 1, 0], [1, 1, 0, 0]
    net.train([first, second, second], strength=[0.1, 0.3, 0.3])
    net.getMatrix()
    net.forget(first)
    assert net.getMatrix().get(0, 1) == 0.6


def test_adding_a_weights_negative_gives_zero(rng):
    net = HopfieldNetwork(30)
    net.train(random_patterns(40, 30, rng=rng), strength=rng.random(40))
    matrix = net.getMatrix()
    for column in range(30):
        matrix.add(0, column, -matrix.get(0, column))
    assert not np.asarray(matrix)[0].any()


def test_an_edited_matrix_is_stored_as_its_content_asks():
    net = HopfieldNetwork.from_weights(np.eye(100, k=1))
    net.getMatrix().add(1, 0, 1)
    assert net.storage == "sparse"
    for value, storage in (1, "dense"), (0, "sparse"):
        matrix = net.getMatrix()
        for row, column in np.ndindex(30, 100):
            matrix.set(row, column, value)
        assert_array_equal(net.present(np.ones(100)), weights(net).sum(0) > 0)
        assert net.storage == copy.copy(net).storage == storage


def test_a_matrix_that_the_content_has_left_far_behind_is_freed(rng):
    net = trained(patterns := random_patterns(1500, 1000, rng=rng))
    net.fields(patterns[0])
    net.fade(0.9)
    net.train(patterns[0])
    net.fields(patterns[0])
    assert net.nbytes < 10**6


@pytest.mark.parametrize(
    ("weight", "scale", "factors", "field"),
    [(1e300, 1, [1e-200, 1e-200], 1e-100), (1e200, 1e-200, [1e-130], 1e-130)],
)
def test_given_weights_fade_in_any_units(weight, scale, factors, field):
    net = HopfieldNetwork.from_weights([[0, weight], [weight, 0]], scale=scale)
    for factor in factors:
        net.fade(factor)
    assert_allclose(net.fields([1, 1]), field, 1e-14)


def test_an_association_that_has_faded_away_leaves_nothing_behind(rng):
    net, patterns = HopfieldNetwork(50), random_patterns(3, 50, rng=rng)
    net.associate(patterns[0], patterns[1])
    for _ in range(60):
        net.fade(0.5)
        net.train(patterns[2])
    net.save(file := io.BytesIO())
    assert "targets" not in np.load(io.BytesIO(file.getvalue()))
