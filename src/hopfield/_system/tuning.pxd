# Costs and sizes, which affect speed and never an answer. _tuning.pyx has those that Python uses.
#
# A function named *_ns estimates nanoseconds on one core. The estimates were fitted on Zen 4 and
# Zen 5 with AVX-512. They choose between methods and size the pieces that threads take, so being
# off by a factor of two costs little.

cimport cython


@cython.final
cdef class Limits:
    cdef public double brief  # ns that are not worth releasing the GIL for
    cdef public double worth_a_thread  # ns
    cdef public double lanes_handicap  # the factor on their estimated time
    cdef public double patience  # the share of its cost that a sketch must have missed saving
    cdef public double time_slice  # ns between looks at Ctrl-C


@cython.final
cdef class Paths:  # the fast paths, which `python -m bench ablation` and tests switch off in turn
    cdef public bint codes, passing_matrix, two_passes, sketch, repeats, rounded_signs, direct_sums
    cdef public bint kept_matrix, waiting, sparse_copy, narrow_copy, tables, gram, cubic
    cdef public bint outputs, spreading, packed_lanes, sparse_lanes, dense_lanes, whole_steps
    cdef public bint int16_sums, int16_overlaps, int32_fields, float32_lanes, kept_sums, shortlist
    cdef public bint strong_terms, screen, products


cdef Limits limits
cdef Paths paths

cpdef enum:
    VALUES_AT_ONCE = 4194304  # of a large input, so that temporaries stay small
    VALUES_IN_CACHE = 262144  # of float64
    MULTIPLIES_AT_ONCE = 2147483647  # in one BLAS call, which Ctrl-C cannot end
    PATTERNS_AT_ONCE = 256  # unpacked to float64 by the rules that need that
    CUES_IN_A_PRODUCT = 512  # of a continuous memory
    CUES_TO_PROBE = 2  # for whether most of its patterns carry weight

cdef enum:
    WATCH_NS = 50000  # that a thread stays awake for, since waking it takes as long
    HANDOVER_NS = 1500  # until a thread that has just signalled has let go of the GIL
    HOLD_NS = 2000000  # that a series of brief steps may keep the GIL for
    OVERLAPS_AT_ONCE = 8192  # so many stay in the first cache
    # Dense storage
    LARGEST_NARROWED = 20000  # neurons; above this the narrow copy would take too much memory
    COLUMNS_AT_ONCE = 2048
    CUES_WORTH_TABLES = 20
    CUES_ON_TABLES = 256  # that share one set
    MOST_WAITING_TERMS = 128  # beside a matrix, before they are added to it
    READS_WORTH_A_STORAGE = 5  # of some weights, against a rough estimate for each
    FEW_TERMS = 128  # which take about as long to add up afresh as one takes to add
    LEAST_SPARSENESS = 10  # weights for each that is not zero, if a matrix is to be read sparsely
    # Packed storage
    LARGEST_PASSING_MATRIX = 1024  # neurons of a matrix that is built for one batch
    CUES_WORTH_CODES = 4
    # Low-rank storage
    LARGEST_GRAM = 1024  # patterns; a larger eigh would hold Ctrl-C up
    # Sparse storage
    MOST_NARROWED_CONNECTIONS = 33554432  # above this the lanes' copy would take too much memory
    STEPS_WORTH_OUTPUTS = 8
    # Sweeps
    CUES_WORTH_STEPS = 8  # in a synchronous recall, against following each cue's flips
    STORED_ORDERS = 1048576  # visits whose random order a batch's cues share from memory
    FLIPS_WORTH_INT32 = 8  # in a segment, for whole dense sums


cdef inline bint time_to_buy(double* paid, double rent, double price) noexcept nogil:
    """Whether to build a working copy, or refresh one: once doing without has cost as much.

    That is never worse than twice the best choice in hindsight. The count then starts again, which
    also keeps other threads from buying the same.
    """
    paid[0] += rent
    if paid[0] < price:
        return False
    paid[0] = 0
    return True


# Passes over arrays

cdef inline double check_ns(double nbytes) noexcept nogil:
    """To check a user's values and turn them into states."""
    return 0.04 * nbytes


cdef inline double convert_ns(double values) noexcept nogil:
    """For NumPy to gather, swap or convert values that no kernel reads as they are."""
    return 2 * values


cdef inline double bytewise_ns(double values) noexcept nogil:
    """To pack, unpack or respell states."""
    return 0.1 * values


cdef inline double stream_ns(double values) noexcept nogil:
    """One pass over float64 values."""
    return 0.4 * values


cdef inline double fresh_ns(double values) noexcept nogil:
    """One pass that writes float64 values to pages that the system has yet to map."""
    return 2 * values


cdef inline double transpose_ns(double words) noexcept nogil:
    return 4 * words


# Patterns as bits

cdef inline double overlaps_ns(double size, double count) noexcept nogil:
    """One state's overlaps."""
    return 0.05 * size + count * (1 + size / 640)


