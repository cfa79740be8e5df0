"""Checks at the limits, too large or slow for the tests. Linux only; `large_dense` needs 18 GB."""

import copy
import multiprocessing
import re
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from bench.harness import duration, seconds
from bench.rivals import signs, trained
from hopfield import HopfieldNetwork, Simulation, corrupt, random_patterns

rng = np.random.default_rng(0)


def megabytes(name="VmRSS"):
    status = Path("/proc/self/status").read_text()
    return int(re.search(name + r":\s+(\d+)", status)[1]) * 1024 / 1e6


def in_batches(size, count, **options):
    net = HopfieldNetwork(size, **options)
    for _ in range(count // 10):
        patterns = random_patterns(10, size, rng=rng)
        net.train(patterns)
    return net, patterns[-1]


def large_dense(size=46_400):
    patterns = random_patterns(20, size, rng=rng)
    net, packed, cue = trained(patterns, storage="dense"), trained(patterns), patterns[0].copy()
    cue[-9000:] ^= True  # so that the flips read rows past 2**31
    X = signs(patterns, float)
    assert np.array_equal(net.fields(cue), packed.fields(cue))
    assert np.array_equal(net.recall(cue).state, patterns[0])
    assert net.getMatrix().get(size - 1, size - 2) == X[:, -1] @ X[:, -2]
    net.getMatrix().set(size - 1, size - 1, -1e9)
    assert net.present(patterns[0])[-1] != patterns[0, -1]
    return f"{size**2:,} weights agree with the packed form; peak {megabytes('VmHWM'):,.0f} MB"


def large_packed(size=1_000_000, count=4500):
    net, pattern = in_batches(size, count)
    cue = corrupt(pattern, 0.3, rng=rng)
    assert np.array_equal(net.present(cue), pattern)
    assert np.array_equal(net.recall(cue).state, pattern)
    return f"{size * count:,} bits restore the last pattern; peak {megabytes('VmHWM'):,.0f} MB"


def million_calls():
    kinds = [{}, {"storage": "dense"}, {"rule": "storkey"}, {"rule": "projection"}]
    patterns = random_patterns(6, 50, rng=rng)
    nets = [trained(patterns[:5], **kind) for kind in kinds]
    sims, x, sizes = [Simulation(net, patterns[0], temperature=1) for net in nets], patterns[5], []
    for turn in range(100_000):
        net, sim = nets[turn % 4], sims[turn % 4]
        net.train(x), net.present(patterns), net.recall(x, update="random"), net.energy(x)
        net.getMatrix(), sim.step(), sim.run(2, record="overlaps"), copy.copy(net), net.forget(x)
        try:
            net.train([0, 2] * 25)
        except ValueError:
            sizes += [megabytes()] if turn in (9999, 99_999) else []
    assert sizes[1] < sizes[0] + 2
    return f"{sizes[0]:.1f} MB after 100,000 calls, {sizes[1]:.1f} MB after 1,000,000"


def memory_cap():
    subjects = [in_batches(200_000, 3000), in_batches(6000, 10, rule="storkey")]
    subjects.append(in_batches(200_000, 50, rule="projection"))
    answers = [net.fields(pattern) for net, pattern in subjects]
    more = np.broadcast_to(subjects[0][1], (1500, 200_000))
    calls = [lambda: subjects[0][0].train(more), subjects[0][0].getMatrix]
    calls += [lambda net=net, x=x: net.train(x ^ np.roll(x, 1)) for net, x in subjects[1:]]
    resource.setrlimit(resource.RLIMIT_AS, (int((megabytes("VmSize") + 50) * 1e6), -1))
    for call in calls:
        try:
            call()
        except MemoryError:
            continue
        raise AssertionError("the cap was not reached")
    for (net, pattern), fields in zip(subjects, answers, strict=True):
        assert np.array_equal(net.fields(pattern), fields)
    return f"{len(calls)} calls raised MemoryError, and every network answers as before"


def ctrl_c():
    big, pattern = in_batches(1_000_000, 2000)
    mid, many = in_batches(20_000, 4000)[0], random_patterns(8000, 20_000, rng=rng)
    few, given = many[:, :8000].copy(), HopfieldNetwork.from_weights(rng.normal(size=(8000, 8000)))
    calls = {
        "train": lambda: mid.train(np.broadcast_to(many[0], (500_000, 20_000))),
        "present": lambda: mid.present(many),
        "present, N = 1e6": lambda: big.present(np.broadcast_to(pattern, (200, 10**6))),
        "present, float64": lambda: given.present(few),
        "stable": big.stable,
        "getMatrix": mid.getMatrix,
        "recall": lambda: mid.recall(many),
        "recall, N = 1e6": lambda: big.recall(np.roll(pattern, 1)),
        "run, N = 1e6": lambda: Simulation(big, pattern, temperature=2).run(1000),
        "run, float64": lambda: Simulation(given, few[0], temperature=2).run(1000),
        "storkey": lambda: trained(few, rule="storkey"),
        "projection": lambda: trained(many, rule="projection"),
        "perceptron": lambda: trained(few, rule="perceptron"),
    }
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    delays = dict.fromkeys(calls, 0)
    for name, call in calls.items():
        for after in (0.05, 0.15, 0.3):
            due = time.perf_counter() + after
            signal.setitimer(signal.ITIMER_REAL, after)
            try:
                call()
                raise AssertionError(f"{name} ended before the signal")
            except KeyboardInterrupt:
                delays[name] = max(delays[name], time.perf_counter() - due)
    return "; ".join(f"{name} {duration(delay)}" for name, delay in delays.items())


def growth():
    """Time and memory for ten times the neurons, at 100 patterns."""
    lines = []
    for rule, size in [("hebb", 100_000), ("projection", 20_000), ("storkey", 400)]:
        costs = []
        for patterns in (random_patterns(100, n, rng=rng) for n in (size, 10 * size)):
            net, cue = trained(patterns, rule=rule), corrupt(patterns[0], 0.1, rng=rng)
            net.present(np.tile(cue, (30, 1)))
            calls = [lambda: trained(patterns, rule=rule), lambda: net.present(cue)]  # noqa: B023
            calls.append(lambda: net.recall(cue, max_sweeps=2))  # noqa: B023
            costs.append([*map(seconds, calls), net.nbytes])
        ratios = np.divide(*costs[::-1])
        lines.append(
            "{}: train x{:.0f}, present x{:.0f}, recall x{:.0f}, memory x{:.0f}".format(
                rule, *ratios
            )
        )
    return "; ".join(lines)


def busy_core():
    nets = [in_batches(size, size // 10) for size in (100, 4000, 16_000)]

    def times():
        return [seconds(lambda net=net, x=x: net.present(x)) for net, x in nets]

    alone = times()
    with subprocess.Popen(
        [sys.executable, "-c", "print(flush=True)\nwhile True: pass"], stdout=subprocess.PIPE
    ) as hog:
        hog.stdout.readline()
        shared = times()
        hog.kill()
    return "; ".join(
        f"present, N = {net.size}: {duration(a)} alone, {duration(b)} beside a busy process"
        for (net, _), a, b in zip(nets, alone, shared, strict=True)
    )


def report(check):
    print(f"{check.__name__}: {check()}", flush=True)


def main(options):
    for check in (large_dense, large_packed, million_calls, memory_cap, ctrl_c, growth, busy_core):
        if re.search(options.only, check.__name__):
            process = multiprocessing.get_context("fork").Process(target=report, args=(check,))
            process.start()  # so that each has its own peak memory and limits
            process.join()
            if process.exitcode:
                sys.exit(f"{check.__name__} failed")
