from collections.abc import Callable

from hopfield._model.terms import Terms
from hopfield._model.weights import Weights
from hopfield._patterns.bits import Patterns
from hopfield._system.types import Floats

def values_of(weights: Weights, dense: bool) -> Floats: ...
def products_of(weights: Weights, terms: Terms) -> Floats: ...
def unlearnt(weights: Weights, cues: Patterns, strengths: float | Floats) -> Weights: ...
def plan_edit(
    weights: Weights,
    matrix: Floats,
    row: int,
    column: int,
    amount: float,
    overwrite: bool,
    base_is_lent: bool,
) -> tuple[Weights, Callable[[], None]]: ...
def rounding_of(weights: Weights) -> float: ...
