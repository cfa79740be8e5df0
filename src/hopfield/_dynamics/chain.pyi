from typing import Any, TypeAlias

from hopfield._bits import Patterns
from hopfield._dynamics.walker import Walker
from hopfield._forms.form import Form
from hopfield._types import Bools, Floats, Spins, States

_Snapshot: TypeAlias = tuple[Spins, int, dict[str, Any]]

class Chain(Walker):
    temperature: float
    field: Floats | None
    mask: Bools | None
    @property
    def sweeps(self) -> int: ...
    def set_state(self, states: States) -> None: ...
    def get_spins(self) -> Spins: ...
    def snapshot(self) -> _Snapshot: ...
    def restore(self, snapshot: _Snapshot) -> None: ...
    def step(self, form: Form, scale: float, bias: Floats | None) -> int: ...
    def run(
        self,
        form: Form,
        scale: float,
        bias: Floats | None,
        patterns: Patterns,
        sweeps: int,
        temperatures: Floats,
        every: int,
        energy: Floats | None,
        overlaps: Floats | None,
        state: Bools | None,
    ) -> int: ...
