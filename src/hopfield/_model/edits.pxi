# Changes to the base of some weights.

def products_of(Weights weights, Terms terms):
    """What these terms alone would give, laid out as the base."""
    return outer_products(weights, in_unit(weights, terms, 1), None, 1)


def unlearnt(Weights weights, cues, strengths):
    """With the share that training would add taken from the base."""
    values = products_of(weights, weights.cleared().added(cues, cues, -strengths).terms)
    if weights.base is not None:
        add_multiple(values, weights.base_factor(), weights.base)
    return weights.with_base_values(values)


def plan_edit(Weights weights, cnp.ndarray matrix, Py_ssize_t row, Py_ssize_t column, double amount,
              bint overwrite, bint base_is_lent):
    """Returns the weights with one set or added to, and a function that finishes them.

    That writes to `matrix`, which shows the old weights, and to their own arrays, so that an edit
    takes O(N). It is safe to repeat, and spoils the old weights: see `Current.rewrite`.
    """
    cdef Weights new
    cdef Py_ssize_t place = row * weights.size + column
    cdef double factor = weights.base_factor()
    if weights.wiring is not None:
        base = np.zeros(len(weights.wiring)) if weights.base is None else weights.base
        arrays = [part for part in (scaled(base, factor), weights.counted_from) if part is not None]
        wiring, place, arrays = weights.wiring.connecting(row, column, *arrays)
        overwrite |= wiring is not weights.wiring  # no earlier term had that connection
        new = weights.with_base_values(arrays[0])
        new.wiring, new.counted_from = wiring, arrays[1] if len(arrays) > 1 else None
    elif not weights.adding():
        new = weights.with_base_values(matrix)
    elif weights.base is None:
        new = weights.with_base_values(new_matrix(weights.size))
    else:
        base = scaled(weights.base, factor)
        new = weights.with_base_values(base.copy() if base_is_lent and factor == 1 else base)
    overwrite_terms = overwrite and new.adding()
    if overwrite_terms:
        new.latest_set = new.dropped + new.terms.strengths.count
        if new.counted_from is None:
            new.counted_from = np.zeros((<object>new.base).shape, np.int64)
    value = amount if overwrite else (<double*>data(new.base))[place] + amount
    if value and weights.mostly_zero is False:
        new.mostly_zero = False
    # The first addition to a weight goes to the very number that was shown.
    shown = None if overwrite or value != amount else matrix[row, column] + amount
    old = None if weights.wiring is not None else dense_showing(weights, matrix)

    def finish():
        (<double*>data(new.base))[place] = value
        if overwrite_terms:
            (<int64_t*>data(new.counted_from))[place] = new.latest_set
        matrix[row, column] = new.weight_at(row, column, place) if shown is None else shown
        if old is not None:
            new.kept = estimate_of(new, after_edit(new, old, row, column, value), 1, True)

    return new, finish


cdef Dense dense_showing(Weights weights, cnp.ndarray matrix):
    """The storage that has this very matrix, or a new one."""
    cdef Estimate kept = weights.kept
    if kept is not None and (<Explicit>kept.storage).weights is matrix:
        return kept.storage
    if not weights.adding():
        return Dense(matrix)
    cdef Storage bits = in_unit(weights, terms_from(weights, weights.absorbed), 1)
    return Dense(matrix, errors_of(weights, bits, 1))


cdef Dense after_edit(Weights weights, Dense old, Py_ssize_t row, Py_ssize_t column, double value):
    cdef Strengths strengths = weights.terms.strengths
    if weights.adding() and nearest_whole(value) != value:
        old.errors[column] = max(old.errors[column], 5e-324, weights.term_error(
            strengths.mass * strengths.clock, weights.adding()))
    return old.after_edit(row, column)
