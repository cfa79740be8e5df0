"""What every model saves alike: the format's version, and patterns."""

from hopfield._files.archive import Saved, require
from hopfield._patterns.bits import Patterns

VERSION = 3


def read_version(saved: Saved) -> int:
    require(saved.has("hopfield_version"), "it is an archive, but not a hopfield file")
    version: int = saved.item("hopfield_version", "<i")
    require(version >= 1, f"its format version {version} does not exist")
    require(version <= VERSION, f"its format version {version} is newer: upgrade hopfield")
    return version


def take_patterns(saved: Saved, name: str, size: int, count: int | None = None) -> Patterns:
    octets = saved.take(name, "|u1", count, -(-size // 8))
    spare_bits = octets[:, -1] >> (size - 1) % 8 > 1
    require(not spare_bits.any(), f"{name!r} has more neurons than 'size'")
    return Patterns.empty(size).holding(octets)
