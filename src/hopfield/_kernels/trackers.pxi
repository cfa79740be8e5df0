# For each way to track a state: one neuron's exact sum, and the effect of one flip.

cdef struct NarrowOverlaps:  # copied to int16 for one call, which doubles the speed
    Overlaps of
    Py_ssize_t vectors
    int32_t padding  # the sum of the last vector's spare lanes, where every bit reads as -1

cdef struct WideOverlaps:
    Overlaps of
    int64_t total
    Py_ssize_t safe  # so many overlaps surely add up within int32

cdef struct WholeSums:  # copied to int32 for one call, which halves the work of a flip
    Sums of
    int32_t* sums

ctypedef fused tracked:
    NarrowOverlaps
    WideOverlaps
    WholeSums
    Sums
    Callbacks


cdef inline bint stays_narrow(Overlaps state, Py_ssize_t flips) noexcept nogil:
    """Whether each overlap fits int16 through so many flips, and their sums int32."""
    cdef int largest = 0
    cdef Py_ssize_t p
    if state.size > INT16_MAX:
        for p in range(state.count):
            largest = max(largest, abs(<int>state.overlaps[p]))
    return largest + 2 * flips <= INT16_MAX and state.count <= 60000


cdef inline NarrowOverlaps narrowed(Overlaps state) noexcept nogil:
    cdef Py_ssize_t p, vectors = ceil_div(state.count, SHORT_LANES)
    for p in range(vectors * SHORT_LANES):
        state.narrow[p] = state.overlaps[p] if p < state.count else 0
    return NarrowOverlaps(state, vectors, 0)


cdef inline void widen(NarrowOverlaps state) noexcept nogil:
    cdef Py_ssize_t p
    for p in range(state.of.count):
        state.of.overlaps[p] = state.of.narrow[p]


cdef inline WideOverlaps totalled(Overlaps state) noexcept nogil:
    cdef int64_t total = 0
    cdef Py_ssize_t p
    for p in range(state.count):
        total += state.overlaps[p]
    for p in range(state.count, round_up(state.count, INT_LANES)):  # flips shift the padding too
        state.overlaps[p] = 0
    return WideOverlaps(state, total, INT32_MAX // state.size)


cdef inline WholeSums made_whole(Sums state) noexcept nogil:
    cdef int32_t* sums = <int32_t*>(state.sums + state.rows.stride)  # `sum_rows`'s working space
    cdef Py_ssize_t j
    for j in range(state.rows.stride):
        sums[j] = <int32_t>state.sums[j]
    return WholeSums(state, sums)


cdef inline void add_twice(const int16_t* row, int16_t spin, Py_ssize_t n,
                           int32_t* sums) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(n):
        sums[j] += <int16_t>(row[j] * <int16_t>(2 * spin))


cdef inline void make_real(WholeSums state) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(state.of.rows.stride):
        state.of.sums[j] = state.sums[j]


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


cdef inline double exact_sum(const tracked* state, const int8_t* spins,
                             Py_ssize_t j) noexcept nogil:
    """Neuron j's s @ W, added up afresh: exact, or within `PLAIN_SLACK` roundings."""
    cdef const uint64_t* bits
    cdef ints sums = same_ints(0)
    cdef Py_ssize_t v
    if tracked is NarrowOverlaps:
        bits = state.of.by_neuron + j * state.of.depth
        for v in range(state.vectors):
            sums += pair_products(signed_by(bits, v, 1), (<const shorts*>state.of.narrow)[v])
        return sum_ints(sums) + (state.padding - state.of.count * spins[j])
    elif tracked is WideOverlaps:
        bits = state.of.by_neuron + j * state.of.depth
        return (2 * selected_sum(state.of.overlaps, bits, state.of.count, state.safe)
                - (state.total + state.of.count * spins[j]))
    elif tracked is WholeSums:
        return state.sums[j]
    elif tracked is Sums:
        return column_sum(<void*>state.weights, spins, j)
    else:
        return state.exact_sum(state.state, spins, j)


cdef inline void follow_flip(tracked* state, Py_ssize_t j, int spin) noexcept nogil:
    cdef const uint64_t* bits
    cdef Py_ssize_t v
    if tracked is NarrowOverlaps:
        bits = state.of.by_neuron + j * state.of.depth
        for v in range(state.vectors):
            (<shorts*>state.of.narrow)[v] += signed_by(bits, v, 2 * spin)
        state.padding -= 2 * spin * (state.vectors * SHORT_LANES - state.of.count)
    elif tracked is WideOverlaps:
        bits = state.of.by_neuron + j * state.of.depth
        shift_overlaps(bits, spin, state.of.count, state.of.overlaps)
        state.total += 2 * spin * (2 * count_set(bits, state.of.depth) - state.of.count)
    elif tracked is WholeSums:
        add_twice(<const int16_t*>state.of.rows.values + j * state.of.rows.stride, spin,
                  state.of.rows.stride, state.sums)
    elif tracked is Sums:
        add_row(state.rows, j, 2 * spin, state.sums)
    else:
        state.follow_flip(state.state, j, spin)
