"""A fast path changes no answer, so each can be switched off."""

import numpy as np
import pytest
from helpers import network, trained
from numpy.testing import assert_array_equal

from hopfield import ContinuousMemory, HopfieldNetwork, Simulation, random_patterns
from hopfield._system.tuning import PATHS, paths
from hopfield.rules import Covariance, Polynomial


def networks(rng):
    patterns = random_patterns(300, 100, rng=rng)
    yield from (network(kind, 100, 12, rng) for kind in ("hebb", "projection", "real", "tied"))
    yield from (trained(patterns), trained(patterns[:100]), network("real", 30, 0, rng))
    yield from (trained(patterns, rule=rule) for rule in (Polynomial(3), "exponential"))
    sparse_code = random_patterns(30, 300, activity=0.05, rng=rng)
    yield trained(sparse_code, rule=Covariance(0.05), connections=rng.random((300, 300)) < 0.5)
    for strengths in rng.integers(1, 4, 40), rng.random(40):
        net = HopfieldNetwork(100)
        net.train(patterns[:40], strength=strengths)
        yield net


def answers():
    rng = np.random.default_rng(0)
    for net in networks(rng):
        cues = random_patterns(600, net.size, activity=0.05 if net.size == 300 else None, rng=rng)
        yield from (net.present(cues), net.present(cues[0]), net.fields(cues[:7]).round(9))
        for update in ("sequential", "sync"):
            yield net.recall(cues[:40], update=update, max_sweeps=5).state
        for start in cues[0], cues[:20]:
            yield Simulation(net, start, temperature=0.1, rng=0).run(10, record="state").state
        net.train(cues[0])
        yield net.present(cues[1])
    for beta in (np.inf, 0.01):
        memory = ContinuousMemory(64, beta=beta)
        memory.train(rng.normal(size=(500, 64)))
        yield memory.present(rng.normal(size=(40, 64))).round(9)


@pytest.fixture(scope="module")
def expected():
    return list(answers())


@pytest.mark.parametrize("path", PATHS)
def test_switching_a_path_off_changes_no_answer(path, expected, monkeypatch):
    monkeypatch.setattr(paths, path, False)
    for found, wanted in zip(answers(), expected, strict=True):
        assert_array_equal(found, wanted)
