"""Retrieval experiments: capacity curves, basins of attraction and phase diagrams."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Executor, as_completed
from contextlib import closing
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hopfield._rules.rule import Rule
from hopfield._system.checks import integer, optional_module, within
from hopfield._system.types import Floats, RuleName, Seed
from hopfield.errors import HopfieldException
from hopfield.network import HopfieldNetwork
from hopfield.patterns import corrupt, overlap, random_patterns
from hopfield.simulation import Simulation

__all__ = ["retrieval"]

ROW = np.dtype(
    [
        ("load", np.float64),
        ("noise", np.float64),
        ("temperature", np.float64),
        ("network", np.int64),
        ("overlap", np.float64),
        ("sweeps", np.int64),
    ]
)


def retrieval(
    size: int,
    loads: ArrayLike,
    *,
    noise: ArrayLike = 0.0,
    temperature: ArrayLike = 0.0,
    rule: RuleName | Rule = "hebb",
    networks: int = 10,
    cues: int = 20,
    max_sweeps: int = 100,
    rng: Seed = None,
    executor: Executor | None = None,
    progress: bool = False,
) -> NDArray[np.void]:
    """Train networks on random patterns, cue them with damaged copies, and see where they end.

    At zero temperature a cue gets sequential updates until nothing changes. Above it, it gets
    ``max_sweeps`` Glauber sweeps in random order. Under ``Covariance`` the patterns have the
    rule's activity, damage keeps it, and the overlap is the rule's own.

    Parameters
    ----------
    size : int
        N.
    loads, noise, temperature : float or sequence of floats
        P/N, the fraction of a cue that is flipped, and T. Every combination is run.
    rule : a rule's name or an object from ``hopfield.rules``
    networks : int
        Independent networks for each load. Each serves all noises and temperatures.
    cues : int
        For each network and combination, made from its first patterns, in rotation if too few.
    max_sweeps : int
    rng : seed or Generator, optional
    executor : concurrent.futures.Executor, optional
        Runs one network a task. The rows do not depend on it.
    progress : bool
        Show a tqdm bar.

    Returns
    -------
    structured array, shape (combinations * networks * cues,)
        A row a cue, by ``load``, ``noise`` and ``temperature`` as given and then ``network``, with
        the final ``overlap`` with the cue's own pattern and the ``sweeps`` run.

    Raises
    ------
    HopfieldException
        For an argument out of range, such as a load that rounds to no pattern.
    NeuralNetworkError
        If the rule cannot learn a load.
    ImportError
        For ``progress`` without tqdm.

    References
    ----------
    Amit, Gutfreund and Sompolinsky, "Storing infinite numbers of patterns in a spin-glass model of
    neural networks", Physical Review Letters 55, 1985.

    Examples
    --------
    >>> table = experiments.retrieval(500, [0.05, 0.3], noise=0.1, rng=0)
    >>> for load in (0.05, 0.3):  # below and above the capacity of 0.138
    ...     print(load, np.mean(table["overlap"][table["load"] == load] > 0.9))
    0.05 1.0
    0.3 0.0
    """
    size = HopfieldNetwork(size, rule=rule).size
    loads = _axis("loads", loads, np.inf)
    noise, temperature = _axis("noise", noise, 1), _axis("temperature", temperature, np.inf)
    networks, cues = integer("networks", networks, 1), integer("cues", cues, 1)
    max_sweeps = integer("max_sweeps", max_sweeps, 1)
    if np.isinf(loads).any():
        raise HopfieldException("loads must be finite")
    if round(loads.min() * size) < 1:
        raise HopfieldException(f"A load of {loads.min()} is no pattern at all on {size} neurons")
    bar = optional_module("tqdm.auto", "progress").tqdm if progress else None

    cells = list(np.ndindex(len(loads), networks))
    seeds = np.random.SeedSequence(np.random.default_rng(rng).integers(2**63, size=2).tolist())
    tasks = [
        partial(_one_network, size, loads.item(i), noise, temperature, rule, cues, max_sweeps, seed)
        for (i, _), seed in zip(cells, seeds.spawn(len(cells)), strict=True)
    ]
    table = np.empty((len(loads), len(noise), len(temperature), networks, cues), ROW)
    with closing(_results(tasks, executor)) as results:
        for index, rows in bar(results, total=len(tasks), unit="network") if bar else results:
            i, network = cells[index]
            rows["network"] = network
            table[i, :, :, network] = rows
    return table.ravel()


def _axis(name: str, values: ArrayLike, highest: float) -> Floats:
    array = np.atleast_1d(within(name, values, 0, highest))
    if array.ndim != 1 or not array.size:
        raise HopfieldException(f"{name} must be one value or a flat, non-empty sequence")
    return array


def _results(
    tasks: Sequence[Callable[[], Any]], executor: Executor | None
) -> Generator[tuple[int, Any], None, None]:
    """Each task's index and result, as they finish."""
    if executor is None:
        yield from enumerate(task() for task in tasks)
        return
    futures = {}
    try:
        for index, task in enumerate(tasks):
            futures[executor.submit(task)] = index
        for future in as_completed(futures):
            yield futures[future], future.result()
    finally:
        for future in futures:
            future.cancel()


def _one_network(
    size: int,
    load: float,
    noises: Floats,
    temperatures: Floats,
    rule: RuleName | Rule,
    cues: int,
    max_sweeps: int,
    seed: np.random.SeedSequence,
) -> NDArray[np.void]:
    rng = np.random.default_rng(seed)
    net = HopfieldNetwork(size, rule=rule)
    activity = getattr(rule, "activity", None)
    patterns = random_patterns(round(load * size), size, activity=activity, rng=rng)
    net.train(patterns)
    targets = patterns[np.arange(cues) % len(patterns)]

    rows = np.zeros((len(noises), len(temperatures), cues), ROW)
    for (i, noise), (j, temperature) in itertools.product(
        enumerate(noises), enumerate(temperatures)
    ):
        cell = rows[i, j]
        states = corrupt(targets[:, None], noise, keep_activity=bool(activity), rng=rng)[:, 0]
        if temperature == 0:
            states, cell["sweeps"], _, _ = net.recall(states, max_sweeps=max_sweeps)
        else:
            sim = Simulation(net, states, temperature=temperature, rng=rng)
            sim.run(max_sweeps)
            states = sim.state
            cell["sweeps"] = max_sweeps
        cell["load"], cell["noise"], cell["temperature"] = load, noise, temperature
        if activity:
            centred = (targets & states).sum(1) - activity * states.sum(1)
            cell["overlap"] = centred / (size * activity * (1 - activity))
        else:
            cell["overlap"] = overlap(states, targets)
    return rows
