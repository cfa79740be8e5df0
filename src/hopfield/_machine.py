"""The CPUs and the memory that this process may use."""

import math
import os
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

CGROUP = Path("/sys/fs/cgroup")  # inside a container, the container's own


def usable_cpus() -> int:
    outermost = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    if outermost.isdecimal() and int(outermost) > 0:
        return int(outermost)
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quota = _limit("cpu.max") or _limit("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us")
    return min(cpus, math.ceil(quota[0] / quota[1])) if quota else cpus


@cache
def usable_memory() -> int:
    if sys.platform == "win32":  # which never promises memory that it lacks
        return sys.maxsize
    limit = _limit("memory.max") or _limit("memory/memory.limit_in_bytes")
    return min([os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), *limit])


def require_memory(nbytes: int, what: str) -> None:
    """A system that overcommits would grant the allocation, and kill the process as it fills."""
    if nbytes > usable_memory():
        raise MemoryError(
            f"{what} would take {nbytes / 1e9:,.1f} GB, "
            f"and this machine or container has {usable_memory() / 1e9:,.1f} GB"
        )


def _limit(*names: str) -> list[int]:
    """The numbers in a control group's files; none if they are missing or say "max" or -1."""
    with suppress(OSError):
        words = [word for name in names for word in (CGROUP / name).read_text().split()]
        if all(map(str.isdecimal, words)):
            return list(map(int, words))
    return []
