# Some of a network's terms as a storage on bits, and as weights.

cdef inline bint is_moderate(double unit) noexcept:
    """Whether a bias or a temperature can be measured in it."""
    return 2.0 ** -500 < unit < 2.0 ** 500


cdef Terms terms_from(Weights weights, Py_ssize_t first):
    return weights.terms.picked(getitem, slice(first, None)) if first else weights.terms


cdef inline double nearest_whole(double x) noexcept:
    return (x + 1.5 * 2.0 ** 52) - 1.5 * 2.0 ** 52


cdef double common_unit(Weights weights, Terms terms) except -1:
    """The strength that all are small whole multiples of, since whole sums are exact; else 1."""
    cdef FadingList strengths = terms.strengths.view()
    cdef Py_ssize_t count = terms.strengths.count, k
    cdef double unit = INFINITY, strength, mass = 0
    cdef bint whole = True
    if not count or weights.shift:
        return 1
    if strengths.step == 0:
        unit = fabs(weights.gain * strength_at(&strengths, 0))
        return unit if is_moderate(unit) else 1
    if 0 < fabs(strength_at(&strengths, 0)) < 2.0 ** -45 * fabs(strength_at(&strengths, count - 1)):
        return 1  # as in any long stream
    cdef Numbers values = terms.strengths.values(weights.gain)
    for k in range(count):
        strength = fabs((<double*>values.rows.bits)[k])
        unit, mass = min(unit, strength or INFINITY), mass + strength
        whole &= nearest_whole(strength) == strength
    if whole and mass > count * unit or not is_moderate(unit):
        return 1
    return unit if mass * weights.size <= 2.0 ** 45 * unit and divide(values, unit) else 1


cdef bint divide(Numbers values, double unit) noexcept:
    """In place. Quotients that only rounding keeps from being whole are made so; are all?"""
    cdef double* quotients = <double*>values.rows.bits
    cdef double quotient, whole
    cdef Py_ssize_t k, wholes = 0
    for k in range(values.rows.count):
        quotient = quotients[k] / unit
        whole = nearest_whole(quotient)
        quotients[k] = whole if fabs(quotient - whole) <= DBL_EPSILON * fabs(whole) else quotient
        wholes += quotients[k] == whole
    return wholes == values.rows.count


cdef Storage in_unit(Weights weights, Terms terms, double unit):
    cdef FadingList strengths = terms.strengths.view()
    cdef bint mutual = terms.targets is terms.cues and not weights.shift
    if not terms.strengths.count or mutual and strengths.step == 0 and (
            weights.gain * strength_at(&strengths, 0) == unit):
        return Packed(terms.cues)
    cdef Numbers values = terms.strengths.values(weights.gain)
    if unit != 1:
        divide(values, unit)
    cdef Storage weighted = Weighted(terms.cues, terms.targets, values, weights.shift)
    return Packed(terms.cues) if mutual and weighted.all_ones() else weighted


cdef bint is_exact(Storage bits) except -1:
    return isinstance(bits, Packed) or bits.is_exact()


cdef cnp.ndarray outer_products(Weights weights, Storage bits, cnp.ndarray old, double factor):
    """New values for the wiring: the terms' weights, plus a multiple of the old ones, if any."""
    if weights.wiring is not None:
        if isinstance(bits, Packed):
            bits = Weighted(bits.cues, bits.cues, Numbers.same(1, len(bits.cues)), 0)
        values = weights.wiring.weighted_products(bits)
    elif isinstance(bits, Packed) and (old is None or factor == 1):
        return accumulate(old, bits.cues)
    else:
        values = bits.matrix()
    return values if old is None else add_multiple(values, factor, old)
