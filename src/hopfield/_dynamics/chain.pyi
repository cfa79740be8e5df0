from hopfield._bits import Patterns
from hopfield._dynamics.walker import Walker
from hopfield._forms.form import Form
from hopfield._types import Bools, Floats, States

class Chain(Walker):
    sweeps: int
    def set_state(self, states: States) -> None: ...
    def follow(
        self,
        form: Form,
        scale: float,
        bias: Floats | None,
        field: Floats | None,
        clamp: Bools | None,
        precise: bool = False,
    ) -> None: ...
    def step(self, temperature: float) -> int: ...
    def run(
        self,
        sweeps: int,
        temperatures: Floats,
        every: int,
        patterns: Patterns,
        energy: Floats | None = None,
        overlaps: Floats | None = None,
        state: Bools | None = None,
    ) -> None: ...
