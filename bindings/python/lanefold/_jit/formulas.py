"""Keeps the plans of pure formulas on a device, where tracing costs more than small kernels do.

A function is a formula if its bytecode can do nothing but compute a result from its arguments.
Such a function is traced once over placeholders, and later calls bind their arrays to that plan.
The plan has the passes that tracing gives, so the results have the same bits.
"""

import dis
import math
import sys
from collections.abc import Callable
from functools import lru_cache, partial
from types import FunctionType
from typing import Any, NoReturn

import numpy as np

from lanefold._jit.creation import current
from lanefold._jit.libraries import export_for
from lanefold._jit.pieces import stores
from lanefold._jit.tracer import Tracer
from lanefold._jit.values import Lazy, lf
from lanefold._torch import is_plain_class

# By the starts of their names, which vary among Python's versions. None jumps or stores outside.
_OPERATIONS = (
    *("LOAD_FAST", "STORE_FAST", "LOAD_CONST", "LOAD_SMALL_INT", "LOAD_GLOBAL", "LOAD_DEREF"),
    *("LOAD_ATTR", "LOAD_METHOD", "BINARY_", "INPLACE_", "UNARY_", "COMPARE_OP", "BUILD_TUPLE"),
    *("BUILD_SLICE", "UNPACK_SEQUENCE", "CALL", "PRECALL", "KW_NAMES", "PUSH_NULL", "RETURN_"),
    *("RESUME", "NOP", "COPY", "SWAP"),
)
_ATTRIBUTES = {name for name, each in vars(np).items() if isinstance(each, np.ufunc)}
_ATTRIBUTES |= {each.__name__ for each in np.sctypeDict.values()}
_ATTRIBUTES |= {"sum", "prod", "mean", "var", "std", "min", "max", "argmin", "argmax", "any", "all"}
_ATTRIBUTES |= {"where", "clip", "round", "cumsum", "diff", "dot", "linalg", "norm", "astype", "T"}
_ATTRIBUTES |= {"reshape", "ravel", "shape", "size", "dtype", "pi", "e", "inf", "newaxis"}
_BUILTINS = {"abs": abs, "len": len}
_MOST_PLANS = 64  # of one function
# Placeholders are slices of one allocation for each element type, of at most this many bytes.
_MOST_BYTES = 1 << 26
_ALIGNMENT = 256  # elements

Replay = Callable[[list[Any]], Any]
_slabs: dict[tuple[Any, Any], Any] = {}


class _NoFormula(Exception):
    pass


class _Recorder(Tracer):
    """Placeholders have no values, so nothing may be evaluated."""

    def _refuse(self, *_args: Any, **_kwargs: Any) -> NoReturn:
        raise _NoFormula

    now = _run = _refuse


class _Placeholders:
    def __init__(self, device: Any) -> None:
        self._device = device
        self._used: dict[Any, int] = {}

    def new(self, shape: tuple[int, ...], dtype: Any) -> Any:
        start, size = self._used.get(dtype, 0), math.prod(shape)
        end = self._used[dtype] = start + size + -size % _ALIGNMENT
        if size == 0 or end * dtype.itemsize > _MOST_BYTES:
            raise _NoFormula
        slab = _slabs.get((self._device, dtype))
        if slab is None or slab.size < end:
            slab = lf.empty(1 << (end - 1).bit_length(), dtype, device=self._device)
            _slabs[self._device, dtype] = slab
        return slab[start : start + size].reshape(shape)


