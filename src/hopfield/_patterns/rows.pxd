cimport numpy as cnp
from libc.stdint cimport uint64_t

from hopfield._kernels.table cimport BitRows


cdef class Buffer:
    cdef cnp.ndarray array
    cdef uint64_t* used  # rows before this belong to someone, and never change
    cdef uint64_t* end


cdef class Rows:
    cdef BitRows rows
    cdef Buffer buffer
    cdef Rows blank(self)
    cdef Rows allocate(self, Py_ssize_t count, Py_ssize_t capacity)
    cdef Rows view(self, Py_ssize_t start, Py_ssize_t count)


cdef inline BitRows some_rows(const BitRows* rows, Py_ssize_t start,
                              Py_ssize_t stop) noexcept nogil:
    return BitRows(rows.bits + start * rows.stride, stop - start, rows.size, rows.stride)


cdef class Numbers(Rows):
    @staticmethod
    cdef Numbers unset(Py_ssize_t count)

    @staticmethod
    cdef Numbers same(double value, Py_ssize_t count)

    @staticmethod
    cdef Numbers of(values)
