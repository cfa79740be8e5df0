"""Turns patterns, masks and per-neuron vectors, as users hold them, into what kernels read."""

cimport numpy as cnp
from cpython.sequence cimport PySequence_Fast_ITEMS
from libc.stdint cimport int8_t, uint64_t

from hopfield._kernels.dispatch cimport kernels
from hopfield._kernels.table cimport SAW_MINUS, SAW_OTHER, SAW_ZERO

import numpy as np

from hopfield._checks import real_array
from hopfield._threads import split
from hopfield.errors import HopfieldException

cnp.import_array()

cdef Py_ssize_t SMALL = 1 << 16  # values: not worth releasing the GIL for


cpdef cnp.ndarray read_states(object patterns, Py_ssize_t size, object error, str verb):
    """Check one pattern or a batch, and return contiguous states, possibly the input itself.

    A negative `size` accepts any length. `verb` and `error` word and type the refusal.
    """
    cdef int seen = 0
    return to_states(shaped(patterns, size, error, verb), error, &seen)


def read_bools(patterns):
    """Check one pattern or a batch of any length, and return a new bool array."""
    cdef int seen = 0
    return to_bools(shaped(patterns, -1, HopfieldException, "convert"), HopfieldException, &seen)


cdef cnp.ndarray shaped(object patterns, Py_ssize_t size, object error, str verb):
    """The patterns as a real array of the right shape, their values still unchecked."""
    cdef cnp.ndarray array = None
    if cnp.PyArray_CheckExact(patterns) and cnp.PyArray_TYPE(patterns) <= cnp.NPY_DOUBLE:
        array = <cnp.ndarray>patterns
    elif type(patterns) is list or type(patterns) is tuple:
        array = from_plain_lists(patterns)
    if array is None:
        array = real_array("The pattern", patterns, error)
    cdef int ndim = cnp.PyArray_NDIM(array)
    cdef Py_ssize_t length = cnp.PyArray_DIM(array, ndim - 1) if 1 <= ndim <= 2 else 0
    if length == 0 or 0 <= size != length:
        raise error(wrong_shape((<object>array).shape, size, verb))
    return array


def wrong_shape(shape, size, verb):
    ndim = len(shape)
    if ndim not in (1, 2):
        mend = ": flatten each image, as with reshape(len(images), -1)" if ndim else ""
        return f"A pattern is 1-D and a batch 2-D, but this has shape {shape}{mend}"
    if size < 0:
        return f"Can't {verb} an empty pattern"
    message = (
        f"Can't {verb} a pattern of size {shape[ndim - 1]} on a hopfield network of size {size}"
    )
    if ndim == 2 and shape[0] == size:
        return f"{message}: shape {shape} looks transposed; put one pattern in each row, with .T"
    if ndim == 2 and shape[0] * shape[1] == size:
        return f"{message}: if shape {shape} is one image, flatten it with .ravel()"
    return message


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


cdef inline bint kernel_reads(cnp.ndarray values) noexcept:
    return cnp.PyArray_ISCARRAY_RO(values) and cnp.PyArray_TYPE(values) <= cnp.NPY_DOUBLE


cdef int classify(cnp.ndarray values, cnp.ndarray states) except -1:
    """The SAW_ flags of `values`, which are converted into `states` unless that is None."""
    if not kernel_reads(values):
        if cnp.PyArray_TYPE(values) <= cnp.NPY_DOUBLE:
            values = np.array(values, values.dtype.newbyteorder("="), order="C")
        else:  # float16 and long double; narrowing the latter could round to 1
            values = np.select([values == 1, values == 0, values == -1], [1, 0, -1], 2).copy()
    cdef const void* source = cnp.PyArray_DATA(values)
    cdef int8_t* target = NULL if states is None else <int8_t*>cnp.PyArray_DATA(states)
    cdef char kind = values.descr.kind
    cdef int width = cnp.PyArray_ITEMSIZE(values), seen
    cdef Py_ssize_t n = cnp.PyArray_SIZE(values)
    if n <= SMALL:
        return kernels.classify(source, kind, width, n, target)
    with nogil:
        seen = kernels.classify(source, kind, width, n, target)
    return seen


