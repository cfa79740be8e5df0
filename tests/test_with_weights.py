"""`with_weights` and `unlearn`, which act on what the patterns are added to."""

import pickle

import numpy as np
import pytest
import reference
from helpers import all_states, bits, trained, weights
from numpy.testing import assert_allclose, assert_array_equal

from hopfield import HopfieldException, HopfieldNetwork, NeuralNetworkError, random_patterns
from hopfield.rules import Covariance

sparse = pytest.importorskip("scipy.sparse")


@pytest.mark.parametrize("rule", ["hebb", Covariance(0.3), "storkey", "exponential"], ids=str)
@pytest.mark.parametrize("hold", [np.array, sparse.csr_array])
def test_the_settings_and_patterns_carry_over_and_training_goes_on(rule, hold, rng):
    patterns, W = (
        random_patterns(5, 30, rng=rng),
        rng.normal(size=(30, 30)) * (rng.random((30, 30)) < 0.5),
    )
    net = trained(patterns[:4], rule=rule, ties="on")
    net.bias = rng.normal(size=30)
    before = net.fields(patterns)
    new = pickle.loads(pickle.dumps(net.with_weights(hold(W))))
    covariance = isinstance(rule, Covariance)
    assert new.rule == ("covariance" if covariance else "hebb")
    assert (new.scale, new.ties, new.neurons) == (net.scale, net.ties, net.neurons)
    assert_array_equal(new.patterns, patterns[:4])
    assert_allclose(new.fields(patterns), reference.Network.like(net, W).fields(patterns))
    new.forget(patterns[1])
    assert_array_equal(new.getMatrix(), W)
    new.train(patterns[4], strength=2)
    new.fade(0.5)
    x = patterns[4] - 0.3 if covariance else reference.spins(patterns[4])
    mask = (1 - np.eye(30)) * (W != 0 if hold is sparse.csr_array else 1)
    assert_allclose(new.getMatrix(), W / 2 + np.outer(x, x) * mask, 0, 1e-15)
    new.forget(patterns[[0, 4]])
    assert_array_equal(new.getMatrix(), W / 2)
    assert_array_equal(new.strengths, [0.5, 0.5])
    assert_array_equal(net.fields(patterns), before)


@pytest.mark.parametrize("rule", ["storkey", "projection"])
def test_a_trained_rules_ties_carry_over_in_any_units(rule, rng):
    for size in rng.integers(3, 9, 100):
        net, states = (
            trained(random_patterns(size // 2, size, rng=rng), rule=rule),
            all_states(size),
        )
        for factor in (1, 1e-15):
            new = net.with_weights(factor * weights(net))
            assert_array_equal(new.present(states), net.present(states))


@pytest.mark.parametrize(
    ("W", "cause"), [(np.eye(3), r"\(4, 4\)"), (np.full((4, 4), np.nan), "finite")]
)
def test_bad_weights_are_refused(W, cause):
    with pytest.raises(HopfieldException, match=cause):
        HopfieldNetwork(4).with_weights(W)


@pytest.mark.parametrize("activity", [None, 0.3])
@pytest.mark.parametrize("wired", [False, True])
def test_unlearning_takes_each_states_share(activity, wired, isa, rng):
    patterns, states = random_patterns(8, 40, rng=rng).reshape(2, 4, 40)
    mask = rng.random((40, 40)) < (0.5 if wired else 1)
    rule = Covariance(activity) if activity else "hebb"
    net = trained(patterns, rule=rule, connections=mask if wired else None)
    net.fade(0.5)
    before, strengths = weights(net), rng.random(4)
    net.unlearn(states[:3], strength=strengths[:3])
    net.unlearn(states[3], strength=strengths[3])
    x = states - activity if activity else reference.spins(states)
    share = (x.T * strengths) @ x * mask * (1 - np.eye(40))
    assert_allclose(net.getMatrix(), before - share, 0, 1e-14)
    assert_array_equal(net.patterns, patterns)
    assert_array_equal(net.present(states), reference.Network.like(net).present(states))
    net.forget(patterns)
    assert_allclose(net.getMatrix(), -share, 0, 1e-14)


def test_unlearning_refuses_as_training_does():
    net = trained(bits("0101"))
    for states, strength in (bits("010"), 1), (bits("0101"), np.nan), (bits("0101"), 1e308):
        with pytest.raises(NeuralNetworkError):
            net.unlearn(states, strength=strength)
    assert_array_equal(net.getMatrix(), reference.hebb([bits("0101")]))
    with pytest.raises(HopfieldException, match="'hebb', 'covariance'"):
        HopfieldNetwork(4, rule="storkey").unlearn(bits("0101"), strength=1)


def test_unlearning_stabilises_an_overloaded_network(rng):
    """Hopfield, Feinstein and Palmer, 1983."""
    net = trained(random_patterns(60, 200, rng=rng))
    assert net.stable().mean() < 0.1
    for start in random_patterns(3000, 200, rng=rng):
        net.unlearn(net.recall(start, update="random", rng=rng).state, strength=0.01)
    assert net.stable().mean() > 0.7
