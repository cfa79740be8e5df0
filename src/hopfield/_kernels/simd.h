/* The few operations that Cython cannot spell. The algorithms are in the .pxi files.
 * simd.pxd says what each one does. */
#include <stdint.h>
#include <string.h>

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "hopfield reads its bit rows as little-endian words"
#endif

#if defined(__FAST_MATH__) || defined(_M_FP_FAST) || __FINITE_MATH_ONLY__
#error "hopfield's exact answers need IEEE arithmetic: build without fast-math"
#endif

#if defined(__AVX512VPOPCNTDQ__) && defined(__AVX512VBMI2__)
#define VECTOR_BYTES 64
#elif defined(__AVX2__)
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif
#ifdef __SSE2__
#include <immintrin.h>
#endif

#ifdef __GNUC__
/* The kernels' `cdef inline` helpers must be inlined for their state to stay in registers. */
#undef CYTHON_INLINE
#define CYTHON_INLINE __inline__ __attribute__((always_inline))
#define VECTOR __attribute__((vector_size(VECTOR_BYTES), aligned(2), may_alias))
#define count_word(x) __builtin_popcountll(x)
#define lowest_bit(x) __builtin_ctzll(x)
#define to_floats(v) __builtin_convertvector(v, floats)
typedef float half_floats __attribute__((vector_size(VECTOR_BYTES / 2), aligned(4), may_alias));
#define widened(p) __builtin_convertvector(*(const half_floats *)(p), reals)
#define keep_branch() __asm__ volatile("nop")
#define prefetch(p) __builtin_prefetch(p, 0, 2)
#else /* MSVC: vectors of one lane */
#include <intrin.h>
#define VECTOR
#define count_word(x) ((int)count_bits(x))
#define to_floats(v) ((float)(v))
#define widened(p) ((double)*(p))
#define keep_branch() ((void)0)
#define prefetch(p) ((void)0)
static inline int lowest_bit(uint64_t x) { unsigned long i; _BitScanForward64(&i, x); return i; }
#endif

typedef uint64_t words VECTOR;
typedef int32_t ints VECTOR;
typedef uint16_t shorts VECTOR; /* unsigned, so that they may wrap */
typedef uint32_t uints VECTOR;
typedef float floats VECTOR;
typedef double reals VECTOR;
enum { WORD_LANES = sizeof(words) / 8, INT_LANES = sizeof(ints) / 4, SHORT_LANES = sizeof(shorts) / 2 };

static inline words same_words(uint64_t x) { words zero = {0}; return zero + x; }
static inline ints same_ints(int32_t x) { ints zero = {0}; return zero + x; }
static inline shorts same_shorts(uint16_t x) { shorts zero = {0}; return zero + x; }
static inline floats same_floats(float x) { floats zero = {0}; return x - zero; }
static inline reals same_reals(double x) { reals zero = {0}; return x - zero; }

static inline int64_t sum_wide(ints v) {
    int64_t sum = 0;
    for (int i = 0; i < INT_LANES; i++) sum += ((int32_t *)&v)[i];
    return sum;
}
static inline ints float_bits(floats v) { return *(ints *)&v; }
static inline floats magnitudes(floats v) {
    ints bits = *(ints *)&v & INT32_MAX;
    return *(floats *)&bits;
}
/* A true comparison gives a lane -1, but a scalar 1. */
#define lanes_where(type, condition) (type)(WORD_LANES > 1 ? (condition) : -(condition))
static inline reals zero_below(reals v, double least) {
    words bits = *(words *)&v, size = bits & INT64_MAX;
    bits &= ~lanes_where(words, *(reals *)&size < same_reals(least));
    return *(reals *)&bits;
}
#define SUM_LANES(name, type, lane) \
    static inline double name(type v) { \
        lane x[sizeof v / sizeof(lane)]; \
        memcpy(x, &v, sizeof v); \
        for (int n = sizeof v / sizeof(lane) / 2; n; n /= 2) \
            for (int i = 0; i < n; i++) x[i] += x[i + n]; \
        return x[0]; \
    }

#if VECTOR_BYTES == 64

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
#define lanes_having(v, bits) ((uint32_t)_mm512_test_epi32_mask((__m512i)(v), (__m512i)same_ints(bits)))
#define count_bits(v) ((words)_mm512_popcnt_epi64((__m512i)(v)))
#define sum_words(v) ((uint64_t)_mm512_reduce_add_epi64((__m512i)(v)))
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

#else

SUM_LANES(sum_floats, floats, float)
SUM_LANES(sum_reals, reals, double)
#define parity(a, b, c) ((a) ^ ((b) ^ (c)))
#define carry_of(a, b, sum) (((a) & (b)) | (~(sum) & ((a) ^ (b))))
#define majority(a, b, c) (((b) & (c)) | ((a) & ((b) ^ (c))))

