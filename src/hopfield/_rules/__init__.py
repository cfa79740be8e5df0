"""The learning rules. Each is a kind of ``Memory``: patterns, and the couplings made from them."""

from hopfield._rules.hebb import Hebb
from hopfield._rules.memory import Memory
from hopfield._rules.perceptron import Perceptron
from hopfield._rules.projection import Projection
from hopfield._rules.storkey import Storkey

RULES: dict[str, type[Memory]] = {
    kind.rule: kind for kind in (Hebb, Storkey, Projection, Perceptron)
}
