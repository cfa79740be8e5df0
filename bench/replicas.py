"""Replicas and sparse weights, beside Numba, dwave-samplers and OpenJij."""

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
from bench.harness import Contest, RandomContest, nearly_equal
from bench.numba_loops import (
    GENERATOR,
    add_scaled,
    both,
    draw,
    draw_thresholds,
    fast,
    in_order,
    leaf,
    lined_up,
    reserve,
    shuffle,
    threaded,
    threshold,
    twins,
)
from bench.rivals import signs, subject

LANES = 32  # a constant, so that the loops over them have no tails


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


def arrays_of(W, kind=np.float32):
    return W.indptr.astype(np.uint32), W.indices.astype(np.uint32), W.data.astype(kind)


@leaf
def sparse_field(starts, sources, values, s, j):
    field = values.dtype.type(0)
    for e in range(starts[j], starts[j + 1]):
        field += values[e] * s[sources[e]]
    return field


@fast
def one_chain(starts, sources, values, h, sweeps, temperature, generator):
    """Keeps the fields in `h`, or if that is None adds each up when it is needed."""
    size = len(starts) - 1
    s, order = np.ones(size, np.int8), in_order(size)
    thresholds = np.empty(size, np.float32)
    for _ in range(sweeps):
        shuffle(order, reserve(generator, size))
        draw_thresholds(thresholds, reserve(generator, size), temperature)
        for k, j in enumerate(order):
            if h is None:
                s[j] = 2 * (sparse_field(starts, sources, values, s, j) > thresholds[k]) - 1
            elif (h[j] > thresholds[k]) != (s[j] > 0):
                s[j] = -s[j]
                for e in range(starts[j], starts[j + 1]):
                    h[sources[e]] += np.float32(2 * s[j]) * values[e]
    return s > 0


@fast
def neighbours(sources, order):
    """Fetched ahead of the sweep, in which each cache miss would wait for the last."""
    around = np.empty((len(order), 4), sources.dtype)
    for t, j in enumerate(order):
        for k in range(4):
            around[t, k] = sources[4 * j + k]
    return around


@leaf
def lattice_sweep(around, chances, S, order, counter):
    """`chances` are those of firing, in 2**-32, for each number of neighbours that are on."""
    for t in range(len(order)):
        j, a, b, c, d = order[t], around[t, 0], around[t, 1], around[t, 2], around[t, 3]
        for r in range(LANES):
            on, chance = np.uint8(S[a, r] + S[b, r] + S[c, r] + S[d, r]), chances[0]
            for k in range(1, 5):  # selects are faster than a gather
                chance = chances[k] if on == k else chance
            S[j, r] = draw(counter, r) < chance
        counter += LANES


@leaf
def weighted_sweep(starts, sources, values, S, order, counter, temperature, h):
    for j in order:
        for r in range(LANES):
            h[r] = threshold(draw(counter, r), temperature)
        for e in range(starts[j], starts[j + 1]):
            on, value = S[sources[e]], values[e]
            for r in range(len(h)):
                h[r] -= value if on[r] else -value
        for r in range(len(h)):
            S[j, r] = h[r] < 0
        counter += LANES


@threaded
def side_by_side(starts, sources, values, chances, parts, sweeps, temperature, generator):
    """Each part has its replicas' states as (N, LANES) bytes. They start all on."""
    size = len(starts) - 1
    states = np.empty((parts, LANES, size), np.bool_)
    first = reserve(generator, parts * sweeps * size * (LANES + 1))
    for part in prange(parts):
        S, h = lined_up(size * LANES, np.uint8).reshape(size, LANES), lined_up(LANES, np.float32)
        S[:], order = 1, in_order(size)
        for t in range(sweeps):
            counter = first + (np.int64(part) * sweeps + t) * size * (LANES + 1)
            shuffle(order, counter + size * LANES)
            if chances is None:
                weighted_sweep(starts, sources, values, S, order, counter, temperature, h)
            else:
                lattice_sweep(neighbours(sources, order), chances, S, order, counter)
        for tile in range(0, size, 256):
            for r in range(LANES):
                out, column = states[part, r, tile : tile + 256], S[tile : tile + 256, r]
                for j in range(len(out)):
                    out[j] = column[j]
    return states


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


