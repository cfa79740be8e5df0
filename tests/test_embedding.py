"""Threads, fork, Ctrl-C and the environment."""

import copy
import os
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import reference
from helpers import network, python, trained, weights
from numpy.testing import assert_allclose, assert_array_equal

import hopfield
from hopfield import HopfieldException, HopfieldNetwork, Simulation, random_patterns
from hopfield._kernels import dispatch

posix = pytest.mark.skipif(os.name != "posix", reason="needs fork or interval timers")


@pytest.fixture
def switch_interval():
    before = sys.getswitchinterval()
    yield sys.setswitchinterval
    sys.setswitchinterval(before)


def together(*tasks):
    with ThreadPoolExecutor(len(tasks)) as pool:
        return [future.result() for future in [pool.submit(task) for task in tasks]]


@pytest.mark.parametrize("call", ["present", "recall", "run", "step", "getMatrix"])
def test_long_calls_release_the_gil(call, switch_interval, rng):
    net, cues = network("hebb", 3000, 600, rng), random_patterns(200, 3000, rng=rng)
    sim = Simulation(net, cues[0], temperature=2)
    work = {
        "present": lambda: net.present(cues),
        "recall": lambda: net.recall(cues[0]),
        "run": lambda: sim.run(100),
        "step": sim.step,
        "getMatrix": lambda: copy.copy(net).getMatrix(),
    }[call]
    work()
    go, ran = threading.Event(), []
    other = threading.Thread(target=lambda: ran.append(go.wait()))
    switch_interval(100)  # the other thread now runs only if the GIL is given up
    other.start()
    go.set()
    deadline = time.monotonic() + 10
    while not ran and time.monotonic() < deadline:
        work()
    assert ran
    other.join()


@pytest.mark.parametrize("options", [{}, {"storage": "dense"}, {"rule": "projection"}])
def test_no_pattern_is_lost_between_threads(options, switch_interval, threads, rng):
    switch_interval(1e-5)
    net, patterns = HopfieldNetwork(300, **options), random_patterns(160, 300, rng=rng)

    def trainer(mine):
        sim = Simulation(net, mine[0], temperature=0.5)
        for pattern in mine:
            net.train(pattern)
            net.present(mine), net.recall(pattern), net.getMatrix(), sim.step()

    together(*(lambda mine=mine: trainer(mine) for mine in np.split(patterns, 4)))
    assert sorted(net.patterns.tolist()) == sorted(patterns.tolist())
    assert_allclose(weights(net), reference.WEIGHTS[net.rule](patterns), atol=1e-11)


@pytest.mark.parametrize("change", ["train", "train dense", "edit"])
def test_a_reader_never_sees_half_a_change(change, switch_interval, threads, rng):
    switch_interval(1e-5)
    pattern, cue = random_patterns(2, 500, rng=rng)
    net = trained(random_patterns(20, 500, rng=rng), storage="dense" if " " in change else "auto")
    if change == "edit":
        steps = [lambda value=value: net.getMatrix().set(7, 9, value) for value in (900, -900)]
    else:
        steps = [lambda: net.train(pattern), lambda: net.forget(pattern)]
    allowed, done = [], threading.Event()
    for step in steps:
        step()
        allowed.append(net.fields(cue))

    def read():
        seen = 0
        while not done.is_set():
            fields = net.fields(np.tile(cue, (60, 1)))
            assert any((fields == whole).all() for whole in allowed)
            seen += 1
        return seen

    def write():
        for step in steps * 150:
            step()
            time.sleep(1e-4)
        done.set()

    assert min(together(read, read, write)[:2]) > 0


def test_a_copy_never_sees_half_a_clear(switch_interval, rng):
    switch_interval(1e-5)
    W = np.ones((1000, 1000))
    for _ in range(20):
        net = HopfieldNetwork.from_weights(W)
        tasks = lambda net=net: copy.copy(net), lambda net=net: net.energy(W[0])
        clone, energy, _ = together(*tasks, net.getMatrix().clear)
        assert weights(clone).sum() in (0, 10**6)
        assert energy in (0, -500_000)


