"""Each storage, instruction set and thread count against the plain reference."""

import copy
import math

import numpy as np
import pytest
import reference
from helpers import SETTINGS, all_states, bits, network, trained, weights
from numpy.testing import assert_allclose, assert_array_equal
from reference import Network

from hopfield import HopfieldException, HopfieldNetwork, Simulation, corrupt, random_patterns

SIZES = [1, 2, 7, 31, 33, 63, 64, 65, 127, 129, 255, 257, 511, 512, 513, 1025]
COUNTS = [1, 2, 3, 5, 16, 63, 64, 65, 130, 511, 513]


@pytest.mark.parametrize("storage", ["auto", "dense"])
@pytest.mark.parametrize("ties", ["off", "on", "keep"])
def test_hebb_around_word_and_block_edges(storage, ties, isa, threads, rng):
    for size in SIZES:
        for count in rng.choice(COUNTS, 3, replace=False):
            patterns = random_patterns(count, size, rng=rng)
            cues = random_patterns(rng.choice([1, 2, 9, 17, 70]), size, rng=rng)
            cues[0] = patterns[0]
            net, W = trained(patterns, storage=storage, ties=ties), reference.hebb(patterns)
            sums = reference.spins(cues) @ W
            assert_array_equal(net.present(cues), reference.fires(sums, cues, ties), strict=True)
            assert_array_equal(net.fields(cues), net.scale * sums)
            assert_array_equal(net.getMatrix(), W)
            assert_array_equal(net.patterns, patterns)
            overlaps = reference.spins(cues) @ reference.spins(patterns).T / size
            assert_array_equal(net.overlaps(cues), overlaps)
            bias = rng.integers(-3, 4, size)
            net.bias = bias / size
            assert_array_equal(net.present(cues), reference.fires(sums + bias, cues, ties))


@pytest.mark.parametrize(
    ("size", "count", "noise"),
    [(4100, 700, 0), (4100, 700, 0.01), (33_001, 130, 0), (70_001, 3, 0.001), (140_000, 260, 0.5)],
)
def test_near_identical_patterns_overflow_no_accumulator(size, count, noise, isa, threads, rng):
    one = random_patterns(1, size, rng=rng)
    patterns = corrupt(np.repeat(one, count, 0), noise, rng=rng)
    cues = np.vstack([one, ~one, corrupt(one, 0.49, rng=rng)])
    x, s = reference.spins(patterns), reference.spins(cues)
    sums = (s @ x.T) @ x - count * s
    net = trained(patterns)
    assert net.storage == "packed"
    assert_array_equal(net.fields(cues), net.scale * sums)
    assert_array_equal(net.present(cues), sums > 0)


@pytest.mark.parametrize("ties", ["off", "keep"])
@pytest.mark.parametrize(
    ("size", "count", "alike"),
    # Sums just over and under 2**15, then several runs of int16, and weights too large for one.
    [
        (2049, 16, 16),
        (2185, 15, 15),
        (1927, 17, 17),
        (1000, 130, 130),
        (4100, 700, 1),
        (9000, 9, 5),
    ],
)
def test_sums_around_the_limit_of_int16(size, count, alike, ties, isa, threads, rng):
    patterns = random_patterns(count, size, rng=rng)
    patterns[:alike] = patterns[0]
    cues = np.vstack([patterns[0], ~patterns[0], random_patterns(5, size, rng=rng), patterns[0]])
    x, s = reference.spins(patterns), reference.spins(cues)
    net, sums = trained(patterns, ties=ties), (s @ x.T) @ x - count * s
    for some in (slice(None), slice(2, 5), 0):
        assert_array_equal(net.present(cues[some]), reference.fires(sums, cues, ties)[some])
        assert_array_equal(net.fields(cues[some]), net.scale * sums[some])


