import numpy as np
import pytest
import reference
from helpers import bits
from numpy.testing import assert_allclose, assert_array_equal

from hopfield import HopfieldException, corrupt, overlap, random_patterns, to_bipolar


def test_products_of_spins_do_not_wrap(threads):
    x = to_bipolar(np.ones((200, 300), bool))
    assert (x.T @ x)[0, 0] == 200


@pytest.mark.parametrize("dtype", [np.int8, int, np.float32])
def test_spins_in_another_dtype(dtype):
    assert_array_equal(to_bipolar(bits("01"), dtype), np.array([-1, 1], dtype), strict=True)
    with pytest.raises(HopfieldException, match="hold -1"):
        to_bipolar(bits("01"), np.uint8)


@pytest.mark.parametrize("size", [1, 64, 100, 3000])
def test_overlap_is_the_mean_product(size, isa, threads, rng):
    a, b = random_patterns(2, 40 * size, rng=rng).reshape(2, 40, size)
    for x, y in [(a, b), (a[0], b), (a, b[:1]), (a[:1], b[0]), (a[0], b[0]), (a[:0], b[0])]:
        expected = (reference.spins(x) * reference.spins(y)).mean(-1)
        assert_allclose(overlap(255 * x, to_bipolar(y)), expected, atol=1e-15)
        assert np.shape(overlap(x, y)) == expected.shape


def test_overlap_of_pictures(rng):
    stack = random_patterns(3, 20, rng=rng).reshape(3, 4, 5)
    flat = overlap(stack.reshape(3, 20), stack[0].ravel())
    for other in (stack[0], stack[:1], stack[0].ravel(), stack[0].reshape(20, 1)):
        assert_array_equal(overlap(stack, other), flat)
    for other in (stack[:2], stack[0, 0], stack[:, :3]):
        with pytest.raises(HopfieldException, match="Can't"):
            overlap(stack, other)


@pytest.mark.parametrize(("fraction", "flips"), [(0.04, 4), (0.15, 15), (0.25, 25), (0.96, 96)])
def test_corrupt_is_right_for_a_picture(fraction, flips, rng):
    blank = np.zeros((2000, 10, 10), bool)
    assert (corrupt(blank, fraction, rng=rng).sum((1, 2)) == flips).all()
    rows = np.array([corrupt(picture, fraction, rng=rng).sum(1) for picture in blank])
    assert (rows.sum(1) == flips).all()
    assert (np.abs(rows - flips / 10) < 1).all()
    assert_allclose(rows.mean(0), flips / 10, atol=0.05)
    assert corrupt(blank[0].reshape(100, 1), fraction).sum() == flips


def test_corrupt_shares_flips_over_a_large_batch():
    flips = corrupt(np.zeros((1_000_000, 10), bool), 0.05, rng=0).sum(1)
    assert flips.sum() == 500_000
    assert_allclose(flips.reshape(10, -1).mean(1), 0.5, atol=0.01)


@pytest.mark.parametrize("fraction", [0, 0.08, 0.48, 0.76, 1])
def test_corrupt_flips_an_exact_and_uniform_choice(fraction, rng):
    patterns = random_patterns(4000, 25, rng=rng)
    flipped = corrupt(patterns, fraction, rng=1) != patterns
    assert (flipped.sum(1) == round(fraction * 25)).all()
    assert np.allclose(flipped.mean(0), round(fraction * 25) / 25, atol=0.03)
    assert_array_equal(corrupt(patterns, fraction, rng=1) != patterns, flipped)


@pytest.mark.parametrize("fraction", [-0.1, 1.1, np.nan, [0.1, 0.2]])
def test_corrupt_refuses_a_bad_fraction(fraction):
    with pytest.raises(HopfieldException, match="fraction"):
        corrupt(bits("0101"), fraction)


def test_random_patterns_are_fair_and_seeded():
    patterns = random_patterns(5000, 3501, rng=3)
    assert patterns.dtype == bool
    assert np.allclose(patterns.mean(0), 0.5, atol=0.04)
    assert np.allclose(patterns.mean(1), 0.5, atol=0.05)
    assert_array_equal(random_patterns(2, 3501, rng=3), patterns[:2])


@pytest.mark.parametrize(
    ("first", "second", "axis"),
    [
        ((5, 3, 40), (40,), -1),
        ((5, 3, 40), (5, 3, 40), 2),
        ((5, 1, 40), (7, 40), -1),
        ((8, 8), (8, 8), (0, 1)),
        ((4, 8, 6), (8, 6), (-1, 1)),
        ((40, 3), (40, 1), 0),
        ((0, 9), (9,), -1),
        ((700, 1, 30), (600, 30), -1),
    ],
)
def test_overlap_along_named_axes(first, second, axis, rng):
    a, b = rng.choice([-1, 1], first), rng.choice([-1, 1], second)
    found, expected = overlap(a, 255 * (b > 0), axis=axis), (a * b).mean(axis)
    assert_array_equal(found, expected, strict=True)


@pytest.mark.parametrize(
    ("second", "axis"), [((3, 4), 2), ((3, 4), (1, -1)), ((3, 4), ()), ((3, 1), 1), ((2, 4), 1)]
)
def test_overlap_refuses_axes_that_do_not_pair(second, axis):
    with pytest.raises(HopfieldException, match="axis"):
        overlap(np.ones((3, 4)), np.ones(second), axis=axis)
