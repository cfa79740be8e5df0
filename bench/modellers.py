"""Strengths, sequences, fading, sparse coding and dilution, beside NumPy, SciPy and Numba."""

import copy
from functools import cache, partial

import numpy as np
from numba import prange
from scipy import sparse

from bench import harness
from bench.contests import rng
from bench.harness import Contest, RandomContest
from bench.numba_loops import GENERATOR, add_scaled, count_bits, keep_fields, overlap, twins
from bench.replicas import simulated
from bench.rivals import signs, words
from hopfield import HopfieldNetwork, corrupt, random_patterns, rules

ACTIVITY = 0.05


def nearly_equal(ours, theirs):
    """The baselines' float32 sums can round across zero."""
    return np.mean(ours != np.reshape(theirs, np.shape(ours))) < 1e-3


def both(loops, *arguments):
    return {"Numba": partial(loops[0], *arguments), "Numba prange": partial(loops[1], *arguments)}


@twins
def weighted_step(cue_bits, strengths, targets, own, state_bits, s):
    weights, h = np.empty_like(strengths), -own * s
    for p in range(len(weights)):
        weights[p] = strengths[p] * overlap(cue_bits[p], state_bits, len(s))
    for tile in prange(-(-len(s) // 2048)):
        some = slice(2048 * tile, 2048 * tile + 2048)
        for p in range(len(weights)):
            add_scaled(h[some], weights[p], targets[p, some])
    return h > 0


def outer(size, count, batch, sequence):
    cues, net = random_patterns(count, size, rng=rng), HopfieldNetwork(size)
    targets = np.roll(cues, -1, axis=0) if sequence else cues
    strengths = np.ones(count) if sequence else rng.uniform(0.5, 1.5, count)
    net.associate(cues, targets) if sequence else net.train(cues, strength=strengths)
    states = corrupt(cues[np.arange(batch) % count], 0.1, rng=rng)
    C, T, S, c = (*(signs(x, np.float32) for x in (cues, targets, states)), np.float32(strengths))
    own = c @ (C * T)
    ways = {"NumPy factored": lambda: (S @ C.T * c) @ T - own * S > 0}
    if batch == 1:
        arguments = words(cues), c, T.astype(np.int8), own, words(states)[0], S[0]
        ways |= both(weighted_step, *arguments)
    return Contest(partial(net.present, states.squeeze()), ways, nearly_equal)


@twins
def learn_and_present(W, X, S, factor):
    """New strengths grow, and W is scaled once a call. One pass over W serves both jobs."""
    fired, strength = np.empty(S.shape, np.bool_), np.float32(1)
    for k in range(len(X)):
        strength /= factor
        x, s = X[k], S[k]
        for j in prange(len(W)):
            row, step, field = W[j], strength * x[j], np.float32(0)
            for i in range(len(row)):
                row[i] += step * x[i]
                field += row[i] * s[i]
            fired[k, j] = field > row[j] * s[j]
    W /= strength
    return fired


def fading(size, factor, steps=200):
    """The stream repeats, so after 10,000 patterns every call on either side does the same."""
    stream, cues = random_patterns(2 * steps, size, rng=rng).reshape(2, steps, size)
    net, W = HopfieldNetwork(size), np.zeros((size, size), np.float32)

    def ours():
        answers = []
        for pattern, cue in zip(stream, cues, strict=True):
            net.fade(factor)
            net.train(pattern)
            answers.append(net.present(cue))
        return np.array(answers)

    X, S = signs(stream, np.float32), signs(cues, np.float32)
    ways = both(learn_and_present, W, X, S, np.float32(factor))
    for _ in range(10_000 // steps):
        ours(), ways["Numba prange"]()
    return Contest(ours, ways, nearly_equal)


@twins
def active_rows(J, bias, state):
    h, active = bias.copy(), np.flatnonzero(state)
    for tile in prange(-(-len(h) // 2560)):
        some = slice(2560 * tile, 2560 * tile + 2560)
        for i in active:
            add_scaled(h[some], np.float32(1), J[i, some])
    return h > 0


def covariance(size, count, temperature=None, sweeps=20):
    patterns = random_patterns(count, size, activity=ACTIVITY, rng=rng)
    net = HopfieldNetwork(size, rule=rules.Covariance(ACTIVITY))
    net.train(patterns)
    cue = corrupt(patterns[0], 0.2, keep_activity=True, rng=rng)
    centred, bias = patterns - np.float32(ACTIVITY), np.float32(net.bias)
    J = centred.T @ centred * np.float32(net.scale)
    np.fill_diagonal(J, 0)
    if temperature is None:
        return Contest(partial(net.present, cue), both(active_rows, J, bias, cue), nearly_equal)
    J /= 2  # for spins

    def numba():
        S, H = signs(cue[None], np.float32), (2 * J[cue].sum(0) + bias)[None]
        keep_fields(J, S, H, sweeps, 2 * temperature, GENERATOR)
        return S > 0

    ours = simulated(net, cue, temperature, sweeps)
    simulated(net, cue, temperature, 1000)()  # by when it has its sketch, as the rival has its J
    return RandomContest(ours, {"Numba fields": numba}, net.energy, cue)


@twins
def connection_weights(starts, ends, by_neuron, times_on, count):
    values, f = np.empty(len(ends), np.float32), np.float32(ACTIVITY)
    for i in prange(len(starts) - 1):
        row, common = by_neuron[i], count * f * f - f * times_on[i]
        for e in range(starts[i], starts[i + 1]):
            other, together = by_neuron[ends[e]], np.uint64(0)
            for w in range(len(row)):
                together += count_bits(row[w] & other[w])
            values[e] = together + common - f * times_on[ends[e]]
    return values


@twins
def settle_sparse(starts, ends, values, threshold, cues):
    """Reads only the rows of neurons that are active or that flip."""
    states = cues.copy()
    for b in prange(len(states)):
        h, counted = np.zeros(states.shape[1], np.float32), np.zeros(states.shape[1], np.bool_)
        for sweep in range(101):
            changed = sweep == 0
            for i in range(len(h)):
                on = h[i] > threshold if sweep else cues[b, i]
                if on != counted[i]:
                    counted[i], changed, step = on, True, np.float32(2 * on - 1)
                    for e in range(starts[i], starts[i + 1]):
                        h[ends[e]] += step * values[e]
            if not changed:
                break
        states[b] = counted
    return states


@cache
def diluted_parts(size, count):
    mask = rng.integers(256, size=(size, size), dtype=np.uint8) < 26
    np.fill_diagonal(mask, False)
    mask = sparse.csr_array(mask)
    blank = HopfieldNetwork(size, rule=rules.Covariance(ACTIVITY), connections=mask)
    wiring = mask.indptr.astype(np.uint32), mask.indices.astype(np.uint32)
    return blank, wiring, random_patterns(count, size, activity=ACTIVITY, rng=rng)


def diluted(size, count, cues=0):
    blank, wiring, patterns = diluted_parts(size, count)
    net = copy.copy(blank)
    arguments = *wiring, words(patterns.T.copy()), np.float32(patterns.sum(0)), count

    def train():
        net.clear()
        net.train(patterns)
        return net

    def same_weights(net, values):
        W = sparse.csr_array((values, *wiring[::-1]))
        return harness.close(net.fields(patterns[:2]), net.scale * (patterns[:2] @ W) + net.bias)

    if not cues:
        return Contest(train, both(connection_weights, *arguments), same_weights)
    values, threshold = connection_weights[1](*arguments), (0.5 - ACTIVITY) / train().scale
    states = corrupt(patterns[:cues], 0.1, keep_activity=True, rng=rng)
    ways = both(settle_sparse, *wiring, values, np.float32(threshold), states)
    return Contest(lambda: net.recall(states).state, ways, nearly_equal)


def rows():
    for size, count in [(50_000, 100), (7001, 330)]:
        yield f"sequence step, N={size}, P={count}", 10, partial(outer, size, count, 1, True)
    for size, factor in [(2000, 0.995), (700, 0.98)]:
        name = f"200 times fade({factor}), train and present, N={size}"
        yield name, 5, partial(fading, size, factor)
    for batch, target in [(1, 4), (256, 3)]:
        name = f"present, real strengths, N=4096, P=410, B={batch}"
        yield name, target, partial(outer, 4096, 410, batch, False)
    yield "present, covariance, N=10000, P=3000", 4, partial(covariance, 10_000, 3000)
    yield "20 sweeps, covariance, N=10000, P=3000", 2, partial(covariance, 10_000, 3000, 0.04)
    yield "train, 10 % connected, N=20000, P=1000", 2, partial(diluted, 20_000, 1000)
    yield "recall, 10 % connected, N=20000, P=1000, B=20", 2, partial(diluted, 20_000, 1000, 20)


def main(options):
    harness.print_table(rows(), options)
