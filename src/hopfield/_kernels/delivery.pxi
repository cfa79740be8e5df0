# Hands 64 whole sums at a time on to a step: as they are, or as decisions.

cdef inline void fill_lanes(shorts* sums, int value) noexcept nogil:
    cdef int v
    for v in range(64 // SHORT_LANES):
        sums[v] = same_shorts(value)


cdef inline void add_selected(shorts* sums, const uint64_t* bits, int weight) noexcept nogil:
    cdef int v
    for v in range(64 // SHORT_LANES):
        sums[v] = add_shorts_where(sums[v], lane_bits(bits, v, SHORT_LANES), same_shorts(weight))


cdef inline void copy_bytes(int8_t* target, const int8_t* source, int n) noexcept nogil:
    """Up to 64 states, without a call to memcpy."""
    if n == 64:
        memcpy(target, source, 64)
    else:
        write_bits(read_bits(source, 64), target, n)


cdef inline void deliver(const Step* step, Py_ssize_t row_start, Py_ssize_t j, Py_ssize_t n,
                         const double* sums) noexcept nogil:
    """Hand on the sums of up to 64 neurons. A constant length compiles to far better code."""
    cdef Py_ssize_t at = row_start + j
    cdef int8_t fired[64]
    if step.fired == NULL and n == 64:
        memcpy(step.sums + at, sums, 64 * sizeof(double))
    elif step.fired == NULL:
        memcpy(step.sums + at, sums, n * sizeof(double))
    elif n == 64:
        decide_exactly(&step.firing, step.cues + at, sums, j, 64, fired)
        memcpy(step.fired + at, fired, 64)
    else:
        decide_exactly(&step.firing, step.cues + at, sums, j, n, step.fired + at)


cdef inline bint only_signs(const Step* step) noexcept nogil:
    """Whether each sum is just to be compared with zero."""
    return step.fired != NULL and step.firing.thresholds == NULL


cdef inline words ties_that_fire(Ties ties, words cue) noexcept nogil:
    return (cue & same_words(-tie_fires(ties, 1))) | (~cue & same_words(-tie_fires(ties, 0)))


cdef inline void start_lanes(shorts* lanes, const uint64_t* cue, int32_t cue_weight, int32_t total,
                             const Step* step) noexcept nogil:
    """64 sums as if no row had a bit set, where `total` is that of the rows' weights."""
    cdef int if_off = 0, if_on = 0
    if only_signs(step):  # the sums are whole, so one more carries just a tie past zero
        if_off, if_on = tie_fires(step.firing.ties, 0), tie_fires(step.firing.ties, 1)
    fill_lanes(lanes, if_off - total - cue_weight)
    add_selected(lanes, cue, 2 * cue_weight + if_on - if_off)


cdef inline void deliver_lanes(const shorts* lanes, const Step* step, Py_ssize_t row_start,
                               Py_ssize_t j) noexcept nogil:
    """Hand on the sums that `start_lanes` began, for up to 64 neurons from j on."""
    cdef Py_ssize_t n = min(64, step.last - j), k
    cdef int16_t sums[64]
    cdef int8_t fired[64]
    cdef double wide[64]
    memcpy(sums, lanes, sizeof(sums))
    if only_signs(step):
        for k in range(64):
            fired[k] = sums[k] > 0
        copy_bytes(step.fired + row_start + j, fired, n)
    else:
        for k in range(64):
            wide[k] = sums[k]
        deliver(step, row_start, j, n, wide)
