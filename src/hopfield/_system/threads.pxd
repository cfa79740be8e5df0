cimport cython


@cython.final
cdef class Lock:
    cdef object lock
    cdef long generation
    cdef int users  # the `with` blocks that are open


cdef bint interrupted() noexcept nogil
