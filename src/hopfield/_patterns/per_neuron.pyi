from typing import Any

from numpy.typing import NDArray

from hopfield._system.types import Bools, Floats

def read_mask(
    name: str, value: object, size: int, count: int = 1, like: tuple[int, ...] = ()
) -> Bools | None: ...
def read_partial(
    cues: object, known: object, size: int
) -> tuple[NDArray[Any], NDArray[Any], Bools]: ...
def read_vector(name: str, value: object, size: int, count: int = 1) -> Floats | None: ...
