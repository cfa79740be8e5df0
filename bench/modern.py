"""The polynomial, exponential and continuous memories, beside NumPy, PyTorch, faiss and Numba."""

import importlib.util
from functools import cache, partial

import faiss
import numpy as np
import skimage
from numba import prange

import hopfield
from bench import harness
from bench.contests import cues_for, rng
from bench.harness import Contest
from bench.numba_loops import twins
from bench.rivals import signs, trained
from hopfield.rules import Exponential, Polynomial

RULES = {"exponential": Exponential(), "degree 3": Polynomial(3)}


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


def almost_equal(ours, theirs):
    """The baseline's float32 rounds, which turns a field that is nearly zero."""
    return (ours != theirs).mean() < 1e-3


def present(rule, size, count, batch):
    patterns = hopfield.random_patterns(count, size, rng=rng)
    net, cues = trained(patterns, rule=RULES[rule]), cues_for(patterns, batch, 0.2)
    X, S = signs(patterns), signs(cues)
    totals, tanh = X.sum(0), np.float32(np.tanh(1))

    def exponential():
        M = S @ X.T
        M -= M.max(-1, keepdims=True)
        np.exp(np.maximum(M, -60, out=M), out=M)  # subnormal weights would slow the product
        return tanh * M.sum(-1, keepdims=True) * S < M @ X

    def cubic():
        M = S @ X.T
        own = 2 * M.sum(-1, keepdims=True) * S
        return np.square(M, out=M) @ X + np.float32(4 / 3) * totals > own

    ways = {"NumPy": exponential if rule == "exponential" else cubic}
    return Contest(lambda: net.present(cues), ways, almost_equal)


def nearest(size, count, batch):
    patterns = hopfield.random_patterns(count, size, rng=rng)
    net, cues = trained(patterns, rule="exponential"), cues_for(patterns, batch, 0.2)
    index, packed = faiss.IndexBinaryFlat(-(-size // 8) * 8), np.packbits(np.atleast_2d(cues), 1)
    index.add(np.packbits(patterns, 1))
    ways = {"faiss": lambda: index.search(packed, 1)[1].squeeze()}
    return Contest(lambda: net.nearest(cues), ways)


def settle_cubic(XT, S, M, totals, max_sweeps):
    """Three times the field is 3 x @ m**2 - 6 s sum(m) + 4 sum(x), in whole numbers."""
    for b in prange(len(S)):
        s, m = S[b], M[b].astype(np.int16)
        total = np.int64(M[b].sum())
        for _ in range(max_sweeps):
            changed = False
            for j in range(len(s)):
                row, pull = XT[j], np.int32(0)
                for p in range(len(m)):
                    pull = np.int32(pull + np.int32(np.int16(row[p] * m[p])) * np.int32(m[p]))
                if (3 * np.int64(pull) - 6 * s[j] * total + 4 * totals[j] > 0) != (s[j] > 0):
                    s[j], changed = -s[j], True
                    step = np.int16(2 * s[j])
                    for p in range(len(m)):
                        m[p] += step * row[p]
                    total += step * totals[j]
            if not changed:
                break


def settle_exponential(XT, S, M, table, max_sweeps):
    for b in prange(len(S)):
        s, m = S[b], M[b].astype(np.int16)
        weights, total, stale = np.empty(len(m), np.float32), np.float32(0), True
        for _ in range(max_sweeps):
            changed = False
            for j in range(len(s)):
                if stale:
                    top, total, stale = m.max(), np.float32(0), False
                    for p in range(len(m)):
                        weights[p] = table[np.uint32(top - m[p])]
                        total += weights[p]
                row, pull = XT[j], np.float32(0)
                for p in range(len(m)):
                    pull += np.float32(row[p]) * weights[p]
                if (pull > np.tanh(1.0) * total * s[j]) != (s[j] > 0):
                    s[j], changed, stale = -s[j], True, True
                    step = np.int16(2 * s[j])
                    for p in range(len(m)):
                        m[p] += step * row[p]
            if not changed:
                break


LOOPS = {"degree 3": twins(settle_cubic), "exponential": twins(settle_exponential)}


def recall(rule, size, count, batch, max_sweeps=10):
    patterns = hopfield.random_patterns(count, size, rng=rng)
    net, cues = trained(patterns, rule=RULES[rule]), cues_for(patterns, batch, 0.2)
    X, start = signs(patterns), np.atleast_2d(signs(cues, np.int8))
    XT, falls = X.T.astype(np.int8, order="C"), np.arange(2 * size + 1)
    extra = XT.sum(1) if rule == "degree 3" else (np.exp(-falls) * (falls < 60)).astype("f4")

    def numba(loop):
        S = start.copy()
        loop(XT, S, S.astype(np.float32) @ X.T, extra, max_sweeps)
        return S.reshape(cues.shape) > 0

    ways = {"Numba" + ", prange" * k: partial(numba, LOOPS[rule][k]) for k in range(cues.ndim)}
    return Contest(lambda: net.recall(cues, max_sweeps=max_sweeps).state, ways)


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
        np.exp(np.maximum(scores, -60, out=scores), out=scores)
        return scores @ C / scores.sum(1, keepdims=True) + centre

    ways = {"NumPy": argmax if beta == np.inf else softmax}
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
            for rule, targets in [("exponential", (30, 12)), ("degree 3", (10, 4))]:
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
