"""The compiled loops of the rules other than Hebb's, in one extension."""

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport fabs, sqrt
from libc.stdint cimport int16_t

from hopfield._kernels.dispatch cimport kernels
from hopfield._kernels.table cimport Storkey, ceil_div, round_up
from hopfield._system.tuning cimport bytewise_ns, fresh_ns, limits, stream_ns

import numpy as np

from hopfield._system.threads import split

include "storkey_loops.pxi"
include "perceptron_loops.pxi"
include "projection_loops.pxi"
