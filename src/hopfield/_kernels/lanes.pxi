# Visits one neuron in many states at once, with no branch on the outcome.
#
# Costs and thresholds are estimated in float32. A lane where the two are too close is decided by
# `accepts` on exact values, so each state moves exactly as it would under sweep.pxi.

cdef float LOG_ERROR = 1.2e-4  # of `rough_threshold`, roundings included

cdef struct LaneSums:  # one neuron's
    int32_t whole[LANES]  # from patterns
    double precise[LANES]  # from columns, if the couplings follow the flips
    float rough[LANES]  # always, in the unit of the bars

cdef struct Bars:  # a flip happens if its cost is below its bar
    double unit  # that brings sums to at most 1
    float heats[LANES]  # a simulation's bar is this times `rough_threshold`
    float if_off, if_on  # a recall's bars

cdef struct Offsets:  # between one neuron's rough sums and its costs
    float threshold, own
    float doubt  # in a cost
    float tie  # a cost that is surely below this is zero

cdef struct Verdict:
    uint32_t flips, stays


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


cdef inline void set_bars(const LaneState* state, int lanes, Bars* bars) noexcept nogil:
    """Without thresholds, costs are whole. So a bar of a half, or a temperature whose bars are
    below 1, decides their ties as the tie rule would."""
    cdef bint whole = state.firing.thresholds == NULL
    cdef int k
    bars.unit = 1 / state.source.typical
    bars.if_off = whole * bars.unit * (tie_fires(state.firing.ties, 0) - 0.5)
    bars.if_on = whole * bars.unit * (0.5 - tie_fires(state.firing.ties, 1))
    for k in range(lanes):
        bars.heats[k] = bars.unit * (state.temperatures[k] or whole / 32.0)
        if state.metropolis and not state.metropolis >> k & 1:
            bars.heats[k] = INFINITY  # so that no bar under the wrong rule decides anything


cdef inline void prefetch_columns(const LaneState* state, const int32_t* order) noexcept nogil:
    """For the visits that come 8 and 16 later."""
    cdef Py_ssize_t start = state.source.columns.starts[order[8]]
    prefetch(state.source.columns.starts + order[16])
    prefetch(state.words + order[16])
    prefetch(state.source.columns.sources + start)
    prefetch(state.source.singles + start)


