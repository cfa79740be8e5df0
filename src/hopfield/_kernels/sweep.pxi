# The dynamics' inner loop, written once and compiled for each way to track a state.

cdef enum Grade:  # where a cost comes from, each finer than the one before
    KEPT, ESTIMATED, SUMMED, FINAL

cdef struct Cost:  # half the energy that one flip costs, in the units of the sums
    double value
    double error  # the most by which `value` can be off before the tie rule...
    double doubt  # ...and after it, which moves a cost by its margin at most
    Grade grade


cdef inline double margin_of(const Visits* visits, Py_ssize_t j) noexcept nogil:
    return visits.firing.margins[j] if visits.firing.thresholds != NULL else 0


cdef inline double error_of(const Visits* visits, Py_ssize_t j, double slack) noexcept nogil:
    if visits.rounding == NULL:
        return slack
    return (slack + visits.firing.column_slack) * visits.rounding[j]


cdef inline Cost cost_from(const Visits* visits, Py_ssize_t j, double total, double error,
                           Grade grade) noexcept nogil:
    cdef Cost cost
    cost.value = raw_cost_of(&visits.firing, visits.diagonal, j, visits.spins[j], total)
    cost.error, cost.doubt, cost.grade = error, error, grade
    if visits.firing.thresholds != NULL:
        cost.doubt += visits.firing.margins[j]
    return cost


cdef inline Cost estimated_cost(const Visits* visits, Py_ssize_t j) noexcept nogil:
    return cost_from(visits, j, visits.estimates[j], error_of(visits, j, visits.slack), KEPT)


cdef inline Cost finer_cost(const Visits* visits, const tracked* state, Py_ssize_t j,
                            Grade coarser) noexcept nogil:
    cdef bint sign_only = visits.temperature == 0 and visits.firing.thresholds == NULL
    cdef double total, error
    if tracked is Callbacks:
        if coarser == KEPT and state.estimate != NULL:
            total = state.estimate(state.state, j, sign_only, &error)
            return cost_from(visits, j, total, error + error_of(visits, j, 0), ESTIMATED)
    if tracked is Callbacks or tracked is Sums:  # the others' sums are whole
        if coarser == SUMMED:
            total = defined_excess(visits.firing, visits.reading, j)
            return Cost(visits.spins[j] * total, 0, 0, FINAL)
        if visits.firing.definition != NULL:
            return cost_from(visits, j, exact_sum(state, visits.spins, j),
                             error_of(visits, j, PLAIN_SLACK), SUMMED)
    cdef Cost cost = cost_from(visits, j, exact_sum(state, visits.spins, j), 0, FINAL)
    if visits.firing.thresholds != NULL:
        cost.value = beyond_tie(cost.value, visits.firing.margins[j])
    cost.doubt = 0
    return cost


cdef inline void resolve(Visits* visits, const tracked* state, Py_ssize_t j, Cost* cost,
                         double threshold) noexcept nogil:
    """Refine the cost until it is exact, or it is clear which side of the threshold it lies on."""
    while cost.doubt != 0 and not fabs(cost.value - threshold) > cost.doubt:
        if cost.error == 0 or fabs(cost.value) + cost.error < margin_of(visits, j):
            cost.value, cost.doubt = beyond_tie(cost.value, margin_of(visits, j)), 0
        else:
            visits.misses += 1
            cost[0] = finer_cost(visits, state, j, cost.grade)
            if tracked is Callbacks or tracked is Sums:
                visits.close_calls += cost.grade == FINAL
            else:
                return


cdef inline bint close_call(Visits* visits, const tracked* state, Py_ssize_t k, Cost cost,
                            double lower) noexcept nogil:
    """Whether to flip when the table cannot say: at a tie, or where the draw needs more bits."""
    cdef Py_ssize_t j = visits.order[k]
    cdef double u = 0, threshold = 0
    resolve(visits, state, j, &cost, lower)
    if cost.value < lower:
        return True
    if visits.full_draws != NULL:
        u = uniform(visits.full_draws[k])
    elif visits.temperature > 0:
        u = (visits.draws[k] + visits.bits.next_double(visits.bits.state)) / 256
    elif visits.firing.ties == TOSS:
        u = visits.bits.next_double(visits.bits.state)
    if visits.temperature > 0:
        threshold = visits.temperature * flip_threshold(u, visits.acceptance.metropolis)
        resolve(visits, state, j, &cost, threshold)
    return accepts(cost.value, threshold, visits.firing.ties, visits.spins[j], u)


cdef inline double upper_threshold(const Visits* visits, Py_ssize_t k) noexcept nogil:
    return visits.temperature * visits.acceptance.stay_above[visits.draws[k]]


