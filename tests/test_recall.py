import numpy as np
import pytest
import reference
from helpers import SETTINGS, bits, network, trained
from numpy.testing import assert_array_equal
from reference import Network

from hopfield import (
    HopfieldException,
    HopfieldNetwork,
    MatrixError,
    NeuralNetworkError,
    corrupt,
    random_patterns,
)


def test_known_answers():
    net, cue = trained(bits("0101")), bits("0001")
    result = net.recall(cue)
    assert_array_equal(result.state, bits("0101"), strict=True)
    assert result[1:] == (2, True, "fixed")
    assert_array_equal(cue, bits("0001"))
    assert net.recall(bits("0000"), update="sync")[1:] == (2, False, "cycle")
    assert_array_equal(net.overlaps(net.recall(bits("0000")).state), [-1])


def test_a_stored_sequence_replays(rng):
    patterns = random_patterns(10, 400, rng=rng)
    x = reference.spins(patterns)
    net = HopfieldNetwork.from_weights(x.T @ np.roll(x, -1, 0))
    assert_array_equal(net.present(patterns), np.roll(patterns, -1, 0))
    result = net.recall(patterns[0], update="sync", max_sweeps=23)
    assert result[1:] == (23, False, "limit")
    assert_array_equal(result.state, patterns[3])


