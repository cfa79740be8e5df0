# Finds each cue's most similar pattern, exactly, among those that the screen leaves.

cdef struct Focus:  # one cue, seen from its most similar pattern so far
    Reference reference
    const double* cue
    const uint8_t* known
    const float* bounds
    double cue_unit  # a gain is in units of this times the reference's
    double peak  # the cue's largest magnitude
    double doubt  # a gain this small may have the wrong sign
    Py_ssize_t best
    double screened  # the best one's similarity, in the screen's terms
    double sharpness  # beta, for gains
    float least_bound  # of a pattern that may carry weight


@cython.internal
cdef class Searcher(Memory):
    """One thread's working space, for a group of cues at a time."""
    cdef Attention job
    cdef Py_ssize_t group, size, count, blocks
    cdef bint threaded
    cdef ByteCue* byte_cues
    cdef float* bounds
    cdef uint8_t* squares
    cdef uint8_t* near
    cdef double* values
    cdef int32_t* whole
    cdef double* other
    cdef Focus focus
    cdef double spent_ns

    def __init__(self, Attention job, Py_ssize_t group, bint threaded):
        cdef Py_ssize_t size = job.size, padded = round_up(size, 64), b
        cdef bint masked = job.known is not None and job.euclidean
        self.job, self.group, self.threaded, self.size = job, group, threaded, size
        self.count, self.blocks = job.count, job.screen.blocks.rows.count
        cdef double* reals = <double*>self.allocate(8 * 6 * padded)
        self.values, self.whole = reals, <int32_t*>(reals + padded)
        self.other = reals + 2 * padded
        self.focus.reference = Reference(
            size=size, width=job.exemplars.width, unit=1, pattern=reals + 3 * padded,
            pull=reals + 4 * padded, curvature=0.5 * job.euclidean, curvatures=NULL)
        if masked:
            self.focus.reference.curvatures = reals + 5 * padded
        self.bounds = <float*>self.allocate(4 * group * self.count)
        self.squares = <uint8_t*>self.allocate(block_bytes(size)) if masked else NULL
        self.byte_cues = <ByteCue*>self.allocate(group * (sizeof(ByteCue) + 1 + 2 * padded))
        cdef uint8_t* octets = <uint8_t*>(self.byte_cues + group)
        memset(octets, 0, 2 * group * padded)
        self.near = octets + 2 * group * padded
        for b in range(group):
            self.byte_cues[b].bytes, self.byte_cues[b].euclidean = octets, job.euclidean
            self.byte_cues[b].known = octets + padded if masked else NULL
            octets += 2 * padded

    cdef inline const uint8_t* known_of(self, Py_ssize_t cue) noexcept nogil:
        return NULL if self.job.known is None else <uint8_t*>data(self.job.known) + cue * self.size

    cdef inline const double* cue_of(self, Py_ssize_t cue) noexcept nogil:
        return <double*>data(self.job.cues) + cue * self.size

    cdef double screen_unit(self, Py_ssize_t cue) noexcept nogil:
        if self.job.euclidean:
            return self.job.screen.unit
        return normalizer(kernels.peak(self.cue_of(cue), self.size))

    def screen_cues(self, Py_ssize_t start, Py_ssize_t n):
        """Fill `bounds`, with infinity where the screen cannot tell."""
        cdef Py_ssize_t b, p
        cdef Screen screen = self.job.screen

        def task(Py_ssize_t first, Py_ssize_t last):
            cdef cnp.ndarray own = None
            if first and self.squares != NULL:
                own = new_vector(block_bytes(self.size), cnp.NPY_UINT8)
            with nogil:
                screen.bound(self.byte_cues, n, first, last,
                             self.squares if own is None else <uint8_t*>data(own), self.count,
                             self.bounds)

        with nogil:
            for b in range(n):
                self.near[b] = self.blocks and screen.round_cue(
                    self.cue_of(start + b), self.known_of(start + b), self.screen_unit(start + b),
                    self.values, self.whole, self.byte_cues + b)
        split(task, self.blocks, self.threaded * screen_ns(self.size, BLOCK * self.blocks, n))
        for b in range(n):
            for p in range(BLOCK * self.blocks * self.near[b], self.count):
                self.bounds[b * self.count + p] = INFINITY

    cdef double telling_unit(self, double magnitude, double blur) noexcept nogil:
        """For values of this magnitude, of which differences of about `blur` set the weights.

        Those must not underflow, however large the values, nor overflow, however small.
        """
        cdef double largest = self.job.exemplars.largest
        if self.job.beta < INFINITY:
            magnitude = max(min(blur, largest), magnitude * 2.0 ** -400)
        return normalizer(max(magnitude, largest * 2.0 ** -1000))

    cdef void look_from(self, Py_ssize_t pattern) noexcept nogil:
        cdef Focus* focus = &self.focus
        cdef const double* centre = <double*>data(self.job.screen.centre)
        cdef double largest = self.job.exemplars.largest, along = self.job.euclidean
        cdef Py_ssize_t j, size = self.size
        cdef Reference* shared = &focus.reference
        focus.best = pattern
        if self.job.euclidean:  # a far larger pattern's gain is -infinity
            self.job.exemplars.load(pattern, 1, shared.pattern)
            shared.unit = focus.cue_unit = self.telling_unit(
                max(focus.peak, kernels.peak(shared.pattern, size)), sqrt(1 / self.job.beta))
        else:
            focus.cue_unit = normalizer(focus.peak)
            shared.unit = self.telling_unit(largest, focus.cue_unit / self.job.beta)
        cdef Reference reference = shared[0]
        cdef double to_screen = self.job.screen.unit / reference.unit, unit = focus.cue_unit
        self.job.exemplars.load(pattern, reference.unit, reference.pattern)
        for j in range(size):
            reference.pull[j] = focus.cue[j] * unit - along * reference.pattern[j]
        if focus.known != NULL:
            for j in range(size):
                reference.pull[j] *= focus.known[j]
        if reference.curvatures != NULL:
            for j in range(size):
                reference.curvatures[j] = reference.curvature * focus.known[j]
        cdef double square = kernels.dot(reference.pull, reference.pull, size)
        # A gain near zero has a difference at most twice as long as the pull, or as a pattern.
        focus.doubt = 1e-300 + (size + 8) * DBL_EPSILON * (
            4 * square if self.job.euclidean
            else 2 * sqrt(size * square) * max(1, largest * reference.unit))
        if self.job.euclidean:
            focus.screened = -square * to_screen * to_screen / 2
        else:
            for j in range(size):
                self.values[j] = reference.pattern[j] * to_screen - centre[j]
            focus.screened = kernels.dot(self.values, reference.pull, size)

    cdef inline float least_bound(self, double behind) noexcept nogil:
        """Rounded down. The bounds have room for `screened`'s own rounding."""
        cdef double least = self.focus.screened - behind
        return least - 1e-6 * fabs(least) - 1e-30 if least > -FLT_MAX / 2 else -INFINITY

    cdef double exact_gain(self, Py_ssize_t pattern) noexcept nogil:
        """Right in its sign, though not in its units."""
        cdef const Focus* focus = &self.focus
        cdef double* x = self.values
        cdef double* r = self.other
        cdef double largest = 0, cue_largest = 0, a, b, q
        cdef Expansion total
        cdef Py_ssize_t j
        self.job.exemplars.load(pattern, 1, x)
        self.job.exemplars.load(focus.best, 1, r)
        for j in range(self.size):
            if focus.known != NULL and not focus.known[j]:
                x[j] = r[j]
            if x[j] != r[j]:
                largest = max(largest, fabs(x[j]), fabs(r[j]))
                cue_largest = max(cue_largest, fabs(focus.cue[j]))
        if self.job.euclidean:
            largest = cue_largest = max(largest, cue_largest)
        # Large units leave the most room below, for the products' low parts.
        cdef double unit = normalizer(largest), cue_unit = normalizer(cue_largest)
        cdef double room = 2.0 ** 400
        total.count = 0
        for j in range(self.size):
            if x[j] != r[j]:
                a, b, q = x[j] * unit * room, r[j] * unit * room, focus.cue[j] * cue_unit * room
                add_product(&total, a, q)
                add_product(&total, -b, q)
                add_product(&total, a, -focus.reference.curvature * a)
                add_product(&total, b, focus.reference.curvature * b)
        return largest_part(&total)

    cdef int search(self) noexcept nogil:
        """Bring the focus to the most similar pattern; -1 if interrupted."""
        cdef Focus* focus = &self.focus
        cdef const float* bounds = focus.bounds
        cdef Py_ssize_t p = 0, guess = 0, screened = BLOCK * self.blocks
        cdef double gain
        cdef const void* pattern
        while p < screened:  # the highest bound makes a good first guess
            guess, p = p, kernels.next_at_least(
                bounds, p + 1, screened, bounds[p] + max(fabs(bounds[p]) * 1e-3, 1e-30))
        self.look_from(guess)
        p = kernels.next_at_least(bounds, 0, self.count, self.least_bound(0))
        while p < self.count:
            pattern = self.job.exemplars.row(p)
            kernels.similarity_gains(&focus.reference, &pattern, 1, &gain)
            if fabs(gain) <= focus.doubt and p != focus.best:
                if interrupted():
                    return -1
                gain = self.exact_gain(p)
            if gain > 0 or gain == 0 and p < focus.best:
                self.look_from(p)
            self.spent_ns += gain_ns(self.size)
            p = kernels.next_at_least(bounds, p + 1, self.count, self.least_bound(0))
        return 0

    cdef Py_ssize_t find_best(self, Py_ssize_t cue, Py_ssize_t row) except -1 nogil:
        """Returns how many patterns may carry weight; zero if the cue is left to BLAS."""
        cdef Focus* focus = &self.focus
        cdef const float* bounds = self.bounds + row * self.count
        cdef Py_ssize_t p, weighty = 0
        cdef bint blind
        focus.cue, focus.known, focus.bounds = self.cue_of(cue), self.known_of(cue), bounds
        focus.peak = kernels.peak(focus.cue, self.size)
        if self.job.euclidean:
            blind = focus.known != NULL and not kernels.count_firing(
                <int8_t*>focus.known, self.size)
        else:
            blind = focus.peak == 0
        if blind:  # all patterns are equally similar
            self.look_from(0)
        elif self.search() < 0:
            return -1
        (<int64_t*>data(self.job.nearest))[cue] = focus.best
        if self.job.beta == INFINITY:
            return 1
        focus.sharpness = min(self.job.beta / focus.cue_unit / focus.reference.unit, DBL_MAX)
        focus.least_bound = self.least_bound(
            self.job.window / self.job.beta * self.job.screen.unit * self.screen_unit(cue))
        for p in range(self.count):
            weighty += bounds[p] >= focus.least_bound
        if self.job.may_defer and paths.products and products_pay(
                weighty, self.count, cnp.PyArray_DIM(self.job.cues, 0)):
            (<uint8_t*>data(self.job.deferred))[cue] = True
            return 0
        return max(1, weighty)
