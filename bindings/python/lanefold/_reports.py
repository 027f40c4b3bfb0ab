"""`describe` and `compare`, of arrays in memory or in storage."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar, overload

import numpy as np

import lanefold._core as _core
from lanefold._blocks import is_stored, read_in_blocks
from lanefold._core import Comparison, Description, Expr, Stream
from lanefold._masked import is_masked, without_masks
from lanefold._tables import ComparisonTable, Levels, Patterns, Table, Tolerance, rules_of, tabulate
from lanefold._types import Operand, ShapeLike

Report = TypeVar("Report", Description, Comparison)


@overload
def describe(
    x: Mapping[Any, Any],
    *,
    include: Patterns = None,
    exclude: Patterns = None,
    quantiles: Levels = None,
    stream: Stream | None = None,
) -> Table: ...
@overload
def describe(
    x: Operand,
    *,
    mask: Operand | None = None,
    axis: ShapeLike | None = None,
    stream: Stream | None = None,
) -> Description: ...
def describe(
    x: Any,
    *,
    mask: Operand | None = None,
    axis: ShapeLike | None = None,
    include: Patterns = None,
    exclude: Patterns = None,
    quantiles: Levels = None,
    stream: Stream | None = None,
) -> Description | Table:
    """The usual questions about one array, answered at once in one pass.

    `mask` keeps only the elements where it is not zero. With `axis`, each field is a NumPy array
    with a value for each line. An h5py data set or a dask array is read in blocks.

    A mapping of names to arrays, which may be nested, gives a `Table`. `include` and `exclude` are
    patterns such as "*.weight", and each level of `quantiles` adds a column.
    """
    if type(x) is not np.ndarray and isinstance(x, Mapping):
        _refuse("one array", mask=mask, axis=axis)
        return Table(*tabulate([x], rules_of(include, exclude, quantiles), stream))
    if include is not None or exclude is not None or quantiles is not None:
        _refuse("a mapping", include=include, exclude=exclude, quantiles=quantiles)
    if mask is None and axis is None and _is_plain(x):
        return _core._describe(x, stream)
    return _report(Description, [x], mask, axis, stream)


@overload
def compare(
    want: Mapping[Any, Any],
    got: Mapping[Any, Any],
    *,
    atol: Tolerance = 0.0,
    rtol: Tolerance = 0.0,
    include: Patterns = None,
    exclude: Patterns = None,
    rename: Mapping[str, str] | None = None,
    quantiles: Levels = None,
    stream: Stream | None = None,
) -> ComparisonTable: ...
@overload
def compare(
    want: Operand,
    got: Operand,
    *,
    atol: float = 0.0,
    rtol: float = 0.0,
    mask: Operand | None = None,
    axis: ShapeLike | None = None,
    stream: Stream | None = None,
) -> Comparison: ...
def compare(
    want: Any,
    got: Any,
    *,
    atol: Any = 0.0,
    rtol: Any = 0.0,
    mask: Operand | None = None,
    axis: ShapeLike | None = None,
    include: Patterns = None,
    exclude: Patterns = None,
    rename: Mapping[str, str] | None = None,
    quantiles: Levels = None,
    stream: Stream | None = None,
) -> Comparison | ComparisonTable:
    """Compares arrays of equal shapes and any two element types, at once and in one pass.

    Integers differ exactly. Two NaNs, or the same infinity, are equal; any other pair that is not
    finite is a mismatch. `mask` and `axis` are as for `describe`, and so is reading in blocks.

    Two mappings give a `ComparisonTable`, with `include` and `exclude` as for `describe`. A name
    or a shape that only one side has is a mismatch. `rename` maps text in the names of `got` to its
    replacement, where ^ is the start and $ the end. A tolerance may map patterns to numbers, of
    which the first that matches counts. `quantiles` are those of the error.
    """
    if type(want) is not np.ndarray and isinstance(want, Mapping):
        if not isinstance(got, Mapping):
            raise TypeError(f"compare: want is a mapping, but got is a {type(got).__name__}")
        _refuse("one array", mask=mask, axis=axis)
        rules = rules_of(include, exclude, quantiles, rename, atol, rtol)
        table = ComparisonTable(*tabulate([want, got], rules, stream))
        if table.totals["arrays"] == 0 and (want or got):
            raise ValueError("the mappings have no arrays to compare")
        return table
    if type(got) is not np.ndarray and isinstance(got, Mapping):
        raise TypeError(f"compare: got is a mapping, but want is a {type(want).__name__}")
    if type(atol) is dict or type(rtol) is dict:
        raise TypeError("a tolerance by pattern is only for mappings")
    if include is not None or exclude is not None or rename is not None or quantiles is not None:
        _refuse("mappings", include=include, exclude=exclude, rename=rename, quantiles=quantiles)
    if mask is None and axis is None and _is_plain(want) and _is_plain(got):
        return _core._compare(want, got, atol, rtol, stream)
    return _report(Comparison, [want, got], mask, axis, stream, atol, rtol)


def _refuse(subject: str, **options: object) -> None:
    for name, value in options.items():
        if value is not None:
            raise TypeError(f"{name} is only for {subject}")


def _is_plain(array: object) -> bool:
    return type(array) is np.ndarray or not (is_masked(type(array)) or is_stored(array))


def _report(
    kind: type[Report],
    operands: Sequence[Any],
    mask: Any,
    axis: ShapeLike | None,
    stream: Stream | None,
    *tolerances: float,
) -> Report:
    def parts(*arrays: Any) -> tuple[Expr, ...]:
        plain, keep = without_masks(arrays[:-1], arrays[-1])
        return tuple(_core._report_parts(plain, keep, axis, *tolerances))

    arrays = [*operands, mask]
    if any(map(is_stored, arrays)):
        arrays = [
            each if each is None or hasattr(each, "shape") else np.asarray(each) for each in arrays
        ]
        parts(*map(_stand_in, arrays))  # refuses shapes and options before anything is read
        values = read_in_blocks(parts, arrays, axis, stream)
    else:
        values = _core.read(*parts(*arrays), stream=stream)
    return kind._from_parts(values, axis is not None)


def _stand_in(array: Any) -> Any:
    """One with no memory, and the shape and type of a stored array."""
    if not is_stored(array):
        return array
    if array.shape is None or any(map(math.isnan, array.shape)):
        raise ValueError("the array's shape is not known; for dask, call compute_chunk_sizes()")
    return np.broadcast_to(np.zeros((), array.dtype), array.shape)
