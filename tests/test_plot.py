import numpy as np
import pytest
from helpers import bits, network
from numpy.testing import assert_allclose, assert_array_equal

from hopfield import HopfieldException, Simulation, plot, random_patterns
from hopfield.experiments import retrieval

plt = pytest.importorskip("matplotlib.pyplot")


@pytest.fixture
def ax():
    yield plt.subplots()[1]
    plt.close("all")


@pytest.fixture(scope="module")
def table():
    return retrieval(100, [0.2, 0.05, 0.1], temperature=[0, 0.5], networks=4, cues=3, rng=0)


def mesh_of(ax):
    """Matplotlib 3.7 flattens the values."""
    mesh = ax.collections[0]
    return mesh.get_array().reshape(np.subtract(mesh.get_coordinates().shape[:2], 1))


def test_patterns(ax):
    assert plot.patterns(bits("110000", "000001"), (2, 3), ax=ax) is ax
    drawn = ax.images[0].get_array().filled(9)
    assert_array_equal(drawn, [[1, 1, 0, 9, 0, 0, 0], [0, 0, 0, 9, 0, 0, 1]])
    with pytest.raises(HopfieldException, match="shape="):
        plot.patterns(bits("110000"))


def test_trace(ax, rng):
    net = network("hebb", 50, 2, rng)
    sim = Simulation(net, net.patterns[0], temperature=1, rng=0)
    trace = sim.run(6, record=["energy", "overlaps", "state"], every=2)
    assert len(plot.trace(trace, ax=ax).lines) == 2
    assert_array_equal(plot.trace(trace, "energy").lines[0].get_data(), [[2, 4, 6], trace.energy])
    assert_array_equal(mesh_of(plot.trace(trace, "state")), trace.state.T)
    with pytest.raises(HopfieldException, match="record="):
        plot.trace(sim.run(1))
    with pytest.raises(HopfieldException, match=r"no magnetization.*record="):
        plot.trace(trace, "magnetization")


def test_curves_have_errors_over_networks(ax, table):
    cold, _ = plot.curves(table, ax=ax).containers
    means = table["overlap"].reshape(3, 2, 4, 3).mean(3)[[1, 2, 0], 0]
    assert_allclose(cold.lines[0].get_xydata().T, [[0.05, 0.1, 0.2], means.mean(1)])
    bar = cold.lines[2][0].get_segments()[2]
    assert np.ptp(bar[:, 1]) == pytest.approx(2 * means[2].std(ddof=1) / 2)
    assert cold.get_label() == "temperature 0"
    assert len(plot.curves(table, "temperature").containers) == 3


def test_phase_map(ax, table):
    with pytest.raises(HopfieldException, match="curves"):
        plot.phase_map(table[table["temperature"] == 0])
    drawn = mesh_of(plot.phase_map(table, above=0.9, ax=ax))
    assert_allclose(drawn, (table["overlap"] > 0.9).reshape(3, 2, -1).mean(2)[[1, 2, 0]].T)


def test_pictures_are_drawn_as_they_are(ax):
    picture = bits("110", "001")
    for given, shape in [(picture, None), (picture[None], None), (255 * picture, (2, 3))]:
        assert_array_equal(plot.patterns(given, shape).images[0].get_array(), picture)
    drawn = plot.patterns([picture, ~picture], ax=ax).images[0].get_array().filled(9)
    assert_array_equal(drawn, [[1, 1, 0, 9, 0, 0, 1], [0, 0, 1, 9, 1, 1, 0]])
    assert plot.patterns(bits("1100")[:, None]).images[0].get_array().shape == (2, 2)


def test_a_picture_is_upright_whatever_the_settings(ax):
    with plt.rc_context({"image.origin": "lower"}):
        assert plot.patterns(bits("1100"), ax=ax).yaxis_inverted()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("style", [{"marker": "s"}, {"linestyle": "--"}, {"ls": ":"}, {"fmt": "o"}])
def test_curves_take_any_style(style, ax, table):
    line = plot.curves(table, ax=ax, **style).containers[0].lines[0]
    assert line.get_marker() == style.get("marker", style.get("fmt", "."))


def test_a_trace_of_replicas(ax, rng):
    net = network("hebb", 50, 2, rng)
    sim = Simulation(net, np.ones((3, 50)), temperature=1, rng=0)
    trace = sim.run(6, record=["overlaps", "magnetization", "state"])
    lines = plot.trace(trace, ax=ax).lines
    assert [line.get_color() for line in lines] == ["C0"] * 3 + ["C1"] * 3
    assert_array_equal(lines[4].get_ydata(), trace.overlaps[:, 1, 1])
    assert len(plot.trace(trace, "magnetization").lines) == 3
    assert mesh_of(plot.trace(trace, "state")).shape == (150, 6)


@pytest.mark.parametrize("side", [16, 64, 28])
def test_a_square_input_is_one_picture(side):
    picture = random_patterns(side, side, rng=0)
    assert_array_equal(plot.patterns(picture).images[0].get_array(), picture)
