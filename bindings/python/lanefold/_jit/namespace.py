"""A copy of a function in which NumPy's constructors give lazy arrays.

`np.zeros` and `np.asarray` dispatch on nothing, so the copy reads its globals through a stand-in.
NumPy itself and the function's module are not changed.
"""

import builtins
import sys
from functools import cache, wraps
from types import CellType, FunctionType, ModuleType
from typing import Any

import numpy as np

from lanefold._jit.bytecode import facts_of
from lanefold._jit.creation import CONSTRUCTORS
from lanefold._jit.dispatch import fall_back, lazies_in
from lanefold._jit.reach import library_of


class _NumPy(ModuleType):
    def __getattr__(self, name: str) -> Any:
        return getattr(np, name)


_NUMPY = _NumPy(np.__name__)
vars(_NUMPY).update({name: each for name, each in vars(np).items() if name[0] != "_"})
vars(_NUMPY).update({theirs.__name__: ours for theirs, ours in CONSTRUCTORS.items()})
_REPLACEMENTS = {id(np): _NUMPY} | {id(theirs): ours for theirs, ours in CONSTRUCTORS.items()}


class _SciPy(ModuleType):
    """Its functions get plain arrays, as NumPy's own fallbacks do."""

    def __getattr__(self, name: str) -> Any:
        return _for_scipy(getattr(sys.modules[self.__name__], name))


@cache
def _falling_back(function: FunctionType) -> Any:
    @wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        lazies = lazies_in((*args, *kwargs.values()))
        if not lazies:
            return function(*args, **kwargs)
        return fall_back(lazies[0].tracer, function, args, kwargs)

    return call


def _for_scipy(found: Any) -> Any:
    if isinstance(found, ModuleType) and library_of(found.__name__) == "scipy":
        return _SciPy(found.__name__)
    if type(found) is FunctionType and library_of(found.__module__) == "scipy":
        return _falling_back(found)
    return found


class _Globals(dict[str, Any]):
    """Looks up each name but NumPy's own anew, so it is never out of date."""

    def __init__(self, function: FunctionType) -> None:
        self._real = function.__globals__
        self._only_called = facts_of(function.__code__).only_called
        self._helpers: dict[str, tuple[Any, Any]] = {}
        # The interpreter reads these without asking.
        super().__init__({key: each for key, each in self._real.items() if key[:2] == "__"})
        self.update({key: _NUMPY for key, each in self._real.items() if each is np})

    def __missing__(self, name: str) -> Any:
        found = self._real[name] if name in self._real else vars(builtins)[name]
        if type(found) is not FunctionType or id(found) in _REPLACEMENTS:
            is_module = isinstance(found, ModuleType) and found is not np
            return _for_scipy(found) if is_module else _REPLACEMENTS.get(id(found), found)
        # A helper is replaced only where nothing could compare it with the real one.
        if name not in self._only_called:
            return found
        if library_of(found.__globals__.get("__name__")):
            return _for_scipy(found)
        if self._helpers.get(name, (None,))[0] is not found:
            self._helpers[name] = found, with_lazy_constructors(found)
        return self._helpers[name][1]


def _cell(cell: CellType) -> CellType:
    try:
        return CellType(_NUMPY) if cell.cell_contents is np else cell
    except ValueError:  # it is empty
        return cell


def with_lazy_constructors(function: Any) -> Any:
    """Anything that cannot be copied so is given back, and then makes plain arrays."""
    if type(function) is not FunctionType or facts_of(function.__code__).needs_real_globals:
        return function
    closure = function.__closure__ and tuple(map(_cell, function.__closure__))
    code = function.__code__.replace()  # the interpreter specialises code to its globals
    copy = FunctionType(code, _Globals(function), function.__name__, function.__defaults__, closure)
    copy.__kwdefaults__ = function.__kwdefaults__
    copy.__qualname__ = function.__qualname__
    return copy
