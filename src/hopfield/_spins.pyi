from typing import Any

from numpy.random import Generator
from numpy.typing import NDArray

from hopfield._types import Spins, States

def recode(states: States, bipolar: bool) -> NDArray[Any]: ...
def flip_exactly(states: Spins, count: int, rng: Generator) -> None: ...
