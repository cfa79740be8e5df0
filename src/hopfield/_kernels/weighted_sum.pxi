# sums[j] = sum over rows p of weight[p] * x[p, j], for whole weights and x of -1 and 1 as bits.
#
# A few rows are added straight into int16 lanes. Many rows are added without leaving bit form:
# each weight is written in signed binary digits (a third of them non-zero), so the sum becomes
#
#     2 * (sum over digits of 2**k * bit) - (sum over digits of 2**k)
#
# where `bit` is the row for a positive digit and its complement for a negative one. Carry-save
# adders count those bits for a whole vector of neurons at a time, one plane of the count per k.
# That takes only and, or and xor, and cannot overflow: a larger sum just has more planes.

cdef enum:
    MAX_PLANES = 64
    PLANS_AT_ONCE = 8  # cues that share one copy of a tile of the rows

cdef enum:  # a tile's slots; the rows follow, then the carries
    ZEROS_SLOT = 0
    ONES_SLOT = 1
    CUE_SLOT = 2
    ROW_SLOTS = 3

cdef struct Plan:  # which slots to add into which plane, the same for every tile
    int64_t total  # the sum of 2**k over all digits
    int planes
    Py_ssize_t groups[MAX_PLANES][2]  # of eight slots: those complemented, those as they are
    uint32_t* slots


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


