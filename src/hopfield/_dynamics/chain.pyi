from collections.abc import Callable
from typing import Any

from numpy.random.bit_generator import ISeedSequence

from hopfield._dynamics.recorder import Recorder
from hopfield._model.model import Model
from hopfield._system.types import Bools, Floats, States

class Chain:
    temperature: Any
    field: Floats | None
    mask: Bools | None
    def __init__(self, size: int, update: str, dynamics: str, seed: ISeedSequence) -> None: ...
    @property
    def sweeps(self) -> int: ...
    def set_state(self, states: States) -> None: ...
    def get_state(self) -> Bools: ...
    def checkpoint(self) -> tuple[tuple[Any, ...], tuple[Any, Floats | None, Bools | None]]: ...
    def restore(self, snapshot: tuple[Any, ...]) -> None: ...
    def energy(self, model: Model) -> Any: ...
    def step(self, model: Model) -> Any: ...
    def run(
        self,
        model: Model,
        sweeps: int,
        temperatures: Floats,
        recorder: Recorder,
        report: Callable[[int], object] | None,
    ) -> int: ...
