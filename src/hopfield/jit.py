"""Step a network from Numba code, on your own int8 arrays. Needs the ``numba`` extra.

``sweep`` and ``present`` work in ``nopython`` and ``nogil`` functions, and in plain Python.
"""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Literal

import numpy as np

from hopfield._dynamics import handles
from hopfield._dynamics.session import FAULTS, NO_MEMORY
from hopfield._system.checks import optional_module
from hopfield._system.types import Floats, Seed, Spins, Update
from hopfield.errors import HopfieldException
from hopfield.network import HopfieldNetwork

optional_module("numba", "numba")

from llvmlite.binding import add_symbol  # noqa: E402
from numba import TypingError, from_dtype, types  # noqa: E402
from numba.extending import overload, register_jitable  # noqa: E402

__all__ = ["open", "present", "sweep"]


@contextmanager
def open(
    net: HopfieldNetwork,
    *,
    dynamics: Literal["glauber", "metropolis"] = "glauber",
    update: Update = "random",
    rng: Seed = None,
) -> Iterator[int]:
    """Open a handle on a network's current weights and bias, for a ``with`` block.

    Later training does not reach the handle. Leave the block before you edit or clear the
    network through its ``Matrix``.

    Parameters
    ----------
    net : HopfieldNetwork
        Any number of threads can each have a handle on it.
    dynamics, update, rng
        As for ``Simulation``; a seed gives the same trajectory.

    Returns
    -------
    context manager of int
        The handle, which serves one thread at a time until the block ends.

    Raises
    ------
    ValueError
        If ``dynamics`` or ``update`` is unknown.

    Examples
    --------
    >>> import numba
    >>> import numpy as np
    >>> from hopfield import HopfieldNetwork, jit
    >>> @numba.njit(nogil=True)
    ... def quench(handle, spins):
    ...     while jit.sweep(handle, spins, 0.0):
    ...         pass
    >>> net = HopfieldNetwork(5)
    >>> net.train([1, 1, 1, -1, -1])
    >>> spins = np.array([1, 1, 1, -1, 1], np.int8)
    >>> with jit.open(net, rng=0) as handle:
    ...     quench(handle, spins)
    >>> spins.tolist()
    [1, 1, 1, -1, -1]
    """
    handle = handles.issue(net, dynamics, update, rng)
    try:
        yield handle
    finally:
        handles.revoke(handle)


# The caller keeps the arrays alive, so counting references to them here would only cost time.
_borrowing = register_jitable(_nrt=False)


@_borrowing
def sweep(handle: int, spins: Spins, temperature: float, field: Floats | None = None) -> int:
    """Update each neuron once, in place, as ``Simulation.step`` does.

    Parameters
    ----------
    handle : int
        From ``open``.
    spins : int8 array of shape (N,)
        Contiguous values of -1 and 1, for binary neurons too.
    temperature : float
        0 or above.
    field : float64 array of shape (N,), optional
        A contiguous, finite external field, for this sweep alone.

    Returns
    -------
    int
        The number of flips.

    Raises
    ------
    ValueError
        If an argument is not as above, or the handle is closed or in another call. Nothing changes.

    Examples
    --------
    >>> import numpy as np
    >>> from hopfield import HopfieldNetwork, jit
    >>> spins = np.ones(3, np.int8)
    >>> with jit.open(HopfieldNetwork(3)) as handle:
    ...     jit.sweep(handle, spins, 0.0, field=np.array([-1.0, 1.0, -1.0]))
    2
    >>> spins.tolist()
    [-1, 1, -1]
    """
    if not _suits(spins, np.int8, True):
        raise HopfieldException("spins must be a writable, contiguous 1-D int8 array")
    drive = (0, 0)
    if field is not None:
        if not _suits(field, np.float64, False):
            raise HopfieldException("field must be an aligned, contiguous 1-D float64 array")
        drive = _span(field)
    flips: int = _checked(_sweep(int(handle), *_span(spins), float(temperature), *drive))
    return flips


@_borrowing
def present(handle: int, spins: Spins, out: Spins) -> None:
    """Take one synchronous step, as ``HopfieldNetwork.present`` does.

    Parameters
    ----------
    handle : int
        From ``open``.
    spins : int8 array of shape (N,)
        Contiguous values of -1 and 1, for binary neurons too.
    out : int8 array of shape (N,)
        Contiguous; gets the new spins. It may be ``spins``.

    Raises
    ------
    ValueError
        If an argument is not as above, or the handle is closed or in another call. Nothing changes.

    Examples
    --------
    >>> import numpy as np
    >>> from hopfield import HopfieldNetwork, jit
    >>> net = HopfieldNetwork(4)
    >>> net.train([1, 1, -1, -1])
    >>> spins = np.array([1, -1, -1, -1], np.int8)
    >>> with jit.open(net) as handle:
    ...     jit.present(handle, spins, spins)
    >>> spins.tolist()
    [1, 1, -1, -1]
    """
    if not _suits(spins, np.int8, False):
        raise HopfieldException("spins must be a contiguous 1-D int8 array")
    if not _suits(out, np.int8, True):
        raise HopfieldException("out must be a writable, contiguous 1-D int8 array")
    _checked(_present(int(handle), *_span(spins), *_span(out)))


def _suits(array: object, dtype: type, written: bool) -> bool:
    return (
        isinstance(array, np.ndarray)
        and (array.dtype, array.ndim) == (dtype, 1)
        and (array.flags.writeable or not written)
        and _is_plain(array)
    )


@overload(_suits, strict=False)
def _suits_by_type(array: Any, dtype: Any, written: Any) -> Callable[..., bool]:
    """Compiled code has these properties in an array's type, and not in its flags."""
    array = array.type if isinstance(array, types.Optional) else array
    if not isinstance(array, types.Array):
        raise TypingError(f"spins, out and field must be arrays, not {array}")
    matches, writable = (array.dtype, array.ndim) == (dtype.dtype, 1), array.mutable
    return lambda array, dtype, written: matches and (writable or not written) and _is_plain(array)


@_borrowing
def _is_plain(array: Any) -> bool:
    contiguous = array.size < 2 or array.strides == (array.itemsize,)
    return bool(contiguous and _span(array)[0] % array.itemsize == 0)


@_borrowing
def _span(array: Any) -> tuple[Any, int]:
    return np.intp(array.ctypes.data), array.size


@register_jitable(_nrt=True)  # for a message that is chosen at run time
def _checked(result: int) -> int:
    if result == -NO_MEMORY:
        raise MemoryError
    if result < 0:
        raise HopfieldException(FAULTS[-result])
    return result


def _link(symbol: str, *arguments: Any) -> Callable[..., int]:
    """A guarded call. Compiled code calls it by name, as an address cannot be cached."""
    add_symbol(symbol, handles.SYMBOLS[symbol])
    by_name = types.ExternalFunction(
        symbol, types.int64(*map(from_dtype, map(np.dtype, arguments)))
    )
    by_address = ctypes.CFUNCTYPE(ctypes.c_int64, *arguments)(handles.SYMBOLS[symbol])

    def call(*values: Any) -> Any:
        return by_address(*values)

    overload(call)(lambda *values: lambda *values: by_name(*values))
    return call


_SPAN = ctypes.c_ssize_t, ctypes.c_int64
_sweep = _link("hopfield_sweep", ctypes.c_int64, *_SPAN, ctypes.c_double, *_SPAN)
_present = _link("hopfield_present", ctypes.c_int64, *_SPAN, *_SPAN)
