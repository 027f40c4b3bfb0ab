"""Arrays that are made of pieces of others."""

import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from lanefold._jit.casts import converted
from lanefold._jit.dispatch import array, rule
from lanefold._jit.pieces import as_they_are, concat, joined
from lanefold._jit.probe import like
from lanefold._jit.tracer import MATH, PASS, Tracer
from lanefold._jit.values import Lazy, Unsupported, element_type, lf
from lanefold._jit.views import DEAREST_SLICED_TWICE


def _along(x: Any, axis: int, *bounds: int | None) -> Any:
    return x[(*[slice(None)] * axis, slice(*bounds))]


def _pieces(tracer: Tracer, arrays: Any) -> tuple[Lazy, ...]:
    if not isinstance(arrays, list | tuple) or not arrays:
        raise Unsupported("arrays that are not in a list")
    return tuple(array(tracer, each) for each in arrays)


def _joined(tracer: Tracer, pieces: tuple[Lazy, ...], axis: Any, shaped: Any, *asked: Any) -> Lazy:
    """`shaped` gives each piece its axes. `asked` is NumPy's function and its other arguments."""
    dtype, layout = like(asked[0], pieces, *asked[1:])

    def converted_and_joined(*exprs: Any) -> Any:
        pairs = zip(exprs, pieces, strict=True)
        return concat([shaped(converted(x, each.dtype, dtype)) for x, each in pairs], axis)

    return tracer.build(converted_and_joined, pieces, dtype, layout, MATH)


@rule(np.concatenate)
def _concatenate(tracer: Tracer, arrays: Any, /, axis: Any = 0) -> Lazy:
    if axis is None and any(np.isscalar(each) for each in arrays):
        raise Unsupported("numbers among the arrays")
    return _joined(tracer, _pieces(tracer, arrays), axis, lambda x: x, np.concatenate, axis)


@rule(np.stack)
def _stack(tracer: Tracer, arrays: Any, axis: Any = 0) -> Lazy:
    pieces = _pieces(tracer, arrays)
    place = normalize_axis_index(axis, pieces[0].ndim + 1)
    key = (*[slice(None)] * place, None)
    return _joined(tracer, pieces, place, lambda x: x[key], np.stack, axis)


@rule(np.hstack)
def _hstack(tracer: Tracer, tup: Any) -> Lazy:
    pieces = _pieces(tracer, tup)
    axis = int(pieces[0].ndim > 1)
    return _joined(tracer, pieces, axis, lambda x: x if x.ndim else x[None], np.hstack)


@rule(np.vstack)
def _vstack(tracer: Tracer, tup: Any) -> Lazy:
    pieces = _pieces(tracer, tup)
    return _joined(tracer, pieces, 0, lambda x: x if x.ndim > 1 else x.reshape(1, -1), np.vstack)


@rule(np.dstack)
def _dstack(tracer: Tracer, tup: Any) -> Lazy:
    def deep(x: Any) -> Any:
        return x if x.ndim > 2 else (x if x.ndim == 2 else x.reshape(1, -1))[..., None]

    return _joined(tracer, _pieces(tracer, tup), 2, deep, np.dstack)


@rule(np.column_stack)
def _column_stack(tracer: Tracer, tup: Any) -> Lazy:
    pieces = _pieces(tracer, tup)
    return _joined(
        tracer, pieces, 1, lambda x: x if x.ndim > 1 else x.reshape(-1, 1), np.column_stack
    )


@rule(np.append)
def _append(tracer: Tracer, arr: Any, values: Any, axis: Any = None) -> Lazy:
    return _joined(tracer, _pieces(tracer, (arr, values)), axis, lambda x: x, np.concatenate, axis)


def _stored_if_dear(tracer: Tracer, value: Lazy) -> None:
    """A pending array that is cut up again and again would be computed for each piece."""
    if not value.is_stored():
        root = value.root()
        assert root.term is not None
        if root.term[2] > DEAREST_SLICED_TWICE:
            tracer.store(value)


@rule(np.roll)
def _roll(tracer: Tracer, a: Any, shift: Any, axis: Any = None) -> Lazy:
    value = array(tracer, a)
    if value.size == 0 or not value.shape:
        raise Unsupported("an array that is empty or has no axes")
    axes = (0,) if axis is None else normalize_axis_tuple(axis, value.ndim, allow_duplicate=True)
    shifts = np.broadcast(shift, axes) if np.ndim(shift) or len(axes) > 1 else [(shift, axes[0])]
    steps = [(operator.index(step), int(along)) for step, along in shifts]
    is_flat = axis is None and value.ndim > 1
    _stored_if_dear(tracer, value)

    def rolled(x: Any) -> Any:
        x = lf.reshape(joined(x), -1) if is_flat else x
        for step, along in steps:
            if cut := -step % x.shape[along]:
                x = concat([_along(x, along, cut, None), _along(x, along, cut)], along)
        return lf.reshape(joined(x), value.shape) if is_flat else x

    layout = like(np.roll, value, 1, None if axis is None else 0)[1]
    return tracer.build(
        rolled, [value], value.dtype, layout, PASS if is_flat else 1, calling=as_they_are
    )


def _margins(x: Any, axis: int, before: int, after: int, mode: str) -> tuple[Any, Any]:
    length = x.shape[axis]
    skipped = int(mode == "reflect")
    if mode == "edge" and length:
        ends = _along(x, axis, 1), _along(x, axis, -1, None)
        shapes = ((*x.shape[:axis], n, *x.shape[axis + 1 :]) for n in (before, after))
        first, last = (
            end if end.shape == shape else end.broadcast_to(shape)
            for end, shape in zip(ends, shapes, strict=True)
        )
        return first, last
    if mode not in ("wrap", "reflect", "symmetric") or max(before, after) > length - skipped:
        raise Unsupported(f"mode={mode!r} with these widths")
    x = x if mode == "wrap" else _along(x, axis, None, None, -1)
    start = length - skipped
    return _along(x, axis, start - before, start), _along(x, axis, skipped, skipped + after)


