"""Asks NumPy for the type and the memory order of a result, by a call on tiny arrays."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from lanefold._jit.dispatch import Function
from lanefold._jit.values import Layout, Lazy, LazyScalar, Shape, allocate, layout_of


class _Sketch(NamedTuple):
    dtype: np.dtype[Any]
    shape: Shape
    layout: Layout
    is_scalar: bool


@lru_cache(1024)
def _shrunk(shape: Shape) -> Shape:
    return tuple(min(length, 2) for length in shape)


def _sketch(given: Any) -> Any:
    if isinstance(given, Lazy):
        return _Sketch(given.dtype, _shrunk(given.shape), given.layout, type(given) is LazyScalar)
    return tuple(map(_sketch, given)) if type(given) is tuple else given


def _miniature(given: Any) -> Any:
    if type(given) is not _Sketch:
        return tuple(map(_miniature, given)) if type(given) is tuple else given
    dtype, shape, layout, is_scalar = given
    distinct = shape
    if layout is not None:
        distinct = tuple(n if rank else 1 for n, rank in zip(shape, layout, strict=True))
    made = allocate(np.empty, distinct, dtype, layout)
    made[...] = dtype.kind not in "iu"  # integers may be indices
    if is_scalar:
        return made[()]
    return made if distinct == shape else np.broadcast_to(made, shape)


@lru_cache(4096, typed=True)
def _asked(function: Function, /, *args: Any, **kwargs: Any) -> tuple[np.dtype[Any], Layout]:
    with np.errstate(all="ignore"):
        result = np.asarray(function(*_miniature(args), **kwargs))
    return result.dtype, layout_of(result.shape, result.strides)


def like(function: Function, /, *args: Any, **kwargs: Any) -> tuple[np.dtype[Any], Layout]:
    """What is no lazy array must be hashable. This raises what NumPy does for types and axes."""
    return _asked(function, *map(_sketch, args), **kwargs)


def _broadcast(*arrays: Any) -> Any:
    iterator = np.nditer(
        [*arrays, None],
        ["zerosize_ok"],
        op_dtypes=[*(each.dtype for each in arrays), np.dtype(np.uint8)],
    )
    return iterator.operands[-1]


def elementwise_layout(operands: Any) -> Layout:
    for each in operands:
        if isinstance(each, Lazy) and each.layout is not None:
            return like(_broadcast, *(x for x in operands if isinstance(x, Lazy)))[1]
    return None