class Formula:
    def __init__(self, function: Any, traced: Callable[..., Any]) -> None:
        self._function, self._traced = function, traced
        instructions = dis.get_instructions(function)
        self._globals = sorted({x.argval for x in instructions if x.opname == "LOAD_GLOBAL"})
        # False for a call that has been seen once, and None for one that has no plan.
        self._plans: dict[tuple[Any, ...], Replay | bool | None] = {}

    @staticmethod
    def suits(function: Any) -> bool:
        return type(function) is FunctionType and all(
            each.opname.startswith(_OPERATIONS)
            and (each.opname not in ("LOAD_ATTR", "LOAD_METHOD") or each.argval in _ATTRIBUTES)
            for each in dis.get_instructions(function)
        )

    def replay(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """The call's result, or None if it is to be traced."""
        key: list[Any] = [*kwargs]
        arrays = []
        for each in (*args, *kwargs.values()) if kwargs else args:
            if not _is_array(each.__class__):
                key.append(_constant(each))
                continue
            array = lf.asarray(each)
            if not array.is_contiguous:
                return None
            arrays.append(array)
            key.append((type(each), array._form()))
        if not arrays:
            return None
        try:
            key += map(_constant, self._surroundings())
        except ValueError:  # a cell of its closure is empty
            return None
        if None in key:
            return None
        plan = self._plans.get(whole := tuple(key), True)
        if plan is True:
            if len(self._plans) >= _MOST_PLANS:
                self._plans.clear()
            plan = self._plans[whole] = False
        elif plan is False:
            plan = self._plans[whole] = self._record(args, kwargs, arrays)
        return plan(arrays) if callable(plan) else None

    def _surroundings(self) -> list[Any]:
        """All else that the function can read."""
        function = self._function
        found = [function.__globals__.get(name, _BUILTINS.get(name, ...)) for name in self._globals]
        if function.__closure__:
            found += (cell.cell_contents for cell in function.__closure__)
        if function.__defaults__ or function.__kwdefaults__:
            found += (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values())
        return found

    def _record(self, args: Any, kwargs: Any, arrays: list[Any]) -> Replay | None:
        device = arrays[0].device
        if device.kind == "cpu" or any(each.device != device for each in arrays):
            return None
        tracer, places = _Recorder(device, 0, strict=False), _Placeholders(device)
        tracer.is_foreign = True
        inputs: list[Lazy] = []

        def lazy(given: Any) -> Any:
            if not _is_array(given.__class__):
                return given
            like = arrays[len(inputs)]
            inputs.append(tracer.wrap(places.new(like.shape, like.dtype)))
            return inputs[-1]

        current.tracer = tracer
        try:
            result = self._traced(*map(lazy, args), **{k: lazy(x) for k, x in kwargs.items()})
            values = result if type(result) is tuple else (result,)
            if tracer.written or not values or len(set(map(id, values))) < len(values):
                return None
            terms = list(map(_term_of_new_array, values))
            outputs = [places.new(expr.shape, expr.dtype) for expr, _, _ in terms]
            pairs = zip(outputs, terms, strict=True)
            plan = lf.compile(*(x for output, term in pairs for x in stores(output, term[0])))
            read = {memory for _, reads, _ in terms for memory in reads}
            bound = [(at, each.held) for at, each in enumerate(inputs) if each.memory in read]
            kind = next(filter(_is_array, map(type, (*args, *kwargs.values()))))
            replay = _replay_of(plan, bound, outputs, kind, type(result) is tuple)
            replay(arrays)  # it is refused if the planner has found an input to be of no use
        except Exception:  # tracing will raise what the caller should see
            return None
        finally:
            current.tracer = None
        return replay


def _term_of_new_array(value: Any) -> Any:
    if not isinstance(value, Lazy) or value.held is not None or value.origin or value.layout:
        raise _NoFormula
    return value.term


def _replay_of(
    plan: Any, inputs: list[tuple[int, Any]], outputs: list[Any], kind: type, is_tuple: bool
) -> Replay:
    export: Any = export_for(kind)

    def into_arrays(arrays: list[Any]) -> tuple[Any, ...]:
        made = [lf.empty(each.shape, each.dtype, device=plan.device) for each in outputs]
        bound = [lf.bind(placeholder, arrays[at]) for at, placeholder in inputs]
        plan.run(*bound, *map(lf.bind, outputs, made))
        return tuple(map(export, made))

    run = partial(lf._plan_to_torch, plan, inputs, outputs) if is_plain_class(kind) else into_arrays
    return run if is_tuple else lambda arrays: run(arrays)[0]


@lru_cache(256)
def _is_array(kind: Any) -> bool:
    cupy = sys.modules.get("cupy")
    return kind is lf.Array or is_plain_class(kind) or (cupy is not None and kind is cupy.ndarray)


def _constant(value: Any) -> tuple[Any, ...] | None:
    """A key that is equal only for values that act alike. None if the value could change."""
    kind = type(value)
    if kind is float:
        return kind, value.hex()
    if kind in (int, bool) or value is None:
        return kind, value
    if isinstance(value, np.number):
        return kind, value.tobytes()
    return (id(value),) if value is np or value is abs or value is len else None