@pytest.mark.parametrize("weight", [1023, 1024, 4096])
def test_a_batch_on_whole_weights_overflows_no_table(weight, isa, threads, rng):
    W, cues = np.full((150, 150), weight), random_patterns(300, 150, rng=rng)
    W[:, ::2], cues[0], cues[1] = -weight, True, False
    assert_array_equal(HopfieldNetwork.from_weights(W).fields(cues), reference.spins(cues) @ W)


def test_sums_past_32_bits(isa):
    size, count = 2**16 + 1, 2**15 + 50
    pattern = random_patterns(1, size, rng=0)[0]
    net = trained(np.broadcast_to(pattern, (count, size)))
    assert_array_equal(net.fields(pattern), net.scale * (reference.spins(pattern) * count * 2**16))
    assert_array_equal(net.recall(corrupt(pattern, 0.001, rng=1)).state, pattern)


@pytest.mark.parametrize(("kind", "neurons"), SETTINGS)
@pytest.mark.parametrize(
    ("size", "batch", "ties"), [(21, 1, "on"), (65, 900, "keep"), (301, 5, "on"), (301, 40, "off")]
)
def test_every_kind_of_weights(kind, neurons, size, batch, ties, isa, threads, rng):
    net = network(kind, size, size // 10 * 2, rng, ties=ties, neurons=neurons)
    cues = random_patterns(batch, size, rng=rng)
    for net.bias in (0, rng.normal(size=size)):
        plain = Network.like(net)
        fields = plain.fields(cues)
        assert_array_equal(net.present(cues), plain.present(cues))
        assert_array_equal(net.fields(cues) == 0, np.abs(fields) <= reference.TIE)
        assert_allclose(net.fields(cues), fields, atol=1e-10)
        if kind != "asymmetric":
            assert_allclose(net.energy(cues), plain.energy(cues), atol=1e-9)


@pytest.mark.parametrize(("ties", "expected"), [("off", "001"), ("on", "111"), ("keep", "111")])
def test_the_tie_rules(ties, expected):
    assert_array_equal(trained(bits("111"), ties=ties).present(bits("110")), bits(expected))
    untrained = HopfieldNetwork(2, ties=ties).present(bits("01"))
    assert_array_equal(untrained, bits({"off": "00", "on": "11", "keep": "01"}[ties]))


@pytest.mark.parametrize(("weight", "bias"), [(2**40, 1e-5), (1000, 1e-14), (1000, -1e-14)])
def test_large_whole_weights_swallow_no_bias(weight, bias):
    W = weight * (1 - np.eye(2))
    net = HopfieldNetwork.from_weights(
        W, bias=bias, neurons="binary", ties="on" if bias < 0 else "off"
    )
    assert_array_equal(net.fields([0, 0]), [bias, bias])
    assert (net.present([0, 0]) == (bias > 0)).all()


def test_silent_binary_neurons_send_nothing(rng):
    net = HopfieldNetwork.from_weights([[0, -1], [-1, 0]], neurons="binary")
    assert_array_equal(net.present(bits("00")), bits("00"))
    net = network("real", 100, 0, rng, neurons="binary")
    assert net.energy(np.zeros(100)) == 0
    assert not net.fields(np.zeros(100)).any()


@pytest.mark.parametrize("batch", [1, 50])
def test_sums_that_overflow_midway(batch, isa, threads):
    column = [1e308, 1e308, -1.7e308, -1.7e308]
    net, on = HopfieldNetwork.from_weights(np.outer(column, np.ones(4))), np.ones((batch, 4))
    assert not net.present(on).any()
    assert not net.recall(on, update="sync", max_sweeps=1).state.any()
    assert_allclose(net.fields(on), -1.4e308)
    assert Simulation(net, on[0], update="sync").step() == 4
    W = np.zeros((5, 5))
    W[0, 1:] = W[1:, 0] = column
    assert HopfieldNetwork.from_weights(W).energy(np.ones(5)) == pytest.approx(1.4e308)


@pytest.mark.parametrize("rule", ["storkey", "projection"])
def test_a_trained_matrix_answers_as_its_network(rule, rng):
    cases = [bits("10000", "10010")]
    cases += [random_patterns(rng.integers(1, n), n, rng=rng) for n in rng.integers(3, 10, 300)]
    for patterns in cases:
        net, states = trained(patterns, rule=rule), all_states(patterns.shape[1])
        given = copy.copy(HopfieldNetwork.from_weights(net.getMatrix()))
        assert_array_equal(given.present(states), net.present(states))
        exact_zeros = np.abs(reference.WEIGHTS[rule](patterns)) < 1e-12
        assert not weights(net)[exact_zeros].any()


def test_dense_rows_longer_than_a_tile(isa, threads, rng):
    net, cues = network("asymmetric", 2100, 0, rng), random_patterns(18, 2100, rng=rng)
    assert_array_equal(net.present(cues), reference.present(weights(net), cues))


@pytest.mark.parametrize("factor", [1 / 203, 0.1, 1e-200, 1e200, 1e306])
@pytest.mark.parametrize("options", [{}, {"ties": "keep"}, {"ties": "on", "neurons": "binary"}])
def test_scaled_weights_keep_their_ties(factor, options, isa, threads, rng):
    net, cues = network("hebb", 203, 4, rng, **options), random_patterns(100, 203, rng=rng)
    assert (net.fields(cues) == 0).any()
    scaled = HopfieldNetwork.from_weights(weights(net) * factor, **options)
    for some in (cues, cues[:7], cues[0]):
        assert_array_equal(scaled.present(some), net.present(some))
    assert_array_equal(scaled.recall(cues[:5]).state, net.recall(cues[:5]).state)


def test_a_small_field_is_not_a_tie(isa):
    for column in ([1, -1, 1e-13], [2.0**50, -(2.0**50), 1], [0, 0, 1e-300]):
        net = HopfieldNetwork.from_weights(np.outer(column, [1, 0, 0]))
        assert_array_equal(net.present(bits("111", "110")), bits("100", "000"))


def test_batching_agrees_at_the_very_edge_of_a_tie(isa, threads, rng):
    net, cue = network("asymmetric", 200, 0, rng), random_patterns(1, 200, rng=rng)[0]
    W = weights(net)
    sums = np.array([math.fsum(column) for column in (reference.spins(cue)[:, None] * W).T])
    net.bias = net.scale * (4 * np.finfo(float).eps * np.abs(W).sum(0) - sums)
    net.bias = net.bias + 8 * np.finfo(float).eps * np.abs(net.bias)
    alone = net.present(cue)
    assert 0 < alone.sum() < 200
    assert (net.present(np.tile(cue, (100, 1))) == alone).all()
    assert_array_equal(net.recall(cue, update="sync", max_sweeps=1).state, alone)


@pytest.mark.parametrize("storage", ["auto", "dense"])
def test_training_and_presenting_in_turn(storage, isa, rng):
    net, patterns = HopfieldNetwork(70, storage=storage), random_patterns(400, 70, rng=rng)
    net.bias = 0.5
    for count, pattern in enumerate(patterns, 1):
        net.train(pattern)
        expected = reference.present(reference.hebb(patterns[:count]), pattern, 0.5, 1 / 70)
        assert_array_equal(net.present(pattern), expected)
    assert net.storage == "dense"
    assert_array_equal(net.getMatrix(), reference.hebb(patterns))


def test_energy_needs_symmetry_to_within_rounding(rng):
    net, state = network("real", 50, 0, rng), random_patterns(1, 50, rng=rng)[0]
    before = net.energy(state)
    net.getMatrix().add(3, 40, 1e-16)
    assert net.energy(state) == pytest.approx(before)
    net.getMatrix().add(3, 40, 1e-6)
    with pytest.raises(HopfieldException, match=r"Asymmetric.* W \+ W.T if each pair"):
        net.energy(state)


@pytest.mark.parametrize("size", [2000, 100_000])
def test_a_pattern_overlaps_itself_fully(size):
    pattern = np.ones(size, np.int8)
    assert_array_equal(trained(pattern).overlaps(pattern), [1])
