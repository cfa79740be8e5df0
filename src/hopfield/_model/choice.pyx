"""Picks the storage for some weights from their content, and builds it when it is first read.

A change never touches a storage. It passes on the latest matrix, which is brought up to date if
that is exact, or if there are too many terms to add up afresh.
"""

cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, fabs, sqrt
from libc.stdint cimport int64_t

from hopfield._kernels.definition cimport FadingList, strength_at
from hopfield._kernels.dispatch cimport kernels
from hopfield._model.terms cimport Strengths, Terms
from hopfield._model.weights cimport Estimate, Weights
from hopfield._patterns.rows cimport Numbers
from hopfield._storage.dense cimport Dense
from hopfield._storage.explicit cimport PEAK, ROUNDING, Explicit
from hopfield._storage.storage cimport Storage
from hopfield._storage.weighted.outer_sum cimport dust_of
from hopfield._storage.wiring cimport Wiring
from hopfield._system.buffers cimport data
from hopfield._system.tuning cimport (
    FEW_TERMS, MOST_WAITING_TERMS, READS_WORTH_A_STORAGE, matrix_beats_bits, paths, time_to_buy,
)

from operator import getitem

import numpy as np

from hopfield._storage.matrices import accumulate, add_multiple
from hopfield._storage.packed import Packed
from hopfield._storage.sparse import Sparse
from hopfield._storage.waiting import Waiting
from hopfield._storage.weighted.storage import Weighted
from hopfield._system.arrays import new_matrix

cnp.import_array()

include "sums_of_terms.pxi"
include "kept.pxi"
include "edits.pxi"


cpdef str storage_name(Weights weights, bint dense):
    """`dense` is whether a matrix was asked for."""
    cdef Terms terms = weights.terms
    if weights.wiring is not None:
        return "sparse"
    if weights.base is not None:
        may_be_sparse = paths.sparse_copy and not dense and not weights.adding()
        return "sparse" if may_be_sparse and weights.is_mostly_zero() else "dense"
    plain = terms.strengths.trained is None and terms.targets is terms.cues and not weights.shift
    many = paths.kept_matrix and matrix_beats_bits(weights.size, weights.adding(), plain)
    return "dense" if dense or many else "packed"


cdef Estimate estimate_for(Weights weights, bint dense):
    cdef Estimate new
    if weights.estimate is not None:
        return weights.estimate
    name = storage_name(weights, dense)
    if name == "packed" or weights.base is weights.wiring is None and not weights.adding():
        new = on_bits(weights)
        release_distant_matrix(weights)
    else:
        new = brought_up_to_date(weights, name) or added_up(weights, name)
    if weights.estimate is None:  # another thread may be using its own by now
        weights.estimate = new
        if isinstance(new.storage, Explicit):
            weights.kept = new
    return weights.estimate


