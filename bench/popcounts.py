"""The Numba baselines that work on packed bits."""

from functools import partial

import numpy as np
from numba import prange
from numba.extending import intrinsic

from bench.numba_loops import add_scaled, aligned, both, dot, fast, leaf, lined_up, threaded, twins

TILE = 256  # patterns whose words lie side by side
SPAN = 1024  # neurons whose sums stay in the first cache


def signs(patterns, dtype=np.float32):
    s = (np.asarray(patterns) > 0).astype(dtype)
    s *= 2
    s -= 1
    return s


def padded(rows, multiple):
    """With zeros, so that a vectorised loop over a row has no scalar tail."""
    return aligned(np.pad(rows, [(0, 0), (0, -rows.shape[1] % multiple)]))


def words(patterns):
    """Each row's bits, padded to whole uint64 words."""
    octets = np.packbits(np.atleast_2d(patterns) > 0, axis=1, bitorder="little")
    return padded(octets, 8).view(np.uint64)


def columns_of(patterns):
    """(P / 64, N): each word holds one neuron of 64 patterns."""
    return padded(words(patterns.T.copy()).T, 8)


def tiles_of(patterns):
    """(P / TILE, an even number of words, TILE), filled up with the last pattern."""
    bits = np.pad(padded(words(patterns), 2), [(0, -len(patterns) % TILE), (0, 0)], "edge")
    return aligned(bits.reshape(-1, TILE, bits.shape[1]).transpose(0, 2, 1))


@intrinsic
def count_bits(context, word):
    return word(word), lambda context, builder, signature, values: builder.ctpop(values[0])


@leaf
def overlap(a, b, size):
    differing = np.uint64(0)
    for w in range(len(a)):
        differing += count_bits(a[w] ^ b[w])
    return size - 2 * np.int64(differing)


@twins
def overlaps(bits, cue_bits, size, M):
    for b in prange(len(cue_bits)):
        for p in range(len(bits)):
            M[b, p] = overlap(bits[p], cue_bits[b], size)
    return M


@leaf
def tile_distances(tile, cue, d):
    d[:] = 0
    for w in range(0, len(tile), 2):
        x, y, a, b = tile[w], tile[w + 1], cue[w], cue[w + 1]
        for p in range(len(d)):
            d[p] += count_bits(x[p] ^ a) + count_bits(y[p] ^ b)


@twins
def distances(tiles, cue_bits, D, lows):
    """Each cue's Hamming distance to each pattern, and the least in each tile."""
    for t in prange(len(tiles)):
        d = lined_up(TILE, np.uint64)
        for b in range(len(D)):
            out, low = D[b, TILE * t : TILE * t + TILE], np.int16(2**15 - 1)
            tile_distances(tiles[t], cue_bits[b], d)
            for p in range(len(out)):
                out[p] = d[p]
                low = min(low, np.int16(d[p]))
            lows[b, t] = low
    return D, lows


@twins
def fill_hebb_matrix(tiles, by_neuron, count, W):
    for i in prange(len(W)):
        d = lined_up(TILE, np.uint64)
        for t in range(len(tiles)):
            out = W[i, TILE * t : TILE * t + TILE]
            tile_distances(tiles[t], by_neuron[i], d[: len(out)])
            for j in range(len(out)):
                out[j] = np.int32(count - 2 * np.int32(d[j]))
        W[i, i] = 0
    return W


@fast
def add_rows(X, m, s, first, fired):
    """Sums in int16 for as many rows as provably fit."""
    h, part, room = np.empty(len(s), np.int32), lined_up(len(s), np.int16), 2**15 - 1
    for j in range(len(s)):
        h[j] = -len(X) * s[j]
    for p in range(len(X)):
        if abs(m[p]) > room:
            add_scaled(h, 1, part)
            part[:], room = 0, 2**15 - 1
        room -= abs(m[p])
        add_scaled(part, m[p], X[p, first : first + len(s)])
    for j in range(len(s)):
        fired[j] = np.int32(h[j] + part[j]) > 0


@twins
def step_by_rows(bits, X, cue_bits, S):
    """Hebb's step from int8 patterns, for N below 2**15."""
    fired = np.empty(S.shape, np.bool_)
    for b in prange(len(S)):
        m = np.empty(len(X), np.int16)
        for p in range(len(X)):
            m[p] = overlap(bits[p], cue_bits[b], S.shape[1])
        add_rows(X, m, S[b], 0, fired[b])
    return fired


