"""The decorator, which decides whether a call is traced, and takes it from start to end."""

import inspect
import math
import warnings
from collections.abc import Callable
from functools import cached_property, wraps
from typing import Any, ParamSpec, Protocol, TypeVar, cast, overload

import numpy as np

from lanefold._jit.arguments import Arguments
from lanefold._jit.creation import current
from lanefold._jit.escapes import Exporter
from lanefold._jit.libraries import export_for, imported
from lanefold._jit.namespace import with_lazy_constructors
from lanefold._jit.reach import Reach
from lanefold._jit.tracer import Tracer
from lanefold._jit.values import lf

P = ParamSpec("P")
R_co = TypeVar("R_co", covariant=True)
R = TypeVar("R")

# Recording an operation takes about as long as NumPy takes to move this many bytes, and a traced
# call as a whole this many more. Arrays must be large enough to repay both.
_OPERATION_BYTES = 1 << 18
_CALL_BYTES = 1 << 22
# Within a traced call, an operation on fewer elements than this is NumPy's.
FUSED_FROM = 1 << 15
# If the code broadcasts arrays against each other, an axis of this length may give that many.
_GROWS_FROM = 1 << 8
_NEEDS_ARRAYS = "it uses something that needs real arrays"
_SCALARS = frozenset((int, float, complex, bool, str, type(None), *np.sctypeDict.values()))


class Jitted(Protocol[P, R_co]):
    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R_co: ...
    def explain(self, *args: P.args, **kwargs: P.kwargs) -> str: ...
    def __get__(self, instance: object, owner: type | None = None) -> "Jitted[..., R_co]": ...


