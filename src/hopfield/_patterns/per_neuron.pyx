"""Reads what users give for each neuron, in any shape that a pattern may have: masks and fields."""

cimport numpy as cnp
from libc.math cimport INFINITY, fabs
from libc.string cimport memcpy

from hopfield._patterns.inputs cimport as_rows
from hopfield._system.buffers cimport data, new_like, new_vector, row_count

import numpy as np

from hopfield._system.checks import real_array
from hopfield.errors import HopfieldException, MatrixError

cnp.import_array()


cdef cnp.ndarray one_or_each(str name, cnp.ndarray array, Py_ssize_t size, Py_ssize_t count):
    """As (N,) if it serves all of `count` states, else as (count, N)."""
    if count == size > 1 and (<object>array).shape == (size, 1):
        raise HopfieldException(
            f"{name} of shape ({size}, 1) could be one value a state or one a neuron: "
            f"give it the shape ({size}, {size}) or ({size},)")
    if cnp.PyArray_NDIM(array) and cnp.PyArray_SIZE(array) == size:
        return array if cnp.PyArray_NDIM(array) == 1 else array.reshape(size)
    if cnp.PyArray_NDIM(array) > 1 and len(array) == count and array.size == count * size:
        return array.reshape(count, size)
    each = f", once or for each of {count} states" if count != 1 else ""
    shape = (<object>array).shape
    raise HopfieldException(f"{name} needs {size} entries{each}, but has shape {shape}")


def read_mask(str name, value, Py_ssize_t size, Py_ssize_t count=1, tuple like=()):
    """A read-only bool copy; None stays None. `like` is the shape of the states it is for."""
    if value is None:
        return None
    given = real_array(name, value)
    picture, own = like[max(0, len(like) - 2):], given.shape[max(0, given.ndim - 2):]
    if own != picture and own == picture[::-1] and 1 not in picture:
        raise HopfieldException(f"{name} has shape {given.shape}, which looks transposed: use .T")
    given = one_or_each(name, given, size, count)
    if given.dtype == bool:
        given = given.view(np.uint8)  # Pillow's True is 255
    elif given.any() and not any([np.isin(given, [0, on]).all() for on in (1, 255)]):
        raise HopfieldException(f"{name} must be a boolean mask, not indices or other numbers")
    mask = np.ascontiguousarray(given != 0)
    mask.flags.writeable = False
    return mask


def read_partial(cues, known, Py_ssize_t size):
    """The cues as an array, their rows and the mask, with a known value at each unknown entry."""
    array = real_array("The pattern", cues, MatrixError, gaps=True)
    rows = as_rows(array, size, MatrixError, "recall")
    mask = read_mask("known", known, size, row_count(rows), array.shape)
    mask = np.broadcast_to(mask, (<object>rows).shape)
    stand_in = rows.flat[np.argmax(mask)] if mask.any() else False
    return array, np.where(mask, rows, stand_in), np.ascontiguousarray(mask)


def read_vector(str name, value, Py_ssize_t size, Py_ssize_t count=1):
    """A read-only float64 copy of one finite number or one a neuron; None stays None."""
    if value is None:
        return None
    cdef cnp.ndarray given = value if cnp.PyArray_CheckExact(value) else None
    if given is None or cnp.PyArray_TYPE(given) != cnp.NPY_DOUBLE:
        given = real_array(name, value)
    if cnp.PyArray_NDIM(given):
        given = one_or_each(name, given, size, count)
    cdef cnp.ndarray vector = (new_like(given, cnp.NPY_DOUBLE) if cnp.PyArray_NDIM(given)
                               else new_vector(size, cnp.NPY_DOUBLE))
    size = cnp.PyArray_SIZE(vector)
    if (cnp.PyArray_NDIM(given) and cnp.PyArray_TYPE(given) == cnp.NPY_DOUBLE
            and cnp.PyArray_ISCARRAY_RO(given)):  # as a simulation's loop sets it at every step
        memcpy(data(vector), data(given), 8 * size)
    else:
        cnp.PyArray_CopyInto(vector, given)
    cdef const double* values = <double*>data(vector)
    cdef Py_ssize_t j, finite = 0
    for j in range(size):
        finite += fabs(values[j]) < INFINITY
    if finite < size:
        raise HopfieldException(f"{name} must be finite, not {vector[~np.isfinite(vector)][0]}")
    cnp.PyArray_CLEARFLAGS(vector, cnp.NPY_ARRAY_WRITEABLE)
    return vector
