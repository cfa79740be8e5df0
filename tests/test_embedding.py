"""Threads, and the environment."""

import copy
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import reference
from helpers import linux, network, python, trained, weights
from numpy.testing import assert_allclose, assert_array_equal

import hopfield
from hopfield import HopfieldException, HopfieldNetwork, Simulation, random_patterns
from hopfield._kernels import dispatch
from hopfield._system import machine as _machine


def together(*tasks):
    with ThreadPoolExecutor(len(tasks)) as pool:
        return [future.result() for future in [pool.submit(task) for task in tasks]]


@pytest.mark.parametrize("call", ["present", "recall", "replay", "run", "step", "getMatrix"])
def test_long_calls_release_the_gil(call, switch_interval, rng):
    net, cues = network("hebb", 3000, 600, rng), random_patterns(200, 3000, rng=rng)
    sim = Simulation(net, cues[0], temperature=2)
    unread = [copy.copy(net) for _ in range(50)]  # as copying releases the GIL too
    ring = HopfieldNetwork(200)
    ring.associate(cues[:5, :200], np.roll(cues[:5, :200], 1, 0))
    work = {
        "replay": lambda: ring.recall(cues[0, :200], update="sync", max_sweeps=10_000),
        "present": lambda: net.present(cues),
        "recall": lambda: net.recall(cues[0]),
        "run": lambda: sim.run(100),
        "step": sim.step,
        "getMatrix": lambda: unread.pop().getMatrix(),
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


def test_a_reader_sees_only_weights_and_biases_that_went_together(switch_interval):
    switch_interval(1e-6)
    net, on, done = HopfieldNetwork(4), np.ones(4), threading.Event()

    def write():
        for count in range(1, 20_000):
            net.train(on)
            net.bias = count / 2**20
        done.set()

    def read():
        while not done.is_set():
            trained_so_far, biased_so_far = divmod(4 * net.fields(on)[0], 3)
            assert biased_so_far * 2**18 <= trained_so_far

    together(read, read, write)


def test_a_copied_simulation_is_on_the_trajectory(switch_interval, rng):
    switch_interval(1e-6)
    net = network("hebb", 1000, 3, rng)
    sim = Simulation(net, net.patterns[0], temperature=1.5, rng=0)
    twin, copies = copy.copy(sim), []

    def step():
        while len(copies) < 3000:
            sim.step()

    together(step, lambda: [copies.append(copy.copy(sim)) for _ in range(3000)])
    for each in copies:
        twin.run(each.sweeps - twin.sweeps)
        assert_array_equal(each.state, twin.state)
        each.step()
        ahead = copy.copy(twin)
        ahead.step()
        assert_array_equal(each.state, ahead.state)


def test_threads_can_share_one_simulation(switch_interval, rng):
    switch_interval(1e-5)
    net = network("hebb", 100, 5, rng)
    sim = Simulation(net, net.patterns[0], temperature=1.5, rng=0)
    twin = copy.deepcopy(sim)
    together(lambda: [sim.step() for _ in range(3000)], lambda: [sim.run(100) for _ in range(30)])
    twin.run(6000)
    assert_array_equal(sim.state, twin.state)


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


@pytest.mark.parametrize(
    ("files", "limited"),
    [
        ({"cpu.max": "50000 100000\n", "memory.max": "1000000\n"}, True),
        (
            {
                "cpu/cpu.cfs_quota_us": "100000\n",
                "cpu/cpu.cfs_period_us": "100000\n",
                "memory/memory.limit_in_bytes": "1000000\n",
            },
            True,
        ),
        ({"cpu.max": "max 100000\n", "memory.max": "max\n"}, False),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, False),
    ],
)
@pytest.mark.parametrize("level", ["", "slurm", "slurm/job:7"])
@linux
def test_the_least_limit_of_a_group_and_its_ancestors(files, limited, level, tmp_path, monkeypatch):
    roomy = {"cpu.max": "9000000 100000\n", "memory.max": "2000000000\n"}
    for folder, texts in [("", roomy), ("slurm/job:7", roomy), (level, files)]:
        for name, text in texts.items():
            path = tmp_path / os.path.dirname(name) / folder / os.path.basename(name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
    groups = (
        "5:cpuset:/other",
        "4:cpu,cpuacct:/slurm/job:7",
        "3:memory:/slurm/job:7",
        "0::/slurm/job:7",
    )
    (tmp_path / "membership").write_text("\n".join(groups))
    monkeypatch.setattr(_machine, "MEMBERSHIP", tmp_path / "membership", raising=False)
    monkeypatch.setattr(_machine, "CGROUP", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64))
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert _machine.usable_cpus() == (1 if limited else 64)
    assert (_machine.usable_memory.__wrapped__() == 10**6) == limited


def test_the_build_keeps_subnormal_numbers():
    """Linking with fast-math would flush them to zero in the whole process."""
    assert float.fromhex("0x1p-1074") * len("xx") > 0


def test_the_instruction_set_can_be_capped():
    code = "import hopfield; hopfield.show_config()"
    assert "instruction set: baseline" in python(code, HOPFIELD_ISA="baseline")
    with pytest.raises(HopfieldException, match="'baseline', 'avx2', 'avx512'"):
        dispatch.select("sse")
