"""The capacity transition, which sharpens as the network grows."""

import argparse

import matplotlib.pyplot as plt
import numpy as np

import hopfield

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--sizes", type=int, nargs="+", default=[512, 2048, 8192, 32768])
parser.add_argument("--networks", type=int, default=10)
parser.add_argument("--out", default="capacity.png")
options = parser.parse_args()

loads = np.array([0.1, 0.12, 0.13, 0.135, 0.14, 0.145, 0.15, 0.155, 0.16, 0.17, 0.18, 0.2, 0.22])
figure, ax = plt.subplots(figsize=(7, 3.6), layout="constrained")
print("N", *loads, "| half retrieved at | from 90 % to 10 %")
for size in options.sizes:
    table = hopfield.experiments.retrieval(size, loads, networks=options.networks, rng=size)
    hopfield.plot.curves(table, above=0.9, ax=ax, label=f"N = {size:,}")
    shares = (table["overlap"] > 0.9).reshape(len(loads), -1).mean(1)
    falling = np.minimum.accumulate(shares)
    early, half, late = np.interp([-0.9, -0.5, -0.1], -falling, loads, np.nan, np.nan)
    print(size, *shares.round(2), f"| {half:.4f} | {late - early:.3f}", flush=True)
ax.axvline(0.138, color="grey", linestyle="--", label="theory, infinite N: 0.138")
ax.legend()
figure.savefig(options.out, dpi=110)
