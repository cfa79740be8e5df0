"""What each fast path earns: the time with it switched off, over the time with it on."""

import re
from functools import partial

import numpy as np
from scipy import sparse

from bench import harness
from hopfield import ContinuousMemory, HopfieldNetwork, Simulation, corrupt, random_patterns, rules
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


def faded(size, count, factor):
    net, cues = learnt(size, 256)
    for pattern in random_patterns(count, size, rng=2):
        net.fade(factor)
        net.train(pattern)
    return net, cues


def diluted(size, count):
    return learnt(size, count, activity=0.05, connections=rng.random((size, size)) < 0.1)


def glass(size, density=1, hold=np.array):
    W = np.triu(rng.normal(size=(size, size)) * (rng.random((size, size)) < density), 1)
    net = HopfieldNetwork.from_weights(hold(W + W.T), scale=(size * density) ** -0.5)
    return net, random_patterns(256, size, rng=0)


def continuous(beta):
    memory, patterns = ContinuousMemory(256, beta=beta), rng.normal(size=(5000, 256))
    memory.train(patterns)
    return memory, patterns[:256] + 0.1


# Work


def calling(method, batch, **options):
    return lambda net, cues: partial(getattr(net, method), cues[:batch].squeeze(), **options)


def sweeping(replicas, temperature, sweeps=20, **options):
    def work(net, cues):
        sim = Simulation(net, cues[:replicas].squeeze(), temperature=temperature, rng=0, **options)
        sim.run(2000 if replicas == 1 else sweeps)  # by when any working copy is built
        return partial(sim.run, sweeps)

    return work


def learning(net, cues, factor=0.999):
    def work():
        for cue in cues:
            net.fade(factor)
            net.train(cue)
            net.present(cue)

    return work


ONE, MANY = calling("present", 1), calling("present", 256)
TEMPERING = sweeping(64, np.geomspace(0.3, 2, 64), exchange=True)
SPARSE_GLASS = partial(glass, 3000, 0.002, sparse.csr_array)

# For each path: the work's name, its subject, and the work.
ROWS = {
    "codes": ("present, N=4096, P=410", partial(learnt, 4096, 410), ONE),
    "int16_sums": ("256 cues, N=60, P=6", partial(learnt, 60, 6), MANY),
    "passing_matrix": (
        "20,480 cues, N=64, P=120",
        partial(learnt, 64, 120),
        lambda net, cues: partial(net.present, np.tile(cues, (80, 1))),
    ),
    "two_passes": ("present, N=200000, P=300", partial(learnt, 200_000, 300), ONE),
    "rounded_signs": (
        "256 cues, real strengths, N=1000, P=100",
        partial(weighted, 1000, 100),
        MANY,
    ),
    "direct_sums": (
        "7 fields, real strengths, N=200, P=20",
        partial(weighted, 200, 20),
        calling("fields", 7),
    ),
    "kept_matrix": ("256 cues, N=250, P=5000", partial(learnt, 250, 5000), MANY),
    "waiting": ("fade, train and present, N=200, P=5000", partial(weighted, 200, 5000), learning),
    "strong_terms": (
        "the same at 0.98, N=400",
        partial(faded, 400, 2000, 0.98),
        partial(learning, factor=0.98),
    ),
    "narrow_copy": (
        "present, dense Hebb, N=2000",
        partial(learnt, 2000, 200, storage="dense"),
        ONE,
    ),
    "tables": ("256 cues, glass, N=2000", partial(glass, 2000), MANY),
    "gram": (
        "present, projection, N=20000, P=100",
        partial(learnt, 20_000, 100, rule="projection"),
        ONE,
    ),
    "spreading": ("present, 10 % connected, N=4000, P=200", partial(diluted, 4000, 200), ONE),
    "outputs": ("recall on those connections", partial(diluted, 4000, 200), calling("recall", 1)),
    "whole_steps": (
        "256 synchronous recalls, N=2000, P=100",
        partial(learnt, 2000, 100),
        calling("recall", 256, update="sync"),
    ),
    "kept_sums": ("recall, N=20000, P=1500", partial(learnt, 20_000, 1500), calling("recall", 1)),
    "int16_overlaps": ("hot sweeps, N=4096, P=410", partial(learnt, 4096, 410), sweeping(1, 1.4)),
    "int32_fields": (
        "hot sweeps, dense Hebb, N=1000",
        partial(learnt, 1000, 100, storage="dense"),
        sweeping(1, 1.4),
    ),
    "sketch": (
        "cold sweeps, covariance, N=4000, P=1200",
        partial(learnt, 4000, 1200, activity=0.05),
        sweeping(1, 0.04),
    ),
    "packed_lanes": ("64 replicas, N=4096, P=82", partial(learnt, 4096, 82), sweeping(64, 0.55)),
    "repeats": (
        "the same, with strengths of 1 and 2",
        partial(learnt, 4096, 82, 1 + np.arange(82) % 2),
        sweeping(64, 0.8),
    ),
    "sparse_lanes": ("64 replicas, degree 6, N=3000", SPARSE_GLASS, sweeping(64, 1.0)),
    "float32_lanes": (
        "64 replicas, degree 50, N=3000",
        partial(glass, 3000, 1 / 60, sparse.csr_array),
        sweeping(64, 1.0),
    ),
    "sparse_copy": (
        "64 replicas, 2 % of an array, N=1000",
        partial(glass, 1000, 0.02),
        sweeping(64, 1.0),
    ),
    "dense_lanes": ("64 replicas with exchange, glass, N=30", partial(glass, 30), TEMPERING),
    "cubic": (
        "recall, degree 3, N=500, P=5000",
        partial(learnt, 500, 5000, rule=rules.Polynomial(3)),
        calling("recall", 1),
    ),
    "shortlist": (
        "recall, exponential, N=500, P=5000",
        partial(learnt, 500, 5000, rule="exponential"),
        calling("recall", 1),
    ),
    "screen": ("a continuous cue, 5,000 x 256", partial(continuous, np.inf), ONE),
    "products": ("256 cues that blend them all", partial(continuous, 0.001), MANY),
}


def time_of(subject, work):
    return harness.alone(lambda: harness.Contest(work(*subject()), {}))


def main(options):
    assert set(ROWS) == set(PATHS), "each path needs a row"
    harness.print_machine()
    print("| Path | Work | On | Off / on |\n|---|---|--:|--:|")
    for path, (name, subject, work) in ROWS.items():
        if re.search(options.only, f"{path}, {name}"):
            on = time_of(subject, work)
            setattr(paths, path, False)
            off = time_of(subject, work)
            setattr(paths, path, True)
            print(f"| {path} | {name} | {harness.duration(on)} | {off / on:.2f} |", flush=True)
