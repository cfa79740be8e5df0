"""Strengths, associations, fading, sparse coding and connections, against the literal matrix."""

import copy
import io
import pickle

import numpy as np
import pytest
import reference
from helpers import bits, trained, weights
from numpy.testing import assert_allclose, assert_array_equal

from hopfield import (
    HopfieldException,
    HopfieldNetwork,
    NeuralNetworkError,
    Simulation,
    corrupt,
    experiments,
    random_patterns,
)
from hopfield.rules import Covariance


class Literal:
    """Replays a network's history."""

    def __init__(self, start, mask, activity):
        self.start, self.mask, self.activity, self.history = start, mask, activity, []

    def terms(self):
        found = []
        for event in self.history:
            if event[0] == "fade":
                found = [(e, strength * event[1]) for e, strength in found]
            elif event[0] == "term":
                found.append((event, event[3]))
        return found

    def matrix(self):
        W, mask = self.start.copy(), self.mask.copy()
        for kind, *details in self.history:
            if kind == "term":
                x, y = (
                    p - self.activity if self.activity else reference.spins(p) for p in details[:2]
                )
                W += details[2] * np.outer(x, y) * mask * ~np.eye(len(W), dtype=bool)
            elif kind == "fade":
                W *= details[0]
            else:
                W[details[0]] = details[1] + (W[details[0]] if kind == "add" else 0)
                mask[details[0]] = True
        return W


def random_start(seed, size, rng):
    everywhere, mask = np.ones((size, size), bool), rng.random((size, size)) < 0.4
    W, activity = rng.integers(1, 4, mask.shape) * rng.choice([1, 0.1]), [None, 0.2][seed % 2]
    options = {
        "ties": rng.choice(["off", "on", "keep"]),
        "neurons": rng.choice(["bipolar", "binary"]),
    }
    kind = seed // 2 % 4
    if kind == 3 and activity:
        thin = pytest.importorskip("scipy.sparse").csr_array(W * mask)
        return HopfieldNetwork.from_weights(thin, **options), Literal(W * mask * 1.0, mask, None)
    if kind == 3:
        return HopfieldNetwork.from_weights(W, **options), Literal(W * 1.0, everywhere, None)
    options |= [{}, {"storage": "dense"}, {"connections": mask}][kind]
    net = HopfieldNetwork(size, rule=Covariance(activity) if activity else "hebb", **options)
    return net, Literal(np.zeros(mask.shape), mask if kind == 2 else everywhere, activity)


ACTIONS = {"train": 4, "associate": 2, "fade": 2, "forget": 2, "edit": 1, "copy": 2, "bias": 1}


@pytest.mark.parametrize("seed", range(48))
def test_random_call_sequences(seed, isa):
    rng = np.random.default_rng(seed)
    size = rng.choice([3, 12, 33, 70])
    net, literal = random_start(seed, size, rng)
    pool, whole = random_patterns(8, size, activity=literal.activity, rng=rng), seed % 3 == 0
    for action in rng.choice([*ACTIONS], 25, p=np.divide([*ACTIONS.values()], 14)):
        if action in ("train", "associate"):
            cues, targets = pool[rng.integers(8, size=(2, rng.choice([1, 3, 70])))]
            strengths = rng.choice([1, 2, -1, 0] if whole else [1, 0.1, 0.2, -0.3], len(cues))
            strengths = [1, strengths[0], strengths][rng.integers(3)]
            if action == "train":
                net.train(targets := cues, strength=strengths)
            else:
                net.associate(cues, targets, strength=strengths)
            strengths = np.broadcast_to(strengths, len(cues))
            literal.history += [
                ("term", *term) for term in zip(cues, targets, strengths, strict=True)
            ]
        elif action == "fade" and not whole:
            net.fade(factor := rng.choice([0.5, 0.9, 1]))
            literal.history.append(("fade", factor))
        elif action == "forget" and net.n_patterns:
            net.forget(pattern := rng.choice(net.patterns))
            matches = [e[0] == "term" and (e[1] == pattern).all() for e in literal.history]
            del literal.history[np.flatnonzero(matches)[-1]]
        elif action == "edit" and seed >= 24:
            kind, where = rng.choice(["set", "add"]), tuple(rng.integers(size, size=2))
            getattr(net.getMatrix(), kind)(*where, value := rng.choice([-3, 0.25]))
            literal.history.append((kind, where, value))
        elif action == "copy":
            net.save(file := io.BytesIO())
            clones = (
                copy.copy(net),
                pickle.loads(pickle.dumps(net)),
                net.load(io.BytesIO(file.getvalue())),
            )
            net.associate(pool[0], pool[1], strength=3)  # must not reach the clones
            net = clones[rng.integers(3)]
        elif action == "bias":
            net.bias = rng.normal(0, 0.2, size) * rng.integers(2)
        check_against(net, literal, rng)


