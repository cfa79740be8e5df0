"""One function for each kind of work, shared by the suites. Each sets up a Contest."""

import itertools
import os
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import hopfield
from bench import numba_loops as loops
from bench import popcounts, rivals
from bench.harness import Contest, RandomContest, equal, nearly_equal
from bench.popcounts import padded, words
from bench.rivals import signs, subject, trained

rng = np.random.default_rng(0)


def cues_for(patterns, batch, noise=0.15):
    cues = hopfield.corrupt(patterns[np.arange(batch) % len(patterns)], noise, rng=rng)
    return cues[0] if batch == 1 else cues


def present(kind, size, count, batch):
    net, couplings, patterns = subject(kind, size, count, rng)
    cues = cues_for(patterns, batch)
    agree = equal if couplings.whole else nearly_equal
    return Contest(lambda: net.present(cues), couplings.present(cues), agree)


def train_and_get_matrix(size, count, storage="auto"):
    patterns = hopfield.random_patterns(count, size, rng=rng)
    X, neurons = signs(patterns), patterns.T.copy()
    packed = popcounts.tiles_of(neurons), padded(words(neurons), 2), count

    def numba(loop):
        return loop(*packed, np.empty((size, size)))

    ways = loops.both("Numba popcount", [partial(numba, f) for f in popcounts.fill_hebb_matrix])
    ways["NumPy float32 product"] = lambda: rivals.hebb_matrix(X).astype(np.float64)
    return Contest(lambda: trained(patterns, storage=storage).getMatrix(), ways)


def recall(kind, size, count, batch=1, update="sequential"):
    net, couplings, patterns = subject(kind, size, count, rng)
    cues = cues_for(patterns, batch)

    def ours():
        return net.recall(cues, update=update, rng=rng).state

    if update == "sequential":
        ways = couplings.recall(cues)
        return Contest(ours, ways, equal if couplings.whole else nearly_equal)
    if update == "random":
        return RandomContest(ours, couplings.recall(cues, shuffled=True), net.energy, cues)

    def in_step(sums):
        S = np.atleast_2d(signs(cues, couplings.dtype))
        moving, now, before = np.arange(batch), S.copy(), np.zeros_like(S)
        for _ in range(100):
            S[moving] = after = signs(sums(now), S.dtype)
            going = (after != now).any(1) & (after != before).any(1)
            moving, before, now = moving[going], now[going], after[going]
            if not len(moving):
                break
        return S.reshape(cues.shape) > 0

    ways = couplings.sums().items()
    return Contest(ours, {name: lambda sums=sums: in_step(sums) for name, sums in ways})


def glauber(kind, size, count, temperature, sweeps=60):
    net, couplings, patterns = subject(kind, size, count, rng)

    def ours():
        sim = hopfield.Simulation(net, patterns[0], temperature=temperature, rng=rng)
        sim.run(sweeps)
        return sim.state

    ways = couplings.dynamics(patterns[0], sweeps, temperature / net.scale)
    return RandomContest(ours, ways, net.energy, patterns[0])


def driven_steps(size, count, temperature=0.5, steps=100):
    net, couplings, patterns = subject("Hebb", size, count, rng)
    fields = list(0.5 * signs(patterns[0], float) + rng.normal(0, 0.1, (steps, size)))
    sim = hopfield.Simulation(net, patterns[0], temperature=temperature, rng=rng)
    J, s = couplings.W / np.float32(size), signs(patterns[0])
    h, order = s @ J, np.arange(size, dtype=np.uint32)
    singles = [field.astype(np.float32) for field in fields]

    def ours():
        for field in fields:
            sim.field = field
            sim.step()
        return sim.state

    def numba():
        for field in singles:
            loops.driven_sweep(J, s, h, field, order, temperature, loops.GENERATOR)
        return s > 0

    return RandomContest(ours, {"Numba sweep": numba}, net.energy, patterns[0])


def train_rule(rule, size, count):
    patterns = hopfield.random_patterns(count, size, rng=rng)
    X = signs(patterns, np.float32 if rule == "perceptron" else float)
    ways = {
        "projection": {
            "numpy.linalg.qr": rivals.basis,
            "Cholesky and dtrsm": rivals.basis_by_solving,
            "Cholesky and dtrmm": rivals.basis_by_inverting,
        },
        "storkey": {"NumPy factored": rivals.storkey},
        "perceptron": {"Numba": loops.perceptron},
    }[rule]
    inputs = (X, words(patterns)) if rule == "projection" else (X,)

    def agree(net, theirs):
        if rule != "projection":
            return np.allclose(np.triu(net.getMatrix()), np.triu(theirs))
        cue = hopfield.random_patterns(1, size, rng=rng)[0]
        s = signs(cue, float)
        return np.allclose(net.fields(cue), theirs @ (s @ theirs) - (theirs**2).sum(1) * s)

    ways = {name: partial(way, *inputs) for name, way in ways.items()}
    return Contest(lambda: trained(patterns, rule=rule), ways, agree)


