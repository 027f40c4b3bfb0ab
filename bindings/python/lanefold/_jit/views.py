"""The functions that give views, and so must alias their operand exactly when NumPy's would."""

import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from lanefold._jit.dispatch import rule, run_numpy
from lanefold._jit.probe import like
from lanefold._jit.tracer import Tracer
from lanefold._jit.values import Lazy, LazyArray, Unsupported, layout_of, lengths_of, lf

# A second slice stores a pending array that costs more than this, or a stencil would compute it
# once for each tap.
DEAREST_SLICED_TWICE = 2


def _viewed(tracer: Tracer, given: Any) -> Lazy:
    if not isinstance(given, LazyArray) or given.tracer is not tracer:
        raise Unsupported("a view of a scalar or of a plain array")
    return given


def sliced(tracer: Tracer, value: Lazy, key: tuple[Any, ...]) -> Lazy:
    """`key` is a basic index that gives an array."""
    if not value.is_stored():
        root = value.root()
        assert root.term is not None
        if any(each is not None and each is not ... and each != slice(None) for each in key):
            root.slices += 1
        cost = root.term[2]
        # A copy is mostly sliced because one side is about to be written.
        is_dear = root.slices > (0 if cost == 0 else 1) and not 0 < cost <= DEAREST_SLICED_TWICE
        if is_dear or value.layout is not None:
            tracer.store(value)
    return tracer.view(value, operator.itemgetter(key))


@rule(np.transpose, always=True)
def transposed(tracer: Tracer, a: Any, axes: Any = None) -> Lazy:
    value = _viewed(tracer, a)
    order = tuple(range(value.ndim))[::-1] if axes is None else normalize_axis_tuple(axes, a.ndim)
    if len(order) != value.ndim:
        raise ValueError("axes don't match array")
    layout = None
    if not value.is_stored():
        ranks = value.layout or range(value.ndim, 0, -1)
        shape, strides = (tuple(each[axis] for axis in order) for each in (value.shape, ranks))
        layout = layout_of(shape, strides)
    return tracer.view(value, operator.methodcaller("transpose", order), layout)


@rule(np.swapaxes, always=True)
def _swapaxes(tracer: Tracer, a: Any, axis1: Any, axis2: Any) -> Lazy:
    order = list(range(a.ndim))
    first, second = (normalize_axis_index(each, a.ndim) for each in (axis1, axis2))
    order[first], order[second] = second, first
    return transposed(tracer, a, order)


@rule(np.moveaxis, always=True)
def _moveaxis(tracer: Tracer, a: Any, source: Any, destination: Any) -> Lazy:
    sources, places = (normalize_axis_tuple(each, a.ndim) for each in (source, destination))
    order = [axis for axis in range(a.ndim) if axis not in sources]
    for place, axis in sorted(zip(places, sources, strict=True)):
        order.insert(place, axis)
    return transposed(tracer, a, order)


@rule(np.reshape, always=True)
def _reshape(tracer: Tracer, a: Any, /, shape: Any, order: str = "C") -> Any:
    value = _viewed(tracer, a)
    lengths = lengths_of(shape)
    if order != "C":
        raise Unsupported(f"order={order!r}")
    view = operator.methodcaller("reshape", lengths)
    if not value.is_stored():
        if value.origin is None and value.layout is None:
            return tracer.view(value, view)
        tracer.store(value)
    if tracer.device is None and value.held.flags.c_contiguous:
        return tracer.view(value, view)
    try:
        view(value.stored_term()[0])
    except ValueError:  # it takes a copy, if the shape is right
        return tracer.build(lambda x: lf.reshape(x, lengths), [value], value.dtype, None, 1, False)
    return tracer.view(value, view)


@rule(np.ravel, always=True)
def _ravel(tracer: Tracer, a: Any, order: str = "C") -> Any:
    value = _viewed(tracer, a)
    if not value.is_stored() and (value.origin is not None or value.layout is not None):
        tracer.store(value)
    if value.is_stored() and not value.stored_term()[0].is_contiguous:
        return flattened(tracer, value, order)
    return _reshape(tracer, value, -1, order)


