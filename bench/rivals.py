"""What an expert would write in NumPy and Numba for a trained network's weights."""

import numpy as np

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
    size = X.shape[1]
    W, update = np.zeros((size, size)), np.empty((size, size))
    for x in X:
        change = (x / 2 - x @ W) / size
        np.matmul(np.stack([x, change], 1), np.stack([change, x]), out=update)
        W *= 1 + 2 / size
        W += update
        np.fill_diagonal(W, 0)
    return W


def basis(X):
    return np.linalg.qr(X.T)[0]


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

    def present(self, S):
        """Spelt out, so that no extra Python call weighs on small sizes."""
        W, X, diagonal, ways = self.W, self.X, self.diagonal, {}
        if W is not None:
            ways["NumPy dense"] = lambda: S @ W > 0
        if X is not None:
            ways["NumPy factored"] = lambda: (S @ X.T) @ X - diagonal * S > 0
        return ways

    def dynamics(self, cues, sweeps, temperature=0.0, shuffled=False):
        """Each Numba loop, its set-up from the trained weights included; returns the states."""
        start, ways = np.atleast_2d(signs(cues, self.dtype)), {}
        options = sweeps, temperature, loops.GENERATOR, shuffled
        if self.X is not None:
            XT = self.X.T.copy()
            diagonal = np.broadcast_to(self.diagonal, len(XT)).copy()
        factored = self.X is not None and 2 * len(self.X) < len(XT)
        first_fields = self.sums()[
            "NumPy factored" if factored or self.W is None else "NumPy dense"
        ]

        def by_fields():
            S = start.copy()
            for s, h in zip(S, first_fields(S), strict=True):
                loops.keep_fields(self.W, s, h, *options)
            return S.reshape(cues.shape) > 0

        def by_overlaps():
            S = start.copy()
            for s, m in zip(S, S @ XT, strict=True):
                loops.keep_overlaps(XT, diagonal, s, m, *options)
            return S.reshape(cues.shape) > 0

        if self.W is not None:
            ways["Numba fields"] = by_fields
        if self.X is not None:
            ways["Numba overlaps"] = by_overlaps
        return ways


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
