"""Finding the arrays in nested mappings, such as a `state_dict`."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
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
        name = f"{prefix}{key}"
        fetch = partial(container.get if is_mapping else container.__getitem__, key)
        value = fetch()
        if isinstance(value, Mapping) or _is_list_of_others(value):
            yield from _members(value, name + separator, depth + 1)
        else:
            yield _entry(name, value), fetch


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
    except TypeError as error:
        if not hasattr(value, "dtype"):
            return Entry(name, Kind.SKIPPED, reason=f"its type is {type(value).__name__}")
        if _is_not_numeric(value.dtype):
            return Entry(name, Kind.SKIPPED, reason=f"its elements are {value.dtype}")
        return Entry(name, Kind.UNREAD, reason=str(error))


def _is_not_numeric(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and (dtype.kind in "OUSTMm" or dtype.fields is not None)
