# What every instruction set provides. Kernels trust their arguments and never take the GIL.
# A "state" is one int8 a neuron: 1 if it fires, else 0 or -1. "Spins" are states of -1 and 1.
# A kernel writes only through arguments that are not const. `first` and `last` bound a half-open
# range of neurons. Each kernel is described where it is defined.

from libc.stdint cimport int16_t, int32_t, int64_t, int8_t, uint16_t, uint32_t, uint64_t, uint8_t

from hopfield._kernels.continuous cimport ByteCue, Quantised, Reference
from hopfield._kernels.definition cimport Definition, FadingList, Reading, Sum
from hopfield._kernels.firing cimport TURN_OFF, Firing, by_sign
from hopfield._kernels.lanes cimport Columns, LaneState, SparseSums
from hopfield._kernels.visits cimport RealRows, Tracking, Visits


cdef enum:
    LINE_WORDS = 8  # a cache line, and the widest vector
    CUES_AT_ONCE = 16  # the most cues that `sum_rows` takes in one call
    STRIP_BYTES = 256  # of a row in `sum_by_tables`; eight tables of them fill the first cache
    ROWS_A_CODE = 15  # see look_ups.pxi
    CODE_TILE = 128  # neurons
    SKETCH_BLOCK = 256  # neurons, to which a sketch's rows and sums are padded
    VALUE_SLACK = 16  # the roundings that a field may be off by, column sums included
    UNSURE = 2  # what `decide` writes for a neuron too close to call

cdef enum:  # the values that `classify` met
    SAW_ZERO = 1
    SAW_ONE = 2
    SAW_MINUS = 4
    SAW_255 = 8
    SAW_OTHER = 16

cdef struct BitRows:
    uint64_t* bits  # rows of whole cache lines, zero past the last neuron
    Py_ssize_t count
    Py_ssize_t size
    Py_ssize_t stride  # in words

cdef struct Step:  # a block of one synchronous step; each array has N entries a row
    const int8_t* cues
    Py_ssize_t count
    Py_ssize_t batch  # the cues of the whole step, however it is cut into blocks
    Py_ssize_t first  # the neurons to compute
    Py_ssize_t last
    Firing firing
    int8_t* fired  # the result: either this...
    double* sums  # ...or s @ W
    bint interruptible  # its caller can take a signal handler's exception

cdef struct Rounded:  # what comes with one cue's rounded weights
    int32_t cue_weight
    int64_t doubt  # a sum this close to zero decides nothing

cdef struct Moments:
    double total, mass, peak, norm  # of the values, their magnitudes and their squares
    bint whole

cdef struct Projector:  # W = basis @ basis.T - diag(removed), and one state's s @ basis
    const RealRows* basis
    const double* removed
    double* coordinates  # padded with zeros to 32

cdef struct Weighing:  # what comes with the patterns' weights: see interaction.pxd
    double base
    double total  # of the weights
    double error  # of the base, and of any sum of the weights...
    double relative  # ...plus this share of each

cdef struct Squares:  # one state's overlaps: see cubic.pyx
    const uint64_t* by_neuron  # `depth` words a neuron, and one spare at the end
    Py_ssize_t depth, count, size
    int16_t* overlaps  # padded with zeros to 128
    int64_t total, squares  # their sum, and that of their squares
    double scale  # 1 / (3 N**2)

cdef struct Storkey:  # one pattern's pass over the weights; vectors are zero-padded to 16
    Py_ssize_t size
    const double* old
    double* new  # may be `old`
    const double* pattern  # NULL to change nothing
    const double* change
    const double* following
    double dust  # a smaller weight becomes zero

