"""Anneal 64 replicas to split a sparse graph's nodes so that the most edges cross."""

import numpy as np
from scipy import sparse

from hopfield import HopfieldNetwork, Simulation, random_patterns

# Every edge joins an even node to an odd one, so the best cut is known: all of them.
size, edges, rng = 2048, 8192, np.random.default_rng(0)
even, odd = 2 * rng.integers(size // 2, size=(2, edges)) + [[0], [1]]
graph = sparse.coo_array((np.ones(edges), (even, odd)), (size, size))

net = HopfieldNetwork.from_weights(-(graph + graph.T))  # neighbours would rather differ
sim = Simulation(net, random_patterns(64, size, rng=rng), rng=rng)
sim.run(200, temperature=np.geomspace(10, 0.1, 200))

cuts = (sim.state[:, even] != sim.state[:, odd]).sum(1)
assert (cuts == (edges - sim.energy) / 2).all()
print(f"cuts from {cuts.min():,} to {cuts.max():,}")
print(f"optimum {edges:,}: {'reached by the best' if cuts.max() == edges else 'not reached'}")
