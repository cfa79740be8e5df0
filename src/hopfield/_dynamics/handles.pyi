from hopfield._system.types import Seed
from hopfield.network import HopfieldNetwork

SYMBOLS: dict[str, int]

def issue(network: HopfieldNetwork, dynamics: str, update: str, rng: Seed) -> int: ...
def revoke(handle: int) -> None: ...
