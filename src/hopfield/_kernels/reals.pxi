# Sums over rows of weights. The order of every addition is fixed by the source,
# so each instruction set rounds alike.

ctypedef fused weight:
    int16_t
    float
    double

ctypedef fused real:
    float
    double

ctypedef fused running_sum:
    int32_t
    double


cdef void survey(const double* weights, Py_ssize_t size, Py_ssize_t first, Py_ssize_t last,
                 double* totals, double* mass, double* peak) noexcept nogil:
    """For some columns: the sum, the absolute sum, and the largest magnitude.

    The last is infinite unless the whole column is whole numbers.
    """
    cdef Py_ssize_t i, j
    cdef const double* row
    cdef double magnitude, rounder = 2.0 ** 52
    for j in range(first, last):
        totals[j] = mass[j] = peak[j] = 0
    for i in range(size):
        row = weights + i * size
        for j in range(first, last):
            magnitude = fabs(row[j])
            totals[j] += row[j]
            mass[j] += magnitude
            magnitude = magnitude if (magnitude + rounder) - rounder == magnitude else INFINITY
            peak[j] = max(peak[j], magnitude)


cdef inline void narrow_row(const double* row, const RealRows* copy, weight* out) noexcept nogil:
    cdef Py_ssize_t j, length = copy.length
    for j in range(length):
        out[j] = <weight>row[j]
    memset(out + length, 0, (copy.stride - length) * sizeof(weight))


cdef void narrow_rows(const double* weights, Py_ssize_t first, Py_ssize_t last,
                      RealRows* copy) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(first, last):
        if copy.width == 2:
            narrow_row(weights + i * copy.length, copy, <int16_t*>copy.values + i * copy.stride)
        else:
            narrow_row(weights + i * copy.length, copy, <float*>copy.values + i * copy.stride)


cdef inline void add_scaled(const weight* row, running_sum factor, Py_ssize_t n,
                            running_sum* sums) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(n):
        sums[j] += <running_sum>(factor * row[j])


cdef void add_row(const RealRows* rows, Py_ssize_t row, double factor, double* sums) noexcept nogil:
    """`sums` has room for the padding too."""
    cdef Py_ssize_t start = row * rows.stride
    if rows.width == 2:
        add_scaled(<const int16_t*>rows.values + start, factor, rows.stride, sums)
    elif rows.width == 4:
        add_scaled(<const float*>rows.values + start, factor, rows.stride, sums)
    else:
        add_scaled(<const double*>rows.values + start, factor, rows.stride, sums)


cdef inline void add_eight(const weight* values, const Py_ssize_t* at, Py_ssize_t n,
                           running_sum* sums) noexcept nogil:
    cdef Py_ssize_t j, a = at[0], b = at[1], c = at[2], d = at[3]
    cdef Py_ssize_t e = at[4], f = at[5], g = at[6], h = at[7]
    for j in range(n):
        sums[j] += <running_sum><weight>(
            ((values[a + j] + values[b + j]) + (values[c + j] + values[d + j]))
            + ((values[e + j] + values[f + j]) + (values[g + j] + values[h + j])))


cdef inline void sum_rarer_rows(const weight* values, const RealRows* rows, const int8_t* states,
                                Py_ssize_t count, const double* totals, Py_ssize_t n,
                                running_sum* partial, double* sums) noexcept nogil:
    cdef Py_ssize_t b, i, j, w, height = rows.count, stride = rows.stride, room = round_up(n, 32)
    cdef Py_ssize_t padded = n if weight is double else room
    cdef Py_ssize_t queue[CUES_AT_ONCE][8]
    cdef int queued[CUES_AT_ONCE]
    cdef bint rarer[CUES_AT_ONCE]
    cdef int32_t span, waiting
    cdef uint64_t picked
    cdef double sign
    memset(partial, 0, count * room * sizeof(running_sum))
    for b in range(count):
        rarer[b] = rows.binary or count_firing(states + b * height, height) <= height // 2
        queued[b] = 0
    # The cues advance together, so a row comes from memory once.
    for w in range(ceil_div(height, 64)):
        span = min(64, height - 64 * w)
        for b in range(count):
            picked, waiting = read_bits(states + b * height + 64 * w, span), queued[b]
            picked = picked if rarer[b] else ~picked & ~0ULL >> 64 - span
            while picked:
                queue[b][waiting] = (64 * w + lowest_bit(picked)) * stride
                picked &= picked - 1
                waiting = (waiting + 1) & 7
                if waiting == 0:
                    add_eight(values, queue[b], padded, partial + b * room)
            queued[b] = waiting
    for b in range(count):
        for i in range(queued[b]):
            add_scaled(values + queue[b][i], <running_sum>1, padded, partial + b * room)
        sign = 1 if rarer[b] else -1
        if rows.binary:
            for j in range(n):
                sums[b * room + j] = partial[b * room + j]
        else:
            for j in range(n):  # and no -0.0
                sums[b * room + j] = sign * (2.0 * partial[b * room + j] - totals[j]) + 0.0


