# The tie rule over many neurons at once.

cdef inline void decide_exactly(const Firing* firing, const int8_t* states, const double* sums,
                                Py_ssize_t first, Py_ssize_t n, int8_t* fired) noexcept nogil:
    """For n neurons from `first` on, whose states, sums and results start at the pointers."""
    cdef Firing own = firing[0]  # which no store to `fired` can change
    cdef Py_ssize_t k
    if own.thresholds == NULL:
        for k in range(n):
            fired[k] = fires(sums[k], 0, tie_fires(own.ties, states[k]))
    else:
        for k in range(n):
            fired[k] = fires(excess_of(&own, first + k, sums[k]), own.margins[first + k],
                             tie_fires(own.ties, states[k]))


cdef inline int32_t decide_one(double excess, double margin, double doubt, bint at_tie,
                               int8_t* fired) noexcept nogil:
    """Whether it is unsure. The outcome turns at one edge of the tie, and not at the other."""
    cdef int32_t unsure = not fabs(excess - (-margin if at_tie else margin)) >= doubt
    fired[0] = UNSURE * unsure + (fires(excess, margin, at_tie) & (unsure ^ 1))
    return unsure


cdef inline int32_t decide_some(Firing firing, const int8_t* states, const double* sums,
                                const double* rounding, double slack, Py_ssize_t first,
                                Py_ssize_t n, int8_t* fired) noexcept nogil:
    cdef Py_ssize_t k
    cdef int32_t count = 0
    if slack == 0:
        decide_exactly(&firing, states, sums, first, n, fired)
        return 0
    slack += firing.column_slack
    # No loop tests a pointer: GCC would mask its loads from NULL, which is very slow.
    cdef const double* bounds = rounding + first if rounding != NULL else sums
    cdef double factor = slack if rounding != NULL else 0
    cdef double fixed = 0 if rounding != NULL else slack + 0.5  # as the sums are whole
    if firing.thresholds == NULL:
        for k in range(n):
            count += decide_one(sums[k], 0, factor * bounds[k] + fixed,
                                tie_fires(firing.ties, states[k]), fired + k)
    elif firing.column_sums == NULL:
        for k in range(n):
            count += decide_one(
                sums[k] - firing.thresholds[first + k], firing.margins[first + k],
                factor * bounds[k] + fixed, tie_fires(firing.ties, states[k]), fired + k)
    else:
        for k in range(n):
            count += decide_one(
                excess_of(&firing, first + k, sums[k]), firing.margins[first + k],
                factor * bounds[k] + fixed, tie_fires(firing.ties, states[k]), fired + k)
    return count


cdef Py_ssize_t decide(const Step* step, Py_ssize_t row_start, Py_ssize_t first, Py_ssize_t last,
                       const double* sums, const double* rounding, double slack) noexcept nogil:
    """Write `step.fired` for the cue at offset `row_start`. `sums` starts at neuron `first`.

    A sum may be off by slack * rounding[j], or by `slack` if `rounding` is NULL. Where that could
    change the outcome, writes UNSURE. Returns the count of those, some of them twice.
    """
    cdef const int8_t* states = step.cues + row_start + first
    cdef int8_t* fired = step.fired + row_start + first
    cdef Py_ssize_t n = last - first, whole = n & -64 if n >= 64 else n, tail = n - 64
    cdef Py_ssize_t count = decide_some(
        step.firing, states, sums, rounding, slack, first, whole, fired)
    if whole < n:  # to overlap the others is quicker than a scalar loop
        count += decide_some(step.firing, states + tail, sums + tail, rounding, slack, first + tail,
                             64, fired + tail)
    return count


cdef Py_ssize_t sums_to_fields(const Firing* firing, double gain, const double* bias,
                               const double* rounding, Py_ssize_t size,
                               double* sums) noexcept nogil:
    """In place, with zero at a tie. Either array may be NULL.

    Where a sum's rounding leaves it open whether it is a tie, writes NaN. Returns how often.
    """
    cdef Firing own = firing[0]
    cdef double field, excess, doubt
    cdef Py_ssize_t j, unsure = 0
    if own.thresholds == NULL:
        scale(sums, gain, size, sums)
        return 0
    for j in range(size):
        excess, doubt = excess_of(&own, j, sums[j]), rounding[j] if rounding != NULL else 0
        field = gain * (sums[j] + own.column_sums[j] if own.column_sums != NULL else sums[j])
        field += bias[j] if bias != NULL else 0
        field = field if beyond_tie(excess, own.margins[j]) else 0
        sums[j] = NAN if (doubt > 0) & (
            fabs(excess) <= own.margins[j] + VALUE_SLACK * doubt) else field
    if rounding != NULL:
        for j in range(size):
            unsure += sums[j] != sums[j]
    return unsure
