import gc
import pickle
import weakref

import numpy as np
import pytest
import reference
from helpers import bits, trained, weights
from numpy.testing import assert_array_equal

from hopfield import HopfieldNetwork, Matrix, MatrixError
from hopfield._network.editing import Loan


@pytest.fixture(params=["auto", "dense"])
def net(request):
    return trained(bits("0101"), storage=request.param)


def test_it_is_an_array_with_the_books_methods(net):
    matrix = net.getMatrix()
    assert isinstance(matrix, Matrix)
    assert matrix.dtype == np.float64
    assert (matrix == matrix.T).all()
    assert isinstance(matrix.sum(), float)
    assert (matrix.getRows(), matrix.getCols(), matrix.get(0, 2)) == (4, 4, 1)
    matrix.set(0, 1, 7)
    assert_array_equal(matrix.getRow(0), [[0, 7, 1, -1]])
    assert_array_equal(matrix.getCol(0), [[0], [-1], [1], [-1]])
    assert matrix.getRow(0).get(0, 1) == 7


def test_edits_reach_the_network_and_survive_training(net):
    matrix, expected = net.getMatrix(), weights(net)
    net.present(bits("0101"))
    matrix.set(0, 0, -9.5)
    matrix.add(0, 1, 0.25)
    expected[0, :2] = -9.5, -0.75
    assert net.getMatrix() is matrix
    assert_array_equal(matrix, expected)
    assert_array_equal(net.present(bits("0101")), bits("1101"))
    net.train(bits("1100"))
    assert_array_equal(net.getMatrix(), expected + reference.hebb([bits("1100")]))


@pytest.mark.parametrize("rule", ["hebb", "storkey", "projection"])
def test_clear(rule):
    net = trained(bits("0101"), rule=rule)
    matrix = net.getMatrix()
    matrix.clear()
    assert not matrix.any()
    assert not net.present(bits("0101")).any()
    assert net.n_patterns == 0


def test_a_cleared_matrix_can_be_edited(net):
    matrix = net.getMatrix()
    matrix.clear()
    matrix.set(0, 1, 1)
    assert_array_equal(net.present(bits("1111")), bits("0100"))


@pytest.mark.parametrize(
    "arguments", [(-1, 0, 1), (0, 4, 1), (0.5, 0, 1), (0, 0, np.nan), (0, 0, np.inf), (0, 0, "1")]
)
def test_bad_arguments(net, arguments):
    before, storage = weights(net), net.storage
    for write in (net.getMatrix().set, net.getMatrix().add):
        with pytest.raises(MatrixError):
            write(*arguments)
    assert_array_equal(net.getMatrix(), before)
    assert net.storage == storage


def test_a_sum_that_overflows_is_refused(net):
    net.getMatrix().set(0, 0, 1e308)
    with pytest.raises(MatrixError, match="finite"):
        net.getMatrix().add(0, 0, 1e308)


def test_no_write_is_silently_lost(net):
    matrix = net.getMatrix()
    for target in (matrix, matrix[0], matrix[[0]], matrix.getRow(0), matrix.T, np.asarray(matrix)):
        with pytest.raises(ValueError, match="read-only"):
            target[0] = 1
    with pytest.raises(ValueError, match="read-only"):
        np.add.at(matrix, (0, 1), 1)
    with pytest.raises(ValueError, match="read-only"):
        matrix += 1
    with pytest.raises(ValueError, match="WRITEABLE"):
        matrix.setflags(write=True)
    for view in (matrix.T, matrix[:2]):
        with pytest.raises(MatrixError, match="read-only"):
            view.set(0, 0, 1)


def test_derived_arrays_have_no_tie(net):
    matrix, before = net.getMatrix(), weights(net)
    for derived in (matrix.copy(), matrix * 1, pickle.loads(pickle.dumps(matrix))):
        derived.set(0, 1, 5)
        assert derived.get(0, 1) == 5
    assert_array_equal(net.getMatrix(), before)
    row = matrix[0]
    matrix.set(0, 1, 5)
    assert_array_equal(row, before[0])


@pytest.mark.parametrize("change", ["train", "forget", "clear"])
def test_an_outdated_matrix_keeps_its_values_and_refuses_writes(net, change):
    matrix, before = net.getMatrix(), weights(net)
    net.clear() if change == "clear" else getattr(net, change)(bits("0101"))
    net.getMatrix().set(0, 1, 9)
    for write in (lambda: matrix.set(0, 1, 1), lambda: matrix.add(0, 1, 1), matrix.clear):
        with pytest.raises(MatrixError, match="outdated"):
            write()
    assert_array_equal(matrix, before)


def test_reading_is_free_and_leaves_the_form_alone():
    net = trained(bits("0101"))
    assert np.shares_memory(np.asarray(net.getMatrix()), np.asarray(net.getMatrix()))
    assert net.storage == "packed"


def test_other_rules_point_to_with_weights():
    with pytest.raises(MatrixError, match="with_weights"):
        trained(bits("0101"), rule="storkey").getMatrix().set(0, 1, 1)


def test_a_network_is_freed_without_the_cycle_collector():
    net = HopfieldNetwork(4, storage="dense")
    net.train(bits("0101"))
    net.getMatrix().set(0, 1, 1)
    alive = weakref.ref(net)
    gc.disable()
    del net
    freed = alive() is None
    gc.enable()
    assert freed


def test_an_interrupted_edit_is_finished(net, monkeypatch):
    matrix, show, interrupts = net.getMatrix(), Loan.show, [KeyboardInterrupt]

    def interrupted(*arguments):
        if interrupts:
            raise interrupts.pop()
        return show(*arguments)

    monkeypatch.setattr(Loan, "show", interrupted)
    with pytest.raises(KeyboardInterrupt):
        matrix.add(0, 1, 10)
    assert pickle.loads(pickle.dumps(net)).getMatrix().get(0, 1) == 9
    assert net.fields(bits("1111"))[1] == 9 / 4


@pytest.mark.parametrize("undone", [False, True])
def test_an_edit_spares_an_outdated_matrix_of_the_given_weights(undone):
    net = HopfieldNetwork.from_weights(np.ones((4, 4)))
    outdated = net.getMatrix()
    net.train(bits("0101"))
    if undone:
        net.forget(bits("0101"))
    net.getMatrix().set(0, 1, 9)
    assert (outdated == 1).all()
    assert net.fields(bits("1111"))[1] == 12
