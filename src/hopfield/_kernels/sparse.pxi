# Sparse weights, and one state.

cdef double SIGNS[3]  # of the states -1, 0 and 1
SIGNS[:] = [-1, -1, 1]


cdef inline double sparse_sum(void* sums, const int8_t* states, Py_ssize_t neuron) noexcept nogil:
    """The defining sum: the same as a dense column's. With the next, SparseSums' `Callbacks`."""
    cdef const Columns* columns = &(<SparseSums*>sums).columns
    cdef double total = 0
    cdef Py_ssize_t e
    for e in range(columns.starts[neuron], columns.starts[neuron + 1]):
        total += SIGNS[states[columns.sources[e]] + 1] * columns.values[e]
    return total


cdef void sparse_flip(void* sums, Py_ssize_t neuron, int spin) noexcept nogil:
    cdef SparseSums state = (<SparseSums*>sums)[0]
    cdef double step = 2 * spin
    cdef Py_ssize_t e
    if state.sums != NULL:
        for e in range(state.columns.starts[neuron], state.columns.starts[neuron + 1]):
            state.sums[state.columns.sources[e]] += step * state.columns.values[e]


cdef void sparse_sums(const Columns* columns, const int8_t* states, Py_ssize_t first,
                      Py_ssize_t last, double* sums) noexcept nogil:
    cdef SparseSums state = SparseSums(columns[0], NULL)
    cdef Py_ssize_t j
    for j in range(first, last):
        sums[j - first] = sparse_sum(&state, states, j)


cdef void count_agreements(const Columns* columns, const uint64_t* cues, const uint64_t* targets,
                           Py_ssize_t count, Py_ssize_t first, Py_ssize_t last,
                           double* out) noexcept nogil:
    """Hebb's weight for each connection into some neurons, from bits by neuron."""
    cdef Py_ssize_t depth = ceil_div(count, 64), j, e, w
    cdef const uint64_t* own
    cdef const uint64_t* other
    cdef words counts
    cdef int64_t differing
    for j in range(first, last):
        own = targets + j * depth
        for e in range(columns.starts[j], columns.starts[j + 1]):
            other, counts, differing = cues + columns.sources[e] * depth, same_words(0), 0
            for w in range(depth // WORD_LANES):
                counts += count_bits((<const words*>own)[w] ^ (<const words*>other)[w])
            for w in range(depth - depth % WORD_LANES, depth):
                differing += count_word(own[w] ^ other[w])
            if depth >= WORD_LANES:
                differing += sum_words(counts)
            out[e] = count - 2 * differing if columns.sources[e] != j else 0
