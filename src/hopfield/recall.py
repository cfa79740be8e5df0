"""The result of ``recall``."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hopfield._system.types import Bools, Indices, Status


class Recall(NamedTuple):
    """Where a cue ended. For a batch, all but ``state`` are arrays of shape ``(B,)``.

    Attributes
    ----------
    state : array, shaped like the cues
        Bool from a ``HopfieldNetwork``, and real from a ``ContinuousMemory``.
    sweeps : int
        The sweeps run, counting a last one that changed nothing.
    converged : bool
        Whether ``status`` is ``"fixed"``.
    status : {"fixed", "cycle", "limit"}
        ``"cycle"``: a deterministic update came back to the state of two sweeps before.
        ``"limit"``: the state was still changing after ``max_sweeps``.

    Examples
    --------
    >>> net = HopfieldNetwork(4)
    >>> net.train([0, 1, 0, 1])
    >>> net.recall([0, 0, 0, 1])
    Recall(state=array([False,  True, False,  True]), sweeps=2, converged=True, status='fixed')
    >>> net.recall([[0, 0, 0, 1], [0, 0, 0, 0]], update="sync").status.tolist()
    ['fixed', 'cycle']
    """

    state: NDArray[Any]
    sweeps: int | Indices
    converged: bool | Bools
    status: Status | NDArray[np.str_]
