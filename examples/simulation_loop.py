"""A network inside another program's loop: a changing field, clamps, learning and a checkpoint."""

import pickle

import numpy as np

from hopfield import HopfieldNetwork, Simulation, random_patterns, to_bipolar

size = 1000
scenes = random_patterns(3, size, rng=0)
net = HopfieldNetwork(size)
net.train(scenes[:2])
sensors = np.arange(size) < 50  # these neurons show the world, and never update
sim = Simulation(net, scenes[0], temperature=0.3, clamp=sensors, rng=1)

for time in range(90):
    scene, elapsed = scenes[time // 30], time % 30
    sim.state = np.where(sensors, scene, sim.state)
    sim.field = 1.5 * 0.8**elapsed * to_bipolar(scene)  # a stimulus that fades
    if time == 60:
        net.train(scene)  # a new scene; the next step knows it
    sim.step()
    if elapsed == 29:
        print(f"sweep {sim.sweeps}: overlaps {sim.overlaps.round(2)}")

resumed = pickle.loads(pickle.dumps(sim))
sim.run(10)
resumed.run(10)
print("the checkpoint continues identically:", np.array_equal(sim.state, resumed.state))