cdef struct Kernels:
    # values.pxi
    int classify(const void* values, char kind, int width, Py_ssize_t n,
                 int8_t* states) noexcept nogil
    void write_spins(const int8_t* states, Py_ssize_t n, int off, double* spins) noexcept nogil
    void subtract_own(const double* own, const int8_t* states, Py_ssize_t n,
                      double* sums) noexcept nogil
    # bits.pxi
    void pack(const int8_t* states, BitRows* rows) noexcept nogil
    void unpack(const BitRows* rows, int8_t* states) noexcept nogil
    void transpose(const BitRows* patterns, Py_ssize_t first_line, Py_ssize_t last_line,
                   bint side_by_side, uint64_t* out) noexcept nogil
    int64_t count_set(const uint64_t* bits, Py_ssize_t depth) noexcept nogil
    Py_ssize_t count_firing(const int8_t* states, Py_ssize_t size) noexcept nogil
    # overlaps.pxi
    void overlaps(const BitRows* patterns, const BitRows* cues, int32_t* out) noexcept nogil
    Py_ssize_t differences(const int8_t* a, const int8_t* b, Py_ssize_t n) noexcept nogil
    int32_t largest(const int32_t* values, Py_ssize_t n) noexcept nogil
    # weighted_sum.pxi
    int weighted_sum(const BitRows* rows, const BitRows* cues, const int32_t* weights,
                     int32_t cue_weight, const Rounded* rounded, const Step* step) noexcept nogil
    # look_ups.pxi
    void write_codes(const BitRows* rows, uint16_t* codes) noexcept nogil
    int sum_by_look_ups(const BitRows* rows, const uint16_t* codes, const BitRows* cues,
                        const int32_t* weights, int32_t cue_weight, const Rounded* rounded,
                        const Step* step) noexcept nogil
    # weights.pxi
    void write_strengths(FadingList strengths, double gain, Py_ssize_t n,
                         double* out) noexcept nogil
    double peak(const double* values, Py_ssize_t n) noexcept nogil
    Moments moments(const double* values, Py_ssize_t n) noexcept nogil
    void scale(const double* values, double factor, Py_ssize_t n, double* out) noexcept nogil
    void weigh(const double* strengths, const int32_t* overlaps, double offset, Py_ssize_t n,
               double* weights) noexcept nogil
    double sum_where_on(const double* weights, const BitRows* rows,
                        Py_ssize_t neuron) noexcept nogil
    void signed_sums(const double* weights, const BitRows* rows, Py_ssize_t first, Py_ssize_t last,
                     double* sums) noexcept nogil
    double round_off(double* values, Py_ssize_t n, double unit, int32_t* whole) noexcept nogil
    void add_flipped_rows(const uint8_t* rows, Py_ssize_t size, const int8_t* spins,
                          int8_t* counted, double unit, double* sums) noexcept nogil
    # decide.pxi
    Py_ssize_t decide(const Step* step, Py_ssize_t row_start, Py_ssize_t first, Py_ssize_t last,
                      const double* sums, const double* rounding, double slack) noexcept nogil
    Py_ssize_t sums_to_fields(const Firing* firing, double gain, const double* bias,
                              const double* rounding, Py_ssize_t size, double* sums) noexcept nogil
    # definition.pxi
    Sum defined_sum(const Definition* weights, Reading* reading, Py_ssize_t j) noexcept nogil
    double defined_excess(Firing firing, Reading* reading, Py_ssize_t j) noexcept nogil
    # reals.pxi
    void survey(const double* weights, Py_ssize_t size, Py_ssize_t first, Py_ssize_t last,
                double* totals, double* mass, double* peak) noexcept nogil
    void narrow_rows(const double* weights, Py_ssize_t first, Py_ssize_t last,
                     RealRows* copy) noexcept nogil
    void sum_rows(const RealRows* rows, const int8_t* states, Py_ssize_t count, Py_ssize_t first,
                  Py_ssize_t last, double* sums) noexcept nogil
    void add_row(const RealRows* rows, Py_ssize_t row, double factor, double* sums) noexcept nogil
    double total(const double* values, Py_ssize_t n) noexcept nogil
    double dot(const double* a, const double* b, Py_ssize_t n) noexcept nogil
    double column_sum(void* rows, const int8_t* states, Py_ssize_t column) noexcept nogil
    void snap_rows(double* rows, Py_ssize_t count, Py_ssize_t length, double rounder,
                   double* totals, double* squares) noexcept nogil
    double projected_sum(void* projector, const int8_t* states, Py_ssize_t neuron) noexcept nogil
    void project_flip(void* projector, Py_ssize_t neuron, int spin) noexcept nogil
    void projected_sums(const Projector* projector, const int8_t* states, Py_ssize_t first,
                        Py_ssize_t last, double* sums) noexcept nogil
    # tables.pxi
    void sum_by_tables(const RealRows* rows, const BitRows* states, Py_ssize_t first, Py_ssize_t n,
                       double* sums) noexcept nogil
    # nonlinear.pxi
    int32_t smallest(const int32_t* values, Py_ssize_t n) noexcept nogil
    Py_ssize_t pick_outside(const int32_t* values, Py_ssize_t n, int32_t low, int32_t high,
                            uint32_t* indices) noexcept nogil
    void count_disagreements(const BitRows* patterns, const uint32_t* indices, Py_ssize_t count,
                             const uint64_t* cue, uint64_t* planes) noexcept nogil
    void shift_overlaps(const uint64_t* bits, int spin, Py_ssize_t n,
                        int32_t* overlaps) noexcept nogil
    Weighing weigh_powers(const int32_t* overlaps, Py_ssize_t n, int degree, bint rectified,
                          float unit, float* weights) noexcept nogil
    double sum_floats_where(const float* values, const uint64_t* bits, Py_ssize_t n) noexcept nogil
    double sum_reals_unlike(const double* values, const uint64_t* bits, int spin,
                            Py_ssize_t n) noexcept nogil
    double cubic_sum(void* squares, const int8_t* spins, Py_ssize_t neuron) noexcept nogil
    void cubic_flip(void* squares, Py_ssize_t neuron, int spin) noexcept nogil
    # continuous.pxi
    Quantised quantise(const double* values, Py_ssize_t n, double scale,
                       int32_t* whole) noexcept nogil
    void bound_similarities(const uint8_t* block, Py_ssize_t size, const ByteCue* cues,
                            Py_ssize_t count, uint8_t* squares, Py_ssize_t stride,
                            float* bounds) noexcept nogil
    Py_ssize_t next_at_least(const float* values, Py_ssize_t start, Py_ssize_t stop,
                             float least) noexcept nogil
    void similarity_gains(const Reference* reference, const void** patterns, int count,
                          double* gains) noexcept nogil
    void add_differences(const Reference* reference, const void** patterns, const double* weights,
                         int count, double* sums) noexcept nogil
    # sweep.pxi
    void visit(Visits* visits, Tracking* tracking) noexcept nogil
    # sparse.pxi
    double sparse_sum(void* sums, const int8_t* states, Py_ssize_t neuron) noexcept nogil
    void sparse_flip(void* sums, Py_ssize_t neuron, int spin) noexcept nogil
    void sparse_sums(const Columns* columns, const int8_t* states, Py_ssize_t first,
                     Py_ssize_t last, double* sums) noexcept nogil
    void spread_rarer(SparseSums* state, const int8_t* states, int32_t* space) noexcept nogil
    void count_unlike(const uint64_t* own, const uint64_t* others, const int32_t* sources,
                      Py_ssize_t n, Py_ssize_t depth, double* out) noexcept nogil
    # lane_sums.pxi and lanes.pxi
    int vector_lanes  # of int32; with just one, these kernels are not to be used
    void states_to_words(const int8_t* states, int width, Py_ssize_t size,
                         uint32_t* out) noexcept nogil
    void words_to_states(const uint32_t* source, int width, Py_ssize_t size,
                         int8_t* states) noexcept nogil
    void visit_lanes(LaneState* state, const int32_t* order) noexcept nogil
    void write_lane_sums(const LaneState* state, double* out) noexcept nogil
    void measure_lanes(LaneState* state) noexcept nogil
    # learning.pxi
    void add_outer(const double* old, const int8_t* spins, Py_ssize_t size, Py_ssize_t first,
                   Py_ssize_t last, double* new) noexcept nogil
    void add_outers(const double* old, const uint64_t* panels, Py_ssize_t count, Py_ssize_t size,
                    Py_ssize_t first, Py_ssize_t last, double* new) noexcept nogil
    void storkey_rows(const Storkey* step, Py_ssize_t first, Py_ssize_t last, double* fields,
                      double* beyond) noexcept nogil
    Py_ssize_t perceptron_correct(int16_t* weights, const int16_t* pattern, Py_ssize_t size,
                                  Py_ssize_t stride, int32_t margin, int16_t* wrong) noexcept nogil


cdef inline Step sums_of(const int8_t* state, Py_ssize_t size, double* sums) noexcept nogil:
    """The step that writes all of one state's sums."""
    return Step(state, 1, 1, 0, size, by_sign(TURN_OFF), NULL, sums, False)


cdef inline Py_ssize_t ceil_div(Py_ssize_t n, Py_ssize_t unit) noexcept nogil:
    return <size_t>(n + unit - 1) // <size_t>unit


cdef inline Py_ssize_t round_up(Py_ssize_t n, Py_ssize_t unit) noexcept nogil:
    return ceil_div(n, unit) * unit


cdef inline void* line_aligned(void* address) noexcept nogil:
    return <char*>address + (-<size_t>address & 63)
