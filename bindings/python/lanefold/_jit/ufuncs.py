"""NumPy's ufuncs, as expressions. Operands come in the types of the loop that NumPy would run."""

import math
import sys
from typing import Any, NamedTuple

import numpy as np

from lanefold._jit.dispatch import NUMBERS, Function
from lanefold._jit.tracer import MATH
from lanefold._jit.values import Unsupported, lf


class Formula(NamedTuple):
    build: Function
    cost: int = 1
    kinds: str = "biufcV"  # of the loop's first operand; bfloat16 is V


def _multiplied(base: Any, exponent: int) -> Any:
    if exponent < 2:
        return base if exponent else lf.full(base.shape, 1, base.dtype)
    half = _multiplied(base, exponent // 2)
    return half * half * base if exponent % 2 else half * half


def _power(base: Any, exponent: Any) -> Any:
    is_plain = type(exponent) in NUMBERS
    dtype = exponent.dtype if type(base) in NUMBERS else base.dtype
    if "int" in dtype.name:
        if not is_plain:  # the caller has checked that none is negative
            base = lf.full((), base, dtype) if type(base) in NUMBERS else base
            return lf.pow(base, lf.cast(exponent, lf.uint64))
        if exponent < 0:
            raise ValueError("Integers to negative integer powers are not allowed.")
        if exponent > np.iinfo(dtype).max:
            raise OverflowError(f"Python integer {exponent} out of bounds for {dtype}")
        return _multiplied(base, exponent)
    if is_plain and type(exponent) is not complex and dtype.itemsize > 2:
        if exponent in (1, 2, 3, 4):
            return _multiplied(base, int(exponent))
        if exponent == 0.5:
            return lf.sqrt(base)
        if exponent == -1:
            return 1 / base
    return lf.pow(base, exponent)


def _logaddexp(a: Any, b: Any) -> Any:
    high = lf.maximum(a, b)
    return high + lf.where(lf.eq(a, b), math.log(2), lf.log1p(lf.exp(-lf.abs(lf.sub(a, b)))))


def _logaddexp2(a: Any, b: Any) -> Any:
    rest = lf.log1p(lf.exp2(-lf.abs(lf.sub(a, b)))) / math.log(2)
    return lf.maximum(a, b) + lf.where(lf.eq(a, b), 1, rest)


_PLAIN = """add subtract:sub multiply:mul divide:div negative:negate absolute:abs fabs square
    minimum maximum fmin fmax less:lt less_equal:lte equal:eq greater_equal:gte greater:gt
    not_equal:ne isnan isinf isfinite signbit bitwise_and bitwise_or bitwise_xor invert:bitwise_not
    left_shift right_shift logical_and logical_or logical_not conjugate:conj ceil floor rint trunc
    copysign sqrt"""
_MATH = "exp log"
_REAL_MATH = """remainder:mod fmod floor_divide arccos:acos arccosh:acosh arcsin:asin arcsinh:asinh
    arctan:atan arctanh:atanh arctan2:atan2 cbrt cos cosh exp2 expm1 hypot log10 log1p log2
    nextafter sin sinh tan tanh"""
_SCIPY = "erf erfc erfcx erfinv erfcinv ndtr:normcdf ndtri:normcdfinv"


def _renamed(names: str, *facts: Any) -> dict[str, Formula]:
    """Each word is their name and, if it differs, ours."""
    pairs = (word.partition(":") for word in names.split())
    return {theirs: Formula(getattr(lf, ours or theirs), *facts) for theirs, _, ours in pairs}


_NUMPY_FORMULAS = {
    **_renamed(_PLAIN),
    **_renamed(_MATH, MATH),
    **_renamed(_REAL_MATH, MATH, "biufV"),
    "sign": Formula(lf.sign, kinds="iufV"),
    "positive": Formula(lambda a: a),
    "power": Formula(_power, 2),
    "float_power": Formula(lf.pow, MATH),
    "reciprocal": Formula(lambda a: 1 / a, kinds="fcV"),
    "logical_xor": Formula(lambda a, b: lf.ne(a, 0) ^ lf.ne(b, 0)),
    "logaddexp": Formula(_logaddexp, 2 * MATH, "f"),
    "logaddexp2": Formula(_logaddexp2, 2 * MATH, "f"),
    "heaviside": Formula(lambda a, b: lf.where(a == 0, b, lf.maximum(lf.sign(a), 0)), 2, "f"),
    **dict.fromkeys(("deg2rad", "radians"), Formula(lambda a: a * (math.pi / 180))),
    **dict.fromkeys(("rad2deg", "degrees"), Formula(lambda a: a * (180 / math.pi))),
}
_SCIPY_FORMULAS = {
    **_renamed(_SCIPY, MATH, "f"),
    "expit": Formula(lambda a: 1 / (1 + lf.exp(-a)), MATH, "f"),
}


def formula_of(ufunc: np.ufunc) -> Formula:
    name = ufunc.__name__
    for module, formulas in (("numpy", _NUMPY_FORMULAS), ("scipy.special", _SCIPY_FORMULAS)):
        if name in formulas and getattr(sys.modules.get(module), name, None) is ufunc:
            return formulas[name]
    raise Unsupported
