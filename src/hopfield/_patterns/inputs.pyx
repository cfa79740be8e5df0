"""Turns patterns, as users hold them, into the states that kernels read.

An input passes through `read_array`, `as_rows` and `to_states`: its type, its shape, its values.
`error` and `verb` type and word a refusal.
"""

cimport numpy as cnp
from cpython.sequence cimport PySequence_Fast_ITEMS
from libc.stdint cimport int8_t

from hopfield._kernels.dispatch cimport kernels
from hopfield._kernels.table cimport SAW_255, SAW_MINUS, SAW_ONE, SAW_OTHER, SAW_ZERO
from hopfield._system.buffers cimport data, is_c_number, new_like
from hopfield._system.tuning cimport check_ns, convert_ns, limits

import math

import numpy as np

from hopfield._system.checks import real_array
from hopfield._system.threads import split

cnp.import_array()

USE_KNOWN = "mark each missing value False in recall's known="


cpdef cnp.ndarray read_states(object patterns, Py_ssize_t size, object error, str verb):
    """Contiguous states, (N,) or (B, N): possibly the input itself."""
    cdef int seen = 0
    return to_states(as_rows(read_array(patterns, error), size, error, verb), error, &seen)


def read_bools(cnp.ndarray values, error):
    """A new bool array of the same shape."""
    cdef int seen = 0
    return to_bools(values, error, &seen)


cpdef shaped_like(cnp.ndarray rows, cnp.ndarray original):
    """A result for `as_rows(original)`, back in the original's shape."""
    return rows if cnp.PyArray_SAMESHAPE(rows, original) else rows.reshape((<object>original).shape)


# Type

cpdef cnp.ndarray read_array(object patterns, object error):
    """An array of real numbers, whose shape and values are still unchecked."""
    cdef cnp.ndarray array = None
    if cnp.PyArray_CheckExact(patterns) and is_c_number(patterns):
        array = <cnp.ndarray>patterns
    elif type(patterns) is list or type(patterns) is tuple:
        array = from_plain_lists(patterns)
    return real_array("The pattern", patterns, error) if array is None else array


cdef bint is_plain(object row, Py_ssize_t length) except -1:
    return (type(row) is list or type(row) is tuple) and len(row) == length


cdef cnp.ndarray from_plain_lists(object rows):
    """An int8 array of lists that hold just Python's bools, -1, 0 and 1; else None.

    Those are shared objects, so comparing addresses is far quicker than np.asarray's search for
    a dtype.
    """
    cdef object true = True, false = False, one = 1, zero = 0, minus = -1
    cdef cnp.npy_intp shape[2]
    cdef int8_t on, off, negative, known = 1
    cdef bint batch = len(rows) > 0 and type(rows[0]) in (list, tuple)
    if not batch:
        rows = (rows,)
    shape[0], shape[1] = len(rows), len(rows[0])
    cdef cnp.ndarray array = cnp.PyArray_EMPTY(1 + batch, &shape[1 - batch], cnp.NPY_INT8, 0)
    cdef int8_t* values = <int8_t*>cnp.PyArray_DATA(array)
    cdef Py_ssize_t j
    cdef void** items
    if len(rows) != shape[0]:  # the allocation can run other code
        return None
    for row in rows:
        if not is_plain(row, shape[1]):
            return None
        items = <void**>PySequence_Fast_ITEMS(row)
        for j in range(shape[1]):
            on = (items[j] == <void*>true) | (items[j] == <void*>one)
            off = (items[j] == <void*>false) | (items[j] == <void*>zero)
            negative = items[j] == <void*>minus
            values[j] = on - negative
            known &= on | off | negative
        if not known:
            return None
        values += shape[1]
    return array


# Shape

cpdef cnp.ndarray as_rows(cnp.ndarray array, Py_ssize_t size, object error, str verb):
    """One pattern as (N,), or a batch as (B, N). A negative `size` accepts any length."""
    cdef int ndim = cnp.PyArray_NDIM(array)
    cdef Py_ssize_t length = cnp.PyArray_DIM(array, ndim - 1) if 1 <= ndim <= 2 else 0
    if length and (size < 0 or length == size):
        return array
    shape = (<object>array).shape
    length = math.prod(shape[1:]) if ndim >= 2 else 0
    if length and (size < 0 or length == size):
        return array.reshape(shape[0], length)
    if ndim and array.size == size:
        return array.reshape(size)
    raise error(wrong_shape(shape, size, verb))


