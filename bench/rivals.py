"""What an expert would write in NumPy and Numba for a trained network's weights."""

import importlib.util
from functools import partial

import numpy as np
from numba import prange
from scipy.linalg import blas, lapack

import hopfield
from bench import numba_loops as loops
from bench import popcounts
from bench.numba_loops import aligned, both
from bench.popcounts import padded, signs, words

LARGEST_MATRIX = 17_000  # beyond this the dense baseline is far behind, and takes gigabytes


def hebb_matrix(X):
    # X.T @ X takes the symmetric routine, at half the work, but has crashed at large sizes.
    W = (X.T if X.shape[1] < 10_000 else X.T.copy()) @ X
    np.fill_diagonal(W, 0)
    return W


def storkey(X):
    """Each pattern adds two outer products, so W stays factored until one last product."""
    size = X.shape[1]
    U, V, diagonal = *np.empty((2, 2 * len(X), size)), np.zeros(size)
    growth = 1.0  # of the old weights, by which each new term is divided instead
    for p, x in enumerate(X):
        h = growth * ((U[: 2 * p] @ x) @ V[: 2 * p] - diagonal * x)
        growth *= 1 + 2 / size
        change = (x / 2 - h) / (size * growth)
        U[2 * p : 2 * p + 2], V[2 * p : 2 * p + 2] = (x, change), (change, x)
        diagonal += 2 * x * change
    W = U.T @ (growth * V)
    np.fill_diagonal(W, 0)
    return W


def basis(X, bits=None):
    return np.linalg.qr(X.T)[0]


def cholesky(X, bits):
    """Of the Gram matrix, which popcounts give exactly."""
    gram = popcounts.overlaps[0](bits, bits, X.shape[1], np.empty((len(X), len(X))))
    return lapack.dpotrf(gram.T, overwrite_a=True)[0]


def basis_by_solving(X, bits):
    return blas.dtrsm(1, cholesky(X, bits), X.T, side=1)


def basis_by_inverting(X, bits):
    return blas.dtrmm(1, lapack.dtrtri(cholesky(X, bits), overwrite_c=True)[0], X.T, side=1)


@loops.threaded
def decide(high, low, slack, W, S):
    """Fields from two base-256 digits. One within their rounding of zero is summed again."""
    fired = np.empty(high.shape, np.bool_)
    for j in prange(len(W)):
        for b in range(len(S)):
            field = np.float32(256 * high[j, b] + low[j, b])
            if abs(field) <= slack[j]:
                field = loops.dot(W[j], S[b], np.float32)
            fired[j, b] = field > 0
    return fired.T


def by_int8_digits(W, cues):
    """PyTorch's int8 product on fractional, symmetric weights."""
    if importlib.util.find_spec("torch") is None or cues.ndim == 1:
        return {}
    import torch

    scaled, S = W * (127 * 256 / np.abs(W).max()), signs(cues, np.int8)
    whole = np.rint(scaled).astype(np.int16)
    digits = torch.from_numpy(np.concatenate([whole + 128 >> 8, whole]).astype(np.int8))
    slack, spins = np.abs(scaled - whole).sum(1), torch.from_numpy(S.T.copy())

    def product():
        return decide(*np.split(torch._int_mm(digits, spins).numpy(), 2), slack, W, S)

    return {"PyTorch int8 digits": product}


def by_int8_products(W, X, cues):
    """PyTorch's int8 product: on the matrix if that fits, and factored, in two base-128 digits."""
    if importlib.util.find_spec("torch") is None or cues.ndim == 1:
        return {}
    import torch

    S, ways = torch.from_numpy(signs(cues, np.int8)), {}
    if W is not None and np.abs(W).max() < 128:
        matrix = torch.from_numpy(W.astype(np.int8))
        ways["PyTorch int8 dense"] = lambda: (torch._int_mm(S, matrix) > 0).numpy()
    if X is not None and X.shape[1] < 128 * 128:
        rows, own = torch.from_numpy(X.astype(np.int8)), len(X) * S.int()

        def factored():
            m = torch._int_mm(S, rows.T)
            digits = torch.cat([m >> 7, m & 127]).to(torch.int8)
            high, low = torch._int_mm(digits, rows).chunk(2)
            return (low.add_(high, alpha=128) > own).numpy()

        ways["PyTorch int8 factored"] = factored
    return ways


def narrowest(bound):
    return next(kind for kind in (np.int8, np.int16, np.int32) if bound <= np.iinfo(kind).max)


def narrowed(W):
    """W in the narrowest type that holds it, and the type that provably holds its fields."""
    if W.dtype == np.float64:
        return aligned(singles(W)), np.float32
    sizes = np.abs(W)
    return aligned(W.astype(narrowest(sizes.max()))), narrowest(max(128, sizes.sum(1).max()))


def singles(array):
    return None if array is None else array.astype(np.float32, copy=False)


def by_products(rows, kind, cues):
    """Twins that give S @ rows.T."""
    S = np.atleast_2d(signs(cues, rows.dtype))

    def numba(loop):
        return loop(rows, S, np.empty((len(S), len(rows)), kind))

    return [partial(numba, loop) for loop in loops.products]


