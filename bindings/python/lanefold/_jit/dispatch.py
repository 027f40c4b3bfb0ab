"""Sends a call of NumPy's to its rule, or else to NumPy."""

import contextvars
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from lanefold._jit.libraries import export_for, imported
from lanefold._jit.tracer import Tracer
from lanefold._jit.values import Lazy, LazyScalar, Memory, Unsupported, element_type, lf

Function = Callable[..., Any]
_Rule = TypeVar("_Rule", bound=Function)

# A rule takes the tracer and then NumPy's arguments, with NumPy's names. It gives way to NumPy by
# raising, so an option that it does not name is NumPy's to handle, and so is every mistake.
RULES: dict[Function, Function] = {}
# Functions whose rules are taken at any size, since they give views or may give far more elements.
ALWAYS_RULED: set[Function] = set()
REFUSALS = (Unsupported, TypeError, ValueError, OverflowError, IndexError, ZeroDivisionError)
NUMBERS = frozenset((int, float, complex))
_SEQUENCES = (list, tuple)
_INERT = (np.generic, int, float, complex, str, bytes, np.dtype, type, slice, type(None))


def rule(*functions: Function, always: bool = False) -> Callable[[_Rule], _Rule]:
    def register(body: _Rule) -> _Rule:
        RULES.update(dict.fromkeys(functions, body))
        ALWAYS_RULED.update(functions if always else ())
        return body

    return register


def operand(tracer: Tracer, given: Any) -> Any:
    """A lazy array of this call, or one of Python's numbers, which have no type of their own."""
    kind = type(given)
    if kind in NUMBERS:
        return given
    if isinstance(given, Lazy):
        if given.tracer is tracer:
            element_type(given.dtype)
            return given
        return operand(tracer, given.tracer.expose(given))
    if kind is bool or isinstance(given, np.generic):
        scalar: np.generic = np.bool_(given) if kind is bool else given
        element_type(scalar.dtype)
        made = LazyScalar(tracer, (), 1, scalar.dtype)
        made.store(scalar, Memory(0))
        return made
    if kind in (list, tuple, range):
        if lazies_in(given):
            return RULES[np.stack](tracer, given)
        given = np.array(given)
    elif kind is not np.ndarray and not (tracer.is_foreign and export_for(kind)):
        raise Unsupported(f"an operand of type {kind.__name__}")
    elif kind is not np.ndarray:
        given = imported(given)
    if type(given) is np.ndarray:
        element_type(given.dtype)
        if tracer.device is not None:
            return tracer.adopt(given)
    return tracer.wrap(given, Memory(given.size, is_shared=True))


def array(tracer: Tracer, given: Any) -> Lazy:
    """As `operand`, where a number gets NumPy's default type."""
    found: Lazy = operand(tracer, np.array(given)[()] if type(given) in NUMBERS else given)
    return found


def lazies_in(given: Sequence[Any]) -> list[Lazy]:
    found: list[Lazy] = []
    if len(given) > 8 and NUMBERS.issuperset(map(type, given)):
        return found
    for each in given:
        if isinstance(each, Lazy):
            found.append(each)
        elif isinstance(each, _SEQUENCES):
            found += lazies_in(each)
    return found


def is_waiting(value: Lazy) -> bool:
    return not value.is_stored() or value.memory.write is not None


def _finds_error_state() -> Callable[[], object]:
    """Gives something that is the same object for as long as `np.errstate` is unchanged."""

    def changed() -> list[contextvars.ContextVar[Any]]:
        with np.errstate(all="raise"):
            return list(contextvars.copy_context())

    variables = contextvars.Context().run(changed)
    return variables[0].get if len(variables) == 1 else object


_error_state = _finds_error_state()
_last_error_state: tuple[object, bool] = None, False


def traps_errors() -> bool:
    """Whether NumPy is to act on floating-point errors, which lanefold does not see."""
    global _last_error_state
    state, last = _error_state(), _last_error_state
    if state is not last[0]:
        last = _last_error_state = state, not {"ignore", "warn"}.issuperset(np.geterr().values())
    return last[1]


