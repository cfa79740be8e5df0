"""What each fast path earns: the time with it switched off, over the time with it on."""

import re
from functools import partial

import numpy as np
from scipy import sparse

from bench import harness
from hopfield import HopfieldNetwork, Simulation, corrupt, random_patterns, rules
from hopfield._system.tuning import PATHS, paths

rng = np.random.default_rng(0)


# Networks, each with some states near its memories


def learnt(size, count, strength=1.0, activity=None, **options):
    if activity:
        options["rule"] = rules.Covariance(activity)
    net, patterns = (
        HopfieldNetwork(size, **options),
        random_patterns(count, size, activity=activity, rng=0),
    )
    net.train(patterns, strength=strength)
    return net, corrupt(patterns[np.arange(256) % count], 0.1, keep_activity=bool(activity), rng=1)


def weighted(size, count):
    return learnt(size, count, np.linspace(0.5, 1.5, count) ** 0.5)


def diluted(size, count):
    return learnt(size, count, activity=0.05, connections=rng.random((size, size)) < 0.1)


def glass(size, density=1, hold=np.array):
    W = np.triu(rng.normal(size=(size, size)) * (rng.random((size, size)) < density), 1)
    net = HopfieldNetwork.from_weights(hold(W + W.T), scale=(size * density) ** -0.5)
    return net, random_patterns(256, size, rng=0)


# Work


def calling(method, batch, **options):
    return lambda net, cues: partial(getattr(net, method), cues[:batch].squeeze(), **options)


def sweeping(replicas, temperature, sweeps=20, **options):
    def work(net, cues):
        sim = Simulation(net, cues[:replicas].squeeze(), temperature=temperature, rng=0, **options)
        sim.run(2000 if replicas == 1 else sweeps)  # by when any working copy is built
        return partial(sim.run, sweeps)

    return work


def learning(net, cues):
    def work():
        for cue in cues:
            net.fade(0.999)
            net.train(cue)
            net.present(cue)

    return work


LADDER = np.geomspace(0.3, 2, 64)
ROWS = [
    ("codes", "present, N=4096, P=410", partial(learnt, 4096, 410), calling("present", 1)),
    ("codes", "256 cues, N=1024, P=102", partial(learnt, 1024, 102), calling("present", 256)),
    *(
        (
            "passing_matrix",
            f"20,480 cues, N={size}, P={count}",
            partial(learnt, size, count),
            lambda net, cues: partial(net.present, np.tile(cues, (80, 1))),
        )
        for size, count in [(64, 120), (200, 190)]
    ),
    (
        "two_passes",
        "present, N=200000, P=300",
        partial(learnt, 200_000, 300),
        calling("present", 1),
    ),
    (
        "sketch",
        "cold sweeps, covariance, N=4000, P=1200",
        partial(learnt, 4000, 1200, activity=0.05),
        sweeping(1, 0.04),
    ),
    (
        "repeats",
        "64 replicas, strengths of 1 and 2, N=4096, P=82",
        partial(learnt, 4096, 82, 1 + np.arange(82) % 2),
        sweeping(64, 0.8),
    ),
    *(
        (
            "rounded_signs",
            f"{batch} cues, real strengths, N={size}, P={size // 10}",
            partial(weighted, size, size // 10),
            calling("present", batch),
        )
        for size, batch in [(4096, 1), (200, 256)]
    ),
    *(
        (
            "direct_sums",
            f"fields of {batch}, real strengths, N={size}, P={count}",
            partial(weighted, size, count),
            calling("fields", batch),
        )
        for size, count, batch in [(200, 20, 7), (2000, 20, 7)]
    ),
    ("kept_matrix", "100 cues, N=250, P=5000", partial(learnt, 250, 5000), calling("present", 100)),
    ("waiting", "fade, train and present, N=200, P=5000", partial(weighted, 200, 5000), learning),
    (
        "sparse_copy",
        "64 replicas, 2 % of an array, N=1000",
        partial(glass, 1000, 0.02),
        sweeping(64, 1.0),
    ),
    (
        "narrow_copy",
        "present, dense Hebb, N=2000",
        partial(learnt, 2000, 200, storage="dense"),
        calling("present", 1),
    ),
    ("tables", "256 cues, glass, N=2000", partial(glass, 2000), calling("present", 256)),
    (
        "gram",
        "present, projection, N=20000, P=100",
        partial(learnt, 20_000, 100, rule="projection"),
        calling("present", 1),
    ),
    (
        "cubic",
        "recall, degree 3, N=500, P=5000",
        partial(learnt, 500, 5000, rule=rules.Polynomial(3)),
        calling("recall", 1),
    ),
    (
        "outputs",
        "recall, 10 % connected, N=4000, P=200",
        partial(diluted, 4000, 200),
        calling("recall", 1),
    ),
    (
        "spreading",
        "present, 10 % connected, N=4000, P=200",
        partial(diluted, 4000, 200),
        calling("present", 1),
    ),
    ("packed_lanes", "64 replicas, N=4096, P=82", partial(learnt, 4096, 82), sweeping(64, 0.55)),
    (
        "sparse_lanes",
        "64 replicas, degree 6, N=3000",
        partial(glass, 3000, 0.002, sparse.csr_array),
        sweeping(64, 1.0),
    ),
    *(
        (
            "dense_lanes",
            f"64 replicas with exchange, glass, N={size}",
            partial(glass, size),
            sweeping(64, LADDER, exchange=True),
        )
        for size in (30, 140)
    ),
    (
        "whole_steps",
        "synchronous recall of 256, N=2000, P=100",
        partial(learnt, 2000, 100),
        calling("recall", 256, update="sync"),
    ),
]


def time_of(subject, work):
    return harness.alone(lambda: harness.Contest(work(*subject()), {}))


def main(options):
    assert {row[0] for row in ROWS} == set(PATHS), "each path needs a row"
    harness.print_machine()
    print("| Path | Work | On | Off / on |\n|---|---|--:|--:|")
    for path, name, subject, work in ROWS:
        if re.search(options.only, f"{path}, {name}"):
            on = time_of(subject, work)
            setattr(paths, path, False)
            off = time_of(subject, work)
            setattr(paths, path, True)
            print(f"| {path} | {name} | {harness.duration(on)} | {off / on:.2f} |", flush=True)
