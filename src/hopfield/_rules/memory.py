"""What every rule has in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, TypeAlias

from numpy.typing import NDArray

from hopfield._bits import Patterns
from hopfield._forms.form import Form
from hopfield._forms.packed import Packed
from hopfield._types import Bools, Floats
from hopfield.errors import HopfieldException

Arrays: TypeAlias = Mapping[str, NDArray[Any]]


class Memory(ABC):
    """Everything a network has learnt, frozen.

    Training builds a new memory and the network swaps it in. So a reader needs no lock, and an
    error or Ctrl-C halfway through leaves the old memory as it was.
    """

    rule: ClassVar[str]
    native_storage: ClassVar[str]  # the name of the form that the first training gives

    def __init__(self, patterns: Patterns, dense: bool, form: Form | None = None) -> None:
        """``dense`` is whether the user asked for dense storage. No form means zero weights."""
        self.patterns = patterns
        self.dense = dense
        self._form = Packed(patterns[:0]) if form is None else form
        self.present: Callable[[object, Floats | None], Bools] = self._form.present

    @property
    def form(self) -> Form:
        return self._form

    def symmetric_form(self) -> Form:
        form = self.form
        if not form.symmetric:
            raise HopfieldException(
                "Asymmetric weights have no energy: symmetrise them, as in (W + W.T) / 2"
            )
        return form

    @property
    def storage(self) -> str:
        if isinstance(self._form, Packed):
            return "dense" if self.dense else self.native_storage
        return self._form.name

    @property
    def nbytes(self) -> int:
        return self._form.nbytes + (0 if isinstance(self._form, Packed) else self.patterns.nbytes)

    def cleared(self) -> "Memory":
        return type(self)(Patterns.empty(self.patterns.size), self.dense)

    @abstractmethod
    def trained(self, new: Patterns) -> "Memory":
        """This memory after one or more further patterns."""

    def without(self, indices: list[int]) -> "Memory":
        """This memory had the patterns at these ascending indices never been trained."""
        rest = self.patterns.without(indices)
        return self.cleared().trained(rest) if len(rest) else self.cleared()

    @abstractmethod
    def arrays(self) -> Arrays:
        """What a copy or a file needs beyond the patterns."""

    @classmethod
    @abstractmethod
    def restored(cls, patterns: Patterns, dense: bool, arrays: Arrays) -> "Memory":
        """The inverse of ``arrays``, which it takes over."""
