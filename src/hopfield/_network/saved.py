"""A network's model as named arrays, and back. Each rule adds its own."""

import numpy as np

from hopfield._files.archive import Arrays, Saved, require
from hopfield._files.common import VERSION, read_version, take_patterns
from hopfield._model.model import Model
from hopfield._patterns.per_neuron import read_vector
from hopfield._rules import BY_NAME, new_model
from hopfield._system.checks import network_size, option, positive_number


def to_arrays(model: Model) -> Arrays:
    return {
        "hopfield_version": np.array(VERSION, np.int64),
        "size": np.array(model.size, np.int64),
        "rule": np.array(model.rule.name),
        "storage": np.array("dense" if model.dense else "auto"),
        "scale": np.array(model.scale),
        "ties": np.array(model.ties),
        "neurons": np.array("binary" if model.binary else "bipolar"),
        "patterns": model.patterns.to_bytes(),
        **({} if model.bias is None else {"bias": model.bias}),
        **model.rule.arrays(model),
    }


def to_model(saved: Saved) -> Model:
    require(not saved.has("similarity"), "it holds a ContinuousMemory: use that class's load")
    ties, neurons = "off", "bipolar"  # all that version 1 had
    if read_version(saved) > 1:
        ties, neurons = saved.item("ties", "<U"), saved.item("neurons", "<U")
    size = network_size(saved.item("size", "<i8"))
    name = option("rule", saved.item("rule", "<U"), BY_NAME)
    rule = BY_NAME[name].of_saved(saved)
    scale = positive_number("scale", saved.item("scale", "<f8"))
    blank = new_model(rule, size, saved.item("storage", "<U"), ties, neurons, scale)
    if saved.has("bias"):
        blank = blank.with_bias(read_vector("bias", saved.take("bias", "<f8", size), size))
    return rule.restored(blank, take_patterns(saved, "patterns", size), saved)
