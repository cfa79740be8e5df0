"""Up to 32 states that one thread sweeps together. lanes.pxi has the method."""

cimport cython
cimport numpy as cnp
from libc.stdint cimport int16_t, int32_t, int8_t, uint32_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from hopfield._kernels.dispatch cimport kernels
from hopfield._kernels.lanes cimport LANES
from hopfield._kernels.table cimport BitRows, Step, ceil_div, round_up
from hopfield._patterns.overlaps cimport Probe, load_cues, new_probe
from hopfield._storage.storage cimport Storage, Thresholds, step_for
from hopfield._system.buffers cimport data, new_vector, row_count
from hopfield._system.memory cimport Memory
from hopfield._system.tuning cimport lanes_pay, limits

from hopfield._system.threads import get_num_threads, split

cnp.import_array()


cdef Py_ssize_t lane_width(Py_ssize_t states) except -1:
    """Even groups, and half-size ones if that gives more threads work."""
    cdef Py_ssize_t threads = get_num_threads()
    cdef Py_ssize_t groups = min(round_up(ceil_div(states, LANES), threads), ceil_div(states, 16))
    return ceil_div(states, max(1, groups)) or 1


cdef bint worth_lanes(double lanes_ns, double visit_ns, Py_ssize_t states) noexcept nogil:
    return lanes_pay(lanes_ns, visit_ns, states, kernels.vector_lanes, limits.lanes_handicap)


@cython.final
cdef class Lanes(Memory):
    """Its user sets the state's `firing` and, for a simulation, what follows that."""

    def __init__(self, Storage storage, bint synchronous):
        """Only columns can be updated synchronously."""
        cdef Py_ssize_t size = storage.size
        self.storage, self.state.size = storage, size
        storage.offer_lanes(&self.state.source)
        self.state.words = self.state.results = <uint32_t*>self.allocate(4 * size)
        if synchronous:
            self.state.results = <uint32_t*>self.allocate(4 * size)
        self.clamped = <uint32_t*>self.allocate(4 * size)
        self.state.overlaps = <int32_t*>self.allocate(
            2 * LANES * round_up(self.state.source.count, 8))

    cdef int load(self, const int8_t* states, int width) noexcept nogil:
        """-1 if out of memory."""
        cdef const BitRows* patterns = <BitRows*>self.state.source.patterns
        cdef int16_t* halves = <int16_t*>self.state.overlaps
        cdef Py_ssize_t lanes = 32 if width > 16 else 16, top = 0, b, p
        self.state.width, self.state.moving = width, (1ULL << width) - 1
        kernels.states_to_words(states, width, self.state.size, self.state.words)
        if patterns == NULL:
            return 0
        cdef Probe probe = new_probe(patterns, width)
        if probe.memory == NULL:
            return -1
        memset(halves, 0, 2 * lanes * round_up(patterns.count, 8))
        while top < width:
            load_cues(&probe, states + top * patterns.size, width - top)
            kernels.overlaps(patterns, &probe.cues, probe.overlaps)
            for b in range(probe.cues.count):
                for p in range(patterns.count):
                    halves[2 * ((p >> 1) * lanes + top + b) + (p & 1)] = (
                        probe.overlaps[b * patterns.count + p])
            top += probe.cues.count
        free(probe.memory)
        return 0

    cdef void clamp(self, const int8_t* masks, bint shared) noexcept nogil:
        """One mask for all states or one each; NULL for none."""
        cdef Py_ssize_t j
        self.state.clamped = NULL if masks == NULL else self.clamped
        if masks != NULL and shared:
            for j in range(self.state.size):
                self.clamped[j] = -<uint32_t>masks[j]
        elif masks != NULL:
            kernels.states_to_words(masks, self.state.width, self.state.size, self.clamped)

    cdef void sweep(self, const int32_t* order) noexcept nogil:
        kernels.visit_lanes(&self.state, order)
        self.state.words, self.state.results = self.state.results, self.state.words

    cdef void store(self, int8_t* states) noexcept nogil:
        kernels.words_to_states(self.state.words, self.state.width, self.state.size, states)


# Whole batches, for a storage that offers columns

cdef int in_groups(Storage storage, Py_ssize_t count, finish) except -1:
    """Call `finish(lanes, start, stop)` for each group of states, on threads."""
    cdef Py_ssize_t width = lane_width(count)

    def task(start, stop):
        lanes = Lanes(storage, True)
        for top in range(start, stop, width):
            finish(lanes, top, min(stop, top + width))

    split(task, count, storage.lanes_ns(True) * storage.size * count / width, width)
    return 0


cdef int respond_in_lanes(Storage storage, cnp.ndarray cues, Thresholds thresholds,
                          cnp.ndarray out) except -1:
    def finish(Lanes lanes, Py_ssize_t start, Py_ssize_t stop):
        cdef Step part = step_for(cues, thresholds, out, start, stop)
        with nogil:
            lanes.load(part.cues, part.count)
            if part.fired == NULL:
                kernels.write_lane_sums(&lanes.state, part.sums)
            else:
                lanes.state.firing = part.firing
                lanes.sweep(NULL)
                lanes.store(part.fired)

    return in_groups(storage, row_count(cues), finish)


cdef cnp.ndarray energies_in_lanes(Storage storage, cnp.ndarray states):
    cdef cnp.ndarray result = new_vector(row_count(states), cnp.NPY_DOUBLE)

    def finish(Lanes lanes, Py_ssize_t start, Py_ssize_t stop):
        cdef const int8_t* rows = <int8_t*>data(states) + start * storage.size
        with nogil:
            lanes.load(rows, stop - start)
            kernels.measure_lanes(&lanes.state)
        memcpy(<double*>data(result) + start, lanes.state.couplings, 8 * (stop - start))

    in_groups(storage, len(result), finish)
    return result
