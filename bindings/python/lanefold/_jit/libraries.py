"""The arrays of the caller's library, on their way in and out."""

import sys
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from lanefold._jit.values import Lazy, lf


def _to_torch(array: Any) -> Any:
    if any(step < 0 for step in array.strides) or not array.is_writable:  # PyTorch has neither
        array = lf.eval(array)
    return sys.modules["torch"].from_dlpack(array)


def _to_cupy(array: Any) -> Any:
    return sys.modules["cupy"].from_dlpack(array if array.is_writable else lf.eval(array))


def _to_jax(array: Any) -> Any:
    return sys.modules["jax"].numpy.from_dlpack(lf.eval(array))


# For each package, what makes one of its arrays from an `Array`.
_EXPORTS: dict[str, Callable[[Any], Any]] = {
    "torch": _to_torch,
    "cupy": _to_cupy,
    "jax": _to_jax,
    "jaxlib": _to_jax,
    "lanefold": lambda array: array,
}


def export_for(kind: Any) -> Callable[[Any], Any] | None:
    """None unless that is the class of an array of one of those libraries."""
    return _export_for(kind)


@lru_cache(256)
def _export_for(kind: Any) -> Callable[[Any], Any] | None:
    if issubclass(kind, Lazy):
        return None
    if hasattr(kind, "__dlpack__") or issubclass(kind, lf.Expr):
        for base in kind.__mro__:
            if export := _EXPORTS.get(base.__module__.partition(".")[0]):
                return export
    return None


def imported(given: Any) -> Any:
    """A NumPy view of an array on the host, and an `Array` for any other."""
    array = lf.eval(given) if type(given) in (lf.Expr, lf.Param) else lf.asarray(given)
    return np.asarray(array) if array.device.kind == "cpu" else array


def overlap(a: Any, b: Any) -> bool:
    """Whether the ranges of addresses meet, for two of what `imported` gives."""
    if isinstance(a, np.ndarray) or isinstance(b, np.ndarray):
        return isinstance(a, np.ndarray) and isinstance(b, np.ndarray) and np.may_share_memory(a, b)
    (a_low, a_high), (b_low, b_high) = _bounds(a), _bounds(b)
    return a_low < b_high and b_low < a_high


def _bounds(array: Any) -> tuple[int, int]:
    low = high = array.address
    for step, length in zip(array.strides, array.shape, strict=True):
        if step < 0:
            low += step * (length - 1)
        else:
            high += step * (length - 1)
    return low, high + array.dtype.itemsize
