from numpy.random.bit_generator import ISeedSequence

from hopfield._system.types import Seed

UPDATES: tuple[str, ...]
DYNAMICS: tuple[str, ...]

def draw_seed(rng: Seed) -> ISeedSequence: ...
