"""The book's class: what the Java returned, and the cases that trip people up."""

import json

import numpy as np
import pytest
from helpers import DATA, bits, trained, weights
from numpy.testing import assert_array_equal

from hopfield import HopfieldException, HopfieldNetwork, MatrixError, NeuralNetworkError

pytestmark = pytest.mark.parametrize("storage", ["auto", "dense"])


def test_what_the_java_class_returned(storage, isa):
    cases = json.loads((DATA / "book_cases.json").read_text())
    assert len(cases) == 61
    for case in cases:
        net = HopfieldNetwork(case["size"], storage=storage)
        for pattern in case["train"]:
            net.train(bits(pattern))
        for entry in case["set"]:
            net.getMatrix().set(*entry)
        for probe, output in zip(case["probes"], case["outputs"], strict=True):
            assert_array_equal(net.present(bits(probe)), bits(output), strict=True)
        if "weights" in case:
            assert_array_equal(net.getMatrix(), case["weights"])


def test_second_training_erases_nothing(storage):
    net = trained(bits("1100"), storage=storage)
    net.train(bits("1010"))
    assert_array_equal(net.getMatrix(), -2 * np.eye(4)[::-1])
    assert_array_equal(weights(trained(bits("1100", "1010"), storage=storage)), weights(net))


def test_units(storage):
    net = trained(bits("0101"), storage=storage)
    assert net.getSize() == net.size == 4
    assert_array_equal(net.getMatrix()[0], [0, -1, 1, -1])
    assert_array_equal(net.fields(bits("0101")), np.array([-3, 3, -3, 3]) / 4)
    assert net.energy(bits("0101")) == -1.5


@pytest.mark.parametrize("times", [200, 70_000])
def test_repeats_do_not_overflow(storage, times):
    pattern = np.array([1, -1, 1], np.int8)
    net = HopfieldNetwork(3, storage=storage)
    for _ in range(times):
        net.train(pattern)
    assert_array_equal(net.getMatrix()[0], [0, -times, times])
    assert_array_equal(net.present(pattern), pattern > 0)


def test_ties_and_an_untrained_network_give_false(storage):
    assert_array_equal(trained(bits("111"), storage=storage).present(bits("110")), bits("001"))
    assert not HopfieldNetwork(3, storage=storage).present(bits("111")).any()


def test_a_neuron_sums_its_column(storage):
    net = HopfieldNetwork(3, storage=storage)
    net.getMatrix().set(0, 1, 1)
    assert_array_equal(net.present(bits("111")), bits("010"))
    clamped = net.recall(bits("101"), clamp=bits("100"), max_sweeps=1)
    assert_array_equal(clamped.state, bits("110"))


def test_wrong_lengths(storage):
    net = HopfieldNetwork(4, storage=storage)
    with pytest.raises(NeuralNetworkError) as refusal:
        net.train(bits("101"))
    assert str(refusal.value) == "Can't train a pattern of size 3 on a hopfield network of size 4"
    with pytest.raises(MatrixError, match=r"size 3 .* size 4"):
        net.present(bits("101"))
    assert NeuralNetworkError.__mro__[1:3] == (HopfieldException, ValueError)
    assert MatrixError.__mro__[1:3] == (HopfieldException, ValueError)


def test_sizes(storage):
    assert HopfieldNetwork(np.int8(100), storage=storage).scale == 0.01
    for size in (0, -1, 2**31):
        with pytest.raises(HopfieldException, match="size"):
            HopfieldNetwork(size, storage=storage)
    for size in (4.0, "4", None, True):
        with pytest.raises(TypeError, match="integer"):
            HopfieldNetwork(size, storage=storage)