cdef inline double outer_products_ns(double size, double count) noexcept nogil:
    return size * size * (1.1 + count / 640)


cdef inline double spin_products_ns(double values, double count) noexcept nogil:
    return values * (1 + count / 100)


cdef inline double packed_step_ns(double size, double count) noexcept nogil:
    return 15 + 0.1 * size + count * (min(8, 2 + size / 32) + size / 200)


cdef inline double coded_step_ns(double size, double count) noexcept nogil:
    return 25 + 0.05 * size + count * (1 + size / 550)


cdef inline bint codes_pay(double size, double count, int vector_lanes) noexcept nogil:
    """For look_ups.pxi, whose lanes hold an overlap as int16. The codes take at most 36 MB."""
    return vector_lanes == 16 and 64 < size < 30000 and 8 <= count <= min(16000, 2.0 ** 28 / size)


cdef inline double packed_visit_ns(double size, double count) noexcept nogil:
    return 3 + count / 32 + (50 if size > 50000 else 0)  # a cache miss for a large network


cdef inline bint planes_beat_int16(double count, double size, double vector_words,
                                   bint compared_as_bits) noexcept nogil:
    """Which way weighted_sum.pxi adds up `count` rows. The terms are in cycles."""
    cdef double reading = 0 if compared_as_bits else 7 * size
    return count * size / 2 > vector_words * (1500 + 14 * count) + size * (4 + count / 14) + reading


cdef inline bint two_passes_pay(double size, double count, double cues,
                                double thread_ns) noexcept nogil:
    """Whether to share out each cue's step. The work that goes by pattern is then done twice."""
    return size * (0.1 + count / 200) > (2 if cues == 1 else 16) * thread_ns + 8 * count


cdef inline bint passing_matrix_pays(double size, double step_ns, double cues) noexcept nogil:
    """Whether a batch is quicker through a small matrix, built for it alone."""
    cdef double saved = step_ns - (75 + size * (0.5 + 0.006 * size))
    return size <= LARGEST_PASSING_MATRIX and saved * cues > 20e3 + 3 * size * size


cdef inline bint packed_refresh_pays(double size, double count, double misses, double flips,
                                     double price) noexcept nogil:
    """Estimates last for 0.75 N / P flips, or (N / P)**2 / 32 where flips cancel.

    They are worth making if, at the latest rate, that is a few times their price in misses.
    """
    cdef double lasting_flips = size / (count + 1) * max(0.75, size / (32 * count + 1))
    return lasting_flips * misses > 3 * price * (flips + 0.5)


cdef inline bint direct_sums_pay(double count) noexcept nogil:
    """Whether precise sums add rows with their float64 weights, and not with rounded ones."""
    return count <= 64


cdef inline bint repeats_pay(double repeated, double count) noexcept nogil:
    """Whether to sweep on so many plain patterns, in place of `count` with strengths."""
    return repeated <= 3 * count + 64


cdef inline double terms_ns(double size, double count) noexcept nogil:
    """Their share of one defining sum, for a new state."""
    return 2 * overlaps_ns(size, count) + 4 * count


cdef inline double weighted_visit_ns(double count) noexcept nogil:
    return 10 + count / 16


cdef inline bint sketch_fits(double size, double count) noexcept nogil:
    """Its N**2 bytes are at most 268 MB, and 256 times the patterns'."""
    return size <= min(16384, 32 * count)


cdef inline double sketch_row_ns(double size, double step_ns) noexcept nogil:
    """To draw one."""
    return size + step_ns / 8


cdef inline double catch_up_ns(double size, double flips) noexcept nogil:
    """To add a sketch's rows to the sums."""
    return 50 + size * (2 + flips) / 25


cdef inline double sketch_saving_ns(double size, double exact_ns, double flip_rate,
                                    bint follows_each_flip) noexcept nogil:
    """On one visit."""
    return exact_ns - 5 - (flip_rate * catch_up_ns(size, 1) if follows_each_flip
                           else catch_up_ns(size, 256 * flip_rate) / 256)


cdef inline double level_sums_ns(double size, double count) noexcept nogil:
    """One state's step under a nonlinear rule, if all patterns matter."""
    return 300 + size + count * (4 + size / 200)


cdef inline double tally_ns(double count) noexcept nogil:
    """One neuron's exact sum, from its bit in each pattern."""
    return 100 + 2 * count


