"""Forking, and the interpreter's exit. Each runs in a process of its own."""

import textwrap

import pytest
from helpers import linux, posix, python

pytestmark = posix

PRELUDE = """
import os, signal, sys, threading, numpy as np, hopfield
from hopfield import *
set_num_threads(3)
sys.setswitchinterval(1e-5)

def restless(*shape):
    # Every step flips every neuron.
    net = HopfieldNetwork(shape[-1])
    net.train(np.ones(shape[-1]), strength=-1)
    return Simulation(net, np.ones(shape), update="sync")

def fork_beside(work, check, forks=30):
    def repeat():
        while forks:
            work()

    other = threading.Thread(target=repeat)
    other.start()
    try:
        for _ in range(forks):
            if os.fork() == 0:
                signal.alarm(10)
                try:
                    os._exit(0 if check() else 1)
                finally:
                    os._exit(2)
            assert os.wait()[1] == 0
    finally:
        forks = 0
        other.join()
"""

BESIDE = {
    "training": """
        patterns, net = random_patterns(400, 4000, rng=0), HopfieldNetwork(4000)
        net.train(patterns)
        def check():
            net.train(patterns)
            return net.n_patterns in (800, 1200) and net.present(patterns).shape == (400, 4000)
        fork_beside(lambda: (net.train(patterns), net.forget(patterns)), check)
    """,
    "a simulation's reader": """
        sim = restless(200_000)
        fork_beside(lambda: sim.state, lambda: sim.step() == 200_000)
    """,
    "running replicas": """
        sim = restless(40, 3000)
        def check():  # the count tells the state
            sim.step()
            return (sim.state == (sim.sweeps % 2 == 0)).all()
        fork_beside(lambda: sim.run(50), check)
    """,
    "BLAS": """
        net = HopfieldNetwork.from_weights(np.random.default_rng(0).normal(size=(1000, 1000)))
        cues = random_patterns(300, 1000, rng=0)
        expected = net.present(cues)
        fork_beside(lambda: net.present(cues), lambda: (net.present(cues) == expected).all())
    """,
    "projection training": """
        patterns = random_patterns(200, 2000, rng=0)
        fork_beside(lambda: HopfieldNetwork(2000, rule="projection").train(patterns), lambda: True)
    """,
    "Matrix.clear": """
        net, on = HopfieldNetwork(1500, storage="dense"), np.ones(1500)
        def check():
            count, total = net.n_patterns, net.getMatrix().sum()
            return total == count * 1500 * 1499 == round(net.fields(on).sum() * 1500)
        fork_beside(lambda: (net.train(on), net.getMatrix().clear()), check, 100)
    """,
}


@pytest.mark.parametrize("name", BESIDE)
def test_a_fork_beside(name):
    python(PRELUDE + textwrap.dedent(BESIDE[name]), timeout=60)


@linux
def test_a_fork_finds_no_threads_to_warn_of():
    """From 3.12 on, Python warns if it counts several in the parent just after the fork."""
    code = """
        net, patterns = HopfieldNetwork(4000), random_patterns(300, 4000, rng=0)
        net.train(patterns)
        for _ in range(30):
            net.present(patterns)
            assert len(os.listdir("/proc/self/task")) > 1
            if os.fork() == 0:
                os._exit(0)
            assert len(os.listdir("/proc/self/task")) == 1
            os.wait()
    """
    python(PRELUDE + textwrap.dedent(code), OPENBLAS_NUM_THREADS="1")


@pytest.mark.parametrize(
    "start",
    ["atexit.register(work)", "threading.Timer(0.3, work).start()"],
    ids=["at exit", "on a thread that outlives the main one"],
)
def test_importing_and_working_late(start):
    code = f"""
        import atexit, threading
        def work():
            import hopfield
            patterns = hopfield.random_patterns(300, 4000, rng=0)
            net = hopfield.HopfieldNetwork(4000)
            net.train(patterns)
            print(net.present(patterns).shape)
        {start}
    """
    assert python(code).strip() == "(300, 4000)"
