/* Whether this compiler and target get the AVX2 and AVX-512 kernels, and whether the CPU runs them.
 * setup.py compiles this file to learn the first. */

/* GCC for Windows does not align its stack for these registers. */
#if defined(__x86_64__) && (defined(__clang__) || (defined(__GNUC__) && !defined(_WIN32)))
#define X86_VARIANTS 1

/* __builtin_cpu_supports would need a runtime library that clang-cl's builds do not link. */
typedef struct { unsigned a, b, c, d; } cpu_leaf;

static inline cpu_leaf read_leaf(unsigned number) {
    cpu_leaf r;
    __asm__("cpuid" : "=a"(r.a), "=b"(r.b), "=c"(r.c), "=d"(r.d) : "a"(number), "c"(0));
    return r;
}

/* The registers that the operating system saves. Faults on a CPU without OSXSAVE. */
static inline unsigned saved_registers(void) {
    unsigned low, high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return low;
}

static inline int has_all(unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; }

static inline int runs_avx2(void) {
    const unsigned popcnt = 1u << 23, osxsave = 1u << 27, avx = 1u << 28;
    const unsigned bmi = 1u << 3, avx2 = 1u << 5, bmi2 = 1u << 8, xmm_and_ymm = 0x06;
    return read_leaf(0).a >= 7 && has_all(read_leaf(1).c, popcnt | osxsave | avx)
           && has_all(read_leaf(7).b, bmi | avx2 | bmi2) && has_all(saved_registers(), xmm_and_ymm);
}

static inline int runs_avx512(void) {
    const unsigned f = 1u << 16, dq = 1u << 17, bw = 1u << 30, vl = 1u << 31;
    const unsigned vbmi2 = 1u << 6, vnni = 1u << 11, vpopcntdq = 1u << 14, masks_and_zmm = 0xE0;
    return runs_avx2() && has_all(read_leaf(7).b, f | dq | bw | vl)
           && has_all(read_leaf(7).c, vbmi2 | vnni | vpopcntdq)
           && has_all(saved_registers(), masks_and_zmm);
}

#else
#define X86_VARIANTS 0
#define runs_avx2() 0
#define runs_avx512() 0
#endif
