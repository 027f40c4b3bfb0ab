"""New arrays: copies, arrays like others, and the constructors, which dispatch on nothing."""

import math
import threading
from functools import partial, wraps
from typing import Any

import numpy as np

from lanefold._jit.assignment import assign
from lanefold._jit.casts import converted
from lanefold._jit.composites import meshgrid
from lanefold._jit.dispatch import (
    REFUSALS,
    RULES,
    Function,
    array,
    fall_back,
    is_waiting,
    lazies_in,
    operand,
    refusal,
    rule,
    run_numpy,
)
from lanefold._jit.elementwise import output
from lanefold._jit.pieces import by_cell
from lanefold._jit.probe import like
from lanefold._jit.tracer import Tracer
from lanefold._jit.values import (
    Layout,
    Lazy,
    LazyScalar,
    Shape,
    Unsupported,
    allocate,
    lengths_of,
    lf,
)


class _Current(threading.local):
    tracer: Tracer | None = None


current = _Current()


def _astype(x: Any, dtype: Any, order: Any) -> Any:
    return x.astype(dtype, order)


def astype(
    tracer: Tracer,
    x: Any,
    dtype: Any,
    order: Any = "K",
    *,
    copy: Any = True,
    is_array: bool = False,
) -> Lazy:
    """A scalar stays one, unless `is_array`."""
    value, wanted = array(tracer, x), np.dtype(dtype)
    is_scalar = type(value) is LazyScalar
    if not copy and wanted == value.dtype and not (is_scalar and is_array):
        if order == "K":
            return value
        if not value.is_stored() and (value.origin is not None or order != "C" or value.layout):
            tracer.store(value)
        if not value.is_stored() or _is_dense(value, order):
            return value
    if order == "A":
        raise Unsupported("order='A'")
    layout = like(_astype, value, value.dtype, order)[1] if value.ndim > 1 else None
    return tracer.build(
        lambda expr: converted(expr, value.dtype, wanted),
        [value],
        wanted,
        layout,
        int(wanted != value.dtype),
        gives_scalar=is_scalar and not is_array,
        calling=by_cell,
    )


def _is_dense(value: Lazy, order: str) -> bool:
    elements = value.stored_term()[0]
    return bool(
        (order != "F" and elements.is_contiguous) or (order != "C" and elements.T.is_contiguous)
    )


@rule(np.copy)
def _copy(tracer: Tracer, a: Any, order: Any = "K") -> Lazy:
    return astype(tracer, a, a.dtype, order, is_array=True)


rule(np.astype)(lambda tracer, x, dtype, /, *, copy=True: astype(tracer, x, dtype, copy=copy))


@rule(np.copyto)
def _copyto(tracer: Tracer, dst: Any, src: Any, *, where: Any = True) -> None:
    source = operand(tracer, src)
    own = source.dtype if isinstance(source, Lazy) else np.result_type(dst.dtype, source)
    if not np.can_cast(own, dst.dtype, "same_kind") or array(tracer, where).dtype != bool:
        raise Unsupported("these types")
    assign(
        tracer,
        output(tracer, dst),
        src if where is True else np.where(where, np.full_like(dst, src), dst),
    )


def _filled(tracer: Tracer, shape: Shape, fill: Any, dtype: np.dtype[Any], layout: Layout) -> Any:
    """`fill` is None for an array that is not initialised."""
    if fill is None:
        empty = np.empty if tracer.device is None else partial(lf.empty, device=tracer.device)
        return tracer.adopt(allocate(empty, shape, dtype, layout))
    if not isinstance(fill, Lazy):
        fill = np.full(np.shape(fill), fill, dtype)[()]
    source = array(tracer, fill)

    def spread(x: Any) -> Any:
        return converted(x, source.dtype, dtype).broadcast_to(shape)

    return tracer.build(spread, [source], dtype, layout, 0, gives_scalar=False)


