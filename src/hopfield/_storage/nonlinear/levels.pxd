from libc.stdint cimport int32_t, int64_t, int8_t, uint32_t, uint64_t

from hopfield._kernels.table cimport BitRows
from hopfield._storage.nonlinear.interaction cimport Interaction, Level


cdef struct Group:  # the patterns with one overlap: order[start:stop]
    int64_t overlap
    Py_ssize_t start, stop

cdef struct LevelSums:
    # The state, which `begin` sets
    const BitRows* patterns
    const int8_t* states
    const uint64_t* cue
    const int32_t* overlaps
    int shift

    # The patterns that matter, by falling overlap, which `sort` sets
    uint32_t* order
    Py_ssize_t listed  # -1 before any sort
    Group* groups
    Py_ssize_t group_count

    # What `estimate_all` gives for each neuron
    double* sums
    double* errors

    # Working space
    uint32_t* picked
    uint32_t* bins
    BitRows planes
    double* weights  # one a plane
    int32_t* whole_weights
    Level* tally
    void* memory  # to be freed; NULL if there was none

cdef enum Need:
    SIGNS  # of the sums, which need not even be in their own units
    DECISIONS  # against thresholds
    VALUES


cdef LevelSums new_level_sums(const BitRows* patterns) noexcept nogil
cdef void begin(LevelSums* work, const int8_t* states, const uint64_t* cue, const int32_t* overlaps,
                int shift) noexcept nogil
cdef Py_ssize_t pick_reaching(LevelSums* work, Interaction interaction,
                              int64_t least_reach) noexcept nogil
cdef int estimate_all(LevelSums* work, Interaction interaction, Need need,
                      bint finely) noexcept nogil
cdef double tallied_sum(LevelSums* work, Interaction interaction, Py_ssize_t neuron) noexcept nogil
