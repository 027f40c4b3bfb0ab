"""`read` and `eval` of lists, tuples and dicts."""

from collections.abc import Callable
from typing import Any

import numpy as np

import lanefold._core as _core

_NUMBERS = frozenset((bool, int, float, complex))


def _holds_results(given: Any) -> bool:
    """A list of numbers or of NumPy's arrays is an array itself, as it is to every function."""
    if not isinstance(given, list | tuple):
        is_array = hasattr(given, "__dlpack__") and not isinstance(given, np.ndarray)
        return is_array or isinstance(given, dict | _core.Expr | _core.Selection)
    return not _NUMBERS.issuperset(map(type, given)) and any(map(_holds_results, given))


def _mapped(function: Callable[[Any], Any], given: Any) -> Any:
    if isinstance(given, dict):
        return {key: _mapped(function, each) for key, each in given.items()}
    if isinstance(given, list | tuple) and _holds_results(given):
        make = list if isinstance(given, list) else getattr(given, "_make", tuple)
        return make(_mapped(function, each) for each in given)
    return function(given)


def evaluate(verb: str, results: tuple[Any, ...], stream: Any) -> Any:
    """Evaluates all the results in one call, and gives the values in the same containers."""
    leaves: list[Any] = []
    for each in results:
        _mapped(leaves.append, each)
    leaves = [_core.asarray(x) if isinstance(x, list | tuple) else x for x in leaves]
    values = getattr(_core, verb)(*leaves, stream=stream) if leaves else ()
    remaining = iter([values] if len(leaves) == 1 else values)
    rebuilt = tuple([_mapped(lambda _: next(remaining), each) for each in results])
    return rebuilt[0] if len(results) == 1 else rebuilt
