"""Notices patterns that are too alike for Hebb's rule, which would lose them in silence."""

from __future__ import annotations

import math
import warnings

from hopfield._model.model import Model
from hopfield._patterns.bits import Patterns
from hopfield._patterns.overlaps import squared_overlaps
from hopfield._rules.hebb import weights_of
from hopfield._system.current import Current

FIRST = 32  # so many patterns are looked at
LOG_ODDS = 16  # against random patterns seeming alike: about ten million to one, at the least
ADVICE = (
    "These patterns are too alike for Hebb's rule, and some are not fixed points. Use "
    'rule="exponential"; for a weight matrix, rule="projection"; or, if few neurons are active, '
    "rule=hopfield.rules.Covariance(activity)."
)


class Lookout:
    """Warns once for a network. It looks when the network recalls, so training pays nothing."""

    def __init__(self, current: Current[Model]) -> None:
        self.current, self.retired = current, current.get().rule.name != "hebb"
        self.restart()

    def restart(self) -> None:
        self.seen = 1
        self.on_duty = self.due = not self.retired  # a change makes a look due while on duty

    def look(self) -> None:
        count = min(len(self.current.get().patterns), FIRST)
        self.on_duty, self.due = count < FIRST and not self.retired, False
        if count > self.seen:
            self.seen = count
            if self.current.read(loses_alike_patterns) and not self.retired:
                self.retired, self.on_duty = True, False
                warnings.warn(ADVICE, UserWarning, stacklevel=3)


def loses_alike_patterns(model: Model) -> bool:
    patterns, weights = model.patterns[:FIRST], weights_of(model)
    # Associated cues are meant to move, and absorbed patterns were not trained by this rule.
    if len(patterns) < 2 or weights.terms.targets is not weights.terms.cues or weights.absorbed:
        return False
    if not too_alike(patterns):
        return False
    states = patterns.to_bools()
    return bool((model.present(states) != states).any())


def too_alike(patterns: Patterns) -> bool:
    """By Chernoff bounds, which hold at any size. Repeats and inverses do not count.

    Over N, a random pattern's mean squared overlap with any earlier ones has lighter tails than a
    squared Gaussian. So the sum of those means has lighter ones than chi-squared.
    """
    (total, largest), size, count = squared_overlaps(patterns), patterns.size, len(patterns)
    ratio = max(1, total / size / (count - 1))
    all_alike = (count - 1) * (ratio - 1 - math.log(ratio)) / 2
    two_alike = largest / size / 2 - math.log(count * (count - 1))
    return bool(max(all_alike, two_alike) > LOG_ODDS)
