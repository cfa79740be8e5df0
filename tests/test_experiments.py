import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
from helpers import python
from numpy.testing import assert_array_equal

from hopfield import HopfieldException, NeuralNetworkError
from hopfield.experiments import retrieval


def small(**options):
    settings = {"noise": [0, 0.5], "temperature": [0, 3], "networks": 2, "cues": 5, "rng": 1}
    return retrieval(200, [0.01, 0.5], max_sweeps=30, **{**settings, **options})


def test_the_table():
    table = small()
    assert table.dtype.names == ("load", "noise", "temperature", "network", "overlap", "sweeps")
    grid = table.reshape(2, 2, 2, 2, 5)
    assert grid[0, 0, 0, 1, 4].tolist() == (0.01, 0, 0, 1, 1, 1)
    assert grid[1, 1, 1, 0, 0].tolist()[:4] == (0.5, 0.5, 3, 0)
    for lost in (grid[1, 0, 0], grid[0, 1, 0], grid[0, 0, 1]):  # to load, noise and heat
        assert lost["overlap"].mean() < 0.7
    assert (grid[:, :, 1]["sweeps"] == 30).all()
    assert (grid[1, 0, 0, 0]["overlap"] != grid[1, 0, 0, 1]["overlap"]).any()
    assert (small(rng=2)["overlap"] != table["overlap"]).any()
    assert (retrieval(200, 0.5, rule="projection", networks=1)["overlap"] == 1).all()


def test_pandas_takes_it():
    assert pytest.importorskip("pandas").DataFrame(small()).shape == (80, 6)


def check_executor(executor):
    assert_array_equal(small(executor=executor), small())
    with pytest.raises(NeuralNetworkError, match="perceptron rule"):
        retrieval(20, 5, rule="perceptron", networks=3, executor=executor)


def test_on_threads():
    with ThreadPoolExecutor(3) as pool:
        check_executor(pool)


def test_on_processes():
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        check_executor(pool)


def test_on_a_dask_cluster():
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(host="127.0.0.1", **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        check_executor(client.get_executor())


def test_progress(capsys):
    pytest.importorskip("tqdm")
    assert_array_equal(small(progress=True), small())
    assert "4/4" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"loads": []}, "loads"),
        ({"loads": 0.001}, "no pattern"),
        ({"loads": np.nan}, "loads"),
        ({"noise": 1.5}, "noise"),
        ({"temperature": [0, -1]}, "temperature"),
        ({"rule": "oja"}, "rule"),
        ({"networks": 0}, "networks"),
    ],
)
def test_refusals(options, cause):
    with pytest.raises(HopfieldException, match=cause):
        retrieval(100, **{"loads": 0.1, **options})


def test_the_extras_are_optional():
    code = """
        import sys, hopfield
        assert not {"matplotlib", "tqdm"} & set(sys.modules)
        sys.modules.update(matplotlib=None, tqdm=None)
        for call in (
            lambda: hopfield.plot.patterns([0, 1, 1, 0]),
            lambda: hopfield.experiments.retrieval(10, 0.1, progress=True),
        ):
            try:
                call()
            except ImportError as error:
                print(error)
    """
    plot, progress = python(code).splitlines()
    assert "hopfield[plot]" in plot
    assert "hopfield[progress]" in progress
