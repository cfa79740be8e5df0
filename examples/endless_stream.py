"""An agent learns an endless stream. Old memories fade, so new ones always find room."""

from collections import deque

import numpy as np

from hopfield import HopfieldNetwork, corrupt, overlap, random_patterns

size, rng = 2000, np.random.default_rng(0)
net, history = HopfieldNetwork(size), deque(maxlen=400)
for step in range(1, 20_001):
    history.append(random_patterns(1, size, rng=rng)[0])
    net.fade(0.995)
    net.train(history[-1])
    if step % 5000 == 0:
        print(f"after {step:,} patterns it holds {net.n_patterns:,}, in {net.nbytes / 1e6:.1f} MB")


def percent_recalled(patterns):
    return 100 * np.mean(overlap(net.recall(corrupt(patterns, 0.1, rng=rng)).state, patterns) > 0.9)


latest, old = percent_recalled(list(history)[-40:]), percent_recalled(list(history)[:40])
print(f"recalled: {latest:.0f} % of the latest 40, {old:.0f} % of 40 old ones")
