# Visits one neuron in many states at once, with no branch on the outcome.
#
# Costs and thresholds are estimated in float32. A lane where the two are too close is decided by
# `accepts` on exact values, so each state moves exactly as it would under sweep.pxi.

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

cdef float LOG_ERROR = 1.2e-4  # of `rough_threshold`, roundings included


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


# The visits

cdef inline ints next_draws(LaneState* state, Py_ssize_t v) noexcept nogil:
    """`next_draw`, for a vector of replicas."""
    cdef uints a = (<uints*>state.noise[0])[v], b = (<uints*>state.noise[1])[v]
    cdef uints c = (<uints*>state.noise[2])[v], result = a + b + <uints>same_ints(state.counter)
    (<uints*>state.noise[0])[v] = b ^ b >> 9
    (<uints*>state.noise[1])[v] = c + (c << 3)
    (<uints*>state.noise[2])[v] = (c << 21 | c >> 11) + result
    return <ints>(result >> 1)


cdef inline floats rough_threshold(ints draws, bint metropolis) noexcept nogil:
    """`flip_threshold`. A float's bits are nearly its logarithm, and a quartic mends the rest."""
    cdef floats half = same_floats(0.5), odds = same_floats(2.0 ** 31)
    if not metropolis:
        odds = to_floats(draws ^ INT32_MAX) + half
    cdef ints bits = float_bits(odds / (to_floats(draws) + half)) - (127 << 23)
    cdef floats m = to_floats(bits & 0x7FFFFF) * same_floats(2.0 ** -23)
    cdef floats rest = m * (same_floats(1) - m) * (
        same_floats(0.43872575) + m * (same_floats(-0.23905814) + m * same_floats(0.08213075)))
    return (to_floats(bits) * same_floats(2.0 ** -23) + rest) * same_floats(0.5 * 0.69314718056)


cdef double one_lanes_cost(const LaneState* state, Py_ssize_t j, int lane, int8_t spin,
                           double total, double threshold) noexcept nogil:
    """From a sum that was added up afresh: exact, or surely on the same side of the threshold."""
    cdef double cost = raw_cost_of(&state.firing, state.diagonal, j, spin, total), doubt
    cdef Reading reading = reading_of(NULL, state.firing.column_sums != NULL)
    if state.firing.thresholds == NULL:
        return cost
    if state.firing.definition != NULL:
        doubt = (PLAIN_SLACK + state.firing.column_slack) * state.source.rounding[j]
        if min(fabs(cost) - state.firing.margins[j], fabs(cost - threshold)) < doubt:
            reading.words, reading.lane = state.words, lane
            reading.without_own = state.diagonal != NULL
            return spin * defined_excess(state.firing, &reading, j)
    return beyond_tie(cost, state.firing.margins[j])


cdef uint32_t decide_lanes(const LaneState* state, Py_ssize_t j, uint32_t unsure,
                           const int32_t* whole_sums, const int32_t* draws) noexcept nogil:
    cdef uint32_t flips = 0
    cdef int lane
    cdef int8_t spin
    cdef double total, cost, u = 0, threshold = 0
    while unsure:
        lane, unsure = lowest_bit(unsure), unsure & unsure - 1
        spin = 2 * (state.words[j] >> lane & 1) - 1
        if state.thermal:
            u = uniform(draws[lane])
            threshold = state.temperatures[lane] * flip_threshold(u, state.metropolis >> lane & 1)
        total = (whole_sums[lane] if state.source.patterns != NULL
                 else one_lanes_sum(&state.source.columns, state.words, j, lane))
        cost = one_lanes_cost(state, j, lane, spin, total, threshold)
        flips |= <uint32_t>accepts(cost, threshold, state.firing.ties, spin, u) << lane
    return flips


cdef inline bint has_whole_costs(const LaneState* state, Py_ssize_t j) noexcept nogil:
    """Then a cost that is below a half is a tie."""
    if state.firing.thresholds == NULL or state.source.rounding != NULL:
        return state.source.rounding == NULL
    cdef double threshold = state.firing.thresholds[j], rounder = 1.5 * 2.0 ** 52
    return fabs(threshold - ((threshold + rounder) - rounder)) <= state.firing.margins[j]


