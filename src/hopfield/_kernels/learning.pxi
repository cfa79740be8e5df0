# The learning rules' passes over an N x N matrix. `old` may be NULL for zero weights.

cdef void add_outer(const double* old, const int8_t* spins, Py_ssize_t size, Py_ssize_t first,
                    Py_ssize_t last, double* new) noexcept nogil:
    """Some rows of new = old + outer(spins, spins) - identity."""
    cdef Py_ssize_t i, j
    cdef int8_t factor
    for i in range(first, last):
        factor = spins[i]
        for j in range(size):
            new[i * size + j] = (old[i * size + j] if old != NULL else 0) + factor * spins[j]
        new[i * size + i] = old[i * size + i] if old != NULL else 0


cdef inline void count_differences(const uint64_t* own, const words* panel, Py_ssize_t depth,
                                   uint64_t* out) noexcept nogil:
    """In how many patterns one neuron differs from each of 8 vectors of neurons."""
    cdef words counts[8]
    cdef Py_ssize_t w, v
    for v in range(8):
        counts[v] = same_words(0)
    for w in range(depth):
        for v in range(8):
            counts[v] += count_bits(panel[w * (64 // WORD_LANES) + v] ^ same_words(own[64 * w]))
    for v in range(8):
        (<words*>out)[v] = counts[v]


cdef void add_outers(const double* old, const uint64_t* panels, Py_ssize_t count, Py_ssize_t size,
                     Py_ssize_t first, Py_ssize_t last, double* new) noexcept nogil:
    """The same for `count` patterns at once, from `transpose`'s side-by-side panels.

    Two neurons' products sum to the count less twice the patterns in which they differ.
    """
    cdef Py_ssize_t depth = ceil_div(count, 64), band, top, bottom, i, j, k, panel
    cdef Py_ssize_t height = 1 if depth * size < 65536 else 16  # rows that share a cached panel
    cdef uint64_t differing[64]
    cdef double products[64]
    cdef double two_52 = 2.0 ** 52, offset = count
    for band in range(ceil_div(last - first, height)):
        top = first + band * height
        bottom = min(last, top + height)
        for panel in range(ceil_div(size, 64)):
            for i in range(top, bottom):
                for k in range(8 // WORD_LANES):
                    count_differences(panels + i // 64 * 64 * depth + i % 64,
                                      <const words*>(panels + panel * 64 * depth) + 8 * k, depth,
                                      differing + 8 * WORD_LANES * k)
                # Under this exponent a count reads as the float 2**52 + count. Only AVX-512
                # converts 64-bit lanes itself.
                for k in range(64):
                    differing[k] |= 0x4330000000000000ULL
                memcpy(products, differing, sizeof(products))
                j = i * size + 64 * panel
                for k in range(min(64, size - 64 * panel)):
                    new[j + k] = ((old[j + k] if old != NULL else 0)
                                  + (offset - 2 * (products[k] - two_52)))
        for i in range(top, bottom):
            new[i * size + i] = old[i * size + i] if old != NULL else 0


cdef inline void storkey_block(const Storkey* step, Py_ssize_t i, Py_ssize_t start,
                               const double* old, double* new, reals* own,
                               double* beyond) noexcept nogil:
    """16 weights of row i, from column `start` on; `beyond` is NULL on the diagonal."""
    cdef reals weight, keep = same_reals(1 + 2.0 / step.size)
    cdef Py_ssize_t v
    for v in range(16 // WORD_LANES):
        weight = (<const reals*>old)[v]
        if step.pattern != NULL:
            weight = zero_below(keep * weight + (
                same_reals(step.pattern[i]) * (<const reals*>(step.change + start))[v]
                + same_reals(step.change[i]) * (<const reals*>(step.pattern + start))[v]),
                step.dust)
            if beyond == NULL:
                weight = add_reals_where(
                    same_reals(0), ~(1ULL << i - start) >> v * WORD_LANES, weight)
            (<reals*>new)[v] = weight
        own[v] += weight * (<const reals*>(step.following + start))[v]
        if beyond != NULL:
            (<reals*>(beyond + start))[v] += weight * same_reals(step.following[i])


cdef void storkey_rows(const Storkey* shared, Py_ssize_t first, Py_ssize_t last, double* fields,
                       double* beyond) noexcept nogil:
    """Some rows of new = (1 + 2/N) old + outer(pattern, change) + its transpose, diagonal zero.

    A row starts at the multiple of 16 before its diagonal. Its share of the following pattern's
    fields goes to `fields` for its own neuron, and to `beyond` for those whose rows start later.
    """
    cdef Storkey step = shared[0]
    cdef Py_ssize_t i, block, v, at, size = step.size, whole = size & -16
    cdef reals own[16]
    cdef double rest[16]
    memset(beyond + first, 0, 8 * (round_up(size, 16) - first))
    for i in range(first, last):
        for v in range(16 // WORD_LANES):
            own[v] = same_reals(0)
        for block in range(i // 16, size // 16):
            at = i * size + 16 * block
            storkey_block(&step, i, 16 * block, step.old + at, step.new + at, own,
                          beyond if block > i // 16 else NULL)
        if whole < size:
            memset(rest, 0, sizeof(rest))
            memcpy(rest, step.old + i * size + whole, 8 * (size - whole))
            storkey_block(&step, i, whole, rest, rest, own, beyond if i < whole else NULL)
            if step.pattern != NULL:
                memcpy(step.new + i * size + whole, rest, 8 * (size - whole))
        memcpy(rest, own, sizeof(rest))
        fields[i] = sum_sixteen(rest)


cdef Py_ssize_t perceptron_correct(int16_t* weights, const int16_t* pattern, Py_ssize_t size,
                                   Py_ssize_t stride, int32_t margin,
                                   int16_t* wrong) noexcept nogil:
    """Add the pattern to the row and column of each neuron not stable by `margin`; count those.

    Rows, `pattern` and the scratch `wrong` are zero-padded to `stride`, a multiple of 32.
    """
    cdef Py_ssize_t i, j, errors = 0
    cdef int32_t field
    cdef int16_t limit = min(32000, INT32_MAX // size)  # keeps weights and fields in range
    cdef int16_t own_spin, own_wrong, weight
    cdef int16_t* row
    stride &= -32
    for i in range(size):
        row, field = weights + i * stride, 0
        for j in range(stride):
            field += row[j] * pattern[j]
        wrong[i] = pattern[i] * (field * pattern[i] <= margin)
        errors += wrong[i] != 0
    if errors:
        for i in range(size):
            row, own_spin, own_wrong = weights + i * stride, pattern[i], wrong[i]
            for j in range(stride):
                weight = row[j] + own_wrong * pattern[j] + own_spin * wrong[j]
                row[j] = max(<int16_t>-limit, min(limit, weight))
            row[i] = 0
    return errors
