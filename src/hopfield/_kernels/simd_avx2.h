/* The primitives of simd.h that AVX2 does better than simd_portable.h. */
#include <immintrin.h>

#define pair_products(a, b) ((ints)_mm256_madd_epi16((__m256i)(a), (__m256i)(b)))
#define true_lanes(mask) ((uint32_t)_mm256_movemask_ps((__m256)(mask)))
#define read_32_bits(p) ((uint32_t)_mm256_movemask_epi8( \
    _mm256_cmpgt_epi8(_mm256_loadu_si256((const __m256i *)(p)), _mm256_setzero_si256())))

#define count_bits count_bits
static inline words count_bits(words v) {
    const __m256i table = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4));
    __m256i low = _mm256_shuffle_epi8(table, (__m256i)(v & 0x0F0F0F0F0F0F0F0F));
    __m256i high = _mm256_shuffle_epi8(table, (__m256i)(v >> 4 & 0x0F0F0F0F0F0F0F0F));
    return (words)_mm256_sad_epu8(_mm256_add_epi8(low, high), _mm256_setzero_si256());
}

#define add_byte_products add_byte_products
static inline ints add_byte_products(ints sum, ints a, ints b) {
    __m256i x = (__m256i)a, y = (__m256i)b;
    ints even = pair_products(a & 0x00FF00FF, _mm256_srai_epi16(_mm256_slli_epi16(y, 8), 8));
    return sum + (even + pair_products(_mm256_srli_epi16(x, 8), _mm256_srai_epi16(y, 8)));
}
