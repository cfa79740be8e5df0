# The defining sum, which settles the close calls. definition.pxd has the terms.

cdef enum:
    TERMS_AT_ONCE = 256

cdef struct Addends:
    Compensated total
    double mass  # their absolute sum
    bint whole  # all are whole numbers

cdef struct Inputs:  # one neuron's; input e has the place `first + e * step` in the base
    Py_ssize_t neuron, count, first, step
    const int32_t* sources  # NULL for all neurons

cdef struct Overlapping:  # some terms' cues, with the state on the inputs that each term reaches
    Py_ssize_t first, count
    int64_t overlaps[TERMS_AT_ONCE]
    int64_t totals[TERMS_AT_ONCE]  # of those inputs' values


cdef inline int value_of(const Reading* reading, Py_ssize_t i) noexcept nogil:
    if reading.known != NULL and not reading.known[i]:
        return 0
    cdef bint on = (reading.states[i] > 0 if reading.states != NULL
                    else reading.words[i] >> reading.lane & 1)
    return on if reading.binary else 2 * on - 1


cdef inline int spin_in(const uint64_t* row, Py_ssize_t i) noexcept nogil:
    return 2 * <int>(row[i >> 6] >> (i & 63) & 1) - 1


cdef inline bint is_whole(double x) noexcept nogil:
    """Up to 2**52, beyond which no sum is exact anyway."""
    cdef double rounder = 2.0 ** 52
    return (fabs(x) + rounder) - rounder == fabs(x)


cdef void add_base(const Definition* weights, const Reading* reading, Inputs inputs,
                   Addends* addends) noexcept nogil:
    cdef Py_ssize_t e, i
    cdef double value, weight
    for e in range(inputs.count):
        i = inputs.sources[e] if inputs.sources != NULL else e
        value = value_of(reading, i)
        if i == inputs.neuron and reading.without_own:
            value = 0.5 * reading.binary  # the mean of its two values
        if value:
            weight = weights.base_factor * weights.base[inputs.first + e * inputs.step]
            addends.whole &= is_whole(weight)
            weight *= weights.shrink * value
            add_compensated(&addends.total, weight)
            addends.mass += fabs(weight)


