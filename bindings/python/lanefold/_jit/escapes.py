"""Puts ordinary arrays in the place of the lazy ones that outlive a call."""

import gc
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from types import CellType, FrameType, FunctionType, MemberDescriptorType
from typing import Any

import numpy as np

from lanefold._jit.arguments import Arguments
from lanefold._jit.dispatch import host_value
from lanefold._jit.reach import Reach
from lanefold._jit.tracer import Tracer
from lanefold._jit.values import PLAIN_VALUES, Lazy, lf


class Exporter:
    """Works once the tracer has finished, when every array is stored."""

    def __init__(self, tracer: Tracer, arguments: Arguments) -> None:
        self._tracer = tracer
        self._export = arguments.export
        # By id: what the function saw, and what the caller knows it as.
        self._known = {id(held): (held, given) for given, held in arguments.arrays.values()}
        self._known |= {id(copy): (copy, given) for given, copy, _ in arguments.copies}
        for given, copy, before in arguments.copies:
            is_changed = not _has_same_items(copy, before)
            self.mend(copy)
            if is_changed:
                given.clear()
                (given.update if type(given) is dict else given.extend)(copy)

    def result(self, value: Any) -> Any:
        """As `plain`. If the arguments are another library's, so are NumPy's arrays here."""
        if self._export is not None and id(value) not in self._known:
            if type(value) is tuple:
                return tuple(map(self.result, value))
            if type(value) is np.ndarray or isinstance(value, np.number | np.bool_):
                return self._export(lf.asarray(np.asarray(value), device=self._tracer.device))
        return self.plain(value)

    def plain(self, value: Any) -> Any:
        """The value itself, unless it is lazy, or a tuple that holds something lazy."""
        if isinstance(value, Lazy):
            return self._exported(value) if value.tracer is self._tracer else value
        if isinstance(value, tuple):
            items = list(map(self.plain, value))
            if _has_same_items(items, value):
                return value
            return tuple.__new__(type(value), items)
        return self._known.get(id(value), (None, value))[1]

    def _exported(self, value: Lazy) -> Any:
        if value.exported is None:
            value.is_stored()
            if self._export is None:
                value.exported = host_value(value)
            else:
                held = np.asarray(value.held) if isinstance(value.held, np.generic) else value.held
                value.exported = self._export(lf.asarray(held, device=self._tracer.device))
        return value.exported

    def mend(self, holder: Any) -> None:
        """Replaces the lazy arrays that an object holds itself, or in tuples."""
        if isinstance(holder, dict):
            changes = self._changes(list(holder.items()))
            for key, value in changes:
                holder[key] = value
            if any(isinstance(key, Lazy) for key in holder):
                items = [(self.plain(key), value) for key, value in holder.items()]
                holder.clear()
                for key, value in items:
                    holder[key] = value
        elif isinstance(holder, list | deque):
            for place, value in self._changes(enumerate(holder)):
                holder[place] = value
        elif isinstance(holder, set):
            for value, plain in self._changes((each, each) for each in holder):
                holder.remove(value)
                holder.add(plain)
        elif not isinstance(holder, tuple | type | FrameType | Lazy):
            self._mend_attributes(holder)

    def _mend_attributes(self, holder: Any) -> None:
        names = ["cell_contents"] if type(holder) is CellType else []
        names += ["__defaults__"] if type(holder) is FunctionType else []
        names += ["args"] if isinstance(holder, BaseException) else []
        for base in type(holder).__mro__:
            names += [key for key, x in vars(base).items() if type(x) is MemberDescriptorType]
        for name in names:
            with suppress(AttributeError, ValueError):  # it is empty or read-only
                for _, value in self._changes([(name, object.__getattribute__(holder, name))]):
                    object.__setattr__(holder, name, value)
        with suppress(AttributeError):
            self.mend(object.__getattribute__(holder, "__dict__"))

    def _changes(self, items: Iterable[tuple[Any, Any]]) -> list[tuple[Any, Any]]:
        return [
            (key, plain)
            for key, value in items
            if type(value) not in PLAIN_VALUES and (plain := self.plain(value)) is not value
        ]

    def mend_reachable(self, function: Any, roots: Iterable[Any]) -> None:
        for holder in Reach(function, roots).holders:
            self.mend(holder)

    def mend_all(self) -> None:
        """Searches the whole heap, which is slow, for what is held where `Reach` does not look."""
        held: tuple[Any, ...] = tuple(self._tracer.alive())
        while held:
            holders = [each for each in gc.get_referrers(*held) if each is not held]
            for holder in holders:
                self.mend(holder)
            # A tuple that is still in use, and holds one, is replaced in its own holder.
            held = tuple(x for x in holders if isinstance(x, tuple) and self.plain(x) is not x)
            del holders


def _has_same_items(a: Any, b: Any) -> bool:
    if len(a) != len(b):
        return False
    if isinstance(a, dict):
        return list(a) == list(b) and _has_same_items(a.values(), b.values())
    return all(x is y for x, y in zip(a, b, strict=True))
