# Follows a state through a sweep, for a factored storage.

cdef double write_row(void* storage, Py_ssize_t neuron, double* row) noexcept nogil:
    cdef BitRows cues = (<Factored>storage).cues.rows
    cdef int32_t* spins = <int32_t*>malloc(4 * cues.count + 1)
    cdef Py_ssize_t k
    if spins == NULL:
        return -1
    for k in range(cues.count):
        spins[k] = 2 * (cues.bits[k * cues.stride + neuron // 64] >> neuron % 64 & 1) - 1
    cdef double error = (<Factored>storage).row(spins, row)
    free(spins)
    return error


cdef inline double addition_slack(Factored storage) noexcept nogil:
    """Adding rows takes a few roundings, where a unit of slack allows for N."""
    return 4.0 / storage.size if storage.rounding != NULL else 0


cdef class FactoredTracker(Tracker):
    """Keeps the overlaps, which give one neuron's sum in O(P).

    With many patterns and few flips, it is quicker to keep all the sums and add each flipped
    neuron's row from a sketch. Unless it follows each flip, rows wait to be added together.
    """

    def __init__(self, Factored storage, bint one_at_a_time):
        storage.expect(CUES_WORTH_CODES)
        self.storage, self.one_at_a_time, self.cue = storage, one_at_a_time, storage.cues.rows
        self.cue.bits, self.cue.count = <uint64_t*>self.allocate(8 * self.cue.stride), 1
        self.overlaps = <int32_t*>self.zeros(4 * round_up(storage.cues.rows.count, 64))
        self.estimates = <double*>self.allocate(8 * round_up(storage.size, SKETCH_BLOCK))
        self.rounding = storage.rounding[0] if storage.rounding != NULL else 1
        self.restart_ns = storage.step_ns

    cdef int improve(self) except -1:
        cdef Factored storage = self.storage
        cdef Py_ssize_t size = storage.size, j
        cdef double row_ns = sketch_row_ns(size, storage.step_ns)
        if self.sketch is not None or not (
                self.one_at_a_time and paths.sketch and sketch_fits(size, storage.cues.rows.count)):
            return 0
        if storage.sketch is None and not storage.sketch_refused and time_to_buy(
                &storage.unsketched_ns, 0, limits.patience * size * row_ns):
            try:
                storage.sketch = sketch_of(
                    storage, write_row, size, storage.rounding == NULL, row_ns)
            except MemoryError:  # the run does not need it
                storage.sketch_refused = True
        if storage.sketch is not None:
            self.counted = <int8_t*>self.allocate(2 * size)
            self.sketch, self.refreshed = storage.sketch, self.counted + size
            self.row_drift = 2 * self.sketch.peak / self.rounding
            if self.follows_each_flip:
                self.row_drift = 2 * self.sketch.error / self.rounding + addition_slack(storage)
            self.slack, self.drift = INFINITY, self.row_drift
            for j in range(size, round_up(size, SKETCH_BLOCK)):
                self.estimates[j] = 0
        return 0

    cdef void restart(self) noexcept nogil:
        kernels.pack(self.spins, &self.cue)
        kernels.overlaps(&self.storage.cues.rows, &self.cue, self.overlaps)
        self.slack, self.flip_rate, self.missed_ns, self.blurred_ns = INFINITY, 0, 0, 0
        self.missed = self.flipped = 0

    cdef int refresh(self) noexcept nogil:
        cdef Step step = sums_of(self.spins, self.cue.size, self.estimates)
        cdef double tight = 3 if self.storage.rounding != NULL else 0
        if self.slack > tight or self.sketch is not None:
            kernels.pack(self.spins, &self.cue)
            self.slack = INFINITY
            if self.storage.sum_overlaps(&self.cue, self.overlaps, &step, False) < 0:
                return -1
            self.slack = self.own_slack = tight
        if self.sketch is not None:
            memcpy(self.counted, self.spins, self.cue.size)
            memcpy(self.refreshed, self.spins, self.cue.size)
        return 0

    cdef void review(self, Py_ssize_t visits, Py_ssize_t misses, Py_ssize_t flips) noexcept nogil:
        self.flip_rate += (flips / (visits + 1.0) - self.flip_rate) / 4
        cdef double saving = sketch_saving_ns(
            self.cue.size, self.exact_ns, self.flip_rate, self.follows_each_flip)
        cdef bint suits = saving > 0 and 256 * self.flip_rate * self.row_drift < self.useless_slack
        if self.sketch is None:
            self.review_alone(misses, flips)
            if suits and 2 * misses > visits and self.one_at_a_time:
                self.storage.unsketched_ns += misses * saving
        elif suits:
            self.review_sketch(misses)
        elif self.follows_each_flip:
            self.slack = INFINITY

    cdef void review_alone(self, Py_ssize_t misses, Py_ssize_t flips) noexcept nogil:
        """`review`, while there is no sketch."""

    cdef void catch_up(self) noexcept nogil:
        kernels.add_flipped_rows(<uint8_t*>line_aligned(data(self.sketch.rows)), self.cue.size,
                                 self.spins, self.counted, self.sketch.unit, self.estimates)
        self.own_slack += addition_slack(self.storage)

    cdef void review_sketch(self, Py_ssize_t misses) noexcept nogil:
        """Catch up, or refresh, once misses have cost about as much as that will."""
        cdef Py_ssize_t size = self.cue.size
        cdef double blur = 2 * self.sketch.error / self.rounding
        self.missed_ns += misses * self.exact_ns
        if self.missed_ns < catch_up_ns(size, 0):
            return
        if self.slack < INFINITY and self.restart_ns > max(self.blurred_ns, catch_up_ns(
                size, kernels.differences(self.spins, self.counted, size))):
            self.catch_up()
            # A neuron that has flipped back has taken its row's error away again.
            blur *= kernels.differences(self.spins, self.refreshed, size) if blur else 0
            self.blurred_ns += self.missed_ns if blur else 0
            self.slack, self.missed_ns = self.own_slack + blur, 0
        elif 2 * (self.missed_ns + self.blurred_ns) > self.restart_ns:
            self.refresh()
            self.missed_ns = self.blurred_ns = 0
