# Takes cues through their sweeps: together in lanes while that pays, and then one by one.

@cython.final
@cython.internal
cdef class Settler(Memory):
    """One thread's share of a batch."""
    cdef Batch batch
    cdef Py_ssize_t size
    cdef Walker walker
    cdef int8_t* history  # a cue's states after the latest even and odd numbers of sweeps

    # The first few random orders are stored, and later ones drawn again for each cue.
    cdef int32_t* orders
    cdef Py_ssize_t order_capacity, order_count
    cdef object state_after_stored

    cdef Lanes lanes
    cdef uint32_t* word_history
    cdef int8_t* earlier  # the states that lanes hand over, as they were a sweep before

    def __init__(self, Batch batch, Py_ssize_t count):
        cdef Py_ssize_t size = batch.model.size
        self.batch, self.size = batch, size
        self.walker = Walker(size, batch.update, None, batch.seed)
        self.walker.follow(batch.model, False, False)
        self.history = <int8_t*>self.allocate(2 * size)
        if batch.random and count > 1:
            self.order_capacity = min(batch.max_sweeps, max(4, STORED_ORDERS // size))
            self.orders = <int32_t*>self.allocate(4 * (self.order_capacity + 1) * size)
            self.walker.ordered = True
        if batch.width > 1 and count > 1:
            self.lanes = Lanes(batch.model.storage, False)
            self.lanes.state.firing = self.walker.firing
            self.word_history = <uint32_t*>self.allocate(8 * size)
            self.earlier = <int8_t*>self.allocate(batch.width * size)

    cdef int32_t* order_for(self, int64_t sweep) noexcept nogil:
        """A cue must ask for the orders past the stored ones in turn, from the first of them."""
        cdef int32_t* order = self.orders + min(sweep, self.order_capacity) * self.size
        if sweep == self.order_capacity:
            with gil:
                self.state_after_stored = self.state_after_stored or self.walker.generator.state
                self.walker.generator.state = self.state_after_stored
        if sweep >= self.order_count:
            shuffle(order, self.size, self.walker.bits)
            self.order_count = min(sweep + 1, self.order_capacity)
        return order

    cdef int pause(self) except -1 nogil:
        """Look at Ctrl-C if it is time to. Returns whether to give up."""
        if self.walker.spent_ns > limits.time_slice:
            self.walker.spent_ns = 0
            with gil:
                PyErr_CheckSignals()
        return self.batch.abandoned

    def settle(self, Py_ssize_t start, Py_ssize_t stop):
        cdef const int8_t* cues = <int8_t*>data(self.batch.cues)
        cdef const int8_t* states = <int8_t*>data(self.batch.states)
        cdef Py_ssize_t size = self.size, width, b
        with nogil:
            while start < stop and not self.pause():
                width = min(self.batch.width, stop - start)
                if self.lanes is None:
                    self.walk(start, cues + start * size, NULL)
                else:
                    self.start_in_lanes(start, width)
                    if self.batch.abandoned:
                        break
                    for b in range(width):
                        if (<int8_t*>data(self.batch.statuses))[start + b] == MOVING:
                            self.walk(
                                start + b, states + (start + b) * size, self.earlier + b * size)
                start += width

    def resume(self, const int64_t[::1] cues, cnp.ndarray before, cnp.ndarray now, Py_ssize_t start,
               Py_ssize_t stop):
        cdef Py_ssize_t b
        with nogil:
            for b in range(start, stop):
                self.walk(cues[b], <int8_t*>row_for(now, b), <int8_t*>row_for(before, b))

    cdef int walk(self, Py_ssize_t cue, const int8_t* state, const int8_t* earlier) except -1 nogil:
        cdef const int64_t* sweeps = <int64_t*>data(self.batch.sweeps) + cue
        cdef int8_t* result = <int8_t*>data(self.batch.states) + cue * self.size
        cdef const int8_t* spins = self.walker.spins
        cdef int8_t* before
        cdef Py_ssize_t size = self.size, j
        cdef int status
        if earlier != NULL:
            self.walker.load(earlier)
            memcpy(self.history + (sweeps[0] + 1) % 2 * size, spins, size)
        self.walker.load(state)
        self.walker.clamp = <int8_t*>row_for(self.batch.clamp, cue)
        memcpy(self.history + sweeps[0] % 2 * size, spins, size)
        while not self.pause():
            if self.walker.ordered and self.walker.position == 0:
                self.walker.order = self.order_for(sweeps[0])
            status = self.walker.sweep(0, True)
            if status < 0:
                with gil:
                    check(status)
            if status == FINISHED:
                before = self.history + (sweeps[0] + 1) % 2 * size
                if self.batch.judge(cue, self.walker.flips, sweeps[0] and self.walker.flips
                                    and memcmp(before, spins, size) == 0) != MOVING:
                    break
                memcpy(before, spins, size)
        for j in range(size):
            result[j] = spins[j] > 0
        return 0

    cdef int start_in_lanes(self, Py_ssize_t first, Py_ssize_t width) except -1 nogil:
        """Sweep while that pays. A cue that has ended is held still."""
        cdef Py_ssize_t size = self.size, b, j, moving = width, flips = size * width
        cdef uint32_t* words
        cdef uint32_t* before
        cdef uint32_t differing
        cdef int64_t sweep = 0
        cdef bint random = self.batch.random
        if self.lanes.load(<int8_t*>data(self.batch.cues) + first * size, width) < 0:
            with gil:
                check(-1)
        self.lanes.clamp(<int8_t*>row_for(self.batch.clamp, first),
                         self.batch.clamp is None or cnp.PyArray_NDIM(self.batch.clamp) == 1)
        for b in range(width):
            (<int8_t*>data(self.batch.statuses))[first + b] = MOVING
        memcpy(self.word_history, self.lanes.state.words, 4 * size)
        memcpy(self.word_history + size, self.lanes.state.words, 4 * size)
        while (moving and not (random and sweep == self.order_capacity) and not self.pause()
               and self.batch.lanes_pay_for(moving, flips / (SETTLING * moving * size))):
            self.lanes.sweep(self.order_for(sweep) if random else NULL)
            self.walker.spent_ns += self.batch.lanes_ns * size
            sweep, differing, flips = sweep + 1, 0, 0
            words, before = self.lanes.state.words, self.word_history + sweep % 2 * size
            for j in range(size):
                differing |= words[j] ^ before[j]
                before[j] = words[j]
            for b in range(width):
                if self.lanes.state.moving >> b & 1:
                    flips += self.lanes.state.flips[b]
                    if self.batch.judge(
                            first + b, self.lanes.state.flips[b], ~differing >> b & 1) != MOVING:
                        self.lanes.state.moving ^= 1U << b
                        moving -= 1
        self.lanes.store(<int8_t*>data(self.batch.states) + first * size)
        if moving:
            kernels.words_to_states(
                self.word_history + (sweep + 1) % 2 * size, width, size, self.earlier)
        return 0
