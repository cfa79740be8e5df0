"""All the patterns' bits by neuron: a second copy, built when a sweep first needs it."""

cimport cython
cimport numpy as cnp
from libc.stdint cimport uint64_t

from hopfield._bits cimport Patterns
from hopfield._buffers cimport data
from hopfield._kernels.table cimport line_aligned

cnp.import_array()


@cython.final
cdef class ByNeuron:

    def __init__(self, Patterns patterns):
        self.patterns = patterns

    @property
    def nbytes(self):
        return 0 if self.bits is None else self.bits.nbytes

    cdef const uint64_t* get(self) noexcept nogil:
        """NULL if out of memory."""
        if self.bits is None:
            with gil:
                try:
                    bits = self.patterns.by_neuron(False, False)
                except MemoryError:
                    return NULL
                if self.bits is None:  # another thread may be using its own by now
                    self.bits = bits
        return <uint64_t*>line_aligned(data(self.bits))
