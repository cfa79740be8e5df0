"""Splits large work over a thread pool, in pieces short enough to let Ctrl-C through."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import pairwise

from hopfield._checks import integer

Task = Callable[[int, int], object]

# Callers estimate their work in nanoseconds on one core.
WORTH_A_THREAD = 100e3
PIECE = 20e6


def _initial_count() -> int:
    outermost = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    if outermost.isdecimal() and int(outermost) > 0:
        return int(outermost)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _new_pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max(1, _count - 1), thread_name_prefix="hopfield")


_count = _initial_count()
_pool = _new_pool()
_forks = 0


def get_num_threads() -> int:
    """Return the most threads that one call uses."""
    return _count


def set_num_threads(n: int) -> None:
    """Set the most threads that one call uses. Results do not depend on it.

    NumPy's BLAS, which multiplies large floating-point batches, keeps its own thread count.
    """
    global _count, _pool
    _count = integer("The thread count", n, 1)
    _pool = _new_pool()  # the old pool's threads end once it is collected


def split(task: Task, total: int, cost: float, unit: int = 1, uneven: bool = False) -> None:
    """Call ``task(start, stop)`` on pieces that cover ``range(total)``, cut at multiples of unit.

    ``uneven`` work gets more pieces, so that the threads finish together.

    After Ctrl-C other threads may still be finishing a piece, so a task must hold references to
    its arrays, and write only to ones that the caller then throws away.
    """
    if cost < 2 * WORTH_A_THREAD or not total:
        task(0, total)
        return
    units = -(-total // unit)
    threads = min(_count, int(cost / WORTH_A_THREAD), units)
    piece_cost = 3 * WORTH_A_THREAD if uneven else PIECE
    count = min(units, threads * (1 + int(cost / threads / piece_cost)))
    cuts = [min(total, units * i // count * unit) for i in range(count + 1)]
    pieces = [(task, start, stop) for start, stop in pairwise(cuts)][::-1]
    errors: list[Exception] = []

    # The caller works too, and waits only for helpers that took a piece: a busy pool, or one
    # that cannot start (as at interpreter exit), costs speed and nothing else.
    locks = [threading.Lock() for _ in range(threads)]
    try:
        with suppress(RuntimeError):
            for busy in locks[1:]:
                _pool.submit(_work_through, pieces, errors, busy)
        for busy in locks:
            _work_through(pieces, errors, busy)
    finally:
        pieces.clear()
    if errors:
        raise errors.pop()


def _work_through(
    pieces: list[tuple[Task, int, int]], errors: list[Exception], busy: threading.Lock
) -> None:
    with busy:
        while True:
            try:
                task, start, stop = pieces.pop()
            except IndexError:
                return
            try:
                task(start, stop)
            except Exception as error:
                errors.append(error.with_traceback(None))  # which would pin the task's arrays
                pieces.clear()


def own_lock(locks: dict[int, threading.RLock]) -> threading.RLock:
    """This process's lock among ``locks``: an inherited one may never be released."""
    return locks.get(_forks) or locks.setdefault(_forks, threading.RLock())


def _after_fork() -> None:
    global _forks
    _forks += 1
    set_num_threads(_count)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
