# Checking a user's numbers and turning them into states, in one pass; and states into numbers.

ctypedef fused number:
    uint8_t
    int8_t
    int16_t
    int32_t
    int64_t
    float
    double


cdef inline int classify_as(const number* values, Py_ssize_t n, int8_t* states) noexcept nogil:
    cdef Py_ssize_t i
    cdef uint8_t zero, one, minus, full, zeros = 0, ones = 0, minuses = 0, fulls = 0, known = 1
    for i in range(n):
        zero, one, minus, full = values[i] == 0, values[i] == 1, False, False
        if number is not uint8_t:
            minus = values[i] == -1
        if number is not int8_t:
            full = values[i] == 255
        zeros |= zero
        ones |= one
        minuses |= minus
        fulls |= full
        known &= zero | one | minus | full
        if states != NULL:
            states[i] = one | full
    return (zeros * SAW_ZERO | ones * SAW_ONE | minuses * SAW_MINUS | fulls * SAW_255
            | (known ^ 1) * SAW_OTHER)


cdef inline int classify_bools(const uint8_t* values, Py_ssize_t n, int8_t* states) noexcept nogil:
    # Any non-zero byte is True, but only 0 and 1 can serve as states without conversion.
    cdef Py_ssize_t i
    cdef uint8_t seen = 0
    if states != NULL:
        for i in range(n):
            states[i] = values[i] != 0
        return 0
    for i in range(n):
        seen |= values[i]
    return SAW_OTHER if seen > 1 else 0


cdef int classify(const void* values, char kind, int width, Py_ssize_t n,
                  int8_t* states) noexcept nogil:
    """Return the SAW_ flags of n values of a NumPy kind and width; write `states` unless NULL."""
    cdef int seen
    if kind == b"b":
        return classify_bools(<const uint8_t*>values, n, states)
    if kind == b"f":
        if width == 4:
            return classify_as(<const float*>values, n, states)
        return classify_as(<const double*>values, n, states)
    if width == 1 and kind == b"u":
        return classify_as(<const uint8_t*>values, n, states)
    if width == 1:
        seen = classify_as(<const int8_t*>values, n, states)
    elif width == 2:
        seen = classify_as(<const int16_t*>values, n, states)
    elif width == 4:
        seen = classify_as(<const int32_t*>values, n, states)
    else:
        seen = classify_as(<const int64_t*>values, n, states)
    # The largest unsigned value has the bits of -1.
    return seen | SAW_OTHER if kind == b"u" and seen & SAW_MINUS else seen


cdef void write_spins(const int8_t* states, Py_ssize_t n, int off, double* spins) noexcept nogil:
    """1 where a neuron fires, and `off` elsewhere."""
    cdef Py_ssize_t block, v, length
    cdef uint64_t firing
    for block in range(ceil_div(n, 64)):
        length = min(64, n - 64 * block)
        firing = read_bits(states + 64 * block, length)
        for v in range(length // WORD_LANES):
            (<reals*>(spins + 64 * block))[v] = add_reals_where(
                same_reals(off), firing >> v * WORD_LANES, same_reals(1 - off))
    for v in range(n - n % WORD_LANES, n):
        spins[v] = off + (1 - off) * (states[v] > 0)


cdef void subtract_own(const double* own, const int8_t* states, Py_ssize_t n,
                       double* sums) noexcept nogil:
    """Take each neuron's weight on itself, times its spin, out of its sum."""
    cdef Py_ssize_t block, v, length
    cdef uint64_t firing
    cdef reals weight
    for block in range(ceil_div(n, 64)):
        length = min(64, n - 64 * block)
        firing = read_bits(states + 64 * block, length)
        for v in range(length // WORD_LANES):
            weight = (<const reals*>(own + 64 * block))[v]
            (<reals*>(sums + 64 * block))[v] -= add_reals_where(
                -weight, firing >> v * WORD_LANES, weight + weight)
    for v in range(n - n % WORD_LANES, n):
        sums[v] -= (2 * (states[v] > 0) - 1) * own[v]
