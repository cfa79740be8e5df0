from hopfield._types import Seed

UPDATES: tuple[str, ...]
DYNAMICS: tuple[str, ...]

def draw_seed(rng: Seed) -> int: ...

class Walker:
    def __init__(self, size: int, update: str, dynamics: str, seed: int | None) -> None: ...
