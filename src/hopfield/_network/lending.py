"""Hands out a network's ``Matrix``, and holds its memory no longer than is useful."""

from __future__ import annotations

import weakref

from hopfield._model.model import Model
from hopfield._network.editing import Loan
from hopfield._system.current import Current
from hopfield.matrix import Matrix


class Garbage:
    """Lives until the cycle collector next runs."""

    def __init__(self) -> None:
        self.cycle = self


class Lender:
    """A matrix that is dropped is freed at once.

    If it is then asked for again, as by a loop of ``getMatrix().get``, it is kept until the next
    collection or change.
    """

    def __init__(self, current: Current[Model]) -> None:
        self.current = current
        self.loans: weakref.WeakSet[Loan] | None = None  # outdated ones too
        self.loan: weakref.ref[Loan] | None = None
        self.matrix: weakref.ref[Matrix] | None = None
        self.kept: weakref.WeakKeyDictionary[Garbage, Loan] | None = None

    def lend(self, model: Model) -> Matrix:
        loan = self.loan() if self.loan else None
        if loan is None or not loan.shows(model):
            asked_again = loan is None and self.loan is not None
            self.loans = weakref.WeakSet() if self.loans is None else self.loans
            loan = Loan(model, self.current, self.loans)
            self.kept = weakref.WeakKeyDictionary({Garbage(): loan}) if asked_again else None
            self.loan, self.matrix = weakref.ref(loan), None
        matrix = self.matrix() if self.matrix else None
        if matrix is None:
            matrix = Matrix._of(loan)
            self.matrix = weakref.ref(matrix)
        return matrix

    def release(self, model: Model) -> None:
        """After a change, unless the new weights have been lent already."""
        loan = self.loan() if self.loan else None
        if loan is None or not loan.shows(model):
            self.loan = self.kept = None
