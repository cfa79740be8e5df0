"""Checks of every argument that is not a pattern."""

import importlib
import math
import numbers
import operator
from collections.abc import Collection
from types import ModuleType
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from hopfield._system.types import Floats
from hopfield.errors import HopfieldException, NeuralNetworkError

MAX_SIZE = 2**31 - 1


def option(name: str, value: object, valid: Collection[str]) -> str:
    if not isinstance(value, str) or value not in valid:
        raise HopfieldException(
            f"Unknown {name} {value!r}: use one of {', '.join(map(repr, valid))}"
        )
    return str(value)


def integer(name: str, value: SupportsIndex, low: int, high: int = 2**63 - 1) -> int:
    if type(value) in (bool, np.bool_) or not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be an integer, not {type(value).__name__}")
    number = operator.index(value)
    if number < low:
        raise HopfieldException(f"{name} must be at least {low}, not {number}")
    if number > high:
        raise HopfieldException(f"{name} must be at most {high}, not {number}")
    return number


def network_size(value: SupportsIndex) -> int:
    return integer("size", value, 1, MAX_SIZE)


def real_array(
    name: str,
    value: object,
    error: type[HopfieldException] = HopfieldException,
    gaps: bool = False,
) -> NDArray[Any]:
    """``value`` as an array of some real dtype, not copied if it is one already.

    With ``gaps``, None and masked entries become NaN.
    """
    if type(value) is np.ndarray and value.dtype.kind in "biuf":
        return value
    listed = value if isinstance(value, list | tuple) else ()
    nested = listed and hasattr(listed[0], "__len__")
    rows = listed if nested else [value]
    if any(hasattr(row, "_mask") and np.ma.is_masked(row) for row in rows):
        if not gaps:
            raise error(f"{name} has masked entries: fill them first")
        value = np.ma.array(value, np.float64).filled(np.nan)
    if listed and not nested and np.ndim(listed[0]):
        value = [np.asarray(image) for image in listed]  # NumPy 1.24 takes Pillow's for objects
    try:
        array = np.asarray(value)
    except ValueError:
        mend = "pass its .state" if hasattr(value, "state") else "its rows must have one length"
        raise error(f"{name} is a ragged {type(value).__name__}: {mend}") from None
    if array.dtype.kind in "biuf":
        return array
    if array.dtype.kind in "US":
        raise error(f"{name} holds text: convert it to numbers first")
    if array.dtype.kind != "O":
        if array.dtype.kind not in "mM" and np.can_cast(array.dtype, np.float64, "same_kind"):
            return array  # another package's numbers
        raise error(f"{name} must hold real numbers, not {array.dtype}")
    for item in array.flat:
        if isinstance(item, list | tuple | np.ndarray):
            raise error(f"{name} is ragged or nested: use np.stack on rows of one length")
        if not isinstance(item, numbers.Real | np.bool_) and not (gaps and item is None):
            kind = "None" if item is None else type(item).__name__
            raise error(f"{name} must hold real numbers in a list or an array, not {kind}")
    try:
        return array.astype(np.float64)
    except OverflowError:
        raise error(f"{name} holds a number too large for float64") from None


def real_number(
    name: str, value: object, error: type[HopfieldException] = HopfieldException
) -> float:
    if type(value) is not float:
        array = real_array(name, value, error)
        if array.ndim:
            raise error(f"{name} must be one number, not an array of shape {array.shape}")
        value = float(array)
    if not math.isfinite(value):
        raise error(f"{name} must be finite, not {value}")
    return value


def positive_number(name: str, value: object) -> float:
    number = real_number(name, value)
    if number <= 0:
        raise HopfieldException(f"{name} must be above zero, not {number}")
    return number


def read_beta(value: object) -> float:
    infinite = real_array("beta", value).tolist() == math.inf
    return math.inf if infinite else positive_number("beta", value)


def read_strengths(value: object, count: int) -> float | Floats:
    """One float if they are all the same, and else one for each of so many patterns."""
    if type(value) is float and math.isfinite(value):
        return value
    strengths = real_array("strength", value, NeuralNetworkError).astype(np.float64)
    if strengths.shape not in ((), (count,)):
        raise NeuralNetworkError(
            f"strength must be one number or {count}, one a pattern, not of shape {strengths.shape}"
        )
    if not np.isfinite(strengths).all():
        raise NeuralNetworkError("strength must be finite, but holds NaN or infinity")
    first: float = strengths.item(0) if strengths.size else 1.0
    return first if (strengths == first).all() else strengths


def read_activity(value: object) -> float:
    activity = real_number("activity", value)
    if not 0 < activity < 1:
        raise HopfieldException(f"activity must be strictly between 0 and 1, not {activity}")
    return activity


def within(name: str, value: object, low: float, high: float = math.inf) -> Floats:
    """A float64 copy of one or many numbers, each from ``low`` to ``high``."""
    array = real_array(name, value).astype(np.float64)
    outside = array[~((array >= low) & (array <= high))]
    if outside.size:
        bounds = f"{low} or above" if high == math.inf else f"from {low} to {high}"
        raise HopfieldException(f"{name} must be {bounds}, not {outside[0]}")
    return array


def optional_module(name: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise ImportError(
            f"This needs {name.partition('.')[0]}, from the hopfield[{extra}] extra: "
            f"run pip install '.[{extra}]' in hopfield's checkout"
        ) from error
