from numpy.random import Generator

from hopfield._types import Spins

UPDATES: tuple[str, ...]
DYNAMICS: tuple[str, ...]

class Walker:
    def __init__(self, size: int, update: str, dynamics: str, rng: Generator | None) -> None: ...
    @property
    def size(self) -> int: ...
    @property
    def rng(self) -> Generator: ...
    @property
    def spin_array(self) -> Spins: ...
