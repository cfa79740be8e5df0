"""The Numba baselines: fastmath, contiguous rows, and an inlined generator.

Sums are in the units of W, so the temperature is T / scale. The dynamics change each row of `S` in
place, and each has a twin that shares the rows among threads.
"""

import numpy as np
from numba import njit, prange
from numba.extending import intrinsic

GENERATOR = np.array([88172645463325252], np.uint64)
fast = njit(fastmath=True, error_model="numpy")
threaded = njit(fastmath=True, error_model="numpy", parallel=True)
inlined = njit(fastmath=True, error_model="numpy", inline="always")


def twins(loop):
    return fast(loop), threaded(loop)


@intrinsic
def count_bits(context, word):
    return word(word), lambda context, builder, signature, values: builder.ctpop(values[0])


@inlined
def overlap(a, b, size):
    differing = np.uint64(0)
    for w in range(len(a)):
        differing += count_bits(a[w] ^ b[w])
    return size - 2 * np.int64(differing)


@fast
def add_rows(X, m, s, first, last, fired):
    h = np.empty(last - first, np.int32)
    for j in range(len(h)):
        h[j] = -len(X) * s[first + j]
    for p in range(len(X)):
        row, weight = X[p, first:last], m[p]
        for j in range(len(h)):
            h[j] += weight * np.int32(row[j])
    for j in range(len(h)):
        fired[first + j] = h[j] > 0


def popcount(bits, X, cue_bits, S):
    fired = np.empty(S.shape, np.bool_)
    for b in prange(len(S)):
        m = np.empty(len(X), np.int32)
        for p in range(len(X)):
            m[p] = overlap(bits[p], cue_bits[b], S.shape[1])
        add_rows(X, m, S[b], 0, S.shape[1], fired[b])
    return fired


popcount, popcount_by_cue = twins(popcount)


@threaded
def popcount_by_neuron(bits, X, cue_bits, S):
    size, m, fired = S.shape[1], np.empty(len(X), np.int32), np.empty(S.shape, np.bool_)
    for p in prange(len(X)):
        m[p] = overlap(bits[p], cue_bits[0], size)
    for tile in prange(-(-size // 2048)):
        add_rows(X, m, S[0], 2048 * tile, min(size, 2048 * tile + 2048), fired[0])
    return fired


@inlined
def add_scaled(target, step, row):
    for k in range(len(target)):
        target[k] += step * row[k]


@inlined
def field_of(row, m, field):
    for k in range(len(m)):
        field += row[k] * m[k]
    return field


def settle_fields(W, S, H):
    for b in prange(len(S)):
        s, h = S[b], H[b]
        for _ in range(100):
            changed = False
            for j in range(len(s)):
                if (h[j] > 0) != (s[j] > 0):
                    s[j], changed = -s[j], True
                    add_scaled(h, s[j] + s[j], W[j])
            if not changed:
                break


def settle_overlaps(XT, diagonal, S, M):
    """For W = XT @ XT.T - diag(diagonal): Hebb's patterns, or a projection's basis."""
    for b in prange(len(S)):
        s, m = S[b], M[b].copy()
        for _ in range(100):
            changed = False
            for j in range(len(s)):
                if (field_of(XT[j], m, -diagonal[j] * s[j]) > 0) != (s[j] > 0):
                    s[j], changed = -s[j], True
                    add_scaled(m, s[j] + s[j], XT[j])
            if not changed:
                break


settle_fields, settle_fields_in_parallel = twins(settle_fields)
settle_overlaps, settle_overlaps_in_parallel = twins(settle_overlaps)


@inlined
def xorshift(x):
    x ^= x << np.uint64(13)
    x ^= x >> np.uint64(7)
    return x ^ x << np.uint64(17)


@inlined
def shuffle(order, x):
    for i in range(len(order) - 1, 0, -1):
        x = xorshift(x)
        k = (x >> np.uint64(32)) * np.uint64(i + 1) >> np.uint64(32)
        order[i], order[k] = order[k], order[i]
    return x


@inlined
def flips(spin, field, two_beta, x):
    if two_beta == 0:
        return (field > 0) != (spin > 0)
    cost = np.float32(spin * field * two_beta)
    if cost > 17:  # the chance is below the draw's resolution
        return False
    return np.float32(x >> np.uint64(40)) * (np.float32(1) + np.exp(cost)) < np.float32(2**24)


@inlined
def seed_for(generator, row):
    return xorshift((generator[0] + np.uint64(row)) * np.uint64(0x9E3779B97F4A7C15)) | np.uint64(1)


def keep_fields(W, S, H, sweeps, temperature, generator):
    """Glauber sweeps in random order; at zero temperature, until nothing changes."""
    two_beta = np.float32(2 / temperature if temperature else 0)
    for b in prange(len(S)):
        s, h, x, order = S[b], H[b], seed_for(generator, b), np.arange(len(W)).astype(np.uint32)
        for _ in range(sweeps):
            changed, x = False, shuffle(order, x)
            for j in order:
                x = xorshift(x) if temperature else x
                if flips(s[j], h[j], two_beta, x):
                    s[j], changed = -s[j], True
                    add_scaled(h, s[j] + s[j], W[j])
            if not (changed or temperature):
                break
    generator[0] = xorshift(generator[0])


def keep_overlaps(XT, diagonal, S, M, sweeps, temperature, generator):
    two_beta = np.float32(2 / temperature if temperature else 0)
    for b in prange(len(S)):
        s, m, x = S[b], M[b].copy(), seed_for(generator, b)
        order = np.arange(len(XT)).astype(np.uint32)
        for _ in range(sweeps):
            changed, x = False, shuffle(order, x)
            for j in order:
                x = xorshift(x) if temperature else x
                if flips(s[j], field_of(XT[j], m, -diagonal[j] * s[j]), two_beta, x):
                    s[j], changed = -s[j], True
                    add_scaled(m, s[j] + s[j], XT[j])
            if not (changed or temperature):
                break
    generator[0] = xorshift(generator[0])


keep_fields, keep_fields_in_parallel = twins(keep_fields)
keep_overlaps, keep_overlaps_in_parallel = twins(keep_overlaps)


@fast
def driven_sweep(W, s, h, field, order, temperature, generator):
    """One Glauber sweep in an external field, with `h` and `order` kept between calls."""
    x, two_beta, count = shuffle(order, generator[0]), np.float32(2 / temperature), 0
    for j in order:
        x = xorshift(x)
        if flips(s[j], h[j] + field[j], two_beta, x):
            s[j] = -s[j]
            count += 1
            add_scaled(h, s[j] + s[j], W[j])
    generator[0] = x
    return count


@fast
def perceptron(X):
    size = X.shape[1]
    W, wrong, errors = np.zeros((size, size), np.float32), np.zeros(size, np.float32), True
    passes = 0
    while errors:
        margin = 4 * size if passes < 30 else 0
        errors, passes = False, passes + 1
        for p in range(len(X)):
            x, unstable = X[p], False
            for i in range(size):
                row, field = W[i], np.float32(0)
                for j in range(size):
                    field += row[j] * x[j]
                wrong[i] = x[i] if field * x[i] <= margin else 0
                unstable |= wrong[i] != 0
            if unstable:
                errors = True
                for i in range(size):
                    row, own_wrong, own_spin = W[i], wrong[i], x[i]
                    for j in range(size):
                        row[j] += own_wrong * x[j] + own_spin * wrong[j]
                    row[i] = 0
    return W
