"""The plain definitions that every fast path is tested against."""

import itertools
from collections import Counter
from dataclasses import dataclass, replace
from decimal import Context, Decimal, localcontext
from fractions import Fraction

import numpy as np


def spins(patterns):
    return np.where(np.asarray(patterns) > 0, 1.0, -1.0)


def hebb(patterns):
    x = spins(patterns)
    return x.T @ x - len(x) * np.eye(x.shape[1])


def storkey(patterns):
    size = patterns.shape[1]
    W = np.zeros((size, size))
    for x in spins(patterns):
        h = x @ W
        W = (1 + 2 / size) * W + (np.outer(x, x) - np.outer(x, h) - np.outer(h, x)) / size
        np.fill_diagonal(W, 0)
    return W


def projection(patterns):
    x = spins(patterns)
    W = np.linalg.pinv(x, 1e-10) @ x
    np.fill_diagonal(W, W.diagonal() > 1 - 1e-10)
    return W


def perceptron(patterns, start=0):
    size = patterns.shape[1]
    W = np.zeros((size, size)) + start
    for margin in itertools.chain([4 * size] * 30, itertools.repeat(0)):
        errors = False
        for x in spins(patterns):
            wrong = x * (x * (x @ W) <= margin)
            errors |= wrong.any()
            W += np.outer(wrong, x) + np.outer(x, wrong)
            np.fill_diagonal(W, 0)
        if not errors:
            return W


WEIGHTS = {"hebb": hebb, "storkey": storkey, "projection": projection, "perceptron": perceptron}

# In the tests' data a field is either a tie or far above this.
TIE = 1e-10


def values(states, neurons="bipolar"):
    return (np.asarray(states) > 0) * 1.0 if neurons == "binary" else spins(states)


def fires(fields, states, ties="off"):
    at_tie = {"off": False, "on": True, "keep": states}[ties]
    return np.where(np.abs(fields) <= TIE, at_tie, fields > 0)


@dataclass
class Network:
    W: np.ndarray
    bias: object = 0
    scale: float = 1
    ties: str = "off"
    neurons: str = "bipolar"

    @classmethod
    def like(cls, net, W=None):
        W = np.array(net.getMatrix()) if W is None else W
        return cls(W, net.bias, net.scale, net.ties, net.neurons)

    def fields(self, states, known=True):
        share = np.mean(known) or 1  # of one state's neurons
        return self.scale * ((values(states, self.neurons) * known) @ self.W) / share + self.bias

    def field(self, state, j):
        bias = np.broadcast_to(self.bias, len(state))[j]
        return self.scale * (values(state, self.neurons) @ self.W[:, j]) + bias

    def energy(self, states):
        s = values(states, self.neurons)
        return -self.scale / 2 * ((s @ self.W) * s).sum(-1) - (s * self.bias).sum(-1)

    def present(self, states):
        return fires(self.fields(states), states, self.ties)

    def sweep(self, state, update, clamp=None):
        state = np.array(state, bool)
        free = np.ones(len(state), bool) if clamp is None else ~clamp
        if update == "sync":
            return np.where(free, self.present(state), state)
        for j in np.flatnonzero(free):
            state[j] = fires(self.field(state, j), state[j], self.ties)
        return state

    def recall(self, cue, update="sequential", clamp=None, known=None, max_sweeps=100):
        if known is not None:
            cue = np.where(known, cue, fires(self.fields(cue, known), False, self.ties))
        states = [np.array(cue, bool)]
        for count in range(1, max_sweeps + 1):
            states.append(self.sweep(states[-1], update, clamp))
            if (states[-1] == states[-2]).all():
                return states[-1], count, "fixed"
            if count >= 2 and (states[-1] == states[-3]).all():
                return states[-1], count, "cycle"
        return states[-1], max_sweeps, "limit"

    def without_self_coupling(self):
        """The same energy: s * s is 1 for a bipolar neuron, and s for a binary one."""
        own = self.scale / 2 * self.W.diagonal() * (self.neurons == "binary")
        return replace(self, W=self.W - np.diag(self.W.diagonal()), bias=self.bias + own)

    def cold_sweep(self, state, update, outcome, field=0, clamp=None):
        """A simulation's sweep at zero temperature, if its coins at ties fell as in `outcome`."""
        model = self if update == "sync" else self.without_self_coupling()
        model, state = replace(model, bias=model.bias + field), np.array(state, bool)
        seen = state.copy() if update == "sync" else state
        for j in range(len(state)) if clamp is None else np.flatnonzero(~clamp):
            state[j] = fires(model.field(seen, j), outcome[j], "keep")
        return state


