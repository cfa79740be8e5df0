"""The models that format version 2 added. ``python tests/released_v2.py FILE`` records them."""

import copy
import io
import pickle
import sys
from pathlib import Path

import numpy as np

from hopfield import ContinuousMemory, HopfieldNetwork, Simulation, random_patterns, rules

SIZE = 27


def networks(rng):
    from scipy import sparse

    patterns, mask = random_patterns(4, SIZE, rng=rng), rng.random((SIZE, SIZE)) < 0.3
    nets = {
        "polynomial": HopfieldNetwork(SIZE, rule=rules.Polynomial(3, rectified=True)),
        "exponential": HopfieldNetwork(SIZE, rule=rules.Exponential(0.3), ties="keep"),
        "qubo": HopfieldNetwork.from_qubo(sparse.csr_array(mask * rng.normal(size=mask.shape))),
        "sequence": HopfieldNetwork(SIZE),
        "covariance": HopfieldNetwork(SIZE, rule=rules.Covariance(0.3), storage="dense"),
        "diluted": HopfieldNetwork(SIZE, connections=mask),
    }
    for net in nets.values():
        net.train(patterns)
    for name in ("sequence", "covariance", "diluted"):
        nets[name].fade(0.7)
        nets[name].associate(patterns[:-1], patterns[1:], strength=0.3)
    nets["diluted"].getMatrix().set(2, 3, 0.1)
    return nets


def answers(model):
    """Before and after forgetting, which needs all that a rule keeps."""
    model, cues = copy.deepcopy(model), random_patterns(20, SIZE, rng=0)
    ask = model.present if isinstance(model, ContinuousMemory) else model.fields
    before = ask(cues)
    model.forget(model.patterns[0])
    return np.vstack([before, ask(cues), model.patterns])


def continued(sim):
    return copy.deepcopy(sim).run(10, record="state").state


if __name__ == "__main__":
    rng, files, sims = np.random.default_rng(0), {}, {}
    nets, memory = networks(rng), ContinuousMemory(SIZE, beta=0.2)
    memory.train(rng.normal(size=(5, SIZE)))
    for name, model in {**nets, "continuous": memory}.items():
        model.save(file := io.BytesIO())
        files[name] = model, file.getvalue(), answers(model)
    for name, net in nets.items():
        start, ladder = random_patterns(3, SIZE, rng=rng), [0.3, 0.5, 0.9]
        sim = Simulation(net, start, temperature=ladder, exchange=name == "qubo", rng=rng)
        sim.run(5)
        sims[name] = sim, continued(sim)
    Path(sys.argv[1]).write_bytes(pickle.dumps({"files": files, "simulations": sims}, 4))
