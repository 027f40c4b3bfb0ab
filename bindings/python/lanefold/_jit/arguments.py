"""Puts lazy arrays in the place of a call's array arguments."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from lanefold._jit.libraries import export_for, imported, overlap
from lanefold._jit.reach import Reach
from lanefold._jit.tracer import Tracer
from lanefold._jit.values import ELEMENT_TYPES, PLAIN_VALUES, Lazy, Memory

_DEEPEST = 4  # of lists, tuples and dicts among the arguments


class Arguments:
    """The arrays among the arguments, also inside lists, tuples and dicts."""

    def __init__(self, given: Iterable[Any]) -> None:
        # By the id of the caller's array: that array, and its elements as the tracer holds them.
        self.arrays: dict[int, tuple[Any, Any]] = {}
        self.others: list[Any] = []
        self.export: Any = None  # to the library of the first array that is not NumPy's
        self.device: Any = None
        self._containers: dict[int, Any] = {}
        self._replaced: dict[int, Any] = {}
        # Each list or dict that the function sees a copy of, the copy, and what that held at first.
        self.copies: list[tuple[Any, Any, Any]] = []
        for each in given:
            if not self._find(each, _DEEPEST):
                self.others.append(each)

    def _find(self, given: Any, depth: int) -> bool:
        """Whether it is an array or holds one. If it holds one, its other items are noted."""
        kind = type(given)
        if kind is np.ndarray:
            if ELEMENT_TYPES[given.dtype] is None or not given.flags.aligned:
                return False
            self.arrays[id(given)] = given, given
        elif kind in PLAIN_VALUES:
            return False
        elif kind in (list, dict) or (isinstance(given, tuple) and _is_plain_tuple(kind)):
            items = list(given.values()) if kind is dict else given
            if depth == 0 or PLAIN_VALUES.issuperset(map(type, items)):
                return False
            others = [each for each in items if not self._find(each, depth - 1)]
            if len(others) == len(items):
                return False
            self.others += others
            self._containers[id(given)] = given
        elif (export := export_for(kind)) is not None:
            held = imported(given)
            self.arrays[id(given)] = given, held
            if type(held) is not np.ndarray and self.device is None:
                self.device, self.export = held.device, export
            self.export = self.export or export
        else:
            return False
        return True

    def meets(self, reach: Reach) -> bool:
        """Whether the function can reach a container by another way, and so must not get a copy."""
        return any(key in reach.seen for key in self._containers)

    def wrap(self, tracer: Tracer, reach: Reach) -> None:
        """Makes the lazy arrays. Those whose memory meets get one `Memory`."""
        groups: list[list[tuple[Any, Any]]] = []
        for given, held in self.arrays.values():
            if tracer.device is not None and type(held) is np.ndarray:
                continue
            if tracer.device is not None and held.device != tracer.device:
                raise ValueError(f"the arguments are on both {tracer.device} and {held.device}")
            group = [(given, held)]
            for other in [x for x in groups if any(_may_alias(held, y) for _, y in x)]:
                groups = [each for each in groups if each is not other]
                group += other
            groups.append(group)
        plain = [x for x in map(_elements, reach.arrays) if x is not None]
        for group in groups:
            size = max(held.size for _, held in group)
            if size < tracer.tracked_from:
                self._replaced.update((id(given), held) for given, held in group)
                continue
            is_shared = reach.is_partial or any(overlap(x, y) for _, x in group for y in plain)
            memory = Memory(size, is_shared)
            for given, held in group:
                if given is held and id(given) in reach.seen and not tracer.strict:
                    continue  # the function may compare it with itself under its other name
                lazy = self._replaced[id(given)] = tracer.wrap(held, memory)
                lazy.exported = given

    def replaced(self, given: Any) -> Any:
        key = id(given)
        if key not in self._replaced and key in self._containers:
            if type(given) is dict:
                copy: Any = {name: self.replaced(each) for name, each in given.items()}
            else:
                copy = getattr(given, "_make", type(given))(map(self.replaced, given))
            if not isinstance(given, tuple):
                self.copies.append((given, copy, copy.copy()))
            self._replaced[key] = copy
        return self._replaced.get(key, given)

    def elements(self) -> list[Any]:
        return [held for _, held in self.arrays.values()]

    def containers(self) -> Iterable[Any]:
        return self._containers.values()

    def forget(self) -> None:
        """Drops the lazy arrays, so that those which stay alive are those that escaped."""
        self._replaced.clear()
        self.copies.clear()


def _is_plain_tuple(kind: type) -> bool:
    return kind is tuple or hasattr(kind, "_make")


def _may_alias(a: Any, b: Any) -> bool:
    if type(a) is np.ndarray and a.base is None and b.base is None:
        return a is b or (not (a.flags.owndata and b.flags.owndata) and overlap(a, b))
    return overlap(a, b)


def _elements(array: Any) -> Any:
    if isinstance(array, Lazy) or array is None:
        return None
    try:
        return imported(array) if export_for(type(array)) else np.asarray(array)
    except (TypeError, ValueError, BufferError, RuntimeError):  # then it is no view of an argument
        return None
