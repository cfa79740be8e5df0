"""Measure the figures that the literature gives for Hopfield networks."""

import itertools

import numpy as np

from hopfield import (
    ContinuousMemory,
    HopfieldNetwork,
    Simulation,
    corrupt,
    experiments,
    overlap,
    random_patterns,
    to_bipolar,
)
from hopfield.rules import Covariance, Exponential, Polynomial


def random_network(size, count, rng, rule="hebb", **options):
    net = HopfieldNetwork(size, rule=rule, **options)
    net.train(random_patterns(count, size, rng=rng))
    return net


def boltzmann_distance(dynamics, rng):
    """Total variation between a six-neuron network's state frequencies and exact enumeration."""
    W = np.triu(rng.normal(0, 0.4, (6, 6)), 1)
    net = HopfieldNetwork.from_weights(W + W.T, bias=rng.normal(0, 0.3, 6))
    states = list(itertools.product([0, 1], repeat=6))
    exact = np.exp(-net.energy(states))
    sim = Simulation(net, states[0], temperature=1, dynamics=dynamics, rng=rng)
    visited = sim.run(400_000, record="state").state @ 2 ** np.arange(5, -1, -1)
    return np.abs(np.bincount(visited, minlength=64) / len(visited) - exact / exact.sum()).sum() / 2


def exact_recall(neurons, ties, rng):
    """The share of 10 patterns on 100 neurons that are recalled without one error."""
    nets = [random_network(100, 10, rng, neurons=neurons, ties=ties) for _ in range(200)]
    return np.mean([net.stable() for net in nets])


def one_step_error(load, rng):
    nets = [random_network(1000, round(1000 * load), rng) for _ in range(8)]
    return np.mean([net.present(net.patterns) != net.patterns for net in nets])


def share_retrieved(size, load, rng):
    return np.mean(experiments.retrieval(size, load, networks=20, rng=rng)["overlap"] > 0.9)


def magnetisation(temperature, rng):
    net, overlaps = random_network(2000, 1, rng), []
    for _ in range(6):
        sim = Simulation(net, net.patterns[0], temperature=temperature, rng=rng)
        sim.run(30)
        overlaps.append(sim.run(70, record="overlaps").overlaps)
    return np.mean(overlaps)


def mixture(rng):
    """Whether the majority of three patterns is a fixed point, and its overlaps."""
    net = random_network(2000, 3, rng)
    state = to_bipolar(net.patterns).sum(0) > 0
    return net.recall(state).sweeps == 1, net.overlaps(state)


def share_stable(rule, count, rng, size=200):
    return np.mean([random_network(size, count, rng, rule).stable() for _ in range(20)])


def one_flip_repaired(rng):
    nets = [random_network(200, 120, rng, "projection") for _ in range(20)]
    ends = [net.recall(corrupt(net.patterns, 1 / 200, rng=rng)).state for net in nets]
    return np.mean([(end == net.patterns).all(1) for net, end in zip(nets, ends, strict=True)])


def memories_reached(degree, rng):
    """The share of random starts that end at one of 2,000 patterns on 100 neurons."""
    net = random_network(100, 2000, rng, Polynomial(degree))
    ends = net.recall(random_patterns(100, 100, rng=rng), update="random", rng=rng).state
    return np.mean(net.overlaps(ends).max(1) == 1)


def solves_xor(degree):
    table = np.array([[0, 0, 0], [0, 1, 1], [1, 0, 1], [1, 1, 0]], bool)
    net = HopfieldNetwork(3, rule=Polynomial(degree))
    net.train(table)
    cues = np.vstack([table, table ^ [False, False, True]])
    return (net.recall(cues, clamp=[1, 1, 0]).state == np.vstack([table, table])).all()


def exponential_repair(rng):
    net = random_network(64, 100_000, rng, Exponential())
    targets = net.patterns[:200]
    return np.mean((net.recall(corrupt(targets, 0.1, rng=rng)).state == targets).all(1))


def continuous_energies(rng):
    """The lowest energy, and the largest change in one step, of 100 cues over ten steps."""
    memory, states = ContinuousMemory(20, beta=0.5, similarity="dot"), rng.normal(size=(100, 20))
    memory.train(rng.normal(size=(200, 20)))
    energies = [memory.energy(states)]
    for _ in range(10):
        states = memory.present(states)
        energies.append(memory.energy(states))
    return np.min(energies), np.diff(energies, axis=0).max()


