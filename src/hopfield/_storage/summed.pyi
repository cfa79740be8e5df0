from collections.abc import Callable

from hopfield._patterns.bits import Patterns
from hopfield._storage.dense import Dense
from hopfield._storage.storage import Storage
from hopfield._system.types import Floats

class Stage:
    @property
    def dense(self) -> Dense: ...
    @property
    def count(self) -> int: ...

class Summed(Storage):
    def __init__(
        self, patterns: Patterns, base: Dense, count: int, plain: bool = False
    ) -> None: ...
    @property
    def base(self) -> Stage: ...
    @property
    def total(self) -> Dense | None: ...
    def extended(self, patterns: Patterns) -> Summed: ...
    def without(
        self,
        indices: list[int],
        rest: Patterns,
        mend: Callable[[Floats, Floats, list[int]], None] | None = None,
    ) -> Summed: ...
