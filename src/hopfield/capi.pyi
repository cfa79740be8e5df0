# This module has no public Python names: see capi.pxd.

from hopfield._types import Seed
from hopfield.network import HopfieldNetwork

_FAULTS: tuple[str, ...]
_NO_MEMORY: int
_SYMBOLS: dict[str, int]

def _issue(network: HopfieldNetwork, dynamics: str, update: str, rng: Seed) -> int: ...
def _revoke(ticket: int) -> None: ...
