"""``python -m hopfield``: store pictures, damage them and restore them; then the same at scale."""

import sys
import time

import numpy as np

from hopfield import HopfieldNetwork, corrupt, random_patterns, show_config
from hopfield._types import Bools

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


def restore_pictures() -> None:
    rows = np.array([[list(part) for part in line.split()] for line in ART.strip().splitlines()])
    pictures = (rows == "#").swapaxes(0, 1)
    net = HopfieldNetwork(SIDE * SIDE, rule="projection")  # pictures are correlated
    net.train(pictures)
    damaged = corrupt(pictures, 0.2, rng=0)
    restored = net.recall(damaged).state
    show("Stored, by the projection rule:", pictures)
    show("Damaged, 20 % of the pixels flipped:", damaged)
    exact = (restored == pictures).all((1, 2)).sum()
    show(f"Restored, {exact} of {len(pictures)} exactly:", restored)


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
    restore_pictures()
    restore_at_scale()
    show_config()
