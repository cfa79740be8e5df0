# Real-valued patterns: bounds on their similarities from bytes, and the similarities themselves.

cdef enum:
    CUES_IN_REGISTERS = 8


cdef Quantised quantise(const double* values, Py_ssize_t n, double scale,
                        int32_t* whole) noexcept nogil:
    """Round each value to a whole number of `scale`s."""
    cdef double squares[16]
    cdef double errors[16]
    cdef double rounded, inverse = 1 / scale, rounder = 1.5 * 2.0 ** 52
    cdef Quantised result = Quantised(0, 0, 0)
    cdef Py_ssize_t block, k
    cdef int64_t total = 0
    for k in range(16):
        squares[k] = errors[k] = 0
    for block in range(ceil_div(n, 16)):
        for k in range(min(16, n - 16 * block)):
            rounded = (values[16 * block + k] * inverse + rounder) - rounder
            whole[16 * block + k] = <int32_t>rounded
            squares[k] += rounded * rounded
            errors[k] += (values[16 * block + k] - rounded * scale) ** 2
    for k in range(n):
        total += whole[k]
    for k in range(16):
        result.square += squares[k] * scale * scale
        result.error += errors[k]
    result.error, result.total = 1.001 * sqrt(result.error) + 1e-18, total
    return result


cdef inline void byte_products(const uint8_t* block, Py_ssize_t groups, const uint8_t** cues,
                               int count, int32_t* out) noexcept nogil:
    """out[b, p] for a constant `count` of cues, two vectors of patterns at a time."""
    cdef ints sums[CUES_IN_REGISTERS][2]
    cdef const ints* column
    cdef Py_ssize_t pair, g, b, k, per_group = BLOCK // INT_LANES
    cdef int32_t four
    for pair in range(per_group // 2):
        for b in range(count):
            sums[b][0], sums[b][1] = same_ints(0), same_ints(0)
        for g in range(groups):
            column = <const ints*>block + g * per_group + 2 * pair
            if count == 1:
                prefetch(<const char*>column + 4096)
                prefetch(<const char*>column + 4096 + 64)
            for b in range(count):
                memcpy(&four, cues[b] + 4 * g, 4)
                for k in range(2):
                    sums[b][k] = add_byte_products(sums[b][k], same_ints(four), column[k])
        for b in range(count):
            for k in range(2):
                (<ints*>(out + b * BLOCK))[2 * pair + k] = sums[b][k]


cdef void some_byte_products(const uint8_t* block, Py_ssize_t groups, const uint8_t** cues,
                             int count, int32_t* out) noexcept nogil:
    cdef int b
    if count > 2:
        for b in range(count, CUES_IN_REGISTERS):
            cues[b] = cues[0]
        byte_products(block, groups, cues, CUES_IN_REGISTERS, out)
    else:
        for b in range(count):
            byte_products(block, groups, cues + b, 1, out + b * BLOCK)


cdef inline void bound_one_cue(const BlockNotes* notes, const ByteCue* given,
                               const int32_t* products, const int32_t* known_squares,
                               float* bounds) noexcept nogil:
    """With q' and x' the rounded vectors:

        |q - x| >= |q' - x'| - |q - q'| - |x - x'|
        q @ x <= q' @ x' + |q - q'| |x'| + (|q'| + |q - q'|) |x - x'|

    A dozen float32 roundings are covered by 2**-19 of the terms' size.
    """
    cdef ByteCue cue = given[0]
    cdef float product, square, distance, slack = 2.0 ** -19, half = 0.5, zero = 0
    cdef float shrink = 1 - slack, square_unit = 128  # literals would make doubles of it all
    cdef float length = sqrtf(cue.square) + cue.error
    cdef int p
    if cue.euclidean:
        for p in range(BLOCK):
            product = cue.scale * notes.scale[p] * (products[p] - cue.zero * notes.total[p])
            square = notes.square[p]
            if cue.known != NULL:
                square = notes.scale[p] * notes.scale[p] * square_unit * known_squares[p]
            distance = (cue.square + square) * shrink - (product + product)
            distance = max(sqrtf(max(distance, zero)) - (cue.error + notes.error[p]), zero)
            bounds[p] = -half * shrink * distance * distance
    else:
        for p in range(BLOCK):
            product = cue.scale * notes.scale[p] * (products[p] - cue.zero * notes.total[p])
            bounds[p] = (product + (cue.error + slack * length) * sqrtf(notes.square[p])
                         + length * notes.error[p])


cdef void bound_similarities(const uint8_t* block, Py_ssize_t size, const ByteCue* cues,
                             Py_ssize_t count, uint8_t* squares, Py_ssize_t stride,
                             float* bounds) noexcept nogil:
    """Upper bounds for a block's patterns, a row of `bounds` for each cue.

    Where entries are unknown, a pattern's square over the known ones is one more product: of the
    mask with its bytes' squares over 128, rounded down. `squares` is room for a block of those.
    """
    cdef const BlockNotes* notes = <BlockNotes*>(block + block_bytes(size))
    cdef const uint8_t* rows[CUES_IN_REGISTERS]
    cdef int32_t products[CUES_IN_REGISTERS * BLOCK]
    cdef int32_t known_squares[CUES_IN_REGISTERS * BLOCK]
    cdef Py_ssize_t k, top = 0, groups = ceil_div(size, 4)
    cdef int b, n
    if cues.known != NULL:
        for k in range(block_bytes(size)):
            squares[k] = <uint16_t>(<int8_t>block[k] * <int8_t>block[k]) >> 7
    while top < count:
        n = min(count - top, <Py_ssize_t>CUES_IN_REGISTERS)
        for b in range(n):
            rows[b] = cues[top + b].bytes
        some_byte_products(block, groups, rows, n, products)
        if cues.known != NULL:
            for b in range(n):
                rows[b] = cues[top + b].known
            some_byte_products(squares, groups, rows, n, known_squares)
        for b in range(n):
            bound_one_cue(notes, cues + top + b, products + b * BLOCK, known_squares + b * BLOCK,
                          bounds + (top + b) * stride)
        top += n


cdef Py_ssize_t next_at_least(const float* values, Py_ssize_t start, Py_ssize_t stop,
                              float least) noexcept nogil:
    """The first such index, or `stop`."""
    cdef int32_t found
    cdef int k
    while start + 64 <= stop and values[start] < least:
        found = 0
        for k in range(64):
            found += values[start + k] >= least
        if found:
            break
        start += 64
    while start < stop and values[start] < least:
        start += 1
    return start


cdef inline reals difference_at(const real* x, const double* r, reals unit) noexcept nogil:
    if real is float:
        return widened(x) * unit - (<const reals*>r)[0]
    else:
        return (<const reals*>x)[0] * unit - (<const reals*>r)[0]


cdef inline void gains_of(const Reference* reference, const real** x, int count,
                          double* gains) noexcept nogil:
    cdef const double* r = reference.pattern
    cdef const double* pull = reference.pull
    cdef const double* mask = reference.curvatures
    cdef reals vectors[PATTERNS_TOGETHER][16]
    cdef reals step, curvature = same_reals(reference.curvature)
    cdef double lanes[16]
    cdef double d
    cdef Py_ssize_t block, j, v, k, n = reference.size, per_block = 16 // WORD_LANES
    for k in range(count):
        gains[k] = 0
        for v in range(per_block):
            vectors[k][v] = same_reals(0)
    for j in range(n & -16, n):
        for k in range(count):
            d = x[k][j] * reference.unit - r[j]
            gains[k] += d * (pull[j] - (mask[j] if mask != NULL else reference.curvature) * d)
    for block in range(n // 16):
        for k in range(count):
            prefetch(x[k] + 16 * block + 512)
        for v in range(per_block):
            j = 16 * block + v * WORD_LANES
            if mask != NULL:
                curvature = (<const reals*>(mask + j))[0]
            for k in range(count):
                step = difference_at(x[k] + j, r + j, same_reals(reference.unit))
                vectors[k][v] += step * ((<const reals*>(pull + j))[0] - curvature * step)
    if n >= 16:
        for k in range(count):
            for v in range(per_block):
                (<reals*>lanes)[v] = vectors[k][v]
            gains[k] += sum_sixteen(lanes)


cdef void similarity_gains(const Reference* reference, const void** patterns, int count,
                           double* gains) noexcept nogil:
    """How much more similar to the cue each pattern is than the reference.

    Taken from their difference, so that neither an offset nor a distant cue cancels its digits.
    A full group shares the reading of the reference, and gives what single patterns do.
    """
    cdef int k
    if count == PATTERNS_TOGETHER and reference.width == 4:
        gains_of(reference, <const float**>patterns, PATTERNS_TOGETHER, gains)
    elif count == PATTERNS_TOGETHER:
        gains_of(reference, <const double**>patterns, PATTERNS_TOGETHER, gains)
    elif reference.width == 4:
        for k in range(count):
            gains_of(reference, <const float**>patterns + k, 1, gains + k)
    else:
        for k in range(count):
            gains_of(reference, <const double**>patterns + k, 1, gains + k)


cdef inline void add_differences_of(const Reference* reference, const real** x,
                                    const double* weights, int count, double* sums) noexcept nogil:
    cdef const double* r = reference.pattern
    cdef const real* rows[PATTERNS_TOGETHER]  # local copies, which no store to `sums` can change
    cdef double shares[PATTERNS_TOGETHER]
    cdef double unit = reference.unit
    cdef reals total
    cdef Py_ssize_t j, v, k, n = reference.size
    for k in range(count):
        rows[k], shares[k] = x[k], weights[k]
    for v in range(n // WORD_LANES):
        j, total = v * WORD_LANES, (<reals*>sums)[v]
        for k in range(count):
            total += same_reals(shares[k]) * difference_at(rows[k] + j, r + j, same_reals(unit))
        (<reals*>sums)[v] = total
    for j in range(n - n % WORD_LANES, n):
        for k in range(count):
            sums[j] += shares[k] * (rows[k][j] * unit - r[j])


cdef void add_differences(const Reference* reference, const void** patterns, const double* weights,
                          int count, double* sums) noexcept nogil:
    cdef int k
    if count == PATTERNS_TOGETHER and reference.width == 4:
        add_differences_of(reference, <const float**>patterns, weights, PATTERNS_TOGETHER, sums)
    elif count == PATTERNS_TOGETHER:
        add_differences_of(reference, <const double**>patterns, weights, PATTERNS_TOGETHER, sums)
    elif reference.width == 4:
        for k in range(count):
            add_differences_of(reference, <const float**>patterns + k, weights + k, 1, sums)
    else:
        for k in range(count):
            add_differences_of(reference, <const double**>patterns + k, weights + k, 1, sums)
