"""Patterns as people hold them, and the refusal of everything else."""

import array

import numpy as np
import pytest
from helpers import bits, trained, weights
from numpy.testing import assert_array_equal

from hopfield import (
    HopfieldException,
    HopfieldNetwork,
    MatrixError,
    NeuralNetworkError,
    corrupt,
    random_patterns,
    to_bipolar,
    to_bool,
)

SIGNED = ["i1", "i2", "i4", "i8", "f2", "f4", "f8", "g", ">i2", ">i8", ">f4", ">f8", "O"]


def unaligned(x):
    return np.frombuffer(b"." + x.astype("i4").tobytes(), "i4", offset=1).reshape(x.shape)


HOLDERS = {
    **{f"0/1 {t}": lambda x, t=t: x.astype(t) for t in [*SIGNED, "u1", "u2", "u4", "u8", ">u4"]},
    **{f"-1/1 {t}": lambda x, t=t: np.where(x, 1, -1).astype(t) for t in SIGNED},
    **{f"0/255 {t}": lambda x, t=t: (255 * x).astype(t) for t in [*SIGNED[1:], "u1", "u2", ">u4"]},
    "list of 0/255": lambda x: (255 * x).tolist(),
    "bool bytes of 255": lambda x: (x * np.uint8(255)).view(bool),
    "bool bytes of 2, strided": lambda x: np.repeat(x * np.uint8(2), 2, -1).view(bool)[..., ::2],
    "fortran": np.asfortranarray,
    "fortran float16": lambda x: np.asfortranarray(x, "f2"),
    "reversed": lambda x: x[..., ::-1].copy()[..., ::-1],
    "unaligned, read-only": unaligned,
    "negative zero": lambda x: np.where(x, 1.0, -0.0),
    "list": lambda x: x.tolist(),
    "tuple": lambda x: tuple(np.where(x, 1, -1).tolist()),
    "list of floats": lambda x: (x * 1.0).tolist(),
    "list of NumPy values": list,
    "masked, nothing hidden": np.ma.array,
}


@pytest.mark.parametrize("holder", HOLDERS)
def test_every_holder_gives_the_same_result(holder, isa, rng):
    hold = HOLDERS[holder]
    patterns, cues = random_patterns(5, 131, rng=rng), random_patterns(3, 131, rng=rng)
    clean, net = trained(patterns), trained(hold(patterns))
    assert_array_equal(net.patterns, patterns, strict=True)
    assert_array_equal(net.present(hold(cues)), clean.present(cues), strict=True)
    assert_array_equal(net.present(hold(cues[0])), clean.present(cues[0]), strict=True)
    assert_array_equal(to_bool(hold(cues)).view(np.uint8), cues)
    assert_array_equal(to_bipolar(hold(cues)), np.where(cues, 1.0, -1.0), strict=True)


def test_buffers_and_memory_maps(tmp_path):
    np.save(tmp_path / "x.npy", bits("0101"))
    mapped = np.load(tmp_path / "x.npy", mmap_mode="r")
    for pattern in (mapped, array.array("b", [-1, 1, -1, 1]), bytearray([0, 1, 0, 1])):
        assert_array_equal(trained(pattern).patterns, [bits("0101")])


def test_pillow_and_pandas(rng):
    image, pandas = pytest.importorskip("PIL.Image"), pytest.importorskip("pandas")
    picture = random_patterns(8, 8, rng=rng)
    assert_array_equal(trained(np.asarray(image.fromarray(picture))).patterns, picture)
    assert_array_equal(trained(pandas.DataFrame(picture).astype({0: int})).patterns, picture)


def test_another_packages_dtype():
    quad = pytest.importorskip("numpy_quaddtype").QuadPrecDType()
    assert_array_equal(trained(np.array([0, 0, 1, 1], quad)).patterns, [bits("0011")])
    net = HopfieldNetwork.from_weights(
        np.array([[0, 2], [2, 0]], quad), bias=np.array([1, 2], quad)
    )
    assert_array_equal(net.fields(np.array([1, -1], quad)), [-1, 4])
    with pytest.raises(MatrixError, match="nan"):
        net.present(np.array([0, np.nan], quad))