cdef inline float take_sums(const LaneState* state, Py_ssize_t j, int lanes, bint packed,
                            double unit, LaneSums* sums) noexcept nogil:
    """Returns the error of the rough ones, beyond their last bits."""
    cdef Py_ssize_t v
    if packed:
        pattern_sums(state, j, lanes, sums.whole)
        for v in range(lanes // INT_LANES):
            (<floats*>sums.rough)[v] = to_floats((<ints*>sums.whole)[v]) * same_floats(unit)
    elif state.source.singles != NULL and not state.tracked:
        return rough_sums(&state.source, state.words, j, lanes, sums.rough)
    else:
        column_sums(&state.source.columns, state.words, j, lanes, sums.precise)
        for v in range(lanes):
            sums.rough[v] = unit * sums.precise[v]
    return 0


cdef inline Offsets offsets_of(const LaneState* state, Py_ssize_t j, double unit,
                               float error) noexcept nogil:
    cdef Offsets offsets = Offsets(0, 0, error + <float>1e-37, 0)
    if state.firing.thresholds != NULL:
        offsets.threshold = -unit * excess_of(&state.firing, j, 0)
        offsets.own = unit * state.diagonal[j] if state.diagonal != NULL else 0
        offsets.doubt += 2.01 * unit * state.firing.margins[j] + 2.0 ** -21 * (
            fabs(offsets.threshold) + fabs(offsets.own) + fabs(unit * state.firing.thresholds[j]))
        if state.source.rounding != NULL:
            offsets.doubt += VALUE_SLACK * unit * state.source.rounding[j]
    if state.metropolis:
        offsets.tie = 0.5 * unit * has_whole_costs(state, j)
    return offsets


cdef inline Verdict judge(LaneState* state, const Bars* bars, Offsets offsets, uint32_t word,
                          const float* sums, int lanes, int32_t* draws) noexcept nogil:
    """Compare each lane's cost with its bar. A lane that is too close neither flips nor stays."""
    cdef uint32_t flips = 0, stays = 0, tails, maybe_tied = 0, tied = 0
    cdef floats excess, cost, doubt, bar, heat
    cdef Py_ssize_t v, shift
    for v in range(lanes // INT_LANES):
        shift, excess = v * INT_LANES, (<floats*>sums)[v] - same_floats(offsets.threshold)
        doubt = (magnitudes((<floats*>sums)[v]) * same_floats(2.0 ** -21)
                 + same_floats(offsets.doubt))
        cost = add_floats_where(-excess, word >> shift, excess + excess) - same_floats(offsets.own)
        if state.thermal:
            (<ints*>draws)[v], heat = next_draws(state, v), (<floats*>bars.heats)[v]
            if state.metropolis:  # whose bars are above every tie, whatever the coin says
                tails = lanes_having((<ints*>draws)[v], 1 << 30)
                maybe_tied |= (tails & ~lanes_below(doubt, magnitudes(cost))) << shift
                tied |= (tails & lanes_below(
                    magnitudes(cost) + doubt, same_floats(offsets.tie))) << shift
            bar = heat * rough_threshold((<ints*>draws)[v], state.metropolis)
            doubt += heat * same_floats(LOG_ERROR)
        else:
            bar = add_floats_where(
                same_floats(bars.if_off), word >> shift, same_floats(bars.if_on - bars.if_off))
        flips |= lanes_below(cost + doubt, bar) << shift
        stays |= lanes_below(bar + doubt, cost) << shift
    state.counter += 1
    return Verdict(flips & ~maybe_tied, stays | tied)


cdef inline void track_couplings(LaneState* state, Py_ssize_t j, uint32_t flips, const double* sums,
                                 int lanes) noexcept nogil:
    """A flip changes U by twice its spin times its sum, less the neuron's weight on itself."""
    cdef reals gain, own = same_reals(2 * state.diagonal[j] if state.diagonal != NULL else 0)
    cdef Py_ssize_t v
    for v in range(lanes // WORD_LANES):
        gain = (<reals*>sums)[v] + (<reals*>sums)[v]
        gain = add_reals_where(-gain, state.words[j] >> v * WORD_LANES, gain + gain)
        (<reals*>state.couplings)[v] = add_reals_where(
            (<reals*>state.couplings)[v], flips >> v * WORD_LANES, gain - own)


cdef inline void visit_lanes_of(LaneState* shared, const int32_t* order, int lanes,
                                bint packed) noexcept nogil:
    """For a constant number of lanes, and a source of patterns or of columns."""
    cdef LaneState state = shared[0]  # the compiler can see that no store changes a local copy
    cdef bint scattered = order != NULL and not packed and state.source.columns.starts != NULL
    cdef Py_ssize_t k, j, v
    cdef LaneSums sums
    cdef int32_t draws[LANES]
    cdef Bars bars
    cdef Verdict verdict
    cdef uint32_t free, unsure, flips
    cdef float error
    set_bars(&state, lanes, &bars)
    for k in range(state.size):
        j = order[k] if order != NULL else k
        if scattered and k + 16 < state.size:
            prefetch_columns(&state, order + k)
        error = take_sums(&state, j, lanes, packed, bars.unit, &sums)
        verdict = judge(&state, &bars, offsets_of(&state, j, bars.unit, error), state.words[j],
                        sums.rough, lanes, draws)
        free = state.moving & ~state.clamped[j] if state.clamped != NULL else state.moving
        flips, unsure = free & verdict.flips, free & ~(verdict.flips | verdict.stays)
        if unsure:
            flips |= decide_lanes(shared, j, unsure, sums.whole, draws)
        if packed and flips:
            follow_in_lanes(&state, j, flips, lanes)
        elif not packed and state.tracked:
            track_couplings(&state, j, flips, sums.precise, lanes)
        for v in range(lanes // INT_LANES):
            (<ints*>state.flips)[v] = add_ints_where(
                (<ints*>state.flips)[v], flips >> v * INT_LANES, same_ints(1))
        state.results[j] = state.words[j] ^ flips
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
