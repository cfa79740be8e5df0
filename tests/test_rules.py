import copy
import itertools
import runpy

import numpy as np
import pytest
import reference
from helpers import ROOT, RULES, bits, trained, weights
from numpy.testing import assert_allclose, assert_array_equal

from hopfield import HopfieldNetwork, NeuralNetworkError, corrupt, random_patterns


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize(("size", "count"), [(9, 2), (33, 20), (130, 70), (350, 300)])
def test_each_rule_equals_its_definition(rule, size, count, isa, threads, rng):
    patterns = random_patterns(min(count, 70) if rule == "perceptron" else count, size, rng=rng)
    W = weights(trained(patterns, rule=rule))
    assert_allclose(W, reference.WEIGHTS[rule](patterns), atol=1e-11)
    assert_array_equal(W, W.T)


@pytest.mark.parametrize("rule", ["hebb", "storkey", "projection"])
def test_one_by_one_equals_one_batch(rule, rng):
    patterns = random_patterns(40, 60, rng=rng)
    net = HopfieldNetwork(60, rule=rule)
    for pattern in patterns:
        net.train(pattern)
    tolerance = 1e-12 if rule == "projection" else 0
    assert_allclose(weights(net), weights(trained(patterns, rule=rule)), 0, tolerance)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("storage", ["auto", "dense"])
def test_forget_is_as_if_never_trained(rule, storage, rng):
    patterns = random_patterns(12, 40, rng=rng)
    net, twin = (HopfieldNetwork(40, rule=rule, storage=storage) for _ in range(2))
    for rows, kept in [([0, 1, 2, 3], [0, 1, 3]), ([4], []), (range(5, 12), range(5, 12))]:
        net.train(patterns[list(rows)])
        twin.train(patterns[list(kept)])
    net.forget(patterns[[2, 4]])
    assert_allclose(weights(net), weights(twin), atol=1e-12)
    net.forget(net.patterns)
    assert not weights(net).any()


def test_storkey_equals_the_literal_triple_loop(rng):
    size, patterns = 7, random_patterns(4, 7, rng=rng)
    W = np.zeros((size, size))
    for x in reference.spins(patterns):
        old = W.copy()
        for i, j in itertools.permutations(range(size), 2):
            h_ij, h_ji = (
                sum(old[a, k] * x[k] for k in range(size) if k not in (i, j)) for a in (i, j)
            )
            W[i, j] += (x[i] * x[j] - x[i] * h_ji - h_ij * x[j]) / size
    assert_allclose(weights(trained(patterns, rule="storkey")), W, atol=1e-14)
    assert_allclose(weights(trained(bits("1100", "1010"), rule="storkey")), -0.75 * np.eye(4)[::-1])


def test_storkey_refuses_to_overflow(rng):
    net = trained(random_patterns(3, 8, rng=rng), rule="storkey")
    before = weights(net)
    with pytest.raises(NeuralNetworkError, match="overflows"):
        net.train(random_patterns(50_000, 8, rng=rng))
    assert_array_equal(net.getMatrix(), before)
    assert net.n_patterns == 3


def awkward_patterns(size, rng):
    """Correlated, repeated, negated and dependent, and often more than `size` of them."""
    count = rng.integers(1, 2 * size + 1)
    base = random_patterns(rng.integers(1, 4), size, rng=rng)
    patterns = base[rng.integers(len(base), size=count)]
    style = rng.integers(4)
    if style == 0:
        patterns ^= rng.random(patterns.shape) < rng.choice([0.5, 0.1, 1 / size])
    elif style == 1:
        patterns[np.arange(count), rng.integers(size, size=count)] ^= True
    elif style == 2:
        patterns ^= np.arange(size) < rng.integers(size, size=(count, 1))
    else:
        patterns = random_patterns(max(1, size + rng.integers(-2, 2)), size, rng=rng)
    return patterns ^ (rng.random((len(patterns), 1)) < 0.3)


@pytest.mark.parametrize("seed", range(60))
def test_under_projection_every_pattern_is_a_fixed_point(seed):
    rng = np.random.default_rng(seed)
    size = rng.choice([1, 2, 3, 8, 30, 100, 300])
    patterns = awkward_patterns(size, rng)
    net = HopfieldNetwork(size, rule="projection")
    for part in np.array_split(patterns, rng.choice([1, 3, len(patterns)])):
        net.train(part)
    assert net.stable().all()
    assert (net.recall(patterns).sweeps == 1).all()
    assert_allclose(weights(net), reference.projection(patterns), atol=1e-8)
    dense, cues = trained(patterns, rule="projection", storage="dense"), ~patterns[::-1, ::-1]
    assert dense.stable().all()
    assert_array_equal(dense.present(cues), net.present(cues))


