# Passes over a list of real weights.

cdef void write_strengths(FadingList strengths, double gain, Py_ssize_t n,
                          double* out) noexcept nogil:
    cdef Py_ssize_t k
    if strengths.step == 1:  # known to the compiler, it makes a vector loop
        for k in range(n):
            out[k] = gain * strength_at(&strengths, k)
    else:
        for k in range(n):
            out[k] = gain * strength_at(&strengths, 0)


cdef double peak(const double* values, Py_ssize_t n) noexcept nogil:
    """The largest magnitude. The bits order as the magnitudes do, and make a vector loop."""
    cdef int64_t most = 0, bits
    cdef double result
    cdef Py_ssize_t k
    for k in range(n):
        memcpy(&bits, values + k, 8)
        most = max(most, bits & 0x7FFFFFFFFFFFFFFFLL)
    memcpy(&result, &most, 8)
    return result


cdef inline void add_moments(const double* values, Py_ssize_t n, double inverse,
                             double* lanes) noexcept nogil:
    cdef Py_ssize_t k
    cdef double size, rounder = 2.0 ** 52
    for k in range(n):
        size = fabs(values[k])
        lanes[k] += values[k]
        lanes[16 + k] += size
        lanes[32 + k] += (size * inverse) * (size * inverse)
        lanes[48 + k] += fabs((size + rounder) - rounder - size)


