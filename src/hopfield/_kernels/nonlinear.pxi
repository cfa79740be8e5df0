# Loops for the rules whose energy is a nonlinear function of the overlaps.

cdef int32_t smallest(const int32_t* values, Py_ssize_t n) noexcept nogil:
    cdef int32_t least = INT32_MAX
    cdef Py_ssize_t k
    for k in range(n):
        least = min(least, values[k])
    return least


cdef Py_ssize_t pick_outside(const int32_t* values, Py_ssize_t n, int32_t low, int32_t high,
                             uint32_t* indices) noexcept nogil:
    """List the values at or below `low`, or at or above `high`. `indices` needs one spare entry."""
    cdef Py_ssize_t block, k, stop, count = 0
    cdef int32_t found
    for block in range(ceil_div(n, 64)):
        found, stop = 0, min(n, 64 * block + 64)
        for k in range(64 * block, stop):
            found += (values[k] <= low) | (values[k] >= high)
        if found == 64:
            for k in range(64):
                indices[count + k] = 64 * block + k
            count += 64
        elif found:
            for k in range(64 * block, stop):
                indices[count] = k
                count += (values[k] <= low) | (values[k] >= high)
    return count


cdef inline void ripple(words* plane, Py_ssize_t step, int planes, words carry) noexcept nogil:
    cdef words sum_bit
    cdef int k
    for k in range(planes):
        sum_bit = plane[k * step] ^ carry
        carry &= plane[k * step]
        plane[k * step] = sum_bit


