# For each way to track a state: one neuron's exact sum, and the effect of one flip.

cdef struct NarrowOverlaps:  # copied to int16 for one call, which doubles the speed
    KeptOverlaps of
    Py_ssize_t vectors
    int32_t padding  # the sum of the last vector's spare lanes, where every bit reads as -1

cdef struct WideOverlaps:
    KeptOverlaps of
    int64_t total
    Py_ssize_t safe  # so many overlaps surely add up within int32

cdef struct WholeSums:  # copied to int32 for one call, which halves the work of a flip
    KeptSums of
    int32_t* sums

ctypedef fused tracker:
    NarrowOverlaps
    WideOverlaps
    WholeSums
    KeptSums
    KeptCoordinates


cdef inline shorts signed_by(const uint64_t* bits, size_t vector, int value) noexcept nogil:
    """`value` in the lanes whose bit is set, and -value in the others."""
    return add_shorts_where(
        same_shorts(-value), lane_bits(bits, vector, SHORT_LANES), same_shorts(2 * value))


cdef inline bint stays_narrow(KeptOverlaps kept, Py_ssize_t flips) noexcept nogil:
    """Whether each overlap fits int16 through so many flips, and their sums int32."""
    cdef int largest = 0
    cdef Py_ssize_t p
    for p in range(kept.count if kept.size > INT16_MAX else 0):
        largest = max(largest, abs(<int>kept.overlaps[p]))
    return largest + 2 * flips <= INT16_MAX and kept.count <= 60000


cdef inline NarrowOverlaps narrowed(KeptOverlaps kept) noexcept nogil:
    cdef Py_ssize_t p, vectors = ceil_div(kept.count, SHORT_LANES)
    for p in range(vectors * SHORT_LANES):
        kept.narrow[p] = kept.overlaps[p] if p < kept.count else 0
    return NarrowOverlaps(kept, vectors, 0)


cdef inline void widen(NarrowOverlaps kept) noexcept nogil:
    cdef Py_ssize_t p
    for p in range(kept.of.count):
        kept.of.overlaps[p] = kept.of.narrow[p]


cdef inline WideOverlaps totalled(KeptOverlaps kept) noexcept nogil:
    cdef int64_t total = 0
    cdef Py_ssize_t p
    for p in range(kept.count):
        total += kept.overlaps[p]
    for p in range(kept.count, round_up(kept.count, INT_LANES)):  # flips shift the padding too
        kept.overlaps[p] = 0
    return WideOverlaps(kept, total, INT32_MAX // kept.size)


cdef inline WholeSums made_whole(KeptSums kept) noexcept nogil:
    cdef int32_t* sums = <int32_t*>(kept.sums + kept.rows.stride)  # `sum_rows`'s working space
    cdef Py_ssize_t j
    for j in range(kept.rows.stride):
        sums[j] = <int32_t>kept.sums[j]
    return WholeSums(kept, sums)


cdef inline void add_twice(const int16_t* row, int16_t spin, Py_ssize_t n,
                           int32_t* sums) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(n):
        sums[j] += <int16_t>(row[j] * <int16_t>(2 * spin))


cdef inline void make_real(WholeSums kept) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(kept.of.rows.stride):
        kept.of.sums[j] = kept.sums[j]


cdef int64_t selected_sum(const int32_t* values, const uint64_t* bits, Py_ssize_t count,
                          Py_ssize_t safe) noexcept nogil:
    """Add the values whose bit is set, widening after each `safe` of them."""
    cdef Py_ssize_t vectors = ceil_div(count, INT_LANES), run = safe // INT_LANES, start = 0, v
    cdef int64_t total = 0
    cdef ints sums
    if run == 0:
        for v in range(count):
            total += values[v] if bits[v // 64] >> v % 64 & 1 else 0
        return total
    while start < vectors:
        sums = same_ints(0)
        for v in range(start, min(vectors, start + run)):
            sums = add_ints_where(sums, lane_bits(bits, v, INT_LANES), (<const ints*>values)[v])
        total += sum_ints(sums)
        start += run
    return total


cdef inline double exact_sum(const tracker* kept, const int8_t* spins, Py_ssize_t j) noexcept nogil:
    """Neuron j's s @ W, a function of the spins alone."""
    cdef const uint64_t* bits
    cdef ints sums = same_ints(0)
    cdef Py_ssize_t v
    if tracker is NarrowOverlaps:
        bits = kept.of.by_neuron + j * kept.of.depth
        for v in range(kept.vectors):
            sums += multiply_pairs(signed_by(bits, v, 1), (<const shorts*>kept.of.narrow)[v])
        return sum_ints(sums) + (kept.padding - kept.of.count * spins[j])
    elif tracker is WideOverlaps:
        bits = kept.of.by_neuron + j * kept.of.depth
        return (2 * selected_sum(kept.of.overlaps, bits, kept.of.count, kept.safe)
                - (kept.total + kept.of.count * spins[j]))
    elif tracker is WholeSums:
        return kept.sums[j]
    elif tracker is KeptSums:
        return column_sum(kept.weights, kept.rows.count, spins, j)
    else:
        return projected_sum(kept, spins, j)


cdef inline void follow_flip(tracker* kept, Py_ssize_t j, int spin) noexcept nogil:
    cdef const uint64_t* bits
    cdef int64_t firing = 0
    cdef Py_ssize_t v
    if tracker is NarrowOverlaps:
        bits = kept.of.by_neuron + j * kept.of.depth
        for v in range(kept.vectors):
            (<shorts*>kept.of.narrow)[v] += signed_by(bits, v, 2 * spin)
        kept.padding -= 2 * spin * (kept.vectors * SHORT_LANES - kept.of.count)
    elif tracker is WideOverlaps:
        bits = kept.of.by_neuron + j * kept.of.depth
        for v in range(ceil_div(kept.of.count, INT_LANES)):
            (<ints*>kept.of.overlaps)[v] += add_ints_where(
                same_ints(-2 * spin), lane_bits(bits, v, INT_LANES), same_ints(4 * spin))
        for v in range(kept.of.depth):
            firing += count_word(bits[v])
        kept.total += 2 * spin * (2 * firing - kept.of.count)
    elif tracker is WholeSums:
        add_twice(<const int16_t*>kept.of.rows.values + j * kept.of.rows.stride, spin,
                  kept.of.rows.stride, kept.sums)
    elif tracker is KeptSums:
        add_row(kept.rows, j, 2 * spin, kept.sums)
    else:
        add_row(kept.basis, j, 2 * spin, kept.coordinates)