cdef Moments moments(const double* values, Py_ssize_t n) noexcept nogil:
    cdef double lanes[64]
    cdef double largest = peak(values, n), unit = max(largest, 1e-300)
    cdef Py_ssize_t block
    memset(lanes, 0, sizeof(lanes))
    for block in range(n // 16):
        add_moments(values + 16 * block, 16, 1 / unit, lanes)
    add_moments(values + n - n % 16, n % 16, 1 / unit, lanes)
    return Moments(sum_sixteen(lanes), sum_sixteen(lanes + 16), largest,
                   unit * sqrt(sum_sixteen(lanes + 32)), sum_sixteen(lanes + 48) == 0)


cdef void scale(const double* values, double factor, Py_ssize_t n, double* out) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(n):
        out[k] = factor * values[k]


cdef void weigh(const double* strengths, const int32_t* overlaps, double offset, Py_ssize_t n,
                double* weights) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(n):
        weights[k] = strengths[k] * (overlaps[k] + offset)


cdef double sum_where_on(const double* weights, const BitRows* rows,
                         Py_ssize_t neuron) noexcept nogil:
    """Add the weights of the rows that have this neuron on, in four running sums."""
    cdef const uint8_t* column = <uint8_t*>rows.bits + neuron // 8
    cdef Py_ssize_t four, k, step = 8 * rows.stride, count = rows.count
    cdef double sums[4]
    cdef double values[256]  # of a byte's bit; a look-up is quicker than a conversion
    for k in range(256):
        values[k] = <int>k >> <int>neuron % 8 & 1
    for k in range(4):
        sums[k] = 0
    for four in range(count // 4):
        for k in range(4):
            sums[k] += weights[4 * four + k] * values[column[(4 * four + k) * step]]
    for k in range(count - count % 4, count):
        sums[0] += weights[k] * values[column[k * step]]
    return (sums[0] + sums[1]) + (sums[2] + sums[3])


cdef void signed_sums(const double* weights, const BitRows* rows, Py_ssize_t first, Py_ssize_t last,
                      double* sums) noexcept nogil:
    """weights @ spins, from `first`, a multiple of 64. No partial sum passes half the mass."""
    cdef reals lanes[64]
    cdef reals start = same_reals(-total_of(weights, rows.count) / 2)
    cdef Py_ssize_t w, p, v, vectors = 64 // WORD_LANES
    for w in range(first // 64, ceil_div(last, 64)):
        for v in range(vectors):
            lanes[v] = start
        for p in range(rows.count):
            for v in range(vectors):
                lanes[v] = add_reals_where(lanes[v], lane_bits(
                    rows.bits + p * rows.stride + w, v, WORD_LANES), same_reals(weights[p]))
        for v in range(vectors):
            lanes[v] = lanes[v] + lanes[v] + same_reals(0)  # no -0.0
        memcpy(sums + 64 * w, lanes, 8 * min(64, last - 64 * w))


cdef inline void round_some(double* values, Py_ssize_t n, double unit, int32_t* whole,
                            double* left) noexcept nogil:
    cdef Py_ssize_t k
    cdef double rounded, rounder = 1.5 * 2.0 ** 52
    for k in range(n):
        rounded = (values[k] / unit + rounder) - rounder
        whole[k], values[k] = <int32_t>rounded, values[k] - rounded * unit
        left[k] += fabs(values[k])


cdef double round_off(double* values, Py_ssize_t n, double unit, int32_t* whole) noexcept nogil:
    """Take whole units out of the values. Returns the absolute sum of what is left in them."""
    cdef double left[16]
    cdef Py_ssize_t block, rest = n % 16
    memset(left, 0, sizeof(left))
    for block in range(n // 16):
        round_some(values + 16 * block, 16, unit, whole + 16 * block, left)
    round_some(values + n - rest, rest, unit, whole + n - rest, left)
    return sum_sixteen(left)


cdef inline void add_byte_rows(const uint8_t** rows, const int16_t* steps, int count,
                               Py_ssize_t size, double unit, double* sums) noexcept nogil:
    """The rows are laid out as in sketch.pyx. Low bytes add up beneath the high ones."""
    cdef Py_ssize_t block, k, v, vectors = SKETCH_BLOCK // 2 // SHORT_LANES
    cdef shorts both[SKETCH_BLOCK]
    cdef shorts high[SKETCH_BLOCK]
    cdef shorts pair
    cdef int16_t partial[SKETCH_BLOCK]
    cdef int16_t offset = 0
    for k in range(count):
        offset -= 128 * steps[k]
        for v in range(min(size, 8 * SKETCH_BLOCK) // 64):
            prefetch(rows[k] + 64 * v)
    for block in range(ceil_div(size, SKETCH_BLOCK)):
        for v in range(vectors):
            both[v] = high[v] = same_shorts(0)
        for k in range(count):
            for v in range(SKETCH_BLOCK // 64):
                prefetch(rows[k] + (block + 8) * SKETCH_BLOCK + 64 * v)
            for v in range(vectors):
                pair = (<const shorts*>rows[k])[block * vectors + v]
                both[v] += pair * same_shorts(steps[k])
                high[v] += (pair >> 8) * same_shorts(steps[k])
        for v in range(vectors):
            (<shorts*>partial)[v] = both[v] - (high[v] << 8) + same_shorts(offset)
            (<shorts*>partial)[vectors + v] = high[v] + same_shorts(offset)
        for v in range(SKETCH_BLOCK):
            sums[block * SKETCH_BLOCK + v] += unit * partial[v]


cdef void add_flipped_rows(const uint8_t* rows, Py_ssize_t size, const int8_t* spins,
                           int8_t* counted, double unit, double* sums) noexcept nogil:
    """Take sums = unit * counted @ rows on to `spins`, and `counted` with them."""
    cdef const uint8_t* listed[128]  # twice so many bytes fit in int16
    cdef int16_t steps[128]
    cdef Py_ssize_t w, j, n
    cdef uint64_t flipped
    cdef int count = 0
    for w in range(ceil_div(size, 64)):
        n = min(64, size - 64 * w)
        flipped = read_bits(spins + 64 * w, n) ^ read_bits(counted + 64 * w, n)
        while flipped:
            j, flipped = 64 * w + lowest_bit(flipped), flipped & flipped - 1
            listed[count], steps[count] = rows + j * round_up(size, SKETCH_BLOCK), 2 * spins[j]
            counted[j], count = spins[j], count + 1
        if count > 64 or count and 64 * w + n == size:
            add_byte_rows(listed, steps, count, size, unit, sums)
            count = 0
