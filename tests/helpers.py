import os
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

from hopfield import HopfieldNetwork, random_patterns

ROOT = Path(__file__).parents[1]
DATA = ROOT / "tests" / "data"
RULES = ["hebb", "storkey", "projection", "perceptron"]
KINDS = [*RULES, "dense hebb", "dense projection", "real", "whole", "tied", "asymmetric"]
KINDS += ["sparse real", "sparse tied", "sparse ones"]
BINARY_KINDS = ["hebb", "dense hebb", *KINDS[6:]]
SETTINGS = [(kind, "bipolar") for kind in KINDS] + [(kind, "binary") for kind in BINARY_KINDS]

posix = pytest.mark.skipif(os.name != "posix", reason="needs fork, signals or file modes")
linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def bits(*texts):
    rows = np.array([[c == "1" for c in text] for text in texts])
    return rows[0] if len(texts) == 1 else rows


def trained(patterns, **options):
    net = HopfieldNetwork(np.shape(patterns)[-1], **options)
    net.train(patterns)
    return net


def network(kind, size, count, rng, **options):
    """One of KINDS: between them they reach every storage and every way to treat rounding."""
    patterns = random_patterns(count, size, rng=rng)
    if kind.split()[-1] in RULES:
        storage = "dense" if " " in kind else "auto"
        return trained(patterns, rule=kind.split()[-1], storage=storage, **options)
    if kind.startswith("sparse"):
        W = weights(network("real" if kind == "sparse real" else "tied", size, count, rng))
        W = np.sign(W) if kind == "sparse ones" else W * (np.abs(W) % 1 < 0.15)
        W += np.diag(rng.integers(-1, 2, size) * (rng.random(size) < 0.2))
        sparse = pytest.importorskip("scipy.sparse").csr_array(W)
        return HopfieldNetwork.from_weights(sparse, **options)
    W = rng.normal(size=(size, size))
    if kind == "whole":  # too large for float32
        W = np.round(W * 2.0**30)
    if kind == "tied":
        W = rng.integers(-1, 2, W.shape) * (rng.random(W.shape) < 3 / size) * 0.1
    if kind != "asymmetric":
        W = np.triu(W, 1) + np.triu(W, 1).T
    return HopfieldNetwork.from_weights(W, scale=1 if kind == "tied" else size**-0.5, **options)


def weights(net):
    return np.array(net.getMatrix())


def all_states(size):
    """In the order of the numbers that they spell."""
    return np.arange(2**size)[:, None] >> np.arange(size - 1, -1, -1) & 1 > 0


def distance_from_boltzmann(states, energies, temperature):
    """The total variation between the states seen and the weights of `all_states`' energies."""
    size = states.shape[-1]
    seen = np.bincount(states @ 2 ** np.arange(size - 1, -1, -1), minlength=2**size) / len(states)
    exact = np.exp(-(energies - energies.min()) / temperature)
    return np.abs(seen - exact / exact.sum()).sum() / 2


def interrupt(call, after=0.1):
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, after)
    try:
        with pytest.raises(KeyboardInterrupt):
            call()
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


def python(code, *args, cwd=None, timeout=300, **env):
    """Run code in a new interpreter, and return what it printed."""
    command = code if isinstance(code, list) else ["-c", textwrap.dedent(code)]
    result = subprocess.run(
        [sys.executable, *map(str, command), *map(str, args)],
        env={**os.environ, "PYTHONUTF8": "1", **env},
        cwd=cwd,
        capture_output=True,
        encoding="utf-8",
        timeout=timeout,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def lattice(side):
    """The square lattice's couplings, with periodic edges."""
    sparse = pytest.importorskip("scipy.sparse")
    ring = sparse.csr_array(np.roll(np.eye(side), 1, 0) + np.roll(np.eye(side), -1, 0))
    return sparse.kronsum(ring, ring)
