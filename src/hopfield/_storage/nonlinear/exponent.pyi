from hopfield._storage.nonlinear.interaction import Interaction

class Exponent(Interaction):
    def __init__(self, size: int, beta: float) -> None: ...
