# One pass of the perceptron rule.

def perceptron_pass(int16_t[:, ::1] weights, const int16_t[:, ::1] patterns, int margin):
    """Correct the weights for each pattern in turn; return the number of unstable neurons met."""
    cdef Py_ssize_t size = weights.shape[0], stride = weights.shape[1], errors = 0, p = 0, stop
    cdef int16_t[::1] wrong = np.zeros(stride, np.int16)
    cdef Py_ssize_t at_once = <Py_ssize_t>(limits.time_slice / bytewise_ns(2 * size * stride))
    while p < patterns.shape[0]:
        stop = min(patterns.shape[0], p + 1 + at_once)
        with nogil:
            while p < stop:
                errors += kernels.perceptron_correct(
                    &weights[0, 0], &patterns[p, 0], size, stride, margin, &wrong[0])
                p += 1
        PyErr_CheckSignals()
    return errors