class Couplings:
    """W as a matrix, as X.T @ X less a diagonal, or both; None for a form it does not have.

    Whole numbers are float32, which holds them exactly. Fractional weights are float64,
    and rounded to float32 where only the fields' signs matter.
    """

    def __init__(self, W=None, X=None, diagonal=None):
        self.W, self.X, self.diagonal = W, X, diagonal
        self.dtype = (X if W is None else W).dtype
        self.whole = self.dtype == np.float32

    @classmethod
    def hebb(cls, patterns):
        X = signs(patterns)
        W = hebb_matrix(X) if X.shape[1] <= LARGEST_MATRIX else None
        return cls(W, X, np.float32(len(X)))

    def sums(self):
        """Each way to get S @ W."""
        W, X, diagonal, ways = self.W, self.X, self.diagonal, {}
        if W is not None:
            ways["NumPy dense"] = lambda S: S @ W
        if X is not None:
            ways["NumPy factored"] = lambda S: (S @ X.T) @ X - diagonal * S
        return ways

    def present(self, cues):
        """Spelt out, so that no extra Python call weighs on small sizes."""
        W, X, diagonal, S = *map(singles, (self.W, self.X, self.diagonal)), signs(cues)
        ways = by_int8_products(W, X, cues) if self.whole else {}
        if not self.whole and W is not None:
            ways |= by_int8_digits(W, cues)
        if self.whole and X is not None:
            ways |= popcounts.by_rows(X, cues)
            ways |= popcounts.by_planes(X, X, np.ones(len(X), np.float32), cues)
        elif W is not None:
            sums = by_products(*narrowed(self.W), cues)
            ways |= both("Numba dense", [lambda way=way: way() > 0 for way in sums])
        if W is not None:
            ways["NumPy dense"] = lambda: S @ W > 0
        if X is not None:
            ways["NumPy factored"] = lambda: (S @ X.T) @ X - diagonal * S > 0
        return ways

    def keeping_fields(self, cues):
        """The rows that a flip adds, no diagonal, and twins that give the first fields."""
        W, kind = narrowed(self.W)
        if self.whole and self.X is not None:
            ones = np.ones(len(self.X), np.float32)
            return W, None, popcounts.by_planes(self.X, self.X, ones, cues, kind).values()
        return padded(W, 32), None, by_products(aligned(padded(W, 32).T), kind, cues)

    def keeping_overlaps(self, cues):
        XT, size = padded(self.X.T, 64 if self.whole else 32), self.X.shape[1]
        if not self.whole:
            starts = by_products(singles(XT.T.copy()), np.float32, cues)
            return aligned(singles(XT)), singles(self.diagonal), starts
        M = np.zeros((cues.size // size, XT.shape[1]), narrowest(max(128, size)))
        arguments = words(self.X), words(cues), size

        def start(loop):
            return loop(*arguments, np.zeros_like(M))

        starts = [partial(start, loop) for loop in popcounts.overlaps]
        return aligned(XT.astype(np.int8)), np.full(size, len(self.X), np.int32), starts

    def racing(self, cues, loop_twins, *options):
        """Both forms of a loop on each form of the weights, by name."""
        start, ways = np.atleast_2d(signs(cues, np.int8)), {}

        def numba(loop, rows, diagonal, first):
            kept = first().reshape(len(start), -1)
            return loop(rows, diagonal, start.copy(), kept, *options).reshape(cues.shape)

        for name, form, keeping in [
            ("Numba fields", self.W, self.keeping_fields),
            ("Numba overlaps", self.X, self.keeping_overlaps),
        ]:
            if form is not None:
                rows, diagonal, starts = keeping(cues)
                pairs = zip([loop_twins[0], loop_twins[cues.ndim - 1]], starts, strict=True)
                ways |= both(name, [partial(numba, loop, rows, diagonal, s) for loop, s in pairs])
        return ways

    def recall(self, cues, shuffled=False):
        return self.racing(cues, loops.settle, shuffled, loops.GENERATOR)

    def dynamics(self, cues, sweeps, temperature, exchange=False):
        ladder = np.full(len(np.atleast_2d(cues)), temperature)
        parts = min(len(ladder), hopfield.get_num_threads())
        return self.racing(cues, loops.sample, ladder, sweeps, exchange, parts, loops.GENERATOR)


def trained(patterns, **options):
    net = hopfield.HopfieldNetwork(patterns.shape[1], **options)
    net.train(patterns)
    return net


def subject(kind, size, count, rng):
    """A network, the same weights for NumPy, and its patterns."""
    patterns = hopfield.random_patterns(count, size, rng=rng)
    if kind == "Hebb":
        return trained(patterns), Couplings.hebb(patterns), patterns
    if kind == "dense Hebb":  # both sides are held to the matrix
        return trained(patterns, storage="dense"), Couplings(hebb_matrix(signs(patterns))), patterns
    if kind == "float64":
        W = np.triu(rng.normal(size=(size, size)), 1)
        W += W.T
        return hopfield.HopfieldNetwork.from_weights(W, scale=size**-0.5), Couplings(W), patterns
    net = trained(patterns, rule=kind.lower())
    if kind == "projection":
        Q = basis(signs(patterns, float)).T.copy()
        W = np.array(net.getMatrix()) if size < 5000 else None
        return net, Couplings(W, Q, (Q * Q).sum(0)), patterns
    return (
        net,
        Couplings(np.array(net.getMatrix(), "f4" if kind == "perceptron" else "f8")),
        patterns,
    )
