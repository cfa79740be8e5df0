/* The few operations that Cython cannot spell. The algorithms are in the .pxi files.
 * simd.pxd says what each one does. Here are the types, and what all instruction sets share. */
#include <stdint.h>
#include <string.h>

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "hopfield reads its bit rows as little-endian words"
#endif

#if defined(__FAST_MATH__) || defined(_M_FP_FAST) || __FINITE_MATH_ONLY__
#error "hopfield's exact answers need IEEE arithmetic: build without fast-math"
#endif

/* MSVC has no vector types. Define ONE_LANE to try its branch with another compiler. */
#if defined(ONE_LANE) || !(defined(__GNUC__) || defined(__clang__))
#define VECTOR_BYTES 0
#elif defined(__AVX512VPOPCNTDQ__) && defined(__AVX512VBMI2__) && defined(__x86_64__)
#define VECTOR_BYTES 64
#elif defined(__AVX2__)
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif

#if VECTOR_BYTES
/* The kernels' `cdef inline` helpers must be inlined for their state to stay in registers. */
#undef CYTHON_INLINE
#define CYTHON_INLINE __inline__ __attribute__((always_inline, unused))
#define VECTOR __attribute__((vector_size(VECTOR_BYTES), aligned(2), may_alias))
#define count_word(x) __builtin_popcountll(x)
#define lowest_bit(x) __builtin_ctzll(x)
#define to_floats(v) __builtin_convertvector(v, floats)
typedef float half_floats __attribute__((vector_size(VECTOR_BYTES / 2), aligned(4), may_alias));
#define widened(p) __builtin_convertvector(*(const half_floats *)(p), reals)
#define keep_branch() __asm__ volatile("nop")
#define prefetch(p) __builtin_prefetch(p, 0, 2)
#else
#define VECTOR
#define count_word(x) ((int)count_bits(x))
#define to_floats(v) ((float)(v))
#define widened(p) ((double)*(p))
#define keep_branch() ((void)0)
#define prefetch(p) ((void)0)
#ifdef _WIN64
#include <intrin.h>
static inline int lowest_bit(uint64_t x) { unsigned long i; _BitScanForward64(&i, x); return i; }
#else
#define lowest_bit(x) count_word(~(x) & ((x) - 1))
#endif
#endif

typedef uint64_t words VECTOR;
typedef int32_t ints VECTOR;
typedef uint16_t shorts VECTOR; /* unsigned, so that they may wrap */
typedef uint32_t uints VECTOR;
typedef float floats VECTOR;
typedef double reals VECTOR;
enum {
    WORD_LANES = sizeof(words) / 8,
    INT_LANES = sizeof(ints) / 4,
    SHORT_LANES = sizeof(shorts) / 2
};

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

/* AVX-512 has its own form of everything else. The others define, as macros, only the forms that
 * beat the portable ones. */
#if VECTOR_BYTES == 64
#include "simd_avx512.h"
#else
#if VECTOR_BYTES == 32
#include "simd_avx2.h"
#elif VECTOR_BYTES && defined(__aarch64__)
#include "simd_neon.h"
#elif VECTOR_BYTES && defined(__SSE2__)
#include <emmintrin.h>
#define pair_products(a, b) ((ints)_mm_madd_epi16((__m128i)(a), (__m128i)(b)))
#define true_lanes(mask) ((uint32_t)_mm_movemask_ps((__m128)(mask)))
#endif
#include "simd_portable.h"
#endif

#ifndef tally_bits
#define tally_bits(so_far, v) ((so_far) + count_bits(v))
#define tallied(total) (total)
#endif