def flattened(tracer: Tracer, a: Any, order: str = "C") -> Lazy:
    if order != "C":
        raise Unsupported(f"order={order!r}")
    return tracer.build(lambda x: lf.reshape(x, a.size), [a], a.dtype)


@rule(np.expand_dims, always=True)
def _expand_dims(tracer: Tracer, a: Any, axis: Any) -> Lazy:
    rank = a.ndim + (len(axis) if isinstance(axis, tuple | list) else 1)
    added = normalize_axis_tuple(axis, rank)
    key = (None if each in added else slice(None) for each in range(rank))
    return sliced(tracer, _viewed(tracer, a), (*key, ...))


@rule(np.squeeze, always=True)
def _squeeze(tracer: Tracer, a: Any, axis: Any = None) -> Lazy:
    value = _viewed(tracer, a)
    like(np.squeeze, value, axis)
    axes = range(a.ndim) if axis is None else normalize_axis_tuple(axis, a.ndim)
    key = [0 if i in axes and n == 1 else slice(None) for i, n in enumerate(a.shape)]
    return sliced(tracer, value, (*key, ...)) if 0 in key else value


@rule(np.flip, always=True)
def _flip(tracer: Tracer, m: Any, axis: Any = None) -> Any:
    axes = range(m.ndim) if axis is None else normalize_axis_tuple(axis, m.ndim)
    return m[tuple(slice(None, None, -1 if each in axes else 1) for each in range(m.ndim))]


rule(np.flipud, always=True)(lambda tracer, m: _flip(tracer, m, 0))
rule(np.fliplr, always=True)(lambda tracer, m: _flip(tracer, m, 1))


@rule(np.atleast_1d, always=True)
def _atleast_1d(tracer: Tracer, a: Any, /) -> Any:
    return a if a.ndim else a[None]


@rule(np.atleast_2d, always=True)
def _atleast_2d(tracer: Tracer, a: Any, /) -> Any:
    return a if a.ndim > 1 else a[(None,) * (2 - a.ndim)]


@rule(np.broadcast_to, always=True)
def _broadcast_to(tracer: Tracer, array: Any, shape: Any) -> Any:
    if tracer.device is None:
        return run_numpy(tracer, np.broadcast_to, (array, shape), {}, may_write=False)
    if not array.is_stored():
        tracer.store(array)
    return tracer.view(array, operator.methodcaller("broadcast_to", shape))


@rule(np.split, np.array_split, always=True)
def _split(tracer: Tracer, ary: Any, indices_or_sections: Any, axis: Any = 0) -> Any:
    before = (slice(None),) * normalize_axis_index(axis, ary.ndim)
    length = ary.shape[axis]
    if np.ndim(indices_or_sections):
        cuts = [0, *map(operator.index, indices_or_sections), length]
    elif indices_or_sections > 0 and length % indices_or_sections == 0:
        cuts = [length // indices_or_sections * i for i in range(indices_or_sections + 1)]
    else:
        raise Unsupported("sections of unequal length")
    return [ary[(*before, slice(*ends))] for ends in zip(cuts, cuts[1:], strict=False)]


def _part(name: str) -> None:
    function = getattr(np, name)

    @rule(function, always=True)
    def part(tracer: Tracer, val: Any) -> Any:
        if name == "real" and val.dtype.kind != "c":
            return val
        if tracer.device is None and isinstance(val, LazyArray):  # a view, which may be written
            return run_numpy(tracer, function, (val,), {}, may_write=False)
        made = tracer.build(getattr(lf, name), [val], *like(function, val))
        if isinstance(made, LazyArray):
            made.is_read_only = True
        return made


_part("real")
_part("imag")


def _from_shape_and_type(function: Any) -> None:
    """These look at no element, so NumPy answers them from an array that takes no memory."""

    @rule(function, always=True)
    def answer(tracer: Tracer, /, *args: Any, **kwargs: Any) -> Any:
        def hollow(x: Any) -> Any:
            return np.broadcast_to(np.zeros((), x.dtype), x.shape) if isinstance(x, Lazy) else x

        return function(*map(hollow, args), **{key: hollow(x) for key, x in kwargs.items()})


for _name in ("shape", "ndim", "size", "result_type", "iscomplexobj", "isrealobj", "can_cast"):
    _from_shape_and_type(getattr(np, _name))