def test_threads_can_share_one_simulation(switch_interval, rng):
    switch_interval(1e-5)
    net = network("hebb", 100, 5, rng)
    sim = Simulation(net, net.patterns[0], temperature=1.5, rng=0)
    twin = copy.deepcopy(sim)
    together(lambda: [sim.step() for _ in range(3000)], lambda: [sim.run(100) for _ in range(30)])
    twin.run(6000)
    assert_array_equal(sim.state, twin.state)


@posix
def test_a_forked_child_does_not_hang():
    code = """
        import os, signal, threading, time, hopfield
        hopfield.set_num_threads(3)
        patterns = hopfield.random_patterns(400, 4000, rng=0)
        net = hopfield.HopfieldNetwork(4000)
        net.train(patterns)
        expected = net.present(patterns)
        holder = threading.Thread(target=net._lock.acquire)  # as if in mid-training
        holder.start()
        holder.join()
        if os.fork() == 0:
            signal.alarm(60)
            same = (net.present(patterns) == expected).all()
            net.train(patterns)
            os._exit(0 if same and net.n_patterns == 800 else 1)
        print(os.wait()[1])
    """
    assert python(code).strip() == "0"


def test_work_at_interpreter_exit():
    code = """
        import atexit, hopfield
        net, patterns = hopfield.HopfieldNetwork(4000), hopfield.random_patterns(300, 4000, rng=0)
        atexit.register(lambda: (net.train(patterns), print(net.present(patterns).shape)))
    """
    assert python(code).strip() == "(300, 4000)"


def interrupt(call, after=0.1):
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, after)
    try:
        with pytest.raises(KeyboardInterrupt):
            call()
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


@posix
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


@posix
@pytest.mark.parametrize("batch", [1, 5])
def test_ctrl_c_ends_a_recall_on_every_thread(batch, threads, rng):
    net, cues = network("asymmetric", 400, 0, rng), random_patterns(batch, 400, rng=rng)
    interrupt(lambda: net.recall(cues, max_sweeps=10**12))
    meeting = threading.Barrier(threads)  # which a thread that is still recalling would miss
    hopfield._threads.split(lambda *_: meeting.wait(30), threads, 1e6)


@posix
@pytest.mark.parametrize("rule", ["storkey", "projection", "perceptron"])
def test_ctrl_c_in_training_changes_nothing(rule, rng):
    net, more = network(rule, 2500, 3, rng), random_patterns(3000, 2500, rng=rng)
    before = weights(net)
    interrupt(lambda: net.train(more), 0.03)
    assert net.n_patterns == 3
    assert_array_equal(net.getMatrix(), before)


def test_global_random_state_is_untouched(rng):
    before = np.random.get_state()[1].copy(), np.random.get_state()[2]  # noqa: NPY002
    net = network("hebb", 50, 3, None)
    net.recall(hopfield.corrupt(net.patterns, 0.1), update="random")
    Simulation(net, net.patterns[0], temperature=1).run(3)
    after = np.random.get_state()  # noqa: NPY002
    assert_array_equal(after[1], before[0])
    assert after[2] == before[1]


def test_thread_count():
    code = "import hopfield; print(hopfield.get_num_threads())"
    assert python(code, OMP_NUM_THREADS="5,2").strip() == "5"
    assert 1 <= int(python(code, OMP_NUM_THREADS="")) <= os.cpu_count()
    with pytest.raises(HopfieldException, match="at least 1"):
        hopfield.set_num_threads(0)


def test_the_instruction_set_can_be_capped():
    code = "import hopfield; hopfield.show_config()"
    assert "instruction set: baseline" in python(code, HOPFIELD_ISA="baseline")
    with pytest.raises(HopfieldException, match="'baseline', 'avx2', 'avx512'"):
        dispatch.select("sse")
