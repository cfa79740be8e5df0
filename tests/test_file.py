import copy
import io
import os
import pickle
import tracemalloc
import zipfile

import numpy as np
import pytest
import reference
from helpers import DATA, KINDS, RULES, bits, network, python, trained, weights
from numpy.testing import assert_allclose, assert_array_equal

from hopfield import HopfieldException, HopfieldNetwork, random_patterns
from hopfield._files import archive as _archive


def through_a_file(net, folder):
    net.save(folder / "net")
    assert os.listdir(folder) == ["net"]
    return HopfieldNetwork.load(str(folder / "net"))


CLONES = {
    "file": through_a_file,
    "pickle": lambda net, _: pickle.loads(pickle.dumps(net, 5)),
    "copy": lambda net, _: copy.copy(net),
    "deepcopy": lambda net, _: copy.deepcopy(net),
}


def assert_same(a, b):
    assert (a.size, a.rule, a.scale, a.storage) == (b.size, b.rule, b.scale, b.storage)
    assert (a.ties, a.neurons) == (b.ties, b.neurons)
    assert_array_equal(a.patterns, b.patterns)
    assert_array_equal(a.bias, b.bias)
    assert_array_equal(a.getMatrix(), b.getMatrix())


@pytest.mark.parametrize("how", CLONES)
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("count", [0, 6])
def test_a_clone_is_identical_and_independent(how, kind, count, tmp_path, rng):
    net, more = network(kind, 37, count, rng), random_patterns(3, 37, rng=rng)
    net.bias = rng.normal(size=37)
    clone = CLONES[how](net, tmp_path)
    assert_same(net, clone)
    before = weights(net)
    CLONES[how](net, tmp_path).getMatrix().clear()
    clone.train(more)
    assert_array_equal(net.getMatrix(), before)
    net.train(more)
    assert_same(net, clone)
    for each in (net, clone):
        each.forget(each.patterns[1])
    assert_same(net, clone)


class Labelled(HopfieldNetwork):
    pass


def test_a_subclass_keeps_its_attributes():
    net = Labelled(4)
    net.label = "four"
    clone = pickle.loads(pickle.dumps(net))
    assert (type(clone), clone.label) == (Labelled, "four")


V1_PATTERNS = bits("1100101011", "0110011101", "1111000010")


@pytest.mark.parametrize("rule", RULES)
def test_version_1_files_open(rule):
    net = HopfieldNetwork.load(DATA / "v1" / f"{rule}.npz")
    assert (net.rule, net.scale) == (rule, 0.1 if rule == "hebb" else 1)
    assert (net.ties, net.neurons) == ("off", "bipolar")
    assert_array_equal(net.patterns, V1_PATTERNS)
    assert_array_equal(net.bias, np.arange(10) / 100)
    assert_allclose(net.getMatrix(), reference.WEIGHTS[rule](V1_PATTERNS), atol=1e-12)
    net.forget(V1_PATTERNS[0])
    assert_allclose(net.getMatrix(), reference.WEIGHTS[rule](V1_PATTERNS[1:]), atol=1e-12)


def test_a_version_1_file_keeps_its_edits():
    net = HopfieldNetwork.load(DATA / "v1" / "edited.npz")
    net.forget(V1_PATTERNS[0])
    expected = reference.hebb(V1_PATTERNS[1:])
    expected[2, 3] = 7.5
    assert_array_equal(net.getMatrix(), expected)


@pytest.mark.parametrize("kind", ["hebb", "dense hebb", "projection"])
def test_a_file_is_no_larger_than_the_form(kind, tmp_path, rng):
    net = network(kind, 2000, 30, rng)
    net.save(tmp_path / "net")
    assert os.path.getsize(tmp_path / "net") < net.nbytes + 3000


@pytest.mark.parametrize("name", [*RULES, "edited"])
def test_damage_is_refused_or_harmless(name, tmp_path, rng):
    whole, path = (DATA / "v1" / f"{name}.npz").read_bytes(), tmp_path / "net"
    original, refused = HopfieldNetwork.load(DATA / "v1" / f"{name}.npz"), 0
    for trial in range(400):
        data, at = bytearray(whole), rng.integers(len(whole))
        if trial % 4:
            data[at] ^= rng.integers(1, 256)
        else:
            del data[at : at + rng.choice([1, 100, len(whole)])]
        path.write_bytes(data)
        try:
            assert_same(HopfieldNetwork.load(path), original)  # it hit a date, or the like
        except HopfieldException:
            refused += 1
    assert refused > 200


def rewritten(name, path, **changes):
    with np.load(DATA / "v1" / f"{name}.npz") as archive:
        arrays = {**archive, **changes}
    np.savez(path, **{key: value for key, value in arrays.items() if value is not None})
    return path


