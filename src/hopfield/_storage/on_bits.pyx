"""What the storages share whose sums follow from a state's overlaps with patterns held as bits."""

cimport cython
cimport numpy as cnp
from libc.stdint cimport int32_t, int8_t, uint64_t
from libc.stdlib cimport free

from hopfield._kernels.dispatch cimport kernels
from hopfield._kernels.table cimport BitRows, Step, line_aligned
from hopfield._patterns.bits cimport Patterns
from hopfield._patterns.overlaps cimport Probe, load_cues, new_probe, overlaps_where_known
from hopfield._storage.storage cimport Storage, Thresholds, step_for
from hopfield._system.buffers cimport check, data

from hopfield._system.threads import split

cnp.import_array()


cdef class OnBits(Storage):

    cdef int sum_overlaps(self, const BitRows* states, const int32_t* overlaps, const Step* block,
                          bint partial) noexcept nogil:
        """`step`, given the block's states as bits, and their overlaps.

        If `partial`, those lack the unknown neurons, and only these neurons' results matter.
        """

    cdef int hold(self, Patterns cues) except -1:
        self.cues, self.size, self.name, self.cues_at_once = cues, cues.rows.size, "packed", 64
        self.cues_by_neuron = ByNeuron.__new__(ByNeuron, cues)
        return 0

    cpdef Py_ssize_t nbytes(self):
        return self.cues_by_neuron.nbytes

    cdef int step(self, const Step* block) noexcept nogil:
        cdef Py_ssize_t done = 0
        cdef Probe probe = new_probe(&self.cues.rows, min(block.count, self.cues_at_once))
        cdef Step part = block[0]
        cdef int status = -1 if probe.memory == NULL else 0
        while done < block.count and status == 0:
            part.cues = block.cues + done * self.size
            if block.fired != NULL:
                part.fired = block.fired + done * self.size
            else:
                part.sums = block.sums + done * self.size
            load_cues(&probe, part.cues, block.count - done)
            kernels.overlaps(&self.cues.rows, &probe.cues, probe.overlaps)
            status = self.sum_overlaps(&probe.cues, probe.overlaps, &part, False)
            done += probe.capacity
        free(probe.memory)
        return status

    cdef int complete(self, cnp.ndarray states, cnp.ndarray known, Thresholds thresholds,
                      cnp.ndarray out) except -1:
        def task(Py_ssize_t start, Py_ssize_t stop):
            cdef Step step = step_for(states, thresholds, out, start, start + 1)
            cdef const int8_t* masks = <int8_t*>data(known)
            cdef Probe probe = new_probe(&self.cues.rows, 2)
            cdef int status = -1 if probe.memory == NULL else 0
            with nogil:
                while start < stop and status == 0:
                    overlaps_where_known(
                        &self.cues.rows, &probe, step.cues, masks + start * self.size)
                    status = self.sum_overlaps(&probe.cues, probe.overlaps, &step, True)
                    step.cues, step.fired = step.cues + self.size, step.fired + self.size
                    start += 1
            free(probe.memory)
            check(status)

        split(task, len(states), 2 * len(states) * self.step_ns)
        return 0


@cython.final
cdef class ByNeuron:
    """All the patterns' bits by neuron: a second copy, built when a sweep first needs it."""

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
