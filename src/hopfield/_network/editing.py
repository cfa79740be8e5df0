"""A network's weights on loan to a ``Matrix``, and the edits that come back through it."""

from __future__ import annotations

from collections.abc import Callable

from hopfield._model.model import Model
from hopfield._rules.given import Given
from hopfield._rules.hebb import Hebb
from hopfield._rules.outer import Outer
from hopfield._rules.wired import Wired
from hopfield._system.current import Current
from hopfield.errors import MatrixError


class Loan:
    """The weights as a read-only buffer. Every array on that buffer keeps the loan alive.

    A dense storage lends its own matrix, so that reading is free and an edit is O(N).
    """

    def __init__(self, model: Model, current: Current[Model]) -> None:
        self.current, self.weights = current, model.storage.matrix()
        self.tolerance = model.storage.tolerance
        self.patterns = model.patterns  # which training, forgetting and clearing all replace
        interface = self.weights.__array_interface__
        self.__array_interface__ = {**interface, "data": (interface["data"][0], True)}

    def shows(self, model: Model) -> bool:
        return model.patterns is self.patterns

    def edit(self, entry: tuple[int, int], new_value: Callable[[], float], overwrite: bool) -> None:
        def plan(model: Model) -> Callable[[], Model]:
            self.require_current(model)
            if not isinstance(model.rule, Hebb):
                raise MatrixError(
                    f"The {model.rule.name} rule's weights can't be edited: "
                    "use HopfieldNetwork.from_weights(net.getMatrix())"
                )
            value = new_value()
            rule = model.rule if isinstance(model.rule, Wired | Outer) else Given()
            return lambda: rule.edited(model, self.weights, entry, value, overwrite)

        self.current.rewrite(plan)

    def clear(self) -> None:
        def plan(model: Model) -> Callable[[], Model]:
            self.require_current(model)
            cleared = model.rule.cleared(model)

            def write() -> Model:
                self.weights.fill(0)
                self.patterns, self.tolerance = cleared.patterns, 0
                return cleared

            return write

        self.current.rewrite(plan)

    def require_current(self, model: Model) -> None:
        if not self.shows(model):
            raise MatrixError(
                "This matrix is outdated, as the network has changed: call getMatrix() again"
            )