def check_against(net, literal, rng):
    plain = reference.Network.like(net, literal.matrix())
    cues = random_patterns(5, net.size, rng=rng)
    assert_allclose(net.getMatrix(), plain.W, atol=1e-11)
    assert_allclose(net.strengths, [strength for _, strength in literal.terms()])
    assert net.patterns.tolist() == [event[1].tolist() for event, _ in literal.terms()]
    assert_allclose(net.fields(cues), plain.fields(cues), atol=1e-9)
    assert_array_equal(net.present(cues), plain.present(cues))
    update, known = rng.choice(["sequential", "sync"]), rng.random(net.size) < 0.8
    result = net.recall(cues, update=update, known=known, max_sweeps=3)
    assert_array_equal(result.state[0], plain.recall(cues[0], update, known=known, max_sweeps=3)[0])
    sim = Simulation(net, cues, update=update, dynamics="metropolis")
    sim.step()
    assert_array_equal(sim.state[1], plain.cold_sweep(cues[1], update, sim.state[1]))
    if np.abs(plain.W - plain.W.T).max() < 1e-12:
        assert_allclose(
            [net.energy(sim.state), sim.energy], [plain.energy(sim.state)] * 2, atol=1e-8
        )
    else:
        with pytest.raises(HopfieldException, match="Asymmetric"):
            net.energy(cues)


@pytest.mark.parametrize("rule", ["hebb", Covariance(0.1)], ids=repr)
def test_a_long_fading_stream_answers_and_moves_as_its_matrix(rule, isa, threads, rng):
    net = HopfieldNetwork(600, rule=rule)
    patterns = random_patterns(500, 600, activity=getattr(rule, "activity", None), rng=rng)
    for pattern in patterns:
        net.fade(0.9)
        net.train(pattern)
    assert (net.n_patterns, net.storage) == (350, "packed")  # 0.9**348 is just above 2**-53
    dense = HopfieldNetwork.from_weights(
        weights(net), bias=net.bias, scale=net.scale, neurons=net.neurons
    )
    cues = np.vstack([random_patterns(200, 600, rng=rng), patterns[-30:]])
    assert_array_equal(net.present(cues), dense.present(cues))
    for heat in (0.02, 0.3):
        sims = [Simulation(each, patterns[-1], temperature=heat, rng=0) for each in (net, dense)]
        assert_array_equal(*(sim.run(30, record="state").state for sim in sims))
    for margin in (1e-7, -1e-7):  # far inside a first estimate's error
        net.bias = 0
        net.bias = margin - net.fields(cues[0])
        assert (net.present(cues[0]) == (margin > 0)).all()


def test_fading_frees_memory_and_can_end_everything(rng):
    net = trained(random_patterns(5000, 1000, rng=rng)[:900])
    net.fade(2.0**-1074)
    assert net.n_patterns == 900
    net.fade(0.25)
    assert (net.n_patterns, net.nbytes < 1000, net.getMatrix().any()) == (0, True, False)


def test_whole_strengths_stay_exact():
    net = HopfieldNetwork(3)
    net.train(bits("111", "111", "110"), strength=[2**45, -(2**45), 1])
    assert_array_equal(net.fields(bits("110")) * 3, [2, 2, -2])