cdef inline Cost fresh_cost(Visits* visits, const tracked* state, Py_ssize_t k) noexcept nogil:
    """Clear of the upper threshold, without the kept estimates."""
    cdef Cost cost = finer_cost(visits, state, visits.order[k], KEPT)
    if tracked is Callbacks or tracked is Sums:
        resolve(visits, state, visits.order[k], &cost, upper_threshold(visits, k))
    return cost


cdef inline Py_ssize_t next_candidate(const Visits* visits, Py_ssize_t k) noexcept nogil:
    """Skip the visits that the estimates show to change nothing."""
    cdef Cost cost
    while k < visits.count:
        cost = estimated_cost(visits, visits.order[k])
        if not cost.value - upper_threshold(visits, k) > cost.doubt:
            break
        k += 1
    return k


cdef inline void flip_if_accepted(Visits* visits, tracked* state, Py_ssize_t k,
                                  Cost cost) noexcept nogil:
    """Finish a visit whose cost is known not to be above the upper threshold."""
    cdef Py_ssize_t j = visits.order[k]
    cdef double lower = visits.temperature * visits.acceptance.flip_below[visits.draws[k]]
    if visits.acceptance.metropolis and fabs(cost.value) <= cost.doubt and visits.draws[k] >= 128:
        resolve(visits, state, j, &cost, 0)
        if cost.value == 0:  # the table would flip, but the coin of `accepts` says no
            return
    if not (lower - cost.value > cost.doubt or close_call(visits, state, k, cost, lower)):
        return
    if visits.postponed != NULL:
        visits.postponed[visits.flips] = j
    else:
        visits.spins[j] = -visits.spins[j]
        follow_flip(state, j, visits.spins[j])
        visits.slack += visits.drift
        if tracked is Callbacks or tracked is Sums:
            visits.reading.overlaps = NULL
    visits.flips += 1


cdef inline void stop_if_overdue(Visits* visits, const tracked* state, Py_ssize_t k) noexcept nogil:
    if tracked is Callbacks or tracked is Sums:
        if visits.close_calls > visits.most_close_calls:
            visits.count = k


cdef void visit_with(Visits* shared, tracked state) noexcept nogil:
    cdef Visits visits = shared[0]  # the compiler can see that no store changes a local copy
    cdef Py_ssize_t k = 0
    cdef Cost cost
    cdef bint hot = visits.temperature > 0 and 3 * visits.flips_lately > visits.count
    cdef uint8_t telling_draw = 128 if hot and not visits.acceptance.metropolis else 0
    while visits.slack < visits.useless_slack:
        k = next_candidate(&visits, k)
        if k == visits.count:
            break
        cost = estimated_cost(&visits, visits.order[k])
        resolve(&visits, &state, visits.order[k], &cost, upper_threshold(&visits, k))
        if not cost.value > upper_threshold(&visits, k):
            flip_if_accepted(&visits, &state, k, cost)
        k += 1
        stop_if_overdue(&visits, &state, k)
    visits.misses += visits.count - k
    while k < visits.count:
        # When hot, the draw decides most visits. A branch on it is found to be mispredicted long
        # before one on the exact sum would be, and tells the predictor how that one will go.
        if visits.draws[k] < telling_draw:
            keep_branch()
        cost = fresh_cost(&visits, &state, k)
        if not cost.value > upper_threshold(&visits, k):
            flip_if_accepted(&visits, &state, k, cost)
        k += 1
        stop_if_overdue(&visits, &state, k)
    shared[0] = visits


cdef void visit_sums(Visits* visits, Sums sums) noexcept nogil:
    cdef WholeSums whole
    if sums.rows.width != 2 or visits.flips_lately <= FLIPS_WORTH_INT32 or not paths.int32_fields:
        visit_with(visits, sums)
        return
    whole = made_whole(sums)
    visits.useless_slack = 0  # the estimates are out of date until the call ends
    visit_with(visits, whole)
    make_real(whole)
    visits.misses = 0


cdef void visit_overlaps(Visits* visits, Overlaps overlaps) noexcept nogil:
    cdef NarrowOverlaps narrow
    if not (paths.int16_overlaps and stays_narrow(overlaps, visits.count)):
        visit_with(visits, totalled(overlaps))
        return
    narrow = narrowed(overlaps)
    visit_with(visits, narrow)
    if visits.flips:
        widen(narrow)


cdef void visit(Visits* visits, Tracking* tracking) noexcept nogil:
    if tracking.overlaps != NULL:
        visit_overlaps(visits, tracking.overlaps[0])
    elif tracking.sums != NULL:
        visit_sums(visits, tracking.sums[0])
    else:
        visit_with(visits, tracking.callbacks)
