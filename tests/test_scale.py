"""Large networks, each in a process of its own so that its peak memory can be read."""

import sys
import textwrap
import tracemalloc

import numpy as np
import pytest
from helpers import python

from hopfield import HopfieldNetwork

linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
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
