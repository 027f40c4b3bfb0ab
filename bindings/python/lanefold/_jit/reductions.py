"""Statistics, quantiles and scans."""

import math
import operator
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from lanefold._jit.casts import converted
from lanefold._jit.dispatch import RULES, Function, array, rule
from lanefold._jit.elementwise import deliver
from lanefold._jit.probe import like
from lanefold._jit.tracer import PASS, Tracer
from lanefold._jit.values import Lazy, Unsupported, element_type, lf


def _filled(tracer: Tracer, given: Any) -> Lazy:
    value = array(tracer, given)
    if value.size == 0:
        raise Unsupported("an empty array")
    return value


def _count(value: Lazy, axis: Any) -> int:
    if axis is None:
        return value.size
    return math.prod(value.shape[each] for each in normalize_axis_tuple(axis, value.ndim))


def _skips_nan(function: Function, value: Lazy) -> bool:
    """Integers have no NaN, so they need no mask."""
    return function.__name__.startswith("nan") and value.dtype.kind not in "biu"


def wrapping_sum(x: Any, **options: Any) -> Any:
    """lanefold's sums saturate. Those of the halves of 64-bit integers have no need to."""
    if x.dtype not in (lf.int64, lf.uint64):
        return lf.sum(x, **options)
    return (lf.sum(x >> 32, **options) << 32) + lf.sum(x & 0xFFFFFFFF, **options)


def _wrapping_product(x: Any, axis: Any, keepdims: bool, mask: Any) -> Any:
    if "int" not in x.dtype.name:
        return lf.prod(x, axis=axis, keepdims=keepdims, mask=mask)
    x = x if mask is None else lf.where(mask, x, 1)
    axes = range(x.ndim) if axis is None else normalize_axis_tuple(axis, x.ndim)
    for each in axes:
        x = lf.inclusive_scan(x, axis=each, op="mul")[(slice(None),) * each + (slice(-1, None),)]
    return x if keepdims else x.reshape([n for i, n in enumerate(x.shape) if i not in axes])


def _reduce(
    function: Function,
    ours: Function,
    tracer: Tracer,
    a: Any,
    axis: Any,
    out: Any,
    keepdims: Any,
    where: Any = True,
    dtype: Any = None,
    **options: Any,
) -> Any:
    value = _filled(tracer, a)
    asked = {} if dtype is None else {"dtype": dtype}
    result, layout = like(function, value, axis=axis, keepdims=keepdims, **asked)
    masks = [] if where is True else [array(tracer, where)]
    if any(mask.dtype != bool for mask in masks):
        raise Unsupported("where= that is not boolean")
    if dtype is not None and result.kind != "f" and ours not in (wrapping_sum, _wrapping_product):
        raise Unsupported(f"dtype={result}")
    skips_nan = _skips_nan(function, value)

    def reduced(x: Any, mask: Any = None) -> Any:
        if mask is not None:
            mask = mask.broadcast_to(x.shape)
        if skips_nan:
            mask = ~lf.isnan(x) if mask is None else mask & ~lf.isnan(x)
        if dtype is not None or ours is _wrapping_product:
            x = converted(x, value.dtype, result)
        return ours(x, axis=axis, keepdims=bool(keepdims), mask=mask, **options)

    return deliver(tracer, tracer.build(reduced, [value, *masks], result, layout, PASS), out)


def _total(
    function: Function,
    ours: Function,
    tracer: Tracer,
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    keepdims: Any = False,
    *,
    where: Any = True,
) -> Any:
    return _reduce(function, ours, tracer, a, axis, out, keepdims, where, dtype)


def _spread(
    function: Function,
    ours: Function,
    tracer: Tracer,
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    ddof: Any = 0,
    keepdims: Any = False,
    *,
    where: Any = True,
) -> Any:
    if ddof and (
        where is not True or ddof != int(ddof) or not 0 < ddof < _count(array(tracer, a), axis)
    ):
        raise Unsupported(f"ddof={ddof}")
    return _reduce(function, ours, tracer, a, axis, out, keepdims, where, dtype, ddof=int(ddof))


