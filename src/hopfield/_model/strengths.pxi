# The terms' strengths, which fade in O(1).
#
# A clock starts at 1 and is multiplied by each factor. A term that was trained with strength c when
# the clock read t now has c * (clock / t), which is exactly c until it fades.

cdef double FAINTEST = 2.0 ** -53  # of its first strength, and of the strongest
cdef double EARLIEST = 2.0 ** -150  # that a clock may read, so that c / t cannot overflow


@cython.final
cdef class Strengths:

    def __init__(self, trained=(), times=(), double clock=1):
        self.clock, self.count, self.only_time, self.least = clock, len(trained), clock, INFINITY
        if self.count:
            self.trained, self.times = Numbers.of(trained), Numbers.of(times)
            self.surveyed()

    cdef Strengths alike(self, Py_ssize_t count):
        """With these bounds and, if there is one, this only strength."""
        cdef Strengths new = Strengths.__new__(Strengths)
        new.count, new.clock, new.peak, new.least = count, self.clock, self.peak, self.least
        new.only_trained, new.only_time = self.only_trained, self.only_time
        new.mass = self.mass if self.trained is not None else count * self.peak
        return new

    cdef Strengths listing(self, Numbers trained, Numbers times):
        cdef Strengths new = self.alike(trained.rows.count)
        new.trained, new.times = trained, times
        return new

    cdef Strengths surveyed(self):
        """For a new one: takes the bounds afresh, and drops lists whose entries are all alike."""
        cdef FadingList each = self.view()
        cdef Py_ssize_t listed = self.count if each.step else min(self.count, 1), k
        cdef double size, mass = 0, peak = 0, least = INFINITY
        cdef bint differ = False
        for k in range(listed):
            size = fabs(each.trained[k] / each.times[k])
            mass, peak = mass + size, max(peak, size)
            least = min(least, size if each.trained[k] else INFINITY)
            differ |= (each.trained[k] != each.trained[0]) | (each.times[k] != each.times[0])
        self.mass, self.peak, self.least = mass if differ else self.count * peak, peak, least
        if not differ:
            if listed:
                self.only_trained, self.only_time = each.trained[0], each.times[0]
            self.trained = self.times = None
        return self

    cdef FadingList view(self) noexcept:
        if self.trained is None:
            return FadingList(&self.only_trained, &self.only_time, 0, self.clock)
        return FadingList(
            <double*>self.trained.rows.bits, <double*>self.times.rows.bits, 1, self.clock)

    def lists(self):
        """The strengths as trained, and the clock's readings then."""
        if self.trained is None:
            return (Numbers.same(self.only_trained, self.count),
                    Numbers.same(self.only_time, self.count))
        return self.trained, self.times

    cdef Strengths new(self, values, Py_ssize_t count):
        """For terms that are trained now: one float for all, or an array."""
        cdef Strengths new = Strengths.__new__(Strengths)
        new.count, new.clock, new.only_time = count, self.clock, self.clock
        if type(values) is float:
            new.only_trained = values
        else:
            new.trained, new.times = Numbers.of(values), Numbers.same(self.clock, count)
        return new.surveyed()

    cdef Strengths followed_by(self, Strengths later):
        """By the later clock."""
        cdef Strengths new
        if not self.count:
            return later
        if not later.count or (self.trained is later.trained is None
                               and self.only_trained == later.only_trained
                               and self.only_time == later.only_time):
            new = self.alike(self.count + later.count)
            new.trained, new.times = self.trained, self.times
        else:
            (trained, times), (more_trained, more_times) = self.lists(), later.lists()
            new = self.listing(trained + more_trained, times + more_times)
            new.mass, new.peak = self.mass + later.mass, max(self.peak, later.peak)
            new.least = min(self.least, later.least)
        new.clock = later.clock
        return new

    cdef Strengths picked(self, pick, which, Py_ssize_t count):
        if self.trained is None:
            return self.alike(count).surveyed()
        return self.listing(pick(self.trained, which), pick(self.times, which)).surveyed()

    cdef Strengths since(self, Py_ssize_t first):
        """All but some faint ones, without which the bounds still hold."""
        if self.trained is None or first == self.count:
            return self.picked(Numbers.since, first, self.count - first)
        return self.listing(self.trained.since(first), self.times.since(first))

    def negated(self):
        trained, times = self.lists()
        return Strengths(-trained.array(), times.array(), self.clock)

    cdef Strengths faded(self, double factor):
        """By a factor above zero. A clock that has run down is wound up by a power of two."""
        cdef Strengths new
        if self.clock * factor >= EARLIEST:
            new = self.alike(self.count)
            new.trained, new.times, new.clock = self.trained, self.times, self.clock * factor
            return new
        (clock, own), (share, other) = math.frexp(self.clock), math.frexp(factor)
        trained, times = self.lists()
        mantissas, exponents = np.frexp(times.array())
        exponents -= own + other
        excess = np.maximum(exponents - 64, 0)  # the oldest times would overflow in the end
        return Strengths(np.ldexp(trained.array(), -excess),
                         np.ldexp(mantissas, exponents - excess), clock * share)

    cdef list faint(self):
        """The indices of those to drop. Unless some underflow, they are among the oldest."""
        cdef FadingList each = self.view()
        cdef bint aged, underflows = self.least * self.clock < DBL_MIN
        cdef double strength, bar = FAINTEST * self.peak * self.clock
        cdef Py_ssize_t k
        cdef list indices = []
        for k in range(self.count if each.step else min(self.count, 1)):
            aged, strength = self.clock < FAINTEST * each.times[k], fabs(strength_at(&each, k))
            if not (aged or underflows):
                break
            if aged and strength < bar or strength == 0 and (aged or each.trained[k] != 0):
                indices.append(k)
        return list(range(self.count)) if indices and not each.step else indices

    cdef Numbers values(self, double gain):
        cdef Numbers values = Numbers.unset(self.count)
        kernels.write_strengths(self.view(), gain, self.count, <double*>values.rows.bits)
        return values

    def array(self):
        return self.values(1).array()

    @property
    def nbytes(self):
        return 0 if self.trained is None else self.trained.nbytes + self.times.nbytes