cdef Estimate estimate_for_one_step(Weights weights, bint dense):
    """A rougher one that is quicker to come by, for weights that may soon change again; or None."""
    if weights.estimate is not None or time_to_buy(&weights.reads, 1, READS_WORTH_A_STORAGE):
        return None
    if is_just_edited(weights):  # which may not be worth a sparse copy
        return brought_up_to_date(weights, "dense")
    name = storage_name(weights, dense)
    cdef Estimate found = None
    # About half of a stream's terms are strong, so bits serve them for twice as many.
    if paths.strong_terms and weights.base is weights.wiring is None and not (
            dense or matrix_beats_bits(weights.size, weights.adding() // 2, False)):
        found = on_strong_terms(weights)
    return found or (beside_kept_matrix(weights) if name == "dense" and paths.waiting else None)


cpdef cnp.ndarray values_of(Weights weights, bint dense):
    """W, on the wiring if there is one: the storage's own array where possible.

    To the last bit, it depends on the content alone.
    """
    if weights.base is not None and not weights.adding():
        return scaled(weights.base, weights.base_factor())
    cdef Estimate found = estimate_for(weights, dense)
    if not found.afresh:
        found = weights.estimate = weights.kept = added_up(weights, found.storage.name)
    if weights.wiring is not None:
        return scaled((<Explicit>found.storage).weights, found.unit)
    if isinstance(found.storage, Explicit) or found.unit == 1:
        return scaled(found.storage.matrix(), found.unit)
    matrix = found.storage.matrix()
    matrix *= found.unit
    return matrix


cpdef double rounding_of(Weights weights) except -1:
    """By how much a sum of the weights from `values_of` may miss a tie."""
    cdef Strengths strengths = terms_from(weights, weights.absorbed).strengths
    if strengths.trained is None and weights.base is None and not weights.shift:
        return weights.tolerance  # they are whole multiples of one strength
    cdef Numbers values = strengths.values(weights.gain)
    return weights.tolerance + weights.size * dust_of(
        kernels.moments(<double*>values.rows.bits, strengths.count), weights.shift)


cdef cnp.ndarray matrix_of(Weights weights, bint dense):
    values = values_of(weights, dense)
    return values if weights.wiring is None else Sparse(weights.wiring, values).matrix()


cdef cnp.ndarray scaled(cnp.ndarray values, double factor):
    """Not a copy, if the factor is 1."""
    return values if factor == 1 else add_multiple(np.zeros((<object>values).shape), factor, values)


cdef Estimate estimate_of(Weights weights, Storage storage, double unit, bint afresh):
    cdef Estimate new = Estimate.__new__(Estimate)
    cdef Strengths strengths = weights.terms.strengths
    new.storage, new.unit, new.afresh = storage, unit, afresh
    new.clock, new.included, new.heaviest = strengths.clock, strengths.count, strengths.mass
    return new


# From the content

cdef Estimate on_bits(Weights weights):
    cdef Terms terms = terms_from(weights, weights.absorbed)
    cdef double unit = common_unit(weights, terms)
    return estimate_of(weights, in_unit(weights, terms, unit), unit, True)


cdef Estimate on_strong_terms(Weights weights):
    """Without the oldest of a fading stream, which are too faint to decide most neurons."""
    cdef Terms terms = weights.terms
    cdef FadingList strengths = terms.strengths.view()
    cdef Py_ssize_t count = terms.strengths.count, faint = 0
    if count < 4 * FEW_TERMS or strengths.clock > 2.0 ** -20 * strengths.times[0]:
        return None
    cdef Numbers values = terms.strengths.values(weights.gain)
    cdef const double* each = <double*>values.rows.bits
    cdef double left_out = 0, mass
    # A typical sum is at least the strongest term's, sqrt(N) times its strength.
    cdef double allowed = 2.0 ** -13 * kernels.peak(each, count) / sqrt(weights.size) * (
        (1 - fabs(weights.shift)) / (1 + fabs(weights.shift)))
    while faint + FEW_TERMS < count:
        mass = kernels.moments(each + faint, FEW_TERMS).mass
        if left_out + mass > allowed:
            break
        faint, left_out = faint + FEW_TERMS, left_out + mass
    cues = terms.cues[faint:]
    targets = cues if terms.targets is terms.cues else terms.targets[faint:]
    storage = Weighted(cues, targets, values[faint:], weights.shift, left_out)
    return estimate_of(weights, storage, 1, False)


cdef Estimate added_up(Weights weights, str name):
    cdef double unit = weights.base_factor()
    if weights.adding():
        return with_terms_added_up(weights)
    values, wiring = weights.base, weights.wiring
    if values is None:
        values, unit = np.zeros(len(wiring)), 1
    elif name == "sparse" and wiring is None:
        wiring = Wiring.of_nonzeros(values)
        values = values[wiring.sources, wiring.targets()]
    if not is_moderate(unit):
        values, unit = scaled(values, unit), 1
    return estimate_of(weights, holding(wiring, values, None, weights.symmetric), unit, True)


cdef Estimate with_terms_added_up(Weights weights):
    cdef Terms terms = terms_from(weights, weights.absorbed)
    cdef double unit = common_unit(weights, terms) if weights.base is None else 1
    cdef Storage bits = in_unit(weights, terms, unit)
    values = outer_products(weights, bits, weights.base, weights.base_factor())
    if weights.counted_from is not None:
        mend_overwritten(weights, values)
    errors = errors_of(weights, bits, unit)
    storage = holding(weights.wiring, values, errors, known_symmetric(weights))
    return estimate_of(weights, storage, unit, True)


cdef object known_symmetric(Weights weights):
    """True, or None if only the matrix can tell."""
    return weights.base is None and weights.terms.targets is weights.terms.cues or None


cdef Explicit holding(Wiring wiring, cnp.ndarray values, cnp.ndarray errors, symmetric):
    return Dense(values, errors, symmetric) if wiring is None else Sparse(wiring, values, errors)


cdef cnp.ndarray errors_of(Weights weights, Storage bits, double unit):
    """For a matrix that was added up from the base and these terms. Whole columns have none."""
    cdef Strengths strengths = weights.terms.strengths
    cdef double error = max(
        weights.term_error(strengths.mass * strengths.clock, weights.adding()) / unit, 5e-324)
    cdef Explicit base
    if not is_exact(bits):
        return np.full(weights.size, error)
    if weights.base is None:
        return np.zeros(weights.size)
    base = holding(weights.wiring, scaled(weights.base, weights.base_factor()), None, None)
    return np.where(base.measured(base.weights)[<int>PEAK] < INFINITY, 0, error)


cdef int mend_overwritten(Weights weights, cnp.ndarray values) except -1:
    cdef cnp.ndarray places = weights.overwritten()[0]
    cdef Py_ssize_t row, column, place
    rows, columns = (divmod(places, weights.size) if weights.wiring is None
                     else weights.wiring.entries(places))
    for row, column, place in zip(rows.tolist(), columns.tolist(), places.tolist()):
        (<double*>data(values))[place] = weights.weight_at(row, column, place)
        PyErr_CheckSignals()
    return 0