def wrong_shape(shape, size, verb):
    ndim = len(shape)
    if not ndim:
        return f"Can't {verb} a single value: a pattern has a shape"
    if size < 0:
        return f"Can't {verb} an empty pattern"
    length = math.prod(shape[1:]) if ndim > 1 else shape[0]
    message = f"Can't {verb} a pattern of size {length} on a hopfield network of size {size}"
    if ndim == 1:
        return message
    if ndim == 2 and shape[0] == size:
        return f"{message}: shape {shape} looks transposed; put one pattern in each row, with .T"
    if ndim > 2 and math.prod(shape[:ndim - 1]) == size:
        return f"{message}: shape {shape} has colours or pictures on its last axis"
    return f"{message}: shape {shape} is neither one picture of that size nor a batch"


# Values

cdef inline bint kernel_reads(cnp.ndarray values) noexcept:
    return cnp.PyArray_ISCARRAY_RO(values) and is_c_number(values)


cdef int classify(cnp.ndarray values, cnp.ndarray states) except -1:
    """The SAW_ flags of `values`, which are converted into `states` unless that is None."""
    if not kernel_reads(values):
        if is_c_number(values):
            values = np.array(values, values.dtype.newbyteorder("="), order="C")
        else:  # float16, long double and the like; narrowing the latter could round to 1
            spellings = [0, 1, -1, 255]
            values = np.select([values == value for value in spellings], spellings, 2).copy()
    cdef const void* source = data(values)
    cdef int8_t* target = <int8_t*>data(states)
    cdef char kind = values.descr.kind
    cdef int width = cnp.PyArray_ITEMSIZE(values), seen
    cdef Py_ssize_t n = cnp.PyArray_SIZE(values)
    if check_ns(n * width) < limits.brief:
        return kernels.classify(source, kind, width, n, target)
    with nogil:
        seen = kernels.classify(source, kind, width, n, target)
    return seen


cdef int classify_in_pieces(cnp.ndarray values, cnp.ndarray states, double cost) except -1:
    found = [0]

    def task(start, stop):
        flags = classify(values[start:stop], None if states is None else states[start:stop])
        found[0] |= flags

    split(task, len(values), cost)
    return found[0]


cdef inline int classify_any(cnp.ndarray values, cnp.ndarray states) except -1:
    cdef double cost = (check_ns(cnp.PyArray_NBYTES(values)) if kernel_reads(values)
                        else convert_ns(cnp.PyArray_SIZE(values)))
    if cost < limits.brief:
        return classify(values, states)
    return classify_in_pieces(values, states, cost)


cdef cnp.ndarray to_states(cnp.ndarray values, object error, int* seen):
    """Check the values. `seen` carries the flags from one part of an input to the next."""
    cdef int found
    if cnp.PyArray_ITEMSIZE(values) == 1 and kernel_reads(values):
        found = classify_any(values, None)
        if not found & (SAW_255 | SAW_OTHER):
            seen[0] |= found
            refuse_mixture(seen[0], error)
            return values
    return to_bools(values, error, seen)


cdef cnp.ndarray to_bools(cnp.ndarray values, object error, int* seen):
    cdef cnp.ndarray states = new_like(values, cnp.NPY_BOOL)
    seen[0] |= classify_any(values, states)
    if seen[0] & SAW_OTHER:
        wrong = values.flat[np.argmin(np.isin(values, [0, 1, -1, 255]))]
        mend = USE_KNOWN if wrong != wrong else "threshold it, as in x > x.mean()"
        raise error(
            f"A pattern holds booleans, 0/1, -1/+1 or 0/255, but this holds {wrong!s}: {mend}")
    refuse_mixture(seen[0], error)
    return states


cdef int refuse_mixture(int seen, object error) except -1:
    if seen & SAW_255 and seen & (SAW_ONE | SAW_MINUS):
        other = 1 if seen & SAW_ONE else -1
        raise error(f"The input holds 255 and also {other}: use one of 0/1, -1/+1 and 0/255")
    if seen & SAW_ZERO and seen & SAW_MINUS:
        raise error("The input holds both 0 and -1, so 'off' is ambiguous: use 0/1 or -1/+1, "
                    f"or {USE_KNOWN}")
    return 0
