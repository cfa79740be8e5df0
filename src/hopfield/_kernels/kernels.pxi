from cpython.pycapsule cimport PyCapsule_New
from libc.math cimport INFINITY, NAN, copysign, fabs, sqrt, sqrtf
from libc.stdint cimport (
    INT16_MAX, INT32_MAX, int16_t, int32_t, int64_t, int8_t, uint16_t, uint32_t, uint64_t, uint8_t,
)
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy, memset

from hopfield._kernels.continuous cimport *
from hopfield._kernels.definition cimport *
from hopfield._kernels.firing cimport *
from hopfield._kernels.lanes cimport *
from hopfield._kernels.simd cimport *
from hopfield._kernels.table cimport *
from hopfield._kernels.visits cimport *
from hopfield._system.tuning cimport FLIPS_WORTH_INT32, paths, planes_beat_int16

include "values.pxi"
include "bits.pxi"
include "overlaps.pxi"
include "decide.pxi"
include "definition.pxi"
include "delivery.pxi"
include "planes.pxi"
include "weighted_sum.pxi"
include "look_ups.pxi"
include "reals.pxi"
include "tables.pxi"
include "weights.pxi"
include "nonlinear.pxi"
include "continuous.pxi"
include "trackers.pxi"
include "sweep.pxi"
include "sparse.pxi"
include "lane_sums.pxi"
include "lanes.pxi"
include "learning.pxi"

cdef Kernels kernels
kernels.classify = classify
kernels.write_spins = write_spins
kernels.subtract_own = subtract_own
kernels.pack = pack
kernels.unpack = unpack
kernels.overlaps = overlaps
kernels.differences = differences
kernels.largest = largest
kernels.transpose = transpose
kernels.weighted_sum = weighted_sum
kernels.write_codes = write_codes
kernels.sum_by_look_ups = sum_by_look_ups
kernels.write_strengths = write_strengths
kernels.peak = peak
kernels.moments = moments
kernels.scale = scale
kernels.weigh = weigh
kernels.sum_where_on = sum_where_on
kernels.signed_sums = signed_sums
kernels.round_off = round_off
kernels.add_flipped_rows = add_flipped_rows
kernels.survey = survey
kernels.narrow_rows = narrow_rows
kernels.sum_rows = sum_rows
kernels.sum_by_tables = sum_by_tables
kernels.add_row = add_row
kernels.total = total_of
kernels.count_set = count_set
kernels.dot = dot
kernels.column_sum = column_sum
kernels.snap_rows = snap_rows
kernels.projected_sum = projected_sum
kernels.project_flip = project_flip
kernels.projected_sums = projected_sums
kernels.decide = decide
kernels.sums_to_fields = sums_to_fields
kernels.defined_sum = defined_sum
kernels.defined_excess = defined_excess
kernels.smallest = smallest
kernels.pick_outside = pick_outside
kernels.count_disagreements = count_disagreements
kernels.shift_overlaps = shift_overlaps
kernels.weigh_powers = weigh_powers
kernels.sum_floats_where = sum_floats_where
kernels.sum_reals_unlike = sum_reals_unlike
kernels.cubic_sum = cubic_sum
kernels.cubic_flip = cubic_flip
kernels.quantise = quantise
kernels.bound_similarities = bound_similarities
kernels.next_at_least = next_at_least
kernels.similarity_gains = similarity_gains
kernels.add_differences = add_differences
kernels.visit = visit
kernels.sparse_sum = sparse_sum
kernels.sparse_flip = sparse_flip
kernels.sparse_sums = sparse_sums
kernels.spread_rarer = spread_rarer
kernels.count_firing = count_firing
kernels.count_unlike = count_unlike
kernels.states_to_words = states_to_words
kernels.words_to_states = words_to_states
kernels.visit_lanes = visit_lanes
kernels.write_lane_sums = write_lane_sums
kernels.measure_lanes = measure_lanes
kernels.vector_lanes = INT_LANES
kernels.add_outer = add_outer
kernels.add_outers = add_outers
kernels.storkey_rows = storkey_rows
kernels.perceptron_correct = perceptron_correct

table = PyCapsule_New(&kernels, "hopfield.kernels", NULL)
