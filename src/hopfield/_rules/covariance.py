"""Hebb's rule for sparse patterns, centred on their activity."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hopfield._files.archive import Arrays, Saved
from hopfield._model.model import Model
from hopfield._patterns.overlaps import overlaps
from hopfield._rules.hebb import Hebb
from hopfield._rules.rule import Rule
from hopfield._system.checks import read_activity
from hopfield._system.tuning import VALUES_AT_ONCE
from hopfield._system.types import Floats, Indices, States
from hopfield.errors import HopfieldException


@dataclass(frozen=True)
class Covariance(Hebb):
    """For patterns of 0/1 with a share f active: W is the sum of ``outer(x - f, x - f)``.

    The diagonal is zero, the neurons are binary, the scale is ``1 / (N f (1 - f))`` and the bias
    starts at ``f - 0.5``. An overlap is 1 at a pattern with ``f N`` active, and 0 in silence.

    Parameters
    ----------
    activity : float
        f, at least 1e-12 and below 1.

    Raises
    ------
    HopfieldException
        For an activity out of range.

    References
    ----------
    Tsodyks and Feigel'man, "The enhanced storage capacity in neural networks with low activity
    level", Europhysics Letters 6, 1988.

    Examples
    --------
    >>> patterns = random_patterns(400, 2000, activity=0.05, rng=0)
    >>> net = HopfieldNetwork(2000, rule=rules.Covariance(0.05))
    >>> net.train(patterns)
    >>> cue = corrupt(patterns[0], 0.2, keep_activity=True, rng=1)
    >>> overlap(net.recall(cue).state, patterns[0])
    1.0
    """

    activity: float
    name = "covariance"
    neurons = "binary"
    gain = 0.25  # as x - f is half of the spin plus 1 - 2 f

    def __post_init__(self) -> None:
        activity = read_activity(self.activity)
        if activity < 1e-12:
            raise HopfieldException(f"An activity of {activity} is too small: the least is 1e-12")
        object.__setattr__(self, "activity", activity)
        object.__setattr__(self, "shift", 1 - 2 * activity)

    @classmethod
    def named(cls) -> Rule:
        raise HopfieldException(
            "This rule needs an activity, as in rule=hopfield.rules.Covariance(0.05)"
        )

    def scale(self, inputs: float) -> float:
        return 1 / (inputs * self.activity * (1 - self.activity))

    def first_bias(self) -> float:
        return self.activity - 0.5

    def own_overlaps(self, model: Model, plain: Floats, mean_spins: Callable[[], Floats]) -> Floats:
        pattern_means = overlaps(model.patterns, np.ones(model.size, np.bool_), model.size)
        centred = (plain + pattern_means) + self.shift * (mean_spins()[..., None] + 1)
        return centred / (4 * self.activity * (1 - self.activity))

    def nearest(self, model: Model, states: States) -> Indices:
        rows, at_once = np.atleast_2d(states), max(1, VALUES_AT_ONCE // 4 // len(model.patterns))
        result = np.empty(len(rows), np.int64)
        sizes = overlaps(model.patterns, np.ones(model.size, np.bool_))
        for top in range(0, len(rows), at_once):
            scores = overlaps(model.patterns, rows[top : top + at_once]) + sizes
            result[top : top + at_once] = scores.argmax(1)
        return result

    def arrays(self, model: Model) -> Arrays:
        return {**super().arrays(model), "activity": np.array(self.activity)}

    @classmethod
    def of_saved(cls, saved: Saved) -> Rule:
        return cls(saved.item("activity", "<f8"))