cdef inline Py_ssize_t cues_for_levels(Py_ssize_t count) noexcept nogil:
    """Whose overlaps are taken together: enough to share the reading, few enough for the cache."""
    return max(8, min(32, 2 ** 20 // (count + 1)))


cdef inline Py_ssize_t least_shortlist(Py_ssize_t count) noexcept nogil:
    """A sweep on so many patterns takes less time than drawing up the list again."""
    return 1 + count // 512


cdef inline bint shortlist_pays(Py_ssize_t listed, Py_ssize_t count) noexcept nogil:
    return listed <= count // 8


# Matrices

cdef inline bint matrix_beats_bits(Py_ssize_t size, Py_ssize_t count, bint plain) noexcept nogil:
    """A larger matrix falls out of cache, and a fractional one is wider and slower to build."""
    return count > max(128, size * (1 + size // 2048)) * (1 if plain else 4)


cdef inline double dense_step_ns(double size, int bytes_a_weight) noexcept nogil:
    return 50 + size * (1 + 0.006 * bytes_a_weight * size)


cdef inline double tabled_step_ns(double size, int bytes_a_weight) noexcept nogil:
    """For each cue of a batch."""
    return dense_step_ns(size, bytes_a_weight) / 5


cdef inline double column_ns(double size) noexcept nogil:
    return 8 * size


cdef inline bint many_columns(double columns, double size) noexcept nogil:
    """Whether summing these one by one takes longer than a pass over all float64 rows."""
    return columns > 2 + size / 128


cdef inline Py_ssize_t rows_for_blas(Py_ssize_t size) noexcept nogil:
    """Cues in one product: enough to pay for reading the matrix, but at most 64 MB of sums."""
    return max(2 ** 17 // size, min(1024, 2 ** 23 // size), 1)


cdef inline bint following_pays(double flips, double size) noexcept nogil:
    """Whether adding the flipped neurons' rows is quicker than summing afresh."""
    return 6 * flips <= size


cdef inline double low_rank_step_ns(double size, double rank) noexcept nogil:
    return size * (3 + 0.15 * rank)


cdef inline double gram_step_ns(double size, double count) noexcept nogil:
    return 2250 + 3.75 * size + count * (37 + 0.015 * size + 0.22 * count)


cdef inline double gram_inverse_ns(double size, double count) noexcept nogil:
    return 1e5 + count * (size / 10 + count * (100 + 0.1 * count))


cdef inline bint low_rank_refresh_pays(double size, double square, double misses,
                                       double flips) noexcept nogil:
    """f flips move a sum by about 2 * square * sqrt(f). Is that below 1/3 for a sweep's?"""
    return 32 * flips * size * square * square < misses


# Continuous memories

cdef inline double screen_ns(double size, double count, double cues) noexcept nogil:
    """Reading the bytes takes about as long as multiplying ten cues by them."""
    return count * (size + 100) * (cues + 10) / 400


cdef inline double gain_ns(double size) noexcept nogil:
    """One pattern's exact similarity, or its share of a blend."""
    return 8 + size / 5


cdef inline Py_ssize_t cues_for_screen(Py_ssize_t count) noexcept nogil:
    return max(8, min(64, 2 ** 21 // (count + 1) & -8))


cdef inline bint products_pay(double weighty, double count, double cues) noexcept nogil:
    """Whether BLAS on all the patterns beats taking the weighty ones one by one."""
    return weighty > 16 + count * (0.05 + 2 / cues)


# Sparse weights, and lanes

cdef inline double sparse_step_ns(double size, double connections) noexcept nogil:
    return 50 + 3 * size + 0.8 * connections


cdef inline bint spreading_pays(double firing, double size, double step_ns) noexcept nogil:
    """Whether adding the outputs of the neurons of the rarer sign beats adding all inputs."""
    return 4 * size + 2.5 * step_ns * min(firing, size - firing) / size < step_ns


cdef inline double connections_ns(double connections, double count) noexcept nogil:
    """Their weights, from so many patterns."""
    return connections * (3 + count / 500)


cdef inline double column_lanes_ns(double inputs) noexcept nogil:
    """One visit in 32 states."""
    return 10 + 0.65 * inputs


cdef inline bint dense_lanes_pay(Py_ssize_t size, int vector_lanes) noexcept nogil:
    """They add up a column at each visit, where a single state adds a row at each flip."""
    return 9 * size <= vector_lanes * vector_lanes * vector_lanes


cdef inline double packed_lanes_ns(double count) noexcept nogil:
    return 10 + 0.35 * count


cdef inline double one_visit_ns(double exact_ns, double flip_ns, double flip_rate) noexcept nogil:
    """One state's. Kept sums make a visit cheap unless flips spoil them, or there are none."""
    return 2.5 + flip_rate * (6 + flip_ns) + (exact_ns if exact_ns <= flip_ns else 0) * min(
        1, 0.05 + 30 * flip_rate)


cdef inline bint lanes_pay(double lanes_ns, double visit_ns, double states, int vector_lanes,
                           double handicap) noexcept nogil:
    """Half as many lanes take about half as long, and narrower vectors longer."""
    cdef double slowdown = (0.6 if states <= 16 else 1) * (16.0 / vector_lanes) ** 1.3
    return vector_lanes > 1 and handicap * lanes_ns * slowdown < states * visit_ns


# Sweeps

cdef inline double visits_ns(double visits) noexcept nogil:
    """Apart from their exact sums and flips."""
    return 20 + 4 * visits


cdef inline double recall_ns(double size, double flip_ns) noexcept nogil:
    """Three sweeps, in which a neuron in four flips."""
    return 3 * size * (5 + flip_ns / 4)