def on_disk(action, kind, size, count, flush=False):
    net, folder = subject(kind, size, count, rng)[0], tempfile.TemporaryDirectory()
    net.save(Path(folder.name, "ours.npz"))

    def read(name):
        with np.load(Path(folder.name, name)) as archive:
            return dict(archive)

    arrays = read("ours.npz")

    def savez():
        with open(Path(folder.name, "theirs.npz"), "wb") as file:
            np.savez(file, **arrays)
            if flush:
                file.flush()
                os.fsync(file.fileno())

    def same_files(*_):
        ours, theirs = read("ours.npz"), read("theirs.npz")
        return all(np.array_equal(ours[name], theirs[name]) for name in arrays)

    if action == "save":
        name = "numpy.savez" + (" and fsync" if flush else "")
        return Contest(lambda: net.save(Path(folder.name, "ours.npz")), {name: savez}, same_files)
    return Contest(
        lambda: hopfield.HopfieldNetwork.load(Path(folder.name, "ours.npz")),
        {"numpy.load": lambda: read("ours.npz")},
        lambda loaded, theirs: np.array_equal(
            np.packbits(loaded.patterns, axis=1, bitorder="little"), theirs["patterns"]
        ),
    )


def capacity_curve(size, loads=(0.08, 0.11, 0.14, 0.17, 0.2), networks=2, cues=20):
    def numba(by_fields):
        overlaps = []
        for load, _ in itertools.product(loads, range(networks)):
            count = round(load * size)
            octets = np.frombuffer(rng.bytes(count * size // 8 + 1), np.uint8)
            on = np.unpackbits(octets, count=count * size).reshape(size, count)
            XT = padded(signs(on, np.int8), 64)
            targets = XT[:, :cues].T.copy()
            if by_fields:
                rows, diagonal = np.empty((size, size), rivals.narrowest(count)), None
                packed = popcounts.tiles_of(on), padded(words(on), 2), count
                popcounts.fill_hebb_matrix[1](*packed, rows)
                kept = loops.products[1](rows, targets, np.empty(targets.shape, np.int32))
            else:
                rows, diagonal = XT, np.full(size, count, np.int32)
                kept = np.empty((len(targets), XT.shape[1]), np.int16)
                loops.products[1](XT.T.copy(), targets, kept)
            S = targets.copy()
            loops.settle[1](rows, diagonal, S, kept, False, loops.GENERATOR)
            overlaps.append((S * targets).mean(1))
        return np.ravel(overlaps)

    def ours():
        options = {"networks": networks, "cues": cues, "rng": rng}
        return hopfield.experiments.retrieval(size, loads, **options)["overlap"]

    def agree(a, b):
        return np.allclose(*(x.reshape(len(loads), -1).mean(1) for x in (a, b)), atol=0.15)

    ways = {"Numba fields": lambda: numba(True), "Numba overlaps": lambda: numba(False)}
    return Contest(ours, ways, agree)


def book_method(size, count):
    patterns = hopfield.random_patterns(count, size, rng=rng)
    X, cue = signs(patterns, float), cues_for(patterns, 1)

    def ours():
        net = hopfield.HopfieldNetwork(size)
        for pattern in patterns:
            net.train(pattern)
        return net.present(cue)

    def book():
        W = np.zeros((size, size))
        for x in X:
            W += np.outer(x, x)
        np.fill_diagonal(W, 0)
        return signs(cue, float) @ W > 0

    return Contest(ours, {"the book's method in NumPy": book})


def book_present(size, count):
    net, couplings, patterns = subject("Hebb", size, count, rng)
    cue, W = cues_for(patterns, 1), couplings.W.astype(float)
    s = signs(cue, float)
    return Contest(lambda: net.present(cue), {"the book's method in NumPy": lambda: s @ W > 0})


def hopfieldnetwork_package(size, count):
    from hopfieldnetwork import HopfieldNetwork

    net, couplings, patterns = subject("Hebb", size, count, rng)
    cue, other = cues_for(patterns, 1), HopfieldNetwork(size)
    other.w = couplings.W / size

    def theirs():
        other.set_initial_neurons_state(signs(cue, np.int8))
        other.update_neurons(0, "async", run_max=True)
        return other.S > 0

    return Contest(
        lambda: net.recall(cue, update="random", rng=rng).state, {"hopfieldnetwork": theirs}
    )


def dwave_annealer(size, count, temperature=0.55, sweeps=60):
    import dimod
    from dwave.samplers import SimulatedAnnealingSampler

    net, couplings, patterns = subject("Hebb", size, count, rng)
    model = dimod.BinaryQuadraticModel(np.zeros(size), -np.triu(couplings.W) / size, 0, "SPIN")

    def ours():
        options = {"dynamics": "metropolis", "update": "sequential", "rng": rng}
        sim = hopfield.Simulation(net, patterns[0], temperature=temperature, **options)
        sim.run(sweeps)
        return sim.state

    def theirs():
        samples = SimulatedAnnealingSampler().sample(
            model,
            beta_schedule_type="custom",
            beta_schedule=np.full(sweeps, 1 / temperature),
            initial_states=(signs(patterns[:1], np.int8), range(size)),
        )
        return samples.record.sample[0, np.argsort(list(samples.variables))] > 0

    return RandomContest(ours, {"dwave-samplers": theirs}, net.energy, patterns[0])
