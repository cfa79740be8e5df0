"""Large networks, each in a process of its own so that its peak memory can be read."""

import gc
import textwrap
import tracemalloc

import numpy as np
import pytest
import reference
from helpers import linux, python, trained

from hopfield import HopfieldNetwork, Simulation, random_patterns, to_bipolar
from hopfield._model import choice
from hopfield._system import machine as _machine

PRELUDE = """
import re, numpy as np, pytest
from hopfield import *

def megabytes(name):
    return int(re.search(name + r":\\s+(\\d+)", open("/proc/self/status").read())[1]) * 1024 / 1e6
"""


def measured(code):
    return float(python(PRELUDE + textwrap.dedent(code)))


@linux
def test_a_million_neurons():
    code = """
        net, rng = HopfieldNetwork(10**6), np.random.default_rng(0)
        for _ in range(100):
            patterns = random_patterns(10, 10**6, rng=rng)
            net.train(patterns)
        with pytest.raises(MemoryError):
            net.getMatrix()
        cue = corrupt(patterns[0], 0.3, rng=rng)
        assert (net.present(cue) == patterns[0]).all()
        assert (net.recall(cue).state == patterns[0]).all()
        sim = Simulation(net, cue, temperature=0.3, rng=rng)
        sim.run(2)
        assert sim.overlaps[990] > 0.98
        print(megabytes("VmHWM"))
    """
    assert measured(code) < 500


@linux
def test_a_sequence_on_a_million_neurons():
    code = """
        net, frames = HopfieldNetwork(10**6), random_patterns(201, 10**6, rng=0)
        net.associate(frames[:-1], frames[1:])
        state = corrupt(frames[0], 0.3, rng=1)
        for frame in frames[1:]:
            state = net.present(state)
            assert (state == frame).all()
        print(megabytes("VmHWM"))
    """
    assert measured(code) < 1000


@linux
def test_a_large_lattice_with_replicas():
    pytest.importorskip("scipy")
    code = """
        from scipy import sparse
        ring = sparse.diags([1.0] * 4, [-2047, -1, 1, 2047], (2048, 2048))
        net = HopfieldNetwork.from_weights(sparse.kronsum(ring, ring, "csr"))
        sim = Simulation(net, np.ones((8, 2048, 2048), bool), temperature=2, rng=0)
        trace = sim.run(3, record="energy")
        assert (np.abs(trace.energy / 2048**2 + 1.8) < 0.1).all()
        print(megabytes("VmHWM"))
    """
    assert measured(code) < 1500


@linux
def test_a_million_patterns():
    code = """
        net, rng = HopfieldNetwork(1024, rule="exponential"), np.random.default_rng(0)
        for _ in range(100):
            patterns = random_patterns(10_000, 1024, rng=rng)
            net.train(patterns)
        cues = corrupt(patterns[:1000], 0.2, rng=rng)
        assert (net.present(cues) == patterns[:1000]).all()
        assert (net.nearest(cues) == 990_000 + np.arange(1000)).all()
        assert (net.recall(cues[:20]).state == patterns[:20]).all()
        print(megabytes("VmHWM"))
    """
    assert measured(code) < 400


@linux
@pytest.mark.parametrize(("batches", "limit"), [(1, 120), (10, 150)])  # old and new basis
def test_a_hundred_large_pictures_under_projection(batches, limit):
    code = f"""
        background = random_patterns(1, 256**2, rng=0)
        pictures = corrupt(background.repeat(100, 0), 0.2, rng=1)
        net, before = HopfieldNetwork(256**2, rule="projection"), megabytes("VmRSS")
        for batch in np.split(pictures, {batches}):
            net.train(batch)
        grown = megabytes("VmHWM") - before
        assert net.nbytes < 60e6
        assert (net.recall(corrupt(pictures, 0.3, rng=2)).state == pictures).all()
        print(grown)
    """
    assert measured(code) < limit


@pytest.mark.parametrize("rule", ["hebb", "storkey", "projection", "perceptron"])
def test_the_largest_size_costs_nothing_until_used(rule):
    net = HopfieldNetwork(2**31 - 1, rule=rule)
    net.clear()
    assert net.nbytes < 1000
    with pytest.raises(MemoryError):
        net.getMatrix()


