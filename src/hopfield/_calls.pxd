# Glue between NumPy arrays and kernel calls.

cimport numpy as cnp


cdef enum:
    BRIEF = 20000  # ns of work that is not worth releasing the GIL for


cdef inline void* data(cnp.ndarray array) noexcept:
    return NULL if array is None else cnp.PyArray_DATA(array)


cdef inline int check(int status) except -1:
    if status < 0:
        raise MemoryError("Out of memory for a kernel's working space")
    return 0
