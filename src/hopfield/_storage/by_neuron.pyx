"""All the patterns' bits by neuron: a second copy, built when a sweep first needs it."""

cimport cython
cimport numpy as cnp
from libc.stdint cimport uint64_t

from hopfield._kernels.table cimport line_aligned
from hopfield._patterns.bits cimport Patterns
from hopfield._system.buffers cimport data

cnp.import_array()


@cython.final
cdef class ByNeuron:

    def __cinit__(self, Patterns patterns):
        self.patterns = patterns

    @property
    def nbytes(self):
        return 0 if self.bits is None else self.bits.nbytes

    cdef const uint64_t* build(self, bint threaded) except NULL:
        if self.bits is None:
            bits = self.patterns.by_neuron(False, threaded)
            if self.bits is None:  # another thread may be using its own by now
                self.bits = bits
        return <uint64_t*>line_aligned(data(self.bits))

    cdef const uint64_t* get(self) noexcept nogil:
        """For use in mid-sweep: NULL if out of memory."""
        if self.bits is None:
            with gil:
                try:
                    self.build(False)
                except MemoryError:
                    return NULL
        return <uint64_t*>line_aligned(data(self.bits))
