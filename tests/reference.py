"""The plain definitions that every fast path is tested against."""

import itertools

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


def present(W, states, bias=0, scale=1):
    return scale * (spins(states) @ W) + bias > TIE


def energy(W, states, bias=0, scale=1):
    s = spins(states)
    return -scale / 2 * ((s @ W) * s).sum(-1) - (s * bias).sum(-1)


def sweep(W, state, update, bias=0, scale=1, clamp=None):
    state = np.array(state, bool)
    free = np.ones(len(W), bool) if clamp is None else ~clamp
    if update == "sync":
        return np.where(free, present(W, state, bias, scale), state)
    bias = np.broadcast_to(bias, len(W))
    for j in np.flatnonzero(free):
        state[j] = present(W[:, j], state, bias[j], scale)
    return state


def recall(W, cue, update="sequential", bias=0, scale=1, clamp=None, max_sweeps=100):
    states = [np.array(cue, bool)]
    for count in range(1, max_sweeps + 1):
        states.append(sweep(W, states[-1], update, bias, scale, clamp))
        if (states[-1] == states[-2]).all():
            return states[-1], count, "fixed"
        if count >= 2 and (states[-1] == states[-3]).all():
            return states[-1], count, "cycle"
    return states[-1], max_sweeps, "limit"
