import os
import sys

import numpy as np
import pytest

import hopfield
from hopfield._kernels import dispatch
from hopfield._tuning import limits

os.environ["MPLBACKEND"] = "Agg"


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(params=dispatch.supported)
def isa(request):
    before = dispatch.isa
    dispatch.select(request.param)
    yield request.param
    dispatch.select(before)


@pytest.fixture(params=[1, 3], ids=lambda n: f"{n} threads")
def threads(request, monkeypatch):
    """With several threads, even small work is cut into pieces."""
    before = hopfield.get_num_threads()
    hopfield.set_num_threads(request.param)
    if request.param > 1:
        monkeypatch.setattr(limits, "worth_a_thread", 1e3)
        monkeypatch.setattr(limits, "brief", 1e3)
    yield request.param
    hopfield.set_num_threads(before)


@pytest.fixture
def switch_interval():
    before = sys.getswitchinterval()
    yield sys.setswitchinterval
    sys.setswitchinterval(before)
