"""The CPUs and the memory that this process may use."""

import math
import os
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

CGROUP = Path("/sys/fs/cgroup")  # inside a container, the container's own
MEMBERSHIP = Path("/proc/self/cgroup")


def usable_cpus() -> int:
    outermost = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    if outermost.isdecimal() and int(outermost) > 0:
        return int(outermost)
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quotas = _limits("", "cpu.max") + _limits("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")
    return min([cpus, *(math.ceil(quota / period) for quota, period in quotas)])


@cache
def usable_memory() -> int:
    if sys.platform == "win32":  # which never promises memory that it lacks
        return sys.maxsize
    limits = _limits("", "memory.max") + _limits("memory", "memory.limit_in_bytes")
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return min([physical, *(limit for (limit,) in limits)])


def require_memory(nbytes: int, what: str) -> None:
    """A system that overcommits would grant the allocation, and kill the process as it fills."""
    if nbytes > usable_memory():
        raise MemoryError(
            f"{what} would take {nbytes / 1e9:,.1f} GB, "
            f"and this machine or container has {usable_memory() / 1e9:,.1f} GB"
        )


def _limits(controller: str, *names: str) -> list[list[int]]:
    """The numbers in these files, for the process's control group and each one above it.

    Version 2 has one tree, whose controller is "". A group whose files are missing, or say "max" or
    -1, sets no limit.
    """
    group, found = Path(), []
    with suppress(OSError):
        for line in os.fsdecode(MEMBERSHIP.read_bytes()).splitlines():
            _, controllers, path = line.split(":", 2)
            if controller in controllers.split(","):
                group = Path(path.lstrip("/"))
    for level in (group, *group.parents):
        with suppress(OSError):
            words = " ".join((CGROUP / controller / level / name).read_text() for name in names)
            if "".join(words.split()).isdecimal():
                found.append(list(map(int, words.split())))
    return found
