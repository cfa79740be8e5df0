"""Parallel tempering of the Sherrington-Kirkpatrick model, whose transition is at T = 1.

Two independent ladders share the weights. In the paramagnet their states' overlap q stays near
zero; in the spin glass they keep finding the same few valleys.
"""

import argparse

import matplotlib.pyplot as plt
import numpy as np

from hopfield import HopfieldNetwork, Simulation, overlap, random_patterns

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--sweeps", type=int, default=20_000)
parser.add_argument("--out", default="spin_glass.png")
options, rng = parser.parse_args(), np.random.default_rng(0)

size, ladder = 128, np.geomspace(0.4, 2, 16)
W = np.triu(rng.normal(size=(size, size)), 1)
net = HopfieldNetwork.from_weights(W + W.T, scale=size**-0.5)

histories = []
for _ in range(2):
    starts = random_patterns(len(ladder), size, rng=rng)
    sim = Simulation(net, starts, temperature=ladder, exchange=True, rng=rng)
    sim.run(options.sweeps // 4)
    histories.append(sim.run(options.sweeps, record="state", every=5).state.swapaxes(0, 1))
q = np.array([overlap(a, b) for a, b in zip(*histories, strict=True)])

glassy = (q**2).mean(1) > 10 / size  # independent states would give 1 / N
print(f"swaps accepted: {sim.exchange_rate.min():.0%} to {sim.exchange_rate.max():.0%}")
print(f"spin glass at T = {ladder[0]:.2f}: {glassy[0]}; at T = {ladder[-1]:.2f}: {glassy[-1]}")

figure, ax = plt.subplots(figsize=(7, 3.2), layout="constrained")
edges = (np.arange(-1, size + 2, 2) + 0.5) * 2 / size - 1
for rung in (0, 6, 15):
    ax.hist(q[rung], edges, density=True, histtype="step", label=f"T = {ladder[rung]:.2f}")
ax.set(xlabel="replica overlap q", ylabel="density")
ax.legend()
figure.savefig(options.out, dpi=110)
