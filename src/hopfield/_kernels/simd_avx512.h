/* The primitives of simd.h for AVX-512, with its population count, VNNI and VBMI2. */
#include <immintrin.h>

#undef widened /* which GCC would do in halves */
#define widened(p) ((reals)_mm512_cvtps_pd(_mm256_loadu_ps(p)))
#define add_floats_testing(sum, a, b, v) \
    add_floats_where(sum, _mm512_test_epi32_mask((__m512i)(a), (__m512i)(b)), v)
#define add_reals_testing(sum, a, b, v) \
    add_reals_where(sum, _mm512_test_epi64_mask((__m512i)(a), (__m512i)(b)), v)
#define lanes_below(a, b) ((uint32_t)_mm512_cmp_ps_mask((__m512)(a), (__m512)(b), _CMP_LT_OQ))
#define sum_floats(v) _mm512_reduce_add_ps((__m512)(v))
#define sum_reals(v) _mm512_reduce_add_pd((__m512d)(v))
#define logic(a, b, c, table) \
    ((words)_mm512_ternarylogic_epi64((__m512i)(a), (__m512i)(b), (__m512i)(c), table))
#define parity(a, b, c) logic(a, b, c, 0x96)
#define majority(a, b, c) logic(a, b, c, 0xE8)
#define carry_of(a, b, sum) logic(a, b, sum, 0xD4)
#define lanes_having(v, bits) \
    ((uint32_t)_mm512_test_epi32_mask((__m512i)(v), (__m512i)same_ints(bits)))
#define count_bits(v) ((words)_mm512_popcnt_epi64((__m512i)(v)))
static inline uint64_t sum_words(words v) { /* the intrinsic's additions are signed */
    __m256i half = _mm256_add_epi64(_mm512_castsi512_si256((__m512i)v),
                                    _mm512_extracti64x4_epi64((__m512i)v, 1));
    __m128i two = _mm_add_epi64(_mm256_castsi256_si128(half), _mm256_extracti128_si256(half, 1));
    return _mm_cvtsi128_si64(_mm_add_epi64(two, _mm_unpackhi_epi64(two, two)));
}
#define sum_ints(v) _mm512_reduce_add_epi32((__m512i)(v))
#define add_ints_where(sum, bits, v) \
    ((ints)_mm512_mask_add_epi32((__m512i)(sum), (__mmask16)(bits), (__m512i)(sum), (__m512i)(v)))
#define add_shorts_where(sum, bits, v) \
    ((shorts)_mm512_mask_add_epi16((__m512i)(sum), (__mmask32)(bits), (__m512i)(sum), (__m512i)(v)))
#define add_floats_where(sum, bits, v) \
    ((floats)_mm512_mask_add_ps((__m512)(sum), (__mmask16)(bits), (__m512)(sum), (__m512)(v)))
#define add_reals_where(sum, bits, v) \
    ((reals)_mm512_mask_add_pd((__m512d)(sum), (__mmask8)(bits), (__m512d)(sum), (__m512d)(v)))
#define add_byte_products(sum, a, b) \
    ((ints)_mm512_dpbusd_epi32((__m512i)(sum), (__m512i)(a), (__m512i)(b)))
#define pair_products(a, b) ((ints)_mm512_madd_epi16((__m512i)(a), (__m512i)(b)))
#define add_pair_products(sum, a, b) \
    ((ints)_mm512_dpwssd_epi32((__m512i)(sum), (__m512i)(a), (__m512i)(b)))
#define shorts_where(bits, v) ((shorts)_mm512_maskz_mov_epi16((__mmask32)(bits), (__m512i)(v)))
#define look_up(table, places) ((shorts)_mm512_permutexvar_epi16((__m512i)(places), (__m512i)(table)))
static inline int list_bits(uint32_t bits, uint16_t first, uint16_t *out) {
    const shorts places = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
                           16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31};
    *(shorts *)out = (shorts)_mm512_maskz_compress_epi16(bits, (__m512i)(places * 8 + first));
    return count_word(bits);
}
#define read_bits(p, n) \
    _mm512_cmpgt_epi8_mask(_mm512_maskz_loadu_epi8(_bzhi_u64(-1, n), p), _mm512_setzero_si512())
#define write_bits(bits, p, n) \
    _mm512_mask_storeu_epi8(p, _bzhi_u64(-1, n), _mm512_maskz_set1_epi8(bits, 1))
