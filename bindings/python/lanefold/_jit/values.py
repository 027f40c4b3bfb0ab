"""The stand-ins for a call's arrays, and what is known of the memory behind them."""

import operator
from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

import lanefold._core as _core

if TYPE_CHECKING:
    from lanefold._jit.tracer import Tracer

lf: Any = _core

Shape: TypeAlias = tuple[int, ...]
# For each axis, the rank of its stride, from 1 for the shortest, or 0 if the axis is broadcast.
# None stands for row-major order.
Layout: TypeAlias = tuple[int, ...] | None
# Gives the same view of a NumPy array, of an `Array` and of an `Expr`.
View: TypeAlias = Callable[[Any], Any]

# Python's own types whose values hold no array.
PLAIN_VALUES = frozenset((int, float, complex, bool, str, type(None)))


class Unsupported(Exception):
    """A rule cannot give what NumPy would. The rule must not have written anything."""


class Memory:
    """An allocation, which any number of arrays may view."""

    __slots__ = ("is_shared", "size", "write")

    def __init__(self, size: int, is_shared: bool = False) -> None:
        self.size = size
        # Whether a plain array views it too, so that it may be read or written unannounced.
        self.is_shared = is_shared
        # A write that has not been made yet: the target, and what it is to hold.
        self.write: tuple[Lazy, Term] | None = None


# An expression, the memory that it reads, and the cost of its longest chain of operations.
Term: TypeAlias = tuple[Any, frozenset[Memory], int]
NOTHING: frozenset[Memory] = frozenset()


class Lazy:
    """An array or a NumPy scalar inside a call. It is in one of three states:

    - stored: `held` has its elements, in `memory`. It is NumPy's on the host, or an `Array`.
    - pending: `term` gives its elements.
    - a view of a pending array: `origin` has that array and the view.

    No attribute may have the name of one of NumPy's that means something else.
    """

    __slots__ = (
        "__weakref__",
        "dtype",
        "exported",
        "get",
        "held",
        "is_read_only",
        "layout",
        "memory",
        "origin",
        "set",
        "shape",
        "size",
        "slices",
        "term",
        "tracer",
    )
    memory: Memory
    get: Callable[[Any], Any]
    set: Callable[[Any, Any], None]

    def __init__(self, tracer: "Tracer", shape: Shape, size: int, dtype: np.dtype[Any]) -> None:
        self.tracer = tracer
        self.shape = shape
        self.size = size
        self.dtype = dtype
        self.held: Any = None
        self.term: Term | None = None
        self.origin: tuple[Lazy, View] | None = None
        self.layout: Layout = None
        self.is_read_only = False  # it is a copy where NumPy has a view
        self.slices = 0  # how many have been taken while it was pending
        self.exported: Any = None  # what the caller knows it as

    if TYPE_CHECKING:  # protocol.py adds NumPy's methods

        def __getattr__(self, name: str) -> Any: ...
        def __getitem__(self, key: Any) -> Any: ...

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def store(self, held: Any, memory: Memory) -> None:
        self.held = held
        self.memory = memory
        self.term = self.origin = None
        if len(self.shape) > 1:
            self.layout = layout_of(self.shape, held.strides)

    def is_stored(self) -> bool:
        """A view finds out here that its array has been stored."""
        if self.origin is not None:
            parent, view = self.origin
            if parent.is_stored():
                self.store(view(parent.held), parent.memory)
        return self.held is not None

    def root(self) -> "Lazy":
        return self if self.origin is None else self.origin[0].root()

    def stored_term(self) -> Term:
        if self.term is None:
            if isinstance(self.held, np.generic):
                self.term = constant(self.held), NOTHING, 0
            else:
                self.term = lf.asarray(self.held), frozenset((self.memory,)), 0
        return self.term

    def is_same_view(self, other: "Lazy") -> bool:
        """Of two stored arrays."""
        if self is other:
            return True
        if self.shape != other.shape or self.dtype != other.dtype:
            return False
        ours, theirs = self.stored_term()[0], other.stored_term()[0]
        return bool(ours.address == theirs.address and ours.strides == theirs.strides)


class LazyArray(Lazy):
    __slots__ = ()
    # `isinstance` asks for this, and so takes the branch that the plain function would.
    __class__: Any = property(lambda self: np.ndarray)


class IndexedArray(LazyArray):
    """What a shared array becomes in a loop over its elements or rows. Indexing is NumPy's own."""

    __slots__ = ()
    __getitem__ = vars(Lazy)["get"]
    __setitem__ = vars(Lazy)["set"]

    @staticmethod
    def become(value: Lazy) -> None:
        value.get, value.set = value.held.__getitem__, value.held.__setitem__
        vars(object)["__class__"].__set__(value, IndexedArray)


class LazyScalar(Lazy):
    """It cannot be written, and it leaves the call as a NumPy scalar."""

    __slots__ = ()
    __class__: Any = property(lambda self: self.dtype.type)


class _ElementTypes(dict[np.dtype[Any], Any]):
    def __missing__(self, dtype: np.dtype[Any]) -> Any:
        is_number = dtype.isnative and (dtype.kind in "biufc" or dtype.name == "bfloat16")
        self[dtype] = found = _BY_NAME.get(dtype.name) if is_number else None
        return found


_BY_NAME = {each.name: each for each in lf.all_dtypes}
# lanefold's type for one of NumPy's, or None.
ELEMENT_TYPES = _ElementTypes()


def element_type(dtype: np.dtype[Any]) -> Any:
    found = ELEMENT_TYPES[dtype]
    if found is None:
        raise Unsupported(f"elements of type {dtype}")
    return found


def lengths_of(shape: Any) -> Shape:
    """Of one integer, or of several."""
    return tuple(map(operator.index, shape if np.iterable(shape) else (shape,)))


def constant(scalar: np.generic) -> Any:
    return lf.full((), scalar.item(), element_type(scalar.dtype))


@lru_cache(1024)
def layout_of(shape: Shape, strides: Shape) -> Layout:
    steps = [abs(step) for step, length in zip(strides, shape, strict=True) if length > 1]
    if 0 in shape or (0 not in steps and steps == sorted(steps, reverse=True)):
        return None
    ranks = sorted({0, *map(abs, strides)})
    return tuple(ranks.index(abs(step)) for step in strides)


def allocate(empty: Callable[..., Any], shape: Shape, dtype: Any, layout: Layout) -> Any:
    """A dense array whose axes lie in memory as `layout` says."""
    if layout is None:
        return empty(shape, dtype)
    order = sorted(range(len(shape)), key=lambda axis: -layout[axis])
    if empty is np.empty and order == sorted(order, reverse=True):
        return np.empty(shape, dtype, order="F")
    dense = empty([shape[axis] for axis in order], dtype)
    return dense.transpose([order.index(axis) for axis in range(len(shape))])


def overlaps_itself(shape: Shape, strides: Shape, itemsize: int) -> bool:
    """Errs towards yes."""
    reach = itemsize
    for step, length in sorted(zip(map(abs, strides), shape, strict=True)):
        if length > 1 and step < reach:
            return True
        reach += step * (length - 1)
    return False
