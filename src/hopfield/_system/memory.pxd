cdef class Memory:
    cdef list arrays
    cdef void* allocate(self, Py_ssize_t nbytes) except NULL
    cdef void* zeros(self, Py_ssize_t nbytes) except NULL
