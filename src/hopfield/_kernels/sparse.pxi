# Sparse weights, and one state.

cdef double VALUES[6]  # of the states -1, 0 and 1: for bipolar neurons, and then for binary ones
VALUES[:] = [-1, -1, 1, 0, 0, 1]


cdef inline double sparse_sum(void* sums, const int8_t* states, Py_ssize_t neuron) noexcept nogil:
    """With the next, SparseSums' `Callbacks`."""
    cdef const Columns* columns = &(<SparseSums*>sums).columns
    cdef const double* values = VALUES + 1 + 3 * columns.binary
    cdef double total = 0
    cdef Py_ssize_t e
    for e in range(columns.starts[neuron], columns.starts[neuron + 1]):
        total += values[states[columns.sources[e]]] * columns.values[e]
    return total


cdef void sparse_flip(void* sums, Py_ssize_t neuron, int spin) noexcept nogil:
    cdef SparseSums state = (<SparseSums*>sums)[0]
    cdef double step = 2 * spin
    cdef const uint32_t* words = state.outputs.words
    cdef uint32_t target = (1U << state.outputs.target_bits) - 1
    cdef Py_ssize_t e
    if state.sums != NULL and words == NULL:
        for e in range(state.columns.starts[neuron], state.columns.starts[neuron + 1]):
            state.sums[state.columns.sources[e]] += step * state.columns.values[e]
    elif state.sums != NULL:
        step *= state.outputs.unit
        for e in range((state.outputs.starts[neuron + 1] - state.outputs.starts[neuron]) // 16):
            prefetch(words + state.outputs.starts[neuron] + 16 * e)
        for e in range(state.outputs.starts[neuron], state.outputs.starts[neuron + 1]):
            state.sums[words[e] & target] += step * <int32_t>(words[e] & ~target)


cdef inline void add_outputs(const Outputs* outputs, Py_ssize_t neuron, Py_ssize_t following,
                             int32_t* sums) noexcept nogil:
    cdef Py_ssize_t start = outputs.starts[neuron], n = outputs.starts[neuron + 1] - start, line, k
    cdef const uint32_t* words = outputs.words + start
    cdef const uint32_t* later = outputs.words + outputs.starts[following]
    cdef int shift = outputs.target_bits
    cdef uint32_t target = (1U << shift) - 1, word
    for line in range(n // 16):
        prefetch(later + 16 * line)
        for k in range(16):
            word = words[16 * line + k]
            sums[word & target] += <int32_t>word >> shift
    for k in range(n - n % 16, n):
        sums[words[k] & target] += <int32_t>words[k] >> shift


cdef void spread_rarer(SparseSums* state, const int8_t* states, int32_t* space) noexcept nogil:
    """Write the sums from the outputs of the neurons that have the rarer sign. `space` has 2 N."""
    cdef Py_ssize_t size = state.columns.size, count = 0, j
    cdef int32_t* listed = space + size
    cdef int rarer = 1 if 2 * count_firing(states, size) <= size else -1
    cdef const double* totals = state.outputs.totals
    cdef double* sums = state.sums
    cdef double step = 2 * rarer * state.outputs.unit * 2.0 ** state.outputs.target_bits
    for j in range(size):
        listed[count] = j
        count += (states[j] > 0) == (rarer > 0)
    if state.outputs.words == NULL:
        for j in range(size):
            sums[j] = -rarer * totals[j]
        for j in range(count):
            sparse_flip(state, listed[j], rarer)
        return
    memset(space, 0, 4 * size)
    for j in range(count):
        add_outputs(&state.outputs, listed[j], listed[min(j + 1, count - 1)], space)
    for j in range(size):
        sums[j] = step * space[j] - rarer * totals[j]


cdef void sparse_sums(const Columns* columns, const int8_t* states, Py_ssize_t first,
                      Py_ssize_t last, double* sums) noexcept nogil:
    cdef SparseSums state
    cdef Py_ssize_t j
    state.columns = columns[0]
    for j in range(first, last):
        sums[j - first] = sparse_sum(&state, states, j)


cdef inline uint64_t four_differences(const uint64_t* own, const uint64_t* others,
                                      const int32_t* sources, Py_ssize_t stride,
                                      Py_ssize_t depth) noexcept nogil:
    """As 16 bits each, so that they share one sum across the lanes."""
    cdef words counts[4]
    cdef Py_ssize_t w, k
    cdef uint64_t rest = 0
    for k in range(4):
        counts[k] = same_words(0)
    for w in range(depth // WORD_LANES):
        for k in range(4):
            counts[k] += count_bits(
                (<const words*>own)[w] ^ (<const words*>(others + sources[k] * stride))[w])
    for w in range(depth - depth % WORD_LANES, depth):
        for k in range(4):
            rest += <uint64_t>count_word(own[w] ^ others[sources[k] * stride + w]) << 16 * k
    return rest + sum_words((counts[0] | counts[1] << 16) | (counts[2] | counts[3] << 16) << 32)


cdef void count_unlike(const uint64_t* own, const uint64_t* others, const int32_t* sources,
                       Py_ssize_t n, Py_ssize_t depth, double* out) noexcept nogil:
    """The patterns in which a neuron differs from each of n sources, from bits by neuron."""
    cdef Py_ssize_t part, top, four, k, length, whole = n // 4
    cdef int32_t last[4]
    cdef uint64_t counts
    if n % 4:
        for k in range(4):
            last[k] = sources[min(4 * whole + k, n - 1)]
    for part in range(ceil_div(depth, 1000)):
        top, length = 1000 * part, min(1000, depth - 1000 * part)
        for four in range(whole):
            counts = four_differences(own + top, others + top, sources + 4 * four, depth, length)
            for k in range(4):
                out[4 * four + k] = <uint16_t>(counts >> 16 * k) + (
                    out[4 * four + k] if part else 0)
        if n % 4:
            counts = four_differences(own + top, others + top, last, depth, length)
            for k in range(n % 4):
                out[4 * whole + k] = <uint16_t>(counts >> 16 * k) + (
                    out[4 * whole + k] if part else 0)