def present(W, states, bias=0, scale=1):
    return Network(W, bias, scale).present(states)


def energy(W, states, bias=0, scale=1):
    return Network(W, bias, scale).energy(states)


@dataclass
class Nonlinear(Network):
    """A neuron's field is half the energy with it off, less that with it on. `W` is the patterns.

    Polynomials are taken in whole numbers, and exponentials to 60 digits after equal terms have
    cancelled, so a tie is exact.
    """

    rule: object = None

    def coupling(self, overlaps):
        if not len(overlaps):
            return 0
        if hasattr(self.rule, "beta"):
            top = int(max(overlaps))
            if self.rule.beta == np.inf:
                return -top
            return -top - self.partition(Counter(overlaps.tolist()), top).ln() / self.beta
        n, floor = self.rule.degree, 0 if self.rule.rectified else -np.inf
        powers = sum(max(m, floor) ** n for m in overlaps.tolist())
        return -Fraction(powers, n * self.W.shape[1] ** (n - 1))

    @property
    def beta(self):
        return Decimal(self.rule.beta)

    def partition(self, counts, top):
        return sum(n * (self.beta * (m - top)).exp() for m, n in counts.items() if n)

    def unbiased_field(self, overlaps, column):
        off, on = overlaps - column, overlaps + column
        if getattr(self.rule, "beta", np.inf) == np.inf or not len(column):
            return (self.coupling(off) - self.coupling(on)) / 2
        top, change = int(overlaps.max()), Counter(on.tolist())
        change.subtract(off.tolist())
        ratio = self.partition(change, top) / self.partition(Counter(off.tolist()), top)
        return (
            ratio / self.beta / 2
            if abs(ratio) < 1e-25
            else (self.coupling(off) - self.coupling(on)) / 2
        )

    def exact_fields(self, state, known=True, neurons=None):
        X, s = spins(self.W).astype(int), spins(state).astype(int) * known
        overlaps, found = X @ s, {}
        with localcontext(Context(60, Emin=-(10**12), Emax=10**12)):
            for j in range(len(s)) if neurons is None else neurons:
                key = X[:, j].tobytes(), s[j]
                if key not in found:
                    found[key] = self.unbiased_field(overlaps - X[:, j] * s[j], X[:, j])
                yield found[key]

    def biased(self, exact, bias):
        """Keeps the smallest fields apart from ties."""
        field = np.array([float(h) for h in exact]) + bias
        signs = np.array([(h > 0) - (h < 0) for h in exact])
        return np.where(bias == 0, signs * np.maximum(np.abs(field), 2 * TIE), field)

    def fields(self, states, known=True):
        if np.ndim(states) == 2:
            return np.array([self.fields(state) for state in states])
        return self.biased(list(self.exact_fields(states, known)), self.bias)

    def field(self, state, j):
        bias = np.broadcast_to(self.bias, len(state))[j]
        return self.biased(list(self.exact_fields(state, neurons=[j])), bias)[0]

    def energy(self, states):
        s = spins(states)
        overlaps = np.atleast_2d(s).astype(int) @ spins(self.W).astype(int).T
        with localcontext(Context(60, Emin=-(10**12))):
            couplings = np.array([float(self.coupling(m)) for m in overlaps])
        return couplings.reshape(s.shape[:-1]) - (s * self.bias).sum(-1)

    def without_self_coupling(self):
        return self


def similarities(patterns, cues, similarity, known=True):
    X, Q = np.asarray(patterns, np.longdouble), np.asarray(cues, np.longdouble)[:, None]
    terms = Q * X if similarity == "dot" else -((Q - X) ** 2) / 2
    return np.where(np.broadcast_to(known, np.shape(cues))[:, None], terms, 0).sum(-1)


def attend(patterns, cues, beta, similarity, known=True):
    """A continuous memory's answers, and the energies."""
    X, scores = np.asarray(patterns, np.longdouble), similarities(patterns, cues, similarity, known)
    top = scores.max(1)
    own = (np.square(cues, dtype=X.dtype).sum(1) + (X**2).sum(1).max()) / 2 * (similarity == "dot")
    if beta == np.inf:
        return X[scores.argmax(1)], own - top
    exponents = beta * (scores - top[:, None])
    weights = np.exp(exponents)
    blends = weights @ X / weights.sum(1, keepdims=True)
    return blends, own - top - np.log1p(np.expm1(exponents).mean(1)) / beta
