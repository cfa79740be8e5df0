import numpy as np
from numpy.random.bit_generator import ISeedSequence
from numpy.typing import NDArray

from hopfield._forms.form import Form
from hopfield._types import Bools, Floats, States

STATUSES: tuple[str, ...]

def settle(
    form: Form,
    cues: States,
    bias: Floats | None,
    scale: float,
    update: str,
    clamp: Bools | None,
    max_sweeps: int,
    seed: ISeedSequence | None,
) -> tuple[Bools, NDArray[np.int64], NDArray[np.int8]]: ...
