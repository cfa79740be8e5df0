"""Pictures, stacks and columns go in as they are, and come back in their shape."""

import copy

import numpy as np
import pytest
from helpers import bits, trained
from numpy.testing import assert_array_equal

from hopfield import (
    HopfieldException,
    HopfieldNetwork,
    Simulation,
    corrupt,
    random_patterns,
    to_bipolar,
    to_bool,
)

ONE = [(10, 10), (100, 1), (4, 25), (10, 10, 1), (2, 5, 10)]
MANY = [(3, 10, 10), (3, 100, 1), (3, 1, 100), (3, 1, 10, 10), (1, 10, 10), (0, 10, 10)]


@pytest.mark.parametrize("shape", ONE + MANY)
@pytest.mark.parametrize("hold", [np.asarray, np.asfortranarray, lambda x: 255 * x.astype("u1")])
def test_every_call_takes_the_shape(shape, hold, rng):
    net, flat = trained(random_patterns(9, 100, rng=rng)), random_patterns(3, 100, rng=rng)
    flat = flat[0] if shape in ONE else flat[: shape[0]]
    given, mask = hold(flat.reshape(shape)), rng.random(flat.shape) < 0.7
    for call in (net.present, net.fields, to_bool, to_bipolar, lambda x: corrupt(x, 1)):
        assert_array_equal(call(given), call(flat).reshape(shape), strict=True)
    for call in (net.energy, net.overlaps, net.nearest):
        assert_array_equal(call(given), call(flat), strict=True)
    for name in ("clamp", "known"):
        result = net.recall(given, **{name: hold(mask.reshape(shape))})
        expected = net.recall(flat, **{name: mask})
        assert_array_equal(result.state, expected.state.reshape(shape), strict=True)
        assert_array_equal(result.sweeps, expected.sweeps, strict=True)
    net.train(given)
    assert_array_equal(net.patterns[9:], np.atleast_2d(flat))
    net.forget(given)
    assert net.n_patterns == 9


def test_one_picture_masks_a_stack(rng):
    net, mask = trained(random_patterns(9, 100, rng=rng)), rng.random(100) < 0.5
    cues = random_patterns(3, 100, rng=rng)
    result = net.recall(cues.reshape(3, 10, 10), known=mask.reshape(10, 10))
    assert_array_equal(result.state.reshape(3, 100), net.recall(cues, known=mask).state)
    with pytest.raises(HopfieldException, match="each of 3 states"):
        net.recall(cues, clamp=np.ones((2, 10, 10)))
    with pytest.raises(HopfieldException, match="transposed"):
        net.recall(cues.reshape(3, 4, 25), known=np.ones((25, 4)))


def test_a_column():
    state = trained(bits("110010")).recall(bits("110011")[:, None]).state
    assert_array_equal(state, bits("110010")[:, None], strict=True)


def test_lists_of_pictures_and_pillow_images(rng):
    image = pytest.importorskip("PIL.Image")
    stack = random_patterns(3, 100, rng=rng).reshape(3, 10, 10)
    images = [image.fromarray(picture) for picture in stack]
    for given in (list(stack), stack.tolist(), images, [each.convert("L") for each in images]):
        net = HopfieldNetwork(100)
        net.train(given)
        assert_array_equal(net.patterns, stack.reshape(3, 100))
        assert_array_equal(net.recall(given[1]).state, stack[1], strict=True)


@pytest.mark.parametrize("shape", ONE)
def test_a_simulation_keeps_the_shape(shape, rng):
    net, (start, clamp) = trained(random_patterns(9, 100, rng=rng)), random_patterns(2, 100, rng=0)
    bias, field = rng.normal(size=(2, 100))
    net.bias = bias.reshape(shape)
    assert_array_equal(net.bias, bias, strict=True)
    flat = Simulation(net, start, temperature=1, field=field, clamp=clamp, rng=0)
    start, field, clamp = (each.reshape(shape) for each in (start, field, clamp))
    sim = copy.copy(Simulation(net, start, temperature=1, field=field, clamp=clamp, rng=0))
    expected = flat.run(3, record="state").state
    assert_array_equal(sim.run(3, record="state").state, expected.reshape(3, *shape), strict=True)
    for name in ("state", "spins", "field", "clamp"):
        assert_array_equal(getattr(sim, name), getattr(flat, name).reshape(shape), strict=True)
    assert sim.energy == flat.energy
