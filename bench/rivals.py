"""What an expert would write in NumPy and Numba for a trained network's weights."""

import importlib.util
from functools import partial

import numpy as np
from scipy.linalg import blas, lapack

import hopfield
from bench import numba_loops as loops

LARGEST_MATRIX = 17_000  # beyond this the dense baseline is far behind, and takes gigabytes


def signs(patterns, dtype=np.float32):
    s = (np.asarray(patterns) > 0).astype(dtype)
    s *= 2
    s -= 1
    return s


def hebb_matrix(X):
    # X.T @ X takes the symmetric routine, at half the work, but has crashed at large sizes.
    W = (X.T if X.shape[1] < 10_000 else X.T.copy()) @ X
    np.fill_diagonal(W, 0)
    return W


def storkey(X):
    """In place, on the upper triangle alone."""
    size = X.shape[1]
    W = np.zeros((size, size), order="F")
    for x in X:
        change = (x / 2 - blas.dsymv(1, W, x)) / size
        blas.dsyr2k(1, x[:, None], change[:, None], 1 + 2 / size, W, overwrite_c=True)
        np.fill_diagonal(W, 0)
    return W


def basis(X, singles=None):
    return np.linalg.qr(X.T)[0]


def cholesky(singles):
    """Of the Gram matrix, which float32 holds exactly."""
    return lapack.dpotrf(blas.ssyrk(1, singles.T, trans=True), overwrite_a=True)[0]


def basis_by_solving(X, singles):
    return blas.dtrsm(1, cholesky(singles), X.T, side=1)


def basis_by_inverting(X, singles):
    return blas.dtrmm(1, lapack.dtrtri(cholesky(singles), overwrite_c=True)[0], X.T, side=1)


def words(patterns):
    """Each row's bits, padded to whole uint64 words."""
    octets = np.packbits(np.atleast_2d(patterns) > 0, axis=1, bitorder="little")
    return np.pad(octets, [(0, 0), (0, -octets.shape[1] % 8)]).view(np.uint64)


def by_popcount(X, cues):
    """Hebb's step, with the overlaps from packed bits and the sums from int8 rows."""
    arguments = words(X), X.astype(np.int8), words(cues), np.atleast_2d(signs(cues, np.int8))
    threaded = loops.popcount_by_cue if cues.ndim == 2 else loops.popcount_by_neuron
    return {
        "Numba popcount": lambda: loops.popcount(*arguments).reshape(cues.shape),
        "Numba popcount, prange": lambda: threaded(*arguments).reshape(cues.shape),
    }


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


class Couplings:
    """W as a matrix, as X.T @ X less a diagonal, or both; None for a form it does not have.

    Whole numbers are float32, which holds them exactly. Fractional weights are float64.
    """

    def __init__(self, W=None, X=None, diagonal=None):
        self.W, self.X, self.diagonal = W, X, diagonal
        self.dtype = (X if W is None else W).dtype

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
        W, X, diagonal, ways = self.W, self.X, self.diagonal, {}
        S = signs(cues, self.dtype)
        if self.dtype == np.float32:
            ways |= by_int8_products(W, X, cues) | ({} if X is None else by_popcount(X, cues))
        if W is not None:
            ways["NumPy dense"] = lambda: S @ W > 0
        if X is not None:
            ways["NumPy factored"] = lambda: (S @ X.T) @ X - diagonal * S > 0
        return ways

    def loops(self, cues, by_fields, by_overlaps, *options):
        """Numba loops by name, their set-up from the trained weights included."""
        start, ways = np.atleast_2d(signs(cues, self.dtype)), {}
        if self.X is not None:
            XT = self.X.T.copy()
            diagonal = np.broadcast_to(self.diagonal, len(XT)).copy()
        factored = self.X is not None and 2 * len(self.X) < len(XT)
        first_fields = self.sums()[
            "NumPy factored" if factored or self.W is None else "NumPy dense"
        ]

        def keeping_fields(loop):
            S = start.copy()
            loop(self.W, S, first_fields(S), *options)
            return S.reshape(cues.shape) > 0

        def keeping_overlaps(loop):
            S = start.copy()
            loop(XT, diagonal, S, S @ XT, *options)
            return S.reshape(cues.shape) > 0

        for k, threads in enumerate(["", ", prange"][: cues.ndim]):
            if self.W is not None:
                ways[f"Numba fields{threads}"] = partial(keeping_fields, by_fields[k])
            if self.X is not None:
                ways[f"Numba overlaps{threads}"] = partial(keeping_overlaps, by_overlaps[k])
        return ways

    def recall(self, cues):
        by_fields = loops.settle_fields, loops.settle_fields_in_parallel
        return self.loops(
            cues, by_fields, (loops.settle_overlaps, loops.settle_overlaps_in_parallel)
        )

    def dynamics(self, cues, sweeps, temperature=0.0):
        """In random order. At zero temperature, until nothing changes."""
        by_fields = loops.keep_fields, loops.keep_fields_in_parallel
        by_overlaps = loops.keep_overlaps, loops.keep_overlaps_in_parallel
        return self.loops(cues, by_fields, by_overlaps, sweeps, temperature, loops.GENERATOR)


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