@pytest.mark.parametrize(
    ("name", "changes", "cause"),
    [
        ("hebb", {"hopfield_version": 99}, "newer"),
        ("hebb", {"hopfield_version": None}, "not a hopfield file"),
        ("hebb", {"size": 2**31 - 1}, "disagrees"),
        ("hebb", {"size": 9, "bias": None}, "more neurons"),
        ("hebb", {"size": -1}, "size"),
        ("hebb", {"rule": "oja"}, "Unknown rule"),
        ("hebb", {"rule": "storkey"}, "'weights' array is missing"),
        ("hebb", {"scale": 0.0}, "scale"),
        ("hebb", {"scale": 0.5}, "altered"),
        ("hebb", {"bias": None}, "altered"),
        ("hebb", {"bias": np.array([None] * 10)}, "dtype"),
        ("storkey", {"weights": np.full((10, 10), np.nan)}, "finite"),
        ("storkey", {"weights": np.zeros((10, 9))}, "disagrees"),
        ("storkey", {"weights": np.zeros((10, 10))}, "altered"),
        ("projection", {"basis": np.ones((10, 3))}, "normalised"),
        ("projection", {"basis": np.eye(10)}, "disagrees"),
        ("perceptron", {"calls": [4]}, "disagrees"),
        ("edited", {"overwritten": [[10, 0, 1]]}, "disagrees"),
    ],
)
def test_an_altered_file_is_refused_with_the_cause(name, changes, cause, tmp_path):
    assert HopfieldNetwork.load(rewritten(name, tmp_path / "same.npz")).size == 10
    with pytest.raises(HopfieldException, match=cause):
        HopfieldNetwork.load(rewritten(name, tmp_path / "net.npz", **changes))


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "empty"), (pickle.dumps([1]), "not a hopfield file"), (b"PK\3\4....", "truncated")],
)
def test_foreign_files(content, cause, tmp_path):
    (tmp_path / "net").write_bytes(content)
    with pytest.raises(HopfieldException, match=cause):
        HopfieldNetwork.load(tmp_path / "net")


def test_a_header_cannot_force_a_large_allocation(tmp_path):
    header, path = io.BytesIO(), rewritten("hebb", tmp_path / "net.npz", patterns=None)
    claim = {"descr": "|u1", "fortran_order": False, "shape": (10**9, 2)}
    np.lib.format.write_array_header_1_0(header, claim)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("patterns.npy", header.getvalue())
    tracemalloc.start()
    with pytest.raises(HopfieldException, match="truncated"):
        HopfieldNetwork.load(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10**6


def test_a_compressed_file_cannot_force_a_large_allocation(tmp_path):
    with np.load(DATA / "v1" / "hebb.npz") as archive:
        np.savez_compressed(tmp_path / "net", **{**archive, "patterns": np.zeros((10**7, 2), "u1")})
    tracemalloc.start()
    with pytest.raises(HopfieldException, match="altered"):
        HopfieldNetwork.load(tmp_path / "net.npz")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10**6


@pytest.mark.parametrize("kind", ["hebb", "storkey", "whole"])
def test_a_repacked_file_loads(kind, tmp_path, rng):
    net = network(kind, 200, 3, rng)
    net.save(tmp_path / "net")
    with np.load(tmp_path / "net") as archive:
        np.savez_compressed(tmp_path / "numpy.npz", **archive)
    with (
        zipfile.ZipFile(tmp_path / "net") as source,
        zipfile.ZipFile(tmp_path / "net.zip", "w", zipfile.ZIP_DEFLATED) as target,
    ):
        for name in sorted(source.namelist()):
            target.writestr(name, source.read(name))
    for name in ("numpy.npz", "net.zip"):
        assert_same(HopfieldNetwork.load(tmp_path / name), net)


@pytest.mark.parametrize("how", CLONES)
def test_the_settings_are_saved(how, tmp_path):
    clone = CLONES[how](HopfieldNetwork(4, ties="keep", neurons="binary"), tmp_path)
    assert (clone.ties, clone.neurons) == ("keep", "binary")


@pytest.mark.parametrize(
    ("options", "name", "values"),
    [
        ({"connections": np.ones((4, 4))}, "starts", [0, 2**63 - 1, -2, 12, 16]),
        ({"rule": "perceptron"}, "calls", [2**63 - 1, -2, 1]),
    ],
)
def test_numbers_whose_differences_wrap_are_refused(options, name, values, tmp_path):
    trained(bits("0101"), **options).save(tmp_path / "net")
    with np.load(tmp_path / "net") as file:
        arrays = {key: file[key] for key in file.files if key != "checksum"}
    _archive.write(tmp_path / "net", {**arrays, name: np.array(values)})
    code = """
        import sys, hopfield
        try:
            hopfield.HopfieldNetwork.load(sys.argv[1])
        except hopfield.HopfieldException as error:
            print(error)
    """
    assert "Can't load" in python(code, tmp_path / "net")
