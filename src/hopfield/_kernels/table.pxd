# What every instruction set provides. Kernels trust their arguments and never take the GIL.
# A "state" is one int8 a neuron: 1 if it fires, else 0 or -1. "Spins" are states of -1 and 1.

from libc.stdint cimport int8_t, int16_t, int32_t, uint64_t

from hopfield._kernels.visits cimport KeptCoordinates, RealRows, Tracker, Visits


cdef enum:
    LINE_WORDS = 8  # a cache line, and the widest vector
    CUES_AT_ONCE = 16  # the most cues that `sum_rows` takes in one call
    UNSURE = 2  # what `decide` writes for a neuron too close to call

cdef enum:  # the values that `classify` met
    SAW_ZERO = 1
    SAW_MINUS = 2
    SAW_OTHER = 4

cdef struct BitRows:
    uint64_t* bits  # rows of whole cache lines, zero past the last neuron
    Py_ssize_t count
    Py_ssize_t size
    Py_ssize_t stride  # in words

cdef struct Step:  # a block of one synchronous step; each array has N entries a row
    const int8_t* cues
    Py_ssize_t count
    Py_ssize_t first  # the neurons to compute
    Py_ssize_t last
    const double* levels  # what each neuron's sum must exceed; NULL for zero
    int8_t* fired  # the result: either this...
    double* sums  # ...or s @ W

cdef struct Kernels:
    # values.pxi
    int classify(const void*, char, int, Py_ssize_t, int8_t*) noexcept nogil
    # bits.pxi
    void pack(const int8_t*, const BitRows*) noexcept nogil
    void unpack(const BitRows*, int8_t*) noexcept nogil
    void overlaps(const BitRows*, const BitRows*, int32_t*) noexcept nogil
    void transpose(const BitRows*, Py_ssize_t, Py_ssize_t, uint64_t*, bint) noexcept nogil
    # weighted_sum.pxi
    int weighted_sum(const BitRows*, const BitRows*, const int32_t*, int32_t,
                     const Step*) noexcept nogil
    # reals.pxi
    void survey(const double*, Py_ssize_t, Py_ssize_t, Py_ssize_t, double*, double*,
                double*) noexcept nogil
    void narrow_rows(const double*, Py_ssize_t, Py_ssize_t, const RealRows*) noexcept nogil
    void sum_rows(const RealRows*, const int8_t*, Py_ssize_t, Py_ssize_t, Py_ssize_t,
                  double*) noexcept nogil
    void add_row(const RealRows*, Py_ssize_t, double, double*) noexcept nogil
    double dot(const double*, const double*, Py_ssize_t) noexcept nogil
    double column_sum(const double*, Py_ssize_t, const int8_t*, Py_ssize_t) noexcept nogil
    void projected_sums(const KeptCoordinates*, const int8_t*, Py_ssize_t, Py_ssize_t,
                        double*) noexcept nogil
    Py_ssize_t decide(const double*, const double*, const double*, double, double, Py_ssize_t,
                      int8_t*) noexcept nogil
    # sweep.pxi
    void visit(Visits*, Tracker*) noexcept nogil
    # learning.pxi
    void add_outer(const double*, const int8_t*, int, Py_ssize_t, Py_ssize_t, Py_ssize_t,
                   double*) noexcept nogil
    void add_outers(const double*, const uint64_t*, Py_ssize_t, int, Py_ssize_t, Py_ssize_t,
                    Py_ssize_t, double*) noexcept nogil
    void storkey_rows(const double*, const double*, const double*, const double*, Py_ssize_t,
                      Py_ssize_t, Py_ssize_t, double*, double*) noexcept nogil
    Py_ssize_t perceptron_correct(int16_t*, const int16_t*, Py_ssize_t, Py_ssize_t, int32_t,
                                  int16_t*) noexcept nogil


cdef inline Py_ssize_t ceil_div(Py_ssize_t n, Py_ssize_t unit) noexcept nogil:
    return <size_t>(n + unit - 1) // <size_t>unit


cdef inline Py_ssize_t round_up(Py_ssize_t n, Py_ssize_t unit) noexcept nogil:
    return ceil_div(n, unit) * unit


cdef inline void* line_aligned(void* address) noexcept nogil:
    return <char*>address + (-<size_t>address & 63)
