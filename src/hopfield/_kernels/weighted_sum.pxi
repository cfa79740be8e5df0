# sums[j] = sum over rows p of weight[p] * x[p, j], for whole weights and x of -1 and 1 as bits.
#
# A few rows are added straight into int16 lanes, and many by planes.pxi.

cdef inline void sum_in_int16(const BitRows* rows, const uint64_t* cue, const int32_t* weights,
                              int32_t cue_weight, const Step* step,
                              Py_ssize_t row_start) noexcept nogil:
    cdef Py_ssize_t w, p, count = rows.count, stride = rows.stride
    cdef int32_t total = 0
    cdef shorts lanes[64]
    for p in range(count):
        total += weights[p]
    for w in range(step.first // 64, ceil_div(step.last, 64)):
        start_lanes(lanes, cue + w, cue_weight, total, step)
        for p in range(count):
            add_selected(lanes, rows.bits + p * stride + w, 2 * weights[p])
        deliver_lanes(lanes, step, row_start, 64 * w)


cdef inline bint fits_int16(const int32_t* weights, Py_ssize_t count, Py_ssize_t cues,
                            int32_t cue_weight) noexcept nogil:
    """Whether no sum can pass int16, even with one added for a tie."""
    cdef Py_ssize_t b, p
    cdef int64_t bound
    cdef int largest = 0
    for p in range(cues * count):
        largest = max(largest, abs(<int>weights[p]))
    if count * largest + abs(<int>cue_weight) >= INT16_MAX:
        for b in range(cues):
            bound = abs(<int>cue_weight)
            for p in range(count):
                bound += abs(<int>weights[b * count + p])
            if bound >= INT16_MAX:
                return False
    return True


cdef int weighted_sum(const BitRows* rows, const BitRows* cues, const int32_t* weights,
                      int32_t cue_weight, const Rounded* rounded, const Step* step) noexcept nogil:
    """Deliver weights[b] @ rows + cue_weight * cues[b] for each cue b; -1 if out of memory.

    `step.first` is a multiple of 512. For weights that were rounded, `rounded` has each cue's own
    weight and doubt: then a neuron fires by its sum's sign, or gets UNSURE.
    """
    cdef Py_ssize_t b, count = rows.count, n = round_up(step.last - step.first, 64)
    if (rounded != NULL or planes_beat_int16(count, n, WORD_LANES, only_signs(step))
            or not (paths.int16_sums and fits_int16(weights, count, cues.count, cue_weight))):
        return sum_in_planes(rows, cues, weights, cue_weight, rounded, step)
    for b in range(cues.count):
        sum_in_int16(rows, cues.bits + b * cues.stride, weights + b * count, cue_weight, step,
                     b * rows.size)
    return 0
