from typing import Any

from hopfield._patterns.bits import Patterns
from hopfield._rules.rule import Rule
from hopfield._storage.storage import Storage
from hopfield._system.types import Bools, Floats, States

TIES: dict[str, int]

class Model:
    rule: Rule
    patterns: Patterns
    storage: Storage
    rule_state: Any
    size: int
    dense: bool
    scale: float
    bias: Floats | None
    ties: str
    binary: bool
    def __init__(
        self, rule: Rule, storage: Storage, dense: bool, scale: float, ties: str, binary: bool
    ) -> None: ...
    def learnt(
        self, rule: Rule, patterns: Patterns, storage: Storage, rule_state: Any = None
    ) -> Model: ...
    def with_bias(self, bias: Floats | None) -> Model: ...
    def require_energy(self) -> None: ...
    def present(self, patterns: object) -> Bools: ...
    def fields(self, states: object) -> Floats: ...
    def energy(self, states: object, field: Floats | None = None) -> float | Floats: ...
    def completed(self, states: States, known: Bools) -> Bools: ...
    def stable(self) -> Bools: ...
