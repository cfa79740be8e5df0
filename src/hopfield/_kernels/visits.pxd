# What the `visit` kernel works on: some of a sweep's visits, and a way to track the state.

from libc.math cimport log
from libc.stdint cimport int8_t, int16_t, int32_t, uint8_t, uint64_t
from numpy.random cimport bitgen_t


cdef struct RealRows:
    const void* values
    int width  # 2 for int16, 4 for float32, 8 for float64
    Py_ssize_t count
    Py_ssize_t length
    Py_ssize_t stride  # int16 and float32 rows are padded with zeros to whole cache lines
    const double* totals  # the sum of all rows

cdef struct KeptOverlaps:  # for the packed form
    const uint64_t* by_neuron  # `depth` words a neuron
    Py_ssize_t depth
    Py_ssize_t count
    Py_ssize_t size
    int32_t* overlaps  # padded to 64
    int16_t* narrow  # working space of the same length

cdef struct KeptSums:  # for the dense form
    const double* weights
    const RealRows* rows  # the weights, or their narrow copy
    double* sums

cdef struct KeptCoordinates:  # for the low-rank form
    const RealRows* basis
    const double* diagonal
    double* coordinates  # padded with zeros to 32

cdef enum Kept:
    OVERLAPS, SUMS, COORDINATES

cdef struct Tracker:
    Kept kind  # which of the following is in use
    KeptOverlaps overlaps
    KeptSums sums
    KeptCoordinates coordinates

cdef struct Acceptance:  # bounds on `flip_threshold` from the first eight bits of u
    bint metropolis
    double stay_above[256]
    double flip_below[256]

cdef struct Visits:
    const int32_t* order  # the neurons to visit
    const uint8_t* draws  # eight random bits a visit
    Py_ssize_t count
    int8_t* spins
    int32_t* postponed  # unless NULL, flips are listed here and not made

    const double* levels  # what each neuron's sum must exceed; NULL for zero
    double temperature  # in the units of W
    const Acceptance* acceptance
    bitgen_t* bits

    # A neuron's exact sum is within slack * noise of its estimate (within slack, if `noise` is
    # NULL). It is computed only when that leaves a decision open, which is called a miss. So no
    # decision depends on how the estimates were kept.
    const double* estimates
    const double* noise
    double slack
    double drift  # the slack that a flip adds
    double useless_slack  # from here on, the estimates are not worth a look

    Py_ssize_t flips_lately  # in the call before; affects speed only
    Py_ssize_t flips
    Py_ssize_t misses


cdef inline double flip_threshold(double u, bint metropolis) noexcept nogil:
    """A flip is accepted if s h / T is below this, for u uniform on [0, 1)."""
    return -0.5 * log(u) if metropolis else 0.5 * log((1 - u) / u)
