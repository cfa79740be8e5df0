"""What a learning rule must provide."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from enum import Enum
from typing import ClassVar

from hopfield._files.archive import Arrays, Saved
from hopfield._model.model import Model
from hopfield._model.terms import Terms
from hopfield._model.weights import Weights
from hopfield._patterns.bits import Patterns
from hopfield._patterns.overlaps import nearest
from hopfield._storage.packed import Packed
from hopfield._storage.storage import Storage
from hopfield._system.types import Floats, Indices, States


class Option(Enum):
    """What only some rules take, as a refusal names it."""

    DENSE = "dense storage"
    BINARY = "binary neurons"
    TERMS = "strengths, associations, fading or unlearning"
    CONNECTIONS = "connections"


class Rule(ABC):
    """Turns one model into the next. A rule holds its parameters, and nothing that it learns."""

    name: ClassVar[str]
    storage: ClassVar[str] = "dense"  # the name of the storage that training first gives
    neurons: ClassVar[str] = "bipolar"
    ties: ClassVar[str] = "off"
    options: ClassVar[tuple[Option, ...]] = (Option.DENSE,)

    @classmethod
    def named(cls) -> "Rule":
        """The rule that its name alone stands for."""
        return cls()

    def scale(self, inputs: float) -> float:
        """For neurons with so many inputs on average."""
        return 1.0

    def first_bias(self) -> float:
        return 0.0

    def own_overlaps(self, model: Model, plain: Floats, mean_spins: Callable[[], Floats]) -> Floats:
        """The rule's measure of recall, from the mean products of spins."""
        return plain

    def nearest(self, model: Model, states: States) -> Indices:
        """By that measure."""
        return nearest(model.patterns, states)

    def blank(self, size: int, dense: bool) -> Weights | Storage:
        """The storage before any training, which costs nothing at any size."""
        return Packed(Patterns.empty(size), "dense" if dense else self.storage)

    def cleared(self, model: Model) -> Model:
        return model.learnt(Patterns.empty(model.size), self.blank(model.size, model.dense))

    @abstractmethod
    def trained(self, model: Model, new: Patterns) -> Model:
        """The model after one or more further patterns."""

    def without(self, model: Model, indices: list[int]) -> Model:
        """The model had the patterns at these ascending indices never been trained."""
        rest, blank = model.patterns.without(indices), self.cleared(model)
        return self.trained(blank, rest) if len(rest) else blank

    def arrays(self, model: Model) -> Arrays:
        """What a file or a copy needs beyond the settings and the patterns."""
        return {}

    @classmethod
    def of_saved(cls, saved: Saved) -> "Rule":
        """The rule with the parameters that ``arrays`` wrote."""
        return cls()

    def restored(self, blank: Model, patterns: Patterns, saved: Saved) -> Model:
        """The inverse of ``arrays``. It checks what it takes, which may come from any file."""
        return self.trained(blank, patterns) if len(patterns) else blank


def trained_matrix(matrix: Floats, tolerance: float = 0, symmetric: bool | None = None) -> Weights:
    """For a rule that works out all of W itself. Takes the matrix over."""
    none = Patterns.empty(len(matrix))
    return Weights(Terms(none, none)).on_base(matrix, tolerance=tolerance, symmetric=symmetric)
