"""`describe` and `compare`, of arrays in memory or in storage."""

import math
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

import lanefold._core as _core
from lanefold._blocks import is_stored, read_in_blocks
from lanefold._core import Comparison, Description, Expr, Stream
from lanefold._masked import is_masked, without_masks
from lanefold._types import Operand, ShapeLike

Report = TypeVar("Report", Description, Comparison)


def describe(
    x: Operand,
    *,
    mask: Operand | None = None,
    axis: ShapeLike | None = None,
    stream: Stream | None = None,
) -> Description:
    """The usual questions about one array, answered at once in one pass.

    `mask` keeps only the elements where it is not zero. With `axis`, each field is a NumPy array
    with a value for each line. An h5py data set or a dask array is read in blocks.
    """
    if mask is None and axis is None and _is_plain(x):
        return _core._describe(x, stream)
    return _report(Description, [x], mask, axis, stream)


def compare(
    want: Operand,
    got: Operand,
    *,
    atol: float = 0.0,
    rtol: float = 0.0,
    mask: Operand | None = None,
    axis: ShapeLike | None = None,
    stream: Stream | None = None,
) -> Comparison:
    """Compares arrays of equal shapes and any two element types, at once and in one pass.

    Integers differ exactly. Two NaNs, or the same infinity, are equal; any other pair that is not
    finite is a mismatch. `mask` and `axis` are as for `describe`, and so is reading in blocks.
    """
    if mask is None and axis is None and _is_plain(want) and _is_plain(got):
        return _core._compare(want, got, atol, rtol, stream)
    return _report(Comparison, [want, got], mask, axis, stream, atol, rtol)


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
