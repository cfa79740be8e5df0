/* The primitives of simd.h in plain operators, for vectors of up to 32 bytes or of one lane.
 * Each #ifndef gives way to an instruction set's own form. */

#define parity(a, b, c) ((a) ^ ((b) ^ (c)))
#ifndef majority
#define majority(a, b, c) (((b) & (c)) | ((a) & ((b) ^ (c))))
#define carry_of(a, b, sum) (((a) & (b)) | (~(sum) & ((a) ^ (b))))
#endif

#ifndef count_bits
static inline words count_bits(words v) {
    v -= v >> 1 & 0x5555555555555555;
    v = (v & 0x3333333333333333) + (v >> 2 & 0x3333333333333333);
    v = (v + (v >> 4)) & 0x0F0F0F0F0F0F0F0F;
    v += v >> 8, v += v >> 16, v += v >> 32;
    return v & 0x7F;
}
#endif

/* Products */

#ifndef pair_products
static inline ints pair_products(shorts a, shorts b) {
    ints x = (ints)a, y = (ints)b;
    ints low = (((x & 0xFFFF) ^ 0x8000) - 0x8000) * (((y & 0xFFFF) ^ 0x8000) - 0x8000);
    return low + (x >> 16) * (y >> 16);
}
#endif
#define add_pair_products(sum, a, b) ((sum) + pair_products(a, b))

#ifndef add_byte_products
static inline ints add_byte_products(ints sum, ints a, ints b) {
    for (int k = 0; k < 32; k += 8) sum += (a >> k & 255) * (((b >> k & 255) ^ 128) - 128);
    return sum;
}
#endif

/* Sums across the lanes */

#ifndef sum_words
static inline uint64_t sum_words(words v) {
    uint64_t lanes[WORD_LANES], sum = 0;
    memcpy(lanes, &v, sizeof v);
    for (int i = 0; i < WORD_LANES; i++) sum += lanes[i];
    return sum;
}
static inline int32_t sum_ints(ints v) {
    int32_t sum = 0;
    for (int i = 0; i < INT_LANES; i++) sum += ((int32_t *)&v)[i];
    return sum;
}
#define SUM_LANES(name, type, lane) \
    static inline double name(type v) { \
        lane x[sizeof v / sizeof(lane)]; \
        memcpy(x, &v, sizeof v); \
        for (int n = sizeof v / sizeof(lane) / 2; n; n /= 2) \
            for (int i = 0; i < n; i++) x[i] += x[i + n]; \
        return x[0]; \
    }
SUM_LANES(sum_floats, floats, float)
SUM_LANES(sum_reals, reals, double)
#endif

/* From bits to lanes */

#ifndef lanes_with_bit
#define lanes_with_bit(type, v, bit) lanes_where(type, ((v) & (bit)) == (bit))
#endif
static inline ints add_ints_where(ints sum, uint64_t bits, ints v) {
    static const int32_t lane_bit[] = {1, 2, 4, 8, 16, 32, 64, 128};
    ints bit = *(const ints *)lane_bit;
    return sum + (v & lanes_with_bit(ints, same_ints((int32_t)bits), bit));
}
static inline shorts add_shorts_where(shorts sum, uint64_t bits, shorts v) {
    static const uint16_t lane_bit[] = {
        1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096, 8192, 16384, 32768};
    shorts bit = *(const shorts *)lane_bit;
    return sum + (v & lanes_with_bit(shorts, same_shorts((uint16_t)bits), bit));
}
#define shorts_where(bits, v) add_shorts_where(same_shorts(0), bits, v)
static inline floats add_floats_testing(floats sum, ints a, ints b, floats v) {
    ints kept = float_bits(v) & lanes_with_bit(ints, a, b);
    return sum + *(floats *)&kept;
}
static inline reals add_reals_testing(reals sum, words a, words b, reals v) {
    words kept = *(words *)&v & lanes_with_bit(words, a, b);
    return sum + *(reals *)&kept;
}
static inline floats add_floats_where(floats sum, uint64_t bits, floats v) {
    static const int32_t lane_bit[] = {1, 2, 4, 8, 16, 32, 64, 128};
    return add_floats_testing(sum, same_ints((int32_t)bits), *(const ints *)lane_bit, v);
}
static inline reals add_reals_where(reals sum, uint64_t bits, reals v) {
    static const uint64_t lane_bit[] = {1, 2, 4, 8};
    return add_reals_testing(sum, same_words(bits), *(const words *)lane_bit, v);
}

/* From lanes to bits */

#ifndef true_lanes
static inline uint32_t true_lanes(ints mask) {
    static const int32_t lane_bit[] = {1, 2, 4, 8};
    return sum_ints(*(const ints *)lane_bit & mask);
}
#endif
#define lanes_below(a, b) true_lanes(lanes_where(ints, (a) < (b)))
#define lanes_having(v, bits) true_lanes(lanes_where(ints, ((v) & (int32_t)(bits)) != 0))

/* Lists and bytes */

static inline shorts look_up(shorts table, shorts places) {
    uint16_t *lanes = (uint16_t *)&places;
    for (int i = 0; i < SHORT_LANES; i++) lanes[i] = ((uint16_t *)&table)[lanes[i] % SHORT_LANES];
    return places;
}
static inline int list_bits(uint32_t bits, uint16_t first, uint16_t *out) {
    /* Of each nibble's set bits, four to a word. */
    static const uint64_t places[] = {
        0, 0, 1, 0x10000, 2, 0x20000, 0x20001, 0x200010000,
        3, 0x30000, 0x30001, 0x300010000, 0x30002, 0x300020000, 0x300020001, 0x3000200010000};
    uint64_t start = first * 0x0001000100010001, four;
    int n = 0;
    for (int k = 0; k < 32 && bits; k += 4) {
        four = start + places[bits >> k & 15] * WORD_LANES;
        memcpy(out + n, &four, 8);
        n += 0x4332322132212110 >> 4 * (bits >> k & 15) & 15;
        start += 0x0004000400040004 * WORD_LANES;
    }
    return n;
}
static inline uint64_t read_bits(const int8_t *p, int n) {
    uint64_t bits = 0, x;
    int i = 0;
#ifdef read_32_bits
    for (; i + 32 <= n; i += 32) bits |= (uint64_t)read_32_bits(p + i) << i;
#endif
    for (; i + 8 <= n; i += 8) {
        memcpy(&x, p + i, 8);
        bits |= (x & ~(x >> 7) & 0x0101010101010101) * 0x0102040810204080 >> 56 << i;
    }
    for (; i < n; i++) bits |= (uint64_t)(p[i] > 0) << i;
    return bits;
}
static inline void write_bits(uint64_t bits, int8_t *p, int n) {
    int i = 0;
#ifdef write_32_bits
    for (; i + 32 <= n; i += 32) write_32_bits((uint32_t)(bits >> i), p + i);
#endif
    for (; i + 8 <= n; i += 8) {
        uint64_t x = (bits >> i & 255) * 0x0101010101010101 & 0x8040201008040201;
        x = (x + 0x7F7F7F7F7F7F7F7F) >> 7 & 0x0101010101010101;
        memcpy(p + i, &x, 8);
    }
    for (; i < n; i++) p[i] = bits >> i & 1;
}
