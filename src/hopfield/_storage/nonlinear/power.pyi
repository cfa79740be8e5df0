from hopfield._storage.nonlinear.interaction import Interaction

class Power(Interaction):
    def __init__(self, size: int, degree: int, rectified: bool) -> None: ...
