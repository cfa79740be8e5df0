"""Published figures, by the protocols of examples/published_figures.py."""

import runpy
from types import SimpleNamespace

import pytest
from helpers import ROOT

from hopfield.rules import Polynomial

figures = SimpleNamespace(**runpy.run_path(str(ROOT / "examples" / "published_figures.py")))


def test_hopfields_exact_recall(rng):
    assert figures.exact_recall("binary", "keep", rng) == pytest.approx(0.6, abs=0.04)
    assert figures.exact_recall("bipolar", "off", rng) == pytest.approx(0.97, abs=0.03)


@pytest.mark.parametrize(
    ("load", "error", "tolerance"),
    [
        (0.105, 0.001, 0.3),
        (0.138, 0.0036, 0.12),
        (0.185, 0.01, 0.12),
        (0.37, 0.05, 0.03),
        (0.61, 0.1, 0.02),
    ],
)
def test_one_step_error(load, error, tolerance, rng):
    assert figures.one_step_error(load, rng) == pytest.approx(error, rel=tolerance)


def test_capacity(rng):
    assert figures.share_retrieved(2000, 0.1, rng) > 0.97
    assert figures.share_retrieved(2000, 0.2, rng) < 0.1
    assert figures.share_retrieved(500, 0.16, rng) > figures.share_retrieved(4000, 0.16, rng) + 0.3


@pytest.mark.parametrize(
    ("temperature", "m", "tolerance"),
    [(0.5, 0.9575, 0.003), (0.7, 0.8286, 0.008), (0.9, 0.5254, 0.03)],
)
def test_magnetisation(temperature, m, tolerance, rng):
    assert figures.magnetisation(temperature, rng) == pytest.approx(m, abs=tolerance)


def test_mixture(rng):
    fixed, overlaps = figures.mixture(rng)
    assert fixed
    assert overlaps == pytest.approx([0.5] * 3, abs=0.08)


def test_storkey_capacity(rng):
    assert figures.share_stable("storkey", 61, rng) > 0.98
    assert figures.share_stable("hebb", 61, rng) < 0.02


def test_projection_capacity(rng):
    assert figures.share_stable("projection", 180, rng) == 1
    assert figures.one_flip_repaired(rng) > 0.95


def test_krotov_and_hopfield(rng):
    assert figures.memories_reached(3, rng) == 0
    assert figures.memories_reached(5, rng) > 0.97
    assert (figures.solves_xor(2), figures.solves_xor(3)) == (False, True)


@pytest.mark.parametrize(
    ("degree", "count", "share"), [(2, 11, 0.95), (3, 360, 0.9), (4, 7240, 0.88)]
)
def test_error_free_capacity(degree, count, share, rng):
    assert figures.share_stable(Polynomial(degree), count, rng, 100) == pytest.approx(
        share, abs=0.05
    )


def test_demircigil(rng):
    assert figures.exponential_repair(rng) == 1


def test_ramsauer(rng):
    lowest, largest_change = figures.continuous_energies(rng)
    assert lowest >= 0
    assert largest_change < 1e-12


def test_onsager(rng):
    pytest.importorskip("scipy")
    assert figures.square_lattice(rng) == pytest.approx((0.9113, -1.7456), abs=0.002)


def test_the_capacity_for_sequences(rng):
    assert figures.sequence_overlap(0.24, rng) == pytest.approx(0.93, abs=0.03)
    assert abs(figures.sequence_overlap(0.3, rng)) < 0.15


@pytest.mark.parametrize(("load", "overlap"), [(0.2, 0.97), (0.4, 0.79), (0.5, 0.62), (0.8, 0)])
def test_extreme_dilution(load, overlap, rng):
    pytest.importorskip("scipy")
    assert figures.diluted_overlap(load, rng) == pytest.approx(overlap, abs=0.03)


def test_a_palimpsest_holds_only_the_young(rng):
    young, old = figures.palimpsest_overlaps([0.04, 0.08], rng)
    assert old < 0.6 < 0.9 < young


def test_the_capacity_for_sparse_patterns(rng):
    assert [figures.sparse_patterns_held(load, rng) for load in (0.6, 1.0)] == [1, 0]
