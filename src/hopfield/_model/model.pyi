from typing import Any

from hopfield._model.weights import Weights
from hopfield._patterns.bits import Patterns
from hopfield._rules.rule import Rule
from hopfield._storage.storage import Storage
from hopfield._system.types import Bools, Floats

TIES: dict[str, int]

class Model:
    rule: Rule
    patterns: Patterns
    weights: Weights | None
    rule_state: Any
    size: int
    dense: bool
    scale: float
    bias: Floats | None
    ties: str
    binary: bool
    storage_name: str
    tolerance: float
    nbytes: int
    def __init__(
        self,
        rule: Rule,
        blank: Weights | Storage,
        dense: bool,
        scale: float,
        ties: str,
        binary: bool,
    ) -> None: ...
    def learnt(
        self, patterns: Patterns, held: Weights | Storage, rule_state: Any = None
    ) -> Model: ...
    def on_weights(self, weights: Weights) -> Model: ...
    def with_bias(self, bias: Floats | None) -> Model: ...
    def stored(self) -> Storage: ...
    def matrix(self) -> Floats: ...
    def require_energy(self) -> None: ...
    def present(self, patterns: object) -> Bools: ...
    def fields(self, states: object) -> Floats: ...
    def energy(self, states: object, field: Floats | None = None) -> float | Floats: ...
    def stable(self) -> Bools: ...
