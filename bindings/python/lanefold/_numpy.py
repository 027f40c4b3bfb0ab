"""The NumPy arrays and types that the extension does not recognise by itself."""

from array import array as BuiltinArray
from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import Any

import numpy as np

from lanefold._core import Array, DType
from lanefold._masked import is_masked
from lanefold._types import NumPyArray, NumPyDType

# The readers of files have the same rule, in `are_parts_of_complex`.
_PAIR_FIELDS = (("re", "im"), ("real", "imag"), ("r", "i"), ("i", "q"), ("I", "Q"))
_PAIR_OF = {
    "int16": "cint16",
    "int32": "cint32",
    "int64": "cint64",
    "float32": "complex64",
    "float64": "complex128",
}
_FLAT = (np.ndarray, np.generic, dict, str, bytes, bytearray, memoryview, range, BuiltinArray)
_EXTENSION_TYPES = ("bfloat16", "float8_e4m3fn", "float8_e5m2")  # NumPy has them from ml_dtypes
_COPIED_AT_ONCE = 1 << 22  # elements


def _pair_name(dtype: NumPyDType) -> str | None:
    """The type of a record that is a real and an imaginary part, and nothing else."""
    if dtype.fields is None or dtype.names not in _PAIR_FIELDS:
        return None
    part = dtype[0]
    layout = [dtype.fields[name][:2] for name in dtype.names]
    is_packed = layout == [(part, 0), (part, part.itemsize)] and dtype.itemsize == 2 * part.itemsize
    return _PAIR_OF.get(part.name) if is_packed else None


def dtype_name(given: Any) -> str:
    """lanefold's name for a type of NumPy's, PyTorch's or Python's, or else that library's."""
    if type(given).__module__ == "torch":
        return str(given).removeprefix("torch.")
    if given is None:
        raise TypeError("None is not an element type")
    try:
        dtype = np.dtype(given)
    except (SyntaxError, ValueError):
        raise TypeError(f"{given!r} is not an element type") from None
    if dtype.kind in "biufc" or dtype.name in _EXTENSION_TYPES:
        return str(dtype.name)
    return _pair_name(dtype) or str(dtype)


@cache
def numpy_dtype(name: str) -> NumPyDType:
    if name.startswith("cint"):
        return np.dtype([("re", name[1:]), ("im", name[1:])])
    if name not in _EXTENSION_TYPES:
        return np.dtype(name)
    try:
        import ml_dtypes
    except ImportError:
        raise TypeError(f"NumPy has no {name}; install ml_dtypes, or cast to float32") from None
    dtype: NumPyDType = np.dtype(getattr(ml_dtypes, name))
    return dtype


@cache
def dtype_key(name: str) -> NumPyDType | str:
    """What a `DType` hashes as. NumPy's dtype finds itself equal to it, so it must be that."""
    try:
        return numpy_dtype(name)
    except TypeError:
        return name


def is_numpy_dtype(given: object, name: str) -> bool:
    return (
        isinstance(given, np.dtype)
        and isinstance(key := dtype_key(name), np.dtype)
        and given == key
    )


def _is_readable_in_place(array: NumPyArray) -> bool:
    is_pair = array.dtype.kind == "c" or array.dtype.fields is not None
    alignment = array.itemsize // 2 if is_pair else array.itemsize
    steps = [step for step, length in zip(array.strides, array.shape, strict=True) if length > 1]
    return (
        array.dtype.isnative
        and array.ctypes.data % max(alignment, 1) == 0
        and all(step % max(array.itemsize, 1) == 0 for step in steps)
    )


def _holds_masked_array(given: Iterable[Any]) -> bool:
    """Whether NumPy would meet one among its sequences, at any depth."""
    pending = [given]
    seen: dict[int, Any] = {}
    while pending:
        items = pending.pop()
        for kind in set(map(type, items)):
            if is_masked(kind):
                return True
            if issubclass(kind, _FLAT):
                continue
            inner: Iterable[Any] = (each for each in items if type(each) is kind)
            if hasattr(kind, "__array__"):
                pending.append([np.asanyarray(each) for each in inner])
            elif hasattr(kind, "__len__") and hasattr(kind, "__getitem__"):
                new = {id(each): each for each in inner if id(each) not in seen}
                pending += new.values()
                seen.update(new)
    return False


