# weighted_sum.pxi's sums again, for vectors of 32 int16 lanes.
#
# One vector holds the 32 sums of subsets of five weights. A neuron's bits in those five rows say
# which is its own, so one shuffle and one addition serve five rows of 32 neurons. The bits are read
# from "codes": a copy of the rows with ROWS_A_CODE bits to an int16, one tile of neurons at a time.

cdef enum:
    CUES_A_TILE = 4  # whose sums fit in the registers

cdef struct Subsets:  # of a few cues' weights
    Py_ssize_t cues, depth  # the latter is each neuron's number of codes
    shorts* tables  # by code, by five rows, and by cue
    int32_t totals[CUES_A_TILE]
    Py_ssize_t runs
    Py_ssize_t* ends  # of the runs of codes whose sums fit int16


cdef void write_codes(const BitRows* rows, uint16_t* codes) noexcept nogil:
    cdef Py_ssize_t depth = ceil_div(rows.count, ROWS_A_CODE), code, w, k
    cdef shorts lanes[64]
    for code in range(depth):
        for w in range(round_up(rows.size, CODE_TILE) // 64):
            fill_lanes(lanes, 0)
            for k in range(min(rows.count - ROWS_A_CODE * code, <Py_ssize_t>ROWS_A_CODE)):
                add_selected(lanes, rows.bits + (ROWS_A_CODE * code + k) * rows.stride + w, 1 << k)
            memcpy(codes + (w // 2 * depth + code) * CODE_TILE + w % 2 * 64, lanes, 128)


cdef inline bint find_runs(Subsets* subsets, const int32_t* weights, Py_ssize_t count,
                           int32_t cue_weight) noexcept nogil:
    """False if one code's weights alone are too large. The first run has room for the cue's."""
    cdef Py_ssize_t b, p, code
    cdef int32_t mass, most = 0, used = abs(<int>cue_weight) + 1
    for b in range(subsets.cues):
        subsets.totals[b] = mass = 0
        for p in range(count):
            subsets.totals[b] += weights[b * count + p]
            mass += abs(<int>weights[b * count + p])
        most = max(most, mass)
    subsets.runs = 1
    if used + most > INT16_MAX:
        for code in range(subsets.depth):
            most = 0
            for b in range(subsets.cues):
                mass = 0
                for p in range(ROWS_A_CODE * code, min(count, ROWS_A_CODE * (code + 1))):
                    mass += abs(<int>weights[b * count + p])
                most = max(most, mass)
            if most > INT16_MAX:
                return False
            if used + most > INT16_MAX:
                subsets.ends[subsets.runs - 1], subsets.runs, used = code, subsets.runs + 1, 0
            used += most
    subsets.ends[subsets.runs - 1] = subsets.depth
    return True


cdef inline shorts subset_sums(const int32_t* weights, Py_ssize_t n) noexcept nogil:
    cdef uint32_t[5] having = [0xAAAAAAAAU, 0xCCCCCCCCU, 0xF0F0F0F0U, 0xFF00FF00U, 0xFFFF0000U]
    cdef shorts sums = same_shorts(0)
    cdef Py_ssize_t k
    for k in range(5):
        if k < n:
            sums = add_shorts_where(sums, having[k], same_shorts(weights[k]))
    return sums


cdef inline void look_up_run(const shorts* codes, const shorts* tables, Py_ssize_t start,
                             Py_ssize_t stop, int cues, shorts* out) noexcept nogil:
    """For a tile and a constant number of cues, add up the weights of the rows that are on."""
    cdef shorts sums[CUES_A_TILE][4]
    cdef Py_ssize_t code, five, b, v
    for b in range(cues):
        for v in range(4):
            sums[b][v] = same_shorts(0)
    for code in range(start, stop):
        for five in range(3):
            for b in range(cues):
                for v in range(4):
                    sums[b][v] += look_up(tables[(3 * code + five) * cues + b],
                                          codes[4 * code + v] >> 5 * five)
    for b in range(cues):
        for v in range(4):
            out[4 * b + v] = sums[b][v]


cdef inline void deliver_wide(const int32_t* on, const uint64_t* cue, int32_t cue_weight,
                              int32_t total, const Rounded* rounded, const Step* step,
                              Py_ssize_t row_start, Py_ssize_t j) noexcept nogil:
    """Finish up to 64 neurons from j on, given the weight of the rows that have each one on."""
    cdef Py_ssize_t n = min(64, step.last - j), k
    cdef int32_t sums[64]
    cdef double wide[64]
    cdef int8_t fired[64]
    cdef int32_t doubt
    for k in range(64 // INT_LANES):
        (<ints*>sums)[k] = ((<const ints*>on)[k] << 1) + add_ints_where(
            same_ints(-total - cue_weight), lane_bits(cue, k, INT_LANES), same_ints(2 * cue_weight))
    if rounded == NULL:
        for k in range(64):
            wide[k] = sums[k]
        deliver(step, row_start, j, n, wide)
        return
    doubt = min(rounded.doubt, INT32_MAX)
    for k in range(64):
        fired[k] = 1 if sums[k] > doubt else UNSURE if sums[k] >= -doubt else 0
    if n == 64:  # a constant length is copied inline
        memcpy(step.fired + row_start + j, fired, 64)
    else:
        memcpy(step.fired + row_start + j, fired, n)


cdef inline void look_up_tile(const shorts* codes, const Subsets* subsets, int n,
                              const BitRows* cues, Py_ssize_t top, int32_t cue_weight,
                              const Rounded* rounded, const Step* step,
                              Py_ssize_t j) noexcept nogil:
    """Deliver the neurons from j on, for a constant number n of cues from `top` on."""
    cdef shorts on[4 * CUES_A_TILE]
    cdef shorts lanes[64]
    cdef int16_t part[CUES_A_TILE * CODE_TILE]
    cdef int32_t wide[CUES_A_TILE * CODE_TILE]
    cdef Py_ssize_t run, b, half, k
    cdef const uint64_t* cue
    cdef bint narrow = subsets.runs == 1 and rounded == NULL
    for run in range(subsets.runs):
        look_up_run(
            codes, subsets.tables, subsets.ends[run - 1] if run else 0, subsets.ends[run], n, on)
        if not narrow:
            memcpy(part, on, n * 4 * sizeof(shorts))
            for k in range(n * CODE_TILE):
                wide[k] = (wide[k] if run else 0) + part[k]
    for b in range(n):
        for half in range(1 + (j + 64 < step.last)):
            cue = cues.bits + (top + b) * cues.stride + j // 64 + half
            if narrow:
                start_lanes(lanes, cue, cue_weight, subsets.totals[b], step)
                for k in range(2):
                    lanes[k] += on[4 * b + 2 * half + k] << 1
                deliver_lanes(lanes, step, (top + b) * cues.size, j + 64 * half)
            else:
                deliver_wide(wide + CODE_TILE * b + 64 * half, cue,
                             cue_weight if rounded == NULL else rounded[top + b].cue_weight,
                             subsets.totals[b], rounded + top + b if rounded != NULL else NULL,
                             step, (top + b) * cues.size, j + 64 * half)


cdef int sum_by_look_ups(const BitRows* rows, const uint16_t* codes, const BitRows* cues,
                         const int32_t* weights, int32_t cue_weight, const Rounded* rounded,
                         const Step* step) noexcept nogil:
    """`weighted_sum`, given the rows' codes. A cue's absolute weights must sum to under 2**29.

    If some weights are too large for int16, the planes take over and do all the cues again.
    """
    if SHORT_LANES != 32:
        return weighted_sum(rows, cues, weights, cue_weight, rounded, step)
    cdef Py_ssize_t count = rows.count, depth = ceil_div(count, ROWS_A_CODE), top = 0, five, b, tile
    cdef Subsets subsets
    cdef const shorts* column
    cdef void* memory = malloc(64 + 3 * depth * CUES_A_TILE * sizeof(shorts) + 8 * (depth + 1))
    if memory == NULL:
        return -1
    subsets.depth, subsets.tables = depth, <shorts*>line_aligned(memory)
    subsets.ends = <Py_ssize_t*>(subsets.tables + 3 * depth * CUES_A_TILE)
    while top < cues.count:
        subsets.cues = CUES_A_TILE if top + CUES_A_TILE <= cues.count else 1
        if not find_runs(&subsets, weights + top * count, count, cue_weight):
            break
        for b in range(subsets.cues):
            for five in range(3 * depth):
                subsets.tables[five * subsets.cues + b] = subset_sums(
                    weights + (top + b) * count + 5 * five, count - 5 * five)
        for tile in range(step.first // CODE_TILE, ceil_div(step.last, CODE_TILE)):
            column = <const shorts*>(codes + tile * depth * CODE_TILE)
            if subsets.cues == 1:
                look_up_tile(
                    column, &subsets, 1, cues, top, cue_weight, rounded, step, tile * CODE_TILE)
            else:
                look_up_tile(column, &subsets, CUES_A_TILE, cues, top, cue_weight, rounded, step,
                             tile * CODE_TILE)
        top += subsets.cues
    free(memory)
    return 0 if top == cues.count else sum_in_planes(rows, cues, weights, cue_weight, rounded, step)
