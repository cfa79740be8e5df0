"""Fast, exact Hopfield associative memory.

``HopfieldNetwork`` stores patterns of bits, and ``ContinuousMemory`` real ones. ``Simulation`` runs
a network at a temperature. ``rules`` has the learning rules with parameters, ``experiments``
measures retrieval, and ``plot`` draws the results.

Every example assumes ``import numpy as np`` and ``from hopfield import *``. A size or a count that
is not an integer raises ``TypeError``, and ``rng`` takes what ``numpy.random.default_rng`` does.
"""

from hopfield import experiments, plot, rules
from hopfield._system.threads import get_num_threads, set_num_threads
from hopfield.config import __version__, show_config
from hopfield.continuous import ContinuousMemory
from hopfield.errors import HopfieldException, MatrixError, NeuralNetworkError
from hopfield.matrix import Matrix
from hopfield.network import HopfieldNetwork
from hopfield.patterns import corrupt, overlap, random_patterns, to_bipolar, to_bool
from hopfield.recall import Recall
from hopfield.simulation import Simulation, Trace

__all__ = [
    "ContinuousMemory",
    "HopfieldException",
    "HopfieldNetwork",
    "Matrix",
    "MatrixError",
    "NeuralNetworkError",
    "Recall",
    "Simulation",
    "Trace",
    "__version__",
    "corrupt",
    "experiments",
    "get_num_threads",
    "overlap",
    "plot",
    "random_patterns",
    "rules",
    "set_num_threads",
    "show_config",
    "to_bipolar",
    "to_bool",
]
