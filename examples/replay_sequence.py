"""Asymmetric weights that link each pattern to the next replay them in order."""

import numpy as np

from hopfield import HopfieldNetwork, Simulation, corrupt, random_patterns, to_bipolar

size = 500
frames = random_patterns(8, size, rng=0)
x = to_bipolar(frames)
net = HopfieldNetwork.from_weights(x.T @ np.roll(x, -1, axis=0), scale=1 / size)

sim = Simulation(net, corrupt(frames[0], 0.3, rng=1), update="sync", temperature=0.2, rng=2)
states = sim.run(12, record="state").state
print("frames shown:", (to_bipolar(states) @ x.T).argmax(1).tolist())
