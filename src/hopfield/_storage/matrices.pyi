from hopfield._bits import Patterns
from hopfield._types import Floats

def accumulate(
    old: Floats | None, patterns: Patterns, sign: int = 1, base: Floats | None = None
) -> Floats: ...
