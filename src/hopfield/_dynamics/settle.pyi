import numpy as np
from numpy.random.bit_generator import ISeedSequence
from numpy.typing import NDArray

from hopfield._model.model import Model
from hopfield._system.types import Bools, States

STATUSES: tuple[str, ...]

def settle(
    model: Model,
    cues: States,
    known: Bools | None,
    update: str,
    clamp: Bools | None,
    max_sweeps: int,
    seed: ISeedSequence | None,
) -> tuple[Bools, NDArray[np.int64], NDArray[np.int8]]: ...
