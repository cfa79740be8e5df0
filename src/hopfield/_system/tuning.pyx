"""The tuning that Python code uses, or that tests change. The rest is in _tuning.pxd."""

cimport cython


@cython.final
cdef class Limits:
    """Compiled code reads these from the one instance, so a test that lowers them reaches all."""


limits = Limits()
limits.brief, limits.worth_a_thread, limits.time_slice = 20e3, 25e3, 20e6
limits.lanes_handicap = limits.patience = 1
globals()["limits"] = limits


def copy_ns(double nbytes, bint contiguous):
    return (0.2 if contiguous else 2) * nbytes


def matrix_beats_bits(Py_ssize_t size, Py_ssize_t count):
    """A larger matrix falls out of cache, and so takes relatively more patterns to win."""
    return count > max(128, size * (1 + size // 2048))