cdef inline void visit_lanes_of(LaneState* shared, const int32_t* order, int lanes,
                                bint packed) noexcept nogil:
    cdef LaneState state = shared[0]
    cdef const Columns* columns = &state.source.columns
    cdef const double* thresholds = state.firing.thresholds
    cdef Py_ssize_t k, j, v, later, vectors = lanes // INT_LANES, size = state.size
    cdef double sums[LANES]
    cdef int32_t whole_sums[LANES]
    cdef int32_t draws[LANES]
    cdef float rough[LANES]
    cdef float heats[LANES]
    cdef uint32_t word, flips, stays, free, tails, maybe_tied, tied
    cdef floats cost, bar, doubt, x
    cdef reals gain
    cdef double unit = 1 / state.source.typical
    cdef float offset = 0, own = 0, slack = 1e-37, error = 0, half = 0
    # Whole costs differ from zero by 1 or more. So a bar of a half, or a temperature whose bars
    # are below 1, decides their ties as the tie rule would.
    cdef bint whole = thresholds == NULL
    cdef float if_off = whole * unit * (tie_fires(state.firing.ties, 0) - 0.5)
    cdef float if_on = whole * unit * (0.5 - tie_fires(state.firing.ties, 1))
    for k in range(lanes):
        sums[k] = whole_sums[k] = draws[k] = 0
        heats[k] = unit * (state.temperatures[k] if state.temperatures[k] else whole / 32.0)
        if state.metropolis and not state.metropolis >> k & 1:
            heats[k] = INFINITY  # so that no bar under the wrong rule decides anything
    for k in range(size):
        j = order[k] if order != NULL else k
        if order != NULL and not packed and columns.starts != NULL and k + 16 < size:
            later = columns.starts[order[k + 8]]
            prefetch(columns.starts + order[k + 16])
            prefetch(state.words + order[k + 16])
            prefetch(columns.sources + later)
            prefetch(state.source.singles + later)
        if packed:
            pattern_sums(&state, j, lanes, whole_sums)
        elif state.source.singles != NULL and not state.tracked:
            error = rough_sums(&state.source, state.words, j, lanes, rough)
        else:
            column_sums(columns, state.words, j, lanes, sums)
            for v in range(lanes):
                rough[v] = unit * sums[v]
        if thresholds != NULL:
            offset = -unit * excess_of(&state.firing, j, 0)
            own = unit * state.diagonal[j] if state.diagonal != NULL else 0
            slack = 1e-37 + 2.01 * unit * state.firing.margins[j] + 2.0 ** -21 * (
                fabs(offset) + fabs(own) + fabs(unit * thresholds[j]))
            if state.source.rounding != NULL:
                slack += VALUE_SLACK * unit * state.source.rounding[j]
        if state.metropolis:
            half = 0.5 * unit * has_whole_costs(&state, j)
        word, flips, stays, maybe_tied, tied = state.words[j], 0, 0, 0, 0
        for v in range(vectors):
            x = (<floats*>rough)[v]
            if packed:
                x = to_floats((<ints*>whole_sums)[v]) * same_floats(unit)
            doubt = magnitudes(x) * same_floats(2.0 ** -21) + same_floats(slack + error)
            x -= same_floats(offset)
            cost = add_floats_where(-x, word >> v * INT_LANES, x + x) - same_floats(own)
            if state.thermal:
                (<ints*>draws)[v] = next_draws(&state, v)
                bar = (<floats*>heats)[v] * rough_threshold((<ints*>draws)[v], state.metropolis)
                if state.metropolis:  # whose bars are above every tie, whatever the coin says
                    tails = lanes_having((<ints*>draws)[v], 1 << 30)
                    x = magnitudes(cost)
                    maybe_tied |= (tails & ~lanes_below(doubt, x)) << v * INT_LANES
                    tied |= (tails & lanes_below(x + doubt, same_floats(half))) << v * INT_LANES
                doubt += (<floats*>heats)[v] * same_floats(LOG_ERROR)
            else:
                bar = add_floats_where(
                    same_floats(if_off), word >> v * INT_LANES, same_floats(if_on - if_off))
            flips |= lanes_below(cost + doubt, bar) << v * INT_LANES
            stays |= lanes_below(bar + doubt, cost) << v * INT_LANES
        flips, stays = flips & ~maybe_tied, stays | tied
        state.counter += 1
        free = state.moving & ~state.clamped[j] if state.clamped != NULL else state.moving
        if free & ~(flips | stays):
            flips |= decide_lanes(shared, j, free & ~(flips | stays), whole_sums, draws)
        flips &= free
        if packed and flips:
            follow_in_lanes(&state, j, flips, lanes)
        elif not packed and state.tracked:
            for v in range(lanes // WORD_LANES):
                gain = (<reals*>sums)[v] + (<reals*>sums)[v]
                gain = add_reals_where(-gain, word >> v * WORD_LANES, gain + gain)
                (<reals*>state.couplings)[v] = add_reals_where(
                    (<reals*>state.couplings)[v], flips >> v * WORD_LANES,
                    gain - same_reals(2 * state.diagonal[j] if state.diagonal != NULL else 0))
        for v in range(vectors):
            (<ints*>state.flips)[v] = add_ints_where(
                (<ints*>state.flips)[v], flips >> v * INT_LANES, same_ints(1))
        state.results[j] = word ^ flips
    shared[0] = state


cdef void visit_lanes(LaneState* state, const int32_t* order) noexcept nogil:
    """One sweep, in this order or, if it is NULL, by index."""
    memset(state.flips, 0, sizeof(state.flips))
    if state.source.patterns != NULL:
        if state.width > 16:
            visit_lanes_of(state, order, 32, True)
        else:
            visit_lanes_of(state, order, 16, True)
    elif state.width > 16:
        visit_lanes_of(state, order, 32, False)
    else:
        visit_lanes_of(state, order, 16, False)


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