cdef void take_overlaps(const Definition* weights, Reading* reading) noexcept nogil:
    """They are the mean of those with the silent neurons off, and on. Without memory, none."""
    cdef Py_ssize_t size = weights.size, stride = weights.stride, count = weights.count, k
    if reading.memory == NULL:
        reading.memory = malloc(64 + 16 * stride + 8 * count)
        if reading.memory == NULL:
            return
    cdef uint64_t* low = <uint64_t*>line_aligned(reading.memory)
    cdef uint64_t* high = low + stride
    cdef int32_t* found = <int32_t*>(high + stride)
    cdef BitRows rows = BitRows(low, 1, size, stride), known = BitRows(high, 1, size, stride)
    cdef BitRows cues = BitRows(<uint64_t*>weights.cues, count, size, stride)
    cdef uint64_t on, counted
    pack(reading.states, &rows)
    pack(reading.known if reading.known != NULL else reading.states, &known)
    for k in range(ceil_div(size, 64)):
        on, counted = low[k], high[k] if reading.known != NULL or reading.binary else ~0ULL
        low[k], high[k] = on & counted, on | ~counted
    high[(size - 1) // 64] &= ~0ULL >> (-size & 63)
    rows.count = 2
    overlaps(&cues, &rows, found)
    for k in range(count):
        found[k] = <int64_t>found[k] + found[count + k] >> 1
    reading.overlaps, reading.total = found, count_set(low, 2 * stride) - size


cdef inline void add_input_to(Overlapping* terms, const Definition* weights, Py_ssize_t i,
                              int value, int64_t start, int64_t stop) noexcept nogil:
    """For those of the terms whose indices are from `start` to `stop`."""
    cdef Py_ssize_t k
    for k in range(max(0, start - terms.first), min(terms.count, stop - terms.first)):
        terms.overlaps[k] += value * spin_in(weights.cues + (terms.first + k) * weights.stride, i)
        terms.totals[k] += value


cdef void find_overlapping(Overlapping* terms, const Definition* weights, const Reading* reading,
                           Inputs inputs) noexcept nogil:
    """From the whole state's overlaps, less the inputs that do not count; or input by input."""
    cdef bint from_whole = reading.overlaps != NULL
    cdef Py_ssize_t k, e, i, j = inputs.neuron
    cdef int64_t first_counted = 0
    cdef int value
    for k in range(terms.count):
        terms.overlaps[k] = reading.overlaps[terms.first + k] if from_whole else 0
        terms.totals[k] = reading.total if from_whole else 0
    if from_whole:
        add_input_to(terms, weights, j, -value_of(reading, j), 0, weights.count)
        if weights.counted_from == NULL:
            return
    for e in range(inputs.count):
        i = inputs.sources[e] if inputs.sources != NULL else e
        value = value_of(reading, i)
        if not value or i == j:
            continue
        if weights.counted_from != NULL:
            first_counted = (weights.counted_from[inputs.first + e * inputs.step]
                             - weights.first_number)
        if from_whole:
            add_input_to(terms, weights, i, -value, 0, first_counted)
        else:
            add_input_to(terms, weights, i, value, first_counted, weights.count)


cdef inline bint all_silent(const Reading* reading, Inputs inputs) noexcept nogil:
    cdef Py_ssize_t e, i
    if reading.binary and reading.overlaps != NULL:
        return reading.total == value_of(reading, inputs.neuron)
    for e in range(inputs.count):
        i = inputs.sources[e] if inputs.sources != NULL else e
        if i != inputs.neuron and value_of(reading, i):
            return False
    return True


cdef void add_terms(const Definition* weights, Reading* reading, Inputs inputs,
                    Addends* addends) noexcept nogil:
    cdef Overlapping terms
    cdef Py_ssize_t block, k, p
    cdef double strength, offset, target, shift = weights.shift
    if reading.overlaps == NULL and inputs.sources == NULL and reading.states != NULL:
        take_overlaps(weights, reading)
    if all_silent(reading, inputs):
        return
    addends.whole &= shift == 0
    for block in range(ceil_div(weights.count, TERMS_AT_ONCE)):
        terms.first = block * TERMS_AT_ONCE
        terms.count = min(weights.count - terms.first, <Py_ssize_t>TERMS_AT_ONCE)
        find_overlapping(&terms, weights, reading, inputs)
        for k in range(terms.count):
            p = terms.first + k
            strength = weights.gain * strength_at(&weights.strengths, p)
            addends.whole &= is_whole(strength)
            strength, offset = strength * weights.shrink, shift * terms.totals[k]
            target = spin_in(weights.targets + p * weights.stride, inputs.neuron) + shift
            add_compensated(&addends.total, strength * (terms.overlaps[k] + offset) * target)
            addends.mass += (
                fabs(strength) * (fabs(terms.overlaps[k]) + fabs(offset)) * (1 + fabs(shift)))


cdef Sum defined_sum(const Definition* weights, Reading* reading, Py_ssize_t j) noexcept nogil:
    """Neuron j's, in the storage's unit, and doubled for binary neurons as `excess_of` has it.

    Each addend is within a few roundings of its own size, and adding them loses nothing more. So
    the margin is a few roundings of their absolute sum, or nothing if they are whole.
    """
    cdef Addends addends = Addends(Compensated(0, 0), 0, True)
    cdef Inputs inputs = Inputs(j, weights.size, j, weights.size, NULL)
    if weights.starts != NULL:
        inputs = Inputs(j, weights.starts[j + 1] - weights.starts[j], weights.starts[j], 1,
                        weights.sources + weights.starts[j])
    if weights.base != NULL:
        add_base(weights, reading, inputs, &addends)
    if weights.count:
        add_terms(weights, reading, inputs, &addends)
    cdef bint exact = addends.whole and addends.mass <= 2.0 ** 52 * weights.shrink
    cdef double unit = weights.unit / (1 + reading.binary)
    return Sum((addends.total.high + addends.total.low) / unit,
               0 if exact else addends.mass / unit * 2.0 ** -50)


cdef double defined_excess(Firing firing, Reading* reading, Py_ssize_t j) noexcept nogil:
    """The sum less its threshold, or exactly zero for a tie."""
    cdef Sum found = defined_sum(firing.definition, reading, j)
    return beyond_tie(found.total - firing.thresholds[j], firing.margins[j] + found.margin)
