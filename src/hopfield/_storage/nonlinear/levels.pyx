"""All of one state's sums, from its overlaps. interaction.pxd has the terms.

Patterns with the same overlap have the same weight. So their disagreements are first just counted,
which turns n rows of bits into log n planes, and then the planes are combined.
"""

from libc.float cimport DBL_EPSILON
from libc.math cimport fabs
from libc.stdint cimport INT32_MAX, INT32_MIN, int32_t, int64_t, int8_t, uint32_t, uint64_t
from libc.stdlib cimport malloc
from libc.string cimport memset

from hopfield._kernels.dispatch cimport kernels
from hopfield._kernels.table cimport BitRows, line_aligned, round_up
from hopfield._storage.combination cimport Combination, combine
from hopfield._storage.nonlinear.interaction cimport Balance, Interaction, Level

# The share of the strongest pattern's pull that an estimate may miss.
cdef double COARSE = 2.0 ** -12, FINE = 2.0 ** -46


cdef inline void* carve(char** place, Py_ssize_t nbytes) noexcept nogil:
    place[0] += round_up(nbytes, 64)
    return place[0] - round_up(nbytes, 64)


cdef LevelSums new_level_sums(const BitRows* patterns) noexcept nogil:
    cdef LevelSums work
    cdef Py_ssize_t size = patterns.size, count = patterns.count, groups = min(count, size + 1)
    cdef Py_ssize_t planes = min(count, 32 * groups)
    work.memory = malloc(
        1024 + 8 * count + 20 * size + groups * (sizeof(Group) + 2 * sizeof(Level))
        + planes * (12 + 8 * patterns.stride))
    if work.memory == NULL:
        return work
    cdef char* place = <char*>line_aligned(work.memory)
    work.patterns, work.planes = patterns, patterns[0]
    work.order = <uint32_t*>carve(&place, 4 * count)
    work.picked = <uint32_t*>carve(&place, 4 * (count + 1))
    work.bins = <uint32_t*>carve(&place, 4 * (size + 1))
    work.sums, work.errors = <double*>carve(&place, 8 * size), <double*>carve(&place, 8 * size)
    work.groups = <Group*>carve(&place, groups * sizeof(Group))
    work.tally = <Level*>carve(&place, 2 * groups * sizeof(Level))
    work.weights = <double*>carve(&place, 8 * planes)
    work.whole_weights = <int32_t*>carve(&place, 4 * planes)
    work.planes.bits = <uint64_t*>place
    return work


cdef void begin(LevelSums* work, const int8_t* states, const uint64_t* cue, const int32_t* overlaps,
                int shift) noexcept nogil:
    work.states, work.cue, work.overlaps = states, cue, overlaps
    work.shift, work.listed = shift, -1


cdef Py_ssize_t pick_reaching(LevelSums* work, Interaction interaction,
                              int64_t least_reach) noexcept nogil:
    """Put in `picked` the patterns whose overlaps reach so far, and return their count."""
    cdef int32_t high = max(-INT32_MAX, min(least_reach, INT32_MAX))
    return kernels.pick_outside(work.overlaps, work.patterns.count,
                                -high if interaction.two_sided else INT32_MIN, high, work.picked)


cdef void sort(LevelSums* work, Interaction interaction, int64_t least_reach) noexcept nogil:
    """List the patterns that `pick_reaching` gives, by a counting sort."""
    cdef const int32_t* overlaps = work.overlaps
    cdef const uint32_t* picked = work.picked
    cdef uint32_t* bins = work.bins
    cdef Py_ssize_t count = work.patterns.count, k, start = 0
    cdef Py_ssize_t listed = pick_reaching(work, interaction, least_reach)
    cdef int64_t highest = kernels.largest(overlaps, count)
    cdef int64_t lowest = kernels.smallest(overlaps, count)
    if not interaction.two_sided:
        lowest = min(highest, max(lowest, least_reach))
    cdef Py_ssize_t bin_count = (highest - lowest) // 2 + 1  # overlaps all have one parity
    memset(bins, 0, 4 * bin_count)
    for k in range(listed):
        bins[(highest - overlaps[picked[k]]) >> 1] += 1
    work.listed, work.group_count = listed, 0
    for k in range(bin_count):
        if bins[k]:
            work.groups[work.group_count] = Group(highest - 2 * k, start, start + bins[k])
            work.group_count += 1
            start, bins[k] = start + bins[k], start
    for k in range(listed):
        start = (highest - overlaps[picked[k]]) >> 1
        work.order[bins[start]] = picked[k]
        bins[start] += 1


