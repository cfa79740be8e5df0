from numpy.random.bit_generator import ISeedSequence

from hopfield._dynamics.chain import Chain
from hopfield._system.types import Floats

class Ensemble(Chain):  # not a subclass, but it has the same methods
    def __init__(
        self,
        size: int,
        replicas: int,
        update: str,
        dynamics: str,
        exchange: bool,
        seed: ISeedSequence,
    ) -> None: ...
    @property
    def exchange_rate(self) -> Floats: ...
