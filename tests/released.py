"""Seeded runs whose results a release has fixed.

``python tests/released.py FOLDER`` records them, with pickles, for the installed release.
"""

import itertools
import pickle
import sys
from pathlib import Path

import numpy as np
from helpers import network

from hopfield import HopfieldNetwork, Simulation, corrupt, experiments, random_patterns

SIZE = 75
KINDS = ["hebb", "storkey", "projection", "perceptron", "dense hebb", "real", "tied", "asymmetric"]
UPDATES = ["sequential", "random", "sync"]


def simulation(kind, update, dynamics="glauber", driven=False, size=SIZE):
    rng = np.random.default_rng(7)
    net, options = network(kind, size, size // 9, rng), {}
    if kind == "asymmetric":  # the first release let a neuron pull on itself
        net = HopfieldNetwork.from_weights(net.getMatrix() * (1 - np.eye(size)), scale=net.scale)
    if driven:
        net.bias = rng.normal(0, 0.1, size)
        options = {"field": rng.normal(0, 0.1, size), "clamp": rng.random(size) < 0.1}
    heat = 200 if kind == "perceptron" else 0.6
    start = random_patterns(1, size, rng=rng)[0]
    return Simulation(
        net, start, temperature=heat, dynamics=dynamics, update=update, rng=rng, **options
    )


def states_under(sim, schedule):
    """The first release took every free flip under Metropolis, as this field makes later ones."""
    if sim.dynamics == "glauber" or sim.field is not None:
        return sim.run(len(schedule), temperature=schedule, record="state").state
    states = []
    for temperature in schedule:
        sim.field = -1e-9 * sim.spins
        states.append(sim.run(1, temperature=temperature, record="state").state[0])
    sim.field = None
    return states


def trajectories(kind, update):
    """Free and driven under each dynamics, then recall. Ties at T = 0 are left out."""
    states = []
    for dynamics, driven in itertools.product(["glauber", "metropolis"], [False, True]):
        sim = simulation(kind, update, dynamics, driven)
        schedule = sim.temperature * np.tile([1, 2, 0.3, 0 if driven else 0.1], 5)
        states.append(states_under(sim, schedule))
        cues = random_patterns(5, SIZE, rng=3)
        states.append(sim.net.recall(cues, update=update, max_sweeps=4, rng=5).state)
    return np.vstack(states)


RUNS = {
    **{
        f"{kind}, {update}": lambda kind=kind, update=update: trajectories(kind, update)
        for kind, update in itertools.product(KINDS, UPDATES)
    },
    # The shuffle takes more random bits a draw as the network grows.
    "medium": lambda: simulation("hebb", "random", size=700).run(3, record="state").state,
    "large": lambda: simulation("hebb", "random", size=33_000).run(1, record="state").state,
    "corrupt": lambda: corrupt(random_patterns(4, 50, rng=0), 0.2, rng=1),
    "retrieval": lambda: (
        experiments.retrieval(101, 0.2, noise=0.13, networks=2, rng=0)["overlap"]
        > np.linspace(0, 1, 50)[:, None]
    ),
}


def checkpoints():
    """Simulations in mid-run, on each kind of network that is saved in its own way."""
    kinds = [*KINDS[:6], "dense projection"]
    sims = {kind: simulation(kind, "random", driven=True, size=27) for kind in kinds}
    sims["edited"] = simulation("hebb", "sequential", "metropolis", size=27)
    sims["edited"].net.getMatrix().set(2, 3, 0.1)
    for sim in sims.values():
        sim.net.train(random_patterns(2, 27, rng=9))
        sim.run(5)
    return sims


def continued(sim):
    """Forgets as well, which needs all that a rule keeps."""
    before = states_under(sim, [sim.temperature] * 10)
    sim.net.forget(sim.net.patterns[0])
    return np.vstack([before, states_under(sim, [sim.temperature] * 10), sim.net.patterns])


if __name__ == "__main__":
    folder, sims = Path(sys.argv[1]), checkpoints()
    (folder / "simulations.pickle").write_bytes(pickle.dumps(sims, 4))
    nets = {kind: (sim.net, np.array(sim.net.getMatrix())) for kind, sim in sims.items()}
    (folder / "networks.pickle").write_bytes(pickle.dumps(nets, 5))
    results = {name: run() for name, run in RUNS.items()}
    results |= {f"{kind}, continued": continued(sim) for kind, sim in sims.items()}
    np.savez_compressed(folder / "trajectories.npz", **results)
