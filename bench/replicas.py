"""Replicas and sparse weights, beside Numba, SciPy, dwave-samplers and OpenJij."""

import importlib.util
from functools import cache, partial

import dimod
import numpy as np
from dwave.samplers import SimulatedAnnealingSampler
from numba import prange
from scipy import sparse

import hopfield
from bench import harness
from bench.contests import rng
from bench.harness import Contest, RandomContest
from bench.numba_loops import (
    GENERATOR,
    add_scaled,
    flips,
    seed_for,
    shuffle,
    threaded,
    twins,
    xorshift,
)
from bench.rivals import signs, subject


@cache
def graph(kind, size):
    """A square lattice of ones, or a random graph of this mean degree with Gaussian weights."""
    if kind == "lattice":
        side = round(size**0.5)  # so the size may differ from the one asked for
        ring = sparse.diags([1.0] * 4, [1 - side, -1, 1, side - 1], (side, side))
        return sparse.csr_array(sparse.kronsum(ring, ring))
    ends = rng.integers(size, size=(2, size * kind // 2))
    W = sparse.coo_array(
        (rng.normal(size=ends.shape[1]) * (ends[0] != ends[1]), ends), (size, size)
    )
    return sparse.csr_array(W + W.T)


def sparse_glauber(starts, sources, values, S, H, sweeps, temperature, generator, keep):
    """Keeps the fields in H, or else adds each up when it is needed."""
    two_beta = np.float32(2 / temperature)
    for b in prange(len(S)):
        s, h, x, order = S[b], H[b], seed_for(generator, b), np.arange(len(S[b])).astype(np.uint32)
        for _ in range(sweeps):
            x = shuffle(order, x)
            for j in order:
                x, field = xorshift(x), h[j] if keep else np.float32(0)
                if not keep:
                    for e in range(starts[j], starts[j + 1]):
                        field += values[e] * s[sources[e]]
                if flips(s[j], field, two_beta, x):
                    s[j] = -s[j]
                    if keep:
                        for e in range(starts[j], starts[j + 1]):
                            h[sources[e]] += np.float32(2 * s[j]) * values[e]
    generator[0] = xorshift(generator[0])


SPARSE_LOOPS = twins(sparse_glauber)


def simulated(net, start, temperature, sweeps, **options):
    def ours():
        sim = hopfield.Simulation(net, start, temperature=temperature, rng=rng, **options)
        sim.run(sweeps)
        return sim.state

    return ours


def hebb(size, count, temperature, replicas=64, sweeps=20):
    net, couplings, patterns = subject("Hebb", size, count, rng)
    start = np.tile(patterns[0], (replicas, 1))
    ways = couplings.dynamics(start, sweeps, temperature / net.scale)
    ways = {name: way for name, way in ways.items() if "prange" in name}
    return RandomContest(simulated(net, start, temperature, sweeps), ways, net.energy, start)


def temperature_for(kind):
    """Near the transition."""
    return 2.3 if kind == "lattice" else 0.8 * kind**0.5


def on_a_graph(kind, size, replicas, sweeps=30):
    W, temperature = graph(kind, size), temperature_for(kind)
    size = W.shape[0]
    net, start = hopfield.HopfieldNetwork.from_weights(W), np.ones((replicas, size), bool).squeeze()
    arrays = W.indptr.astype(np.uint32), W.indices.astype(np.uint32), W.data.astype(np.float32)
    totals = W.sum(0).astype(np.float32)

    def numba(keep):
        S, H = np.ones((replicas, size), np.int8), np.tile(totals, (replicas, 1))
        SPARSE_LOOPS[replicas > 1](*arrays, S, H, sweeps, temperature, GENERATOR, keep)
        return S > 0

    ways = {"Numba fields": partial(numba, True), "Numba sums": partial(numba, False)}
    return RandomContest(simulated(net, start, temperature, sweeps), ways, net.energy, start)


def annealers(kind, size, replicas=64, sweeps=100):
    """These visit in index order, by Metropolis's rule."""
    W, temperature = graph(kind, size), temperature_for(kind)
    size = W.shape[0]
    net, start = hopfield.HopfieldNetwork.from_weights(W), np.ones((replicas, size), bool)
    upper = sparse.triu(W, 1).tocoo()
    model = dimod.BinaryQuadraticModel.from_numpy_vectors(
        np.zeros(size), (upper.row, upper.col, -upper.data), 0, "SPIN"
    )

    def states(samples):
        return samples.record.sample[:, np.argsort(list(samples.variables))] > 0

    def dwave():
        schedule = {"beta_schedule_type": "custom", "beta_schedule": [1 / temperature] * sweeps}
        initial = signs(start, np.int8), range(size)
        return states(SimulatedAnnealingSampler().sample(model, initial_states=initial, **schedule))

    ways = {"dwave-samplers": dwave}
    if importlib.util.find_spec("openjij"):
        import openjij

        options = {"num_reads": replicas, "initial_state": [1] * size, "sparse": True}
        sample = partial(openjij.SASampler().sample, model, schedule=[[1 / temperature, sweeps]])
        ways["OpenJij"] = lambda: states(sample(**options))
    ours = simulated(net, start, temperature, sweeps, dynamics="metropolis", update="sequential")
    return RandomContest(ours, ways, net.energy, start)


@threaded
def tempering_sweep(W, S, H, E, temperatures, order, generator):
    for b in prange(len(S)):
        s, h, x, two_beta = S[b], H[b], seed_for(generator, b), np.float32(2 / temperatures[b])
        for j in order:
            x = xorshift(x)
            if flips(s[j], h[j], two_beta, x):
                E[b] += 2 * s[j] * h[j]
                s[j] = -s[j]
                add_scaled(h, s[j] + s[j], W[j])
    generator[0] = xorshift(generator[0])


def tempering(size, replicas=64, sweeps=40):
    net, couplings, patterns = subject("float64", size, 1, rng)
    start, ladder = np.tile(patterns[0], (replicas, 1)), np.geomspace(0.3, 2, replicas)
    J = (couplings.W * net.scale).astype(np.float32)

    def numba():
        S, slots = signs(start), np.arange(replicas)
        H, heats = S @ J, ladder.copy()
        E = -np.einsum("bj,bj->b", S, H, dtype=float) / 2
        for sweep in range(sweeps):
            tempering_sweep(J, S, H, E, heats, rng.permutation(size), GENERATOR)
            low = np.arange(sweep % 2, replicas - 1, 2)
            gain = (1 / ladder[low] - 1 / ladder[low + 1]) * (E[slots[low]] - E[slots[low + 1]])
            low = low[np.log(rng.random(len(low))) < gain]
            slots[low], slots[low + 1] = slots[low + 1], slots[low]
            heats[slots] = ladder
        return S[slots] > 0

    ours = simulated(net, start, ladder, sweeps, exchange=True)
    return RandomContest(ours, {"Numba float32, prange": numba}, net.energy, start)


def present(kind, size, batch):
    W = graph(kind, size)
    net, cues = (
        hopfield.HopfieldNetwork.from_weights(W),
        hopfield.random_patterns(batch, size, rng=0),
    )
    dtype = np.float32 if kind == "lattice" else np.float64
    W, S, cues = W.astype(dtype), signs(cues.T.squeeze(), dtype).copy(), cues.squeeze()
    return Contest(lambda: net.present(cues), {"SciPy": lambda: (W @ S > 0).T})


def rows():
    for size, count, target in [(4096, 82, 5), (4096, 410, 3), (1500, 31, 5)]:
        for T in (0.25, 0.55, 1.4):
            name = f"64 replicas, Hebb, N={size}, P={count}, T={T}"
            yield name, target, partial(hebb, size, count, T)
    shapes = [
        ("lattice", 256**2, 15),
        (6, 10_000, 15),
        (50, 10_000, 10),
        ("lattice", 70**2, 15),
        (3, 50_000, 15),
    ]
    for kind, size, target in shapes:
        shape = f"{kind if kind == 'lattice' else f'degree {kind}'}, N={size}"
        yield f"64 replicas, {shape}", target, partial(on_a_graph, kind, size, 64)
        yield f"one chain, {shape}", 2, partial(on_a_graph, kind, size, 1)
        for batch, goal in [(1, 2), (256, 4)]:
            yield f"present, {shape}, B={batch}", goal, partial(present, kind, size, batch)
    for size in (1000, 300):
        yield f"64 replicas with exchange, dense, N={size}", 2, partial(tempering, size)
    for kind, size in [("lattice", 70**2), (6, 3000)]:
        yield f"annealers: 64 replicas, {kind}, N={size}", 15, partial(annealers, kind, size)


def main(options):
    harness.print_table(rows(), options)