def _extreme(
    function: Function,
    ours: Function,
    tracer: Tracer,
    a: Any,
    axis: Any = None,
    out: Any = None,
    keepdims: Any = False,
    initial: Any = None,
) -> Any:
    if initial is None:
        return _reduce(function, ours, tracer, a, axis, out, keepdims)
    if function not in (np.min, np.max, np.amin, np.amax):
        raise Unsupported("initial=")
    result = _reduce(function, ours, tracer, a, axis, None, keepdims)
    start = np.array(initial, result.dtype)[()]
    return deliver(tracer, (np.minimum if ours is lf.min else np.maximum)(result, start), out)


def _nan_index(
    function: Function,
    fill: float,
    tracer: Tracer,
    a: Any,
    axis: Any = None,
    out: Any = None,
    *,
    keepdims: Any = False,
) -> Any:
    value: Any = _filled(tracer, a)
    if value.dtype.kind == "f":
        if np.isnan(value).all(axis).any():
            raise ValueError("All-NaN slice encountered")
        value = np.where(np.isnan(value), fill, value)
    return function(value, axis, out, keepdims=keepdims)


def _quantile(
    function: Function,
    whole: int,
    tracer: Tracer,
    a: Any,
    q: Any,
    axis: Any = None,
    out: Any = None,
    *,
    method: str = "linear",
    keepdims: Any = False,
) -> Any:
    value, levels = _filled(tracer, a), np.asarray(q)
    if method not in ("linear", "lower", "higher", "nearest", "midpoint"):
        raise Unsupported(f"method={method!r}")
    if levels.ndim > 1 or levels.dtype.kind not in "if" or levels.dtype.itemsize < 8:
        raise Unsupported("these levels")
    sample = q if type(q) in (int, float) else array(tracer, np.zeros_like(levels))
    if type(sample) is float:
        sample = 0.5
    result, layout = like(function, value, sample, axis=axis, method=method, keepdims=keepdims)
    shares = (levels / whole).tolist()
    skips_nan = _skips_nan(function, value)

    def quantiles(x: Any) -> Any:
        mask = ~lf.isnan(x) if skips_nan else None
        x = converted(x, value.dtype, result) if value.dtype.kind == "f" else x
        return lf.quantile(x, shares, method, axis=axis, keepdims=bool(keepdims), mask=mask)

    return deliver(tracer, tracer.build(quantiles, [value], result, layout, 2 * PASS), out)


def _median(function: Function, ours: Function, tracer: Tracer, *args: Any, **kwargs: Any) -> Any:
    if len(args) > 3:
        raise Unsupported("overwrite_input")
    return _extreme(function, ours, tracer, *args, **kwargs)


def _scan(
    function: Function,
    op: str,
    tracer: Tracer,
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
) -> Any:
    value = _filled(tracer, a)
    result, layout = like(function, value, axis, dtype)
    if result.kind == "b" or (op in ("minimum", "maximum") and result.kind == "c"):
        raise Unsupported(f"elements of type {result}")
    skips_nan = _skips_nan(function, value)

    def scanned(x: Any) -> Any:
        x = lf.where(lf.isnan(x), int(op == "mul"), x) if skips_nan else x
        x = converted(x, value.dtype, result)
        return lf.inclusive_scan(x, axis=axis, op=op, dtype=element_type(result))

    return deliver(tracer, tracer.build(scanned, [value], result, layout, PASS), out)


# The form of the arguments, our function or its option, and NumPy's functions.
_TABLE: list[tuple[Function, Any, str]] = [
    (_total, wrapping_sum, "sum nansum"),
    (_total, _wrapping_product, "prod nanprod"),
    (_total, lf.mean, "mean nanmean"),
    (_spread, lf.var, "var nanvar"),
    (_spread, lf.stddev, "std nanstd"),
    (_extreme, lf.min, "min amin nanmin"),
    (_extreme, lf.max, "max amax nanmax"),
    (_extreme, lf.argmin, "argmin"),
    (_extreme, lf.argmax, "argmax"),
    (_extreme, lf.any, "any"),
    (_extreme, lf.all, "all"),
    (_median, lf.median, "median nanmedian"),
    (_quantile, 1, "quantile nanquantile"),
    (_quantile, 100, "percentile nanpercentile"),
    (_scan, "add", "cumsum nancumsum"),
    (_scan, "mul", "cumprod nancumprod"),
]
for _form, _ours, _names in _TABLE:
    for _function in (getattr(np, name) for name in _names.split()):
        RULES[_function] = partial(_form, _function, _ours)
