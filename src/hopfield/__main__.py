"""``python -m hopfield``: the book's class, then pictures, real numbers, temperature and scale."""

import sys
import time

import numpy as np

from hopfield import (
    ContinuousMemory,
    HopfieldNetwork,
    Simulation,
    corrupt,
    random_patterns,
    show_config,
)
from hopfield._system.types import Bools

SIDE = 12
ART = """
............ .....##..... .....##..... ...######...
..###..###.. ....####.... ....####.... ..#......#..
.##########. ...######... ...######... .#........#.
.##########. ..########.. ....####.... #..##..##..#
.##########. .##########. ...######... #..##..##..#
.##########. ############ ..########.. #..........#
..########.. .##......##. ...######... #..........#
...######... .##.##...##. ..########.. #..#....#..#
....####.... .##.##...##. .##########. #...####...#
.....##..... .##....#.##. ############ .#........#.
............ .##....#.##. .....##..... ..#......#..
............ .##########. .....##..... ...######...
"""


def show(title: str, pictures: Bools) -> None:
    print(f"\n{title}")
    unicode = (sys.stdout.encoding or "").lower().startswith("utf")
    # A character is twice as tall as it is wide, so it draws two rows of pixels.
    glyphs = np.array(list(" ▀▄█" if unicode else " ',#"))
    for line in glyphs[pictures[:, ::2] + 2 * pictures[:, 1::2]].swapaxes(0, 1):
        print("   " + "    ".join("".join(part) for part in line))


def follow_the_book() -> None:
    net = HopfieldNetwork(4)
    net.train([1, 0, 1, 0])
    print("The book's HopfieldNetwork, trained on [1 0 1 0]:")
    print(f"   present([1 0 0 0]) gives {net.present([1, 0, 0, 0]).astype(int)}")


def restore_pictures() -> None:
    rows = np.array([[list(part) for part in line.split()] for line in ART.strip().splitlines()])
    pictures = (rows == "#").swapaxes(0, 1)
    net = HopfieldNetwork(SIDE * SIDE, rule="exponential")
    net.train(pictures)
    damaged = corrupt(pictures, 0.2, rng=0)
    restored = net.recall(damaged).state
    show("Stored pictures, with 20 % of the pixels flipped:", damaged)
    exact = (restored == pictures).all((1, 2)).sum()
    show(f"Restored by the exponential rule, {exact} of {len(pictures)} exactly:", restored)


def complete_real_patterns(size: int = 256, count: int = 5000, cues: int = 100) -> None:
    rng = np.random.default_rng(0)
    patterns = rng.normal(size=(count, size))
    memory = ContinuousMemory(size)
    memory.train(patterns)
    noisy = patterns[:cues] + rng.normal(0, 0.5, (cues, size))
    exact = (memory.present(noisy, known=np.arange(size) < size // 2) == patterns[:cues]).all(1)
    print(f"\nA ContinuousMemory of {count:,} patterns of {size} real numbers:")
    print(f"   {exact.sum()} of {cues} noisy, half-hidden cues come back exactly")


def melt_a_memory(size: int = 5000) -> None:
    pattern, temperatures = random_patterns(1, size, rng=0)[0], [0.25, 0.5, 0.75, 1.25, 1.5]
    net = HopfieldNetwork(size)
    net.train(pattern)
    sim = Simulation(net, [pattern] * len(temperatures), temperature=temperatures, rng=1)
    sim.run(100)
    print("\nA Simulation of one memory, which melts at temperature 1:")
    print("   temperature" + "".join(f"{t:6.2f}" for t in temperatures))
    print("   overlap    " + "".join(f"{m:6.2f}" for m in sim.overlaps[:, 0]))


def restore_at_scale(size: int = 1_000_000, count: int = 1000) -> None:
    print(f"\nThe book's rule on {size:,} neurons, with {count:,} random patterns:")
    net, rng, training = HopfieldNetwork(size), np.random.default_rng(0), 0.0
    for _ in range(count // 10):
        patterns = random_patterns(10, size, rng=rng)
        start = time.perf_counter()
        net.train(patterns)
        training += time.perf_counter() - start
    cue = corrupt(patterns[0], 0.3, rng=rng)
    start = time.perf_counter()
    restored = net.present(cue)
    presenting = time.perf_counter() - start
    before, after = (np.count_nonzero(state != patterns[0]) for state in (cue, restored))
    print(f"   train    {training * 1e3:.0f} ms")
    print(f"   present  {presenting * 1e3:.0f} ms: {before:,} wrong neurons before, {after} after")
    print(
        f"   memory   {net.nbytes / 1e6:.0f} MB; the matrix would take {8 * size**2 / 1e12:g} TB\n"
    )


if __name__ == "__main__":
    follow_the_book()
    restore_pictures()
    complete_real_patterns()
    melt_a_memory()
    restore_at_scale()
    show_config()