def test_a_sequence_replays_and_mirrored_associations_have_an_energy(rng):
    net, frames = HopfieldNetwork(400), random_patterns(10, 400, rng=rng)
    net.associate(frames[:-1], frames[1:])
    assert_array_equal(net.present(frames[:-1]), frames[1:])
    net.associate(frames[1:], frames[:-1])
    assert_allclose(net.energy(frames), reference.energy(weights(net), frames, 0, net.scale))


def test_covariances_units(rng):
    net, patterns = HopfieldNetwork(200, rule=Covariance(0.1)), rng.random((30, 200)) < 0.1
    net.train(patterns)
    assert (net.rule, net.neurons, net.bias[0]) == ("covariance", "binary", -0.4)
    assert net.scale == pytest.approx(1 / 18)
    sim = Simulation(net, rng.random((4, 200)) < 0.3, temperature=0.3, rng=0)
    trace = sim.run(3, record=["overlaps", "state"])
    assert trace.magnetization is None
    assert_allclose(trace.overlaps, trace.state @ (patterns - 0.1).T / 18, atol=1e-12)
    assert_allclose(sim.overlaps, trace.overlaps[-1], atol=1e-12)
    assert_array_equal(net.nearest(sim.state), (sim.state * 1 @ patterns.T).argmax(1))
    mask = np.tri(200, k=-1)
    assert HopfieldNetwork(200, rule=Covariance(0.1), connections=mask).scale == pytest.approx(
        1 / (99.5 * 0.09)
    )


def test_connections_dense_or_sparse(rng):
    sparse = pytest.importorskip("scipy.sparse")
    mask, patterns = rng.random((50, 50)) < 0.2, random_patterns(600, 50, rng=rng)
    for given in (mask, sparse.coo_array(mask * -2.5)):
        net = trained(patterns, connections=given)
        assert (net.storage, net.scale) == ("sparse", 1 / ((mask.sum() - mask.trace()) / 50))
        assert_array_equal(net.getMatrix(), reference.hebb(patterns) * mask)
        net.clear()
        net.train(patterns[0])
        assert_array_equal(net.getMatrix(), reference.hebb(patterns[:1]) * mask)


def test_sparse_patterns_and_their_damage(rng):
    patterns = random_patterns(3000, 50, activity=0.2, rng=rng)
    damaged = corrupt(patterns, 0.3, keep_activity=True, rng=rng)
    assert (patterns.sum(1) == 10).all()
    assert (damaged.sum(1) == 10).all()
    assert ((damaged & patterns).sum(1) == 7).all()
    assert_allclose([patterns.mean(0), damaged.mean(0)], 0.2, atol=0.03)


def test_a_picture_keeps_its_activity_and_gets_all_its_damage():
    picture = np.eye(28, dtype=bool)
    for given in picture, picture[None]:
        damaged = corrupt(given, 0.4, keep_activity=True, rng=0)
        assert (damaged.sum(), (damaged & picture).sum()) == (28, 17)
    with pytest.raises(HopfieldException, match="only 1 silent"):
        corrupt(bits("1110"), 1, keep_activity=True)


@pytest.mark.parametrize(
    "options", [{}, {"storage": "dense"}, {"connections": np.ones((200, 200), bool)}]
)
def test_a_pattern_is_dropped_only_once_it_is_faint_beside_the_strongest(options, rng):
    net, (strong, weak, new) = HopfieldNetwork(200, **options), random_patterns(3, 200, rng=rng)
    net.train([strong, weak], strength=[1e20, 1])
    net.fade(1e-10)
    assert_array_equal(net.patterns, [strong, weak])
    net.fade(1e-7)
    assert_array_equal(net.patterns, [strong])
    net.train(new, strength=1e20)
    net.fade(0.5)
    assert_array_equal(net.patterns, [new])
    assert_array_equal(net.getMatrix(), 5e19 * reference.hebb(new[None]))