def _like(
    fill: Any,
    tracer: Tracer,
    a: Any,
    dtype: Any = None,
    order: Any = "K",
    subok: Any = True,
    shape: Any = None,
) -> Any:
    lengths = a.shape if shape is None else lengths_of(shape)
    if order not in ("K", "C", "F") or (order != "C" and len(lengths) != a.ndim):
        raise Unsupported("this order or shape")
    layout = None if order == "C" else like(np.empty_like, a, None, order)[1]
    return _filled(tracer, lengths, fill, a.dtype if dtype is None else np.dtype(dtype), layout)


_function: Function
for _function, _fill in ((np.empty_like, None), (np.zeros_like, 0), (np.ones_like, 1)):
    RULES[_function] = partial(_like, _fill)


@rule(np.full_like)
def _full_like(tracer: Tracer, a: Any, fill_value: Any, *args: Any, **kwargs: Any) -> Any:
    if fill_value is None:
        raise Unsupported("None as a value")
    return _like(fill_value, tracer, a, *args, **kwargs)


# What a traced function finds in place of NumPy's constructors. Each rule gives NotImplemented if
# the result should be plain.
CONSTRUCTORS: dict[Function, Function] = {}


def _constructor(function: Function, body: Function) -> None:
    @wraps(function)
    def constructor(*args: Any, **kwargs: Any) -> Any:
        tracer = current.tracer
        if tracer is None:
            return function(*args, **kwargs)
        try:
            made = body(tracer, *args, **kwargs)
        except REFUSALS as error:
            if not lazies_in((*args, *kwargs.values())):
                return function(*args, **kwargs)
            reason = refusal(tracer, error)
        else:
            return function(*args, **kwargs) if made is NotImplemented else made
        return fall_back(tracer, function, args, kwargs, reason)

    CONSTRUCTORS[function] = constructor


def _uniform(fill: Any, tracer: Tracer, shape: Any, dtype: Any = None) -> Any:
    lengths = lengths_of(shape)
    if math.prod(lengths) < tracer.tracked_from and not isinstance(fill, Lazy):
        return NotImplemented
    return _filled(tracer, lengths, fill, np.dtype(dtype), None)


def _full(tracer: Tracer, shape: Any, fill_value: Any, dtype: Any = None) -> Any:
    if fill_value is None:
        return NotImplemented
    own = array(tracer, fill_value).dtype
    return _uniform(fill_value, tracer, shape, own if dtype is None else dtype)


def _converting(copies: Any, usual_order: str) -> Function:
    def convert(
        tracer: Tracer, a: Any, /, dtype: Any = None, *, order: Any = None, copy: Any = copies
    ) -> Any:
        if not isinstance(a, Lazy):
            if not isinstance(a, list | tuple) or not (lazies := lazies_in(a)):
                return NotImplemented
            if tracer.device is None and not any(
                x.size >= tracer.fused_from or is_waiting(x) for x in lazies
            ):
                options = {"order": order or usual_order}
                return run_numpy(tracer, np.array, (a, dtype), options, may_write=False)
            if dtype is not None and np.dtype(dtype).kind != "f":
                raise Unsupported("a list that is converted to this type")
            a, order, copy = np.stack(a), order or "C", None
        if copy is False or not (a.shape or usual_order == "K"):
            raise Unsupported("these options")
        wanted = a.dtype if dtype is None else dtype
        return astype(tracer, a, wanted, order or usual_order, copy=copy, is_array=True)

    return convert


def _sequence(function: Function, tracer: Tracer, /, *args: Any, **kwargs: Any) -> Any:
    """NumPy makes these. Beside a device they stay on the host until an operation takes them."""
    if tracer.device is not None and any(each.shape for each in lazies_in(args)):
        raise Unsupported("bounds that are arrays")
    return run_numpy(tracer, function, args, kwargs, may_write=False)


for _function, _fill in ((np.empty, None), (np.zeros, 0), (np.ones, 1)):
    _constructor(_function, partial(_uniform, _fill))
_constructor(np.full, _full)
_constructor(np.meshgrid, meshgrid)
_constructor(np.array, _converting(True, "K"))
_constructor(np.asarray, _converting(None, "K"))
_constructor(np.asanyarray, _converting(None, "K"))
_constructor(np.ascontiguousarray, _converting(None, "C"))
for _function in (np.arange, np.linspace):
    _constructor(_function, partial(_sequence, _function))
