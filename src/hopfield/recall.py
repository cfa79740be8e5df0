"""The result of ``recall``."""

from typing import Any, NamedTuple

from numpy.typing import NDArray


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
    sweeps: Any
    converged: Any
    status: Any
