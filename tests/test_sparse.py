"""Sparse weights and QUBOs. The other files' KINDS include sparse ones too."""

import copy
import io

import numpy as np
import pytest
import reference
from helpers import all_states, bits, python
from numpy.testing import assert_allclose, assert_array_equal

from hopfield import HopfieldException, HopfieldNetwork, Simulation, random_patterns
from hopfield._files import archive
from hopfield._system.tuning import paths

sparse = pytest.importorskip("scipy.sparse")
from_weights = HopfieldNetwork.from_weights


def random_weights(size, rng, symmetric=False, unit=1.0):
    W = rng.integers(-2, 3, (size, size)) * (rng.random((size, size)) < 5 / size) * unit
    return W + W.T if symmetric else W


@pytest.mark.parametrize("symmetric", [False, True])
@pytest.mark.parametrize("unit", [1, 0.1, np.pi, 1e-200, 1e307])
@pytest.mark.parametrize("options", [{}, {"ties": "keep", "neurons": "binary"}])
def test_it_answers_and_moves_as_the_dense_matrix(
    symmetric, unit, options, isa, threads, rng, monkeypatch
):
    monkeypatch.setattr(paths, "sparse_copy", False)
    W, cues = random_weights(150, rng, symmetric, unit), random_patterns(45, 150, rng=rng)
    nets = [from_weights(M, scale=0.1 / unit, **options) for M in (W, sparse.coo_array(W))]
    assert [net.storage for net in nets] == ["dense", "sparse"]

    def results(net):
        yield from (net.present(cues), net.present(cues[0]), net.fields(cues) == 0)
        for update in ("sequential", "random", "sync"):
            yield net.recall(cues, update=update, max_sweeps=7, rng=0).state
            for start in (cues[0], cues):
                sim = Simulation(net, start, update=update, rng=0)
                yield sim.run(8, temperature=[0.3, 0.3, 0, 0] * 2, record="state").state

    for dense, thin in zip(*map(results, nets), strict=True):
        assert_array_equal(thin, dense)


@pytest.mark.parametrize("batch", [7, 33, 100])
def test_fields_and_energies_of_a_batch(batch, isa, threads, rng):
    W, cues = random_weights(1003, rng, True), random_patterns(batch, 1003, rng=rng)
    net, spins = from_weights(sparse.csr_array(W)), reference.spins(cues)
    assert_array_equal(net.fields(cues), spins @ W)
    assert_array_equal(net.energy(cues), (spins @ W * spins).sum(1) / -2)


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "dok", "dia", "bsr"])
@pytest.mark.parametrize("family", ["array", "matrix"])
@pytest.mark.parametrize("dtype", [bool, np.int8, np.float32])
def test_every_format(form, family, dtype, rng):
    given = getattr(sparse, f"{form}_{family}")(random_weights(20, rng).astype(dtype))
    net = from_weights(given)
    assert_array_equal(net.getMatrix(), given.toarray())
    assert type(net.to_sparse()) is sparse.csr_array
    assert_array_equal(net.to_sparse().toarray(), given.toarray())


def test_unsorted_indices_duplicates_and_stored_zeros():
    untidy = sparse.csr_array(([1.5, 0, 0.5, 0, 2], [1, 2, 1, 1, 0], [0, 3, 5, 5]), (3, 3))
    net = from_weights(untidy)
    assert (net.energy(bits("111")), untidy.nnz) == (-2, 5)
    net.train(bits("111"))
    assert_array_equal(net.getMatrix(), [[0, 3, 0], [3, 0, 0], [0, 0, 0]])


def test_to_sparse_of_any_matrix(rng):
    net = HopfieldNetwork(9)
    net.train(random_patterns(4, 9, rng=rng))
    assert_array_equal(net.to_sparse().toarray(), net.getMatrix())


@pytest.mark.parametrize("count", [1, 5, 700])
def test_training_adds_only_on_the_connections(count, isa, threads, rng):
    W, patterns = random_weights(40, rng, unit=0.1), random_patterns(count + 3, 40, rng=rng)
    net = from_weights(sparse.csr_array(W))
    net.train(patterns[:3])
    net.train(patterns[3:])
    assert_array_equal(net.getMatrix(), W + reference.hebb(patterns) * (W != 0))
    net = copy.copy(net)
    net.forget(patterns)
    assert_array_equal(net.getMatrix(), W)
    net.clear()
    net.train(patterns)
    assert_array_equal(net.getMatrix(), reference.hebb(patterns) * (W != 0))
    assert net.storage == "sparse"


