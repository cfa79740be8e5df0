"""The learning rules that have parameters. Pass one as ``HopfieldNetwork(size, rule=...)``."""

from hopfield._rules.covariance import Covariance
from hopfield._rules.nonlinear import Exponential, Polynomial

__all__ = ["Covariance", "Exponential", "Polynomial"]
