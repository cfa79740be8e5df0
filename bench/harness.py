"""Side-by-side timing, and the table."""

import inspect
import platform
import re
import statistics
import time
import timeit
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numba
import numpy as np
from threadpoolctl import ThreadpoolController

import hopfield
from hopfield._kernels import dispatch

ROUNDS = 3
SECONDS_A_ROUND = 0.06
SPINNING = 0.12  # seconds for which OpenBLAS's threads stay busy after a call
EXTENTS = {"size": 16, "count": 1, "batch": 2}  # what a probe shrinks, and its least values


def equal(ours, theirs):
    return np.array_equal(np.squeeze(ours), np.squeeze(theirs))


def nearly_equal(ours, theirs):
    """A baseline's float32 sums can round across zero."""
    return np.mean(ours != np.reshape(theirs, np.shape(ours))) < 1e-3


def close(ours, theirs):
    return np.allclose(ours, theirs, rtol=1e-4, atol=1e-4 * np.abs(ours).max())


@dataclass
class Contest:
    ours: Callable
    rivals: dict[str, Callable]
    agree: Callable = equal

    def warm(self):
        self.ours()

    def check(self):
        result = self.ours()
        for name, rival in self.rivals.items():
            if not self.agree(result, rival()):
                raise AssertionError(f"hopfield and {name} disagree")


@dataclass
class RandomContest:
    """The sides draw differently, so many runs are compared by the mean of a statistic.

    That must also be able to tell our runs from `start`, which doing nothing would return.
    """

    ours: Callable
    rivals: dict[str, Callable]
    statistic: Callable
    start: np.ndarray

    def sample(self, call):
        values, deadline = [], time.perf_counter() + 1
        while len(values) < 8 or (len(values) < 300 and time.perf_counter() < deadline):
            values.append(np.mean(self.statistic(call())))
        return np.mean(values), np.var(values, ddof=1) / len(values)

    def warm(self):
        self.sample(self.ours)

    def check(self):
        mean, variance = self.sample(self.ours)

        def differs(other, other_variance):
            return abs(mean - other) > 5 * (variance + other_variance) ** 0.5 + 1e-9 * abs(mean)

        if not differs(np.mean(self.statistic(self.start)), variance):
            raise AssertionError("this contest would pass a rival that does nothing")
        for name, rival in self.rivals.items():
            if differs(*self.sample(rival)):
                raise AssertionError(f"hopfield and {name} disagree")


def seconds(call):
    """The median time of one call, in bursts long enough for the clock."""
    times, burst, deadline = [], 1, time.perf_counter() + SECONDS_A_ROUND
    while not times or time.perf_counter() < deadline:
        start = time.perf_counter()
        for _ in range(burst):
            call()
        elapsed = time.perf_counter() - start
        times.append(elapsed / burst)
        burst *= 2 if elapsed < 1e-3 else 1
    return statistics.median(times)


def in_miniature(set_up):
    """The same contest with an eighth of the neurons, of the patterns and of the cues."""
    call = inspect.signature(set_up.func).bind(*set_up.args, **set_up.keywords)
    for name in EXTENTS.keys() & call.arguments.keys():
        extent = call.arguments[name]
        call.arguments[name] = max(extent // 8, min(extent, EXTENTS[name]))
    return set_up.func(*call.args, **call.kwargs)


def hopeless(rivals, factor, grace):
    """Those that take `factor` times as long as another, and `grace` seconds more."""
    times = {}
    for name, rival in rivals.items():
        rival()  # compiles
        times[name] = timeit.timeit(rival, number=1)
        if times[name] < 10 * grace:  # so short that one hiccup could explain it
            times[name] = min(timeit.repeat(rival, number=1, repeat=2))
    return [name for name, taken in times.items() if taken > grace + factor * min(times.values())]


def drop_the_hopeless(rivals, set_up):
    """First on a small probe, so that none can stall the run. Ranks shift with size, so that
    takes a wide margin."""
    if len(rivals) > 1:
        probes = {name: way for name, way in in_miniature(set_up).rivals.items() if name in rivals}
        for name in hopeless(probes, 20, 0.005):
            del rivals[name]
        for name in hopeless(rivals, 3, 0.03):
            del rivals[name]


def alone(set_up):
    contest = set_up()
    contest.warm()
    time.sleep(SPINNING)
    return min(seconds(contest.ours) for _ in range(ROUNDS))


def race(set_up):
    """Our time, and the name and time of the best rival on its best BLAS or OpenMP thread count."""
    contest = set_up()
    drop_the_hopeless(contest.rivals, set_up)
    contest.check()
    pools = ThreadpoolController()
    times = {(name, n): np.inf for name in contest.rivals for n in {1, hopfield.get_num_threads()}}
    ours = np.inf
    for _ in range(ROUNDS):
        time.sleep(SPINNING)
        ours = min(ours, seconds(contest.ours))
        for name, threads in times:
            with pools.limit(limits=threads):
                times[name, threads] = min(times[name, threads], seconds(contest.rivals[name]))
        times = {key: t for key, t in times.items() if t < 2 * min(times.values())}
    best = min(times, key=times.get)
    return ours, best[0], times[best]


def duration(time):
    unit, factor = ("s", 1) if time >= 1 else ("ms", 1e3) if time >= 1e-3 else ("µs", 1e6)
    return f"{time * factor:.3g} {unit}"


def print_machine():
    info = Path("/proc/cpuinfo")
    found = (
        re.findall(r"(?:model name|cpu family|model)\t+: (.*)", info.read_text())
        if info.exists()
        else []
    )
    cpu = "{2}, family {0} model {1}".format(*found) if found else platform.processor()
    blas = ThreadpoolController().select(user_api="blas").info()
    blas = [entry for entry in blas if "numpy" in entry["filepath"]] or blas
    kernel = f"{blas[0]['internal_api']} {blas[0].get('architecture')}" if blas else "unknown"
    print(
        f"CPU {cpu}; instruction set {dispatch.isa}; {hopfield.get_num_threads()} threads; "
        f"NumPy {np.__version__}; BLAS {kernel}\n"
    )


def print_table(rows, options):
    """Each row is a name, a target ratio or None, and a `partial` that sets up a Contest."""
    numba.set_num_threads(min(hopfield.get_num_threads(), numba.config.NUMBA_NUM_THREADS))
    rows, ratios = [row for row in rows if re.search(options.only, row[0])], []
    print_machine()
    if options.alone:
        print("| Work | hopfield |\n|---|--:|")
        for name, _, set_up in rows:
            print(f"| {name} | {duration(alone(set_up))} |", flush=True)
        return np.array(ratios)
    print("| Work | hopfield | Best baseline | Times faster | Target |\n|---|--:|---|--:|--:|")
    for name, target, set_up in rows:
        ours, rival, theirs = race(set_up)
        ratios.append(theirs / ours)
        goal = "" if target is None else f"{target}{'' if ratios[-1] >= target else ', missed'}"
        ratio = f"{ratios[-1]:.2f}" if ratios[-1] < 10 else f"{ratios[-1]:,.0f}"
        print(
            f"| {name} | {duration(ours)} | {duration(theirs)}, {rival} | {ratio} | {goal} |",
            flush=True,
        )
    return np.array(ratios)
