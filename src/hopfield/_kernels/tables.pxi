# spins @ rows for many states, by the method of the Four Russians.
#
# The 16 signed sums of four rows are tabulated, so that a state takes one addition for the four.
# That is a quarter of a matrix product's operations, in an order that no CPU or batch changes.

cdef inline void tabulate(const weight* values, const RealRows* rows, Py_ssize_t top, Py_ssize_t n,
                          weight* table) noexcept nogil:
    """For four rows from `top` on. Any row or column past the end counts as zeros."""
    cdef Py_ssize_t width = STRIP_BYTES // sizeof(weight), k, j
    cdef weight x[4][STRIP_BYTES >> 1]
    cdef weight low[4]
    cdef weight high[4]
    for k in range(4):
        if n == width and top + k < rows.count:
            memcpy(x[k], values + (top + k) * rows.stride, STRIP_BYTES)
        else:
            memset(x[k], 0, STRIP_BYTES)
            if top + k < rows.count:
                memcpy(x[k], values + (top + k) * rows.stride, n * sizeof(weight))
        if top + k + 32 < rows.count:
            for j in range(STRIP_BYTES // 64):
                prefetch(<const char*>(values + (top + k + 32) * rows.stride) + 64 * j)
    if rows.binary:
        for j in range(width):
            low[0], low[1], low[2], low[3] = 0, x[0][j], x[1][j], x[1][j] + x[0][j]
            high[0], high[1], high[2], high[3] = 0, x[2][j], x[3][j], x[3][j] + x[2][j]
            for k in range(16):
                table[k * width + j] = low[k % 4] + high[k // 4]
        return
    for j in range(width):
        low[2], low[3] = x[1][j] - x[0][j], x[1][j] + x[0][j]
        high[2], high[3] = x[3][j] - x[2][j], x[3][j] + x[2][j]
        low[0], low[1], high[0], high[1] = -low[3], -low[2], -high[3], -high[2]
        for k in range(16):
            table[k * width + j] = low[k % 4] + high[k // 4]


cdef inline void sum_strip(const weight* values, const RealRows* rows, const BitRows* states,
                           Py_ssize_t n, weight* tables, running_sum* sums) noexcept nogil:
    cdef Py_ssize_t width = STRIP_BYTES // sizeof(weight), group, b, k
    cdef Py_ssize_t at[8]
    cdef uint32_t bits
    memset(sums, 0, sizeof(running_sum) * width * states.count)
    for group in range(ceil_div(rows.count, 32)):
        for k in range(8):
            tabulate(values, rows, 32 * group + 4 * k, n, tables + 16 * k * width)
        for b in range(states.count):
            bits = lane_bits(states.bits + b * states.stride, group, 32)
            for k in range(8):
                at[k] = (16 * k + (bits >> 4 * k & 15)) * width
            add_eight(tables, at, width, sums + b * width)


cdef void sum_by_tables(const RealRows* rows, const BitRows* states, Py_ssize_t first, Py_ssize_t n,
                        double* sums) noexcept nogil:
    """Write n columns from `first` on.

    They must fit in STRIP_BYTES, and each state's row in `sums` has room for a whole strip. For
    int16 rows, half as much again must follow as working space.
    """
    cdef uint64_t space[16 * STRIP_BYTES + 8]
    cdef Py_ssize_t length = states.count * STRIP_BYTES // 2, j
    cdef int32_t* whole
    if rows.width == 2:
        whole = <int32_t*>(sums + length)
        sum_strip(<const int16_t*>rows.values + first, rows, states, n,
                  <int16_t*>line_aligned(space), whole)
        for j in range(length):
            sums[j] = whole[j]
    elif rows.width == 4:
        sum_strip(<const float*>rows.values + first, rows, states, n,
                  <float*>line_aligned(space), sums)
    else:
        sum_strip(<const double*>rows.values + first, rows, states, n,
                  <double*>line_aligned(space), sums)
