from hopfield._continuous.exemplars import Exemplars
from hopfield._system.types import Floats

class Screen:
    centre: Floats
    unit: float

def screen_of(exemplars: Exemplars) -> Screen: ...