def test_experiments_suit_the_rule():
    table = experiments.retrieval(
        1000, [0.1, 3], noise=0.1, rule=Covariance(0.05), networks=2, rng=0
    )
    held, lost = table["overlap"].reshape(2, -1)
    assert_allclose(held, 1)
    assert lost.mean() < 0.7


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda net, x: net.train(x, strength=np.nan), NeuralNetworkError, "finite"),
        (lambda net, x: net.train(x, strength=[1, np.inf]), NeuralNetworkError, "finite"),
        (lambda net, x: net.train(x, strength=[1, 2, 3]), NeuralNetworkError, "one a pattern"),
        (lambda net, x: net.train(x, strength=1e308), NeuralNetworkError, "overflow"),
        (lambda net, x: net.associate(x, x[0]), NeuralNetworkError, "2 and 1 patterns"),
        (lambda net, x: net.fade(1.1), HopfieldException, "from 0 to 1"),
        (lambda net, x: net.fade(-0.1), HopfieldException, "from 0 to 1"),
        (lambda net, x: net.fade(np.nan), HopfieldException, "finite"),
        (lambda net, x: Covariance(1e-320), HopfieldException, "too small"),
        (lambda net, x: Covariance(0), HopfieldException, "between 0 and 1"),
        (lambda net, x: random_patterns(1, 4, activity=1), HopfieldException, "between 0 and 1"),
        (
            lambda net, x: HopfieldNetwork(4, rule="covariance"),
            HopfieldException,
            "needs an activity",
        ),
        (lambda net, x: HopfieldNetwork(4, connections=np.eye(3)), HopfieldException, r"\(4, 4\)"),
        (lambda net, x: HopfieldNetwork(4, connections=np.ones(4)), HopfieldException, "square"),
    ],
)
def test_a_refusal_changes_nothing(call, error, cause):
    net = trained(bits("0101"))
    with pytest.raises(error, match=cause):
        call(net, bits("1100", "1010"))
    assert_array_equal(net.getMatrix(), reference.hebb([bits("0101")]))
    assert net.strengths.tolist() == [1]


@pytest.mark.parametrize("rule", ["storkey", "projection", "exponential"])
def test_other_rules_name_those_that_take_the_options(rule):
    net, x = HopfieldNetwork(4, rule=rule), bits("0101")
    for call in (
        lambda: net.train(x, strength=2),
        lambda: net.associate(x, ~x),
        lambda: net.fade(0.5),
        lambda: HopfieldNetwork(4, rule=rule, connections=np.ones((4, 4))),
    ):
        with pytest.raises(HopfieldException, match="'hebb', 'covariance'"):
            call()


@pytest.mark.parametrize("activity", [None, 0.1])
@pytest.mark.parametrize(("size", "count"), [(600, 40), (333, 1100)])
def test_a_large_matrix_and_its_sums(size, count, activity, isa, threads, rng):
    patterns = random_patterns(count, size, activity=activity, rng=rng)
    net = HopfieldNetwork(size, rule=Covariance(activity) if activity else "hebb")
    net.train(patterns, strength=(strengths := rng.normal(size=count)))
    x = patterns - activity if activity else reference.spins(patterns)
    plain = reference.Network.like(net, (x.T * strengths) @ x * (1 - np.eye(size)))
    assert_allclose(net.getMatrix(), plain.W, atol=1e-10)
    assert_array_equal(net.getMatrix(), net.getMatrix().T)
    assert_allclose(net.fields(patterns[:30]), plain.fields(patterns[:30]), atol=1e-10)
    assert_allclose(net.energy(patterns[:30]), plain.energy(patterns[:30]), atol=1e-8)


def test_a_partial_cue_meets_the_bias_as_a_whole_one_would():
    patterns = random_patterns(200, 2000, activity=0.05, rng=0)
    net = HopfieldNetwork(2000, rule=Covariance(0.05))
    net.train(patterns)
    known = np.arange(2000) < np.array([[600], [2000], [0], [600], [1100]])
    expected = patterns[:5] & known.any(1, keepdims=True)
    assert_array_equal(net.recall(patterns[:5], known=known).state, expected)


def test_unequal_associations_name_the_shapes_read():
    with pytest.raises(NeuralNetworkError, match=r"targets of shape \(2, 2\).* 2 and 1 patterns"):
        HopfieldNetwork(4).associate([[1, 1, 0, 0], [1, 0, 1, 0]], [[1, 0], [1, 1]])
