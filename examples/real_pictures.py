"""Store thousands of real pictures, and restore noisy and half-hidden ones: binary, then grey.

The pictures are patches of photographs that come with scikit-image: "astronaut" (NASA, public
domain), "camera" (Lav Varshney, CC0), "chelsea" (Stefan van der Walt, CC0) and "coffee" (Rachel
Michetti, CC0).
"""

import argparse

import matplotlib.pyplot as plt
import numpy as np
import skimage

from hopfield import ContinuousMemory, HopfieldNetwork, corrupt

SIDE = 48


def patches(count, rng):
    """The busiest of many random patches, as a stack of grey pictures from 0 to 255."""
    found = []
    for name in ("astronaut", "camera", "chelsea", "coffee"):
        photo = np.atleast_3d(getattr(skimage.data, name)()).mean(2)
        photo = skimage.transform.downscale_local_mean(photo, 2).astype(np.uint8)
        windows = np.lib.stride_tricks.sliding_window_view(photo, (SIDE, SIDE))[::3, ::3]
        windows = windows.reshape(-1, SIDE, SIDE)
        busiest = np.argsort(-np.abs(np.diff(windows.astype(int))).mean((1, 2)), kind="stable")
        found.append(windows[busiest[: count // 4]])
    return rng.permutation(np.concatenate(found))


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--count", type=int, default=5000)
parser.add_argument("--out", default="real.png")
options, rng = parser.parse_args(), np.random.default_rng(0)

grey = patches(options.count, rng)
binary = grey > np.median(grey, axis=(1, 2), keepdims=True)
known = np.indices((SIDE, SIDE))[0] < SIDE // 2  # the upper half

net = HopfieldNetwork(SIDE * SIDE, rule="exponential")
net.train(binary)
memory = ContinuousMemory(SIDE * SIDE, dtype=np.float32)
memory.train(grey)

trials = {
    "binary, 30 % flipped": (net, binary, corrupt(binary, 0.3, rng=rng), None),
    "binary, half hidden": (net, binary, np.where(known, binary, np.nan), known),
    "grey, noisy": (memory, grey, grey + rng.normal(0, 80, grey.shape), None),
    "grey, half hidden": (memory, grey, np.where(known, grey, np.nan), known),
}
shades = plt.get_cmap("gray").with_extremes(bad="#cfe3f5")  # for what is hidden
figure, axes = plt.subplots(2, 4, figsize=(10, 2.1), layout="constrained")
for (above, below), (name, (model, stored, cues, mask)) in zip(axes.T, trials.items(), strict=True):
    restored = model.recall(cues, known=mask).state
    share = (restored == stored).all((1, 2)).mean()
    print(f"{name}: {100 * share:.0f} % of {len(stored):,} restored exactly")
    for ax, pictures in [(above, cues), (below, restored)]:
        strip = np.hstack([np.pad(p * 1.0, 2, constant_values=np.nan) for p in pictures[:3]])
        ax.imshow(strip, cmap=shades, vmin=0, vmax=stored.max(), interpolation="nearest")
        ax.set(xticks=[], yticks=[], frame_on=False)
    above.set_title(name, size=11)
for ax, label in zip(axes[:, 0], ["cue", "recalled"], strict=True):
    ax.set_ylabel(label, size=11)
figure.savefig(options.out, dpi=120)
