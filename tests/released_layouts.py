"""Each way in which a network is saved, and the settings that a saved one must keep.

``python tests/released_layouts.py FILE`` records them, as files and pickles, for the installed
release.
"""

import copy
import io
import pickle
import sys
from pathlib import Path

import numpy as np
from helpers import trained, weights

from hopfield import HopfieldNetwork, Simulation, random_patterns, rules

SIZE = 19


def networks(rng):
    from scipy import sparse

    patterns, real = random_patterns(6, SIZE, rng=rng), rng.normal(size=(SIZE, SIZE))
    mask = (rng.random((SIZE, SIZE)) < 0.3) | np.eye(SIZE, dtype=bool)
    storkey = trained(patterns[3:], rule="storkey").getMatrix()
    starts = {
        "tolerance": HopfieldNetwork.from_weights(storkey),
        "given": HopfieldNetwork.from_weights(real, scale=0.5, ties="on"),
        "given sparse": HopfieldNetwork.from_weights(sparse.csr_array(real * mask)),
        "packed": HopfieldNetwork(SIZE),
        "dense": HopfieldNetwork(SIZE, storage="dense"),
        "connections": HopfieldNetwork(SIZE, connections=mask),
        "covariance": HopfieldNetwork(SIZE, rule=rules.Covariance(0.4)),
        "covariance connections": HopfieldNetwork(
            SIZE, rule=rules.Covariance(0.4), connections=mask
        ),
    }
    nets = {}
    for name, start in starts.items():
        for weighted, edited in np.ndindex(2, 2):
            net = nets[name + ", strengths" * weighted + ", edited" * edited] = copy.copy(start)
            net.train(patterns[:2], strength=[0.3, 2] if weighted else 1.0)
            if edited:
                net.getMatrix().set(2, 3, 0.25)
                net.getMatrix().add(*np.argwhere(mask)[7], 0.5)
            if weighted:
                net.fade(0.75)
            net.train(patterns[2:4])
    for name in "packed", "given", "covariance connections":
        net = nets[name + ", strengths"]
        nets[name + ", clipped"] = net.with_weights(np.sign(net.getMatrix()))
        unlearnt = nets[name + ", unlearnt"] = copy.copy(net)
        unlearnt.unlearn(patterns[4], strength=0.1)
        faded = nets[name + ", associated and long faded"] = copy.copy(net)
        faded.fade(1e-50)
        faded.train(patterns[:4], strength=[1, 2, 3, 0.5])
        faded.associate(patterns[4], patterns[5])
    for name, rule in [("exponential", "exponential"), ("Exponential()", rules.Exponential())]:
        nets[name] = trained([*patterns, patterns[0] ^ (np.arange(SIZE) == 0)], rule=rule)
    return nets


def settings(net):
    return net.rule, net.scale, net.ties, net.neurons, net.bias.tolist(), net.strengths.tolist()


def answers(net):
    """As it is, then after forgetting an early pattern and a late one, and training another."""
    net, found = copy.copy(net), []
    cues = np.vstack([net.patterns, random_patterns(5, SIZE, rng=0)])
    for change, pattern in (None, 0), (net.forget, 0), (net.forget, 2), (net.train, -1):
        if change:
            change(cues[pattern])
        found += [net.fields(cues), net.present(cues), net.patterns]
        found += [] if net.rule == "exponential" else [weights(net)]
    return np.vstack(found).astype(np.float32)


def continued(sim):
    return copy.deepcopy(sim).run(10, record="state").state


if __name__ == "__main__":
    records = {}
    for name, net in networks(np.random.default_rng(0)).items():
        net.save(file := io.BytesIO())
        sim = Simulation(net, net.patterns[0], temperature=0.7, rng=0)
        sim.run(3)
        records[name] = file.getvalue(), sim, settings(net), answers(net), continued(sim)
    Path(sys.argv[1]).write_bytes(pickle.dumps(records, 4))
