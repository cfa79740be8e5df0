# Blends the patterns that carry weight beside the most similar one.

cdef enum:  # a blend's sums
    WEIGHT
    LEFT_OUT  # patterns
    SUMS = 8  # N weighted differences from here on; for an energy, just the weights less one each


@cython.final
@cython.internal
cdef class Blender(Searcher):
    cdef Py_ssize_t segment, segments  # a blend is added up in parts, which threads can share
    cdef double* part
    cdef double* total

    def __init__(self, Attention job, Py_ssize_t group, bint threaded):
        cdef Py_ssize_t length = round_up(job.size, 64) + SUMS
        Searcher.__init__(self, job, group, threaded)
        self.segment = 64 + 2 ** 17 // job.size
        self.segments = ceil_div(self.count, self.segment) if job.beta < INFINITY else 0
        self.part = <double*>self.allocate(8 * 2 * length)
        self.total = self.part + length

    def work(self, Py_ssize_t start, Py_ssize_t stop):
        cdef Py_ssize_t n, b, weighty
        cdef double cost
        while start < stop:
            n, b = min(self.group, stop - start), 0
            self.screen_cues(start, n)
            while b < n:
                with nogil:
                    self.spent_ns = weighty = 0
                    while b < n and self.spent_ns < limits.time_slice:
                        weighty = self.find_best(start + b, b)
                        cost = 2 * weighty * gain_ns(self.size)
                        if self.threaded and cost > 4 * limits.worth_a_thread:
                            break
                        if weighty:
                            self.blend_here()
                            self.finish(start + b)
                        self.spent_ns, b, weighty = self.spent_ns + cost, b + 1, 0
                if weighty:
                    self.blend_on_threads(cost)
                    self.finish(start + b)
                    b += 1
                PyErr_CheckSignals()
            start += n

    cdef bint blend_segment(self, Py_ssize_t segment, double* sums) noexcept nogil:
        """False if it has no candidate, and then only LEFT_OUT is written."""
        cdef const Focus* focus = &self.focus
        cdef Py_ssize_t p = segment * self.segment, stop = min(self.count, p + self.segment)
        cdef const void* patterns[PATTERNS_TOGETHER]
        cdef int count = 0
        cdef double length = stop - p
        p = kernels.next_at_least(focus.bounds, p, stop, focus.least_bound)
        cdef bint found = p < stop
        memset(sums, 0, 8 * (SUMS + self.size) * found)
        sums[LEFT_OUT] = length
        while p < stop:
            patterns[count], count = self.job.exemplars.row(p), count + 1
            p = kernels.next_at_least(focus.bounds, p + 1, stop, focus.least_bound)
            if count == PATTERNS_TOGETHER or p == stop:
                self.blend_patterns(patterns, count, sums)
                count = 0
        return found

    cdef void blend_patterns(self, const void** patterns, int count, double* sums) noexcept nogil:
        cdef double gains[PATTERNS_TOGETHER]
        cdef double weights[PATTERNS_TOGETHER]
        cdef double exponent
        cdef int k, kept = 0
        kernels.similarity_gains(&self.focus.reference, patterns, count, gains)
        for k in range(count):
            exponent = self.focus.sharpness * min(gains[k], 0)
            if exponent > -self.job.window:
                patterns[kept], weights[kept] = patterns[k], exp(exponent)
                sums[WEIGHT], kept = sums[WEIGHT] + weights[kept], kept + 1
                if self.job.blends is None:
                    sums[SUMS] += expm1(exponent)
                    sums[LEFT_OUT] -= 1
        if self.job.blends is not None:
            kernels.add_differences(&self.focus.reference, patterns, weights, kept, sums + SUMS)

    cdef void add_to_total(self, const double* sums) noexcept nogil:
        cdef Py_ssize_t j
        for j in range(SUMS + self.size):
            self.total[j] += sums[j]

    cdef void blend_here(self) noexcept nogil:
        cdef Py_ssize_t segment
        memset(self.total, 0, 8 * (SUMS + self.size))
        for segment in range(self.segments):
            if self.blend_segment(segment, self.part):
                self.add_to_total(self.part)
            else:
                self.total[LEFT_OUT] += self.part[LEFT_OUT]

    def blend_on_threads(self, double cost):
        cdef Py_ssize_t segments = self.segments, k
        cdef double[:, ::1] parts = np.zeros((segments, SUMS + self.size))

        def task(Py_ssize_t first, Py_ssize_t last):
            cdef Py_ssize_t segment
            with nogil:
                for segment in range(first, last):
                    self.blend_segment(segment, &parts[segment, 0])

        split(task, segments, cost, uneven=True)
        memset(self.total, 0, 8 * (SUMS + self.size))
        for k in range(segments):
            self.add_to_total(&parts[k, 0])

    cdef void finish(self, Py_ssize_t cue) noexcept nogil:
        cdef Reference reference = self.focus.reference
        cdef Py_ssize_t j, size = self.size, width = reference.width
        cdef double* values = self.values
        cdef double share = 1 / self.total[WEIGHT] if self.total[WEIGHT] else 0, mean, unit
        cdef char* out = <char*>data(self.job.blends)
        if out != NULL:
            self.job.exemplars.load(self.focus.best, 1, values)
            if share:
                for j in range(size):
                    if self.total[SUMS + j]:
                        values[j] = reference.pattern[j] + share * self.total[SUMS + j]
                        values[j] /= reference.unit
            for j in range(size):
                if width == 4:
                    (<float*>out)[cue * size + j] = values[j]
                else:
                    (<double*>out)[cue * size + j] = values[j]
            return
        self.job.exemplars.load(self.focus.best, 1, values)
        for j in range(size):
            values[j] -= self.focus.cue[j]
        unit = normalizer(min(kernels.peak(values, size), DBL_MAX))
        kernels.scale(values, unit, size, values)
        cdef double energy = kernels.dot(values, values, size) / 2 / unit / unit
        if share:  # near 1, the mean's distance from 1 has the digits
            mean = self.total[WEIGHT] / self.count
            energy -= (log(mean) if mean < 0.5 else log1p(
                (self.total[SUMS] - self.total[LEFT_OUT]) / self.count)) / self.job.beta
        (<double*>data(self.job.energies))[cue] = energy
