from collections.abc import Collection

from hopfield._model.model import Model
from hopfield._system.types import Bools, Floats

RECORDS: tuple[str, ...]

class Recorder:
    energy: Floats | None
    overlaps: Floats | None
    state: Bools | None
    magnetization: Floats | None
    def __init__(
        self,
        model: Model,
        names: Collection[str],
        sweeps: int,
        every: int,
        replicas: tuple[int, ...],
        shape: tuple[int, ...],
    ) -> None: ...
