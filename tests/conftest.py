import os
import sys
import zlib

import numpy as np
import pytest

import hopfield
from hopfield._kernels import dispatch
from hopfield._system.tuning import limits

os.environ["MPLBACKEND"] = "Agg"


def pytest_addoption(parser):
    parser.addoption(
        "--sample", type=int, default=3, help="run about one in so many of a test's cases"
    )
    parser.addoption("--rest", action="store_true", help="run the cases that the sample leaves out")


def pytest_collection_modifyitems(config, items):
    """Keeps each test's first case. A hash picks the others, so no parameter is passed over."""
    firsts = {item.function: item for item in reversed(items)}

    def sampled(item):
        picked = zlib.crc32(item.nodeid.encode()) % config.getoption("sample") == 0
        return picked or firsts[item.function] is item

    items[:] = [item for item in items if sampled(item) != config.getoption("rest")]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(params=dispatch.NAMES)
def isa(request):
    if request.param not in dispatch.supported:
        pytest.skip(f"this CPU or build lacks {request.param}")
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
