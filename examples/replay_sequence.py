"""Associating each pattern with the next replays them in order, with no N x N matrix."""

import numpy as np

from hopfield import HopfieldNetwork, Simulation, corrupt, random_patterns

size = 50_000
frames = random_patterns(8, size, rng=0)
net = HopfieldNetwork(size)
net.associate(frames, np.roll(frames, -1, axis=0))

sim = Simulation(net, corrupt(frames[0], 0.3, rng=1), update="sync", temperature=0.2, rng=2)
print("frames shown:", net.nearest(sim.run(12, record="state").state).tolist())
