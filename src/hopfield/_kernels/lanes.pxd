# What the kernels work on that visit one neuron in many states at once, a state to each lane.

from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

from hopfield._kernels.firing cimport Firing


cdef enum:
    LANES = 32

cdef struct Columns:  # each neuron's inputs, in ascending order
    Py_ssize_t size
    const int64_t* starts  # N + 1 of them; NULL for a symmetric N x N matrix
    const int32_t* sources
    const double* values
    const double* totals  # each neuron's sum of them
    bint binary  # in sums for their own sake, a neuron that is off counts as 0

cdef struct Outputs:  # each neuron's, rounded: see outputs.pyx
    const int64_t* starts
    const uint32_t* words  # NULL if the columns are the outputs too
    int target_bits
    double unit
    const double* totals  # of each neuron's inputs, as rounded

cdef struct SparseSums:  # one state's sums
    Columns columns
    Outputs outputs
    double* sums  # NULL if they are not kept

cdef struct LaneSource:  # what a storage offers lanes: either columns or patterns
    Columns columns
    const float* singles  # sparse columns' values over `typical`; else NULL
    const double* rounding  # the storage's; NULL if the sums are whole numbers
    double typical  # no column's absolute sum is larger
    const void* patterns  # their BitRows; NULL for columns
    const uint64_t* by_neuron
    Py_ssize_t count  # of patterns

cdef struct LaneState:
    LaneSource source
    Py_ssize_t size
    int width
    uint32_t* words  # bit b of word j is neuron j of state b
    uint32_t* results  # where new words go: `words`, unless the update is synchronous
    const uint32_t* clamped  # NULL for none
    uint32_t moving  # the states that may change
    int32_t* overlaps  # two patterns' as int16 to a lane, LANES for each pair, padded to 4 pairs

    Firing firing
    const double* diagonal
    bint thermal
    uint32_t metropolis  # the states under that rule; the others are under Glauber's
    double temperatures[LANES]
    uint32_t noise[3][LANES]
    uint32_t counter

    bint tracked  # the couplings follow the flips
    double couplings[LANES]
    int32_t flips[LANES]
