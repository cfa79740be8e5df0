"""Working space that lives as long as its owner."""

cimport numpy as cnp
from libc.string cimport memset

from hopfield._kernels.table cimport line_aligned
from hopfield._system.buffers cimport data, new_vector

cnp.import_array()


cdef class Memory:

    def __cinit__(self):
        self.arrays = []

    cdef void* allocate(self, Py_ssize_t nbytes) except NULL:
        """Aligned memory that lives as long as the object."""
        cdef cnp.ndarray array = new_vector(nbytes + 64, cnp.NPY_UINT8)
        self.arrays.append(array)
        return line_aligned(data(array))

    cdef void* zeros(self, Py_ssize_t nbytes) except NULL:
        """The same, for an array whose padding the kernels work on too."""
        return memset(self.allocate(nbytes), 0, nbytes)
