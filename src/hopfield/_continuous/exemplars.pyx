"""A frozen list of real-valued patterns."""

cimport cython
cimport numpy as cnp
from libc.math cimport INFINITY

from hopfield._kernels.continuous cimport BLOCK
from hopfield._kernels.dispatch cimport kernels
from hopfield._patterns.rows cimport Rows
from hopfield._system.buffers cimport data, is_c_number, new_like
from hopfield._system.tuning cimport VALUES_IN_CACHE, convert_ns, limits

import numpy as np

from hopfield._system.arrays import new_array
from hopfield._system.threads import split

cnp.import_array()


def copy_finite(target, source, error):
    """Convert rows into `target`, and return their largest magnitude."""
    found = [0.0]

    def task(start, stop):
        part = target[start:stop]
        with np.errstate(over="ignore", invalid="ignore"):
            part[...] = source[start:stop]
            part += 0  # -0.0 equals 0.0, and so must have its bytes
        found.extend([part.max(), -part.min()])

    if len(source):
        split(task, len(source), convert_ns(source.size))
    largest = np.max(found)
    if not largest < np.inf:
        wrong = source[~np.isfinite(target)][0]
        cause = f"too large for {target.dtype}" if np.isfinite(wrong) else "not finite"
        raise error(f"The pattern holds {wrong!s}, which is {cause}")
    return float(largest)


def largest_up_to(rows, double bound):
    """The largest magnitude. The search ends at the bound, which clipped data soon reach."""
    cdef double largest = 0
    at_once = max(1, VALUES_IN_CACHE // rows.shape[1])
    for top in range(0, len(rows), at_once):
        if largest < bound:
            largest = max(largest, rows[top:top + at_once].max(), -rows[top:top + at_once].min())
    return largest


def checked_cues(cnp.ndarray rows, error):
    """A float64 copy. A small one is spared `copy_finite`'s calls, unless there is an error."""
    cdef Py_ssize_t n = cnp.PyArray_SIZE(rows)
    if convert_ns(n) < limits.brief and is_c_number(rows):
        cues = new_like(rows, cnp.NPY_DOUBLE)
        cnp.PyArray_CopyInto(cues, rows)
        if kernels.peak(<double*>data(cues), n) < INFINITY:
            return cues
    cues = new_array((<object>rows).shape)
    copy_finite(cues, rows, error)
    return cues


@cython.final
cdef class Exemplars:

    def __init__(self, Py_ssize_t size, dtype):
        """With no patterns."""
        self.size, self.dtype, self.width = size, dtype, dtype.itemsize
        self.values, self.cache = Rows.of_bytes(size * self.width), {}

    cdef Exemplars holding(self, Rows values, double largest, object screen):
        cdef Exemplars new = Exemplars.__new__(Exemplars)
        new.size, new.dtype, new.width, new.cache = self.size, self.dtype, self.width, {}
        new.values, new.largest, new.screen = values, largest, screen
        return new

    def read(self, rows, error):
        """A list of the same kind, with a checked copy of these `(B, N)` real numbers."""
        cdef Exemplars new = self.holding(self.values.unwritten(len(rows)), 0, None)
        new.largest = copy_finite(new.array(), rows, error)
        return new

    def __len__(self):
        return len(self.values)

    def __add__(self, Exemplars other):
        largest = max(self.largest, other.largest)
        return self.holding(self.values + other.values, largest, self.screen)

    def without(self, Exemplars unwanted):
        indices = self.values.latest(unwanted.values)
        cdef Exemplars rest = self.holding(self.values.without(indices), self.largest, None)
        if unwanted.largest == self.largest:
            rest.largest = largest_up_to(rest.array(), self.largest)
        if self.screen is not None and rest.largest == self.largest:  # which set its unit
            rest.screen = self.screen.first(indices[0] // BLOCK)
        return rest

    def array(self):
        """A `(P, N)` view."""
        return self.values.to_bytes().view(self.dtype)

    @property
    def nbytes(self):
        caches = [] if self.screen is None else [self.screen]
        return sum([part.nbytes for part in (self.values, *caches, *self.cache.values())])

    cdef const void* row(self, Py_ssize_t index) noexcept nogil:
        return self.values.rows.bits + index * self.values.rows.stride

    cdef void load(self, Py_ssize_t index, double unit, double* out) noexcept nogil:
        """One pattern as float64, times `unit`."""
        cdef const void* row = self.row(index)
        cdef Py_ssize_t j
        if self.width == 4:
            for j in range(self.size):
                out[j] = (<const float*>row)[j] * unit
        else:
            for j in range(self.size):
                out[j] = (<const double*>row)[j] * unit
