"""The tuning that Python code uses, or that tests change. The rest is in _tuning.pxd."""

cimport cython


@cython.final
cdef class Limits:
    """Compiled code reads these from the one instance, so a test that lowers them reaches all."""


@cython.final
cdef class Paths:
    """Likewise."""


paths = Paths()
PATHS = [name for name in dir(paths) if not name.startswith("_")]
for name in PATHS:
    setattr(paths, name, True)
limits = Limits()
limits.brief, limits.worth_a_thread, limits.time_slice = 20e3, 25e3, 20e6
limits.lanes_handicap = limits.patience = 1
globals().update(limits=limits, paths=paths)


def copy_ns(double nbytes, bint contiguous):
    return (0.2 if contiguous else 2) * nbytes
