from typing import Any, TypeAlias

from numpy.random.bit_generator import ISeedSequence

from hopfield._model import Model
from hopfield._types import Bools, Floats, Spins, States

_Snapshot: TypeAlias = tuple[Spins, int, dict[str, Any]]

class Chain:
    temperature: float
    field: Floats | None
    mask: Bools | None
    def __init__(self, size: int, update: str, dynamics: str, seed: ISeedSequence) -> None: ...
    @property
    def sweeps(self) -> int: ...
    def set_state(self, states: States) -> None: ...
    def get_state(self) -> Bools: ...
    def checkpoint(self) -> tuple[_Snapshot, tuple[float, Floats | None, Bools | None]]: ...
    def restore(self, snapshot: _Snapshot) -> None: ...
    def step(self, model: Model) -> int: ...
    def run(
        self,
        model: Model,
        sweeps: int,
        temperatures: Floats,
        every: int,
        energy: Floats | None,
        overlaps: Floats | None,
        state: Bools | None,
    ) -> int: ...
