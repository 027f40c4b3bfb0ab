"""Calls of ufuncs, and the other functions that work element by element."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from lanefold._jit.casts import converted
from lanefold._jit.dispatch import (
    NUMBERS,
    Function,
    array,
    is_waiting,
    operand,
    rule,
    run_numpy,
)
from lanefold._jit.pieces import by_cell
from lanefold._jit.probe import elementwise_layout, like
from lanefold._jit.tracer import MATH, Tracer
from lanefold._jit.ufuncs import formula_of
from lanefold._jit.values import Lazy, LazyArray, Unsupported, element_type, lf


@lru_cache(4096)
def _loop(ufunc: np.ufunc, types: tuple[Any, ...]) -> tuple[Function, np.dtype[Any], int]:
    """What builds the result from the operands, its type and its cost."""
    build, cost, kinds = formula_of(ufunc)
    for each in types:
        if not isinstance(each, str):
            element_type(each)
    *wanted, result = ufunc.resolve_dtypes((*(_WEAK.get(x, x) for x in types), None))
    if wanted[0].kind not in kinds or all(isinstance(each, str) for each in types):
        raise Unsupported(f"operands of type {wanted[0]}")
    casts = [
        (place, given, loop)
        for place, (given, loop) in enumerate(zip(types, wanted, strict=True))
        if not isinstance(given, str) and given != loop
    ]
    if not casts:
        return build, result, cost

    def cast_and_build(*given: Any) -> Any:
        exprs = list(given)
        for place, source, target in casts:
            exprs[place] = converted(exprs[place], source, target)
        return build(*exprs)

    return cast_and_build, result, cost


# Python's types would equal NumPy's in a key, so their names stand for them.
_WEAK: dict[Any, Any] = {each.__name__: each for each in NUMBERS}


def apply(tracer: Tracer, ufunc: np.ufunc, *inputs: Any, out: Any = None, **options: Any) -> Any:
    if ufunc is np.power and isinstance(inputs[1], np.number) and isinstance(inputs[0], Lazy):
        # A known exponent has shorter forms.
        base = inputs[0].astype(np.result_type(inputs[0].dtype, inputs[1]), copy=False)
        inputs = base, inputs[1].item()
    operands, types, is_row_major = [], [], True
    for each in inputs:
        if type(each) in NUMBERS:
            types.append(type(each).__name__)
        else:
            if type(each) is not LazyArray or each.tracer is not tracer:
                each = operand(tracer, each)
            types.append(each.dtype)
            is_row_major = is_row_major and each.layout is None
        operands.append(each)
    if ufunc is np.power and isinstance(exponent := operands[1], Lazy):
        is_signed = exponent.dtype.kind == "i" and _result_type(*operands).kind == "i"
        if is_signed and exponent.size and tracer.now(lf.read, lf.min, [exponent]) < 0:
            raise ValueError("Integers to negative integer powers are not allowed.")
    if out is not None or options:
        return _with_options(tracer, ufunc, operands, tuple(types), out, **options)
    build, dtype, cost = _loop(ufunc, tuple(types))
    layout = None if is_row_major else elementwise_layout(operands)
    return tracer.build(build, operands, dtype, layout, cost, True, by_cell)


def _mapped(
    tracer: Tracer,
    function: Function,
    operands: Sequence[Any],
    dtype: Any,
    cost: int,
    **options: Any,
) -> Lazy:
    layout = elementwise_layout(operands)
    return tracer.build(function, operands, dtype, layout, cost, calling=by_cell, **options)


def _with_options(
    tracer: Tracer,
    ufunc: np.ufunc,
    operands: list[Any],
    types: tuple[Any, ...],
    out: Any,
    *,
    where: Any = True,
    dtype: Any = None,
) -> Any:
    if dtype is not None:
        wanted = np.dtype(dtype)
        lazies = [x for x in operands if isinstance(x, Lazy)]
        if not all(np.can_cast(each.dtype, wanted, "same_kind") for each in lazies):
            raise Unsupported(f"dtype={wanted}")
        operands = [x.astype(wanted, copy=False) if isinstance(x, Lazy) else x for x in operands]
        types = tuple([each if isinstance(each, str) else wanted for each in types])
    build, result, cost = _loop(ufunc, types)
    if dtype is not None and result != dtype:
        raise Unsupported(f"dtype={np.dtype(dtype)}")
    if out is None:
        if where is not True:
            raise Unsupported("where= without out=")
        return _mapped(tracer, build, operands, result, cost)

    target = output(tracer, out[0])
    if result != target.dtype and not np.can_cast(result, target.dtype, "same_kind"):
        # NumPy raises its own class of error.
        ufunc.resolve_dtypes((*(_WEAK.get(x, x) for x in types), target.dtype))

    def stored(*exprs: Any) -> Any:
        value, wanted = build(*exprs), element_type(result)
        return converted(
            value if value.dtype == wanted else lf.cast(value, wanted), result, target.dtype
        )

    if where is True:
        tracer.write(target, stored, operands, cost, by_cell)
        return out[0]
    mask = array(tracer, where)
    if mask.dtype != bool:
        raise Unsupported("where= that is not boolean")
    tracer.write(
        target,
        lambda keep, old, *exprs: lf.where(keep, stored(*exprs), old),
        [mask, target, *operands],
        cost + 1,
        by_cell,
    )
    return out[0]


def output(tracer: Tracer, out: Any) -> Lazy:
    if not isinstance(out, np.ndarray | LazyArray) or (
        tracer.device is not None and type(out) is np.ndarray
    ):
        raise Unsupported("a target that is no array of this device")
    return array(tracer, out)


def deliver(tracer: Tracer, result: Any, out: Any) -> Any:
    """The result of a function that takes `out`."""
    if out is None:
        return result
    target = output(tracer, out)
    if (target.shape, target.dtype) != (result.shape, result.dtype):
        raise Unsupported("out= of another shape or type")
    tracer.write(target, lambda value: value, [array(tracer, result)], 0, by_cell)
    return out


def small_operands(tracer: Tracer, inputs: Sequence[Any]) -> list[Any] | None:
    """The plain operands, if NumPy is the quicker way to combine them element by element."""
    plain = []
    bound = 1
    for each in inputs:
        if isinstance(each, Lazy):
            if each.size >= tracer.fused_from or each.tracer is not tracer or is_waiting(each):
                return None
            bound *= each.size
            plain.append(each.held)
        elif type(each) in NUMBERS or isinstance(each, np.generic):
            plain.append(each)
        elif type(each) is np.ndarray:
            bound *= each.size
            plain.append(each)
        else:
            return None
    if bound >= tracer.fused_from:
        shapes = {each.shape for each in plain if type(each) is np.ndarray}
        size = 1
        for axis in range(1, max(map(len, shapes), default=0) + 1):
            size *= max(shape[-axis] for shape in shapes if len(shape) >= axis)
        if size >= tracer.fused_from:
            return None
    return plain


def _typed(value: Any, expr: Any, dtype: np.dtype[Any]) -> Any:
    if isinstance(value, Lazy):
        return converted(expr, value.dtype, dtype)
    return lf.full((), expr, element_type(dtype))


def _result_type(*operands: Any) -> np.dtype[Any]:
    return np.result_type(*[x.dtype if isinstance(x, Lazy) else x for x in operands])


@rule(np.where, always=True)
def _where(tracer: Tracer, condition: Any, /, *choices: Any) -> Any:
    if not choices:
        return np.nonzero(condition)
    if tracer.device is None and small_operands(tracer, (condition, *choices)) is not None:
        return run_numpy(tracer, np.where, (condition, *choices), {}, may_write=False)
    test, (a, b) = array(tracer, condition), (operand(tracer, each) for each in choices)
    dtype = _result_type(a, b)

    def chosen(keep: Any, first: Any, second: Any) -> Any:
        keep = converted(keep, test.dtype, np.dtype(bool))
        return lf.where(keep, _typed(a, first, dtype), _typed(b, second, dtype))

    return _mapped(tracer, chosen, (test, a, b), dtype, 1, gives_scalar=False)


@rule(np.select)
def _select(tracer: Tracer, condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    tests = [array(tracer, each) for each in condlist]
    choices = [operand(tracer, each) for each in choicelist]
    result = operand(tracer, default)
    if any(x.dtype != bool for x in tests) or not tests:
        raise Unsupported("conditions that are not boolean")
    result = np.asarray(default, _result_type(result, *choices)) if np.isscalar(default) else result
    for test, choice in reversed(list(zip(tests, choices, strict=True))):
        result = np.where(test, choice, result)
    return result.copy()


@rule(np.clip)
def _clip(
    tracer: Tracer,
    a: Any,
    a_min: Any = None,
    a_max: Any = None,
    out: Any = None,
    *,
    min: Any = None,
    max: Any = None,
) -> Any:
    bounds = (min, max) if a_min is None and a_max is None else (a_min, a_max)
    steps = [
        (step, operand(tracer, bound))
        for step, bound in zip((lf.maximum, lf.minimum), bounds, strict=True)
        if bound is not None
    ]
    operands = [array(tracer, a), *(bound for _, bound in steps)]
    dtype = _result_type(*operands)
    if not steps or dtype.kind in "bc":
        raise Unsupported("these bounds")

    def clipped(*exprs: Any) -> Any:
        result, *limits = (_typed(x, e, dtype) for x, e in zip(operands, exprs, strict=True))
        for (step, _), limit in zip(steps, limits, strict=True):
            result = step(result, limit)
        return result

    return deliver(tracer, _mapped(tracer, clipped, operands, dtype, 2), out)


@rule(np.isclose)
def _isclose(
    tracer: Tracer, a: Any, b: Any, rtol: Any = 1e-05, atol: Any = 1e-08, equal_nan: Any = False
) -> Any:
    x, y = operand(tracer, a), operand(tracer, b)
    if isinstance(y, Lazy):
        y = y.astype(np.result_type(y.dtype, 1.0), copy=False)
    elif isinstance(y, int):
        y = float(y)
    close = (abs(x - y) <= atol + rtol * abs(y)) & np.isfinite(y) | (x == y)
    return close | (np.isnan(x) & np.isnan(y)) if equal_nan else close


@rule(np.allclose)
def _allclose(tracer: Tracer, /, *args: Any, **kwargs: Any) -> bool:
    return bool(_isclose(tracer, *args, **kwargs).all())


@rule(np.array_equal)
def _array_equal(tracer: Tracer, a1: Any, a2: Any) -> bool:
    x, y = array(tracer, a1), array(tracer, a2)
    return x.shape == y.shape and bool(np.equal(x, y).all())


@rule(np.nan_to_num)
def _nan_to_num(
    tracer: Tracer, x: Any, copy: Any = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None
) -> Any:
    value = array(tracer, x)
    fills = [each for each in (nan, posinf, neginf) if each is not None]
    if value.dtype.kind not in "biuf" or not all(type(each) in (int, float) for each in fills):
        raise Unsupported("these types")

    def finite(expr: Any) -> Any:
        if value.dtype.kind != "f":
            return expr
        most = float(np.finfo(value.dtype).max)
        result = lf.where(expr == math.inf, most if posinf is None else posinf, expr)
        result = lf.where(expr == -math.inf, -most if neginf is None else neginf, result)
        return lf.where(lf.isnan(expr), nan, result)

    if copy or not value.shape:
        return tracer.build(finite, [value], *like(np.nan_to_num, value), 3)
    tracer.write(output(tracer, x), finite, [value], 3)
    return x


@rule(np.round, np.around)
def _round(tracer: Tracer, a: Any, decimals: Any = 0, out: Any = None) -> Any:
    value = array(tracer, a)
    if value.dtype.kind != "f" or abs(decimals) > 22:
        raise Unsupported(f"elements of type {value.dtype}")
    scale = 10.0 ** abs(decimals)

    def rounded(x: Any) -> Any:
        return lf.rint(x * scale) / scale if decimals >= 0 else lf.rint(x / scale) * scale

    return deliver(tracer, tracer.build(rounded, [value], *like(np.round, value, decimals), 3), out)


@rule(np.angle)
def _angle(tracer: Tracer, z: Any) -> Any:
    value = array(tracer, z)
    return tracer.build(lf.arg, [value], *like(np.angle, value), MATH)


@rule(np.sinc)
def _sinc(tracer: Tracer, x: Any) -> Any:
    angle = np.multiply(np.pi, array(tracer, x))
    return np.where(angle == 0, 1.0, np.sin(angle) / angle)[()]


@rule(np.polyval)
def _polyval(tracer: Tracer, p: Any, x: Any) -> Any:
    if isinstance(p, np.poly1d):
        raise Unsupported("a poly1d")
    result = np.zeros_like(array(tracer, x))
    coefficients: Any = p if isinstance(p, Lazy) else np.asarray(p)
    for coefficient in coefficients:
        result = result * x + coefficient
    return result
