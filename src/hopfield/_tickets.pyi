from hopfield._types import Seed
from hopfield.network import HopfieldNetwork

SYMBOLS: dict[str, int]

def issue(network: HopfieldNetwork, dynamics: str, update: str, rng: Seed) -> int: ...
def revoke(ticket: int) -> None: ...
