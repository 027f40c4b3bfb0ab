"""Records one call's operations, and decides when they are evaluated.

Every expression reads memory as it is now. A write to an array waits, while reads of that same view
get its expression. All waiting writes are then made in one `run`, together with each pending array
that is still alive and that they would spoil.
"""

import math
import sys
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial
from typing import Any
from weakref import ref

import numpy as np

from lanefold._jit.pieces import Calling, Pieces, by_cell, stores, whole
from lanefold._jit.values import (
    NOTHING,
    Layout,
    Lazy,
    LazyArray,
    LazyScalar,
    Memory,
    Term,
    Unsupported,
    View,
    allocate,
    element_type,
    lf,
    overlaps_itself,
)

# Costs, in plain operations: of a math function, and of anything that is not element-wise.
MATH, PASS = 4, 9
# A chain is evaluated when it costs more than this, or keeps more allocations alive than this.
_LONGEST_CHAIN = 48
_MOST_READS = 16
_MOST_PENDING = 256
# A plain operand is copied if it is this small. A larger one is read at once.
_SMALL_COPY = 1 << 14


class Tracer:
    def __init__(self, device: Any, fused_from: float, strict: bool) -> None:
        self.device = device  # None for the host
        self.strict = strict
        # NumPy runs an operation on fewer elements than this at once.
        self.fused_from = fused_from
        # A new array with fewer elements than this stays plain.
        self.tracked_from = fused_from
        # Whether the caller's arrays are not NumPy's, so that operands may be of that library too.
        self.is_foreign = False
        self.small_indexings = 0  # since the last operation that was recorded
        self.log: list[str] | None = None
        self.is_over = False
        self.pending: list[ref[Lazy]] = []
        self.written: list[Memory] = []
        self._made: list[ref[Lazy]] = []
        self._made_limit = 1024
        self._cut_at: object = None
        self._empty: Callable[..., Any] = (
            np.empty if device is None else partial(lf.empty, device=device)
        )

    def alive(self) -> list[Lazy]:
        return [each for weak in self._made if (each := weak()) is not None]

    def new(self, kind: type[Lazy], shape: tuple[int, ...], size: int, dtype: Any) -> Lazy:
        made = kind(self, shape, size, dtype)
        self._made.append(ref(made))
        if len(self._made) > self._made_limit:
            self._made = [weak for weak in self._made if weak() is not None]
            self._made_limit = 2 * len(self._made) + 1024
        return made

    def wrap(self, held: Any, memory: Memory | None = None) -> Lazy:
        """A stored array. With no `memory`, nothing else may view it."""
        dtype = held.dtype if self.device is None else held.dtype.dtype
        made = self.new(LazyArray, held.shape, held.size, dtype)
        made.store(held, memory or Memory(made.size))
        return made

    def adopt(self, array: Any) -> Any:
        """An array of NumPy's or ours that nothing else views, as the function is to see it."""
        if self.device is not None:
            return self.wrap(lf.asarray(array, device=self.device))
        array = np.asarray(array)
        return self.wrap(array) if array.size >= self.tracked_from else array

    def view(self, parent: Lazy, view: View, layout: Layout = None) -> Lazy:
        """`layout` is that of the view, and is needed only while `parent` is pending."""
        if parent.is_stored():
            made = self.wrap(view(parent.held), parent.memory)
        else:
            expr = view(self._term(parent)[0])
            made = self.new(LazyArray, expr.shape, expr.size, parent.dtype)
            made.origin = parent, view
            made.layout = layout
        made.is_read_only = parent.is_read_only
        return made

    def build(
        self,
        function: Callable[..., Any],
        operands: Sequence[Any],
        dtype: np.dtype[Any],
        layout: Layout = None,
        cost: int = 1,
        gives_scalar: bool = True,
        calling: Calling = whole,
    ) -> Lazy:
        """A new array, which `function` makes from the expressions of lazy arrays and numbers.

        A result with no axes is a scalar, if `gives_scalar`.
        """
        (expr, reads, depth), is_urgent = self._compose(function, operands, cost, calling)
        if self.device is not None and type(expr) is Pieces:
            # A launch for each cell would cost more than a copy.
            expr, depth = expr.joined(), depth + PASS
        if expr.dtype != (wanted := element_type(dtype)):
            cast = partial(lf.cast, dtype=wanted)
            expr = by_cell(cast, [expr]) if type(expr) is Pieces else cast(expr)
        shape = expr.shape
        kind = LazyScalar if gives_scalar and not shape else LazyArray
        made = self.new(kind, shape, expr.size, dtype)
        made.term = expr, reads, depth
        made.layout = layout
        self.pending.append(ref(made))
        if is_urgent:
            self.store(made)
            self._charge(operands)
        elif len(self.pending) > _MOST_PENDING and len(self._live()) > _MOST_PENDING // 2:
            self.evaluate(self._live())
        return made

    def now(self, verb: Any, function: Callable[..., Any], operands: Sequence[Any]) -> Any:
        """Gives the expressions that `function` makes to `lf.read` or `lf.eval`."""
        (made, _, _), _ = self._compose(function, operands, 0, whole, copies=False)
        results = made if isinstance(made, tuple) else (made,)
        self._note(results)
        self._charge(operands)
        return verb(*results)

    def write(
        self,
        target: Lazy,
        function: Callable[..., Any],
        operands: Sequence[Any],
        cost: int = 1,
        calling: Calling = whole,
    ) -> None:
        """`function` must give the target's element type, and a shape that broadcasts to its."""
        if target.is_read_only:
            raise Unsupported("a write to a part of complex numbers")
        if not target.is_stored() and target.origin is not None:
            self.store(target)
        self._prepare(target)
        (expr, reads, depth), is_urgent = self._compose(function, operands, cost, calling)
        if expr.shape != target.shape:
            expr = expr.broadcast_to(target.shape)
        if not target.is_stored():
            target.term = expr, reads, depth
            if is_urgent:
                self.store(target)
            return
        array, memory = target.stored_term()[0], target.memory
        if not array.is_writable:
            raise ValueError("assignment destination is read-only")
        if not array.is_contiguous and overlaps_itself(
            target.shape, array.strides, target.dtype.itemsize
        ):
            raise Unsupported("a target whose elements overlap")
        stores(array, expr)  # what `into` refuses must be raised here, not when the write is made
        if memory.write is None:
            self.written.append(memory)
        memory.write = target, (expr, reads, depth)
        if is_urgent or memory.is_shared:
            self.evaluate(sweeps=False)
            self._charge(operands)

    def store(self, value: Lazy) -> None:
        """Stores a pending array, or the one behind a view."""
        root = value.root()
        if self._term(root)[2] > MATH:  # other arrays may have a part of that work in them
            self.evaluate([root])
        else:
            self._run([root], makes_writes=False)
        value.is_stored()

    def fetch(self, values: Iterable[Lazy]) -> None:
        """Brings `held` up to date in each."""
        late = [x for x in values if not x.is_stored() or x.memory.write is not None]
        if late:
            self.evaluate([each.root() for each in late if each.held is None])
            for each in late:
                each.is_stored()

    def release(self, values: Collection[Lazy]) -> None:
        """As `fetch`, and afterwards other code may also write to them."""
        self.fetch(values)
        if self.written or self.pending:
            memories = {each.memory for each in values}
            if self.written or any(not memories.isdisjoint(_reads(x)) for x in self._live()):
                self.evaluate(spoiled=memories)

    def expose(self, value: Lazy) -> Any:
        """Its elements, for code that may keep them."""
        self.release((value,))
        value.memory.is_shared = True
        return value.held

    def evaluate(
        self, wanted: Iterable[Lazy] = (), spoiled: Iterable[Memory] = (), sweeps: bool = True
    ) -> None:
        """Makes the waiting writes, and stores what is wanted and what reads `spoiled` memory.

        A sweep also stores the arrays that would be dear to compute again, in the same passes.
        """
        stale = {*self.written, *spoiled}
        values = {id(each): each for each in wanted}
        for each in self._live():
            if not stale.isdisjoint(_reads(each)) or (sweeps and not _is_cheap(each)):
                values[id(each)] = each
        self._run(list(values.values()), makes_writes=True)

    def finish(self) -> None:
        """Afterwards an array that outlives the call runs each operation at once."""
        self.is_over, self.strict = True, False
        if self.device is None:
            self.fused_from = self.tracked_from = math.inf
        self.evaluate(self._live(), sweeps=False)

    def _live(self) -> list[Lazy]:
        live = [x for weak in self.pending if (x := weak()) is not None and x.held is None]
        self.pending = list(map(ref, live))
        return live

    def _run(self, values: list[Lazy], makes_writes: bool) -> None:
        arrays = [allocate(self._empty, x.shape, x.dtype, x.layout) for x in values]
        targets = list(map(lf.asarray, arrays))
        work = []
        for value, target in zip(values, targets, strict=True):
            work += stores(target, self._term(value)[0])
        # From here on a write counts as made, since making a part of it twice would be worse.
        while makes_writes and self.written:
            memory = self.written.pop()
            assert memory.write is not None
            (written, term), memory.write = memory.write, None
            work += stores(written.stored_term()[0], term[0])
        if not work:
            return
        self._note(work)
        lf.run(*work)
        for value, array, target in zip(values, arrays, targets, strict=True):
            is_number = self.device is None and type(value) is LazyScalar
            memory = Memory(value.size)
            value.store(array[()] if is_number else array, memory)
            value.term = target, frozenset((memory,)), 0

    def _note(self, work: Sequence[Any]) -> None:
        if self.log is not None:
            self.log.append(lf.explain(*work).rstrip())

    def _charge(self, operands: Sequence[Any]) -> None:
        """They were computed and not stored. If that goes on, their cost gets them stored."""
        for each in operands:
            if isinstance(each, Lazy) and not each.is_stored():
                root = each.root()
                expr, reads, depth = self._term(root)
                root.term = expr, reads, 3 * depth

    def _prepare(self, value: Lazy) -> None:
        if value.is_stored():
            write = value.memory.write
            if write is not None and not write[0].is_same_view(value):
                self.evaluate()

    def _term(self, value: Lazy) -> Term:
        if value.is_stored():
            write = value.memory.write
            return value.stored_term() if write is None else write[1]
        if value.origin is None:
            assert value.term is not None
            return value.term
        parent, view = value.origin
        expr, reads, depth = self._term(parent)
        return view(expr), reads, depth

    def _compose(
        self,
        function: Callable[..., Any],
        operands: Sequence[Any],
        cost: int,
        calling: Calling,
        copies: bool = True,
    ) -> tuple[Term, bool]:
        """The term, and whether it reads memory that may change unannounced."""
        self.small_indexings = 0
        # An evaluation outdates expressions, so none is taken before the last one.
        if self.written:
            for each in operands:
                if isinstance(each, Lazy):
                    self._prepare(each)
        exprs, reads, depth, is_urgent, has_pieces = [], NOTHING, 0, self.is_over, False
        for each in operands:
            if not isinstance(each, Lazy):
                exprs.append(each)
                continue
            term = each.term
            expr, its_reads, its_depth = self._term(each) if term is None or self.written else term
            if each.held is not None and each.memory.is_shared and its_reads:
                if copies and _is_worth_copying(each, operands):
                    expr, its_reads = lf.eval(expr), frozenset((Memory(each.size),))
                else:
                    is_urgent = True
            exprs.append(expr)
            reads = reads | its_reads if reads else its_reads
            if its_depth > depth:
                depth = its_depth
            if type(expr) is Pieces:
                has_pieces = True
        is_long = depth > _LONGEST_CHAIN or len(reads) > _MOST_READS
        # What is computed at once is not kept, so its dear operands are stored first.
        if ((is_urgent or not copies) and depth >= PASS) or (
            is_long and self._cuts(depth, len(reads))
        ):
            self.evaluate()
            return self._compose(function, operands, cost, calling, copies)
        expr = calling(function, exprs) if has_pieces else function(*exprs)
        return (expr, reads, depth + cost), is_urgent

    def _cuts(self, depth: int, reads: int) -> bool:
        """A loop is cut at one place each time if it can be, so that one plan serves each piece."""
        if depth == 0:
            return False
        frame = sys._getframe()
        while frame.f_back is not None and frame.f_globals.get("__package__") == __package__:
            frame = frame.f_back
        here = frame.f_code, frame.f_lasti
        if self._cut_at in (None, here) or depth > 2 * _LONGEST_CHAIN or reads > 2 * _MOST_READS:
            self._cut_at = here
            return bool(self.written) or not all(map(_is_cheap, self._live()))
        return False


def _reads(pending: Lazy) -> frozenset[Memory]:
    assert pending.term is not None
    return pending.term[1]


def _is_cheap(pending: Lazy) -> bool:
    """Whether computing it again moves no more memory than reading it back would."""
    assert pending.term is not None
    _, reads, depth = pending.term
    moved = sum(memory.size for memory in reads)
    return moved <= pending.size and depth <= (MATH if 4 * moved <= pending.size else 1)


def _is_worth_copying(shared: Lazy, operands: Sequence[Any]) -> bool:
    return shared.size <= _SMALL_COPY or any(
        isinstance(each, Lazy) and each.size >= 4 * shared.size for each in operands
    )