cdef void sum_rows(const RealRows* rows, const int8_t* states, Py_ssize_t count, Py_ssize_t first,
                   Py_ssize_t last, double* sums) noexcept nogil:
    """sums[b] = spins[b] @ rows[:, first:last], reading only the rows of the rarer sign.

    `first` is a multiple of 32, and each row of `sums` is padded to one. For int16 rows, half as
    much again must follow as working space.
    """
    cdef Py_ssize_t n = last - first
    cdef const double* totals = rows.totals + first
    if rows.width == 2:
        sum_rarer_rows(<const int16_t*>rows.values + first, rows, states, count, totals, n,
                       <int32_t*>(sums + count * round_up(n, 32)), sums)
    elif rows.width == 4:
        sum_rarer_rows(
            <const float*>rows.values + first, rows, states, count, totals, n, sums, sums)
    else:
        sum_rarer_rows(
            <const double*>rows.values + first, rows, states, count, totals, n, sums, sums)


cdef inline double sum_sixteen(double* lanes) noexcept nogil:
    cdef int v
    for v in range(4):
        lanes[v] = (lanes[v] + lanes[v + 8]) + (lanes[v + 4] + lanes[v + 12])
    return (lanes[0] + lanes[2]) + (lanes[1] + lanes[3])


cdef double total_of(const double* values, Py_ssize_t n) noexcept nogil:
    cdef double lanes[16]
    cdef Py_ssize_t block, k
    memset(lanes, 0, sizeof(lanes))
    for block in range(n // 16):
        for k in range(16):
            lanes[k] += values[16 * block + k]
    for k in range(n % 16):
        lanes[k] += values[n - n % 16 + k]
    return sum_sixteen(lanes)


cdef inline double dot(const double* a, const double* b, Py_ssize_t n) noexcept nogil:
    """Sixteen running sums, however many of them a vector holds."""
    cdef reals vectors[16]
    cdef double lanes[16]
    cdef double rest = 0
    cdef Py_ssize_t i, v, per_block = 16 // WORD_LANES
    for i in range(n - n % 16, n):
        rest += a[i] * b[i]
    if n < 16:
        return rest
    for v in range(per_block):
        vectors[v] = same_reals(0)
    for i in range(n // 16):
        for v in range(per_block):
            vectors[v] += (<const reals*>(a + 16 * i))[v] * (<const reals*>(b + 16 * i))[v]
    memcpy(lanes, vectors, sizeof(lanes))
    return sum_sixteen(lanes) + rest


cdef double column_sum(void* rows, const int8_t* states, Py_ssize_t column) noexcept nogil:
    """One sum over RealRows of float64, as a `Summer`."""
    cdef const double* weights = <double*>(<RealRows*>rows).values + column
    cdef double total = 0
    cdef Py_ssize_t i, size = (<RealRows*>rows).count
    for i in range(size):
        total += (2 * (states[i] > 0) - 1) * weights[i * size]
    return total


cdef void snap_rows(double* rows, Py_ssize_t count, Py_ssize_t length, double rounder,
                    double* totals, double* squares) noexcept nogil:
    """Round to the last bit of `rounder`. Adds up the rows, and writes their squared lengths."""
    cdef Py_ssize_t j, k
    cdef double* row
    for j in range(count):
        row = rows + j * length
        for k in range(length):
            row[k] = copysign((fabs(row[k]) + rounder) - rounder, row[k])
            totals[k] += row[k]
        squares[j] = dot(row, row, length)


cdef inline double projected_sum(void* state, const int8_t* states,
                                 Py_ssize_t neuron) noexcept nogil:
    """A low-rank neuron's defining sum. With the next, a Projector's `Callbacks`."""
    cdef const Projector* projector = <Projector*>state
    cdef const RealRows* basis = projector.basis
    cdef Py_ssize_t rank = basis.length, padded = round_up(rank, 16)
    # Whole blocks are quicker. They run into the next row, but meet zero coordinates there.
    cdef Py_ssize_t n = padded if rank > 8 and padded <= (basis.count - neuron) * rank else rank
    return (dot(<const double*>basis.values + neuron * rank, projector.coordinates, n)
            - (2 * (states[neuron] > 0) - 1) * projector.removed[neuron])


cdef void project_flip(void* state, Py_ssize_t neuron, int spin) noexcept nogil:
    add_row((<Projector*>state).basis, neuron, 2 * spin, (<Projector*>state).coordinates)


cdef void projected_sums(const Projector* projector, const int8_t* states, Py_ssize_t first,
                         Py_ssize_t last, double* sums) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(first, last):
        sums[j - first] = projected_sum(<void*>projector, states, j)
