"""The NumPy arrays and types that the extension does not recognise by itself."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from lanefold._core import Array
from lanefold._types import NumPyArray


def dtype_name(given: Any) -> str:
    """lanefold's name for a type of NumPy's, PyTorch's or Python's, if it has such a type."""
    if type(given).__module__ == "torch":
        return str(given).removeprefix("torch.")
    if given is None:
        raise TypeError("None is not an element type")
    dtype = np.dtype(given)
    if dtype.fields is not None and len(dtype.fields) == 2:
        first, second = (field[:2] for field in dtype.fields.values())
        part = first[0]
        is_pair = (first, second) == ((part, 0), (part, part.itemsize))
        if is_pair and part.kind == "i" and dtype.itemsize == 2 * part.itemsize:
            return f"cint{8 * part.itemsize}"
    return str(dtype.name)


def _is_readable_in_place(array: NumPyArray) -> bool:
    is_pair = array.dtype.kind == "c" or array.dtype.fields is not None
    alignment = array.itemsize // 2 if is_pair else array.itemsize
    steps = [step for step, length in zip(array.strides, array.shape, strict=True) if length > 1]
    return (
        array.dtype.isnative
        and array.ctypes.data % max(alignment, 1) == 0
        and all(step % max(array.itemsize, 1) == 0 for step in steps)
    )


def _as_numpy(given: Any) -> NumPyArray | None:
    """What is made here from Python's own values is read-only, since writes would be lost."""
    masked = sys.modules.get("numpy.ma")
    if masked is not None and isinstance(given, masked.MaskedArray):
        raise TypeError("a masked array would lose its mask; pass its data, and mask=~its.mask")
    if isinstance(given, np.ndarray):
        return np.asarray(given)
    if isinstance(given, np.generic | list | tuple | range | int | float | complex):
        array = np.array(given)
        array.flags.writeable = False
        return array
    try:
        return np.asarray(memoryview(given))
    except TypeError:
        return None


def adapt(given: Any) -> tuple[NumPyArray, str, Callable[[], None] | None] | None:
    """Memory that the engine can read, its element type, and what refreshes it if it is a copy.

    None if `given` is nothing like an array.
    """
    array = _as_numpy(given)
    if array is None:
        return None
    name = dtype_name(array.dtype)
    if _is_readable_in_place(array):
        return array, name, None
    copy = np.empty(array.shape, array.dtype.newbyteorder("="))
    read_only = copy.view()
    read_only.flags.writeable = False
    return read_only, name, partial(np.copyto, copy, array)


def as_bfloat16(bits: NumPyArray) -> NumPyArray:
    try:
        import ml_dtypes
    except ImportError:
        raise TypeError("NumPy has no bfloat16; install ml_dtypes, or cast to float32") from None
    return np.asarray(bits.view(ml_dtypes.bfloat16))


def array_repr(array: Array) -> str:
    """Shows the elements only where that does not wait for a GPU."""
    facts = f"shape={array.shape}, dtype={array.dtype}, device='{array.device}'"
    try:
        elements = np.array2string(np.asarray(array), separator=", ", prefix="Array(")
    except TypeError:
        return f"Array({facts})"
    return f"Array({elements}, {facts})"
