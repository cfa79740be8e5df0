from libc.stdint cimport int16_t, int32_t, int64_t, int8_t, uint16_t, uint32_t, uint64_t


cdef extern from "simd.h" nogil:
    # One register of each element type, with lane-wise operators. `reals` has WORD_LANES lanes,
    # and `floats` INT_LANES.
    ctypedef unsigned long long words
    ctypedef int ints
    ctypedef unsigned int uints
    ctypedef short shorts
    ctypedef float floats
    ctypedef double reals
    enum:
        WORD_LANES
        INT_LANES
        SHORT_LANES

    words same_words(uint64_t x)
    ints same_ints(int32_t x)
    shorts same_shorts(int16_t x)
    floats same_floats(float x)
    reals same_reals(double x)
    uint64_t sum_words(words v)
    int32_t sum_ints(ints v)
    int64_t sum_wide(ints v)
    # The order of these additions varies, so they are for estimates only.
    double sum_floats(floats v)
    double sum_reals(reals v)

    reals widened(const float* values)
    floats to_floats(ints v)
    ints float_bits(floats v)
    floats magnitudes(floats v)
    reals zero_below(reals v, double least_magnitude)

    words parity(words a, words b, words c)
    words majority(words a, words b, words c)
    words carry_of(words a, words b, words total)  # the same, where `total` is their parity
    words count_bits(words v)
    # A running count of up to 2**31 bits a lane, from zero, in a form that only `tallied` reads.
    words tally_bits(words so_far, words v)
    words tallied(words total)
    ints pair_products(shorts a, shorts b)  # two to a lane
    ints add_pair_products(ints total, shorts a, shorts b)
    ints add_byte_products(ints total, ints unsigned_bytes, ints signed_bytes)  # four to a lane

    shorts look_up(shorts table, shorts places)  # each modulo SHORT_LANES

    # Bit i stands for lane i.
    ints add_ints_where(ints total, uint64_t bits, ints v)
    shorts add_shorts_where(shorts total, uint64_t bits, shorts v)
    uint32_t lanes_below(floats a, floats b)
    uint32_t lanes_having(ints v, uint32_t any_of_these_bits)
    shorts shorts_where(uint64_t bits, shorts v)
    floats add_floats_where(floats total, uint64_t bits, floats v)
    reals add_reals_where(reals total, uint64_t bits, reals v)

    # In the lanes where `a` has the one bit that `b` has.
    floats add_floats_testing(floats total, ints a, ints b, floats v)
    reals add_reals_testing(reals total, words a, words b, reals v)

    # Bit i stands for byte i of n <= 64. Reads -1, 0 or 1; writes 0 or 1.
    uint64_t read_bits(const int8_t* states, int n)
    void write_bits(uint64_t bits, int8_t* states, int n)

    # Writes first + WORD_LANES * i for each set bit i, and returns how many. Needs room for 32.
    int list_bits(uint32_t bits, uint16_t first, uint16_t* out)

    int count_word(uint64_t x)
    int lowest_bit(uint64_t x)
    void keep_branch()  # does nothing, but the compiler keeps the branch that leads to it
    void prefetch(const void* address)
