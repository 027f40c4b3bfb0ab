"""The decorator, which decides whether a call is traced, and takes it from start to end."""

import inspect
import math
import warnings
from collections.abc import Callable
from functools import cached_property, wraps
from typing import Any, ParamSpec, Protocol, TypeVar, cast, overload

import numpy as np

from lanefold._jit import sizes
from lanefold._jit.arguments import Arguments
from lanefold._jit.creation import current
from lanefold._jit.escapes import Exporter
from lanefold._jit.formulas import Formula
from lanefold._jit.libraries import export_for, imported
from lanefold._jit.namespace import with_lazy_constructors
from lanefold._jit.reach import Reach
from lanefold._jit.sizes import Sizes
from lanefold._jit.tracer import Tracer
from lanefold._jit.values import PLAIN_VALUES, lf

P = ParamSpec("P")
R_co = TypeVar("R_co", covariant=True)
R = TypeVar("R")

_NEEDS_ARRAYS = "it uses something that needs real arrays"
_SCALARS = PLAIN_VALUES | frozenset(np.sctypeDict.values())


class Jitted(Protocol[P, R_co]):
    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R_co: ...
    def explain(self, *args: P.args, **kwargs: P.kwargs) -> str: ...
    def __get__(self, instance: object, owner: type | None = None) -> "Jitted[..., R_co]": ...


class _Function:
    def __init__(self, function: Callable[..., Any], strict: bool) -> None:
        self.plain = function
        self.strict = strict
        self.has_met_device = False  # in the last call that was traced
        self.sizes: Sizes | None = None  # from the first call, when the code's helpers exist

    @cached_property
    def traced(self) -> Any:
        return with_lazy_constructors(self.plain)

    @cached_property
    def formula(self) -> Formula | None:
        return Formula(self.plain, self.traced) if Formula.suits(self.plain) else None

    def call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        formula = self.formula if self.has_met_device and current.tracer is None else None
        if formula and (result := formula.replay(args, kwargs)) is not None:
            return result
        arguments = Arguments((*args, *kwargs.values()))
        self.has_met_device = arguments.device is not None
        if arguments.export is None:
            if (outer := current.tracer) is not None:
                return self._within(outer, args, kwargs)
            if self.sizes is not None and not self.sizes.are_worth_tracing(arguments.elements()):
                return self.plain(*args, **kwargs)
        reach = Reach(self.plain, arguments.others)
        reason = self._reason_not_to_trace(arguments, reach)
        if reason is not None and arguments.export is None:
            return self.plain(*args, **kwargs)
        # Another library's arrays have to become NumPy's even if nothing is fused.
        tracer = self._tracer(arguments, math.inf if reason is _NEEDS_ARRAYS else None)
        return self._run(tracer, arguments, reach, args, kwargs)

    def _tracer(self, arguments: Arguments, fused_from: float | None) -> Tracer:
        limits = self.sizes
        if fused_from is None:
            fused_from = limits.fused_from if limits else 0
        is_foreign = arguments.export is not None
        # Another library's arrays are fused at any size, since PyTorch must hear of each write.
        if self.strict or (is_foreign and fused_from < math.inf):
            fused_from = 0
        tracer = Tracer(arguments.device, fused_from, self.strict)
        tracer.is_foreign = is_foreign
        if limits and not is_foreign and (limits.may_grow or limits.grow(arguments.elements())):
            # A small array must be lazy too, if a large one may be broadcast from it.
            tracer.tracked_from = min(fused_from, 16)
        return tracer

    def _within(self, tracer: Tracer, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """A call from a traced function is part of that one's call."""
        was_strict, tracer.strict = tracer.strict, tracer.strict or self.strict
        try:
            return self.traced(*args, **kwargs)
        finally:
            tracer.strict = was_strict

    def _reason_not_to_trace(self, arguments: Arguments, reach: Reach) -> str | None:
        if self.strict or arguments.device is not None:
            if any(each.writes_at_random for each in reach.code):
                raise NotImplementedError("lanefold lacks np.random's shuffle and its out=")
            return None
        self.sizes = self.sizes or Sizes(reach.code)
        if reach.revealing or arguments.meets(reach):
            return _NEEDS_ARRAYS
        if not self.sizes.are_worth_tracing(arguments.elements()):
            return "the arrays are too small to gain"
        if _raises_warnings():
            return "NumPy's warnings are to be raised as errors"
        return None

    def _run(
        self, tracer: Tracer, arguments: Arguments, reach: Reach, args: Any, kwargs: Any
    ) -> Any:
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
        has_copies = bool(arguments.copies)
        arguments.forget()
        if has_copies or tracer.alive():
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
        reason = self._reason_not_to_trace(arguments, reach)
        if reason is _NEEDS_ARRAYS:
            causes = ", ".join(sorted(reach.revealing)) or "an argument under another name"
            return f"fallback: NumPy runs the whole function, as {reason}: {causes}"
        tracer = self._tracer(arguments, 0 if reason else None)
        tracer.strict = False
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
        limits, is_small = state.sizes, False
        for each in (*args, *kwargs.values()) if kwargs else args:
            if type(each) is ndarray and limits is not None:
                is_small = each.nbytes < limits.traced_from and not (
                    (limits.may_grow or 1 in each.shape) and each.size >= sizes.GROWS_FROM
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