#if VECTOR_BYTES == 32
static inline words count_bits(words v) {
    const __m256i table = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4));
    __m256i low = _mm256_shuffle_epi8(table, (__m256i)(v & 0x0F0F0F0F0F0F0F0F));
    __m256i high = _mm256_shuffle_epi8(table, (__m256i)(v >> 4 & 0x0F0F0F0F0F0F0F0F));
    return (words)_mm256_sad_epu8(_mm256_add_epi8(low, high), _mm256_setzero_si256());
}
#define pair_products(a, b) ((ints)_mm256_madd_epi16((__m256i)(a), (__m256i)(b)))
#else
static inline words count_bits(words v) {
    v -= v >> 1 & 0x5555555555555555;
    v = (v & 0x3333333333333333) + (v >> 2 & 0x3333333333333333);
    v = (v + (v >> 4)) & 0x0F0F0F0F0F0F0F0F;
    v += v >> 8, v += v >> 16, v += v >> 32;
    return v & 0x7F;
}
static inline ints pair_products(shorts a, shorts b) {
#ifdef __SSE2__
    return (ints)_mm_madd_epi16((__m128i)a, (__m128i)b);
#else
    ints x = (ints)a, y = (ints)b;
    ints low = (((x & 0xFFFF) ^ 0x8000) - 0x8000) * (((y & 0xFFFF) ^ 0x8000) - 0x8000);
    return low + (x >> 16) * (y >> 16);
#endif
}
#endif

static inline ints add_byte_products(ints sum, ints a, ints b) {
#if VECTOR_BYTES == 32
    __m256i x = (__m256i)a, y = (__m256i)b;
    ints even = pair_products(a & 0x00FF00FF, _mm256_srai_epi16(_mm256_slli_epi16(y, 8), 8));
    return sum + (even + pair_products(_mm256_srli_epi16(x, 8), _mm256_srai_epi16(y, 8)));
#else
    for (int k = 0; k < 32; k += 8) sum += (a >> k & 255) * (((b >> k & 255) ^ 128) - 128);
    return sum;
#endif
}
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
static inline ints add_ints_where(ints sum, uint64_t bits, ints v) {
    static const int32_t lane_bit[] = {1, 2, 4, 8, 16, 32, 64, 128};
    ints bit = *(const ints *)lane_bit;
    return sum + (v & lanes_where(ints, (same_ints((int32_t)bits) & bit) == bit));
}
static inline shorts add_shorts_where(shorts sum, uint64_t bits, shorts v) {
    static const uint16_t lane_bit[] = {
        1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096, 8192, 16384, 32768};
    shorts bit = *(const shorts *)lane_bit;
    return sum + (v & lanes_where(shorts, (same_shorts((uint16_t)bits) & bit) == bit));
}
#define add_pair_products(sum, a, b) ((sum) + pair_products(a, b))
#define shorts_where(bits, v) add_shorts_where(same_shorts(0), bits, v)
static inline uint32_t true_lanes(ints mask) {
#if VECTOR_BYTES == 32
    return _mm256_movemask_ps((__m256)mask);
#elif defined(__SSE2__)
    return _mm_movemask_ps((__m128)mask);
#else
    static const int32_t lane_bit[] = {1, 2, 4, 8};
    return sum_ints(*(const ints *)lane_bit & mask);
#endif
}
#define lanes_below(a, b) true_lanes(lanes_where(ints, (a) < (b)))
#define lanes_having(v, bits) true_lanes(lanes_where(ints, ((v) & (int32_t)(bits)) != 0))
static inline floats add_floats_testing(floats sum, ints a, ints b, floats v) {
    ints kept = float_bits(v) & lanes_where(ints, (a & b) == b);
    return sum + *(floats *)&kept;
}
static inline reals add_reals_testing(reals sum, words a, words b, reals v) {
    words kept = *(words *)&v & lanes_where(words, (a & b) == b);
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
#if VECTOR_BYTES == 32
    for (; i + 32 <= n; i += 32)
        bits |= (uint64_t)(uint32_t)_mm256_movemask_epi8(
            _mm256_cmpgt_epi8(_mm256_loadu_si256((__m256i *)(p + i)), _mm256_setzero_si256())) << i;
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
    for (; i + 8 <= n; i += 8) {
        uint64_t x = (bits >> i & 255) * 0x0101010101010101 & 0x8040201008040201;
        x = (x + 0x7F7F7F7F7F7F7F7F) >> 7 & 0x0101010101010101;
        memcpy(p + i, &x, 8);
    }
    for (; i < n; i++) p[i] = bits >> i & 1;
}

#endif
