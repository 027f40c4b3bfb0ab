"""NumPy's constructors, for any device. Each gives an `Array` that can be written."""

from typing import Any

import numpy as np

from lanefold._core import Array, Device, DType, asarray, empty
from lanefold._types import DTypeLike, ShapeLike


def _filled(value: bool, shape: ShapeLike, dtype: DTypeLike | None, device: Device | str) -> Array:
    array = empty(shape, "float64" if dtype is None else dtype, device=device)
    array[...] = value
    return array


def zeros(
    shape: ShapeLike, dtype: DTypeLike | None = "float64", *, device: Device | str = "cpu"
) -> Array:
    """A new array of zeros."""
    return _filled(False, shape, dtype, device)


def ones(
    shape: ShapeLike, dtype: DTypeLike | None = "float64", *, device: Device | str = "cpu"
) -> Array:
    """A new array of ones."""
    return _filled(True, shape, dtype, device)


def _numpy_type(dtype: DTypeLike | None) -> Any:
    return None if dtype is None else DType(dtype).dtype


def _require(function: str, method: str, wanted: str, **arguments: object) -> None:
    for name, value in arguments.items():
        if not hasattr(value, method):
            raise TypeError(f"{function} takes {wanted} as {name}, not {type(value).__name__}")


def arange(
    start: float,
    stop: float | None = None,
    step: float = 1,
    dtype: DTypeLike | None = None,
    *,
    device: Device | str = "cpu",
) -> Array:
    """A new array from `start` up to `stop`, or from 0 up to `start`, with NumPy's values.

    `iota` gives whole numbers that take no memory.
    """
    _require("arange", "__abs__", "a number", start=start, stop=stop or 0, step=step)
    first, end = (0, start) if stop is None else (start, stop)
    if step == 0:
        raise ValueError("arange takes a step that is not 0")
    return asarray(np.arange(first, end, step, dtype=_numpy_type(dtype)), device=device)


def linspace(
    start: complex,
    stop: complex,
    num: int = 50,
    endpoint: bool = True,
    *,
    dtype: DTypeLike | None = None,
    device: Device | str = "cpu",
) -> Array:
    """A new array of `num` evenly spaced numbers, with NumPy's values."""
    _require("linspace", "__index__", "an integer", num=num)
    return asarray(np.linspace(start, stop, num, endpoint, dtype=_numpy_type(dtype)), device=device)
