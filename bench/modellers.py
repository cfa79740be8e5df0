"""Strengths, sequences, fading, sparse coding and dilution, beside NumPy, SciPy and Numba."""

import copy
from functools import cache, partial

import numpy as np
from numba import prange
from scipy import sparse

from bench import harness, popcounts
from bench.contests import rng
from bench.harness import Contest, RandomContest, nearly_equal
from bench.numba_loops import GENERATOR, add_scaled, aligned, both, leaf, sample, twins
from bench.popcounts import count_bits, padded, signs, words
from bench.replicas import simulated
from bench.rivals import hebb_matrix, narrowest
from hopfield import HopfieldNetwork, corrupt, random_patterns, rules

ACTIVITY = 0.05


def each(loops, *arguments):
    return both("Numba", [partial(loop, *arguments) for loop in loops])


def outer(size, count, batch, sequence):
    cues, net = random_patterns(count, size, rng=rng), HopfieldNetwork(size)
    targets = np.roll(cues, -1, axis=0) if sequence else cues
    strengths = np.ones(count) if sequence else rng.uniform(0.5, 1.5, count)
    net.associate(cues, targets) if sequence else net.train(cues, strength=strengths)
    states = corrupt(cues[np.arange(batch) % count], 0.1, rng=rng)
    C, T, S, c = (*(signs(x, np.float32) for x in (cues, targets, states)), np.float32(strengths))
    own = c @ (C * T)
    ways = {"NumPy factored": lambda: (S @ C.T * c) @ T - own * S > 0}
    ways |= popcounts.by_planes(C, T, c, states.squeeze())
    return Contest(partial(net.present, states.squeeze()), ways, nearly_equal)


@leaf
def learn_row(row, step, x, s):
    field = np.float32(0)
    for i in range(len(row)):
        weight = row[i] + step * x[i]
        row[i], field = weight, field + weight * s[i]
    return field


@twins
def learn_and_present(W, X, S, factor):
    """New strengths grow, and W is scaled once a call. One pass over W serves both jobs."""
    fired, strength = np.empty((len(S), len(W)), np.bool_), np.float32(1)
    for k in range(len(X)):
        strength /= factor
        x, s = X[k], S[k]
        for j in prange(len(W)):
            fired[k, j] = learn_row(W[j], strength * x[j], x, s) > W[j, j] * s[j]
    W /= strength
    return fired


def fading(size, factor, steps=200):
    """The stream repeats, so after 10,000 patterns every call on either side does the same."""
    stream, cues = random_patterns(2 * steps, size, rng=rng).reshape(2, steps, size)
    net = HopfieldNetwork(size)

    def ours():
        answers = []
        for pattern, cue in zip(stream, cues, strict=True):
            net.fade(factor)
            net.train(pattern)
            answers.append(net.present(cue))
        return np.array(answers)

    for _ in range(10_000 // steps):
        ours()
    X, S = padded(signs(stream), 32), padded(signs(cues), 32)
    strengths = factor ** np.arange(steps)[::-1] / (1 - factor**steps)
    W = aligned(np.float32((X[:, :size].T * strengths) @ X))
    return Contest(ours, each(learn_and_present, W, X, S, np.float32(factor)), nearly_equal)


@twins
def active_rows(together, times_on, count, scale, bias, state, counts):
    """The fields, from narrow counts of the patterns in which two neurons are both on."""
    h, active, f = np.empty_like(bias), np.flatnonzero(state), np.float32(ACTIVITY)
    total, common = np.float32(0), np.float32(count * f * f)
    for i in active:
        total += times_on[i]
    for tile in prange(-(-len(h) // 2560)):
        first = 2560 * np.int64(tile)
        some = counts[first : first + 2560]
        some[:] = 0
        for i in active:
            add_scaled(some, 1, together[i, first : first + 2560])
    for j in range(len(h)):
        on = np.float32(state[j])
        mean = (np.float32(len(active)) - on) * (common - f * times_on[j])
        h[j] = scale * (np.float32(counts[j]) + mean - f * (total - on * times_on[j])) + bias[j]
    return h


def covariance(size, count, temperature=None, sweeps=20):
    patterns = random_patterns(count, size, activity=ACTIVITY, rng=rng)
    net = HopfieldNetwork(size, rule=rules.Covariance(ACTIVITY))
    net.train(patterns)
    cue = corrupt(patterns[0], 0.2, keep_activity=True, rng=rng)
    X = np.float32(patterns)
    together = hebb_matrix(X)
    counts = np.empty(size, narrowest(max(128, together[cue].sum(0).max())))
    arguments = X.sum(0), count, np.float32(net.scale), np.float32(net.bias), cue, counts
    fields = each(active_rows, padded(together.astype(narrowest(together.max())), 64), *arguments)
    if temperature is None:
        ways = {name: lambda way=way: way() > 0 for name, way in fields.items()}
        return Contest(partial(net.present, cue), ways, nearly_equal)
    J = hebb_matrix(X - np.float32(ACTIVITY)) * np.float32(net.scale / 2)  # halved for spins

    def numba():
        S, H = signs(cue[None], np.int8), fields["Numba, prange"]()[None]
        return sample[0](J, None, S, H, np.array([2 * temperature]), sweeps, False, 1, GENERATOR)

    ours = simulated(net, cue, temperature, sweeps)
    simulated(net, cue, temperature, 1000)()  # by when it has its sketch, as the rival has its J
    return RandomContest(ours, {"Numba fields": numba}, net.energy, cue)


@twins
def connection_counts(starts, ends, by_neuron, counts):
    """In how many patterns both ends of each connection are on."""
    for i in prange(len(starts) - 1):
        for e in range(starts[i], starts[i + 1]):
            together = np.uint64(0)
            for w in range(by_neuron.shape[1]):
                together += count_bits(by_neuron[i, w] & by_neuron[ends[e], w])
            counts[e] = together
    return counts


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
    wiring = mask.indptr.astype(np.uint32), mask.indices.astype(np.min_scalar_type(size))
    return blank, wiring, random_patterns(count, size, activity=ACTIVITY, rng=rng)


def diluted(size, count, cues=0):
    blank, wiring, patterns = diluted_parts(size, count)
    net = copy.copy(blank)
    times_on, neurons = np.float32(patterns.sum(0)), patterns.T.copy()
    counts = np.empty(len(wiring[1]), narrowest(times_on.max()))
    ways = each(connection_counts, *wiring, words(neurons), counts)

    def weights(counts):
        rates = np.repeat(times_on, np.diff(wiring[0])) + times_on[wiring[1]]
        return counts + ACTIVITY * (count * ACTIVITY - rates)

    def train():
        net.clear()
        net.train(patterns)
        assert net.nbytes  # which builds the weights, as their first use would
        return net

    def same_weights(net, counts):
        W = sparse.csr_array((weights(counts), *wiring[::-1]))
        return harness.close(net.fields(patterns[:2]), net.scale * (patterns[:2] @ W) + net.bias)

    if not cues:
        return Contest(train, ways, same_weights)
    values, threshold = weights(ways["Numba, prange"]()), (0.5 - ACTIVITY) / train().scale
    states = corrupt(patterns[:cues], 0.1, keep_activity=True, rng=rng)
    ways = each(settle_sparse, *wiring, values, np.float32(threshold), states)
    return Contest(lambda: net.recall(states).state, ways, nearly_equal)


def rows():
    for size, count in [(50_000, 100), (7001, 330)]:
        yield f"sequence step, N={size}, P={count}", 10, partial(outer, size, count, 1, True)
    for size, factor in [(2000, 0.995), (700, 0.98), (400, 0.98), (100, 0.95)]:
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
