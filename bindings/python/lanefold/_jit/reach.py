"""Finds what a call can reach besides its array arguments: other arrays, containers and code."""

import gc
import sys
import sysconfig
from collections import deque
from collections.abc import Iterable
from functools import lru_cache
from types import BuiltinFunctionType, CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from lanefold._jit.bytecode import Facts, facts_of
from lanefold._jit.libraries import export_for
from lanefold._jit.values import Lazy

_MOST_OBJECTS = 4096
_LEAVES = frozenset(
    (int, float, complex, bool, str, bytes, range, slice, type(None), CodeType, np.ufunc)
) | frozenset(np.sctypeDict.values())
_CONTAINERS = frozenset((list, tuple, dict, set, frozenset, deque, CellType, MethodType))
_INSTALLED = tuple({sysconfig.get_path(each) for each in ("stdlib", "purelib", "platlib")})
# Libraries that work with lazy arrays. Any other may need real ones, or use them on other threads.
_TOLERANT_NAMES = """numpy scipy lanefold builtins abc cmath collections contextlib copy dataclasses
    datetime enum functools io itertools logging math numbers operator os pathlib pickle random re
    string sys time tqdm types typing warnings"""
_TOLERANT = frozenset(_TOLERANT_NAMES.split())
# Of those, the ones whose objects hold the user's.
_HOLDERS = frozenset(("builtins", "collections", "functools", "types", "scipy"))


@lru_cache(1024)
def library_of(module: str | None) -> str | None:
    """The package that a module belongs to, or None if it is the user's own code."""
    package = (module or "").partition(".")[0]
    if package.lstrip("_") in _TOLERANT:
        return package.lstrip("_")
    if package in ("", "__main__"):
        return None
    path = getattr(sys.modules.get(package), "__file__", None)
    if path is None:
        return package if package in sys.builtin_module_names else None
    return package if path.startswith(_INSTALLED) or "-packages" in path else None


class Reach:
    """Follows closures, the globals that code names, attributes and containers.

    `revealing` names what might notice lazy arrays. `is_partial` says that the search gave up.
    """

    def __init__(self, function: Any, roots: Iterable[Any]) -> None:
        self.arrays: list[Any] = []
        self.holders: list[Any] = []
        self.code: list[Facts] = []
        self.seen: dict[int, Any] = {}
        self.revealing: set[str] = set()
        self.is_partial = False
        # The decorated function's own package is the user's, even if it is installed.
        self._home = library_of(getattr(function, "__module__", None))
        self._scopes: list[Any] = []
        self._open = [function, *roots]
        while self._open:
            self._drain()
            # Of the user's classes and modules, only what some code names can be reached.
            self._open = [
                scope[name]
                for scope in self._scopes
                for facts in self.code
                for name in facts.names & scope.keys()
                if id(scope[name]) not in self.seen and type(scope[name]) not in _LEAVES
            ]
            if self.is_partial:
                break

    def _drain(self) -> None:
        pending, seen = self._open, self.seen
        while pending:
            each = pending.pop()
            kind = type(each)
            if kind in _LEAVES or id(each) in seen:
                continue
            seen[id(each)] = each
            if each is np or issubclass(kind, Lazy):
                continue
            if len(seen) > _MOST_OBJECTS:
                self.is_partial = True
                self.revealing.add(f"over {_MOST_OBJECTS} objects")
                return
            if kind is np.ndarray:
                if each.dtype.hasobject:
                    self.revealing.add("an array of objects")
                self.arrays.append(each)
            elif kind is FunctionType:
                self._function(each)
            elif kind in _CONTAINERS:
                self._holder(each)
            else:
                self._object(each, kind)

    def _holder(self, holder: Any) -> None:
        self.holders.append(holder)
        inside = gc.get_referents(holder)
        if len(inside) < 16 or not _LEAVES.issuperset(map(type, inside)):
            self._open += inside

    def _is_users(self, module: Any) -> bool:
        library = library_of(module if isinstance(module, str) else None)
        if library is None or (library == self._home and library not in _TOLERANT):
            return True
        if library not in _TOLERANT:
            self.revealing.add(library)
        return False

    def _function(self, function: FunctionType) -> None:
        if not self._is_users(function.__globals__.get("__name__")):
            self._open.append(getattr(function, "__wrapped__", None))
            return
        facts = facts_of(function.__code__)
        self.code.append(facts)
        self.holders.append(function)
        self.revealing |= facts.revealing
        scope = function.__globals__
        if facts.needs_real_globals:
            self.holders.append(scope)
        self._open += [scope[name] for name in facts.globals if name in scope]
        self._open += function.__closure__ or ()
        self._open += (function.__defaults__, function.__kwdefaults__, function.__dict__ or None)
        self.revealing |= {name.partition(".")[0] for name in facts.imports} - _TOLERANT

    def _object(self, each: Any, kind: type) -> None:
        if issubclass(kind, ModuleType):
            if self._is_users(each.__name__):
                self._scopes.append(vars(each))
        elif issubclass(kind, type):
            self._scopes += [vars(x) for x in each.__mro__[:-1] if self._is_users(x.__module__)]
        elif kind is BuiltinFunctionType:
            self._open.append(each.__self__)
        elif hasattr(kind, "__dlpack__") or hasattr(kind, "__array_interface__"):
            if export_for(kind) is None:
                self._is_users(kind.__module__)
            self.arrays.append(each)
        elif self._is_users(kind.__module__):
            self._holder(each)
            # Python calls these without their being named.
            self._open += [
                x for key, x in vars(kind).items() if key[:2] == "__" and type(x) is FunctionType
            ]
        elif library_of(kind.__module__) in _HOLDERS:
            self._holder(each)
        elif hasattr(kind, "__array__"):  # such as a flat iterator
            self.arrays.append(getattr(each, "base", None))
