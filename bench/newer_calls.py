"""Contests for the calls beyond the classical network that have no headline row."""

from functools import partial

import numpy as np
from scipy import sparse
from scipy.special import logsumexp

import hopfield
from bench.contests import cues_for, rng
from bench.harness import Contest, close, nearly_equal
from bench.modern import by_distances, memory_of, pictures
from bench.numba_loops import both
from bench.replicas import graph
from bench.rivals import signs, subject, trained


def present_binary(size, count, batch):
    patterns = hopfield.random_patterns(count, size, rng=rng)
    net, cues = trained(patterns, neurons="binary", ties="keep"), cues_for(patterns, batch)
    X, S = signs(patterns), np.float32(cues)
    ways = {"NumPy factored": lambda: (S @ X.T) @ X - (count - 0.5) * S > 0}
    return Contest(partial(net.present, cues), ways)


def complete(size, count, batch):
    """Half of each cue is unknown."""
    net, couplings, patterns = subject("Hebb", size, count, rng)
    cues, known = cues_for(patterns, batch, 0), np.arange(size) < size // 2
    S = signs(cues) * known

    def numpy(sums):
        now = np.where(known, S, signs(sums(S)))
        for _ in range(100):
            now, before = signs(sums(now)), now
            if np.array_equal(now, before):
                break
        return now > 0

    ways = {name: partial(numpy, sums) for name, sums in couplings.sums().items()}
    return Contest(lambda: net.recall(cues, known=known, update="sync").state, ways)


def overlap(size, batch):
    a, b = hopfield.random_patterns(2 * batch, size, rng=rng).reshape(2, batch, size)
    ways = {"NumPy": lambda: 1 - 2 / size * np.count_nonzero(a != b, axis=1)}
    return Contest(partial(hopfield.overlap, a, b), ways, close)


def associate(size, count):
    """From the frames to the first step."""
    frames = hopfield.random_patterns(count + 1, size, rng=rng)

    def ours():
        net = hopfield.HopfieldNetwork(size)
        net.associate(frames[:-1], frames[1:])
        return net.present(frames[0])

    def numpy():
        X = signs(frames)
        return (X[:-1] @ X[0]) @ X[1:] > np.einsum("pj,pj->j", X[:-1], X[1:]) * X[0]

    return Contest(ours, {"NumPy factored": numpy})


def weighted(method, size, count, batch):
    patterns, net = hopfield.random_patterns(count, size, rng=rng), hopfield.HopfieldNetwork(size)
    net.train(patterns, strength=(strengths := rng.uniform(0.5, 1.5, count)))
    cues, X, total = cues_for(patterns, batch), signs(patterns, float), strengths.sum()
    S = signs(cues, float)

    def matrix():
        W = (X.T * strengths) @ X
        np.fill_diagonal(W, 0)
        return W

    ways = {
        "fields": lambda: ((S @ X.T * strengths) @ X - total * S) / size,
        "energy": lambda: (total - (S @ X.T) ** 2 @ strengths / size) / 2,
        "getMatrix": matrix,
    }

    def ours():
        if method != "getMatrix":
            return getattr(net, method)(cues)
        net.fade(1 - 2.0**-53)  # so that it is built again
        return np.asarray(net.getMatrix())

    return Contest(ours, {"NumPy": ways[method]}, close)


def nonlinear_energy(rule, size, count, batch):
    net, patterns, cues = memory_of(rule, size, count, batch)
    scans = by_distances(patterns, cues)
    m = size - 2.0 * np.arange(size + 1)

    def energy(scan):
        D, lows = scan()
        if rule == "degree 3":
            M = size - 2.0 * D
            return np.einsum("bp,bp->b", M * M, M) / (-3 * size**2)
        least = lows.min(1)
        if rule == "exponential":
            return -m[least]
        return -m[least] - np.log(np.exp(np.float32(-2) * (D - least[:, None])).sum(1))

    ways = both("Numba popcount", [partial(energy, scan) for scan in scans])
    return Contest(partial(net.energy, cues), ways, close)


def continuous(method, side, count, batch):
    X, beta = pictures(side, count), 8 / side**2
    memory = hopfield.ContinuousMemory(side * side, beta=beta, dtype=np.float32)
    memory.train(X)
    cues = X[rng.integers(count, size=batch)] + rng.normal(0, 20, (batch, side**2)).astype("f4")
    C, Q = X - X.mean(0), cues - X.mean(0)
    halves, own = np.einsum("pj,pj->p", C, C) / 2, np.einsum("bj,bj->b", Q, Q) / 2

    def energy():
        return own - (logsumexp(beta * (Q @ C.T - halves), 1) - np.log(count)) / beta

    if method == "energy":
        return Contest(partial(memory.energy, cues), {"NumPy": energy}, close)
    ways = {"NumPy": lambda: (Q @ C.T - halves).argmax(1)}
    return Contest(partial(memory.nearest, cues), ways, lambda a, b: close(X[a], X[b]))


def qubo_energy(size, batch):
    Q, x = rng.normal(size=(size, size)), hopfield.random_patterns(batch, size, rng=rng)
    X = np.float64(x)
    net = hopfield.HopfieldNetwork.from_qubo(Q)
    ways = {"NumPy": lambda: np.einsum("bj,bj->b", X @ Q, X)}
    return Contest(partial(net.energy, x), ways, close)


def on_a_graph(method, degree, size, batch):
    W = graph(degree, size)
    net, states = (
        hopfield.HopfieldNetwork.from_weights(W),
        hopfield.random_patterns(batch, size, rng=rng),
    )
    S = signs(states.T, float).copy()
    if method == "to_sparse":
        ways = {"SciPy": sparse.csc_array(W).tocsr}
        return Contest(net.to_sparse, ways, lambda a, b: not (a != b).nnz)
    ways = {
        "fields": lambda: (W @ S).T,
        "energy": lambda: np.einsum("jb,jb->b", W @ S, S) / -2,
    }
    return Contest(partial(getattr(net, method), states), {"SciPy": ways[method]}, close)


def diluted_present(size, count):
    mask = sparse.random_array((size, size), density=0.1, rng=rng, format="csr")
    patterns = hopfield.random_patterns(count, size, activity=0.05, rng=rng)
    net = trained(patterns, rule=hopfield.rules.Covariance(0.05), connections=mask)
    J, bias = (net.to_sparse() * net.scale).astype(np.float32), np.float32(net.bias)
    for _ in range(10):
        net.present(patterns[0])
    ways = {"SciPy, active rows": lambda: J[patterns[0]].sum(0) + bias > 0}
    return Contest(partial(net.present, patterns[0]), ways, nearly_equal)
