# What a neuron's sum is, for a network that has weights: W = base + terms, on the wiring.
#
# Every storage only estimates these sums, or gives them exactly where all numbers are whole.

from libc.stdint cimport int32_t, int64_t, int8_t, uint32_t, uint64_t


cdef struct FadingList:  # the terms' strengths: see strengths.pxi
    const double* trained
    const double* times
    Py_ssize_t step  # 0 if one of each serves all terms
    double clock

cdef struct Definition:
    Py_ssize_t size
    const int64_t* starts  # the wiring, as in `Columns`; NULL if all neurons are connected
    const int32_t* sources
    const double* base  # N x N, or one a connection; NULL for zeros
    double base_factor
    const int64_t* counted_from  # laid out as the base: the first term that a weight has; or NULL

    # Term k is gain * strength[k] * outer(cue[k] + shift, target[k] + shift), less its diagonal.
    const uint64_t* cues
    const uint64_t* targets
    Py_ssize_t count, stride
    int64_t first_number  # that `counted_from` has for term 0
    FadingList strengths
    double shift, gain

    double shrink  # a power of two that keeps sums finite
    double unit  # of the storage's sums, after shrinking

cdef struct Reading:  # one state, as its neurons' sums see it
    const int8_t* states  # NULL for one lane of the next
    const uint32_t* words
    int lane
    const int8_t* known  # unless NULL, only these neurons count
    bint binary  # a neuron that is off is 0, and not -1
    bint without_own  # a weight on itself counts as it does in the energy of a flip

    # Filled in on demand. Whoever owns the reading frees `memory`.
    void* memory
    const int32_t* overlaps  # with the cues; NULL until known, and again once the state changes
    int64_t total  # of the neurons' values

cdef struct Sum:
    double total
    double margin  # so close to a threshold, it is a tie


cdef inline double strength_at(const FadingList* strengths, Py_ssize_t k) noexcept nogil:
    k *= strengths.step
    return strengths.trained[k] * (strengths.clock / strengths.times[k])


cdef inline Reading reading_of(const int8_t* states, bint binary) noexcept nogil:
    return Reading(states, NULL, 0, NULL, binary, False, NULL, NULL, 0)


cdef struct Compensated:  # a running sum that keeps what each addition rounds away
    double high, low


cdef inline void add_compensated(Compensated* total, double x) noexcept nogil:
    cdef double high = total.high + x, taken = high - total.high
    total.low += (total.high - (high - taken)) + (x - taken)
    total.high = high