def _from_values(given: Any) -> NumPyArray:
    """As `np.array`, which would round integers to floats if some need uint64 and others int64."""
    array = np.array(given)
    if array.dtype != np.float64 or array.ndim == 0 or not (np.abs(array) >= 2**53).any():
        return array
    exact = np.array(given, dtype=object)
    if not all(isinstance(each, int | np.integer | np.bool_) for each in exact.flat):
        return array
    integers = [int(each) for each in exact.flat]
    low, high = min(integers), max(integers)
    if low < 0 and high >= 2**63:
        raise OverflowError(f"no integer type holds both {low} and {high}; use floats")
    return np.array(integers, np.int64 if high < 2**63 else np.uint64).reshape(array.shape)


def check_fits(integers: NumPyArray, name: str) -> None:
    """Raises unless the integer type of that name holds them all."""
    limits = np.iinfo(np.dtype(name))
    for extreme in (int(integers.min(initial=0)), int(integers.max(initial=0))):
        if not limits.min <= extreme <= limits.max:
            raise OverflowError(f"{extreme} does not fit {name}; cast the values to wrap them")


def _as_numpy(given: Any) -> NumPyArray | None:
    """What is made here from Python's own values is read-only, since writes would be lost."""
    if is_masked(type(given)) or (isinstance(given, list | tuple) and _holds_masked_array(given)):
        raise TypeError(
            "a masked array would lose its mask here, since only statistics honour one; "
            "use its filled(), or its data with mask=~its.mask"
        )
    if isinstance(given, np.ndarray):
        return np.asarray(given)
    if isinstance(given, np.generic | list | tuple | range | int | float | complex):
        array = _from_values(given)
        array.flags.writeable = False
        return array
    try:
        return np.asarray(memoryview(given))
    except (TypeError, BufferError):
        return _by_protocol(given)


def _by_protocol(given: Any) -> NumPyArray | None:
    """What `__array__` gives may be a copy, so it is read-only too."""
    if not hasattr(type(given), "__array__"):
        return None
    array = _as_numpy(np.asanyarray(given))
    return None if array is None else np.broadcast_to(array, array.shape)


def _refresh(copy: NumPyArray, original: NumPyArray) -> None:
    """Copies in pieces, between which Ctrl-C is seen."""
    if copy.size <= _COPIED_AT_ONCE:
        np.copyto(copy, original)
        return
    axis = next(axis for axis, length in enumerate(copy.shape) if length > 1)
    for halves in zip(*(np.array_split(x, 2, axis) for x in (copy, original)), strict=True):
        _refresh(*halves)


def adapt(given: Any) -> tuple[NumPyArray, DType, Callable[[], None] | None] | None:
    """Memory that the engine can read, its element type, and what refreshes it if it is a copy.

    None if `given` is nothing like an array.
    """
    array = _as_numpy(given)
    if array is None:
        return None
    dtype = DType(array.dtype)
    if _is_readable_in_place(array):
        return array, dtype, None
    distinct = array[(*(slice(None if step else 1) for step in array.strides), ...)]
    copy = np.empty(distinct.shape, array.dtype.newbyteorder("="))
    return np.broadcast_to(copy, array.shape), dtype, partial(_refresh, copy, distinct)


def as_extension_type(bits: NumPyArray, name: str) -> NumPyArray:
    return bits.view(numpy_dtype(name))


def array_repr(array: Array) -> str:
    """Shows the elements only where that does not wait for a GPU."""
    facts = f"shape={array.shape}, dtype={array.dtype}, device='{array.device}'"
    try:
        elements = np.array2string(np.asarray(array), separator=", ", prefix="Array(")
    except TypeError:
        return f"Array({facts})"
    return f"Array({elements}, {facts})"
