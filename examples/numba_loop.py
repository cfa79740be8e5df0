"""A Numba loop that turns a field towards a second memory until the network follows."""

import numba
import numpy as np

from hopfield import HopfieldNetwork, jit, random_patterns, to_bipolar


@numba.njit(nogil=True)
def switch(handle, spins, target, temperature):
    """Returns the strength of field that it took."""
    strength = 0.0
    while (spins == target).mean() < 0.95:
        strength += 0.001
        jit.sweep(handle, spins, temperature, strength * target)
    jit.present(handle, spins, spins)
    return strength


memories = random_patterns(3, 500, rng=0)
net = HopfieldNetwork(500)
net.train(memories)
spins, target = to_bipolar(memories[:2], np.int8)
with jit.open(net, rng=1) as handle:
    print(f"the field reached {switch(handle, spins, target, 0.3):.2f}")
print("at the second memory:", np.array_equal(spins, target))
