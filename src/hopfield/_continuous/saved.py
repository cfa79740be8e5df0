"""A continuous memory's model as named arrays, and back."""

import math

import numpy as np

from hopfield._continuous.exemplars import Exemplars
from hopfield._continuous.model import ContinuousModel
from hopfield._files.archive import Arrays, Saved, require
from hopfield._files.common import VERSION, read_version
from hopfield._system.checks import network_size, option, positive_number
from hopfield.errors import HopfieldException


def to_arrays(model: ContinuousModel) -> Arrays:
    return {
        "hopfield_version": np.array(VERSION, np.int64),
        "size": np.array(model.exemplars.size, np.int64),
        "similarity": np.array("euclidean" if model.euclidean else "dot"),
        "patterns": model.exemplars.array(),
        **({"beta": np.array(model.beta)} if model.beta < math.inf else {}),
    }


def to_model(saved: Saved) -> ContinuousModel:
    read_version(saved)
    require(saved.has("similarity"), "it holds a HopfieldNetwork: use that class's load")
    size = network_size(saved.item("size", "<i8"))
    similarity = option("similarity", saved.item("similarity", "<U"), ("euclidean", "dot"))
    beta = positive_number("beta", saved.item("beta", "<f8")) if saved.has("beta") else math.inf
    patterns = saved.take("patterns", "<f", None, size)
    require(patterns.itemsize in (4, 8), "'patterns' has the wrong dtype")
    exemplars = Exemplars(size, patterns.dtype).read(patterns, HopfieldException)
    return ContinuousModel(exemplars, beta, similarity == "euclidean")
