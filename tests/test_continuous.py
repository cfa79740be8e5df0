import copy
import functools
import io
import pickle
import tracemalloc

import numpy as np
import pytest
import reference
from helpers import interrupt, posix
from numpy.testing import assert_allclose, assert_array_equal

from hopfield import (
    ContinuousMemory,
    HopfieldException,
    HopfieldNetwork,
    MatrixError,
    NeuralNetworkError,
)

WIDE = float(np.finfo(np.longdouble).eps)  # the reference's: just float64 on Windows and Apple Arm
dtypes = pytest.mark.parametrize("dtype", [np.float32, np.float64])
similarities = pytest.mark.parametrize("similarity", ["euclidean", "dot"])


def memory_of(patterns, **options):
    memory = ContinuousMemory(np.shape(patterns)[-1], **options)
    memory.train(patterns)
    return memory


def clustered(size, count, rng):
    """Groups of near and exact copies, which the screen cannot tell apart."""
    patterns = rng.normal(size=(9, size))[rng.integers(9, size=count)] + 3
    return patterns + rng.normal(size=(count, size)) * rng.choice([0, 1e-3, 0.3], (count, 1))


@functools.cache
def case(size, count, batch, dtype, similarity, beta, partial):
    rng = np.random.default_rng(size)
    patterns = clustered(size, count, rng).astype(dtype)
    cues = patterns[rng.integers(count, size=batch)] + rng.normal(0, 0.4, (batch, size))
    known = rng.random(cues.shape) < 0.6 if partial else None
    expected = reference.attend(patterns, cues, beta, similarity, known if partial else True)
    return patterns, cues, known, *expected


@dtypes
@similarities
@pytest.mark.parametrize("beta", [1e-9, 0.01, 1, 300, np.inf])
@pytest.mark.parametrize(
    ("size", "count", "batch", "partial"),
    [(1, 5, 3, 0), (3, 70, 20, 1), (37, 2200, 1, 0), (70, 300, 40, 0), (70, 300, 19, 1)],
)
def test_it_equals_the_definition(
    size, count, batch, partial, dtype, similarity, beta, isa, threads
):
    patterns, cues, known, blends, energies = case(
        size, count, batch, dtype, similarity, beta, partial
    )
    memory = memory_of(patterns, beta=beta, similarity=similarity, dtype=dtype)
    result = memory.present(np.where(known, cues, np.nan) if partial else cues, known=known)
    assert result.dtype == dtype
    rounding = np.finfo(dtype).eps * (beta < np.inf)
    assert_allclose(result, blends.astype(float), 0, 1000 * rounding)
    if not partial:
        slack = 1e-13 + 500 * (rounding + WIDE)
        assert_allclose(memory.energy(cues), energies.astype(float), slack)
        expected = reference.similarities(patterns, cues, similarity).argmax(1)
        assert_array_equal(memory.nearest(cues), expected, strict=True)


@dtypes
@pytest.mark.parametrize(
    ("unit", "offset"), [(1, 0), (1, 1e6), (1e-30, 0), (1e30, 0), (1e-300, 0), (5e305, 0)]
)
def test_stored_data_comes_back_unchanged_in_any_units(unit, offset, dtype, rng):
    if not float(np.finfo(dtype).tiny) < unit < float(np.finfo(dtype).max):
        return pytest.skip("outside the dtype")
    grey = np.vstack([[200, 30, 90, 250], [255] * 4, rng.integers(256, size=(98, 4))]).astype("u1")
    for patterns in (grey, np.tile(grey, 30)):
        stored = (patterns * float(unit) + offset).astype(dtype)
        memory = memory_of(stored, dtype=dtype)
        assert_array_equal(memory.present(stored), stored, strict=True)
        assert_array_equal(memory.present(stored + dtype(0.4 * unit)), stored)
        assert not memory.energy(stored).any()
    assert_array_equal(memory_of(grey, dtype=dtype).present(grey), grey)


@dtypes
def test_a_large_offset_leaves_the_weights_alone(dtype, rng):
    patterns = rng.integers(256, size=(200, 40)) + np.where(np.arange(200) % 2, 1e6, -1e6)[:, None]
    cues = patterns[:30] + rng.integers(-99, 99, (30, 40))
    expected = reference.attend(patterns, cues, 1e-5, "euclidean")[0].astype(float)
    result = memory_of(patterns, beta=1e-5, dtype=dtype).present(cues)
    assert_allclose(result, expected, 2 * np.finfo(dtype).eps + 8 * WIDE)


