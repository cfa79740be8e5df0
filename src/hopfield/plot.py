"""Pictures of patterns, traces and retrieval tables.

These need matplotlib, from the ``plot`` extra, and raise ``ImportError`` without it. Call
``matplotlib.pyplot.show()`` or ``ax.figure.savefig(path)`` to see the result.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hopfield._patterns.inputs import as_rows
from hopfield._system.checks import option, optional_module
from hopfield._system.types import Record
from hopfield.errors import HopfieldException
from hopfield.patterns import to_bool
from hopfield.simulation import Trace

if TYPE_CHECKING:
    from matplotlib.axes import Axes

__all__ = ["curves", "patterns", "phase_map", "trace"]

AXES = {"load": "load P/N", "noise": "fraction flipped", "temperature": "temperature"}


def patterns(
    patterns: ArrayLike, shape: tuple[int, int] | None = None, *, ax: Axes | None = None
) -> Axes:
    """Draw patterns side by side, True in black.

    Parameters
    ----------
    patterns : array-like, shape (N,) or (B, N), or pictures
    shape : (height, width), optional
        Of one picture. Without it, a stack keeps its own, and rows are drawn as squares; a 2-D
        input that is square, or whose rows cannot be squares, is one picture.
    ax : Axes, optional
        By default a new figure's.

    Returns
    -------
    Axes

    Raises
    ------
    HopfieldException
        For a value that ``to_bool`` refuses, no patterns, or ones that do not fit the shape.

    Examples
    --------
    >>> ax = plot.patterns(random_patterns(3, 60, rng=0), shape=(10, 6))
    """
    pictures = to_bool(patterns)
    if shape is None and pictures.ndim > 2:
        shape = pictures.shape[1], math.prod(pictures.shape[2:])
        if pictures.ndim == 4 and pictures.shape[1] == 1:  # one colour, first
            shape = pictures.shape[2], pictures.shape[3]
    elif shape is None:
        length = len(pictures) if pictures.shape[-1] == 1 else pictures.shape[-1]
        side = math.isqrt(length)
        whole = pictures.ndim == 2 and (side**2 != length or len(pictures) == pictures.shape[1])
        shape = (pictures.shape[0], pictures.shape[1]) if whole else (side, side)
    height, width = shape
    try:
        rows = np.atleast_2d(as_rows(pictures, height * width, HopfieldException, "draw"))
    except HopfieldException:
        rows = pictures[:0]
    count = len(rows)
    if not count:
        raise HopfieldException(
            f"Can't draw an input of shape {pictures.shape} as {height} x {width} pictures: "
            "pass one or more, and shape=(height, width)"
        )
    gap = max(1, width // 8)
    strip = np.full((height, count, width + gap), np.nan)
    strip[:, :, :width] = rows.reshape(count, height, width).swapaxes(0, 1)
    ax = _axes(ax)
    # From -0.1, so that False is a light grey that stands out from the gaps.
    image = strip.reshape(height, -1)[:, :-gap]
    ax.imshow(image, cmap="Greys", vmin=-0.1, vmax=1, interpolation="nearest", origin="upper")
    ax.set(xticks=[], yticks=[], frame_on=False)
    return ax


def trace(trace: Trace, what: Record | None = None, *, ax: Axes | None = None) -> Axes:
    """Draw a recorded quantity against time.

    Each replica gets its own lines, in one colour for each pattern, or its own band of neurons.

    Parameters
    ----------
    trace : Trace
    what : {"overlaps", "energy", "magnetization", "state"}, optional
        By default the first of these that the trace holds.
    ax : Axes, optional
        By default a new figure's.

    Returns
    -------
    Axes

    Raises
    ------
    HopfieldException
        If the trace has fewer than two rows, or does not hold ``what``.

    Examples
    --------
    >>> net = HopfieldNetwork(200)
    >>> net.train(random_patterns(3, 200, rng=0))
    >>> sim = Simulation(net, net.patterns[0], temperature=0.8, rng=1)
    >>> plot.trace(sim.run(50, record="overlaps")).get_ylabel()
    'overlap'
    """
    names = "overlaps", "energy", "magnetization", "state"
    held = [name for name in names if getattr(trace, name) is not None]
    if not held or len(trace.sweeps) < 2:
        raise HopfieldException("The trace needs two rows or more: see Simulation.run's record=")
    shown = held[0] if what is None else option("quantity", what, names)
    if shown not in held:
        raise HopfieldException(f"The trace has no {shown}: see Simulation.run's record=")
    ax, values = _axes(ax), getattr(trace, shown)
    if shown == "state":
        states = values.reshape(len(values), -1).T
        ax.pcolormesh(trace.sweeps, np.arange(len(states)), states, cmap="Greys", vmin=0, vmax=1)
    elif values.ndim == 3:
        for pattern in range(values.shape[2]):
            ax.plot(trace.sweeps, values[:, :, pattern], color=f"C{pattern}", linewidth=0.8)
    else:
        ax.plot(trace.sweeps, values)
    ax.set(xlabel="sweep", ylabel={"state": "neuron", "overlaps": "overlap"}.get(shown, shown))
    return ax


def curves(
    table: Any,
    x: Literal["load", "noise", "temperature"] | None = None,
    *,
    above: float | None = None,
    ax: Axes | None = None,
    **style: Any,
) -> Axes:
    """Draw a retrieval table's mean overlap against one of its parameters.

    Error bars are standard errors over the networks, since one network's cues are not independent.

    Parameters
    ----------
    table : structured array or DataFrame
        From ``experiments.retrieval``.
    x : {"load", "noise", "temperature"}, optional
        By default the first that varies. Each combination of the others gets a curve.
    above : float, optional
        Instead draw the share of cues that end above this overlap.
    ax : Axes, optional
        By default a new figure's.
    **style
        For ``Axes.errorbar``.

    Returns
    -------
    Axes

    Raises
    ------
    HopfieldException
        For a table with no rows, or an unknown ``x``.

    Examples
    --------
    >>> table = experiments.retrieval(200, [0.05, 0.15, 0.25], noise=[0, 0.2], rng=0)
    >>> plot.curves(table, above=0.9).get_xlabel()
    'load P/N'
    """
    columns, scores, label = _scores(table, above)
    varying = [name for name in AXES if np.ptp(columns[name])]
    axis = (varying or ["load"])[0] if x is None else option("x", x, AXES)
    others = [name for name in varying if name != axis]
    ax = _axes(ax)
    for values, curve in _groups(columns, others, np.arange(len(scores))):
        points = []
        for (position,), point in _groups(columns, [axis], curve):
            means = [scores[rows].mean() for _, rows in _groups(columns, ["network"], point)]
            error = np.std(means, ddof=1) / math.sqrt(len(means)) if len(means) > 1 else 0
            points.append((position, np.mean(means), error))
        name = ", ".join(f"{name} {value:g}" for name, value in zip(others, values, strict=True))
        defaults = {"capsize": 2, "label": name or None}
        if "marker" not in style and "fmt" not in style:
            defaults["marker"] = "."
        ax.errorbar(*np.transpose(points), **{**defaults, **style})
    ax.set(xlabel=AXES[axis], ylabel=label)
    if others:
        ax.legend()
    return ax


def phase_map(table: Any, *, above: float | None = None, ax: Axes | None = None) -> Axes:
    """Draw a retrieval table's mean overlap as a colour, over load and temperature.

    Parameters
    ----------
    table : structured array or DataFrame
        From ``experiments.retrieval``.
    above : float, optional
        Instead draw the share of cues that end above this overlap.
    ax : Axes, optional
        By default a new figure's.

    Returns
    -------
    Axes

    Raises
    ------
    HopfieldException
        Unless the table has one noise, several loads and several temperatures.

    Examples
    --------
    >>> table = experiments.retrieval(100, [0.05, 0.2], temperature=[0, 0.5, 1], networks=2, rng=0)
    >>> plot.phase_map(table).get_ylabel()
    'temperature'
    """
    columns, scores, label = _scores(table, above)
    if np.ptp(columns["noise"]):
        raise HopfieldException("The table has several noises: select the rows of one")
    loads, temperatures = np.unique(columns["load"]), np.unique(columns["temperature"])
    if min(len(loads), len(temperatures)) < 2:
        raise HopfieldException("A map needs several loads and several temperatures: use curves()")
    grid = np.full((len(temperatures), len(loads)), np.nan)
    for (load, heat), rows in _groups(columns, ["load", "temperature"], np.arange(len(scores))):
        grid[temperatures == heat, loads == load] = scores[rows].mean()
    ax = _axes(ax)
    mesh = ax.pcolormesh(loads, temperatures, grid, shading="nearest", vmin=0, vmax=1)
    ax.figure.colorbar(mesh, ax=ax, label=label)
    ax.set(xlabel=AXES["load"], ylabel=AXES["temperature"])
    return ax


def _axes(ax: Axes | None) -> Axes:
    return optional_module("matplotlib.pyplot", "plot").subplots()[1] if ax is None else ax


def _scores(table: Any, above: float | None) -> tuple[dict[str, NDArray[Any]], NDArray[Any], str]:
    """From a structured array or a DataFrame: its columns, each row's score, and their name."""
    columns = {name: np.asarray(table[name]) for name in (*AXES, "network", "overlap")}
    if not len(columns["overlap"]):
        raise HopfieldException("The table has no rows")
    if above is None:
        return columns, columns["overlap"], "mean final overlap"
    return columns, columns["overlap"] > above, f"share of cues with overlap above {above:g}"


def _groups(
    columns: dict[str, NDArray[Any]], names: list[str], rows: NDArray[np.intp]
) -> list[tuple[tuple[float, ...], NDArray[np.intp]]]:
    """Split ``rows`` by the named columns' values, in ascending order."""
    if not names:
        return [((), rows)]
    first = columns[names[0]][rows]
    return [
        ((value, *rest), part)
        for value in np.unique(first)
        for rest, part in _groups(columns, names[1:], rows[first == value])
    ]
