"""Ctrl-C, and signal handlers that use the library."""

import copy
import signal
import threading
import time

import numpy as np
import pytest
from helpers import interrupt, network, posix, python, weights
from numpy.testing import assert_array_equal

import hopfield
from hopfield import ContinuousMemory, HopfieldNetwork, Simulation, random_patterns
from hopfield._system.current import Current
from hopfield._system.tuning import limits
from hopfield.rules import Exponential, Polynomial

pytestmark = posix

# Interrupts `work` again and again, at all points, and then checks that `after` can finish.
STORM = """
import signal, sys, threading, numpy as np, hopfield
hopfield.set_num_threads(3)
rng = np.random.default_rng(0)
patterns = hopfield.random_patterns(400, 4096, rng=rng)
net = hopfield.HopfieldNetwork(4096)
net.train(patterns)
sim, expected = hopfield.Simulation(net, patterns[0], temperature=1), net.present(patterns[:24])
work = eval(f"lambda: ({sys.argv[1]})")
signal.signal(signal.SIGALRM, signal.default_int_handler)
for _ in range(int(sys.argv[2])):
    try:
        signal.setitimer(signal.ITIMER_REAL, rng.uniform(1e-5, float(sys.argv[3])), 0.5)
        while True:
            work()
    except KeyboardInterrupt:
        signal.setitimer(signal.ITIMER_REAL, 0)
other = threading.Thread(target=lambda: (net.forget(net.patterns[400:]), sim.step()), daemon=True)
other.start()
other.join(20)
assert not other.is_alive()
assert (net.present(patterns[:24]) == expected).all()
"""


@pytest.mark.parametrize(
    "work",
    [
        "net.present(patterns[:24])",
        "net.train(patterns[0]), net.forget(patterns[0]), sim.step(), sim.state",
    ],
)
def test_no_interruption_leaves_a_lock_held(work):
    python(STORM, work, 4000, 4e-4, timeout=60)


def test_ctrl_c_in_save_is_a_keyboard_interrupt(tmp_path):
    python(STORM, "net.save('net')", 1000, 2e-3, cwd=tmp_path, timeout=60)
    assert HopfieldNetwork.load(tmp_path / "net").n_patterns == 400
    assert [path.name for path in tmp_path.iterdir()] == ["net"]


def test_a_handler_can_use_the_network_in_mid_call():
    code = """
        import pickle, signal, hopfield
        hopfield.set_num_threads(3)
        patterns = hopfield.random_patterns(2000, 4096, rng=0)
        net, calls = hopfield.HopfieldNetwork(4096), []
        net.train(patterns[:200])

        def handler(*_):
            calls.append((pickle.dumps(net), net.recall(patterns[:24])))
            if len(calls) < 1500:
                signal.setitimer(signal.ITIMER_REAL, 1e-5 * (1 + len(calls) % 30))
            calls[-1] = None

        signal.signal(signal.SIGALRM, handler)
        handler()
        while len(calls) < 1500:
            net.present(patterns[:48])
    """
    python(code, timeout=60)


@pytest.mark.parametrize("rule", [Polynomial(21), Exponential(1e-9)], ids=repr)
def test_ctrl_c_is_not_lost_in_exact_arithmetic(rule, rng):
    patterns = random_patterns(300, 500, rng=rng)
    net = HopfieldNetwork(500, rule=rule)
    net.train([*patterns, *~patterns])
    interrupt(lambda: [net.present(pattern) for pattern in np.tile(patterns, (100, 1))], 0.01)


def handler_runs_during(call):
    """How often a timer's handler gets its turn, if every wait counts as a time slice."""
    runs = []

    def handler(*_):
        runs.append(None)
        signal.setitimer(signal.ITIMER_REAL, 2e-5 * (limits.time_slice != time_slice))

    previous, time_slice = signal.signal(signal.SIGALRM, handler), limits.time_slice
    try:
        limits.time_slice = 1e5
        handler()
        call()
    finally:
        limits.time_slice = time_slice
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
    return len(runs)