def call(tracer: Tracer, function: Function, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """Calls one of NumPy's functions."""
    found = RULES.get(function)
    if found is None:
        return fall_back(tracer, function, args, kwargs)
    if tracer.device is None and function not in ALWAYS_RULED:
        lazies = lazies_in((*args, *kwargs.values()))
        if not any(x.size >= tracer.fused_from or is_waiting(x) for x in lazies):
            return run_numpy(tracer, function, args, kwargs)
    return attempt(tracer, found, function, args, kwargs)


def attempt(
    tracer: Tracer, found: Function, function: Function, args: Sequence[Any], kwargs: dict[str, Any]
) -> Any:
    try:
        if traps_errors():
            raise Unsupported("np.errstate asks for floating-point errors")
        return found(tracer, *args, **kwargs)
    except REFUSALS as error:
        reason = refusal(tracer, error)
    return fall_back(tracer, function, args, kwargs, reason)


def refusal(tracer: Tracer, error: Exception) -> str:
    """Why a rule gave way. NumPy cannot judge a device's arrays, so there a mistake is raised."""
    text = str(error)
    if isinstance(error, TypeError) and (" argument" in text and "()" in text):
        return text.partition("() ")[2]
    if tracer.device is not None and not isinstance(error, Unsupported):
        raise error
    return text


def name_of(function: Function) -> str:
    name = getattr(function, "__name__", repr(function))
    if isinstance(owner := getattr(function, "__self__", None), np.ufunc):
        return f"np.{owner.__name__}.{name}"
    module = getattr(function, "__module__", None) or "numpy"
    if module.startswith("scipy"):
        return f"{module.partition('._')[0]}.{name}"
    if hasattr(function, "__objclass__") or not module.startswith("numpy"):
        return name
    return f"np{module.removeprefix('numpy')}.{name}"


def fall_back(
    tracer: Tracer,
    function: Function,
    args: Sequence[Any],
    kwargs: dict[str, Any],
    reason: str = "",
) -> Any:
    """Leaves to NumPy what lanefold lacks, if that is allowed."""
    is_refused = tracer.strict or tracer.device is not None
    if not is_refused and tracer.log is None:
        return run_numpy(tracer, function, args, kwargs)
    what = name_of(function) + (f" ({reason})" if reason else "")
    # Scalars and empty arrays leave nothing to fuse, and no array's elements to copy.
    if any(type(x) is not LazyScalar and x.size for x in lazies_in((*args, *kwargs.values()))):
        if tracer.device is not None:
            raise NotImplementedError(
                f"lanefold lacks {what}, and NumPy cannot run on arrays on {tracer.device}"
            )
        if tracer.strict:
            if reason:  # it may be a mistake, whose error is NumPy's to raise
                _rehearse(tracer, function, args, kwargs)
            raise NotImplementedError(f"lanefold lacks {what}, and strict=True forbids NumPy")
    result = run_numpy(tracer, function, args, kwargs)
    if tracer.log is not None:
        tracer.log.append(f"fallback: NumPy runs {what}")
    if tracer.device is not None and isinstance(result, np.ndarray | np.number | np.bool_):
        value = array(tracer, result)  # it belongs on the device, as its operands do
        return tracer.build(lambda x: x, [value], value.dtype, None, 0)
    return result


def _rehearse(
    tracer: Tracer, function: Function, args: Sequence[Any], kwargs: dict[str, Any]
) -> None:
    def copied(given: Any) -> Any:
        if not isinstance(given, np.ndarray):
            return given
        copy = given.copy()
        copy.flags.writeable = given.flags.writeable
        return copy

    tracer.fetch(lazies_in((*args, *kwargs.values())))
    function(*_replaced(args, copied), **{k: _replaced(v, copied) for k, v in kwargs.items()})


def host_value(value: Lazy) -> Any:
    """The elements of an array that is up to date, which are copied if they are on a device."""
    if value.tracer.device is None or isinstance(value.held, np.generic):
        return value.held
    elements = np.asarray(lf.read(value.held), value.dtype)
    return elements[()] if type(value) is LazyScalar else elements


def _replaced(given: Any, change: Function) -> Any:
    if isinstance(given, Lazy):
        return change(host_value(given))
    if isinstance(given, _SEQUENCES) and (len(given) <= 8 or lazies_in(given)):
        items = [_replaced(each, change) for each in given]
        if any(new is not old for new, old in zip(items, given, strict=True)):
            return items if isinstance(given, list) else tuple(items)
        return given
    return change(given)


def run_numpy(
    tracer: Tracer,
    function: Function,
    args: Sequence[Any],
    kwargs: dict[str, Any],
    may_write: bool = True,
) -> Any:
    """Calls `function` on plain arrays, and tracks the views and the new arrays that it gives."""
    lazies = lazies_in((*args, *kwargs.values()))
    for each in lazies:
        if each.tracer is not tracer:
            each.tracer.expose(each)
    (tracer.release if may_write else tracer.fetch)(lazies)
    seen: list[Any] = []

    def noted(given: Any) -> Any:
        if not isinstance(given, _INERT):
            seen.append(given)
        return given

    result = function(
        *_replaced(args, noted), **{key: _replaced(each, noted) for key, each in kwargs.items()}
    )
    return _tracked(tracer, result, lazies, seen)


def _tracked(tracer: Tracer, result: Any, lazies: list[Lazy], arguments: list[Any]) -> Any:
    if isinstance(result, _INERT) and not isinstance(result, np.void):
        return result
    if type(result) is np.ndarray:
        if tracer.device is not None:
            return result
        for each in lazies:
            if result is each.held:
                return each
        if result.base is not None:
            for each in lazies:
                if np.may_share_memory(result, each.held):
                    return tracer.wrap(result, each.memory)
        is_new = all(
            type(each) is np.ndarray
            and each is not result
            and not np.may_share_memory(result, each)
            for each in arguments
        )
        return tracer.adopt(result) if is_new else result
    if isinstance(result, list | tuple):
        items = [_tracked(tracer, each, lazies, arguments) for each in result]
        return getattr(result, "_make", type(result))(items)
    for each in lazies:  # some other object, which may view them
        each.tracer.expose(each)
    return result
