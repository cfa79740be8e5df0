cimport cython


@cython.final
cdef class Lock:
    cdef object lock
    cdef long generation
    cdef object held(self)
