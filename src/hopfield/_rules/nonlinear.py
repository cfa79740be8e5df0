"""Dense associative memories: the energy is a steep function of each pattern's overlap."""

import math
from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from hopfield._files.archive import Arrays, Saved
from hopfield._model.model import Model
from hopfield._patterns.bits import Patterns
from hopfield._rules.rule import Rule
from hopfield._storage.nonlinear.exponent import Exponent
from hopfield._storage.nonlinear.interaction import Interaction
from hopfield._storage.nonlinear.maximum import Maximum
from hopfield._storage.nonlinear.power import Power
from hopfield._storage.nonlinear.storage import Nonlinear
from hopfield._system.checks import integer, read_beta
from hopfield.errors import HopfieldException


class NonlinearRule(Rule):
    """Training only lists the patterns."""

    options = ()

    @abstractmethod
    def interaction(self, size: int) -> Interaction: ...

    def blank(self, size: int, dense: bool) -> Nonlinear:
        return Nonlinear(Patterns.empty(size), self.interaction(size))

    def trained(self, model: Model, new: Patterns) -> Model:
        return self.listing(model, model.patterns + new)

    def without(self, model: Model, indices: list[int]) -> Model:
        return self.listing(model, model.patterns.without(indices))

    def listing(self, model: Model, patterns: Patterns) -> Model:
        old = model.stored()
        assert isinstance(old, Nonlinear)
        return model.learnt(patterns, Nonlinear(patterns, old.interaction))


@dataclass(frozen=True)
class Polynomial(NonlinearRule):
    """The energy ``-sum(F(m)) / (n * N**(n - 1))``, with ``m = x @ s`` for each pattern x.

    Parameters
    ----------
    degree : int
        n, from 2 to 100. Degree 2 has Hebb's fields; each further one holds about N times more
        random patterns.
    rectified : bool
        Whether F(m) is ``max(m, 0)**n``, and not ``m**n``. Inverses are then never memories.

    Raises
    ------
    HopfieldException
        For a degree out of range, or a ``rectified`` that is neither True nor False.

    References
    ----------
    Krotov and Hopfield, "Dense associative memory for pattern recognition", NeurIPS 2016.

    Examples
    --------
    >>> net = HopfieldNetwork(3, rule=rules.Polynomial(3))
    >>> net.train([[0, 0, 0], [0, 1, 1], [1, 0, 1], [1, 1, 0]])  # the truth table of XOR
    >>> net.recall([1, 0, 0], clamp=[1, 1, 0]).state
    array([ True, False,  True])
    """

    degree: int
    rectified: bool = False
    name = "polynomial"

    def __post_init__(self) -> None:
        object.__setattr__(self, "degree", integer("degree", self.degree, 2, 100))
        if self.rectified not in (False, True):
            raise HopfieldException(f"rectified must be True or False, not {self.rectified!r}")

    @classmethod
    def named(cls) -> Rule:
        raise HopfieldException("This rule needs a degree, as in rule=hopfield.rules.Polynomial(3)")

    def interaction(self, size: int) -> Interaction:
        return Power(size, self.degree, self.rectified)

    def arrays(self, model: Model) -> Arrays:
        degree, rectified = np.array(self.degree, np.int64), np.array(self.rectified, np.bool_)
        return {"degree": degree, "rectified": rectified}

    @classmethod
    def of_saved(cls, saved: Saved) -> Rule:
        return cls(saved.item("degree", "<i8"), saved.item("rectified", "|b1"))


@dataclass(frozen=True)
class Exponential(NonlinearRule):
    """The energy ``-log(sum(exp(beta * m))) / beta``, with ``m = x @ s`` for each pattern x.

    By default a neuron at a tie keeps its value.

    Parameters
    ----------
    beta : float
        At infinity, which ``rule="exponential"`` also gives, the energy is ``-max(m)`` and every
        pattern is a fixed point. A finite one blends the patterns near a cue.

    Raises
    ------
    HopfieldException
        Unless ``beta`` is above zero.

    References
    ----------
    Demircigil, Heusel, Löwe, Upgang and Vermet, "On a model of associative memory with huge
    storage capacity", Journal of Statistical Physics 168, 2017.

    Examples
    --------
    >>> patterns = random_patterns(100_000, 64, rng=0)
    >>> net = HopfieldNetwork(64, rule=rules.Exponential())
    >>> net.train(patterns)
    >>> overlap(net.recall(corrupt(patterns[7], 0.1, rng=1)).state, patterns[7])
    1.0
    """

    beta: float = math.inf
    name = "exponential"
    ties = "keep"  # two patterns that differ in one neuron pull on it equally

    def __post_init__(self) -> None:
        object.__setattr__(self, "beta", read_beta(self.beta))

    def interaction(self, size: int) -> Interaction:
        return Exponent(size, self.beta) if self.beta < math.inf else Maximum(size)

    def arrays(self, model: Model) -> Arrays:
        return {"beta": np.array(self.beta)} if self.beta < math.inf else {}

    @classmethod
    def of_saved(cls, saved: Saved) -> Rule:
        return cls(saved.item("beta", "<f8")) if saved.has("beta") else cls()
