"""The polynomial, exponential and continuous memories, beside NumPy, PyTorch, faiss and Numba."""

import importlib.util
from functools import cache, partial

import faiss
import numpy as np
import skimage
from numba import prange
from scipy import sparse

import hopfield
from bench import harness, popcounts
from bench.contests import cues_for, rng
from bench.harness import Contest, nearly_equal
from bench.numba_loops import add_scaled, both, dot, fast, leaf, twins
from bench.popcounts import TILE, padded, plane_sums, planes_of, signs, words
from bench.rivals import trained
from hopfield.rules import Exponential, Polynomial

RULES = {
    "exponential": {"rule": "exponential"},
    "beta 1": {"rule": Exponential(1.0), "ties": "off"},
    "degree 3": {"rule": Polynomial(3)},
}
NEGLIGIBLE = 30  # a weight below exp(-30) of the largest is lost in a float32 sum
FALLS = np.exp(-2 * np.arange(NEGLIGIBLE // 2 + 1)).astype(np.float32)
MAX_SWEEPS = 10


@cache
def pictures(side, count):
    """Patches of the photographs that come with scikit-image, as float32 from 0 to 255."""
    names = ["astronaut", "camera", "chelsea", "coffee", "coins", "moon", "rocket", "grass"]
    photos = [np.atleast_3d(getattr(skimage.data, name)()).mean(2) for name in names]
    patches = np.empty((count, side * side), np.float32)
    for k, patch in enumerate(patches):
        photo = photos[k % len(photos)]
        top, left = rng.integers(np.subtract(photo.shape, side))
        patch[:] = photo[top : top + side, left : left + side].ravel()
    return patches


def memory_of(rule, size, count, batch):
    patterns = hopfield.random_patterns(count, size, rng=rng)
    return trained(patterns, **RULES[rule]), patterns, cues_for(patterns, batch, 0.2)


def by_distances(patterns, cues):
    """Twins that give each cue's distances, and the least in each tile of patterns."""
    tiles, bits = popcounts.tiles_of(patterns), padded(words(cues), 2)
    out = [np.empty((len(bits), n), np.int16) for n in (len(patterns), len(tiles))]
    return [partial(loop, tiles, bits, *out) for loop in popcounts.distances]


@fast
def within(d, lows, limit):
    tiles = np.flatnonzero(lows <= limit)
    found, n = np.empty(TILE * len(tiles), np.int64), 0
    for t in tiles:
        for p in range(TILE * t, min(len(d), TILE * t + TILE)):
            found[n] = p
            n += d[p] <= limit
    return found[:n]


@twins
def first_nearest(D, lows):
    indices = np.empty(len(D), np.int64)
    for b in prange(len(D)):
        t = lows[b].argmin()
        indices[b] = TILE * t + D[b, TILE * t : TILE * t + TILE].argmin()
    return indices


@twins
def step_to_leaders(X, S, D, lows):
    """At infinite beta a neuron flips if any of the nearest patterns disagrees with it."""
    fired = np.empty(S.shape, np.bool_)
    for b in prange(len(S)):
        s, after = S[b], S[b].copy()
        for p in within(D[b], lows[b], lows[b].min()):
            for j in range(len(s)):
                after[j] = after[j] if X[p, j] == s[j] else X[p, j]
        fired[b] = after > 0
    return fired


@twins
def settle_on_leader(X, S, D, lows):
    """A flip leaves only the leaders that asked for it, so the first to disagree wins."""
    fired = np.empty(S.shape, np.bool_)
    for b in prange(len(S)):
        leaders = within(D[b], lows[b], lows[b].min())
        best = leaders[0]
        for p in leaders[1:]:
            j = 0
            while j < S.shape[1] - 1 and X[p, j] == X[best, j]:
                j += 1
            best = p if X[p, j] != S[b, j] else best
        fired[b] = X[best] > 0
    return fired


@twins
def step_exponential(X, S, D, lows):
    fired = np.empty(S.shape, np.bool_)
    for b in prange(len(S)):
        least, pull, total = lows[b].min(), np.zeros(S.shape[1], np.float32), np.float32(0)
        for p in within(D[b], lows[b], least + NEGLIGIBLE // 2):
            weight = np.exp(np.float32(2 * (least - D[b, p])))
            add_scaled(pull, weight, X[p])
            total += weight
        add_scaled(pull, -np.float32(np.tanh(1.0)) * total, S[b])
        fired[b] = pull > 0
    return fired


@fast
def settle_among(XT, d, s, limit):
    """False if a pattern left out, which began farther than `limit`, might have come to matter."""
    weights, total, stale = np.empty(len(d), np.float32), np.float32(0), True
    for _ in range(MAX_SWEEPS):
        changed = False
        for j in range(len(s)):
            if stale:
                least, total, stale = d.min(), np.float32(0), False
                if limit < least + NEGLIGIBLE // 2:
                    return False
                for p in range(len(d)):
                    weights[p] = FALLS[min(d[p] - least, NEGLIGIBLE // 2)]
                    total += weights[p]
            if (dot(XT[j], weights, np.float32) > np.tanh(1.0) * total * s[j]) != (s[j] > 0):
                s[j], changed, stale, limit = -s[j], True, True, limit - 1
                add_scaled(d, -s[j], XT[j])
        if not changed:
            break
    return True


@twins
def settle_exponential(X, S, D, lows):
    """On the few patterns that matter, and again on more if those prove too few."""
    fired = np.empty(S.shape, np.bool_)
    for b in prange(len(S)):
        margin, done = NEGLIGIBLE, False
        while not done:
            limit, s = lows[b].min() + margin, S[b].copy()
            near = within(D[b], lows[b], limit)
            done, margin = settle_among(X[near].T.copy(), D[b][near], s, limit), 2 * margin
            fired[b] = s > 0
    return fired


@twins
def step_cubic(columns, totals, S, D, lows):
    """Three times the field is 3 x @ m**2 - 6 s sum(m) + 4 sum(x), in whole numbers."""
    fired, size = np.empty(S.shape, np.bool_), S.shape[1]
    for b in prange(len(S)):
        d, levels, total, squares = D[b], np.empty(D.shape[1], np.int64), 0, 0
        for p in range(len(d)):
            m = size - 2 * d[p]
            levels[p] = m * m >> 2  # what that drops is the same for all: N's parity
            total, squares = total + m, squares + levels[p]
        sums = plane_sums(columns, planes_of(levels), 0, size)
        for j in range(size):
            pull = 4 * (2 * sums[j] - squares) + size % 2 * totals[j]
            fired[b, j] = 3 * pull - 6 * S[b, j] * total + 4 * totals[j] > 0
    return fired


@twins
def settle_cubic(XT, totals, S, D, lows):
    fired = np.empty(S.shape, np.bool_)
    for b in prange(len(S)):
        s, m = S[b].copy(), (S.shape[1] - 2 * D[b]).astype(np.int16)
        total = m.sum()
        for _ in range(MAX_SWEEPS):
            changed = False
            for j in range(len(s)):
                row, pull = XT[j], np.int32(0)
                for p in range(len(m)):
                    pull = np.int32(pull + np.int32(np.int16(row[p] * m[p])) * np.int32(m[p]))
                if (3 * np.int64(pull) - 6 * s[j] * total + 4 * totals[j] > 0) != (s[j] > 0):
                    s[j], changed = -s[j], True
                    add_scaled(m, np.int16(2 * s[j]), row)
                    total += 2 * s[j] * totals[j]
            if not changed:
                break
        fired[b] = s > 0
    return fired


def after_distances(loops, patterns, cues, *arguments):
    def numba(loop, scan):
        return loop(*arguments, *scan())

    pairs = zip([loops[0], loops[cues.ndim - 1]], by_distances(patterns, cues), strict=True)
    return both("Numba popcount", [partial(numba, *pair) for pair in pairs])


def present(rule, size, count, batch):
    net, patterns, cues = memory_of(rule, size, count, batch)
    X, S = signs(patterns, np.int8), np.atleast_2d(signs(cues, np.int8))
    if rule == "degree 3":
        columns, totals = popcounts.columns_of(patterns), X.sum(0)
        ways = after_distances(step_cubic, patterns, cues, columns, totals, S)
        X, S, thirds = signs(X), signs(S), np.float32(4 / 3 * totals)

        def numpy():
            M = S @ X.T
            own = 2 * M.sum(-1, keepdims=True) * S
            return np.square(M, out=M) @ X + thirds > own

        ways["NumPy"] = numpy
    else:
        loops = step_to_leaders if rule == "exponential" else step_exponential
        ways = after_distances(loops, patterns, cues, X, S)
    return Contest(lambda: net.present(cues), ways, nearly_equal)


def nearest(size, count, batch):
    net, patterns, cues = memory_of("exponential", size, count, batch)
    index, packed = faiss.IndexBinaryFlat(-(-size // 8) * 8), np.packbits(np.atleast_2d(cues), 1)
    index.add(np.packbits(patterns, 1))
    ways = after_distances(first_nearest, patterns, cues)
    ways["faiss"] = lambda: index.search(packed, 1)[1]
    return Contest(lambda: net.nearest(cues), ways)


def recall(rule, size, count, batch):
    net, patterns, cues = memory_of(rule, size, count, batch)
    X, S = signs(patterns, np.int8), np.atleast_2d(signs(cues, np.int8))
    if rule == "degree 3":
        ways = after_distances(settle_cubic, patterns, cues, X.T.copy(), X.sum(0), S)
    else:
        loops = settle_on_leader if rule == "exponential" else settle_exponential
        ways = after_distances(loops, patterns, cues, X, S)
    return Contest(lambda: net.recall(cues, max_sweeps=MAX_SWEEPS).state, ways)


@leaf
def squared_distance(a, b, narrow, wide):
    total = wide(0)
    for k in range(len(a)):
        difference = wide(narrow(a[k] - b[k]))
        total = wide(total + difference * difference)
    return total


@twins
def screen_and_blend(X, octets, errors, cues, beta):
    """Pictures rounded to bytes bound each distance, and only those that may matter are read."""
    blends, rough = np.zeros_like(cues), np.empty(len(X), np.float32)
    for b in range(len(cues)):
        cue, whole = cues[b], np.rint(cues[b]).astype(np.int16)
        for p in prange(len(X)):
            rough[p] = squared_distance(octets[p], whole, np.int16, np.int32)
        blend_near(X, np.sqrt(rough), errors, cue, whole, beta, blends[b])
    return blends


@fast
def blend_near(X, rough, errors, cue, whole, beta, blend):
    best = squared_distance(X[rough.argmin()], cue, np.float32, np.float32)
    reach = np.sqrt(best + 2 * NEGLIGIBLE / beta) + np.sqrt(((cue - whole) ** 2).sum())
    near = np.flatnonzero(rough - errors <= reach)
    squares = np.array([squared_distance(X[p], cue, np.float32, np.float32) for p in near])
    costs, total = beta / 2 * (squares - squares.min()), 0.0
    for k in np.flatnonzero(costs < NEGLIGIBLE):
        add_scaled(blend, np.float32(np.exp(-costs[k])), X[near[k]])
        total += np.exp(-costs[k])
    blend /= total


# For pictures from 0 to 255 with noise of 20. "A few" is 2.5 on average, for 99 % of the weight.
BETAS = {"infinite beta": np.inf, "a few carry weight": 1e-2, "all carry weight": 1e-7}


def continuous(regime, side, count, batch):
    X, beta = pictures(side, count), BETAS[regime] * (28 / side) ** 2
    memory = hopfield.ContinuousMemory(side * side, beta=beta, dtype=np.float32)
    memory.train(X)
    cues = X[rng.integers(count, size=batch)] + rng.normal(0, 20, (batch, side**2)).astype("f4")
    centre = X.mean(0)  # without which float32 cannot tell similar pictures apart
    C, Q, given = X - centre, cues - centre, cues[0] if batch == 1 else cues
    halves = np.einsum("pj,pj->p", C, C) / 2

    def argmax():
        scores = Q @ C.T
        scores -= halves
        return X[scores.argmax(1)]

    def softmax():
        scores = (Q * np.float32(beta)) @ C.T
        scores -= np.float32(beta) * halves
        scores -= scores.max(1, keepdims=True)
        if regime == "a few carry weight":
            few = np.flatnonzero(scores > -NEGLIGIBLE)
            places = np.divmod(few, count)
            weights = sparse.csr_array((np.exp(scores.ravel()[few]), places), scores.shape)
            return weights @ C / weights.sum(1)[:, None] + centre
        np.exp(np.maximum(scores, -60, out=scores), out=scores)
        return scores @ C / scores.sum(1, keepdims=True) + centre

    ways = {"NumPy": argmax if beta == np.inf else softmax}
    if regime != "all carry weight":
        octets = np.rint(X).astype(np.uint8)
        arguments = X, octets, np.linalg.norm(X - octets, axis=1), cues, min(beta, 1e30)
        ways |= both("Numba bytes", [partial(loop, *arguments) for loop in screen_and_blend])
    if beta == np.inf:
        index = faiss.IndexFlatL2(side * side)
        index.add(C)
        ways["faiss"] = lambda: X[index.search(Q, 1)[1][:, 0]]
    elif importlib.util.find_spec("torch"):
        import torch

        q, k, mask = (torch.from_numpy(a)[None, None] for a in (Q, C, -beta * halves[None]))
        attention = partial(torch.nn.functional.scaled_dot_product_attention, scale=beta)
        ways["PyTorch attention"] = lambda: attention(q, k, k, mask)[0, 0].numpy() + centre

    def agree(ours, theirs):
        return (np.abs(np.atleast_2d(ours) - theirs).max(1) < 0.5).mean() > 0.97

    return Contest(lambda: memory.present(given), ways, agree)


def rows():
    for side, count in [(28, 60_000), (16, 7000), (64, 1500)]:
        size = side * side
        for k, batch in enumerate((1, 128)):
            shape = f"N={size}, P={count}, B={batch}"
            for rule, targets in zip(RULES, [(30, 12), (30, 12), (10, 4)], strict=True):
                yield (
                    f"present, {rule}, {shape}",
                    targets[k],
                    partial(present, rule, size, count, batch),
                )
            yield f"nearest, {shape}", (1, 2)[k], partial(nearest, size, count, batch)
            for rule in RULES:
                yield f"recall, {rule}, {shape}", 4, partial(recall, rule, size, count, batch)
            for regime, targets in zip(BETAS, [(3, 2), (4, 3), (1, 1)], strict=True):
                name = f"continuous, {regime}, {shape}"
                yield name, targets[k], partial(continuous, regime, side, count, batch)


def main(options):
    harness.print_table(rows(), options)
