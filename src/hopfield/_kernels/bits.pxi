# Patterns as bits: packing, and the neuron-by-neuron layout.

cdef void pack(const int8_t* states, BitRows* rows) noexcept nogil:
    cdef Py_ssize_t i, w, size = rows.size, stride = rows.stride, full = size // 64
    cdef uint64_t* row = rows.bits
    for i in range(rows.count):
        for w in range(full // LINE_WORDS * LINE_WORDS // WORD_LANES, stride // WORD_LANES):
            (<words*>row)[w] = same_words(0)
        for w in range(full):
            row[w] = read_bits(states + 64 * w, 64)
        if size % 64:
            row[full] = read_bits(states + 64 * full, size % 64)
        row += stride
        states += size


cdef inline void unpack_row(const uint64_t* row, Py_ssize_t size, int8_t* states) noexcept nogil:
    cdef Py_ssize_t w, full = size // 64
    for w in range(full):
        write_bits(row[w], states + 64 * w, 64)
    if size % 64:
        write_bits(row[full], states + 64 * full, size % 64)


cdef void unpack(const BitRows* rows, int8_t* states) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(rows.count):
        unpack_row(rows.bits + i * rows.stride, rows.size, states + i * rows.size)


cdef inline void swap_corners(words* block, int width, uint64_t mask) noexcept nogil:
    cdef int square, k
    cdef words moved
    for square in range(32 // width):
        for k in range(2 * width * square, 2 * width * square + width):
            moved = ((block[k] >> width) ^ block[k + width]) & same_words(mask)
            block[k] ^= moved << width
            block[k + width] ^= moved


cdef inline void transpose_lanes(words* block) noexcept nogil:
    """Transpose the 64 x 64 bit matrix that each lane of 64 vectors holds."""
    swap_corners(block, 32, 0x00000000FFFFFFFFULL)
    swap_corners(block, 16, 0x0000FFFF0000FFFFULL)
    swap_corners(block, 8, 0x00FF00FF00FF00FFULL)
    swap_corners(block, 4, 0x0F0F0F0F0F0F0F0FULL)
    swap_corners(block, 2, 0x3333333333333333ULL)
    swap_corners(block, 1, 0x5555555555555555ULL)


cdef void transpose(const BitRows* patterns, Py_ssize_t first_line, Py_ssize_t last_line,
                    bint side_by_side, uint64_t* out) noexcept nogil:
    """Regroup the bits by neuron, 64 patterns to a word.

    `out` is (panel, neuron, word), or (panel, word, neuron) if `side_by_side`. A panel is 64
    neurons, and the last is padded.
    """
    cdef Py_ssize_t v, w, k, lane, depth = ceil_div(patterns.count, 64)
    cdef Py_ssize_t panels = ceil_div(patterns.size, 64), per_line = LINE_WORDS // WORD_LANES
    cdef Py_ssize_t word_step = 64 if side_by_side else 1
    cdef Py_ssize_t neuron_step = 1 if side_by_side else depth
    cdef words block[64]
    cdef uint64_t lanes[64 * LINE_WORDS]
    cdef uint64_t* panel
    for v in range(first_line * per_line, min(last_line * per_line, ceil_div(panels, WORD_LANES))):
        for w in range(depth):
            for k in range(64):
                block[k] = same_words(0)
                if 64 * w + k < patterns.count:
                    block[k] = (<words*>(patterns.bits + (64 * w + k) * patterns.stride))[v]
            transpose_lanes(block)
            memcpy(lanes, block, sizeof(block))
            for lane in range(min(<Py_ssize_t>WORD_LANES, panels - v * WORD_LANES)):
                panel = out + (v * WORD_LANES + lane) * 64 * depth + w * word_step
                for k in range(64):
                    panel[k * neuron_step] = lanes[k * WORD_LANES + lane]


cdef inline uint64_t lane_bits(const uint64_t* bits, size_t vector, size_t lanes) noexcept nogil:
    """The bits for one vector of so many lanes, lowest first, read as narrowly as possible."""
    cdef uint32_t piece = 0
    memcpy(&piece, <const char*>bits + vector * lanes // 8, (lanes + 7) // 8)
    return piece >> vector * lanes % 8 if lanes < 8 else piece


cdef inline shorts signed_by(const uint64_t* bits, size_t vector, int value) noexcept nogil:
    """`value` in the lanes whose bit is set, and -value in the others."""
    return add_shorts_where(
        same_shorts(-value), lane_bits(bits, vector, SHORT_LANES), same_shorts(2 * value))


cdef inline int64_t count_set(const uint64_t* bits, Py_ssize_t depth) noexcept nogil:
    cdef words counts = same_words(0)
    cdef Py_ssize_t w
    cdef int64_t rest = 0
    for w in range(depth // WORD_LANES):
        counts += count_bits((<const words*>bits)[w])
    for w in range(depth - depth % WORD_LANES, depth):
        rest += count_word(bits[w])
    return sum_words(counts) + rest


cdef inline Py_ssize_t count_firing(const int8_t* states, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t w, firing = 0
    for w in range(ceil_div(size, 64)):
        firing += count_word(read_bits(states + 64 * w, min(64, size - 64 * w)))
    return firing
