# `weighted_sum` for many rows, without leaving bit form.
#
# Each weight is written in signed binary digits (a third of them non-zero), so the sum becomes
#
#     2 * (sum over digits of 2**k * bit) - (sum over digits of 2**k)
#
# where `bit` is the row for a positive digit and its complement for a negative one. Carry-save
# adders count those bits for a whole vector of neurons at a time, one plane of the count per k.
# That takes only and, or and xor, and cannot overflow: a larger sum just has more planes.

cdef enum:
    MAX_PLANES = 64
    PLANS_AT_ONCE = 8  # cues that share one copy of a tile
    TILE_ROWS = 448  # one vector of each stays in the first cache
    # A weight has at most 16 non-zero digits. A group takes eight slots and returns one carry,
    # and each plane pads two groups.
    MOST_GROUPS = 1170

cdef enum:  # a tile's slots
    ZEROS_SLOT = 0
    ONES_SLOT = 1
    CUE_SLOT = 2
    ROW_SLOTS = 3
    CARRY_SLOTS = 451

cdef struct Plan:  # which slots to add into which plane, the same for every vector of neurons
    int64_t total  # the sum of 2**k over all digits
    int planes
    uint16_t groups[MAX_PLANES][2]  # of eight slots: those complemented, those as they are
    const uint16_t* slots  # in words

cdef struct Band:  # some rows, and what a few cues do with them
    Py_ssize_t needed  # the rows that have a weight, and their slots
    uint16_t slots[TILE_ROWS + 32]
    Plan plans[PLANS_AT_ONCE]

cdef struct Count:  # one cue's, for one vector of neurons
    words planes[MAX_PLANES]
    int64_t total
    int depth