def test_training_one_by_one_copies_little():
    net, pattern, sizes = HopfieldNetwork(1000), np.ones(1000, bool), set()
    for _ in range(1500):
        net.train(pattern)
        sizes.add(net.nbytes if net.storage == "packed" else 0)
    assert sum(sizes) < 4 * max(sizes)


def test_clear_allocates_no_matrix():
    net = HopfieldNetwork(1000, storage="dense")
    tracemalloc.start()
    net.clear()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10**5


def allocated(work):
    """The bytes that `work` allocates at its peak, and those that it leaves."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[::-1]
    finally:
        tracemalloc.stop()


def test_forgetting_a_large_batch_is_linear():
    """Quadratic time would be hours."""
    code = """
        from hopfield import *
        patterns, net = random_patterns(1_000_000, 40, rng=0), HopfieldNetwork(40)
        net.train(patterns)
        net.forget(patterns[:-1])
        assert (net.patterns == patterns[-1]).all() and net.nbytes < 1000
    """
    python(code, timeout=60)


def test_forgetting_the_newest_copies_little_and_frees_memory():
    patterns = random_patterns(3000, 4000, rng=0)
    net, copied = trained(patterns), 0
    whole = net.nbytes
    for pattern in patterns[:9:-1]:
        copied += allocated(lambda pattern=pattern: net.forget(pattern))[0]
    assert copied < 20 * whole
    assert net.nbytes < whole / 100
    assert (net.patterns == patterns[:10]).all()


def test_fractional_weights_take_in_each_pattern_once(monkeypatch, rng):
    W, patterns, added = rng.normal(size=(30, 30)), random_patterns(2000, 30, rng=rng), []
    net, accumulate = HopfieldNetwork.from_weights(W), choice.accumulate

    def counting(old, some):
        added.append(len(some))
        return accumulate(old, some)

    monkeypatch.setattr(choice, "accumulate", counting)
    for pattern in patterns:
        net.train(pattern)
        net.present(pattern)
    assert 1800 < sum(added) <= 2000
    for pattern in patterns[:999:-1]:
        net.forget(pattern)
        net.present(pattern)
    assert sum(added) <= 3000
    assert (net.getMatrix() == W + reference.hebb(net.patterns)).all()


def test_a_dropped_matrix_is_freed_and_a_loop_keeps_it():
    net = trained(random_patterns(3, 1000, rng=0))
    gc.collect()
    peak, left = allocated(lambda: net.getMatrix().get(0, 1))
    assert left < 10**5 < 8e6 < peak

    def loop():
        peaks = []
        for column in range(100):
            tracemalloc.reset_peak()
            net.getMatrix().get(0, column)
            now, peak = tracemalloc.get_traced_memory()
            peaks.append(peak - now)
        assert max(peaks) < 10**5
        gc.collect()

    assert allocated(loop)[1] < 10**5


TOO_LARGE = {
    **{
        rule: lambda x, rule=rule: trained(x, rule=rule, storage="dense")
        for rule in ("hebb", "storkey", "projection", "perceptron")
    },
    "getMatrix": lambda x: trained(x).getMatrix(),
    "from_weights": lambda x: HopfieldNetwork.from_weights(np.broadcast_to(0.0, (5000, 5000))),
    "trace": lambda x: Simulation(trained(x), x[0]).run(10**5, record="state"),
    "random_patterns": lambda x: random_patterns(10**5, 5000),
    "to_bipolar": lambda x: to_bipolar(np.ones((3000, 5000), bool)),
    "overlaps": lambda x: trained(np.ones((5000, 9), bool)).overlaps(np.ones((5000, 9), bool)),
}


@pytest.mark.parametrize("name", TOO_LARGE)
def test_what_exceeds_the_machine_is_refused(name, monkeypatch):
    monkeypatch.setattr(_machine, "usable_memory", lambda: 10**8)
    with pytest.raises(MemoryError, match=r"has 0\.1 GB"):
        TOO_LARGE[name](random_patterns(3, 5000, rng=0))
