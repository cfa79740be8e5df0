# The dynamics' inner loop, written once and compiled for each way to track a state.

cdef struct Cost:  # half the energy that one flip costs, in the units of W
    double value
    double doubt  # the most by which `value` can be off


cdef inline double cost_from(const Visits* visits, Py_ssize_t j, double total) noexcept nogil:
    return visits.spins[j] * (total - visits.levels[j] if visits.levels != NULL else total)


cdef inline Cost estimated_cost(const Visits* visits, Py_ssize_t j) noexcept nogil:
    cdef Cost cost
    cost.value = cost_from(visits, j, visits.estimates[j])
    cost.doubt = visits.slack * visits.noise[j] if visits.noise != NULL else visits.slack
    return cost


cdef inline void resolve(Visits* visits, const tracker* kept, Py_ssize_t j, Cost* cost,
                         double threshold) noexcept nogil:
    """Make the cost exact, unless it is clear which side of the threshold it lies on."""
    if cost.doubt != 0 and not fabs(cost.value - threshold) > cost.doubt:
        cost.value, cost.doubt = cost_from(visits, j, exact_sum(kept, visits.spins, j)), 0
        visits.misses += 1


cdef inline bint close_call(Visits* visits, const tracker* kept, Py_ssize_t j, Cost cost,
                            double lower, int draw) noexcept nogil:
    """Whether to flip when the table cannot say: at a tie, or where the draw needs more bits."""
    cdef double u, threshold
    resolve(visits, kept, j, &cost, lower)
    if cost.value < lower:
        return True
    if visits.temperature == 0:
        return visits.spins[j] > 0
    u = (draw + visits.bits.next_double(visits.bits.state)) / 256
    threshold = visits.temperature * flip_threshold(u, visits.acceptance.metropolis)
    resolve(visits, kept, j, &cost, threshold)
    return cost.value < threshold


cdef inline double upper_threshold(const Visits* visits, Py_ssize_t k) noexcept nogil:
    return visits.temperature * visits.acceptance.stay_above[visits.draws[k]]


cdef inline Py_ssize_t next_candidate(const Visits* visits, Py_ssize_t k) noexcept nogil:
    """Skip the visits that the estimates show to change nothing."""
    cdef Cost cost
    while k < visits.count:
        cost = estimated_cost(visits, visits.order[k])
        if not cost.value - upper_threshold(visits, k) > cost.doubt:
            break
        k += 1
    return k


cdef inline void flip_if_accepted(Visits* visits, tracker* kept, Py_ssize_t k,
                                  Cost cost) noexcept nogil:
    """Finish a visit whose cost is known not to be above the upper threshold."""
    cdef Py_ssize_t j = visits.order[k]
    cdef double lower = visits.temperature * visits.acceptance.flip_below[visits.draws[k]]
    if not (lower - cost.value > cost.doubt
            or close_call(visits, kept, j, cost, lower, visits.draws[k])):
        return
    if visits.postponed != NULL:
        visits.postponed[visits.flips] = j
    else:
        visits.spins[j] = -visits.spins[j]
        follow_flip(kept, j, visits.spins[j])
        visits.slack += visits.drift
    visits.flips += 1


cdef void visit_with(Visits* shared, tracker kept) noexcept nogil:
    cdef Visits visits = shared[0]  # the compiler can see that no store changes a local copy
    cdef Py_ssize_t k = 0, j
    cdef Cost cost
    cdef bint hot = visits.temperature > 0 and 3 * visits.flips_lately > visits.count
    cdef uint8_t telling_draw = 128 if hot and not visits.acceptance.metropolis else 0
    while visits.slack < visits.useless_slack:
        k = next_candidate(&visits, k)
        if k == visits.count:
            break
        cost = estimated_cost(&visits, visits.order[k])
        resolve(&visits, &kept, visits.order[k], &cost, upper_threshold(&visits, k))
        if not cost.value > upper_threshold(&visits, k):
            flip_if_accepted(&visits, &kept, k, cost)
        k += 1
    visits.misses += visits.count - k
    while k < visits.count:
        j = visits.order[k]
        # When hot, the draw decides most visits. A branch on it is found to be mispredicted long
        # before one on the exact sum would be, and tells the predictor how that one will go.
        if visits.draws[k] < telling_draw:
            keep_branch()
        cost.value, cost.doubt = cost_from(&visits, j, exact_sum(&kept, visits.spins, j)), 0
        if not cost.value > upper_threshold(&visits, k):
            flip_if_accepted(&visits, &kept, k, cost)
        k += 1
    shared[0] = visits


cdef void visit(Visits* visits, Tracker* kept) noexcept nogil:
    cdef NarrowOverlaps narrow
    cdef WholeSums whole
    if kept.kind == SUMS and kept.sums.rows.width == 2 and visits.flips_lately > 8:
        whole = made_whole(kept.sums)
        visits.useless_slack = 0  # the estimates are out of date until the call ends
        visit_with(visits, whole)
        make_real(whole)
        visits.misses = 0
    elif kept.kind == SUMS:
        visit_with(visits, kept.sums)
    elif kept.kind == COORDINATES:
        visit_with(visits, kept.coordinates)
    elif stays_narrow(kept.overlaps, visits.count):
        narrow = narrowed(kept.overlaps)
        visit_with(visits, narrow)
        if visits.flips:
            widen(narrow)
    else:
        visit_with(visits, totalled(kept.overlaps))
