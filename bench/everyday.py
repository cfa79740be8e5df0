"""Contests for the calls that have no headline row."""

import copy
from functools import partial

import numpy as np
from scipy.linalg.blas import sger

import hopfield
from bench import popcounts, rivals
from bench.contests import cues_for, rng
from bench.harness import Contest, close
from bench.numba_loops import both
from bench.rivals import signs, subject, trained

HOLDERS = {
    "int8": lambda x: signs(x, np.int8),
    "int64": lambda x: x.astype(np.int64),
    "float64": lambda x: signs(x, float),
    "strided": lambda x: np.repeat(x, 2, -1)[..., ::2],
    "list": lambda x: x.tolist(),
}


def each_way(couplings, finish):
    return {name: lambda sums=sums: finish(sums) for name, sums in couplings.sums().items()}


def present_held(holder, size, count, batch):
    """Both sides start from the held input. NumPy knows its coding, and does not check it."""
    net, couplings, patterns = subject("Hebb", size, count, rng)
    cues = HOLDERS[holder](cues_for(patterns, batch))

    def convert():
        S = np.array(cues, np.float32)
        return S if holder in ("int8", "float64") else 2 * S - 1

    return Contest(lambda: net.present(cues), each_way(couplings, lambda sums: sums(convert()) > 0))


def measured_on_bits(method, X, cues):
    count, size = X.shape
    if method == "fields":
        ways = popcounts.by_planes(X, X, np.ones(count, np.float32), cues, float)
        return {name: lambda way=way: way() / size for name, way in ways.items()}
    bits, cue_bits = popcounts.words(X), popcounts.words(cues)

    def numba(loop):
        M = loop(bits, cue_bits, size, np.empty((len(cue_bits), count)))
        return M / size if method == "overlaps" else (count - np.vecdot(M, M) / size) / 2

    return both("Numba popcount", [partial(numba, loop) for loop in popcounts.overlaps])


def measure(method, kind, size, count, batch):
    net, couplings, patterns = subject(kind, size, count, rng)
    cues = cues_for(patterns, batch)
    S, scale, call = signs(cues, couplings.dtype), net.scale, getattr(net, method)
    if method == "fields":
        ways = each_way(couplings, lambda sums: np.multiply(sums(S), scale, dtype=float))
    elif method == "overlaps":
        X = signs(patterns)
        ways = {"NumPy": lambda: np.divide(S @ X.T, size, dtype=float)}
    else:
        ways = each_way(couplings, lambda sums: -scale / 2 * np.einsum("...j,...j", sums(S), S))
        if couplings.X is not None:
            X, trace = couplings.X, np.broadcast_to(couplings.diagonal, size).sum(dtype=float)
            ways["NumPy overlaps"] = lambda: -scale / 2 * (((S @ X.T) ** 2).sum(-1) - trace)
    if kind == "Hebb":
        ways |= measured_on_bits(method, couplings.X, cues)
    return Contest(lambda: call(cues), ways, lambda a, b: np.allclose(a, b, 1e-3, 1e-4))


def stable(kind, size, count):
    net, couplings, patterns = subject(kind, size, count, rng)
    steps = couplings.present(patterns).items()
    ways = {name: lambda step=step: (step() == patterns).all(1) for name, step in steps}
    return Contest(net.stable, ways)


def alternate(storage, size, count, turns=200):
    """Train one more pattern and present it, again and again, from a copy of a trained network."""
    patterns = hopfield.random_patterns(count + turns, size, rng=rng)
    start, X = trained(patterns[:count], storage=storage), signs(patterns)
    first = rivals.hebb_matrix(X[:count]) if size <= 5000 else None

    def ours():
        net = copy.copy(start)
        for pattern in patterns[count:]:
            net.train(pattern)
            result = net.present(pattern)
        return result

    def factored():
        stored = np.empty_like(X)
        stored[:count] = X[:count]
        for p, x in enumerate(X[count:], count + 1):
            stored[p - 1] = x
            result = (stored[:p] @ x) @ stored[:p] - p * x > 0
        return result

    def dense():
        W = first.copy()
        diagonal = W.ravel()[:: size + 1]
        for x in X[count:]:
            sger(1, x, x, a=W.T, overwrite_a=True)
            diagonal[:] = 0
            result = x @ W > 0
        return result

    ways = {} if first is None else {"BLAS rank-one update": dense}
    return Contest(ours, ways if storage == "dense" else {**ways, "NumPy factored": factored})


