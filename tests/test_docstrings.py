"""What ``help()`` shows of the public API."""

import doctest
import inspect
from typing import get_args

import numpy as np
import pytest

import hopfield
from hopfield import network, simulation
from hopfield._dynamics.recorder import RECORDS
from hopfield._dynamics.settle import STATUSES
from hopfield._dynamics.walker import DYNAMICS, UPDATES
from hopfield._model.model import TIES
from hopfield._rules import BY_NAME
from hopfield._system import types as _types

EXPORTS = {name: getattr(hopfield, name) for name in hopfield.__all__}


def public():
    for name, value in EXPORTS.items():
        yield name, value
        if inspect.ismodule(value):  # and no deeper: a rule's methods are for the network alone
            members = value.__all__
        elif inspect.isclass(value):
            members = [member for member in vars(value) if not member.startswith("_")]
        else:
            continue
        for member in members:
            yield f"{name}.{member}", getattr(value, member)


CALLABLES = {name: value for name, value in public() if callable(value)}
PROPERTIES = {name: value for name, value in public() if isinstance(value, property)}


@pytest.mark.parametrize("name", CALLABLES)
def test_a_callable_has_an_example_that_runs_as_it_stands(name, tmp_path, monkeypatch, request):
    if name.startswith("plot."):
        pyplot = pytest.importorskip("matplotlib.pyplot")
        request.addfinalizer(lambda: pyplot.close("all"))
    if name.endswith(".to_sparse"):
        pytest.importorskip("scipy")
    monkeypatch.chdir(tmp_path)
    text = CALLABLES[name].__doc__ or ""
    test = doctest.DocTestParser().get_doctest(text, {"np": np, **EXPORTS}, name, None, 0)
    assert test.examples, f"{name} has no example"
    report = []
    failed, _ = doctest.DocTestRunner(verbose=False).run(test, out=report.append)
    assert not failed, "".join(report)


def test_every_property_has_a_docstring():
    assert "HopfieldNetwork.bias" in PROPERTIES
    assert [name for name, value in PROPERTIES.items() if not value.__doc__] == []


def test_signatures_are_short():
    """Evaluated, a single ``ArrayLike`` is longer than this."""
    lengths = {
        name: len(str(inspect.signature(value)))
        for name, value in CALLABLES.items()
        if not (inspect.isclass(value) and issubclass(value, Exception | np.ndarray))
    }
    assert {name: length for name, length in lengths.items() if length > 350} == {}


@pytest.mark.parametrize(
    ("literal", "values"),
    [
        (_types.RuleName, set(BY_NAME) - {"covariance", "polynomial"}),  # these need a parameter
        (_types.Update, UPDATES),
        (_types.Status, STATUSES),
        (_types.Record, RECORDS),
        (network.Ties, TIES),
        (simulation.Dynamics, DYNAMICS),
    ],
)
def test_a_literal_lists_the_values_in_use(literal, values):
    assert set(get_args(literal)) == set(values)
