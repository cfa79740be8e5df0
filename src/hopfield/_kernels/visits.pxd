# What the `visit` kernel works on: some of a sweep's visits, and a way to track the state.

from libc.math cimport log
from libc.stdint cimport int16_t, int32_t, int8_t, uint32_t, uint64_t, uint8_t
from numpy.random cimport bitgen_t

from hopfield._kernels.definition cimport Reading
from hopfield._kernels.firing cimport TOSS, Firing, Ties, excess_of, tie_fires


cdef struct RealRows:
    void* values
    int width  # 2 for int16, 4 for float32, 8 for float64
    Py_ssize_t count
    Py_ssize_t length
    Py_ssize_t stride  # int16 and float32 rows are padded with zeros to whole cache lines
    const double* totals  # the sum of all rows
    bint binary  # in `sum_rows` and `sum_by_tables`, a neuron that is off counts as 0

# One neuron's sum, added up afresh. Under a definition it may be off by PLAIN_SLACK roundings.
ctypedef double (*Summer)(void* state, const int8_t* spins, Py_ssize_t neuron) noexcept nogil

cdef enum:
    PLAIN_SLACK = 2

cdef struct Callbacks:  # serve any storage: see Tracker's methods of the same names
    void* state
    Summer exact_sum
    void (*follow_flip)(void* state, Py_ssize_t neuron, int spin) noexcept nogil
    double (*estimate)(void* state, Py_ssize_t neuron, bint sign_only,
                       double* error) noexcept nogil  # may be NULL

# Two storages' visits take just a few nanoseconds, so the kernel tracks their states inline.

cdef struct Overlaps:  # for packed storage
    const uint64_t* by_neuron  # `depth` words a neuron
    Py_ssize_t depth
    Py_ssize_t count
    Py_ssize_t size
    int32_t* overlaps  # padded to 64
    int16_t* narrow  # working space of the same length

cdef struct Sums:  # for dense storage
    const RealRows* weights
    const RealRows* rows  # the weights, or their narrow copy
    double* sums

cdef struct Tracking:
    Callbacks callbacks
    Overlaps* overlaps  # if either is set, it stands in for the callbacks
    Sums* sums

cdef struct Acceptance:  # bounds on `flip_threshold` from the first eight bits of u
    bint metropolis
    double stay_above[256]
    double flip_below[256]

cdef struct Visits:
    const int32_t* order  # the neurons to visit
    const uint8_t* draws  # eight random bits a visit
    const int32_t* full_draws  # a replica's, which those are the top of; else NULL
    Py_ssize_t count  # which the kernel cuts short after too many close calls
    int8_t* spins
    int32_t* postponed  # unless NULL, flips are listed here and not made

    Firing firing
    Reading* reading  # of the spins, for `firing.definition`
    const double* diagonal  # to be left out of the sums, or NULL; needs `firing.thresholds`
    double temperature  # in the units of the sums
    const Acceptance* acceptance
    bitgen_t* bits

    # A neuron's sum is within slack * rounding of its estimate (within slack, if `rounding` is
    # NULL). A finer one is taken only when that leaves a decision open, which is called a miss.
    # So no decision depends on how the estimates were kept.
    const double* estimates
    const double* rounding
    double slack
    double drift  # the slack that a flip adds
    double useless_slack  # from here on, the estimates are not worth a look

    Py_ssize_t flips_lately  # in the call before; affects speed only
    Py_ssize_t flips
    Py_ssize_t misses
    Py_ssize_t close_calls, most_close_calls  # the misses that took the very finest sum


cdef inline double raw_cost_of(const Firing* firing, const double* diagonal, Py_ssize_t neuron,
                               int8_t spin, double total) noexcept nogil:
    """Half the energy that a flip costs, in the units of the sums, before the tie rule."""
    if firing.thresholds == NULL:
        return spin * total
    total = spin * excess_of(firing, neuron, total)
    return total - diagonal[neuron] if diagonal != NULL else total


cdef inline double flip_threshold(double u, bint metropolis) noexcept nogil:
    """A flip is accepted if s h / T is below this, for u uniform on [0, 1)."""
    return -0.5 * log(u) if metropolis else 0.5 * log((1 - u) / u)


cdef inline bint accepts(double cost, double threshold, Ties ties, int8_t spin,
                         double u) noexcept nogil:
    """The acceptance rule. `threshold` is the temperature times `flip_threshold` of u.

    A simulation tosses a coin for a free flip, under Metropolis too: were that flip certain, some
    orders of visits would never reach some states.
    """
    if cost != 0:
        return cost < threshold
    return u < 0.5 if ties == TOSS else tie_fires(ties, spin) != (spin > 0)


# Each replica has a generator of its own, SFC32, and takes one draw a visit, needed or not. So its
# noise does not depend on which others it is computed with.

cdef inline int32_t next_draw(uint32_t* noise, uint32_t counter) noexcept nogil:
    """31 bits, from a state of three words and a count of the draws so far."""
    cdef uint32_t result = noise[0] + noise[1] + counter
    noise[0], noise[1], noise[2] = (noise[1] ^ noise[1] >> 9, noise[2] + (noise[2] << 3),
                                    (noise[2] << 21 | noise[2] >> 11) + result)
    return result >> 1


cdef inline double uniform(int32_t draw) noexcept nogil:
    return (draw + 0.5) * 2.0 ** -31
