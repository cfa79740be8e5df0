"""The Numba baselines: fastmath, contiguous rows, and an inlined generator.

Sums are in the units of W, so the temperature is T / scale. Each function changes `s` in place
and returns its sweeps; at zero temperature it visits in order and stops when nothing changes.
"""

import numpy as np
from numba import njit

GENERATOR = np.array([88172645463325252], np.uint64)
fast = njit(fastmath=True, error_model="numpy")
inlined = njit(fastmath=True, error_model="numpy", inline="always")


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


@fast
def keep_fields(W, s, h, sweeps, temperature, generator, shuffled=False):
    order, x = np.arange(len(s)).astype(np.uint32), generator[0]
    two_beta = np.float32(2 / temperature if temperature else 0)
    for sweep in range(sweeps):
        changed = False
        if temperature or shuffled:
            x = shuffle(order, x)
        for j in order:
            x = xorshift(x) if temperature else x
            if flips(s[j], h[j], two_beta, x):
                s[j], changed = -s[j], True
                step, row = s[j] + s[j], W[j]
                for k in range(len(h)):
                    h[k] += step * row[k]
        if not (changed or temperature):
            return sweep + 1
    generator[0] = x
    return sweeps


@fast
def keep_overlaps(XT, diagonal, s, m, sweeps, temperature, generator, shuffled=False):
    """For W = XT @ XT.T - diag(diagonal): Hebb's patterns, or a projection's basis."""
    order, x = np.arange(len(s)).astype(np.uint32), generator[0]
    two_beta = np.float32(2 / temperature if temperature else 0)
    for sweep in range(sweeps):
        changed = False
        if temperature or shuffled:
            x = shuffle(order, x)
        for j in order:
            row, field = XT[j], -diagonal[j] * s[j]
            for k in range(len(m)):
                field += row[k] * m[k]
            x = xorshift(x) if temperature else x
            if flips(s[j], field, two_beta, x):
                s[j], changed = -s[j], True
                step = s[j] + s[j]
                for k in range(len(m)):
                    m[k] += step * row[k]
        if not (changed or temperature):
            return sweep + 1
    generator[0] = x
    return sweeps


@fast
def driven_sweep(W, s, h, field, order, temperature, generator):
    """One Glauber sweep in an external field, with `h` and `order` kept between calls."""
    x, two_beta, count = shuffle(order, generator[0]), np.float32(2 / temperature), 0
    for j in order:
        x = xorshift(x)
        if flips(s[j], h[j] + field[j], two_beta, x):
            s[j] = -s[j]
            count += 1
            step, row = s[j] + s[j], W[j]
            for k in range(len(h)):
                h[k] += step * row[k]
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
