import re

import pytest
from helpers import ROOT, python


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("book_chapter", [], "[True, False, False, False] -> [True, True, False, False]"),
        ("restore_pictures", ["--side", 32], "projection: 26 of 26"),
        ("real_pictures", ["--count", 1000], "grey, half hidden: 100 %"),
        ("max_cut", [], "optimum 8,192: reached by the best"),
        ("spin_glass", ["--sweeps", 2000], "spin glass at T = 0.40: True; at T = 2.00: False"),
        ("simulation_loop", [], "identically: True"),
        ("numba_loop", [], "at the second memory: True"),
        ("replay_sequence", [], "[1, 2, 3, 4, 5, 6, 7, 0, 1, 2, 3, 4]"),
        ("endless_stream", [], "recalled: 100 % of the latest 40, 0 % of 40 old ones"),
        ("capacity", ["--sizes", 300, "--networks", 2], "\n300 "),
        ("phase_diagram", ["--size", 100], "1944 cues"),
        ("published_figures", [], "stable, projection, P = 180: 1.0000"),
    ],
)
def test_example(name, arguments, expected, tmp_path):
    if arguments:
        pytest.importorskip("skimage" if name == "real_pictures" else "matplotlib")
    if name in ("max_cut", "published_figures"):
        pytest.importorskip("scipy")
    if name == "numba_loop":
        pytest.importorskip("numba")
    assert expected in python([ROOT / "examples" / f"{name}.py"], *arguments, cwd=tmp_path)
    assert len(list(tmp_path.glob("*.png"))) == bool(arguments)


def test_demo():
    printed = python(["-m", "hopfield"])
    assert printed.splitlines()[1].endswith("present([1 0 0 0]) gives [1 0 1 0]")
    assert "4 of 4 exactly" in printed
    assert "100 of 100 noisy" in printed
    overlaps = [float(m) for m in re.findall(r"^ +overlap(.*)", printed, re.MULTILINE)[0].split()]
    assert overlaps == pytest.approx([1, 0.96, 0.78, 0, 0], abs=0.15)  # m = tanh(m / T)
    assert "300,000 wrong neurons before, 0 after" in printed
