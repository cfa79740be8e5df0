"""The result of ``recall``."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hopfield._types import Bools, Indices, Status


class Recall(NamedTuple):
    """Where a cue ended. For a batch, each attribute is an array with a row a cue.

    Attributes
    ----------
    state : array, shaped like the cue
    sweeps : int
        The sweeps run, counting a last one that changed nothing.
    converged : bool
        Whether ``status`` is ``"fixed"``.
    status : {"fixed", "cycle", "limit"}
        ``"cycle"``: a deterministic update came back to the state of two sweeps before.
        ``"limit"``: the state was still changing after ``max_sweeps``.
    """

    state: NDArray[Any]
    sweeps: int | Indices
    converged: bool | Bools
    status: Status | NDArray[np.str_]