@threaded
def one_step_by_rows(bits, X, cue_bits, S):
    size, m, fired = S.shape[1], np.empty(len(X), np.int16), np.empty(S.shape, np.bool_)
    for p in prange(len(X)):
        m[p] = overlap(bits[p], cue_bits[0], size)
    for k in prange(-(-size // 2048)):
        some = slice(2048 * k, 2048 * k + 2048)
        add_rows(X, m, S[0, some], 2048 * k, fired[0, some])
    return fired


@fast
def planes_of(levels):
    """Natural numbers' bit planes, four at a time: rows of a word's index, a shift and masks."""
    planes, n = np.empty((8 * -(-len(levels) // 64), 6), np.int64), 0
    for w in range(len(planes) // 8):
        some, present, shift = levels[64 * w : 64 * w + 64], 0, 0
        for p in range(len(some)):
            present |= some[p]
        while present >> shift:
            a = b = c = d = 0
            for p in range(len(some)):
                x = some[p] >> shift
                a, b = a | (x & 1) << p, b | (x >> 1 & 1) << p
                c, d = c | (x >> 2 & 1) << p, d | (x >> 3 & 1) << p
            planes[n] = w, shift, a, b, c, d
            n, shift = n + 1, shift + 4
    return planes[:n]


@fast
def plane_sums(columns, planes, first, last):
    """For these neurons, the sum of the levels of the patterns in which each is on."""
    sums = lined_up(last - first, np.int64)
    for n in range(len(planes)):
        w, shift, a, b, c, d = planes[n]
        column = columns[w, first:last]
        for j in range(len(sums)):
            x = np.int64(column[j])
            low = count_bits(x & a) + 2 * count_bits(x & b)
            sums[j] += low + 4 * (count_bits(x & c) + 2 * count_bits(x & d)) << shift
    return sums


@twins
def step_by_planes(bits, strengths, targets, columns, XT, totals, own, cue_bits, s, out):
    """Who fires if `out` is boolean, and else the fields, under a sum of outer products.

    Each pattern's weight is rounded to steps of 2, which is exact under Hebb. A field that is
    within that rounding of zero is summed again.
    """
    weights = np.zeros(XT.shape[1], np.float32)
    for p in prange(len(bits)):
        weights[p] = strengths[p] * overlap(bits[p], cue_bits, len(s))
    low, top, others = weights[0], 0, 0.0
    for p in range(len(bits)):
        low, top = min(low, weights[p]), p if weights[p] > weights[top] else top
        others += abs(weights[p]) + abs(strengths[p])
    if out.itemsize == 1 and 2 * weights[top] > others:  # one pattern outweighs all the rest
        for j in range(len(s)):
            out[j] = targets[top, j]
        return
    levels, total, slack = np.empty(len(bits), np.int64), 0, np.float32(0)
    for p in range(len(bits)):
        levels[p] = round((weights[p] - low) / 2)
        total, slack = total + levels[p], slack + np.float32(abs(weights[p] - low - 2 * levels[p]))
    planes = planes_of(levels)
    for k in prange(-(-len(s) // SPAN)):
        first, last = SPAN * np.int64(k), min(len(s), SPAN * np.int64(k) + SPAN)
        sums, h = plane_sums(columns, planes, first, last), np.empty(last - first, np.float32)
        t, o, spins, answer = totals[first:last], own[first:last], s[first:last], out[first:last]
        for j in range(len(h)):
            h[j] = np.float32(np.int32(4 * sums[j] - 2 * total)) + low * t[j] - o[j] * spins[j]
        for j in range(len(h) if slack else 0):
            if abs(h[j]) <= slack:
                h[j] = dot(XT[first + j], weights, np.float32) - o[j] * spins[j]
        for j in range(len(h)):
            answer[j] = h[j] > 0 if out.itemsize == 1 else h[j]


one_step_by_planes = step_by_planes[0]


@twins
def steps_by_planes(bits, strengths, targets, columns, XT, totals, own, cue_bits, S, out):
    for b in prange(len(S)):
        one_step_by_planes(
            bits, strengths, targets, columns, XT, totals, own, cue_bits[b], S[b], out[b]
        )


def by_rows(X, cues):
    if X.shape[1] >= 2**15:
        return {}
    arguments = (
        words(X),
        aligned(X.astype(np.int8)),
        words(cues),
        np.atleast_2d(signs(cues, np.int8)),
    )
    loops = step_by_rows[0], step_by_rows[1] if cues.ndim == 2 else one_step_by_rows
    return both("Numba int8 rows", [partial(loop, *arguments) for loop in loops])


def by_planes(X, targets, strengths, cues, dtype=bool):
    """For W = (X.T * strengths) @ targets, less its diagonal. All three are float32."""
    XT, own = padded(targets.T.astype(np.int8), 32), strengths @ (X * targets)
    network = words(X), strengths, targets > 0, columns_of(targets > 0), XT, targets.sum(0), own
    cue_bits, S = words(cues).reshape(*cues.shape[:-1], -1), signs(cues, np.int8)

    def numba(loop):
        out = np.empty(cues.shape, dtype)
        loop(*network, cue_bits, S, out)
        return out

    loops = step_by_planes if cues.ndim == 1 else steps_by_planes
    return both("Numba bit planes", [partial(numba, loop) for loop in loops])