cdef inline uint16_t* list_rows(uint16_t* slots, const uint32_t* flags, Py_ssize_t count,
                                uint32_t wanted) noexcept nogil:
    """Append the slots of the rows that have a wanted flag. The flags are zero-padded to 32."""
    cdef Py_ssize_t top, v
    cdef uint32_t found
    for top in range(ceil_div(count, 32)):
        found = 0
        for v in range(32 // INT_LANES):
            found |= lanes_having((<const ints*>(flags + 32 * top))[v], wanted) << v * INT_LANES
        slots += list_bits(found, (ROW_SLOTS + 32 * top) * WORD_LANES, slots)
    return slots


cdef inline uint32_t signed_digits(int32_t weight, bint positive) noexcept nogil:
    """Those of one sign in the non-adjacent form, where 3 w / 2 differs from w / 2."""
    cdef uint32_t half = weight >> 1, three_halves = <uint32_t>weight + half
    return three_halves & ~half if positive else half & ~three_halves


cdef uint16_t* make_plan(Plan* plan, const int32_t* weights, Py_ssize_t count, int32_t cue_weight,
                         uint16_t* slots) noexcept nogil:
    """For one band. Returns the end of the slots that it wrote."""
    cdef uint32_t digits[2][TILE_ROWS]
    cdef uint32_t present[2]
    cdef uint32_t own[2]
    cdef uint16_t carry = CARRY_SLOTS * WORD_LANES
    cdef uint16_t* end
    cdef int64_t total = 0
    cdef Py_ssize_t p, n
    cdef int k = 0, positive
    for positive in range(2):
        memset(digits[positive] + ((count - 1) & -32 if count else 0), 0, 128)
        own[positive], present[positive] = signed_digits(cue_weight, positive), 0
    for p in range(count):
        for positive in range(2):
            digits[positive][p] = signed_digits(weights[p], positive)
            present[positive] |= digits[positive][p]
        total += digits[0][p] | digits[1][p]
    plan.total, plan.slots = total + (own[0] | own[1]), slots
    while plan.total >> k:
        for positive in range(2):
            end = slots
            if <uint64_t>present[positive] >> k & 1:
                end = list_rows(end, digits[positive], count, 1U << k)
            end[0] = CUE_SLOT * WORD_LANES
            end += <uint64_t>own[positive] >> k & 1
            if positive and k >= 3:  # each group of plane k - 3 left a carry worth eight
                n = plan.groups[k - 3][0] + plan.groups[k - 3][1]
                for p in range(ceil_div(n, 32)):
                    list_bits(~0U, carry + 32 * p * WORD_LANES, end + 32 * p)
                end, carry = end + n, carry + n * WORD_LANES
            for p in range(8):
                end[p] = (ZEROS_SLOT if positive else ONES_SLOT) * WORD_LANES
            plan.groups[k][positive] = ceil_div(end - slots, 8)
            slots += 8 * plan.groups[k][positive]
        k += 1
    plan.planes = k
    return slots


cdef uint16_t* plan_band(Band* band, const int32_t* weights, Py_ssize_t stride, Py_ssize_t count,
                         Py_ssize_t cues, const int32_t* own, uint16_t* slots) noexcept nogil:
    cdef uint32_t any_weight[TILE_ROWS]
    cdef Py_ssize_t b, p
    memset(any_weight, 0, 4 * round_up(count, 32))
    for b in range(cues):
        slots = make_plan(&band.plans[b], weights + b * stride, count, own[b], slots)
        for p in range(count):
            any_weight[p] |= weights[b * stride + p]
    band.needed = list_rows(band.slots, any_weight, count, ~0U) - band.slots
    return slots


cdef inline void carry_save(words* carry, words* low, words a, words b) noexcept nogil:
    low[0] = parity(low[0], a, b)
    carry[0] = carry_of(a, b, low[0])


cdef inline words add_group(words* ones, words* twos, words* fours, const words* x) noexcept nogil:
    """Add eight to a running count, and return the carry. No adder waits for the group before."""
    cdef words first = x[0], second = x[3], a, b, c, d
    carry_save(&a, &first, x[1], x[2])
    carry_save(&b, &second, x[4], x[5])
    carry_save(&c, &first, x[6], x[7])
    carry_save(&d, ones, first, second)
    carry_save(&b, &a, b, c)
    carry_save(&c, twos, a, d)
    carry_save(&d, fours, b, c)
    return d


cdef inline void count_planes(const Plan* plan, words* tile, Count* count) noexcept nogil:
    """Add one band to the count."""
    cdef words ones = same_words(0), twos = same_words(0), fours = same_words(0)
    cdef words complement, carry = same_words(0)
    cdef words x[8]
    cdef words* carries = tile + CARRY_SLOTS
    cdef const uint16_t* slots = plan.slots
    cdef int k, positive, v, _group
    count.total += plan.total
    while count.total >> count.depth:
        count.planes[count.depth] = same_words(0)
        count.depth += 1
    for k in range(plan.planes):
        for positive in range(2):
            # An adder given complements returns complements, so complementing the running count
            # stands in for complementing every row.
            ones, twos, fours = ~ones, ~twos, ~fours
            complement = same_words(positive - 1)
            for _group in range(plan.groups[k][positive]):
                for v in range(8):
                    x[v] = (<words*>(<uint64_t*>tile + slots[v]))[0]
                carries[0] = add_group(&ones, &twos, &fours, x) ^ complement
                carries += 1
                slots += 8
        carry_save(&carry, &count.planes[k], ones, carry)
        ones, twos, fours = twos, fours, same_words(0)
    for k in range(plan.planes, count.depth):
        carry_save(&carry, &count.planes[k], same_words(0), carry)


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


cdef inline words sums_above(const Count* count, int64_t bar) noexcept nogil:
    """Where 2 * count - total > bar, from the lowest bit up."""
    cdef int64_t half = min(count.total + bar, 2 * count.total) >> 1
    cdef words above = same_words(-(half < 0))
    cdef int k
    if half >= 0:
        for k in range(count.depth):
            above = majority(above, count.planes[k], same_words((half >> k & 1) - 1))
    return above


cdef inline void mark_unsure(words close, Py_ssize_t n, int8_t* fired) noexcept nogil:
    cdef uint64_t* bits = <uint64_t*>&close
    cdef Py_ssize_t w
    for w in range(ceil_div(n, 64)):
        while bits[w] and 64 * w + lowest_bit(bits[w]) < n:
            fired[64 * w + lowest_bit(bits[w])] = UNSURE
            bits[w] &= bits[w] - 1


cdef inline void read_signs(const Count* count, words cue, const Rounded* rounded, Ties ties,
                            Py_ssize_t n, int8_t* fired) noexcept nogil:
    """A sum of zero is a tie. If the weights were rounded, any sum near zero is unsure instead."""
    cdef int64_t doubt = rounded.doubt if rounded != NULL else 0
    cdef words above = sums_above(count, doubt)
    cdef words close = sums_above(count, -doubt - 1) & ~above
    if rounded == NULL:
        above |= close & ties_that_fire(ties, cue)
    unpack_row(<uint64_t*>&above, n, fired)
    if rounded != NULL and sum_words(count_bits(close)):
        mark_unsure(close, n, fired)


cdef void read_planes(const Count* count, words cue, const Rounded* rounded, const Step* step,
                      Py_ssize_t row_start, Py_ssize_t j) noexcept nogil:
    """Deliver 2 * count - total for one vector of neurons, from neuron j on."""
    cdef Py_ssize_t n = min(64 * WORD_LANES, step.last - j), w
    cdef int k
    cdef double wide[64]
    if rounded != NULL or only_signs(step):
        read_signs(count, cue, rounded, step.firing.ties, n, step.fired + row_start + j)
        return
    for w in range(ceil_div(n, 64)):
        for k in range(64):
            wide[k] = -count.total
        for k in range(ceil_div(count.depth, 16)):
            add_counts(wide, <const uint64_t*>(count.planes + 16 * k) + w,
                       min(16, count.depth - 16 * k), 2LL << 16 * k)
        deliver(step, row_start, j + 64 * w, min(64, n - 64 * w), wide)


cdef inline void fill_tile(words* tile, const Band* band, const uint64_t* column,
                           Py_ssize_t stride) noexcept nogil:
    cdef Py_ssize_t p, slot, step = stride // WORD_LANES
    cdef const uint64_t* source
    for p in range(band.needed):
        slot = band.slots[p]
        source = column + (slot - ROW_SLOTS * WORD_LANES) * step
        (<words*>(<uint64_t*>tile + slot))[0] = (<const words*>source)[0]
        prefetch(source + LINE_WORDS)


cdef int sum_in_planes(const BitRows* rows, const BitRows* cues, const int32_t* weights,
                       int32_t cue_weight, const Rounded* rounded, const Step* step) noexcept nogil:
    cdef Py_ssize_t count = rows.count, bands = max(1, ceil_div(count, TILE_ROWS))
    cdef Py_ssize_t height = ceil_div(count, bands), batch, first, n, b, k, v
    cdef Py_ssize_t at_once = min(cues.count, <Py_ssize_t>PLANS_AT_ONCE)
    cdef Count counts[PLANS_AT_ONCE]
    cdef int32_t own[PLANS_AT_ONCE]
    cdef uint16_t* slots
    cdef void* memory = malloc(64 + (CARRY_SLOTS + MOST_GROUPS) * sizeof(words)
                               + bands * (sizeof(Band) + at_once * MOST_GROUPS * 16))
    if memory == NULL:
        return -1
    cdef words* tile = <words*>line_aligned(memory)
    cdef Band* band = <Band*>(tile + CARRY_SLOTS + MOST_GROUPS)
    tile[ZEROS_SLOT], tile[ONES_SLOT] = same_words(0), ~same_words(0)
    for batch in range(ceil_div(cues.count, PLANS_AT_ONCE)):
        first, slots = batch * PLANS_AT_ONCE, <uint16_t*>(band + bands)
        n = min(cues.count - first, at_once)
        for b in range(n):
            own[b] = cue_weight if rounded == NULL else rounded[first + b].cue_weight
        for k in range(bands):
            slots = plan_band(band + k, weights + first * count + k * height, count,
                              min(height, count - k * height), n, own, slots)
            memset(own, 0, sizeof(own))
        for v in range(step.first // (64 * WORD_LANES), ceil_div(step.last, 64 * WORD_LANES)):
            for b in range(n):
                counts[b].total = counts[b].depth = 0
            for k in range(bands):
                fill_tile(tile, band + k, rows.bits + k * height * rows.stride + v * WORD_LANES,
                          rows.stride)
                for b in range(n):
                    tile[CUE_SLOT] = (<const words*>(cues.bits + (first + b) * cues.stride))[v]
                    count_planes(&band[k].plans[b], tile, &counts[b])
                    if k == bands - 1:
                        read_planes(&counts[b], tile[CUE_SLOT],
                                    rounded + first + b if rounded != NULL else NULL, step,
                                    (first + b) * rows.size, 64 * WORD_LANES * v)
    free(memory)
    return 0
