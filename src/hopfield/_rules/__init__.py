"""The learning rules, one a file. A new one is listed here, and nowhere else."""

from hopfield._model.model import TIES, Model
from hopfield._rules.covariance import Covariance
from hopfield._rules.hebb import Hebb
from hopfield._rules.nonlinear import Exponential, Polynomial
from hopfield._rules.perceptron import Perceptron
from hopfield._rules.projection import Projection
from hopfield._rules.rule import Option, Rule
from hopfield._rules.storkey import Storkey
from hopfield._system.checks import option
from hopfield.errors import HopfieldException

BY_NAME: dict[str, type[Rule]] = {
    kind.name: kind
    for kind in (Hebb, Storkey, Projection, Perceptron, Polynomial, Exponential, Covariance)
}


def read_rule(rule: object) -> Rule:
    if isinstance(rule, Rule):
        return rule
    if isinstance(rule, type) and issubclass(rule, Rule):
        raise HopfieldException(f"rule must be an object, as in {rule.__name__}(...), not a class")
    return BY_NAME[option("rule", rule, BY_NAME)].named()


def require_option(rule: Rule, wanted: Option) -> None:
    if wanted not in rule.options:
        takers = ", ".join(repr(name) for name, kind in BY_NAME.items() if wanted in kind.options)
        raise HopfieldException(
            f"The {rule.name} rule can't have {wanted.value}: that is for {takers}"
        )


def new_model(
    rule: Rule,
    size: int,
    storage: str,
    ties: str | None,
    neurons: str | None,
    scale: float | None = None,
) -> Model:
    """An untrained model, from a user's or a file's settings."""
    dense = option("storage", storage, ("auto", "dense")) == "dense"
    neurons = rule.neurons if neurons is None else option("neurons", neurons, ("bipolar", "binary"))
    if dense:
        require_option(rule, Option.DENSE)
    if neurons == "binary":
        require_option(rule, Option.BINARY)
    scale = rule.scale(size) if scale is None else scale
    ties = rule.ties if ties is None else option("ties", ties, TIES)
    return Model(rule, rule.blank(size, dense), dense, scale, ties, neurons == "binary")
