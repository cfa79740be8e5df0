/* The primitives of simd.h that 64-bit Arm's NEON does better than simd_portable.h. */
#include <arm_neon.h>

#undef widened /* which GCC would do a lane at a time */
#define widened(p) ((reals)vcvt_f64_f32(vld1_f32(p)))

#define sum_words(v) vaddvq_u64((uint64x2_t)(v))
#define sum_ints(v) vaddvq_s32((int32x4_t)(v))
#define sum_floats(v) ((double)vaddvq_f32((float32x4_t)(v)))
#define sum_reals(v) vaddvq_f64((float64x2_t)(v))

#define count_bits(v) ((words)vpaddlq_u32(vpaddlq_u16(vpaddlq_u8(vcntq_u8((uint8x16_t)(v))))))

/* Each widening of the bytes' counts is an instruction, so a tally stops at 32 bits. */
#define count_bytes(v) vcntq_u8((uint8x16_t)(v))
#ifdef __ARM_FEATURE_DOTPROD
#define tally_bits(sum, v) ((words)vdotq_u32((uint32x4_t)(sum), count_bytes(v), vdupq_n_u8(1)))
#else
#define tally_bits(sum, v) ((words)vpadalq_u16((uint32x4_t)(sum), vpaddlq_u8(count_bytes(v))))
#endif
#define tallied(sum) ((words)vpaddlq_u32((uint32x4_t)(sum)))

#define lanes_with_bit(type, v, bit) lanes_where(type, ((v) & (bit)) != 0)

/* Where two bits differ, the third decides. The compiler sees that `carry_of` undoes a parity, so
 * a full adder takes three instructions. */
#define majority majority
static inline words majority(words a, words b, words c) {
    uint64x2_t differ = (uint64x2_t)(b ^ c);
#ifdef __clang__
    __asm__("" : "+w"(differ)); /* or it would rewrite the select as two ands and an or */
#endif
    return (words)vbslq_u64(differ, (uint64x2_t)a, (uint64x2_t)b);
}
#define carry_of(a, b, sum) majority(parity(sum, a, b), a, b)

#define pair_products pair_products
static inline ints pair_products(shorts a, shorts b) {
    int16x8_t x = (int16x8_t)a, y = (int16x8_t)b;
    return (ints)vpaddq_s32(vmull_s16(vget_low_s16(x), vget_low_s16(y)), vmull_high_s16(x, y));
}

#define add_byte_products add_byte_products
static inline ints add_byte_products(ints sum, ints a, ints b) {
#ifdef __ARM_FEATURE_DOTPROD
    /* Both sides must be signed: a b = (a - 128) b - (-128) b. */
    int8x16_t shift = vdupq_n_s8(-128), x = (int8x16_t)a ^ shift, y = (int8x16_t)b;
    return (ints)vdotq_s32((int32x4_t)sum, x, y) - (ints)vdotq_s32(vdupq_n_s32(0), shift, y);
#else
    /* A product is at most 255 * 128 in size, which fits int16. */
    int16x8_t y = (int16x8_t)b;
    int16x8_t even = (int16x8_t)((shorts)a & 255) * vshrq_n_s16(vshlq_n_s16(y, 8), 8);
    int16x8_t odd = (int16x8_t)((shorts)a >> 8) * vshrq_n_s16(y, 8);
    return (ints)vpadalq_s16(vpadalq_s16((int32x4_t)sum, even), odd);
#endif
}

#define BIT_OF_EACH_BYTE vreinterpretq_u8_u64(vdupq_n_u64(0x8040201008040201))

#define read_32_bits read_32_bits
static inline uint32_t read_32_bits(const int8_t *p) {
    uint8x16_t bits = vpaddq_u8(vcgtzq_s8(vld1q_s8(p)) & BIT_OF_EACH_BYTE,
                                vcgtzq_s8(vld1q_s8(p + 16)) & BIT_OF_EACH_BYTE);
    bits = vpaddq_u8(bits, bits);
    return vgetq_lane_u32((uint32x4_t)vpaddq_u8(bits, bits), 0);
}

#define write_32_bits write_32_bits
static inline void write_32_bits(uint32_t bits, int8_t *p) {
    const uint8x16_t source = {0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1};
    for (uint8_t half = 0; half < 2; half++) {
        uint8x16_t bytes = vqtbl1q_u8((uint8x16_t)vdupq_n_u32(bits), source + vdupq_n_u8(2 * half));
        vst1q_u8((uint8_t *)p + 16 * half, vminq_u8(bytes & BIT_OF_EACH_BYTE, vdupq_n_u8(1)));
    }
}
