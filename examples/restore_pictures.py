"""Store rendered letters, flip a quarter of their pixels, and restore them under two rules."""

import argparse
import string

import matplotlib.pyplot as plt
from PIL import Image, ImageDraw, ImageFont  # Pillow comes with matplotlib

import hopfield


def letters(side):
    """The 26 capitals, as a stack of pictures."""
    pictures, font = [], ImageFont.load_default(0.94 * side)
    for letter in string.ascii_uppercase:
        picture = Image.new("1", (side, side))
        ImageDraw.Draw(picture).text((side / 2, side / 2), letter, 1, font, "mm")
        pictures.append(picture)
    return hopfield.to_bool(pictures)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=64)
    parser.add_argument("--out", default="restored.png")
    options = parser.parse_args()

    stored = letters(options.side)
    damaged = hopfield.corrupt(stored, 0.25, rng=0)
    rows = {"damaged": damaged}
    for rule in ("hebb", "projection"):
        net = hopfield.HopfieldNetwork(options.side**2, rule=rule)
        net.train(stored)
        rows[rule] = net.recall(damaged).state
        print(f"{rule}: {(rows[rule] == stored).all((1, 2)).sum()} of 26 restored exactly")

    shown = [string.ascii_uppercase.index(letter) for letter in "HOPFIELD"]
    figure, axes = plt.subplots(3, figsize=(7, 2.7), layout="constrained")
    for ax, (name, pictures) in zip(axes, rows.items(), strict=True):
        hopfield.plot.patterns(pictures[shown], ax=ax)
        ax.set_ylabel(name, rotation=0, ha="right", va="center")
    figure.savefig(options.out, dpi=110)