def test_edits_make_connections_and_outlast_forget():
    net = from_weights(sparse.csr_array([[0, 1, 1], [0, 0, 0], [0, 0, 0]]))
    net.train(bits("111"))
    matrix = net.getMatrix()
    matrix.set(0, 1, 5)
    matrix.add(0, 2, 5)
    matrix.add(1, 0, 5)
    assert_array_equal(matrix, [[0, 5, 7], [5, 0, 0], [0, 0, 0]])
    net.train(bits("100"))
    net = copy.copy(net)
    net.forget(bits("111"))
    assert_array_equal(net.getMatrix(), [[0, 4, 5], [4, 0, 0], [0, 0, 0]])


def test_symmetry_is_to_within_rounding():
    assert from_weights(sparse.csr_array([[0, 0.3], [0.1 + 0.2, 0]])).energy([1, 1]) < 0
    for W in ([[0, 1], [0, 0]], [[0, 0], [1, 0]], [[0, 1], [1.001, 0]]):
        with pytest.raises(HopfieldException, match="Asymmetric"):
            from_weights(sparse.csr_array(W)).energy([1, 1])


@pytest.mark.parametrize("hold", [np.asarray, np.triu, sparse.csr_array, lambda Q: Q.astype("i1")])
def test_a_qubos_energy(hold, rng):
    Q, x = hold(rng.normal(0, 40, (7, 7))), all_states(7) * 1.0
    net = HopfieldNetwork.from_qubo(Q)
    assert (net.neurons, net.ties) == ("binary", "keep")
    assert (net.storage == "sparse") == sparse.issparse(Q)
    assert_allclose(net.energy(x), ((x @ Q) * x).sum(1), atol=1e-11)
    ends = net.recall(x).state
    assert (net.energy((ends[:, None] ^ np.eye(7, dtype=bool))[5]) >= net.energy(ends[5])).all()


def test_a_small_qubo():
    assert HopfieldNetwork.from_qubo([[-1, 2], [0, -1]]).energy(all_states(2)).tolist() == [
        0,
        -1,
        -1,
        0,
    ]


def tampered(form, name):
    matrix = getattr(sparse, form)(np.ones((2, 2)))
    getattr(matrix, name)[1] = 7
    return matrix


@pytest.mark.parametrize(
    ("matrix", "cause"),
    [
        (sparse.csr_array((2, 3)), "square"),
        (sparse.csr_array([[0, np.nan], [0, 0]]), "finite"),
        (sparse.csr_array([[np.inf, 0], [0, 0]]), "finite"),
        (sparse.csr_array([[0, 1j], [0, 0]]), "real"),
        (tampered("csr_array", "indices"), "range"),
        (tampered("csc_array", "indptr"), "range"),
        (tampered("coo_array", "row"), "range"),
    ],
)
def test_refusals(matrix, cause):
    for make in (from_weights, HopfieldNetwork.from_qubo):
        with pytest.raises(HopfieldException, match=cause):
            make(matrix)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("sources", [0, 2, 0, 1]),
        ("sources", [0, -1, 0, 1]),
        ("sources", [1, 1, 0, 1]),
        ("starts", [0, 5, 4]),
    ],
)
def test_a_file_with_bad_indices_is_refused(name, value):
    from_weights(sparse.csr_array(np.ones((2, 2)))).save(good := io.BytesIO())
    with np.load(io.BytesIO(good.getvalue())) as saved:
        arrays = {**saved, name: np.array(value, saved[name].dtype)}
    del arrays["checksum"]
    archive.write(bad := io.BytesIO(), arrays)
    with pytest.raises(HopfieldException, match="ind"):
        HopfieldNetwork.load(io.BytesIO(bad.getvalue()))


def test_scipy_is_needed_only_to_pass_or_ask(tmp_path):
    from_weights(sparse.csr_array([[0, 2], [2, 0]])).save(tmp_path / "net")
    code = """
        import sys, hopfield
        net = hopfield.HopfieldNetwork.load("net")
        net.train([1, 1])
        print(net.energy([1, 1]), "scipy" in sys.modules)
    """
    assert python(code, cwd=tmp_path).split() == ["-3.0", "False"]


def test_index_pointers_whose_differences_wrap_are_refused():
    W = sparse.csr_array(np.ones((4, 4)))
    W.indices, W.indptr = W.indices.astype(np.int64), np.array([0, 2**63 - 1, -2, 12, 16])
    with pytest.raises(HopfieldException, match="out of order"):
        HopfieldNetwork.from_weights(W)


@pytest.mark.parametrize("kind", [np.array, sparse.csr_array])
def test_a_masks_diagonal_does_not_count_in_the_scale(kind):
    ring = np.roll(np.eye(9), 1, 0) + np.roll(np.eye(9), -1, 0)
    for mask in (ring, ring + np.eye(9)):
        net = HopfieldNetwork(9, connections=kind(mask))
        net.train(np.ones(9))
        assert_array_equal(net.fields(np.ones(9)), 1)
    with pytest.raises(HopfieldException, match="off the diagonal"):
        HopfieldNetwork(9, connections=kind(np.eye(9)))