def on_a_graph(kind, size, batch, sweeps=30):
    W, temperature = graph(kind, size), temperature_for(kind)
    size = W.shape[0]
    net, start = hopfield.HopfieldNetwork.from_weights(W), np.ones((batch, size), bool).squeeze()
    arrays, totals = arrays_of(W), W.sum(0).astype(np.float32)

    chances = tuple(np.uint32(2**32 / (1 + np.exp(-4 * np.arange(-2, 3) / temperature))))
    options = sweeps, temperature, GENERATOR

    def in_lanes():
        table, parts = chances if kind == "lattice" else None, -(-batch // LANES)
        return side_by_side(*arrays, table, parts, *options).reshape(-1, size)[:batch]

    ways = {
        "Numba fields": lambda: one_chain(*arrays, totals.copy(), *options),
        "Numba sums": lambda: one_chain(*arrays, None, *options),
    }
    if batch > 1:
        ways = {"Numba side by side, prange": in_lanes}
    return RandomContest(simulated(net, start, temperature, sweeps), ways, net.energy, start)


def annealers(kind, size, replicas=64, sweeps=100):
    """These visit in index order, by Metropolis's rule. They take every free flip, and hopfield
    half, so the lattice is kept hot enough for both to reach equilibrium."""
    W, temperature = graph(kind, size), 3.0 if kind == "lattice" else temperature_for(kind)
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


def glass(size, exchange, replicas=64, sweeps=40):
    net, couplings, patterns = subject("float64", size, 1, rng)
    start, ladder = np.tile(patterns[0], (replicas, 1)), np.geomspace(0.3, 2, replicas)
    ways = couplings.dynamics(start, sweeps, ladder / net.scale, exchange)
    ours = simulated(net, start, ladder, sweeps, exchange=exchange)
    return RandomContest(ours, ways, net.energy, start)


@twins
def sparse_step(starts, sources, values, s):
    fired = np.empty(len(s), np.bool_)
    for j in prange(len(s)):
        fired[j] = sparse_field(starts, sources, values, s, j) > 0
    return fired


@twins
def sparse_steps(starts, sources, values, S):
    """With the cues side by side, as (N, B) bytes."""
    fired = np.empty(S.shape, np.bool_)
    for tile in prange(-(-len(S) // 256)):
        h = lined_up(S.shape[1], values.dtype.type)
        for j in range(256 * tile, min(len(S), 256 * tile + 256)):
            h[:] = 0
            for e in range(starts[j], starts[j + 1]):
                add_scaled(h, values[e], S[sources[e]])
            for b in range(len(h)):
                fired[j, b] = h[b] > 0
    return fired.T


def present(kind, size, batch):
    W = graph(kind, size)
    net = hopfield.HopfieldNetwork.from_weights(W)
    cues = hopfield.random_patterns(batch, net.size, rng=0).squeeze()
    arguments = (
        *arrays_of(W, np.int8 if kind == "lattice" else np.float32),
        signs(cues.T, "i1").copy(),
    )
    loops = sparse_step if batch == 1 else sparse_steps
    ways = both("Numba", [partial(loop, *arguments) for loop in loops])
    return Contest(lambda: net.present(cues), ways, nearly_equal)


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
    for size in (140, 300, 800, 1000):
        yield f"64 replicas, dense, N={size}", 2, partial(glass, size, False)
        yield f"64 replicas with exchange, dense, N={size}", 2, partial(glass, size, True)
    for kind, size in [("lattice", 70**2), (6, 3000)]:
        yield f"annealers: 64 replicas, {kind}, N={size}", 15, partial(annealers, kind, size)


def main(options):
    harness.print_table(rows(), options)