cdef int classify_in_pieces(cnp.ndarray values, cnp.ndarray states) except -1:
    found = []

    def task(start, stop):
        found.append(classify(values[start:stop], None if states is None else states[start:stop]))

    per_value = 0.03 * values.itemsize if kernel_reads(values) else 2.0
    split(task, len(values), per_value * values.size)
    cdef int seen = 0
    for flags in found:
        seen |= flags
    return seen


cdef inline int classify_any(cnp.ndarray values, cnp.ndarray states) except -1:
    if cnp.PyArray_SIZE(values) <= SMALL:
        return classify(values, states)
    return classify_in_pieces(values, states)


cdef cnp.ndarray to_states(cnp.ndarray values, object error, int* seen):
    """Check the values. `seen` carries the flags from one part of an input to the next."""
    cdef int found
    if cnp.PyArray_ITEMSIZE(values) == 1 and kernel_reads(values):
        found = seen[0] | classify_any(values, None)
        if not found & SAW_OTHER and found != SAW_ZERO | SAW_MINUS:
            seen[0] = found
            return values
    return to_bools(values, error, seen)


cdef cnp.ndarray to_bools(cnp.ndarray values, object error, int* seen):
    cdef cnp.ndarray states = cnp.PyArray_EMPTY(
        cnp.PyArray_NDIM(values), cnp.PyArray_DIMS(values), cnp.NPY_BOOL, 0)
    seen[0] |= classify_any(values, states)
    if seen[0] & SAW_OTHER:
        wrong = values.flat[np.argmax((values != 0) & (values != 1) & (values != -1))]
        mend = "replace missing values" if wrong != wrong else "threshold it, as in x > x.mean()"
        raise error(f"A pattern holds booleans, 0/1 or -1/+1, but this holds {wrong!s}: {mend}")
    if seen[0] & SAW_ZERO and seen[0] & SAW_MINUS:
        raise error("The input holds both 0 and -1, so 'off' is ambiguous: use 0/1 or -1/+1")
    return states


def read_mask(clamp, shape):
    """A read-only bool copy of a clamp mask, of shape (N,) or `shape`; None stays None."""
    if clamp is None:
        return None
    mask = real_array("clamp", clamp)
    one_row = shape[len(shape) - 1:]
    if mask.shape not in (one_row, shape):
        wanted = shape if shape == one_row else f"{one_row} or {shape}"
        raise HopfieldException(f"clamp must be a mask of shape {wanted}, not {mask.shape}")
    if mask.dtype != bool and not ((mask == 0) | (mask == 1)).all():
        raise HopfieldException("clamp must be a boolean mask, not indices or other numbers")
    mask = np.ascontiguousarray(mask.view(np.uint8) != 0 if mask.dtype == bool else mask != 0)
    mask.flags.writeable = False
    return mask


def read_vector(str name, value, Py_ssize_t size):
    """A read-only float64 copy of one finite number or one a neuron; None stays None."""
    if value is None:
        return None
    if not (cnp.PyArray_CheckExact(value) and cnp.PyArray_TYPE(value) == cnp.NPY_DOUBLE
            and cnp.PyArray_NDIM(value) == 1 and cnp.PyArray_DIM(value, 0) == size
            and cnp.PyArray_ISCARRAY_RO(value)):
        value = real_array(name, value)
        if value.shape not in ((), (size,)):
            raise HopfieldException(
                f"{name} must be one number or have shape ({size},), not {value.shape}")
        value = np.full(size, value, np.float64)
    cdef cnp.ndarray vector = cnp.PyArray_EMPTY(1, cnp.PyArray_DIMS(value), cnp.NPY_DOUBLE, 0)
    cdef const uint64_t* source = <uint64_t*>cnp.PyArray_DATA(value)
    cdef uint64_t* target = <uint64_t*>cnp.PyArray_DATA(vector)
    cdef uint64_t carries = 0
    cdef Py_ssize_t j
    for j in range(size):  # only the exponent of NaN or infinity carries into the top bit
        target[j] = source[j]
        carries |= (source[j] & 0x7FF0000000000000ULL) + (1ULL << 52)
    if carries >> 63:
        raise HopfieldException(f"{name} must be finite, not {vector[~np.isfinite(vector)][0]}")
    cnp.PyArray_CLEARFLAGS(vector, cnp.NPY_ARRAY_WRITEABLE)
    return vector