@rule(np.pad)
def _pad(tracer: Tracer, array: Any, pad_width: Any, mode: Any = "constant", **options: Any) -> Any:
    value = _pieces(tracer, [array])[0]
    widths = np.broadcast_to(pad_width, (value.ndim, 2))
    fills = np.broadcast_to(
        options.pop("constant_values", 0) if mode == "constant" else 0, widths.shape
    )
    if options or widths.dtype.kind != "i" or not value.shape:
        raise Unsupported("these options")
    if (widths < 0).any():
        raise ValueError("index can't contain negative values")
    typed = np.empty(fills.shape, value.dtype)
    for place, fill in np.ndenumerate(fills):
        typed[place] = fill
    _stored_if_dear(tracer, value)

    def padded(x: Any) -> Any:
        for axis, (counts, ends) in enumerate(zip(widths.tolist(), typed.tolist(), strict=True)):
            if mode == "constant":
                first, last = (
                    lf.full(
                        (*x.shape[:axis], n, *x.shape[axis + 1 :]), end, element_type(value.dtype)
                    )
                    for n, end in zip(counts, ends, strict=True)
                )
            else:
                first, last = _margins(x, axis, counts[0], counts[1], mode)
            x = concat([first, x, last], axis) if any(counts) else x
        return x

    # NumPy keeps column-major order, but only of an array that is dense.
    if value.layout is not None and not value.is_stored():
        tracer.store(value)
    is_columns = value.layout is not None and value.stored_term()[0].T.is_contiguous
    layout = tuple(range(1, value.ndim + 1)) if is_columns else None
    return tracer.build(padded, [value], value.dtype, layout, calling=as_they_are)


@rule(np.diff)
def _diff(
    tracer: Tracer, a: Any, n: Any = 1, axis: Any = -1, prepend: Any = ..., append: Any = ...
) -> Any:
    if n == 0:
        return a
    value: Any = array(tracer, a)
    if n < 0 or not value.shape:
        raise ValueError("diff takes an order that is not negative, and an array with an axis")
    axis = normalize_axis_index(axis, value.ndim)
    if prepend is not ... or append is not ...:
        end = (*value.shape[:axis], 1, *value.shape[axis + 1 :])
        pieces: Any = [array(tracer, each) for each in (prepend, value, append) if each is not ...]
        pieces = [x if x.shape else np.full_like(value, x, x.dtype, "C", shape=end) for x in pieces]
        value = np.concatenate(pieces, axis)
    step = np.not_equal if value.dtype == bool else np.subtract
    for _ in range(n):
        value = step(_along(value, axis, 1, None), _along(value, axis, -1))
    return value


@rule(np.gradient)
def _gradient(tracer: Tracer, f: Any, *varargs: Any, axis: Any = None) -> Any:
    value: Any = array(tracer, f)
    axes = range(value.ndim) if axis is None else normalize_axis_tuple(axis, value.ndim)
    spacings = varargs * len(axes) if len(varargs) == 1 else varargs or (1.0,) * len(axes)
    if len(spacings) != len(axes) or any(map(np.ndim, spacings)) or value.dtype.kind not in "iuf":
        raise Unsupported("these spacings or elements")
    if any(value.shape[each] < 2 for each in axes):
        raise ValueError("Shape of array too small to calculate a numerical gradient")
    value = value if value.dtype.kind == "f" else value.astype(float)
    results = []
    for along, spacing in zip(axes, spacings, strict=True):
        high, low = (_along(value, along, *ends) for ends in ((2, None), (-2,)))
        first = _along(value, along, 1, 2) - _along(value, along, 1)
        last = _along(value, along, -1, None) - _along(value, along, -2, -1)
        pieces = [first / spacing, (high - low) / (2.0 * spacing), last / spacing]
        results.append(np.empty_like(value))
        results[-1][...] = np.concatenate(pieces, along)
    return results[0] if len(results) == 1 else tuple(results)


@rule(np.trapezoid)
def _trapezoid(tracer: Tracer, y: Any, x: Any = None, dx: Any = 1.0, axis: Any = -1) -> Any:
    value = array(tracer, y)
    axis = normalize_axis_index(axis, value.ndim)
    if x is not None:
        points = array(tracer, x)
        dx = np.diff(points, axis=axis if points.ndim > 1 else 0)
        if points.ndim == 1:
            dx = dx[(..., *[None] * (value.ndim - 1 - axis))]
    return (dx * (_along(value, axis, 1, None) + _along(value, axis, -1)) / 2.0).sum(axis)


@rule(np.repeat)
def _repeat(tracer: Tracer, a: Any, repeats: Any, axis: Any = None) -> Lazy:
    value = array(tracer, a)
    if np.ndim(repeats):
        raise Unsupported("a count for each element")
    count = operator.index(repeats)
    shape = (value.size,) if axis is None else value.shape
    after = normalize_axis_index(axis or 0, len(shape)) + 1

    def repeated(x: Any) -> Any:
        x = lf.reshape(x, (*shape[:after], 1, *shape[after:]))
        x = x.broadcast_to((*shape[:after], count, *shape[after:]))
        return lf.reshape(x, (*shape[: after - 1], shape[after - 1] * count, *shape[after:]))

    return tracer.build(repeated, [value], value.dtype, None, PASS)