def test_scales_far_apart():
    patterns = np.array([[0, 0], [1e-200, 0], [0, 3e-200], [1, 1]])
    assert memory_of(patterns).nearest(patterns).tolist() == [0, 1, 2, 3]
    assert memory_of([[0, 1], [1e-9, 1]]).nearest([[1e200, 0], [-1e200, 0]]).tolist() == [1, 0]
    far = memory_of(np.eye(64)).nearest(1e200 * np.eye(64))
    assert_array_equal(far, np.arange(64))


@similarities
def test_the_first_among_equals(similarity, isa, threads, rng):
    patterns, cues = rng.integers(2, size=(3000, 24)), rng.integers(2, size=(50, 24))
    expected = reference.similarities(patterns, cues, similarity).argmax(1)
    assert_array_equal(memory_of(patterns, similarity=similarity).nearest(cues), expected)


def test_few_weighty_patterns_give_one_answer_however_they_are_batched(isa, threads):
    patterns, cues, *_ = case(37, 5000, 40, np.float64, "euclidean", 1, False)
    memory = memory_of(patterns, beta=3)
    whole = np.array([memory.present(cue) for cue in cues])
    assert_array_equal(memory.present(cues[:7]), whole[:7])
    assert_allclose(memory.present(cues), whole, 1e-12)


def test_long_patterns_overflow_no_product(isa):
    patterns = np.where(np.arange(33)[:, None] * 5000 > np.arange(170_000), 1, -1).astype("f4")
    assert_array_equal(memory_of(patterns, dtype="f4").nearest(patterns[::4]), range(0, 33, 4))


@dtypes
@similarities
@pytest.mark.parametrize("beta", [0.05, 2])
def test_recall_stops_and_the_energy_falls(dtype, similarity, beta, rng):
    memory = memory_of(rng.normal(size=(300, 12)), beta=beta, similarity=similarity, dtype=dtype)
    states = cues = rng.normal(size=(30, 12))
    rounding, energies = np.finfo(dtype).eps, []
    for _ in range(10):
        energies.append(memory.energy(states))
        states = memory.present(states)
    assert np.min(energies) >= 0
    assert np.diff(energies, axis=0).max() < 300 * rounding
    result = memory.recall(cues, max_sweeps=1000)
    assert result.converged.all()
    assert_allclose(memory.present(result.state), result.state, 0, 1000 * rounding)
    assert memory.recall(cues[0], max_sweeps=1)[1:] == (1, False, "limit")


def test_recall_of_pictures(rng):
    stack = rng.integers(256, size=(50, 6, 7)).astype(np.uint8)
    memory, known = ContinuousMemory(42), np.indices((6, 7))[0] < 3
    memory.train(stack)
    result = memory.recall(np.where(known, stack, np.nan), known=known)
    assert_array_equal(result.state, stack.astype(float), strict=True)
    assert (result.sweeps == 2).all()
    assert memory.recall(stack[3])[1:] == (1, True, "fixed")
    assert (memory.nearest(stack[3]), memory.present(stack[:0]).shape) == (3, (0, 6, 7))


@pytest.mark.parametrize("seed", range(6))
def test_random_call_sequences(seed, isa):
    rng = np.random.default_rng(seed)
    size, similarity = rng.choice([2, 30]), rng.choice(["euclidean", "dot"])
    memory, model = ContinuousMemory(size, similarity=similarity), []
    actions = ["train", "forget", "newest", "beta", "copy", "clear"]
    for action in rng.choice(actions, 50, p=[0.4, 0.15, 0.15, 0.12, 0.15, 0.03]):
        if action == "train":
            rows = clustered(size, rng.choice([1, 40, 150]), rng) * rng.choice([1, 1, 1e9, 1e-9])
            memory.train(rows)
            model += rows.tolist()
        elif action in ("forget", "newest") and model:
            gone = model[-20:] if action == "newest" else [model[rng.integers(len(model))]]
            memory.forget(gone)
            for row in gone:
                del model[len(model) - 1 - model[::-1].index(row)]
        elif action == "beta":
            memory.beta = rng.choice([np.inf, 0.5])
        elif action == "copy":
            memory.save(file := io.BytesIO())
            loaded = ContinuousMemory.load(io.BytesIO(file.getvalue()))
            clones = loaded, copy.copy(memory), pickle.loads(pickle.dumps(memory))
            memory.train(np.ones(size))  # must not reach the clones
            memory = clones[rng.integers(3)]
        elif action == "clear":
            memory.clear()
            model = []
        assert memory.patterns.tolist() == model
        if model:
            cues = np.array(model)[rng.integers(len(model), size=9)] + rng.normal(size=(9, size))
            expected = reference.attend(model, cues, memory.beta, similarity)[0].astype(float)
            assert_allclose(memory.present(cues), expected, 1e-7, 1e-7)


