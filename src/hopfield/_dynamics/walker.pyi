from numpy.random.bit_generator import ISeedSequence

from hopfield._types import Seed

UPDATES: tuple[str, ...]
DYNAMICS: tuple[str, ...]

def draw_seed(rng: Seed) -> ISeedSequence: ...
