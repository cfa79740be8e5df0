# Many states as one word a neuron, a bit each, and one neuron's sum in all of them at once.

cdef int32_t PAIRS[256][4]  # eight patterns' bits, as -1 and 1 in int16
cdef uint32_t LANE_BITS[LANES]
cdef uint64_t WIDE_LANE_BITS[LANES]


cdef void fill_lane_tables() noexcept nogil:
    cdef int byte, bit
    for byte in range(256):
        for bit in range(8):
            (<int16_t*>PAIRS[byte])[bit] = 2 * (byte >> bit & 1) - 1
    for bit in range(LANES):
        LANE_BITS[bit] = WIDE_LANE_BITS[bit] = 1U << bit


fill_lane_tables()


cdef void states_to_words(const int8_t* states, int width, Py_ssize_t size,
                          uint32_t* out) noexcept nogil:
    """`width` states of N neurons each."""
    cdef words block[64]
    cdef uint64_t* cells = <uint64_t*>block
    cdef Py_ssize_t tile, first, b, lane, k
    for tile in range(ceil_div(size, 64 * WORD_LANES)):
        memset(block, 0, sizeof(block))
        for b in range(width):
            for lane in range(WORD_LANES):
                first = 64 * (tile * WORD_LANES + lane)
                if first < size:
                    cells[b * WORD_LANES + lane] = read_bits(
                        states + b * size + first, min(64, size - first))
        transpose_lanes(block)
        for lane in range(WORD_LANES):
            first = 64 * (tile * WORD_LANES + lane)
            for k in range(min(64, size - first)):
                out[first + k] = <uint32_t>cells[k * WORD_LANES + lane]


cdef void words_to_states(const uint32_t* source, int width, Py_ssize_t size,
                          int8_t* states) noexcept nogil:
    """The inverse, as 0 and 1."""
    cdef words block[64]
    cdef uint64_t* cells = <uint64_t*>block
    cdef Py_ssize_t tile, first, b, lane, k
    memset(block, 0, sizeof(block))
    for tile in range(ceil_div(size, 64 * WORD_LANES)):
        for lane in range(WORD_LANES):
            first = 64 * (tile * WORD_LANES + lane)
            for k in range(min(64, size - first)):
                cells[k * WORD_LANES + lane] = source[first + k]
        transpose_lanes(block)
        for b in range(width):
            for lane in range(WORD_LANES):
                first = 64 * (tile * WORD_LANES + lane)
                if first < size:
                    write_bits(cells[b * WORD_LANES + lane], states + b * size + first,
                               min(64, size - first))


# The sums, for a constant number of lanes