cdef void count_disagreements(const BitRows* patterns, const uint32_t* indices, Py_ssize_t count,
                              const uint64_t* cue, uint64_t* planes) noexcept nogil:
    """For each neuron, how many of these patterns differ from the cue there.

    Row k of `planes` gets bit k of the counts, for as many rows as `count` has bits.
    """
    cdef Py_ssize_t stride = patterns.stride, step = stride // WORD_LANES, group, v, k
    cdef Py_ssize_t vectors = ceil_div(patterns.size, 64 * WORD_LANES)
    cdef const words* rows[8]
    cdef const uint64_t* later
    cdef words x[8]
    cdef words* plane
    cdef words ones, twos, fours, eights
    cdef int depth = 0
    while count >> depth:
        depth += 1
    if count == 1:
        for k in range(stride):
            planes[k] = patterns.bits[indices[0] * stride + k] ^ cue[k]
        return
    memset(planes, 0, 8 * stride * depth)
    for group in range(count // 8):
        for k in range(8):
            rows[k] = <words*>(patterns.bits + indices[8 * group + k] * stride)
            later = patterns.bits + indices[min(8 * group + k + 32, count - 1)] * stride
            prefetch(later)
            prefetch(later + LINE_WORDS * (stride > LINE_WORDS))
        for v in range(vectors):
            for k in range(8):
                x[k] = rows[k][v] ^ (<const words*>cue)[v]
            plane = <words*>planes + v
            ones, twos, fours = plane[0], plane[step], plane[2 * step]
            eights = add_group(&ones, &twos, &fours, x)
            plane[0], plane[step], plane[2 * step] = ones, twos, fours
            ripple(plane + 3 * step, step, depth - 3, eights)
    for k in range(count & -8, count):
        rows[0] = <words*>(patterns.bits + indices[k] * stride)
        for v in range(vectors):
            ripple(<words*>planes + v, step, depth, rows[0][v] ^ (<const words*>cue)[v])


cdef inline void shift_overlaps(const uint64_t* bits, int spin, Py_ssize_t n,
                                int32_t* overlaps) noexcept nogil:
    """Follow a flip to `spin` of the neuron that has these bits. Also shifts the padding."""
    cdef Py_ssize_t v
    for v in range(ceil_div(n, INT_LANES)):
        (<ints*>overlaps)[v] += add_ints_where(
            same_ints(-2 * spin), lane_bits(bits, v, INT_LANES), same_ints(4 * spin))


cdef Weighing weigh_powers(const int32_t* overlaps, Py_ssize_t n, int degree, bint rectified,
                           float unit, float* weights) noexcept nogil:
    """With F(m) = (unit * m)**degree: F(m + 2) - F(m - 2) for each, and the sum of F(m) - F(m - 2).

    Both arrays are padded to 64. The argument is rounded twice, and the products add as much as
    one rounding a degree, so a power is off by 3 * degree * 2**-24 of itself. Neither F(m) nor a
    difference is larger than |F(m + 2)| + |F(m - 2)|, and a difference passes through at most 24
    more additions in float32, here and again in `sum_floats_where`.
    """
    cdef Py_ssize_t block, v, vectors = ceil_div(n, INT_LANES)
    cdef int k, bit, highest = 0
    cdef ints m, clip = same_ints(-rectified)
    cdef floats x[3]
    cdef floats power[3]
    cdef floats bases, totals, sizes, spans
    cdef double base = 0, total = 0, size = 0, span = 0
    cdef uint64_t valid
    while degree >> highest + 1:
        highest += 1
    for block in range(ceil_div(vectors, 16)):
        bases = totals = sizes = spans = same_floats(0)
        for v in range(16 * block, min(vectors, 16 * block + 16)):
            valid = (1ULL << min(n - v * INT_LANES, <Py_ssize_t>INT_LANES)) - 1
            for k in range(3):
                m = (<const ints*>overlaps)[v] + 2 * (k - 1)
                x[k] = power[k] = to_floats(m & ~(m >> 31 & clip)) * same_floats(unit)
            for bit in range(highest - 1, -1, -1):
                for k in range(3):
                    power[k] *= power[k]
                if degree >> bit & 1:
                    for k in range(3):
                        power[k] *= x[k]
            x[0], x[1] = power[2] - power[0], power[1] - power[0]
            (<floats*>weights)[v] = add_floats_where(same_floats(0), valid, x[0])
            totals = add_floats_where(totals, valid, x[0])
            bases = add_floats_where(bases, valid, x[1])
            sizes = add_floats_where(sizes, valid, magnitudes(power[0]) + magnitudes(power[2]))
            spans = add_floats_where(spans, valid, magnitudes(x[0]) + magnitudes(x[1]))
        base += sum_floats(bases)
        total += sum_floats(totals)
        size += sum_floats(sizes)
        span += sum_floats(spans)
    memset(weights + vectors * INT_LANES, 0, 4 * (round_up(n, 64) - vectors * INT_LANES))
    return Weighing(base, total, (6.1 * degree * size + 50 * span) * 2.0 ** -24 + n * 1e-37, 0)


cdef double sum_floats_where(const float* values, const uint64_t* bits,
                             Py_ssize_t n) noexcept nogil:
    """Add the values whose bit is set. They are padded with zeros to 64."""
    cdef Py_ssize_t block, w, words_used = ceil_div(n, 64)
    cdef int k, per_word = 64 // INT_LANES, per_block = max(1, <int>INT_LANES)
    cdef floats sums[4]
    cdef double total = 0
    for block in range(ceil_div(words_used, per_block)):  # 16 additions to each of the sums
        for k in range(4):
            sums[k] = same_floats(0)
        for w in range(per_block * block, min(words_used, per_block * block + per_block)):
            for k in range(per_word):
                sums[k % 4] = add_floats_where(sums[k % 4], lane_bits(bits + w, k, INT_LANES),
                                               (<const floats*>values)[w * per_word + k])
        total += sum_floats((sums[0] + sums[1]) + (sums[2] + sums[3]))
    return total


cdef double sum_reals_unlike(const double* values, const uint64_t* bits, int spin,
                             Py_ssize_t n) noexcept nogil:
    """Add the values whose bit is not the spin's. They are padded with zeros to 32."""
    cdef Py_ssize_t four, k
    cdef uint64_t invert = -<uint64_t>(spin > 0)
    cdef reals sums[4]
    for k in range(4):
        sums[k] = same_reals(0)
    for four in range(ceil_div(n, 4 * WORD_LANES)):
        for k in range(4):
            sums[k] = add_reals_where(sums[k], lane_bits(bits, 4 * four + k, WORD_LANES) ^ invert,
                                      (<const reals*>values)[4 * four + k])
    return sum_reals((sums[0] + sums[1]) + (sums[2] + sums[3]))


cdef double cubic_sum(void* squares, const int8_t* spins, Py_ssize_t neuron) noexcept nogil:
    cdef const Squares* state = <Squares*>squares
    cdef const uint64_t* bits = state.by_neuron + neuron * state.depth
    cdef const shorts* overlaps = <shorts*>state.overlaps
    cdef Py_ssize_t start = 0, four, k, fours = ceil_div(state.count, 4 * SHORT_LANES), run = fours
    cdef int64_t on = 0, own
    cdef ints sums[4]
    cdef shorts m
    cdef bint small = state.squares <= INT32_MAX
    if not small:  # then so many vectors surely add up within a lane
        run = INT32_MAX // (2 * state.size * state.size)
    while start < fours:
        for k in range(4):
            sums[k] = same_ints(0)
        for four in range(start, min(fours, start + run)):
            for k in range(4):
                m = overlaps[4 * four + k]
                sums[k] = add_pair_products(
                    sums[k], shorts_where(lane_bits(bits, 4 * four + k, SHORT_LANES), m), m)
        if small:
            on += sum_ints((sums[0] + sums[1]) + (sums[2] + sums[3]))
        else:
            for k in range(4):
                on += sum_wide(sums[k])
        start += run
    own = 4 * (2 * count_set(bits, state.depth) - state.count) - 6 * spins[neuron] * state.total
    return (3 * (2 * on - state.squares) + own) * state.scale


cdef void cubic_flip(void* squares, Py_ssize_t neuron, int spin) noexcept nogil:
    cdef Squares* state = <Squares*>squares
    cdef const uint64_t* bits = state.by_neuron + neuron * state.depth
    cdef shorts* overlaps = <shorts*>state.overlaps
    cdef Py_ssize_t v, p, vectors = ceil_div(state.count, SHORT_LANES), start = 0
    cdef Py_ssize_t run = INT32_MAX // (4 * state.size)
    cdef shorts step
    cdef ints along
    while start < vectors:  # (m + step)**2 = m**2 + 2 m step + 4
        along = same_ints(0)
        for v in range(start, min(vectors, start + run)):
            step = signed_by(bits, v, 2 * spin)
            along = add_pair_products(along, overlaps[v], step)
            overlaps[v] += step
        state.squares += 2 * sum_wide(along)
        start += run
    for p in range(state.count, vectors * SHORT_LANES):
        state.overlaps[p] = 0
    state.squares += 4 * state.count
    state.total += 2 * spin * (2 * count_set(bits, state.depth) - state.count)
