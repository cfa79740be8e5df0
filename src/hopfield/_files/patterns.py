"""Patterns among saved arrays."""

from hopfield._bits import Patterns
from hopfield._files.archive import Saved, require


def take_patterns(saved: Saved, name: str, size: int, count: int | None = None) -> Patterns:
    octets = saved.take(name, "|u1", count, -(-size // 8))
    spare_bits = octets[:, -1] >> (size - 1) % 8 > 1
    require(not spare_bits.any(), f"{name!r} has more neurons than 'size'")
    return Patterns.empty(size).holding(octets)
