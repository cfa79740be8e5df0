"""What a release computed or pickled, every later one must reproduce bit for bit."""

import io
import pickle

import numpy as np
import pytest
import released
import released_layouts
import released_v2
from helpers import DATA
from numpy.testing import assert_allclose, assert_array_equal

from hopfield import HopfieldNetwork, rules


@pytest.fixture(scope="module")
def recorded():
    with np.load(DATA / "v1" / "trajectories.npz") as archive:
        return dict(archive)


def unpickled(name, version="v1"):
    pytest.importorskip("numpy", "1.26.1")  # the first that reads the pickles of NumPy 2
    return pickle.loads((DATA / version / f"{name}.pickle").read_bytes())


@pytest.mark.parametrize("name", released.RUNS)
def test_a_seeded_run(name, recorded, isa):
    assert_array_equal(released.RUNS[name](), recorded[name], strict=True)


def test_pickled_simulations_continue(recorded, isa):
    sims = unpickled("simulations")
    assert len(sims) == 8
    for kind, sim in sims.items():
        assert sim.sweeps == 5
        assert_array_equal(released.continued(sim), recorded[f"{kind}, continued"], kind)


def test_pickled_networks_open_whole():
    fresh = released.checkpoints()
    for kind, (net, weights) in unpickled("networks").items():
        twin = fresh.pop(kind).net
        assert (net.rule, net.scale, net.storage) == (twin.rule, twin.scale, twin.storage)
        assert_array_equal(net.patterns, twin.patterns)
        assert_array_equal(net.bias, twin.bias)
        assert_allclose(net.getMatrix(), weights, rtol=0, atol=1e-14)
    assert not fresh


def test_version_two_opens_whole_and_continues(isa):
    saved = unpickled("models", "v2")
    assert (len(saved["files"]), len(saved["simulations"])) == (7, 6)
    for name, (model, file, answers) in saved["files"].items():
        for opened in model, type(model).load(io.BytesIO(file)):
            assert_allclose(released_v2.answers(opened), answers, 1e-9, 1e-12, err_msg=name)
    for name, (sim, states) in saved["simulations"].items():
        assert_array_equal(released_v2.continued(sim), states, name)


@pytest.mark.parametrize(("version", "count"), [("v2", 34), ("v3", 43)])
def test_every_layout_keeps_its_settings_and_answers(version, count):
    records = unpickled("layouts", version)
    assert len(records) == count
    for name, (file, sim, settings, answers, states) in records.items():
        for net in sim.net, HopfieldNetwork.load(io.BytesIO(file)):
            assert released_layouts.settings(net) == settings, name
            assert_allclose(released_layouts.answers(net), answers, 1e-6, 1e-12, err_msg=name)
        assert_array_equal(released_layouts.continued(sim), states, name)


def test_pickled_rules_open():
    pickles = {
        b"chopfield._rules.covariance\nCovariance\n)\x81(dVactivity\nF0.25\nsVshift\nF0.5\nsb.": (
            rules.Covariance(0.25)
        ),
        b"chopfield._rules.nonlinear\nExponential\n)\x81(dVbeta\nF1.0\nsb.": rules.Exponential(1),
    }
    for data, rule in pickles.items():
        assert pickle.loads(data) == rule
