"""Gives the lazy classes the operators, methods and attributes of NumPy's arrays and scalars."""

import math
import operator
import sys
from functools import partial
from typing import Any

import numpy as np

from lanefold._jit import assignment, indexing
from lanefold._jit.creation import astype
from lanefold._jit.dispatch import (
    REFUSALS,
    RULES,
    Function,
    attempt,
    call,
    fall_back,
    host_value,
    is_waiting,
    refusal,
    run_numpy,
    traps_errors,
)
from lanefold._jit.elementwise import apply, small_operands
from lanefold._jit.reach import library_of
from lanefold._jit.tracer import Tracer
from lanefold._jit.values import Lazy, LazyArray, LazyScalar, Unsupported
from lanefold._jit.views import flattened

# The stems of Python's names for operators, and their ufuncs.
_ARITHMETIC = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "truediv": np.divide,
    "floordiv": np.floor_divide,
    "mod": np.remainder,
    "pow": np.power,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "lshift": np.left_shift,
    "rshift": np.right_shift,
}
_COMPARISONS = {
    "lt": np.less,
    "le": np.less_equal,
    "eq": np.equal,
    "ne": np.not_equal,
    "ge": np.greater_equal,
    "gt": np.greater,
}
OPERATORS = _ARITHMETIC | _COMPARISONS
_UNARY = {"neg": np.negative, "pos": np.positive, "abs": np.absolute, "invert": np.invert}
# Methods that take what NumPy's function of that name takes.
_LIKE_FUNCTIONS = """all any argmax argmin argsort clip cumprod cumsum dot max mean min nonzero prod
    ravel repeat round searchsorted squeeze std sum swapaxes take var"""
# What needs only the values, and so is no fallback.
_INSPECTIONS: dict[str, Function] = {
    "__bool__": bool,
    "__int__": int,
    "__float__": float,
    "__complex__": complex,
    "__repr__": repr,
    "__str__": str,
    "__format__": format,
    "item": lambda x, *place: x.item(*place),
    "tolist": lambda x: x.tolist(),
}
_SCALAR_INSPECTIONS: dict[str, Function] = {
    "__hash__": hash,
    "__index__": operator.index,
    "__round__": round,
    "__trunc__": math.trunc,
    "__floor__": math.floor,
    "__ceil__": math.ceil,
}


def _elementwise(
    tracer: Tracer, ufunc: np.ufunc, plain: Function, inputs: tuple[Any, ...], options: Any
) -> Any:
    """`plain` is what the function called, which is the ufunc or an operator."""
    is_update = plain is not ufunc and bool(options)
    kwargs = {} if is_update else options
    if tracer.device is None and (small := small_operands(tracer, inputs)) is not None:
        if not options:
            result = plain(*small)
            return tracer.adopt(result) if type(result) is np.ndarray else result
        return run_numpy(tracer, plain, inputs, kwargs)
    try:
        if traps_errors():
            raise Unsupported("np.errstate asks for floating-point errors")
        return apply(tracer, ufunc, *inputs, **options)
    except REFUSALS as error:
        reason = refusal(tracer, error)
    return fall_back(tracer, plain, inputs, kwargs, reason)


def _operate(value: Lazy, ufunc: np.ufunc, plain: Function, inputs: tuple[Any, ...]) -> Any:
    # A scalar repeats a list, and the operator squares booleans in a type of its own.
    if (type(value) is LazyScalar and any(type(each) in (list, tuple) for each in inputs)) or (
        ufunc is np.power and getattr(inputs[0], "dtype", None) == np.bool_
    ):
        return fall_back(value.tracer, plain, inputs, {}, "operands of these types")
    return _elementwise(value.tracer, ufunc, plain, inputs, {})


def _define_operators(stem: str, ufunc: np.ufunc) -> None:
    plain = getattr(operator, f"__{stem}__")
    setattr(Lazy, f"__{stem}__", lambda *inputs: _operate(inputs[0], ufunc, plain, inputs))
    if stem in _ARITHMETIC:
        update = getattr(operator, f"__i{stem}__")
        setattr(Lazy, f"__r{stem}__", lambda x, other: _operate(x, ufunc, plain, (other, x)))
        setattr(
            LazyArray,
            f"__i{stem}__",
            lambda x, other: _elementwise(x.tracer, ufunc, update, (x, other), {"out": (x,)}),
        )