def train(size, count):
    """The baseline only has to keep the bits, unchecked."""
    patterns = hopfield.random_patterns(count, size, rng=rng)
    return Contest(
        lambda: trained(patterns),
        {"numpy.packbits": lambda: np.packbits(patterns, axis=1)},
        lambda net, octets: np.array_equal(np.packbits(net.patterns, axis=1), octets),
    )


def train_and_forget(size, count):
    net, couplings, patterns = subject("Hebb", size, count, rng)
    X, pattern = couplings.X, patterns[count // 2]
    x = signs(pattern)

    def ours():
        net.forget(pattern)
        net.train(pattern)
        return net

    def numpy():
        index = np.flatnonzero(X @ x == size)[-1]
        X[index:-1], X[-1] = X[index + 1 :], x
        return X

    return Contest(ours, {"NumPy": numpy}, lambda net, X: np.array_equal(net.patterns, X > 0))


def get_patterns(size, count):
    net, couplings, _ = subject("Hebb", size, count, rng)
    return Contest(lambda: net.patterns, {"NumPy": lambda: couplings.X > 0})


def from_weights(size):
    W = rng.normal(size=(size, size))

    def numpy():
        return W.copy() if np.isfinite(W).all() else None

    return Contest(
        lambda: hopfield.HopfieldNetwork.from_weights(W),
        {"NumPy check and copy": numpy},
        lambda net, theirs: np.array_equal(net.getMatrix(), theirs),
    )


def get_matrix(size, count):
    net, couplings, _ = subject("projection", size, count, rng)

    def numpy():
        W = couplings.X.T @ couplings.X
        np.fill_diagonal(W, 0)
        return W

    return Contest(lambda: copy.copy(net).getMatrix(), {"NumPy": numpy}, close)


def convert(name, size, batch):
    patterns = hopfield.random_patterns(batch, size, rng=rng)
    if name == "to_bipolar":
        return Contest(
            lambda: hopfield.to_bipolar(patterns),
            {"NumPy": lambda: (patterns.view("i1") * 2 - 1).astype(float)},
        )
    spins = signs(patterns, np.int8)
    return Contest(lambda: hopfield.to_bool(spins), {"NumPy, unchecked": lambda: spins > 0})


def random_patterns(size, count):
    def unpacked():
        octets = np.frombuffer(rng.bytes(count * size // 8 + 1), np.uint8)
        return np.unpackbits(octets, count=count * size).view(bool).reshape(count, size)

    return Contest(
        lambda: hopfield.random_patterns(count, size, rng=rng),
        {"NumPy bits": unpacked, "NumPy": lambda: rng.integers(2, size=(count, size), dtype=bool)},
        lambda a, b: a.shape == b.shape and abs(a.mean() - b.mean()) < 4 / a.size**0.5,
    )


def corrupt(size, batch, fraction=0.2):
    patterns, flips = hopfield.random_patterns(batch, size, rng=rng), round(fraction * size)
    fraction = flips / size  # so that every row gets the same number
    mask = np.broadcast_to(np.arange(size) < flips, patterns.shape)

    def by_choice():
        damaged = patterns.copy()
        for row in damaged:
            row[rng.choice(size, flips, replace=False, shuffle=False)] ^= True
        return damaged

    return Contest(
        lambda: hopfield.corrupt(patterns, fraction, rng=rng),
        {
            "NumPy choice": by_choice,
            "NumPy permuted": lambda: patterns ^ rng.permuted(mask, axis=1),
        },
        lambda a, b: np.array_equal((a != patterns).sum(1), (b != patterns).sum(1)),
    )
