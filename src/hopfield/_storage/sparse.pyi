from hopfield._storage.storage import Storage
from hopfield._storage.wiring import Wiring
from hopfield._system.types import Floats

class Sparse(Storage):
    wiring: Wiring
    weights: Floats
    def __init__(self, wiring: Wiring, weights: Floats, tolerance: float = 0) -> None: ...
    def is_finite(self) -> bool: ...
