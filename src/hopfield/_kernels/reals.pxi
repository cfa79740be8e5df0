# Sums and thresholds over floating-point rows. The order of every addition is fixed by the
# source, so each instruction set rounds alike.

ctypedef fused real:
    float
    double


cdef void survey(const double* weights, Py_ssize_t size, Py_ssize_t first, Py_ssize_t last,
                 double* totals, double* mass, double* fraction, float* single) noexcept nogil:
    """For some columns: the sum, the absolute sum / 2**32, and the distance from whole numbers.

    Also copies them to `single` unless that is NULL.
    """
    cdef Py_ssize_t i, j
    cdef const double* row
    cdef double magnitude, rounder = 2.0 ** 52, shrink = 2.0 ** -32
    for j in range(first, last):
        totals[j] = mass[j] = fraction[j] = 0
    for i in range(size):
        row = weights + i * size
        for j in range(first, last):
            magnitude = fabs(row[j])
            totals[j] += row[j]
            mass[j] += magnitude * shrink
            fraction[j] += fabs((magnitude + rounder) - rounder - magnitude)
        if single != NULL:
            for j in range(first, last):
                single[i * size + j] = <float>row[j]


cdef inline void add_scaled(const real* row, double factor, Py_ssize_t n,
                            double* sums) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(n):
        sums[j] += factor * row[j]


cdef void add_row(const RealRows* rows, Py_ssize_t i, double factor, double* sums) noexcept nogil:
    if rows.single:
        add_scaled(<const float*>rows.values + i * rows.stride, factor, rows.stride, sums)
    else:
        add_scaled(<const double*>rows.values + i * rows.stride, factor, rows.stride, sums)


cdef inline void add_eight(const real* values, const Py_ssize_t* at, Py_ssize_t n,
                           double* sums) noexcept nogil:
    cdef Py_ssize_t j, a = at[0], b = at[1], c = at[2], d = at[3]
    cdef Py_ssize_t e = at[4], f = at[5], g = at[6], h = at[7]
    for j in range(n):
        sums[j] += (((values[a + j] + values[b + j]) + (values[c + j] + values[d + j]))
                    + ((values[e + j] + values[f + j]) + (values[g + j] + values[h + j])))


cdef inline void sum_rarer_rows(const real* values, const RealRows* rows, const int8_t* states,
                                Py_ssize_t count, const double* totals, Py_ssize_t n,
                                double* sums) noexcept nogil:
    cdef Py_ssize_t b, i, j, height = rows.count, stride = rows.stride
    cdef Py_ssize_t queue[CUES_AT_ONCE][8]
    cdef int queued[CUES_AT_ONCE]
    cdef bint rarer[CUES_AT_ONCE]
    cdef int32_t firing
    cdef double sign
    memset(sums, 0, count * n * sizeof(double))
    for b in range(count):
        firing = 0
        for i in range(height):
            firing += states[b * height + i] > 0
        rarer[b], queued[b] = firing <= height // 2, 0
    # The cues advance together, so a row comes from memory once.
    for i in range(height):
        for b in range(count):
            queue[b][queued[b]] = i * stride
            queued[b] += (states[b * height + i] > 0) == rarer[b]
            if queued[b] == 8:
                add_eight(values, queue[b], n, sums + b * n)
                queued[b] = 0
    for b in range(count):
        for i in range(queued[b]):
            add_scaled(values + queue[b][i], 1, n, sums + b * n)
        sign = 1 if rarer[b] else -1
        for j in range(n):
            sums[b * n + j] = sign * (2 * sums[b * n + j] - totals[j]) + 0.0  # no -0.0


cdef void sum_rows(const RealRows* rows, const int8_t* states, Py_ssize_t count, Py_ssize_t first,
                   Py_ssize_t last, double* sums) noexcept nogil:
    """sums[b] = spins[b] @ rows[:, first:last], reading only the rows of the rarer sign."""
    if rows.single:
        sum_rarer_rows(<const float*>rows.values + first, rows, states, count,
                       rows.totals + first, last - first, sums)
    else:
        sum_rarer_rows(<const double*>rows.values + first, rows, states, count,
                       rows.totals + first, last - first, sums)


cdef double dot(const double* a, const double* b, Py_ssize_t n) noexcept nogil:
    """Sixteen running sums, however many of them a vector holds."""
    cdef reals vectors[16]
    cdef double lanes[16]
    cdef double rest = 0
    cdef Py_ssize_t i, v, per_block = 16 // WORD_LANES
    for v in range(per_block):
        vectors[v] = same_reals(0)
    for i in range(n // 16):
        for v in range(per_block):
            vectors[v] += (<const reals*>(a + 16 * i))[v] * (<const reals*>(b + 16 * i))[v]
    for i in range(n - n % 16, n):
        rest += a[i] * b[i]
    memcpy(lanes, vectors, sizeof(lanes))
    for v in range(4):
        lanes[v] = (lanes[v] + lanes[v + 8]) + (lanes[v + 4] + lanes[v + 12])
    return ((lanes[0] + lanes[2]) + (lanes[1] + lanes[3])) + rest


cdef double column_sum(const double* weights, Py_ssize_t size, const int8_t* states,
                       Py_ssize_t j) noexcept nogil:
    """A dense neuron's defining sum. If it overflows midway, it is taken again scaled down."""
    cdef double unit = 1, total
    cdef Py_ssize_t i
    while True:
        total = 0
        for i in range(size):
            total += (2 * (states[i] > 0) - 1) * unit * weights[i * size + j]
        if isfinite(total) or unit < 1:
            return total / unit
        unit = 2.0 ** -32


cdef double projected_sum(const RealRows* basis, const double* diagonal, const double* coordinates,
                          const int8_t* states, Py_ssize_t j) noexcept nogil:
    """A low-rank neuron's defining sum."""
    return (dot(<const double*>basis.values + j * basis.stride, coordinates, basis.stride)
            - (2 * (states[j] > 0) - 1) * diagonal[j])


cdef inline Py_ssize_t decide_from(const real* sums, const double* levels, const double* noise,
                                   double tie, double slack, Py_ssize_t n,
                                   int8_t* fired) noexcept nogil:
    cdef Py_ssize_t j
    cdef int32_t unsure, count = 0
    cdef double gap
    if noise == NULL and levels == NULL:
        for j in range(n):
            fired[j] = sums[j] > 0
    elif noise == NULL:
        for j in range(n):
            fired[j] = sums[j] > levels[j]
    else:
        for j in range(n):
            gap = sums[j] - ((levels[j] if levels != NULL else 0) + tie * noise[j])
            unsure = not fabs(gap) >= slack * noise[j]
            fired[j] = UNSURE * unsure + ((gap > 0) & (unsure ^ 1))
            count += unsure
    return count


cdef Py_ssize_t decide(const void* sums, bint single, const double* levels, const double* noise,
                       double tie, double slack, Py_ssize_t n, int8_t* fired) noexcept nogil:
    """Fire where sums > levels + tie * noise; count those within slack * noise of it as UNSURE.

    A NULL `levels` or `noise` is zero.
    """
    if single:
        return decide_from(<const float*>sums, levels, noise, tie, slack, n, fired)
    return decide_from(<const double*>sums, levels, noise, tie, slack, n, fired)