def square_lattice(rng, side=64):
    """The magnetisation and the energy a spin at T = 2, from all up."""
    from scipy import sparse

    ring = sparse.diags([1.0] * 4, [1 - side, -1, 1, side - 1], (side, side))
    net = HopfieldNetwork.from_weights(sparse.kronsum(ring, ring))
    sim = Simulation(net, np.ones((32, side, side)), temperature=2, rng=rng)
    sim.run(100)
    trace = sim.run(400, record=["magnetization", "energy"])
    return trace.magnetization.mean(), trace.energy.mean() / side**2


def after_steps(net, states, steps):
    for _ in range(steps):
        states = net.present(states)
    return states


def sequence_overlap(load, rng, size=4000):
    """With the frame that is due after 100 steps round a cycle."""
    frames, net = random_patterns(round(load * size), size, rng=rng), HopfieldNetwork(size)
    net.associate(frames, np.roll(frames, -1, axis=0))
    return net.overlaps(after_steps(net, frames[0], 100))[100]


def diluted_overlap(load, rng, size=50_000, inputs=50):
    from scipy import sparse

    ends = rng.integers(size, size=size * inputs), np.repeat(np.arange(size), inputs)
    mask = sparse.coo_array((ends[0] != ends[1], ends), (size, size))
    net = random_network(size, round(load * inputs), rng, connections=mask)
    return net.overlaps(after_steps(net, net.patterns[:8], 40)).diagonal().mean()


def palimpsest_overlaps(ages, rng, size=2000):
    """Around each age, as a share of N, the mean overlap after recall."""
    net = HopfieldNetwork(size)
    for pattern in random_patterns(size // 2, size, rng=rng):
        net.fade(np.exp(-(4.108**2) / (2 * size)))
        net.train(pattern)
    memories = [net.patterns[-round(age * size) + np.arange(-5, 5)] for age in ages]
    return [np.mean(overlap(net.recall(some).state, some)) for some in memories]


def sparse_patterns_held(load, rng, size=4000):
    net = HopfieldNetwork(size, rule=Covariance(0.05))
    net.train(random_patterns(round(load * size), size, activity=0.05, rng=rng))
    return np.mean(abs(net.overlaps(after_steps(net, net.patterns[:20], 20)).diagonal() - 1) < 0.1)


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    for dynamics in ("glauber", "metropolis"):
        print(f"Boltzmann distance, {dynamics}: {boltzmann_distance(dynamics, rng):.4f}")
    for neurons, ties in itertools.product(["binary", "bipolar"], ["keep", "off"]):
        print(f"exact recall, {neurons}, ties {ties}: {exact_recall(neurons, ties, rng):.3f}")
    for load in (0.105, 0.138, 0.185, 0.37, 0.61):
        print(f"one-step error, load {load}: {one_step_error(load, rng):.4f}")
    for size, load in [(2000, 0.1), (2000, 0.2), *((n, 0.16) for n in (500, 1000, 2000, 4000))]:
        print(f"retrieved, N = {size}, load {load}: {share_retrieved(size, load, rng):.3f}")
    for temperature in (0.5, 0.7, 0.9):
        print(f"magnetisation, T = {temperature}: {magnetisation(temperature, rng):.4f}")
    print("mixture, fixed and overlaps:", *mixture(rng))
    for rule, count in [("storkey", 61), ("hebb", 61), ("projection", 180)]:
        print(f"stable, {rule}, P = {count}: {share_stable(rule, count, rng):.4f}")
    print(f"one flip repaired, projection, P = 120: {one_flip_repaired(rng):.4f}")
    for degree in (3, 5):
        print(
            f"random starts that reach a memory, degree {degree}: {memories_reached(degree, rng)}"
        )
    print(f"XOR solved by degrees 2 and 3: {solves_xor(2)}, {solves_xor(3)}")
    for degree, count in [(2, 11), (3, 360), (4, 7240)]:
        share = share_stable(Polynomial(degree), count, rng, 100)
        print(f"stable, degree {degree}, P = {count}: {share:.3f}")
    print(f"restored, exponential, P = 100,000: {exponential_repair(rng)}")
    print(
        "continuous, lowest energy and largest change: {:.3f}, {:.1e}".format(
            *continuous_energies(rng)
        )
    )
    print("square lattice, magnetisation and energy: {:.4f}, {:.4f}".format(*square_lattice(rng)))
    for load in (0.24, 0.3):
        print(f"sequence, load {load}: {sequence_overlap(load, rng):.3f}")
    for load in (0.2, 0.4, 0.5, 0.8):
        print(f"diluted, load {load}: {diluted_overlap(load, rng):.3f}")
    print(
        "palimpsest, ages 0.04 N and 0.08 N:", np.round(palimpsest_overlaps([0.04, 0.08], rng), 3)
    )
    for load in (0.6, 1.0):
        print(f"sparse patterns held, load {load}: {sparse_patterns_held(load, rng)}")