def _array_ufunc(self: Lazy, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
    if method == "__call__" and ufunc.signature is None and ufunc.nout == 1:
        return _elementwise(self.tracer, ufunc, ufunc, inputs, options)
    function = ufunc if method == "__call__" else getattr(ufunc, method)
    return call(self.tracer, function, inputs, options)


def _array_function(self: Lazy, function: Function, _types: Any, args: Any, kwargs: Any) -> Any:
    # NumPy also finds arrays in other sequences, where we would not replace them.
    if args and not isinstance(args[0], list | tuple | Lazy) and _holds(args[0], self):
        args = (list(args[0]), *args[1:])
    return call(self.tracer, function, args, kwargs)


def _holds(sequence: Any, value: Lazy) -> bool:
    if isinstance(sequence, np.ndarray) and sequence.dtype != object:
        return False
    return (
        np.iterable(sequence) and hasattr(sequence, "__len__") and any(x is value for x in sequence)
    )


def _array(self: Lazy, dtype: Any = None, copy: bool | None = None) -> Any:
    tracer = self.tracer
    if type(self) is LazyScalar:
        return np.array(_inspected(self), dtype)
    if tracer.device is not None:
        raise NotImplementedError(
            f"a plain NumPy array cannot take its elements from an array on {tracer.device}; "
            "make a target with np.zeros_like or its kin, join a list of arrays with np.stack, "
            "and put jit on a method that calls np.asarray"
        )
    if copy:
        return np.array(_inspected(self), dtype)
    elements = tracer.expose(self)
    if tracer.log is not None:
        tracer.log.append(f"fallback: an array of shape {self.shape} is handed to plain code")
    # SciPy overwrites an array that owns its memory and is not the object that it was given.
    is_for_library = library_of(sys._getframe(1).f_globals.get("__name__")) is not None
    return np.array(elements.view() if is_for_library else elements, dtype, copy=copy)


def _inspected(value: Lazy) -> Any:
    value.tracer.fetch((value,))
    return host_value(value)


def _inspection(function: Function) -> Function:
    return lambda self, *args: function(_inspected(self), *args)


def _index(self: Lazy) -> int:
    """NumPy asks every index for this, so an array says no without being evaluated."""
    if self.shape:
        raise TypeError("only integer scalar arrays can be converted to a scalar index")
    return operator.index(_inspected(self))


def _method(name: str, body: Function | None) -> Function:
    """A method of NumPy's, and its rule if it has one."""

    def plain(x: Any, /, *args: Any, **kwargs: Any) -> Any:
        return getattr(x, name)(*args, **kwargs)

    plain.__name__ = f"ndarray.{name}"
    is_view = name in ("reshape", "transpose", "ravel", "squeeze", "swapaxes")

    def method(self: Lazy, /, *args: Any, **kwargs: Any) -> Any:
        tracer, args = self.tracer, (self, *args)
        if body is None:
            return fall_back(tracer, plain, args, kwargs)
        is_small = self.size < tracer.fused_from and not is_view and name != "dot"
        if tracer.device is None and is_small and not is_waiting(self):
            return run_numpy(tracer, plain, args, kwargs)
        return attempt(tracer, body, plain, args, kwargs)

    return method


def _one_sequence(args: tuple[Any, ...]) -> Any:
    return args[0] if len(args) == 1 else args


def _conjugate(tracer: Tracer, x: Any) -> Any:
    return np.conjugate(x) if x.dtype.kind == "c" else x


def _sort(tracer: Tracer, x: Any, axis: int = -1, **options: Any) -> None:
    assignment.assign(tracer, x, np.sort(x, operator.index(axis), **options))


def _fill(tracer: Tracer, x: Any, value: Any) -> None:
    if np.ndim(value):
        raise Unsupported("a value with axes")
    assignment.assign(tracer, x, value)


_METHODS: dict[str, Function] = {
    **{name: RULES[getattr(np, name)] for name in _LIKE_FUNCTIONS.split()},
    "astype": astype,
    "copy": lambda tracer, x, order="C": astype(tracer, x, x.dtype, order),
    "flatten": flattened,
    "reshape": lambda tracer, x, first, *rest, **options: RULES[np.reshape](
        tracer, x, _one_sequence((first, *rest)), **options
    ),
    "transpose": lambda tracer, x, *axes: RULES[np.transpose](
        tracer, x, _one_sequence(axes) if axes else None
    ),
    "conj": _conjugate,
    "conjugate": _conjugate,
}


def _attribute(self: Lazy, name: str) -> Any:
    """Whatever else NumPy's class has."""
    theirs = getattr(self.__class__, name, None) if name[0] != "_" else None
    if theirs is None:
        raise AttributeError(f"'numpy.{self.__class__.__name__}' object has no attribute {name!r}")
    if callable(theirs):
        return partial(_method(name, None), self)
    if name == "device":
        return "cpu"
    get = operator.attrgetter(name)
    if self.tracer.device is None and name in ("strides", "flags"):
        return get(_inspected(self))

    def attribute(x: Any) -> Any:
        return get(x)

    attribute.__name__ = f"ndarray.{name}"
    return fall_back(self.tracer, attribute, (self,), {})


def _length(self: Lazy) -> int:
    if not self.shape:
        raise TypeError("len() of unsized object")
    return self.shape[0]


def _binary(function: Function, plain: Function, is_reflected: bool) -> Function:
    def method(self: Lazy, other: Any) -> Any:
        inputs = (other, self) if is_reflected else (self, other)
        if isinstance(other, Lazy) or type(other) is np.ndarray:
            return call(self.tracer, function, inputs, {})
        return fall_back(self.tracer, plain, inputs, {})

    return method


def _exporting(name: str) -> Function:
    return lambda self, *args, **kwargs: getattr(self.tracer.expose(self), name)(*args, **kwargs)


def _copy(self: Lazy, _memo: Any = None) -> Any:
    return self if type(self) is LazyScalar else self.copy("K")


for _stem, _ufunc in (OPERATORS | _UNARY).items():
    _define_operators(_stem, _ufunc)

_MEMBERS: dict[type, dict[str, Any]] = {
    Lazy: {
        **{name: _method(name, body) for name, body in _METHODS.items()},
        **{name: _inspection(function) for name, function in _INSPECTIONS.items()},
        "__array_ufunc__": _array_ufunc,
        "__array_function__": _array_function,
        "__array__": _array,
        "__getattr__": _attribute,
        "__divmod__": lambda x, other: (x // other, x % other),
        "__rdivmod__": lambda x, other: (other // x, other % x),
        "__copy__": _copy,
        "__deepcopy__": _copy,
        "__reduce_ex__": lambda x, protocol: _inspected(x).__reduce_ex__(protocol),
        "itemsize": property(lambda x: x.dtype.itemsize),
        "nbytes": property(lambda x: x.size * x.dtype.itemsize),
        "T": property(lambda x: x.transpose()),
        "real": property(np.real),
        "imag": property(np.imag),
    },
    LazyArray: {
        "__hash__": None,
        "__index__": _index,
        "__len__": _length,
        "__iter__": indexing.iterate,
        "__contains__": lambda x, item: bool((x == item).any()),
        "__getitem__": indexing.get_item,
        "__setitem__": assignment.set_item,
        "__matmul__": _binary(np.matmul, operator.matmul, False),
        "__rmatmul__": _binary(np.matmul, operator.matmul, True),
        "__imatmul__": lambda x, other: fall_back(x.tracer, operator.imatmul, (x, other), {}),
        **{name: _exporting(name) for name in ("__dlpack__", "__dlpack_device__")},
        "sort": _method("sort", _sort),
        "fill": _method("fill", _fill),
        "mT": property(lambda x: np.swapaxes(x, -1, -2)),
    },
    LazyScalar: {
        **{name: _inspection(function) for name, function in _SCALAR_INSPECTIONS.items()},
        "__getitem__": lambda x, key: astype(x.tracer, x, x.dtype, is_array=True)[key],
        "__iter__": None,
    },
}
for _class, _members in _MEMBERS.items():
    for _name, _member in _members.items():
        setattr(_class, _name, _member)
