"""The result of ``HopfieldNetwork.recall``."""

from typing import Any, NamedTuple

from hopfield._types import Bools


class Recall(NamedTuple):
    """Where a cue ended. For a batch, each attribute is an array with a row a cue.

    Attributes
    ----------
    state : bool array, shape (N,)
    sweeps : int
        The sweeps run, counting a last one that changed nothing.
    converged : bool
        Whether ``status`` is ``"fixed"``.
    status : {"fixed", "cycle", "limit"}
        ``"cycle"``: a deterministic update came back to the state of two sweeps before.
        ``"limit"``: the state was still changing after ``max_sweeps``.
    """

    state: Bools
    sweeps: Any
    converged: Any
    status: Any