@pytest.mark.parametrize(("kind", "neurons"), SETTINGS)
@pytest.mark.parametrize("update", ["sequential", "sync"])
def test_recall_equals_a_literal_loop(kind, neurons, update, isa, threads, rng):
    for size, ties, extras in [(21, "keep", 0), (25, "on", 0), (70, "off", 1), (290, "off", 0)]:
        net = network(kind, size, size // 4 // 2 * 2, rng, ties=ties, neurons=neurons)
        net.bias, cues = rng.normal(0, 0.1, size) * extras, random_patterns(3, size, rng=rng)
        clamp = (rng.random(cues.shape) < 0.2) & bool(extras)
        result = net.recall(cues, update=update, clamp=clamp if extras else None, max_sweeps=12)
        for b, cue in enumerate(cues):
            state, sweeps, status = Network.like(net).recall(cue, update, clamp[b], max_sweeps=12)
            assert_array_equal(result.state[b], state)
            assert (result.sweeps[b], result.status[b]) == (sweeps, status)
            assert result.converged[b] == (status == "fixed")


@pytest.mark.parametrize(("kind", "neurons"), SETTINGS)
@pytest.mark.parametrize("max_sweeps", [1, 2, 9])
def test_a_batch_of_synchronous_recalls_equals_literal_loops(kind, neurons, max_sweeps, rng):
    net, cues = network(kind, 40, 8, rng, neurons=neurons), random_patterns(40, 40, rng=rng)
    clamp = rng.random(cues.shape) < 0.1
    result = net.recall(2 * cues - 1, update="sync", clamp=clamp, max_sweeps=max_sweeps)
    for b, cue in enumerate(cues):
        expected = Network.like(net).recall(cue, "sync", clamp[b], max_sweeps=max_sweeps)
        assert_array_equal(result.state[b], expected[0])
        assert (result.sweeps[b], result.status[b]) == expected[1:]


@pytest.mark.parametrize("update", ["sync", "sequential"])
def test_a_batch_too_large_to_take_at_once(update, rng):
    net = network("hebb", 70_001, 3, rng)
    wanted = net.patterns[rng.integers(3, size=70)]
    known = rng.random(wanted.shape) < 0.3
    result = net.recall(corrupt(wanted, 0.2, rng=rng), update=update, known=known)
    assert_array_equal(result.state, wanted)
    assert result.converged.all()


@pytest.mark.parametrize("size", [63, 64, 130, 1100])
def test_a_partial_cue_around_word_edges(size, isa, threads, rng):
    net, cues = network("hebb", size, 20, rng), random_patterns(9, size, rng=rng)
    known = rng.random(cues.shape) < 0.5
    first = (reference.spins(cues) * known) @ reference.hebb(net.patterns) > 0
    result = net.recall(cues, known=known, clamp=np.ones(size, bool))
    assert_array_equal(result.state, np.where(known, cues, first))


@pytest.mark.parametrize(("kind", "neurons"), SETTINGS)
@pytest.mark.parametrize("ties", ["off", "on", "keep"])
def test_a_partial_cue_equals_a_literal_loop(kind, neurons, ties, threads, rng):
    net, cues = network(kind, 40, 6, rng, ties=ties, neurons=neurons), random_patterns(8, 40, rng=1)
    known = rng.random(cues.shape) < np.linspace(0, 1, 8)[:, None]
    clamp = rng.random(cues.shape) < 0.5  # which shows what the first step did
    for net.bias in (0, rng.normal(0, 0.1, 40)):
        result = net.recall(np.where(known, cues, np.nan), known=known, clamp=clamp, max_sweeps=9)
        for b, cue in enumerate(cues):
            expected = Network.like(net).recall(cue, "sequential", clamp[b], known[b], 9)
            assert_array_equal(result.state[b], expected[0])
            assert (result.sweeps[b], result.status[b]) == expected[1:]


@pytest.mark.parametrize(
    "cue",
    [
        [1, 0, -1, 0, 0, 0],
        [1, 7, -1, np.inf, 0.5, 255],
        [255, None, 0, None, None, None],
        np.ma.array([True, False, False, False, False, False], mask=[0, 1, 0, 1, 1, 1]),
    ],
)
def test_unknown_values_are_ignored(cue):
    result = trained(bits("110111")).recall(cue, known=bits("101000"))
    assert_array_equal(result.state, bits("110111"), strict=True)
    assert result.sweeps == 1


def test_one_known_neuron_is_enough_and_known_values_are_checked():
    net, cue = trained(bits("110111")), np.array([1, 0, 0, 0, 0, 0])
    assert_array_equal(net.recall(cue, known=cue != 0).state, bits("110111"))
    for missing in (0, np.nan):
        with pytest.raises(MatrixError, match="known="):
            net.recall([1, missing, -1, 1, 1, 1])
    with pytest.raises(MatrixError, match="holds 7"):
        net.recall([1, 7, 0, 0, 0, 0], known=bits("110000"))


@pytest.mark.parametrize(
    ("size", "count", "batch"), [(5, 40, 1), (70, 9000, 3), (784, 3000, 70), (4200, 50, 17)]
)
def test_nearest_is_the_first_with_the_highest_overlap(size, count, batch, isa, threads, rng):
    patterns = random_patterns(count, size, rng=rng)
    patterns[-1] = patterns[count // 2]
    cues = np.vstack([patterns[-1], random_patterns(batch - 1, size, rng=rng)])
    net, expected = trained(patterns), (reference.spins(cues) @ reference.spins(patterns).T)
    assert_array_equal(net.nearest(cues), expected.argmax(1), strict=True)
    assert_array_equal(net.overlaps(cues), expected / size)
    assert type(net.nearest(cues[0])) is int
    assert net.nearest(cues[:0]).shape == (0,)
    with pytest.raises(MatrixError, match="no patterns"):
        HopfieldNetwork(size).nearest(cues)


@pytest.mark.parametrize("size", [60, 2500])
def test_random_order_depends_on_the_seed_alone(size, threads, rng):
    patterns, cues = random_patterns(size // 5, size, rng=rng), random_patterns(4, size, rng=rng)
    net = trained(patterns)
    result = net.recall(cues, update="random", rng=7, max_sweeps=1000)
    assert result.converged.all()
    assert_array_equal(net.present(result.state), result.state)
    alone = trained(patterns, storage="dense").recall(
        cues[2], update="random", rng=7, max_sweeps=1000
    )
    assert_array_equal(alone.state, result.state[2])
    assert (net.recall(cues, update="random", rng=8).state != result.state).any()


def test_one_mask_serves_a_batch(rng):
    net = network("hebb", 100, 3, rng)
    cues, mask = corrupt(net.patterns, 0.2, rng=rng), np.arange(100) < 30
    assert_array_equal(net.recall(cues, clamp=mask).state, np.where(mask, cues, net.patterns))


@pytest.mark.parametrize(
    "options",
    [
        {"clamp": [True] * 3},
        {"clamp": np.ones((2, 4))},
        {"clamp": [0, 1, 2, 3]},
        {"max_sweeps": 0},
        {"known": [True] * 3},
        {"known": [0, 1, 255, 1]},
    ],
)
def test_refusals(options):
    with pytest.raises(HopfieldException, match=next(iter(options))):
        HopfieldNetwork(4).recall(bits("0101"), **options)


def test_stable():
    patterns = bits("11111111", "11111110", "11111101")
    assert trained(patterns).stable().tolist() == [True, False, False]
    assert trained(patterns, rule="projection").stable().all()
    assert HopfieldNetwork(8).stable().shape == (0,)


def test_forget_takes_the_latest_training_or_nothing():
    net = trained(bits("0101", "1100", "0101", "1111"))
    net.forget(bits("0101"))
    assert_array_equal(net.patterns, bits("0101", "1100", "1111"))
    with pytest.raises(NeuralNetworkError, match="never trained"):
        net.forget(bits("1100", "1010"))
    assert net.n_patterns == 3


def test_forget_leaves_a_weight_that_was_set_since():
    net = trained(bits("0101"))
    net.getMatrix().set(0, 1, 5)
    net.getMatrix().add(0, 2, 5)
    net.train(bits("1100"))
    net.forget(bits("0101"))
    assert_array_equal(net.getMatrix()[0], [0, 6, 4, -1])
    net.forget(bits("1100"))
    assert_array_equal(net.getMatrix()[0], [0, 5, 5, 0])


@pytest.mark.parametrize("size", [32_767, 32_768, 33_400])
def test_an_overlap_can_grow_past_int16(size, isa, rng):
    net = network("hebb", size, 70, rng)
    result = net.recall(corrupt(net.patterns[:2], 0.1, rng=rng), max_sweeps=1)
    assert_array_equal(result.state, net.patterns[:2])


def test_random_orders_are_shared_past_the_stored_ones(threads, rng):
    net, cues = network("asymmetric", 1100, 0, rng), random_patterns(3, 1100, rng=rng)
    batch, alone = (net.recall(c, update="random", rng=0, max_sweeps=960) for c in (cues, cues[2]))
    assert alone.sweeps > 2**20 // 1100
    assert_array_equal(batch.state[2], alone.state)


def test_a_long_synchronous_replay_keeps_its_count(rng):
    frames, net = random_patterns(7, 200, rng=rng), HopfieldNetwork(200)
    net.associate(frames, np.roll(frames, -1, 0))
    result = net.recall(frames[:2], update="sync", max_sweeps=7003)
    assert_array_equal(result.state, frames[3:5])
    assert result.sweeps.tolist() == [7003, 7003]
