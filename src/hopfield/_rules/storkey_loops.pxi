# Storkey's passes over the matrix.

cdef enum:
    BAND = 64  # rows, whose share of the fields is summed apart so that threads change no rounding


def storkey_train(const double[:, ::1] old, spins, double dust, double[:, ::1] new):
    """Write to `new`, which may be `old`, the weights after these patterns. False on overflow.

    Only the upper triangle is complete: see `mirror`.
    """
    cdef Py_ssize_t size = old.shape[0], count = len(spins), p, j, band
    cdef Py_ssize_t bands = ceil_div(size, BAND), room = round_up(size, 16)
    cdef double[::1] change = np.zeros(room), fields = np.empty(size)
    cdef double[:, ::1] beyond = np.empty((bands, room)), patterns = np.zeros((count, room))
    patterns.base[:, :size] = spins

    def task(Py_ssize_t start, Py_ssize_t stop):
        """Pass -1 changes nothing, and is for the first fields."""
        cdef const double* source = &old[0, 0] if p <= 0 else &new[0, 0]
        cdef const double* pattern = &patterns[p, 0] if p >= 0 else NULL
        cdef const double* following = &patterns[min(p + 1, count - 1), 0]
        cdef Storkey step = Storkey(size, source, &new[0, 0], pattern, &change[0], following, dust)
        cdef Py_ssize_t k, band
        with nogil:
            for k in range(start, stop):
                band = bands - 1 - k // 2 if k % 2 else k // 2  # long and short ones in turn
                kernels.storkey_rows(&step, band * BAND, min(size, band * BAND + BAND), &fields[0],
                                     &beyond[band, 0])

    for p in range(-1, count):
        # The first passes meet untouched pages, which take far longer.
        split(task, bands, stream_ns(size * size / 2) if p > 0 else fresh_ns(size * size))
        for band in range(bands):
            for j in range(band * BAND, size):
                fields[j] += beyond[band, j]
        for j in range(size):  # a row's field is finite only if all its weights are
            if not fabs(fields[j]) < 1e280:
                return False
            change[j] = (patterns[min(p + 1, count - 1), j] / 2 - fields[j]) / size
    return True


def mirror(double[:, ::1] weights):
    """Copy the upper triangle to the lower."""
    cdef Py_ssize_t size = weights.shape[0]

    def task(Py_ssize_t first, Py_ssize_t last):
        cdef Py_ssize_t block, top, i, j
        with nogil:
            for block in range(ceil_div(last - first, 8)):  # eight columns share a cache line
                top = first + 8 * block
                for j in range(min(last, top + 8)):
                    for i in range(max(top, j + 1), min(last, top + 8)):
                        weights[i, j] = weights[j, i]

    split(task, size, fresh_ns(size * size), 8, uneven=True)
