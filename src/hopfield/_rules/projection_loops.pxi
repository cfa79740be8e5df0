# The inner step of the projection rule's block Gram-Schmidt.

def orthonormalizer(const double[:, ::1] gram, double negligible):
    """Gram-Schmidt, in order, on vectors known only by their Gram matrix.

    Returns T, where vectors @ T is orthonormal, and the indices of the vectors it uses. It skips
    a vector whose squared remainder is negligible or mere rounding, and stops at one whose
    remainder is real but has too few correct digits.
    """
    cdef Py_ssize_t count = gram.shape[0], rank = 0, i, k, pivot
    # Row i of `parts` is vector i along each direction; row k of `recipes` goes with used[k].
    cdef double[:, ::1] parts = np.zeros((count, count)), recipes = np.zeros((count, count))
    cdef double[::1] recipe = np.empty(count)
    cdef Py_ssize_t[::1] used = np.empty(count, np.intp)
    cdef double square, cancelled, length
    with nogil:
        for pivot in range(count):
            square = gram[pivot, pivot] - kernels.dot(&parts[pivot, 0], &parts[pivot, 0], rank)
            cancelled = gram[pivot, pivot]  # the size of the terms that left this remainder
            for k in range(rank):
                recipe[k] = -kernels.dot(&recipes[k, k], &parts[pivot, k], rank - k)
                cancelled += recipe[k] * recipe[k] * gram[used[k], used[k]]
            if not square > max(negligible, 1e-12 * cancelled):
                continue
            if square < 1e-7 * cancelled:
                break
            length, used[rank], recipe[rank] = sqrt(square), pivot, 1
            for k in range(rank + 1):
                recipes[k, rank] = recipe[k] / length
            for i in range(pivot + 1, count):
                parts[i, rank] = (
                    gram[pivot, i] - kernels.dot(&parts[i, 0], &parts[pivot, 0], rank)) / length
            rank += 1
    result, indices = np.zeros((count, rank)), np.asarray(used)[:rank]
    result[indices] = np.asarray(recipes)[:rank, :rank]
    return result, indices
