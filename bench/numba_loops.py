"""The Numba baselines' sweeps: the narrowest types, contiguous rows, and vectorised draws.

Sums are in the units of W, so the temperature is T / scale. Numba widens every integer operation
to 64 bits; the casts let LLVM narrow them again.
"""

import numpy as np
from numba import njit, prange

GENERATOR = np.array([88172645463325252], np.uint64)
OPTIONS = {"fastmath": True, "error_model": "numpy"}
fast = njit(**OPTIONS)
threaded = njit(**OPTIONS, parallel=True)
leaf = njit(**OPTIONS, forceinline=True, _nrt=False)  # counts no references, so cannot allocate


def twins(loop):
    """On one thread, and on all."""
    return fast(loop), threaded(loop)


def both(name, ways):
    return dict(zip([name, f"{name}, prange"], ways, strict=True))


@fast
def lined_up(length, kind):
    """Zeros that start on a cache line, so that no vector straddles two."""
    room = np.zeros(length + 64, kind)
    first = -np.int64(room.ctypes.data) % 64 // room.itemsize
    return room[first : first + length]


def aligned(array):
    room = np.empty(array.nbytes + 64, np.uint8)  # NumPy's, which asks for huge pages
    copy = np.ndarray(array.shape, array.dtype, room, -room.ctypes.data % 64)
    copy[...] = array
    return copy


@leaf
def add_scaled(target, step, row):
    for k in range(len(target)):
        target[k] += step * row[k]


@leaf
def dot(a, b, kind):
    total = kind(0)
    for k in range(len(a)):
        total = kind(total + kind(a[k] * b[k]))
    return total


@twins
def products(rows, S, out):
    """S @ rows.T, summed in the type of `out`."""
    for j in prange(len(rows)):
        for b in range(len(S)):
            out[b, j] = dot(rows[j], S[b], out.dtype.type)
    return out


@leaf
def reserve(generator, draws):
    """The first of so many counters for `draw`."""
    generator[0] += np.uint64(draws)
    return np.int64(generator[0]) - draws


@leaf
def draw(counter, k):
    """32 random bits. A hash has no chain of states, so its loops vectorise."""
    u = np.uint32  # unlike the operators, ufuncs keep this width
    x = np.multiply(np.add(u(counter), u(k)), u(0x9E3779B1))
    x = np.multiply(np.bitwise_xor(x, np.right_shift(x, u(16))), u(0x21F0AAAD))
    return np.multiply(np.bitwise_xor(x, np.right_shift(x, u(15))), u(0x735A2D97))


@leaf
def threshold(bits, temperature):
    """What a field must pass under Glauber's rule: T / 2 times a draw's logit.

    The logarithm is spelt out, to float32's precision, because a call would not vectorise.
    """
    f = np.float32
    u = f(np.int32(bits >> 9)) + f(0.5)
    odds = f(u / (f(2**23) - u)).view(np.int32)
    power = np.int32(np.int32(odds - 0x3F3504F3) >> 23)
    rest = np.int32(odds - (power << 23)).view(np.float32)
    z = (rest - f(1)) / (rest + f(1))
    return f(temperature) * (f(power) * f(0.34657359) + z + z**3 * (f(1 / 3) + z * z * f(0.2)))


@leaf
def draw_thresholds(thresholds, counter, temperature):
    for j in range(len(thresholds)):
        thresholds[j] = threshold(draw(counter, j), temperature)


@fast
def in_order(size):
    return np.arange(size, dtype=np.uint32)


@leaf
def shuffle(order, counter):
    for i in range(1, len(order)):
        k = np.uint64(draw(counter, i)) * np.uint64(i + 1) >> np.uint64(32)
        order[i], order[k] = order[k], order[i]


@leaf
def sweep(rows, diagonal, s, kept, order, thresholds):
    """`kept` is the fields of W = rows, or the overlaps of W = rows @ rows.T - diag(diagonal)."""
    changed = False
    for k in range(len(order)):
        j = order[k]
        if diagonal is None:
            field = kept[j]
        else:
            field = dot(rows[j], kept, diagonal.dtype.type) - diagonal[j] * s[j]
        if (np.float32(field) > thresholds[k]) != (s[j] > 0):
            s[j], changed = -s[j], True
            add_scaled(kept, kept.dtype.type(2 * s[j]), rows[j])
    return changed


@twins
def settle(rows, diagonal, S, kept, shuffled, generator):
    """Sweeps each row of S in place, until nothing changes."""
    size = S.shape[1]
    first = reserve(generator, 100 * size)
    for b in prange(len(S)):
        order, zeros = in_order(size), np.zeros(size, np.float32)
        for t in range(100):
            if shuffled:
                shuffle(order, first + t * size)
            if not sweep(rows, diagonal, S[b], kept[b], order, zeros):
                break
    return S > 0


@fast
def sweep_together(rows, diagonal, S, kept, order, heats, counter):
    """A few neurons at a time for all replicas, so that their rows stay in the cache."""
    thresholds = np.empty(64, np.float32)
    for first in range(0, len(order), 64):
        for b in range(len(S)):
            draw_thresholds(thresholds, counter + b * (len(order) + 64) + first, heats[b])
            sweep(rows, diagonal, S[b], kept[b], order[first : first + 64], thresholds)


@leaf
def offer_swap(S, H, pair, heats, bits):
    a, b = pair[0], pair[1]
    gap = (dot(S[b], H[b], np.float32) - dot(S[a], H[a], np.float32)) / 2
    if bits < 2**32 * np.exp(min((1 / heats[a] - 1 / heats[b]) * gap, 0)):
        pair[0], pair[1], heats[a], heats[b] = b, a, heats[b], heats[a]


@twins
def sample(rows, diagonal, S, kept, ladder, sweeps, exchange, parts, generator):
    """Glauber sweeps for replicas that start alike and, as hopfield's do, share a random order.

    An exchange swaps temperatures, and takes its energies from kept fields.
    """
    count, size = S.shape
    order, share = in_order(size), -(-count // parts)
    slots, heats = dealt(ladder, parts)
    for t in range(sweeps):
        shuffle(order, reserve(generator, size))
        first = reserve(generator, count * (size + 64))
        for part in prange(parts):
            b = share * np.int64(part)
            some, counter = slice(b, b + share), first + b * (size + 64)
            sweep_together(rows, diagonal, S[some], kept[some], order, heats[some], counter)
        for k in range(t % 2, count - 1 if exchange else 0, 2):
            offer_swap(S, kept, slots[k : k + 2], heats, draw(reserve(generator, 1), 0))
    return S[slots] > 0


@fast
def dealt(ladder, parts):
    """Each temperature's replica, and each replica's temperature: threads get equally hot ones."""
    rungs = np.argsort(np.arange(len(ladder)) % parts)
    return np.argsort(rungs), ladder[rungs]


@fast
def driven_sweep(W, s, h, field, order, temperature, generator):
    """One Glauber sweep in an external field, with `h` and `order` kept between calls."""
    thresholds = np.empty_like(field)
    shuffle(order, reserve(generator, len(s)))
    draw_thresholds(thresholds, reserve(generator, len(s)), temperature)
    for k, j in enumerate(order):
        thresholds[k] -= field[j]
    sweep(W, None, s, h, order, thresholds)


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
