"""The documented Cython example, compiled against the installed package."""

import importlib
import shutil

import numpy as np
import pytest
from helpers import ROOT, SETTINGS, network, python, trained
from numpy.testing import assert_array_equal

from hopfield import (
    HopfieldException,
    HopfieldNetwork,
    Simulation,
    random_patterns,
    rules,
    to_bipolar,
)


@pytest.fixture(scope="module")
def cool(tmp_path_factory):
    pytest.importorskip("Cython")
    folder = tmp_path_factory.mktemp("compiled")
    shutil.copy(ROOT / "examples" / "compiled" / "cooling.pyx", folder)
    python(["-m", "Cython.Build.Cythonize", "-i", "cooling.pyx"], cwd=folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        return importlib.import_module("cooling").cool


@pytest.mark.parametrize(("kind", "neurons"), SETTINGS)
@pytest.mark.parametrize("driven", [False, True])
def test_it_equals_the_python_calls(cool, kind, neurons, driven, rng):
    net = network(kind, 150, 12, rng, ties="keep", neurons=neurons)
    check_against_python(cool, net, driven, rng)


@pytest.mark.parametrize("rule", [rules.Polynomial(3), rules.Polynomial(6), "exponential"])
@pytest.mark.parametrize("driven", [False, True])
def test_nonlinear_rules(cool, rule, driven, rng):
    check_against_python(cool, trained(random_patterns(300, 150, rng=rng), rule=rule), driven, rng)


@pytest.mark.parametrize("rule", ["hebb", rules.Covariance(0.3)])
@pytest.mark.parametrize("diluted", [False, True])
def test_weighted_outer_products(cool, rule, diluted, rng):
    mask = rng.random((150, 150)) < 0.3 if diluted else None
    net = HopfieldNetwork(150, rule=rule, connections=mask)
    patterns = random_patterns(9, 150, rng=rng)
    net.train(patterns, strength=rng.random(9))
    net.fade(0.7)
    net.associate(patterns[:-1], patterns[1:], strength=0.3)
    check_against_python(cool, net, True, rng)


def check_against_python(cool, net, driven, rng):
    start = random_patterns(1, 150, rng=rng)[0]
    net.bias = rng.normal(0, 0.1, 150) if driven else 0
    field, schedule = rng.normal(0, 0.2, 150) if driven else None, np.linspace(1.5, 0, 9)
    sim, flips = Simulation(net, start, field=field, rng=4), 0
    for sim.temperature in schedule:
        flips += sim.step()
    spins = to_bipolar(start, np.int8)
    assert cool(net, spins, schedule, field, rng=4) == flips
    assert_array_equal(spins, to_bipolar(net.present(sim.state)))


@pytest.mark.parametrize(
    ("spin", "temperature", "field", "cause"),
    [(0, 1.0, 0.0, "spins"), (1, -1.0, 0.0, "temperature"), (1, 1.0, np.nan, "field")],
)
def test_refusals(cool, spin, temperature, field, cause, rng):
    spins = np.full(8, spin, np.int8)
    with pytest.raises(HopfieldException, match=cause):
        cool(network("hebb", 8, 1, rng), spins, np.array([temperature]), np.full(8, field))
    assert (spins == spin).all()