@dtypes
@pytest.mark.parametrize("size", [2, 10, 30, 300])
def test_memory_stays_near_the_data(size, dtype, rng):
    patterns, cues = rng.normal(size=(5000, size)).astype(dtype), rng.normal(size=(3000, size))
    memory = memory_of(patterns, dtype=dtype)
    for memory.beta in (np.inf, 0.1):
        memory.present(cues[:20])
        tracemalloc.start()
        memory.present(cues)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 3000 * 5000 + 4 * cues.nbytes
        assert memory.nbytes < 1.5 * patterns.nbytes + 1000


@posix
def test_ctrl_c(threads, rng):
    memory = memory_of(np.ones((20_000, 100)) + rng.normal(0, 1e-9, (20_000, 100)), beta=1e12)
    interrupt(lambda: memory.present(np.zeros((100_000, 100))))
    assert memory.nearest(memory.patterns[5]) == 5


@pytest.mark.parametrize(
    ("bad", "cause"),
    [([1, np.nan], "nan"), ([[1, 2], [np.inf, 0]], "inf"), ([1, 2, 3], "size 3"), ("12", "text")],
)
def test_a_refusal_changes_nothing(bad, cause):
    memory = memory_of([1, 2])
    for method in (memory.train, memory.forget):
        with pytest.raises(NeuralNetworkError, match=cause):
            method(bad)
    for method in (memory.present, memory.recall, memory.energy, memory.nearest):
        with pytest.raises(MatrixError, match=cause):
            method(bad)
    assert memory.patterns.tolist() == [[1, 2]]


def test_other_refusals(tmp_path):
    memory = ContinuousMemory(2, dtype=np.float32)
    for method in (memory.present, memory.recall, memory.energy, memory.nearest):
        with pytest.raises(MatrixError, match="no patterns"):
            method([1, 2])
    with pytest.raises(NeuralNetworkError, match="too large for float32"):
        memory.train([1e300, 0])
    with pytest.raises(NeuralNetworkError, match="never trained"):
        memory.forget([1, 2])
    for options in [{"beta": b} for b in (0, -1, -np.inf, np.nan)] + [
        {"similarity": "cos"},
        {"dtype": int},
    ]:
        with pytest.raises(HopfieldException, match=next(iter(options))):
            ContinuousMemory(2, **options)
    for saved, loader in [(memory, HopfieldNetwork), (HopfieldNetwork(2), ContinuousMemory)]:
        saved.save(tmp_path / "file")
        with pytest.raises(HopfieldException, match=f"holds a {type(saved).__name__}"):
            loader.load(tmp_path / "file")


def test_negative_zero_can_be_forgotten():
    memory = memory_of([-0.0, 1])
    memory.forget([0, 1])
    assert memory.n_patterns == 0


@pytest.mark.parametrize(("offset", "outliers"), [(0, []), (1e6, []), (0, [[1e9]])])
def test_recall_leaves_a_saddle(offset, outliers):
    memory = memory_of([[offset], [offset + 200], *outliers], beta=2e-4, dtype="f4")
    assert memory.recall([offset + 103]).state - offset == pytest.approx(195.75, abs=0.1)