def test_letters():
    pytest.importorskip("matplotlib")
    letters = runpy.run_path(str(ROOT / "examples" / "restore_pictures.py"))["letters"](32)
    net = HopfieldNetwork(32 * 32, rule="projection")
    net.train(letters)
    assert_array_equal(net.recall(corrupt(letters, 0.1, rng=0)).state, letters)
    assert not trained(letters.reshape(26, -1)).stable().any()


@pytest.mark.parametrize("seed", range(3))
def test_perceptron_holds_more_patterns_than_neurons(seed):
    assert trained(random_patterns(280, 200, rng=seed), rule="perceptron").stable().all()


def test_perceptron_goes_on_from_its_weights(rng):
    patterns = random_patterns(40, 40, rng=rng)
    net = trained(patterns[:25], rule="perceptron")
    start = weights(net)
    net.train(patterns[25:])
    assert_array_equal(net.getMatrix(), reference.perceptron(patterns, start))


@pytest.mark.parametrize("impossible", ["too many", "one neuron apart"])
def test_perceptron_gives_up_and_changes_nothing(impossible, rng):
    net = trained(random_patterns(10, 100, rng=rng), rule="perceptron")
    before, near = weights(net), net.patterns[0] ^ (np.arange(100) == 5)
    with pytest.raises(
        NeuralNetworkError, match="not converge" if "many" in impossible else "10 and 0"
    ):
        net.train(random_patterns(300, 100, rng=rng) if impossible == "too many" else near)
    assert_array_equal(net.getMatrix(), before)
    assert net.n_patterns == 10


@pytest.mark.parametrize("noise", [0.5, 0.05, 0.0005])
def test_a_much_used_projection_answers_as_a_fresh_one(noise, isa, threads, rng):
    """After enough cues, the low-rank form estimates from the patterns' bits."""
    patterns = corrupt(np.tile(random_patterns(1, 3000, rng=rng), (40, 1)), noise, rng=rng)
    patterns[-2:] = patterns[0], ~patterns[1]
    net, W = trained(patterns, rule="projection"), reference.projection(patterns)
    dense = trained(patterns, rule="projection", storage="dense")
    cues = np.vstack([random_patterns(100, 3000, rng=rng), corrupt(patterns, 0.3, rng=rng)])
    before = net.nbytes
    assert_array_equal(net.present(cues), reference.present(W, cues))
    assert net.nbytes > before  # the inverse Gram matrix
    for update in ("sequential", "sync"):
        a, b = (n.recall(cues[98:103], update=update).state for n in (net, dense))
        assert_array_equal(a, b)
    for margin in (1e-9, -1e-9):  # far inside the estimates' error
        net.bias = margin - reference.spins(cues[0]) @ W
        assert (net.present(cues[0]) == (margin > 0)).all()


@pytest.mark.parametrize("seed", range(3))
def test_ill_conditioned_patterns_project_alike_in_a_batch(seed):
    patterns = np.zeros((150, 170), bool)
    patterns[:, :150] = np.tril(random_patterns(150, 150, rng=seed), -1) | np.eye(150, dtype=bool)
    net = HopfieldNetwork(170, rule="projection")
    for pattern in patterns:
        net.train(pattern)
    batch = trained(patterns, rule="projection")
    assert batch.stable().all()
    assert_allclose(weights(batch), weights(net), atol=1e-7)


def test_storkey_ties_survive_cancellation(rng):
    twins = np.repeat(random_patterns(1, 200, rng=rng), 2, 0)
    twins[1, 0] ^= True
    assert_array_equal(trained(twins, rule="storkey").fields(twins)[:, 0], [0, 0])


def test_perceptron_repairs_damage(rng):
    patterns = random_patterns(60, 200, rng=rng)
    restored = trained(patterns, rule="perceptron").recall(corrupt(patterns, 0.1, rng=rng)).state
    assert (restored == patterns).all(1).mean() > 0.9


def test_perceptron_forgets_even_if_retraining_fails(monkeypatch, rng):
    net = trained(random_patterns(20, 40, rng=rng), rule="perceptron")
    monkeypatch.setattr("hopfield._rules.perceptron.converges", lambda *_: False)
    net.forget(net.patterns[:2])
    assert net.stable().tolist() == [True] * 18


def test_fractional_weights_are_rounded_once_and_forget_exactly(rng):
    W, patterns = rng.normal(size=(50, 50)) * 1e-6, random_patterns(6, 50, rng=rng)
    net = HopfieldNetwork.from_weights(W)
    for pattern in patterns:
        net.train(pattern)
        net.present(pattern)
    assert_array_equal(net.getMatrix(), W + reference.hebb(patterns))
    net = copy.copy(net)
    net.forget(patterns)
    assert_array_equal(net.getMatrix(), W)


def test_a_projector_larger_than_one_band(rng):
    patterns = random_patterns(3, 4200, rng=rng)
    W = weights(trained(patterns, rule="projection"))
    assert_array_equal(W, W.T)
    assert np.abs(W - reference.projection(patterns)).max() < 1e-12
