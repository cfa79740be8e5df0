# Overlaps by xor and popcount: out[b, p] = N - 2 popcount(cue b xor pattern p).

cdef enum:
    TILE_WORDS = 64  # the longest rows that are turned on their side
    CUES_WORTH_A_TILE = 4


cdef inline void overlaps_along_rows(const BitRows* patterns, const BitRows* cues,
                                     int32_t* out) noexcept nogil:
    """The lanes hold one row's words, so each pair ends in a sum across the lanes."""
    cdef Py_ssize_t group, b, v, k, count = patterns.count, size = patterns.size
    cdef Py_ssize_t vectors = ceil_div(size, 64 * WORD_LANES)
    cdef const words* rows[4]
    cdef const words* cue
    cdef words differing[4]
    cdef uint64_t pairs[2]
    for group in range(ceil_div(count, 4)):
        for k in range(4):
            rows[k] = <words*>(patterns.bits + min(4 * group + k, count - 1) * patterns.stride)
        for b in range(cues.count):
            cue = <words*>(cues.bits + b * cues.stride)
            for k in range(4):
                differing[k] = same_words(0)
            for v in range(vectors):
                for k in range(4):
                    differing[k] = tally_bits(differing[k], rows[k][v] ^ cue[v])
            # Counts are below 2**31, so two share one sum across the lanes.
            for k in range(2):
                pairs[k] = sum_words(
                    tallied(differing[2 * k]) + (tallied(differing[2 * k + 1]) << 32))
            for k in range(4):
                if 4 * group + k < count:
                    out[b * count + 4 * group + k] = (
                        size - 2 * <int64_t><uint32_t>(pairs[k // 2] >> 32 * (k % 2)))


cdef inline void overlaps_across_rows(const BitRows* patterns, const BitRows* cues,
                                      int32_t* out) noexcept nogil:
    """The lanes hold one word of several patterns, from a tile that all the cues share.

    Even patterns are in one vector and odd ones in the next, so that their counts interleave.
    """
    cdef Py_ssize_t count = patterns.count, length = ceil_div(patterns.size, 64)
    cdef Py_ssize_t _tile, top = 0, group, height, b, k, w
    cdef uint64_t tile[TILE_WORDS][2][LINE_WORDS]
    cdef const uint64_t* rows[4]
    cdef const uint64_t* row
    cdef words even[4]
    cdef words odd[4]
    cdef words both, size = same_words(patterns.size * 0x100000001ULL), word
    cdef ints result[2]
    for _tile in range(ceil_div(count, 2 * WORD_LANES)):
        height = min(count - top, 2 * WORD_LANES)
        for k in range(2 * WORD_LANES):
            row = patterns.bits + min(top + k, count - 1) * patterns.stride
            for w in range(length):
                tile[w][k % 2][k // 2] = row[w]
        for group in range(ceil_div(cues.count, 4)):
            for k in range(4):
                rows[k] = cues.bits + min(4 * group + k, cues.count - 1) * cues.stride
                even[k], odd[k] = same_words(0), same_words(0)
            for w in range(length):
                for k in range(4):
                    word = same_words(rows[k][w])
                    even[k] = tally_bits(even[k], (<words*>tile[w][0])[0] ^ word)
                    odd[k] = tally_bits(odd[k], (<words*>tile[w][1])[0] ^ word)
            for k in range(4):
                b = min(4 * group + k, cues.count - 1)
                both = (tallied(even[k]) + (tallied(odd[k]) << 32)) << 1
                for w in range(2 * WORD_LANES // INT_LANES):
                    result[w] = (<ints*>&size)[w] - (<ints*>&both)[w]
                if height == 2 * WORD_LANES:  # a constant length is copied inline
                    memcpy(out + b * count + top, result, sizeof(words))
                else:
                    memcpy(out + b * count + top, result, 4 * height)
        top += height


cdef void overlaps(const BitRows* patterns, const BitRows* cues, int32_t* out) noexcept nogil:
    cdef Py_ssize_t b, p, count = patterns.count, size = patterns.size
    if cues.count >= CUES_WORTH_A_TILE and size <= 64 * TILE_WORDS and count >= 2 * WORD_LANES:
        overlaps_across_rows(patterns, cues, out)
    elif size > 64:
        overlaps_along_rows(patterns, cues, out)
    else:
        for b in range(cues.count):
            for p in range(count):
                out[b * count + p] = size - 2 * count_word(
                    patterns.bits[p * LINE_WORDS] ^ cues.bits[b * LINE_WORDS])


cdef Py_ssize_t differences(const int8_t* a, const int8_t* b, Py_ssize_t n) noexcept nogil:
    """The neurons in which two unpacked states differ."""
    cdef Py_ssize_t w, rest = n % 64, total = 0
    for w in range(n // 64):
        total += count_word(read_bits(a + 64 * w, 64) ^ read_bits(b + 64 * w, 64))
    return total + count_word(read_bits(a + n - rest, rest) ^ read_bits(b + n - rest, rest))


cdef int32_t largest(const int32_t* values, Py_ssize_t n) noexcept nogil:
    cdef int32_t most = -INT32_MAX
    cdef Py_ssize_t k
    for k in range(n):
        most = max(most, values[k])
    return most
