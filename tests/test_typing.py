"""What a user's type checker sees."""

import importlib.util

import pytest
from helpers import python

PROGRAM = """
import scipy.sparse
from hopfield import HopfieldNetwork

W = scipy.sparse.csr_array([[0.0, 1.0], [1.0, 0.0]])
HopfieldNetwork.from_weights(W), HopfieldNetwork.from_qubo(W.tocoo())
HopfieldNetwork(2, connections=W)
HopfieldNetwork.from_weights({})  # type: ignore[arg-type]
"""


@pytest.mark.skipif(not importlib.util.find_spec("scipy-stubs"), reason="needs the lint extra")
def test_sparse_matrices_are_accepted(tmp_path):
    assert "Success" in python(["-m", "mypy", "--strict", "-c", PROGRAM], cwd=tmp_path)
