# Glue between NumPy arrays and kernel calls.

cimport numpy as cnp
from cpython.exc cimport PyErr_Occurred


cdef inline void* data(cnp.ndarray array) noexcept nogil:
    return NULL if array is None else cnp.PyArray_DATA(array)


cdef inline cnp.ndarray new_vector(cnp.npy_intp length, int type_number):
    return cnp.PyArray_EMPTY(1, &length, type_number, 0)


cdef inline cnp.ndarray new_like(cnp.ndarray array, int type_number):
    return cnp.PyArray_EMPTY(cnp.PyArray_NDIM(array), cnp.PyArray_DIMS(array), type_number, 0)


cdef inline Py_ssize_t row_count(cnp.ndarray rows) noexcept:
    """Of one row, which is 1-D, or of a batch, which is 2-D."""
    return cnp.PyArray_DIM(rows, 0) if cnp.PyArray_NDIM(rows) == 2 else 1


cdef inline int check(int status) except -1:
    """A kernel fails for want of memory, or with a signal handler's exception pending."""
    if status < 0 and not PyErr_Occurred():
        raise MemoryError("Out of memory for a kernel's working space")
    return -(status < 0)


cdef inline bint is_c_number(cnp.ndarray values) noexcept:
    """Bool, an integer, float or double. Other packages' dtypes can have the number -1."""
    return 0 <= cnp.PyArray_TYPE(values) <= cnp.NPY_DOUBLE