@pytest.mark.parametrize("rule", [Polynomial(9), "hebb"], ids=str)
@pytest.mark.parametrize("call", ["present", "fields", "known", "recall", "step"])
def test_handlers_run_between_close_calls(rule, call, rng):
    """The patterns cancel, so that every neuron is one."""
    patterns, net = (
        random_patterns(20_000, 200, rng=rng),
        HopfieldNetwork(200, rule=rule, ties="keep"),
    )
    if rule == "hebb":
        net.train([*patterns, *patterns], strength=np.outer([1, -1], rng.random(20_000)).ravel())
    else:
        net.train([*patterns, *~patterns])
    cue = random_patterns(1, 200, rng=rng)[0]
    work = {
        "present": lambda: net.present(cue),
        "fields": lambda: net.fields(cue),
        "known": lambda: net.recall(cue, known=np.arange(200) > 0, max_sweeps=1),
        "recall": lambda: net.recall(cue, max_sweeps=1),
        "step": Simulation(net, cue, rng=0).step,
    }[call]
    work()
    assert handler_runs_during(work) > 15


def test_handlers_run_between_a_continuous_memorys_close_calls(rng):
    memory, cue = ContinuousMemory(64), np.zeros(64)
    memory.train(rng.permuted(np.tile(rng.normal(size=64), (20_000, 1)), axis=1))
    memory.nearest(cue)
    assert handler_runs_during(lambda: memory.nearest(cue)) > 15


@pytest.mark.parametrize("change", ["bias", "train"])
def test_a_timer_cannot_make_training_start_again_for_ever(change, rng):
    net, patterns = HopfieldNetwork(800, rule="storkey"), random_patterns(400, 800, rng=rng)
    runs, deadline = [], time.monotonic() + 20

    def handler(*_):
        runs.append(None)
        net.train(patterns[0]) if change == "train" else setattr(net, "bias", len(runs))
        signal.setitimer(signal.ITIMER_REAL, 0.01 * (time.monotonic() < deadline))

    previous = signal.signal(signal.SIGALRM, handler)
    signal.setitimer(signal.ITIMER_REAL, 0.01)
    net.train(patterns)
    signal.signal(signal.SIGALRM, signal.SIG_IGN)
    still_ticking = signal.setitimer(signal.ITIMER_REAL, 0)[0] or time.monotonic() < deadline
    signal.signal(signal.SIGALRM, previous)
    assert still_ticking
    assert len(runs) > 1
    assert net.n_patterns == 400 + len(runs) * (change == "train")
    assert net.bias[0] == len(runs) * (change == "bias")


def test_changes_that_interrupt_every_attempt_are_all_kept():
    current = Current("")

    def interrupted(text):
        current.update(lambda text: text + "h")
        return text + "X"

    current.update(interrupted)
    assert current.get() == "hXh"


def test_a_handlers_training_is_not_lost(rng):
    net, patterns = HopfieldNetwork(1500, rule="storkey"), random_patterns(101, 1500, rng=rng)
    previous = signal.signal(signal.SIGALRM, lambda *_: net.train(patterns[0]))
    signal.setitimer(signal.ITIMER_REAL, 0.005)
    net.train(patterns[1:])
    signal.signal(signal.SIGALRM, previous)
    assert_array_equal(net.patterns, patterns)


@pytest.mark.parametrize(("size", "count"), [(200, 10), (1_000_000, 700)])
def test_ctrl_c_leaves_a_simulation_between_sweeps(size, count, rng):
    net = HopfieldNetwork(size)
    for _ in range(count // 10):
        net.train(random_patterns(10, size, rng=rng))
    sim = Simulation(net, np.ones(size, bool), temperature=1.5, rng=0)
    sim.step()
    twin = copy.copy(sim)
    interrupt(lambda: sim.run(10**12))
    sim.step()
    twin.run(sim.sweeps - 1)
    assert_array_equal(sim.state, twin.state)


@pytest.mark.parametrize("batch", [1, 5])
def test_ctrl_c_ends_a_recall_on_every_thread(batch, threads, rng):
    net, cues = network("asymmetric", 400, 0, rng), random_patterns(batch, 400, rng=rng)
    interrupt(lambda: net.recall(cues, max_sweeps=10**12))
    meeting = threading.Barrier(threads)  # which a thread that is still recalling would miss
    hopfield._system.threads.split(lambda *_: meeting.wait(30), threads, 1e6)


@pytest.mark.parametrize("rule", ["storkey", "projection", "perceptron"])
def test_ctrl_c_in_training_changes_nothing(rule, rng):
    net, more = network(rule, 2500, 3, rng), random_patterns(3000, 2500, rng=rng)
    before = weights(net)
    interrupt(lambda: net.train(more), 0.03)
    assert net.n_patterns == 3
    assert_array_equal(net.getMatrix(), before)
