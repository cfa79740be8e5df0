from hopfield._storage.nonlinear.interaction import Interaction

class Maximum(Interaction):
    def __init__(self, size: int) -> None: ...