RULES[np.nanargmin] = partial(_nan_index, np.argmin, math.inf)
RULES[np.nanargmax] = partial(_nan_index, np.argmax, -math.inf)


def _along_first_axis(body: Function, tracer: Tracer, a: Any, axis: Any = 0, **options: Any) -> Any:
    """The methods of a ufunc have another default axis, and get `out` in a tuple."""
    (out,) = options.pop("out", (None,))
    if options.get("dtype", ...) is None:
        del options["dtype"]
    return body(tracer, a, axis, out=out, **options)


for _ufunc, _reduction, _op in (
    (np.add, np.sum, "add"),
    (np.multiply, np.prod, "mul"),
    (np.minimum, np.min, "minimum"),
    (np.maximum, np.max, "maximum"),
    (np.logical_and, np.all, None),
    (np.logical_or, np.any, None),
):
    RULES[_ufunc.reduce] = partial(_along_first_axis, RULES[_reduction])
    if _op is not None:
        _body = partial(_scan, _ufunc.accumulate, _op)
        RULES[_ufunc.accumulate] = partial(_along_first_axis, _body)


@rule(np.count_nonzero)
def _count_nonzero(tracer: Tracer, a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    count = _reduce(np.count_nonzero, lf.count_nonzero, tracer, a, axis, None, keepdims)
    return int(count) if _COUNTS_ARE_PYTHONS and axis is None and not keepdims else count


_COUNTS_ARE_PYTHONS = not isinstance(np.count_nonzero([1]), np.generic)  # before NumPy 2.3


@rule(np.ptp)
def _ptp(tracer: Tracer, a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    return np.subtract(np.max(a, axis, keepdims=keepdims), np.min(a, axis, keepdims=keepdims))


@rule(np.average)
def _average(
    tracer: Tracer, a: Any, axis: Any = None, weights: Any = None, *, keepdims: Any = False
) -> Any:
    value = _filled(tracer, a)
    if weights is None:
        return np.mean(value, axis, keepdims=keepdims)
    given = array(tracer, weights)
    if given.shape != value.shape:
        along = normalize_axis_index(operator.index(axis), value.ndim)
        if given.shape != (value.shape[along],):
            raise ValueError("Shape of weights must be consistent with shape of a along the axis.")
        given = given.reshape([-1 if each == along else 1 for each in range(value.ndim)])
    dtype = np.result_type(value.dtype, given.dtype, *("f8",) * (value.dtype.kind in "biu"))
    total = given.sum(axis, dtype, keepdims=keepdims)
    mean = np.multiply(value, given, dtype=dtype).sum(axis, keepdims=keepdims) / total
    if np.any(total == 0):
        raise ZeroDivisionError("Weights sum to zero, can't be normalized")
    return mean


_NORMS = {
    2: lf.norm_l2,
    1: lf.norm_l1,
    0: lf.count_nonzero,
    math.inf: lf.max_abs,
    -math.inf: lf.min_abs,
}


@rule(np.linalg.norm)
def _norm(tracer: Tracer, x: Any, ord: Any = None, axis: Any = None, keepdims: Any = False) -> Any:
    value = _filled(tracer, x)
    result, layout = like(np.linalg.norm, value, ord, axis, keepdims)
    axes = value.ndim if axis is None else len(normalize_axis_tuple(axis, value.ndim))
    order = 2 if ord in (None, "fro") else ord
    if axes != 1 and ord not in (None, "fro"):
        raise Unsupported("this norm of a matrix")

    def norm(expr: Any) -> Any:
        expr = converted(expr, value.dtype, result) if value.dtype.kind in "biu" else expr
        options = {"axis": axis, "keepdims": bool(keepdims)}
        if order in _NORMS:
            return _NORMS[order](expr, **options)
        return lf.sum(lf.abs(expr) ** float(order), **options) ** (1 / float(order))

    return tracer.build(norm, [value], result, layout, PASS)
