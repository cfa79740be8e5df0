import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np

from hopfield import HopfieldNetwork, random_patterns

ROOT = Path(__file__).parents[1]
DATA = ROOT / "tests" / "data"
RULES = ["hebb", "storkey", "projection", "perceptron"]
KINDS = [*RULES, "dense hebb", "dense projection", "real", "whole", "tied", "asymmetric"]


def bits(*texts):
    rows = np.array([[c == "1" for c in text] for text in texts])
    return rows[0] if len(texts) == 1 else rows


def trained(patterns, **options):
    net = HopfieldNetwork(np.shape(patterns)[-1], **options)
    net.train(patterns)
    return net


def network(kind, size, count, rng):
    """One of KINDS: between them they reach every form and every way to treat rounding."""
    patterns = random_patterns(count, size, rng=rng)
    if kind.split()[-1] in RULES:
        storage = "dense" if " " in kind else "auto"
        return trained(patterns, rule=kind.split()[-1], storage=storage)
    W = rng.normal(size=(size, size))
    if kind == "whole":  # too large for float32
        W = np.round(W * 2.0**30)
    if kind == "tied":
        W = rng.integers(-1, 2, W.shape) * (rng.random(W.shape) < 3 / size) * 0.1
    if kind != "asymmetric":
        W = np.triu(W, 1) + np.triu(W, 1).T
    return HopfieldNetwork.from_weights(W, scale=1 if kind == "tied" else size**-0.5)


def weights(net):
    return np.array(net.getMatrix())


def python(code, *args, cwd=None, **env):
    """Run code in a new interpreter, and return what it printed."""
    command = code if isinstance(code, list) else ["-c", textwrap.dedent(code)]
    result = subprocess.run(
        [sys.executable, *map(str, command), *map(str, args)],
        env={**os.environ, "PYTHONUTF8": "1", **env},
        cwd=cwd,
        capture_output=True,
        encoding="utf-8",
        timeout=300,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout
