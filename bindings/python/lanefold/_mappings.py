"""Finding the arrays in nested mappings, such as a `state_dict`."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping, Set
from dataclasses import fields, is_dataclass
from functools import partial
from numbers import Number
from types import SimpleNamespace
from typing import Any

import numpy as np

from lanefold._blocks import is_stored
from lanefold._core import DType, Expr, asarray
from lanefold._entries import Entry, Kind
from lanefold._load import Archive
from lanefold._masked import is_masked

DEEPEST_NESTING = 64

# An entry, and what gives its array. None is kept, since a mapping may read at each look-up.
Source = tuple[Entry, Callable[[], Any]]


def sources_in(mapping: Mapping[Any, Any]) -> list[Source]:
    return list(_members(mapping, "", 0))


def _members(container: Any, prefix: str, depth: int) -> Iterator[Source]:
    if depth > DEEPEST_NESTING:
        raise ValueError(f"the mapping holds itself, or is over {DEEPEST_NESTING} levels deep")
    if isinstance(container, Archive):
        for name, entry in container._entries.items():
            yield entry._replace(name=prefix + name), partial(container._open, name)
        return
    # HDF5's groups get the names that `load` gives them.
    separator = "/" if type(container).__module__.startswith("h5py") else "."
    is_mapping = isinstance(container, Mapping)
    for key in container if is_mapping else range(len(container)):
        fetch = partial(container.get if is_mapping else container.__getitem__, key)
        yield from _sources(f"{prefix}{key}", fetch, separator, depth)


def _sources(name: str, fetch: Callable[[], Any], separator: str, depth: int) -> Iterator[Source]:
    value = fetch()
    if (members := _container_in(value)) is not None:
        yield from _members(members, name + separator, depth + 1)
        return
    entry = _entry(name, value)
    names = getattr(getattr(value, "dtype", None), "names", None)
    if entry.kind == Kind.ARRAY or not names:
        yield entry, fetch
        return
    for field in names:
        yield from _sources(f"{name}.{field}", partial(_field, fetch, field), separator, depth)


def _field(fetch: Callable[[], Any], name: str) -> Any:
    return fetch()[name]


def _container_in(value: Any) -> Any:
    """The mapping or list of a value that is made of others, or else None."""
    if isinstance(value, Mapping) or _is_list_of_others(value):
        return value
    if isinstance(value, deque):
        return list(value)
    if isinstance(value, SimpleNamespace):
        return vars(value)
    if is_dataclass(value) and not isinstance(value, type) and not hasattr(value, "dtype"):
        return {field.name: getattr(value, field.name, None) for field in fields(value)}
    return None


def _is_list_of_others(value: object, depth: int = 0) -> bool:
    """Whether it is a list or a tuple that holds more than plain numbers and lists of those."""
    if not isinstance(value, list | tuple):
        return False
    return (
        depth > DEEPEST_NESTING
        or any(
            _is_list_of_others(each, depth + 1)
            if isinstance(each, list | tuple)
            else not isinstance(each, int | float | complex | np.number | np.bool_)
            for each in value
        )
        or len({len(each) if isinstance(each, list | tuple) else -1 for each in value}) > 1
    )


def _entry(name: str, value: Any) -> Entry:
    if isinstance(value, str | bytes | None) or getattr(value, "shape", ()) is None:
        return Entry(name, Kind.SKIPPED, reason="it holds text, or nothing")
    try:
        if is_stored(value) or is_masked(type(value)):
            return Entry(name, Kind.ARRAY, DType(value.dtype), tuple(value.shape))
        array = value if isinstance(value, Expr) else asarray(value)
        return Entry(name, Kind.ARRAY, array.dtype, array.shape)
    except (TypeError, BufferError, OverflowError) as error:
        dtype = getattr(value, "dtype", None)
        if isinstance(value, type) or (dtype is None and not _may_hold_numbers(value)):
            return Entry(name, Kind.SKIPPED, reason=f"its type is {type(value).__name__}")
        if isinstance(dtype, np.dtype) and not _has_numbers(value, dtype):
            return Entry(name, Kind.SKIPPED, reason=f"its elements are {dtype}")
        return Entry(name, Kind.UNREAD, reason=str(error))


def _may_hold_numbers(value: object) -> bool:
    """Whether it is a number, a model or a collection of numbers, though it is no array."""
    if isinstance(value, Set | list | tuple):
        return any(map(_may_hold_numbers, value))
    return isinstance(value, Number) or hasattr(value, "shape") or hasattr(value, "state_dict")


def _has_numbers(array: Any, dtype: np.dtype[Any]) -> bool:
    if dtype.kind != "O":
        return dtype.kind not in "USTMm"
    if isinstance(array, np.ndarray):
        return any(map(_may_hold_numbers, array.flat))
    # This is how h5py marks lists of numbers.
    return dtype.metadata is not None and isinstance(dtype.metadata.get("vlen"), np.dtype)
