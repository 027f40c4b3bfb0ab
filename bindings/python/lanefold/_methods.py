"""The bodies of the members that bind_methods.cpp declares, and indexing that evaluates at once."""

import dis
import operator
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

import lanefold._core as _core
from lanefold._jit import jit
from lanefold._jit.protocol import OPERATORS

lf: Any = _core

_MOST_PRINTED = 1 << 24  # elements that `str` evaluates


def _method(function: Callable[..., Any]) -> Any:
    return lambda self, *args, **options: function(self, *args, **options)


def _scan(op: str) -> Any:
    return lambda self, axis=None, **options: lf.inclusive_scan(self, axis=axis, op=op, **options)


def _number(convert: Callable[[Any], Any]) -> Any:
    def number(self: Any) -> Any:
        if self.size != 1:
            raise TypeError(f"only one element makes a number, and the shape is {self.shape}")
        return convert(lf.read(lf.reshape(self, ())))

    return number


def _elements(x: Any) -> Any:
    return np.asarray(lf.read(x), x.dtype) if x.dtype.name[:4] != "cint" or x.ndim else lf.read(x)


class Methods:
    """Each takes an `Expr` as `self`."""

    all, any, argmax, argmin = map(_method, (lf.all, lf.any, lf.argmax, lf.argmin))
    max, mean, min, prod = map(_method, (lf.max, lf.mean, lf.min, lf.prod))
    std, sum, var, argsort = map(_method, (lf.stddev, lf.sum, lf.var, lf.argsort))
    take, conj, real, imag = map(_method, (lf.take, lf.conj, lf.real, lf.imag))
    conjugate = conj
    cumsum, cumprod = _scan("add"), _scan("mul")
    item = _number(lambda number: number)
    __int__, __float__, __complex__ = map(_number, (int, float, complex))

    def astype(self: Any, dtype: Any, *, copy: bool = False) -> Any:
        return lf.cast(self, dtype).copy() if copy else lf.cast(self, dtype)

    def clip(self: Any, min: Any = None, max: Any = None) -> Any:
        if min is not None and max is not None:
            return lf.clip(self, min, max)
        result = self if min is None else lf.maximum(self, min)
        return result if max is None else lf.minimum(result, max)

    def copy(self: Any) -> Any:
        return lf.copy_to(self.device, self)

    def dot(self: Any, other: Any) -> Any:
        return lf.dot(self, other)

    def fill(self: Any, value: Any) -> None:
        self[...] = value

    def flatten(self: Any) -> Any:
        return self.copy().reshape(self.size)

    def ravel(self: Any) -> Any:
        return lf.reshape(self, self.size)

    def round(self: Any, decimals: int = 0) -> Any:
        if not hasattr(decimals, "__index__"):
            raise TypeError(f"round takes an integer as decimals, not {type(decimals).__name__}")
        if self.dtype.name.startswith("complex"):
            return lf.make_complex(self.real.round(decimals), self.imag.round(decimals))
        is_whole = "int" in self.dtype.name or self.dtype == lf.bool_
        if decimals == 0 or (decimals > 0 and is_whole):
            return lf.rint(self)
        scale = 10.0 ** abs(decimals)
        result = lf.rint(self * scale) / scale if decimals > 0 else lf.rint(self / scale) * scale
        return lf.cast(result, self.dtype)

    def squeeze(self: Any, axis: Any = None) -> Any:
        units = [place for place, length in enumerate(self.shape) if length == 1]
        axes = units if axis is None else normalize_axis_tuple(axis, self.ndim)
        if not set(axes) <= set(units):
            raise ValueError(f"squeeze: axis {axis} of shape {self.shape} does not have length 1")
        return self.reshape([n for place, n in enumerate(self.shape) if place not in axes])

    def swapaxes(self: Any, axis1: int, axis2: int) -> Any:
        order = list(range(self.ndim))
        first, second = (normalize_axis_index(each, self.ndim) for each in (axis1, axis2))
        order[first], order[second] = second, first
        return self.transpose(order)

    def tolist(self: Any) -> Any:
        return lf.read(self).tolist() if self.ndim else lf.read(self)

    def itemsize(self: Any) -> Any:
        return self.dtype.itemsize

    def nbytes(self: Any) -> Any:
        return self.size * self.dtype.itemsize

    def __bool__(self: Any) -> bool:
        if self.size != 1:
            raise TypeError(
                f"an array of shape {self.shape} has no truth value; use its all() or any(), "
                "and & | ~ in place of and, or, not"
            )
        return bool(self.item())

    def __index__(self: Any) -> int:
        if self.ndim or not self.dtype.name.startswith(("int", "uint")):
            raise TypeError("only an integer array of rank 0 is an index")
        return int(self)

    def __round__(self: Any, ndigits: int | None = None, /) -> Any:
        return round(self.item(), ndigits)

    def __divmod__(self: Any, other: Any, /) -> Any:
        return self // other, self % other

    def __rdivmod__(self: Any, other: Any, /) -> Any:
        return other // self, other % self

    def __contains__(self: Any, value: Any, /) -> bool:
        return bool(lf.any(self == value))

    def __matmul__(self: Any, other: Any, /) -> Any:
        return np.matmul(self, other) if isinstance(other, lf.Expr) else NotImplemented

    def __copy__(self: Any, _memo: Any = None, /) -> Any:
        return self.copy()

    __deepcopy__ = __copy__

    def __format__(self: Any, spec: str, /) -> str:
        if spec and self.ndim:
            raise TypeError(f"the format {spec!r} is for one number, and the shape is {self.shape}")
        return format(self.item(), spec) if spec else str(self)

    def __str__(self: Any) -> str:
        try:
            return str(_elements(self)) if self.size <= _MOST_PRINTED else repr(self)
        except TypeError:  # NumPy lacks the element type
            return repr(self)

    def __iter__(self: Any) -> Iterator[Any]:
        return (self[place] for place in range(len(self)))

    def __setitem__(self: Any, key: Any, value: Any, /) -> None:
        raise TypeError(
            "an expression takes no item assignment; lanefold.eval makes an array of it"
        )

    def __array__(self: Any, dtype: Any = None, copy: bool | None = None) -> Any:
        if self.device.kind != "cpu":
            raise TypeError(f"the expression is on {self.device}; lanefold.read copies it")
        if copy is False:
            raise ValueError("an expression has no memory to view")
        return np.asarray(lf.eval(self), dtype)

    def __array_ufunc__(self: Any, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        # `theirs + ours` comes here as np.add does, and must build an expression.
        is_operator = method == "__call__" and ufunc in _REFLECTED and len(inputs) == 2
        if is_operator and inputs[1] is self and not options and not _is_in_call(sys._getframe(1)):
            return getattr(self, _REFLECTED[ufunc])(inputs[0])
        return _at_once(ufunc if method == "__call__" else getattr(ufunc, method), inputs, options)

    def __array_function__(self: Any, function: Any, _types: Any, args: Any, kwargs: Any) -> Any:
        if function in (np.shape, np.ndim, np.size) and len(args) == 1 and not kwargs:
            return getattr(self, function.__name__)
        return _at_once(function, args, kwargs)


_MIRRORED = {"lt": "gt", "le": "ge", "eq": "eq", "ne": "ne", "ge": "le", "gt": "lt"}
_REFLECTED = {ufunc: f"__{_MIRRORED.get(stem, 'r' + stem)}__" for stem, ufunc in OPERATORS.items()}


def _is_in_call(frame: Any) -> bool:
    return "CALL" in dis.opname[frame.f_code.co_code[frame.f_lasti]]


def _at_once(function: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
    """Calls one of NumPy's functions. It gives NumPy's arrays on the CPU, and ours on a device."""
    found: list[Any] = []

    def evaluated(given: Any) -> Any:
        if isinstance(given, lf.Expr):
            found.append(given)
            return np.asarray(given) if given.device.kind == "cpu" else given
        if isinstance(given, list | tuple):
            items = list(map(evaluated, given))
            return items if isinstance(given, list) else tuple(items)
        return given

    args, kwargs = evaluated(args), {key: evaluated(each) for key, each in kwargs.items()}
    if not found:  # it is in a container that we cannot rebuild
        return NotImplemented
    on_host = all(each.device.kind == "cpu" for each in found)
    return (function if on_host else jit(function))(*args, **kwargs)


# For the keys that are evaluated at once.
picked, scatter = jit(operator.getitem), jit(operator.setitem)