class _Function:
    def __init__(self, function: Callable[..., Any], strict: bool) -> None:
        self.plain = function
        self.strict = strict
        # Until the first call has looked at the code, every call takes the long way.
        self.traced_from = 0.0  # bytes
        self.grows = False

    @cached_property
    def traced(self) -> Any:
        return with_lazy_constructors(self.plain)

    def call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        arguments = Arguments((*args, *kwargs.values()))
        if (outer := current.tracer) is not None and arguments.export is None:
            return self._within(outer, args, kwargs)
        reach = Reach(self.plain, arguments.others)
        if arguments.device is not None or self.strict:
            tracer = Tracer(arguments.device, 0, self.strict)
        elif self._reason_not_to_trace(arguments, reach) is None:
            tracer = Tracer(None, FUSED_FROM, False)
            tracer.tracked_from = 16 if self.grows else FUSED_FROM
        elif arguments.export is None:
            return self.plain(*args, **kwargs)
        else:  # its arrays still have to become NumPy's
            tracer = Tracer(None, math.inf if reach.is_opaque else FUSED_FROM, False)
        return self._run(tracer, arguments, reach, args, kwargs)

    def _within(self, tracer: Tracer, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """A call from a traced function is part of that one's call."""
        was_strict, tracer.strict = tracer.strict, tracer.strict or self.strict
        try:
            return self.traced(*args, **kwargs)
        finally:
            tracer.strict = was_strict

    def _reason_not_to_trace(self, arguments: Arguments, reach: Reach) -> str | None:
        if not self.traced_from:
            has_loop = any(each.has_loop for each in reach.code)
            operations = sum(each.operations for each in reach.code) * (8 if has_loop else 1)
            self.grows = any(each.grows for each in reach.code)
            self.traced_from = _OPERATION_BYTES + _CALL_BYTES / max(operations - 1, 0.5)
        arrays = [held for _, held in arguments.arrays.values()]
        if arrays and not any(map(self.is_large, arrays)):
            return "the arrays are too small to gain"
        if reach.is_opaque or arguments.meets(reach):
            return _NEEDS_ARRAYS
        if _raises_warnings():
            return "NumPy's warnings are to be raised as errors"
        return None

    def is_large(self, array: Any) -> bool:
        if array.nbytes >= self.traced_from:
            return True
        shape = array.shape
        return (
            array.size >= _GROWS_FROM and (self.grows or 1 in shape) and max(shape) >= _GROWS_FROM
        )

    def _run(
        self, tracer: Tracer, arguments: Arguments, reach: Reach, args: Any, kwargs: Any
    ) -> Any:
        if arguments.export is not None:
            tracer.is_foreign = True
            tracer.tracked_from = 0 if math.isfinite(tracer.fused_from) else math.inf
        arguments.wrap(tracer, reach)
        outer, current.tracer = current.tracer, tracer
        try:
            # In a list, so that `_leave` holds the only reference to a lazy result.
            outcome = [
                self.traced(
                    *map(arguments.replaced, args),
                    **{key: arguments.replaced(each) for key, each in kwargs.items()},
                )
            ]
        except BaseException as error:
            current.tracer = outer
            self._leave(tracer, arguments, [error], has_failed=True)
            raise
        current.tracer = outer
        return self._leave(tracer, arguments, outcome)

    def _leave(
        self, tracer: Tracer, arguments: Arguments, outcome: list[Any], has_failed: bool = False
    ) -> Any:
        tracer.finish()
        exporter = Exporter(tracer, arguments)
        result = exporter.result(outcome.pop())
        arguments.forget()
        if tracer.alive() or isinstance(result, list | dict):
            exporter.mend_reachable(
                self.plain, [result, *arguments.others, *arguments.containers()]
            )
            # A traceback keeps the function's variables, which is no reason to search the heap.
            if not has_failed and tracer.alive():
                exporter.mend_all()
        return result

    def explain(self, /, *args: Any, **kwargs: Any) -> str:
        """Runs the function on copies of its arrays, and lists the passes and the fallbacks."""
        args, kwargs = _copied(args), _copied(kwargs)
        arguments = Arguments((*args, *kwargs.values()))
        reach = Reach(self.plain, arguments.others)
        is_forced = arguments.device is not None or self.strict
        reason = None if is_forced else self._reason_not_to_trace(arguments, reach)
        if reason is not None and (reach.is_opaque or arguments.meets(reach)):
            return f"fallback: NumPy runs the whole function, as {_NEEDS_ARRAYS}"
        tracer = Tracer(arguments.device, 0 if is_forced or reason else FUSED_FROM, False)
        tracer.tracked_from = min(tracer.fused_from, 16) if self.grows else tracer.fused_from
        log = tracer.log = []
        self._run(tracer, arguments, reach, args, kwargs)
        if reason is not None:
            log.insert(0, f"NumPy runs this call, as {reason}. Otherwise it would take:")
        return "\n".join(log) or "nothing to evaluate"


def _copied(given: Any) -> Any:
    if type(given) is np.ndarray:
        return given.copy("K")
    if type(given) in (list, tuple):
        return type(given)(map(_copied, given))
    if type(given) is dict:
        return {key: _copied(each) for key, each in given.items()}
    return lf.eval(imported(given)) if export_for(type(given)) else given


def _raises_warnings() -> bool:
    for action, message, category, module, _ in warnings.filters:
        if issubclass(RuntimeWarning, category) and (action == "error" or not (message or module)):
            return action == "error"
    return False


@overload
def jit(function: Callable[P, R], /, *, strict: bool = False) -> Jitted[P, R]: ...
@overload
def jit(*, strict: bool = False) -> Callable[[Callable[P, R]], Jitted[P, R]]: ...
def jit(function: Any = None, /, *, strict: bool = False) -> Any:
    """Makes a function of NumPy code run fused, on the CPU or on the GPU that its arrays are on.

    It returns, raises and writes what the plain function would, apart from rounding. On the CPU,
    NumPy runs what lanefold lacks; with `strict`, and on a GPU, that raises NotImplementedError.
    The result's `explain(*args)` lists the passes and the fallbacks of a call.
    """
    if function is None:
        return lambda function: jit(function, strict=strict)
    if not callable(function):
        raise TypeError(f"jit takes a function, not {type(function).__name__}")
    state = _Function(function, strict)
    ndarray = np.ndarray
    # Such a body runs after the call has returned.
    is_deferred = any(
        test(function)
        for test in (
            inspect.isgeneratorfunction,
            inspect.iscoroutinefunction,
            inspect.isasyncgenfunction,
        )
    )

    @wraps(function)
    def jitted(*args: Any, **kwargs: Any) -> Any:
        # A call on small arrays must cost next to nothing more than the plain one.
        is_small = False
        for each in (*args, *kwargs.values()) if kwargs else args:
            if type(each) is ndarray:
                is_small = each.nbytes < state.traced_from and not (
                    (state.grows or 1 in each.shape) and state.is_large(each)
                )
                if not is_small:
                    break
            elif type(each) not in _SCALARS:
                is_small = False
                break
        if is_small or is_deferred:
            return function(*args, **kwargs)
        return state.call(args, kwargs)

    cast(Any, jitted).explain = state.explain
    return jitted
