"""A network's weights on loan to a ``Matrix``, and the edits that come back through it."""

from __future__ import annotations

import weakref
from collections.abc import Callable

from hopfield._model.choice import plan_edit, rounding_of
from hopfield._model.model import Model
from hopfield._rules.hebb import Hebb, weights_of
from hopfield._system.arrays import copy_matrix
from hopfield._system.checks import real_number
from hopfield._system.current import Current
from hopfield._system.types import Floats
from hopfield.errors import MatrixError


def edited_value(old: float, amount: float, overwrite: bool) -> float:
    return amount if overwrite else real_number("The sum", old + amount, MatrixError)


class Loan:
    """The weights as a read-only buffer. Every array on that buffer keeps the loan alive.

    A dense storage lends its own matrix, so that reading is free and an edit is O(N). An outdated
    loan's values must stay as they are, so no later one writes to its array.
    """

    def __init__(self, model: Model, current: Current[Model], loans: weakref.WeakSet[Loan]) -> None:
        self.current, self.loans, matrix = current, loans, model.matrix()
        self.weights = copy_matrix(matrix) if self.is_lent(matrix) else matrix
        self.show(model)
        loans.add(self)
        interface = self.weights.__array_interface__
        self.__array_interface__ = {**interface, "data": (interface["data"][0], True)}

    def is_lent(self, array: Floats | None) -> bool:
        return any(loan.weights is array for loan in self.loans if loan is not self)

    def show(self, model: Model) -> None:
        self.tolerance = model.tolerance if model.weights is None else rounding_of(model.weights)
        # Any change but the bias replaces one of these. The weights are not kept alive.
        self.patterns, self.content = model.patterns, model.weights and weakref.ref(model.weights)

    def shows(self, model: Model) -> bool:
        return model.patterns is self.patterns and model.weights is (
            self.content and self.content()
        )

    def edit(self, entry: tuple[int, int], amount: float, overwrite: bool) -> None:
        def plan(model: Model) -> Callable[[], Model]:
            self.require_current(model)
            if not isinstance(model.rule, Hebb):
                raise MatrixError(
                    f"The {model.rule.name} rule's weights can't be edited: "
                    "use net.with_weights(net.getMatrix())"
                )
            edited_value(self.weights.item(entry), amount, overwrite)
            old = weights_of(model)
            weights, finish = plan_edit(
                old, self.weights, *entry, amount, overwrite, self.is_lent(old.base)
            )
            return self.writer(model.on_weights(weights), finish)

        self.current.rewrite(plan)

    def clear(self) -> None:
        def plan(model: Model) -> Callable[[], Model]:
            self.require_current(model)
            return self.writer(model.rule.cleared(model), lambda: self.weights.fill(0))

        self.current.rewrite(plan)

    def writer(self, model: Model, finish: Callable[[], None]) -> Callable[[], Model]:
        def write() -> Model:
            finish()
            self.show(model)
            return model

        return write

    def require_current(self, model: Model) -> None:
        if not self.shows(model):
            raise MatrixError(
                "This matrix is outdated, as the network has changed: call getMatrix() again"
            )