def test_a_batch_is_as_accurate_as_one_cue(rng):
    memory = memory_of(np.tile([[0], [1], [3]], (20, 1)) + 1e6, beta=1e-6, dtype="f4")
    assert_allclose(memory.energy(np.full((40, 1), 1e6)), memory.energy([1e6]), 1e-4)
    far = rng.normal(size=(100, 32))
    far *= 1000 / np.linalg.norm(far, axis=1, keepdims=True)
    memory, cues = memory_of([*far, *-far], beta=1, dtype="f4"), rng.normal(0, 1e-4, (64, 32))
    assert_allclose(memory.present(cues), [memory.present(cue) for cue in cues], atol=1e-3)


def test_a_huge_pattern_leaves_the_others_alone():
    ordinary, cues = [[0], [1], [5], [6], [7]], [[0.2], [4]]
    both = [memory_of(patterns, beta=1) for patterns in (ordinary, [*ordinary, [1e160]])]
    assert_allclose(*(memory.present(cues) for memory in both), 1e-15)
    assert memory_of([[1e-30], [2e-30], [1e300]]).nearest([2e-30]) == 1
    assert memory_of(1e200 * np.eye(2), similarity="dot").energy([1e200, 0]) == 0


@similarities
def test_fractional_ties_are_exact(similarity, rng):
    for pattern in rng.random((200, 3)):
        memory = memory_of([pattern, np.roll(pattern, 1)], similarity=similarity)
        assert memory.nearest([0.1] * 3) == 0
        ahead = np.roll(pattern, 1)[0] > pattern[0]
        assert memory.nearest([np.nextafter(0.1, 1), 0.1, 0.1]) == ahead


def test_a_zero_cue_at_a_zero_pattern_still_blends():
    memory = ContinuousMemory(1, beta=0.5)
    memory.train([[0], [2]])
    assert memory.present([0]) == pytest.approx(0.5379, abs=1e-4)
    assert memory.energy([0]) == pytest.approx(0.7598, abs=1e-4)


@pytest.mark.parametrize("similarity", ["euclidean", "dot"])
@pytest.mark.parametrize("best", [0, 1e-300, 1e-170, 1])
@pytest.mark.parametrize("other", ["none", "one large pattern", "a large shared entry"])
def test_blends_do_not_depend_on_the_range_of_the_values(similarity, best, other, isa, rng):
    patterns = np.column_stack([rng.normal(size=(40, 3)), np.zeros(40)])
    patterns[0] *= best
    if other == "one large pattern":
        patterns[-1] = 0, 0, 0, 1.7e308
    if other == "a large shared entry":
        patterns[:, 3] = 1e200
    cues = patterns[:2] * (1 if similarity == "euclidean" else [1, 1, 1, 0])
    memory = ContinuousMemory(4, beta=0.5, similarity=similarity)
    memory.train(patterns)
    with np.errstate(over="ignore"):
        blends, energies = reference.attend(patterns, cues, 0.5, similarity)
        assert_allclose(memory.present(cues), blends.astype(float), 1e-13, 1e-15)
    if similarity == "euclidean":
        assert_allclose(memory.energy(cues), energies.astype(float), 1e-13)


@pytest.mark.parametrize("similarity", ["euclidean", "dot"])
@pytest.mark.parametrize("beta", [0.01, 1, np.inf])
@pytest.mark.parametrize("large", [1.7e308, 1e5])
def test_a_forgotten_pattern_leaves_no_trace(similarity, beta, large, rng):
    patterns, cues = rng.normal(size=(2, 200, 40))
    fresh, used = (ContinuousMemory(40, beta=beta, similarity=similarity) for _ in range(2))
    for memory in (fresh, used):
        memory.train(patterns[:-1])
        memory.train(patterns[-1])
    used.train(large * np.eye(40)[0])
    used.present(cues)
    used.forget(large * np.eye(40)[0])
    assert_array_equal(used.energy(cues), fresh.energy(cues))
    assert_array_equal(used.present(cues), fresh.present(cues))


@pytest.mark.parametrize("beta", [0.1, np.inf])
def test_a_cue_that_tells_nothing_finds_all_patterns_equal(beta, rng):
    patterns = rng.normal(size=(300, 40))
    expected = patterns[0] if beta == np.inf else patterns.mean(0)
    for similarity, known in ("dot", None), ("euclidean", np.zeros(40, bool)):
        memory = ContinuousMemory(40, beta=beta, similarity=similarity)
        memory.train(patterns)
        assert_allclose(memory.present(np.zeros(40), known=known), expected, 0, 1e-14)