cdef inline void sum_in_lanes(const BitRows* rows, const uint64_t* cue, const int32_t* weights,
                              int32_t cue_weight, const Step* step,
                              Py_ssize_t row_start) noexcept nogil:
    cdef Py_ssize_t w, p, n, count = rows.count, stride = rows.stride
    cdef int k, total = cue_weight
    cdef shorts lanes[64]
    cdef int16_t sums[64]
    cdef int8_t fired[64]
    cdef double wide[64]
    cdef int if_off = 0, if_on = 0
    if only_signs(step):  # the sums are whole, so one more carries just a tie past zero
        if_off, if_on = tie_fires(step.firing.ties, 0), tie_fires(step.firing.ties, 1)
    for p in range(count):
        total += weights[p]
    for w in range(step.first // 64, ceil_div(step.last, 64)):
        n = min(64, step.last - 64 * w)
        fill_lanes(lanes, if_off - total)
        add_selected(lanes, cue + w, 2 * cue_weight + if_on - if_off)
        for p in range(count):
            add_selected(lanes, rows.bits + p * stride + w, 2 * weights[p])
        memcpy(sums, lanes, sizeof(sums))
        if only_signs(step):
            for k in range(64):
                fired[k] = sums[k] > 0
            copy_bytes(step.fired + row_start + 64 * w, fired, n)
        else:
            for k in range(64):
                wide[k] = sums[k]
            deliver(step, row_start, 64 * w, n, wide)


cdef inline uint64_t signed_digits(int64_t weight) noexcept nogil:
    """The non-adjacent form: negative digits in the low half, positive in the high half."""
    cdef uint64_t once = weight, thrice = 3 * weight
    return (once & ~thrice) >> 1 | (thrice & ~once) >> 1 << 32


cdef inline uint64_t* lane_word(uint64_t* blocks, size_t word, size_t k) noexcept nogil:
    """Row k of the `word`-th 64 x 64 matrix in an array that `transpose_lanes` works on."""
    return blocks + (word // WORD_LANES * 64 + k) * WORD_LANES + word % WORD_LANES


cdef void make_plan(Plan* plan, const int32_t* weights, Py_ssize_t count, int32_t cue_weight,
                    uint64_t* digits) noexcept nogil:
    cdef Py_ssize_t p, w, n, used = ceil_div(count + 1, 64), blocks = ceil_div(used, WORD_LANES)
    cdef int k, positive
    cdef uint64_t found, present = 0
    cdef uint32_t carry = ROW_SLOTS + count
    cdef uint32_t* slots = plan.slots

    memset(digits, 0, blocks * 64 * sizeof(words))
    plan.total = 0
    for p in range(count + 1):
        found = signed_digits(weights[p - 1] if p else cue_weight)
        lane_word(digits, <size_t>p // 64, <size_t>p % 64)[0] = found
        present |= found
        plan.total += <int64_t>(found >> 32) + <uint32_t>found
    for w in range(blocks):
        transpose_lanes(<words*>digits + 64 * w)

    k = 0
    while plan.total >> k:
        for positive in range(2):
            n = 0
            if k < 32 and present >> (32 * positive + k) & 1:
                for w in range(used):
                    found = lane_word(digits, w, 32 * positive + k)[0]
                    while found:
                        slots[n] = (CUE_SLOT + 64 * w + lowest_bit(found)) * WORD_LANES
                        n += 1
                        found &= found - 1
            if positive and k >= 3:  # each group of plane k - 3 left a carry worth eight
                for p in range(plan.groups[k - 3][0] + plan.groups[k - 3][1]):
                    slots[n] = carry * WORD_LANES
                    n += 1
                    carry += 1
            for p in range(8):
                slots[n + p] = (ZEROS_SLOT if positive else ONES_SLOT) * WORD_LANES
            plan.groups[k][positive] = ceil_div(n, 8)
            slots += round_up(n, 8)
        k += 1
    plan.planes = k


cdef inline void carry_save(words* carry, words* low, words a, words b) noexcept nogil:
    carry[0] = majority(low[0], a, b)
    low[0] = parity(low[0], a, b)


cdef inline void add_four(words* carry, words* ones, words* twos, const uint64_t* tile,
                          const uint32_t* slots) noexcept nogil:
    cdef words a, b
    carry_save(&a, ones, (<words*>(tile + slots[0]))[0], (<words*>(tile + slots[1]))[0])
    carry_save(&b, ones, (<words*>(tile + slots[2]))[0], (<words*>(tile + slots[3]))[0])
    carry_save(carry, twos, a, b)


cdef void count_planes(const Plan* plan, words* tile, words* carries,
                       words* planes) noexcept nogil:
    cdef words ones = same_words(0), twos = same_words(0), fours = same_words(0)
    cdef words a, b, eights, complement
    cdef const uint32_t* slots = plan.slots
    cdef int k, positive
    cdef Py_ssize_t _group
    for k in range(plan.planes):
        for positive in range(2):
            # An adder given complements returns complements, so complementing the running count
            # stands in for complementing every row.
            ones, twos, fours = ~ones, ~twos, ~fours
            complement = same_words(positive - 1)
            for _group in range(plan.groups[k][positive]):
                add_four(&a, &ones, &twos, <uint64_t*>tile, slots)
                add_four(&b, &ones, &twos, <uint64_t*>tile, slots + 4)
                carry_save(&eights, &fours, a, b)
                carries[0] = eights ^ complement
                carries += 1
                slots += 8
        planes[k] = ones
        ones, twos, fours = twos, fours, same_words(0)


cdef inline void add_counts(double* sums, const uint64_t* planes, int count,
                            double unit) noexcept nogil:
    """Add to 64 sums the numbers that up to 16 planes spell, times `unit`."""
    cdef shorts lanes[64]
    cdef uint16_t counts[64]
    cdef int k
    fill_lanes(lanes, 0)
    for k in range(count):
        add_selected(lanes, planes + k * WORD_LANES, 1 << k)
    memcpy(counts, lanes, sizeof(counts))
    for k in range(64):
        sums[k] += unit * counts[k]


cdef void read_planes(const Plan* plan, const words* planes, const words* cue,
                      const Step* step, Py_ssize_t row_start, Py_ssize_t j) noexcept nogil:
    """Deliver 2 * count - total for one vector of neurons, from neuron j on."""
    cdef Py_ssize_t n = min(64 * WORD_LANES, step.last - j), w
    cdef int k
    cdef words above = same_words(0)
    cdef uint64_t fired[LINE_WORDS]
    cdef double wide[64]
    if only_signs(step):
        if plan.total % 2 == 0:  # else there are no ties
            above = ties_that_fire(step.firing.ties, cue[0])
        for k in range(plan.planes):  # count > total // 2, from the lowest bit up
            above = majority(above, planes[k], same_words((plan.total >> k + 1 & 1) - 1))
        memcpy(fired, &above, sizeof(above))
        unpack_row(fired, n, step.fired + row_start + j)
        return
    for w in range(ceil_div(n, 64)):
        for k in range(64):
            wide[k] = -plan.total
        for k in range(ceil_div(plan.planes, 16)):
            add_counts(wide, <const uint64_t*>(planes + 16 * k) + w, min(16, plan.planes - 16 * k),
                       2LL << 16 * k)
        deliver(step, row_start, j + 64 * w, min(64, n - 64 * w), wide)


cdef int sum_in_planes(const BitRows* rows, const BitRows* cues, const int32_t* weights,
                       int32_t cue_weight, const Step* step) noexcept nogil:
    # A weight has at most 16 non-zero digits. A group takes eight slots and returns one carry,
    # and each plane pads two groups.
    cdef Py_ssize_t count = rows.count, stride = rows.stride
    cdef Py_ssize_t groups = 16 * (count + 1) // 7 + 2 * MAX_PLANES + 2
    cdef Py_ssize_t tile_size = ROW_SLOTS + count + groups
    cdef Py_ssize_t digits_size = round_up(count + 1, 64 * WORD_LANES)
    cdef Py_ssize_t batch, first, n, b, p, v
    cdef Plan plans[PLANS_AT_ONCE]
    cdef words planes[MAX_PLANES]
    cdef const uint64_t* column
    cdef void* memory = malloc(64 + tile_size * sizeof(words) + 8 * digits_size
                               + 32 * groups * min(cues.count, <Py_ssize_t>PLANS_AT_ONCE))
    if memory == NULL:
        return -1
    cdef words* tile = <words*>line_aligned(memory)
    cdef uint64_t* digits = <uint64_t*>(tile + tile_size)
    tile[ZEROS_SLOT], tile[ONES_SLOT] = same_words(0), ~same_words(0)
    for batch in range(ceil_div(cues.count, PLANS_AT_ONCE)):
        first = batch * PLANS_AT_ONCE
        n = min(cues.count - first, <Py_ssize_t>PLANS_AT_ONCE)
        for b in range(n):
            plans[b].slots = <uint32_t*>(digits + digits_size) + 8 * groups * b
            make_plan(&plans[b], weights + (first + b) * count, count, cue_weight, digits)
        for v in range(step.first // (64 * WORD_LANES), ceil_div(step.last, 64 * WORD_LANES)):
            column = rows.bits + v * WORD_LANES
            for p in range(count):
                tile[ROW_SLOTS + p] = (<const words*>(column + p * stride))[0]
                prefetch(column + p * stride + LINE_WORDS)
            for b in range(n):
                tile[CUE_SLOT] = (<const words*>(cues.bits + (first + b) * cues.stride))[v]
                count_planes(&plans[b], tile, tile + ROW_SLOTS + count, planes)
                read_planes(&plans[b], planes, tile + CUE_SLOT, step, (first + b) * rows.size,
                            64 * WORD_LANES * v)
    free(memory)
    return 0


cdef inline bint fits_lanes(const int32_t* weights, Py_ssize_t count, Py_ssize_t cues,
                            int32_t cue_weight) noexcept nogil:
    """Whether no sum can pass int16, even with one added for a tie."""
    cdef Py_ssize_t b, p
    cdef int64_t bound
    cdef int largest = 0
    for p in range(cues * count):
        largest = max(largest, abs(<int>weights[p]))
    for b in range(cues if count * largest + abs(<int>cue_weight) >= INT16_MAX else 0):
        bound = abs(<int>cue_weight)
        for p in range(count):
            bound += abs(<int>weights[b * count + p])
        if bound >= INT16_MAX:
            return False
    return True


cdef int weighted_sum(const BitRows* rows, const BitRows* cues, const int32_t* weights,
                      int32_t cue_weight, const Step* step) noexcept nogil:
    """Deliver weights[b] @ rows + cue_weight * cues[b] for each cue b; -1 if out of memory.

    `step.first` is a multiple of 512.
    """
    cdef Py_ssize_t b, count = rows.count, n = round_up(step.last - step.first, 64)
    if (planes_beat_lanes(count, n, WORD_LANES, only_signs(step))
            or not fits_lanes(weights, count, cues.count, cue_weight)):
        return sum_in_planes(rows, cues, weights, cue_weight, step)
    for b in range(cues.count):
        sum_in_lanes(rows, cues.bits + b * cues.stride, weights + b * count, cue_weight, step,
                     b * rows.size)
    return 0