cdef Balance count_planes(LevelSums* work, Interaction interaction, int64_t top,
                          double* negative) noexcept nogil:
    """Fill the planes and their weights. Returns the base, with its terms' mass as its error."""
    cdef Balance balance = Balance(0, 0, 0, 0, top, work.shift)
    cdef BitRows* planes = &work.planes
    cdef Py_ssize_t g, count
    cdef Group group
    cdef double own, weight
    planes.count, negative[0] = 0, 0
    for g in range(work.group_count):
        group = work.groups[g]
        count = group.stop - group.start
        own = interaction.strength(group.overlap - work.shift, top)
        balance.base += count * own
        balance.base_error += count * fabs(own)
        if group.overlap == planes.size:  # none of these disagrees anywhere
            continue
        weight = own + interaction.strength(group.overlap + work.shift, top)
        negative[0] += count * max(-weight, 0)
        kernels.count_disagreements(work.patterns, work.order + group.start, count, work.cue,
                                    planes.bits + planes.count * planes.stride)
        while count:
            work.weights[planes.count] = weight
            planes.count, weight, count = planes.count + 1, 2 * weight, count >> 1
    return balance


cdef int estimate_all(LevelSums* work, Interaction interaction, Need need,
                      bint finely) noexcept nogil:
    """Fill `sums` and `errors`; -1 if out of memory."""
    cdef Py_ssize_t size = work.patterns.size, count = work.patterns.count, j
    cdef const int8_t* states = work.states
    cdef double* sums = work.sums
    cdef double* errors = work.errors
    if not count:
        memset(sums, 0, 8 * size)
        memset(errors, 0, 8 * size)
        return 0
    cdef int64_t top = interaction.reach(work.overlaps, count) + work.shift
    # The best pattern's pull on a neuron that it agrees with. A cost's value, unlike its sign,
    # also turns on pulls that are a level weaker.
    cdef int64_t level = top - 2 * work.shift - (0 if need == SIGNS else 2)
    cdef double allowed = max(1e-290, (FINE if finely else COARSE) * fabs(interaction.strength(
        max(level, 0) if interaction.two_sided else level, top)))
    cdef int64_t cutoff = interaction.cutoff(top, allowed / (2 * count))
    sort(work, interaction, cutoff - work.shift)
    cdef double negative, unlisted = 0, rounding = interaction.rounding(top, count)
    if work.listed < count:
        unlisted = (count - work.listed) * fabs(interaction.strength(cutoff - 1, top))
    cdef Balance balance = count_planes(work, interaction, top, &negative)
    cdef Combination planes = Combination(
        work.planes, 0, size, work.weights, work.whole_weights, errors, True)
    cdef double left = combine(&planes, allowed, 0, sums)  # each neuron's `against`
    if left < 0:
        return -1
    if rounding:  # then the additions round too, and the weakest strengths may have underflowed
        rounding += (work.group_count + 16) * DBL_EPSILON
        unlisted += count * 1e-300
    balance.base_error = 1.01 * (rounding * balance.base_error + unlisted)
    # Negative weights may hide in a neuron's sum, whose terms' mass is what rounding scales with.
    cdef double error = 1.01 * (left + 2 * unlisted + 2 * rounding * negative)
    if need == SIGNS:
        error += balance.base_error
        for j in range(size):
            errors[j] = error + rounding * fabs(sums[j])
            sums[j] = (balance.base - sums[j]) * <int8_t>(2 * (states[j] > 0) - 1)
        return 0
    for j in range(size):
        balance.against, balance.against_error = sums[j], error + rounding * fabs(sums[j])
        sums[j] = interaction.cost(&balance, errors + j) * (2 * (states[j] > 0) - 1) + 0.0
    return 0


cdef inline Level* at_level(Level* levels, Py_ssize_t* count, int64_t level) noexcept nogil:
    if not count[0] or levels[count[0] - 1].level != level:
        levels[count[0]] = Level(level, 0, 0)
        count[0] += 1
    return levels + count[0] - 1


cdef double tallied_sum(LevelSums* work, Interaction interaction, Py_ssize_t neuron) noexcept nogil:
    """The defining sum, from a tally of every pattern."""
    cdef const uint64_t* column = work.patterns.bits + neuron // 64
    cdef Py_ssize_t stride = work.patterns.stride, count = 0, g, k, on, agreeing, others
    cdef bint fires = work.states[neuron] > 0
    cdef Group group
    if not work.patterns.count:
        return 0
    if work.listed < work.patterns.count:
        sort(work, interaction, -INT32_MAX)
    for g in range(work.group_count):
        group, on = work.groups[g], 0
        for k in range(group.start, group.stop):
            on += column[work.order[k] * stride] >> neuron % 64 & 1
        agreeing = on if fires else group.stop - group.start - on
        others = group.stop - group.start - agreeing
        if others:
            at_level(work.tally, &count, group.overlap + work.shift).disagreeing += others
        if agreeing:
            at_level(work.tally, &count, group.overlap - work.shift).agreeing += agreeing
    return interaction.exact_cost(work.tally, count) * (2 * fires - 1) + 0.0
