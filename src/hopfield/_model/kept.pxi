# A matrix that was made for earlier weights, put to use for these.

cdef Estimate usable_matrix(Weights weights, str name):
    """Not one that held far stronger terms, whose rounding would swamp those that are left."""
    cdef Estimate kept = weights.kept
    if kept is None or kept.storage.name != name or not is_moderate(unit_now(weights, kept)):
        return None
    cdef Strengths strengths = weights.terms.strengths
    if (kept.heaviest > 256 * strengths.mass
            or not is_moderate(max(1, strengths.mass * strengths.clock / unit_now(weights, kept)))):
        return None
    return kept


cdef void release_distant_matrix(Weights weights) noexcept:
    """For weights on bits. Near the threshold it stays, as the next change may cross that again."""
    cdef Estimate kept = weights.kept
    if kept is not None and not matrix_beats_bits(
            weights.size, 2 * weights.adding(), kept.clock == weights.terms.strengths.clock):
        weights.kept = None


cdef double unit_now(Weights weights, Estimate kept) noexcept:
    return kept.unit * (weights.terms.strengths.clock / kept.clock)


cdef Py_ssize_t pending_count(Weights weights, Estimate kept) noexcept:
    cdef Py_ssize_t removed = 0 if kept.removed is None else kept.removed.strengths.count
    return weights.terms.strengths.count - kept.included + removed


cdef bint is_just_edited(Weights weights) noexcept:
    return (weights.kept is not None and weights.base is not None and weights.mostly_zero is None
            and not weights.adding() and not pending_count(weights, weights.kept))


cdef Terms pending(Weights weights, Estimate kept):
    cdef Terms latest = terms_from(weights, kept.included)
    return latest if kept.removed is None else kept.removed.followed_by(latest)


cdef double lasting_error(Weights weights, Estimate kept) noexcept:
    """What a kept matrix's sums may be off by for the dropped terms, and for the margin of all."""
    cdef Strengths strengths = weights.terms.strengths
    return weights.term_error((strengths.mass + 2.0 ** 48 * kept.lost) * strengths.clock, 0)


cdef Estimate beside_kept_matrix(Weights weights):
    """With the latest terms waiting as bits; None if they are too many."""
    cdef Estimate kept = usable_matrix(weights, "dense")
    if kept is None or not 0 < pending_count(weights, kept) <= MOST_WAITING_TERMS:
        return None
    cdef double unit = unit_now(weights, kept)
    kept.storage.prepare()
    if kept.storage.unit != 1:
        return None
    storage = Waiting(kept.storage, in_unit(weights, pending(weights, kept), unit),
                      lasting_error(weights, kept) / unit, not kept.lost)
    return estimate_of(weights, storage, unit, False)


cdef Estimate brought_up_to_date(Weights weights, str name):
    """None if the terms are better added up afresh."""
    cdef Estimate kept = usable_matrix(weights, name), new
    if kept is None:
        return None
    cdef Explicit old = kept.storage
    cdef double unit = unit_now(weights, kept)
    cdef bint afresh = kept.afresh and kept.clock == weights.terms.strengths.clock
    if not (pending_count(weights, kept) or kept.lost):
        old.survey()
        if not weights.adding():  # then it is just the base
            return estimate_of(weights, old, unit, afresh)
        if afresh or old.rounding == NULL or weights.adding() > FEW_TERMS:
            new = estimate_of(weights, old, unit, afresh)
            new.heaviest = kept.heaviest
            return new
        return None
    cdef Terms terms = pending(weights, kept)
    cdef Storage bits = in_unit(weights, terms, unit)
    old.survey()
    cdef bint whole = is_exact(bits) and not kept.lost
    if not (whole and old.rounding == NULL) and weights.adding() <= FEW_TERMS:
        return None
    errors = old.unit * old.statistics[<int>ROUNDING]
    error = (lasting_error(weights, kept) + weights.term_error(
        terms.strengths.mass * terms.strengths.clock, terms.strengths.count)) / unit
    errors += np.where(errors, error, 0) if whole else max(error, 5e-324)
    values = outer_products(weights, bits, old.weights, 1)
    storage = holding(weights.wiring, values, errors, known_symmetric(weights))
    afresh = afresh and whole and old.rounding == NULL and (
        unit == 1 or weights.base is None and unit == common_unit(weights, weights.terms))
    new = estimate_of(weights, storage, unit, afresh)
    new.heaviest = max(new.heaviest, kept.heaviest)
    return new
