"""What a network has been through should not set its speed: work after a detour, over the usual."""

import re
from functools import partial

from scipy import sparse

from bench import harness
from bench.ablation import calling, learning, learnt, rng, sweeping
from hopfield import ContinuousMemory, HopfieldNetwork, random_patterns


def changed(size, count, change, work, detour):
    net, cues = learnt(size, count)
    net.present(cues)
    if detour:
        change(net, random_patterns(1, size, rng=2))
    return work(net, cues)


def fade(net, _):
    net.fade(0.5)


def strong(net, pattern):
    net.train(pattern, strength=2)


def strong_and_forgotten(net, pattern):
    strong(net, pattern)
    net.forget(pattern)


def stream(steady):
    """Its first 256 steps, or as many once it drops a pattern for each new one."""
    net, cues = HopfieldNetwork(200), random_patterns(256, 200, rng=0)
    work = learning(net, cues)
    if not steady:
        return lambda: (net.clear(), work())
    for _ in range(160):
        work()
    return work


def one_more(many):
    net, cues = learnt(512, 1_000_000 if many else 1000, activity=0.05)
    return partial(net.train, cues[0])


def in_turn(at_the_switch):
    net, cues = learnt(2047, 2047 if at_the_switch else 2000)
    return lambda: (net.train(cues[0]), net.present(cues[1]), net.forget(cues[0]))


def annealing(density, as_array):
    Q = sparse.random(1000, 1000, density / 2, random_state=0, data_rvs=rng.standard_normal)
    net = HopfieldNetwork.from_qubo(Q.toarray() if as_array else Q)
    return sweeping(64, 1.0)(net, random_patterns(64, 1000, rng=0))


def continuous(case, detour):
    data = rng.normal(size=(20_000, 256))
    options = {"zero": {"similarity": "dot"}, "train": {"beta": 1}}.get(case, {})
    memory, cues = ContinuousMemory(256, **options), data[1:5] + 0.1
    data[0] *= 1e6 if detour and case == "outlier" else 1
    memory.train(data)
    if case != "train":
        return partial(memory.present, cues[0] * (not (detour and case == "zero")))
    return lambda: (detour and memory.train(rng.normal(size=256)), memory.present(cues))


REPLICAS = sweeping(64, 0.55)
ROWS = {
    "100 cues, N=250, P=5000; after fade(0.5)": partial(
        changed, 250, 5000, fade, calling("present", 100)
    ),
    "64 replicas, N=4096, P=82; after a strength of 2": partial(
        changed, 4096, 82, strong, REPLICAS
    ),
    "The same; after forgetting that": partial(changed, 4096, 82, strong_and_forgotten, REPLICAS),
    "recall, N=4096, P=410; after a strength of 2": partial(
        changed, 4096, 410, strong, calling("recall", 1)
    ),
    "256 times fade(0.999), train and present, N=200; in the steady state": stream,
    "train under Covariance, N=512, P=1000; at a million": one_more,
    "train, present and forget, N=2047; across the switch to dense": in_turn,
    "64 replicas of a sparse QUBO, 1 % full; given as an array": partial(annealing, 0.01),
    "The same, 8 % full": partial(annealing, 0.08),
    "Continuous, 20,000 x 256, a cue under dot; a zero cue": partial(continuous, "zero"),
    "Continuous, a cue; with one row of 1e6": partial(continuous, "outlier"),
    "Continuous, four cues at a finite beta; each time after a train": partial(continuous, "train"),
}


def main(options):
    harness.print_machine()
    print("| Work; the detour | Usual | After | After / usual |\n|---|--:|--:|--:|")
    for name, set_up in ROWS.items():
        if re.search(options.only, name):
            usual, after = (
                harness.alone(partial(harness.Contest, set_up(detour), {}))
                for detour in (False, True)
            )
            times = " | ".join(map(harness.duration, (usual, after)))
            print(f"| {name} | {times} | {after / usual:.2f} |", flush=True)
