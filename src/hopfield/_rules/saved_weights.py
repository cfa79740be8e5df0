"""The weights of Hebb's family as named arrays, and back. docs/file-format.md lists them."""

from typing import Any

import numpy as np

from hopfield._files.archive import Arrays, Saved, require
from hopfield._files.common import read_version, take_patterns
from hopfield._model.choice import values_of
from hopfield._model.terms import Strengths, Terms
from hopfield._model.weights import Weights
from hopfield._patterns.bits import Patterns
from hopfield._storage.wiring import Wiring
from hopfield._system.types import Floats, Indices

Overwritten = tuple[Indices, Indices]
EARLIEST, LATEST = 2.0**-150, 2.0**64  # of a clock's readings: see strengths.pxi


def arrays(weights: Weights) -> Arrays:
    terms, wiring = weights.terms, weights.wiring
    strengths, clock = terms.strengths.array(), terms.strengths.clock
    trained, times = (numbers.array() for numbers in terms.strengths.lists())
    found: dict[str, Any] = {}
    if terms.targets is not terms.cues:
        found["targets"] = terms.targets.to_bytes()
    if (strengths != 1).any():
        found["strengths"] = strengths
    if clock != 1 or (times != 1).any():
        found |= {"clock": np.array(clock), "trained_strengths": trained, "trained_at": times}
    if wiring is not None:
        found |= {"starts": wiring.starts, "sources": wiring.sources}
    if weights.base is not None:
        places, counts = weights.overwritten()
        entries = divmod(places, weights.size) if wiring is None else wiring.entries(places)
        found |= {
            "base": weights.base,
            "base_set_at": np.array(weights.base_time),
            "absorbed": np.array(weights.absorbed, np.int64),
            "overwritten": np.column_stack([*entries, counts]).astype(np.int64),
            "tolerance": np.array(weights.base_tolerance),
        }
    return found


def restored(blank: Weights, cues: Patterns, saved: Saved) -> Weights:
    size, count, early = blank.size, len(cues), read_version(saved) < 3
    targets = take_patterns(saved, "targets", size, count) if saved.has("targets") else cues
    strengths = (take_early_strengths if early else take_strengths)(saved, count)
    weights, wiring = Weights(Terms(cues, targets, strengths), blank.shift, blank.gain), None
    if saved.has("sources"):
        starts = saved.take("starts", "<i8", size + 1)
        wiring = Wiring(size, starts.copy(), saved.take("sources", "<i4", None).copy())
    if early:
        return on_early_base(weights, wiring, saved)
    if not saved.has("base"):
        return weights.on_base(None, wiring)
    absorbed, time = saved.item("absorbed", "<i8"), saved.item("base_set_at", "<f8")
    require(0 <= absorbed <= count, "'absorbed' disagrees with 'patterns'")
    require(weights.terms.strengths.clock <= time <= 1, "'base_set_at' is out of range")
    return weights.on_base(
        take_values(saved, "base", size, wiring),
        wiring,
        absorbed=absorbed,
        tolerance=take_tolerance(saved),
        time=time,
        overwritten=take_overwritten(saved, size, wiring, count),
    )


def take_strengths(saved: Saved, count: int) -> Strengths | None:
    now = saved.take("strengths", "<f8", count) if saved.has("strengths") else None
    if not saved.has("clock"):
        return None if now is None else Strengths(now, np.ones(count))
    clock, times = saved.item("clock", "<f8"), saved.take("trained_at", "<f8", count)
    in_range = EARLIEST <= clock <= 1 and ((clock <= times) & (times <= LATEST)).all()
    require(in_range, "'clock' or 'trained_at' is out of range")
    strengths = Strengths(saved.take("trained_strengths", "<f8", count), times, clock)
    agree = (strengths.array() == (1 if now is None else now)).all()
    require(agree, "'strengths' disagrees with the other arrays")
    return strengths


def take_values(saved: Saved, name: str, size: int, wiring: Wiring | None) -> Floats:
    return saved.take(name, "<f8", *((size, size) if wiring is None else (len(wiring),)))


def take_tolerance(saved: Saved) -> float:
    tolerance: float = saved.item("tolerance", "<f8") if saved.has("tolerance") else 0
    require(tolerance >= 0, "'tolerance' is negative")
    return tolerance


def take_overwritten(saved: Saved, size: int, wiring: Wiring | None, count: int) -> Overwritten:
    table, cause = (
        saved.take("overwritten", "<i8", None, 3),
        "'overwritten' disagrees with the rest",
    )
    require(((table >= 0) & (table < (size, size, count + 1))).all(), cause)
    rows, columns, counts = table.T
    if wiring is None:
        return rows * size + columns, counts
    found = [wiring.find(row, column) for row, column in zip(rows, columns, strict=True)]
    require(all(exists for _, exists in found), cause)
    return np.array([place for place, _ in found], np.int64), counts


# Versions 1 and 2


def take_early_strengths(saved: Saved, count: int) -> Strengths | None:
    """Each term is taken to have faded by a power of two, which leaves its strength exact."""
    if not saved.has("strengths"):
        return None
    now, remaining = (saved.take(name, "<f8", count) for name in ("strengths", "remaining"))
    require(((remaining >= 2.0**-53) & (remaining <= 1)).all(), "'remaining' is out of range")
    times = np.ldexp(1.0, np.frexp(1 / remaining)[1] - 1)
    with np.errstate(over="ignore"):  # which the weights refuse
        return Strengths(now * times, times)


def on_early_base(weights: Weights, wiring: Wiring | None, saved: Saved) -> Weights:
    """These saved the base with some or all of the terms added, so those are taken out again."""
    size, terms = weights.size, weights.terms
    count = len(terms.cues)
    if not saved.has("overwritten"):
        return weights
    overwritten, tolerance = take_overwritten(saved, size, wiring, count), take_tolerance(saved)
    if saved.has("given"):
        if count:
            take_values(saved, "learnt", size, wiring)  # which the patterns give again
        given = take_values(saved, "given", size, wiring)
        return weights.on_base(given, wiring, overwritten=overwritten)
    total = take_values(saved, "weights" if wiring is None else "values", size, wiring)
    if saved.has("summed"):
        summed = saved.item("summed", "<i8")
        in_range = overwritten[1].max(initial=0) <= summed <= count
        require(in_range, "'summed' disagrees with the other arrays")
        terms = Terms(cues := terms.cues[:summed], cues)
    elif saved.item("derived", "|b1"):
        return weights.on_base(None, wiring)
    if len(terms.cues):
        learnt = Weights(terms, weights.shift, weights.gain)
        learnt = learnt.on_base(np.zeros(total.shape), wiring, overwritten=overwritten)
        total -= values_of(learnt, False)
    return weights.on_base(total, wiring, tolerance=tolerance, overwritten=overwritten)