REFUSED = [
    ([0, 1, 2, 1], "holds 2"),
    (np.array([0, 255, 0, 1], "u1"), "255 and also 1"),
    ([-1, 255, -1, 255], "255 and also -1"),
    (np.array([0, 255, 0, 254], "u1"), "holds 254"),
    (np.array([0, 1, 0, 1], "m8[s]"), "timedelta"),
    (np.array([1, 2**64 - 1, 1, 1], "u8"), "holds 18446744073709551615"),
    ([0, 1, 257, 1], "holds 257"),
    ([0, 1, 0.5, 1], "holds 0.5"),
    (np.array([0, 1, 0, 1 + np.finfo("g").eps], "g"), "holds 1.0000"),
    ([0, 1, np.nan, 1], "nan"),
    ([0, 1, None, 1], "None"),
    ([0, 1, 10**400, 1], "too large"),
    (None, "None"),
    ("0101", "text"),
    (["0", "1", "0", "1"], "text"),
    ([0, 1, 1j, 1], "complex"),
    ({0, 1}, "set"),
    (np.ma.array([0, 1, 0, 1], mask=[0, 0, 1, 0]), "masked"),
    ([np.ma.array([0, 1, 0, 1], mask=[0, 0, 1, 0])], "masked"),
    (HopfieldNetwork(4).recall([0, 1, 0, 1]), "its .state"),
    ([0, 1, -1, 1], "both 0 and -1"),
    ([[0, 1, 0, 1], [-1, 1, -1, 1]], "both 0 and -1"),
    ([[0, 1, 0, 1], [0, 1, 0, 7]], "holds 7"),
    ([[0, 1, 0, 1], [0, 1]], "ragged"),
    ([], "size 0"),
    (1, "shape"),
    (np.ones((4, 3)), "transposed"),
    (np.ones((2, 3)), "neither one picture"),
    (np.ones((2, 2, 3)), "colours"),
]


@pytest.mark.parametrize(("bad", "cause"), REFUSED)
@pytest.mark.parametrize("storage", ["auto", "dense"])
def test_a_refusal_names_the_cause_and_changes_nothing(bad, cause, storage):
    net = trained(bits("1100"), storage=storage)
    before = weights(net)
    for method in (net.train, net.forget):
        with pytest.raises(NeuralNetworkError, match=cause):
            method(bad)
    for method in (net.present, net.recall, net.fields, net.energy, net.overlaps, net.nearest):
        with pytest.raises(MatrixError, match=cause):
            method(bad)
    assert_array_equal(net.getMatrix(), before)
    assert net.n_patterns == 1


@pytest.mark.parametrize(
    ("last", "cause"), [(-1, "both 0 and -1"), (3, "holds 3"), (255, "255 and also 1")]
)
def test_a_large_batch_is_checked_as_a_whole(last, cause, threads):
    batch = np.ones((3000, 3000), np.uint8 if last > 0 else np.int8)
    batch[0, 0], batch[-1, -1] = 0, last
    net = HopfieldNetwork(3000)
    for method in (net.train, net.present):
        with pytest.raises(HopfieldException, match=cause):
            method(batch)
    assert net.n_patterns == 0


def test_inputs_are_not_kept():
    pattern, W, bias = bits("0101"), np.ones((4, 4)), np.ones(4)
    net, given = trained(pattern), HopfieldNetwork.from_weights(W, bias=bias)
    pattern[:], W[:], bias[:] = True, 0, 0
    assert_array_equal(net.patterns, [bits("0101")])
    assert_array_equal(given.fields(bits("1111")), [5, 5, 5, 5])


@pytest.mark.parametrize("rule", ["hebb", "storkey", "projection"])
def test_zero_rows(rule):
    net, none = trained(bits("0101"), rule=rule), np.empty((0, 4))
    net.train(none)
    assert net.n_patterns == 1
    assert net.present(none).shape == net.fields(none).shape == (0, 4)
    assert net.recall(none).state.shape == corrupt(none, 0.5).shape == (0, 4)
    assert net.energy(none).shape == net.recall(none).status.shape == (0,)
    assert net.overlaps(none).shape == (0, 1)


def test_unknown_options_list_the_valid_ones():
    with pytest.raises(HopfieldException, match="'hebb', 'storkey', 'projection', 'perceptron'"):
        HopfieldNetwork(4, rule="Hebb")
    with pytest.raises(HopfieldException, match="'auto', 'dense'"):
        HopfieldNetwork(4, storage=["sparse"])
    with pytest.raises(HopfieldException, match="'sequential', 'random', 'sync'"):
        HopfieldNetwork(4).recall(bits("0101"), update="Async")
    with pytest.raises(HopfieldException, match="'off', 'on', 'keep'"):
        HopfieldNetwork(4, ties=True)
    with pytest.raises(HopfieldException, match="'bipolar', 'binary'"):
        HopfieldNetwork.from_weights([[0]], neurons="0/1")
    with pytest.raises(HopfieldException, match=r"storkey.*binary neurons.*'hebb'"):
        HopfieldNetwork(4, rule="storkey", neurons="binary")


@pytest.mark.parametrize(
    ("W", "options", "cause"),
    [
        (np.ones((2, 3)), {}, "square"),
        (np.ones((0, 0)), {}, "square"),
        ([[0, np.inf], [0, 0]], {}, "finite"),
        ([[0, np.nan], [0, 0]], {}, "finite"),
        (np.eye(2), {"scale": 0}, "scale"),
        (np.eye(2), {"scale": np.nan}, "scale"),
        (np.eye(2), {"bias": [1, 2, 3]}, "bias"),
        (np.eye(2), {"bias": np.inf}, "bias"),
    ],
)
def test_from_weights_refusals(W, options, cause):
    with pytest.raises(HopfieldException, match=cause):
        HopfieldNetwork.from_weights(W, **options)