cdef inline void add_input(reals* sums, uint32_t word, double weight, int lanes) noexcept nogil:
    cdef Py_ssize_t v
    for v in range(lanes // WORD_LANES):
        sums[v] = add_reals_testing(
            sums[v], <words>same_ints(word), (<words*>WIDE_LANE_BITS)[v], same_reals(weight))


cdef inline void column_sums(const Columns* columns, const uint32_t* spins, Py_ssize_t j, int lanes,
                             double* out) noexcept nogil:
    """Twice the inputs that are on, less all: within 3 roundings, as in Dense.slack."""
    cdef reals sums[LANES]
    cdef Py_ssize_t e, v
    for v in range(lanes // WORD_LANES):
        sums[v] = same_reals(0)
    if columns.starts == NULL:
        for e in range(columns.size):
            add_input(sums, spins[e], columns.values[j * columns.size + e], lanes)
    else:
        for e in range(columns.starts[j], columns.starts[j + 1]):
            add_input(sums, spins[columns.sources[e]], columns.values[e], lanes)
    for v in range(lanes // WORD_LANES):
        if not columns.binary:
            sums[v] = (sums[v] + sums[v]) - same_reals(columns.totals[j])
        (<reals*>out)[v] = sums[v]


cdef inline float rough_sums(const LaneSource* source, const uint32_t* spins, Py_ssize_t j,
                             int lanes, float* out) noexcept nogil:
    """The same in float32, over `typical`. Returns a bound on the error.

    Each input is rounded once and added once, in sums of at most 1 that count three times in all.
    """
    cdef floats sums[LANES]
    cdef floats weight, total = same_floats(0)
    cdef const int64_t* starts = source.columns.starts
    cdef Py_ssize_t e, v, vectors = lanes // INT_LANES
    for v in range(vectors):
        sums[v] = same_floats(0)
    for e in range(starts[j], starts[j + 1]):
        weight = same_floats(source.singles[e])
        total += weight
        for v in range(vectors):
            sums[v] = add_floats_testing(sums[v], same_ints(spins[source.columns.sources[e]]),
                                         (<ints*>LANE_BITS)[v], weight)
    for v in range(vectors):
        (<floats*>out)[v] = (sums[v] + sums[v]) - total
    return <float>(starts[j + 1] - starts[j] + 2) * <float>(2.0 ** -22)


cdef double one_lanes_sum(const Columns* columns, const uint32_t* spins, Py_ssize_t j,
                          int lane) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t e
    if columns.starts == NULL:
        for e in range(columns.size):
            total += (2 * <int>(spins[e] >> lane & 1) - 1) * columns.values[e * columns.size + j]
    else:
        for e in range(columns.starts[j], columns.starts[j + 1]):
            total += (2 * <int>(spins[columns.sources[e]] >> lane & 1) - 1) * columns.values[e]
    return total


cdef inline const uint8_t* pattern_bytes(const LaneState* state, Py_ssize_t j) noexcept nogil:
    return <uint8_t*>(state.source.by_neuron + j * ceil_div(state.source.count, 64))


cdef inline void pattern_sums(const LaneState* state, Py_ssize_t j, int lanes,
                              int32_t* out) noexcept nogil:
    cdef const uint8_t* octets = pattern_bytes(state, j)
    cdef const ints* overlaps = <ints*>state.overlaps
    cdef ints sums[4][LANES]
    cdef Py_ssize_t byte, k, v, vectors = lanes // INT_LANES, count = state.source.count
    cdef int chains = 4 if vectors <= 2 else 1  # enough additions in flight, within the registers
    for k in range(4):
        for v in range(vectors):
            sums[k][v] = same_ints(0)
    for byte in range(ceil_div(count, 8)):
        for k in range(4):
            for v in range(vectors):
                sums[k % chains][v] = add_pair_products(
                    sums[k % chains][v], <shorts>overlaps[(4 * byte + k) * vectors + v],
                    <shorts>same_ints(PAIRS[octets[byte]][k]))
    for v in range(vectors):
        (<ints*>out)[v] = (sums[0][v] + sums[1][v]) + (sums[2][v] + sums[3][v]) + add_ints_where(
            same_ints(count), state.words[j] >> v * INT_LANES, same_ints(-2 * count))


cdef inline void follow_in_lanes(const LaneState* state, Py_ssize_t j, uint32_t flips,
                                 int lanes) noexcept nogil:
    """Move the overlaps, before the word changes."""
    cdef const uint8_t* octets = pattern_bytes(state, j)
    cdef shorts* overlaps = <shorts*>state.overlaps
    cdef shorts steps[LANES]
    cdef Py_ssize_t byte, k, v, vectors = lanes // INT_LANES, count = state.source.count
    cdef uint32_t rising = flips & ~state.words[j], falling = flips & state.words[j]
    cdef int32_t last
    for v in range(vectors):
        steps[v] = <shorts>add_ints_where(
            add_ints_where(same_ints(0), rising >> v * INT_LANES, same_ints(0x00020002)),
            falling >> v * INT_LANES, same_ints(-0x00010002))
    for byte in range(count // 8):
        for k in range(4):
            for v in range(vectors):
                overlaps[(4 * byte + k) * vectors + v] += (
                    steps[v] * <shorts>same_ints(PAIRS[octets[byte]][k]))
    for k in range(ceil_div(count % 8, 2)):  # the padding's overlaps must stay zero
        last = PAIRS[octets[count // 8]][k] & (0xFFFF if 2 * k + 1 == count % 8 else -1)
        for v in range(vectors):
            overlaps[(count // 8 * 4 + k) * vectors + v] += steps[v] * <shorts>same_ints(last)


cdef void write_lane_sums(const LaneState* state, double* out) noexcept nogil:
    """Each state's sums as a row, for a source of columns."""
    cdef double tile[16][LANES]
    cdef Py_ssize_t size = state.size, block, n, j, b
    for block in range(ceil_div(size, 16)):
        n = min(16, size - 16 * block)
        for j in range(n):
            column_sums(&state.source.columns, state.words, 16 * block + j, LANES, tile[j])
        for b in range(state.width):
            for j in range(n):
                out[b * size + 16 * block + j] = tile[j][b]


cdef void measure_lanes(LaneState* state) noexcept nogil:
    """Take the couplings afresh."""
    cdef double sums[LANES]
    cdef Py_ssize_t j, b, lanes = 32 if state.width > 16 else 16
    cdef const int16_t* pair
    for b in range(LANES):
        state.couplings[b] = 0.5 * state.source.count * state.size
    for j in range(ceil_div(state.source.count, 2)):
        pair = <int16_t*>(state.overlaps + j * lanes)
        for b in range(lanes):
            state.couplings[b] -= 0.5 * (pair[2 * b] * pair[2 * b]
                                         + pair[2 * b + 1] * pair[2 * b + 1])
    if state.source.patterns == NULL:
        for j in range(state.size):
            column_sums(&state.source.columns, state.words, j, LANES, sums)
            for b in range(LANES):
                state.couplings[b] -= sums[b] * ((state.words[j] >> b & 1) - 0.5)
