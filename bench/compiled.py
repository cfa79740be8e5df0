"""Calls from a Numba loop, beside the same calls from a Python loop."""

from contextlib import ExitStack
from functools import partial

import numpy as np
from numba import njit

from bench import harness
from bench.contests import rng
from bench.harness import Contest
from hopfield import HopfieldNetwork, corrupt, jit, random_patterns, to_bipolar

CALLS = 1000


@njit(nogil=True)
def present_each(handle, cues, answers):
    for k in range(len(cues)):
        jit.present(handle, cues[k], answers[k])
    return answers


def present(handles, size, count):
    """Python gets its cues ready-made, as the bool arrays that it reads quickest."""
    net, patterns = HopfieldNetwork(size), random_patterns(count, size, rng=rng)
    net.train(patterns)
    cues = corrupt(patterns[np.arange(CALLS) % count], 0.2, rng=rng)
    spins, each = to_bipolar(cues, np.int8), list(cues)
    return Contest(
        partial(present_each, handles.enter_context(jit.open(net)), spins, np.empty_like(spins)),
        {"present from Python": lambda: list(map(net.present, each))},
        lambda ours, theirs: harness.equal(ours, to_bipolar(theirs)),
    )


def rows():
    """The handles are held by the rows' set-up functions, and close when those are dropped."""
    name = f"{CALLS} times present from Numba, N=100, P=10"
    yield name, 2, partial(present, ExitStack(), 100, 10)


def main(options):
    harness.print_table(rows(), options)
