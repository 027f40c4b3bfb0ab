"""An array that is a grid of expressions, as `roll`, `pad` and `concatenate` give.

The core would copy the pieces into a temporary. Here an element-wise operation goes to each cell,
so a stencil of rolls is one pass over the interior and a few short ones along the edges.
"""

import math
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise, product
from typing import Any, TypeAlias

from lanefold._jit.values import Shape, lf

Box: TypeAlias = tuple[tuple[int, int], ...]  # where it starts and stops along each axis
Cuts: TypeAlias = tuple[tuple[int, ...], ...]  # along each axis, from 0 to its length
_MOST_CELLS = 32


def _boxes(cuts: Cuts) -> Iterator[Box]:
    return product(*map(pairwise, cuts))


def _count(cuts: Cuts) -> int:
    return math.prod(len(each) - 1 for each in cuts)


def _key(box: Box) -> tuple[slice, ...]:
    return tuple([slice(*ends) for ends in box])


class Pieces:
    """It has the views of an `Expr`. No cell is empty."""

    def __init__(self, cuts: Cuts, cell: Callable[[Box], Any]) -> None:
        self.cuts = cuts
        self.cells = {box: cell(box) for box in _boxes(cuts)}
        self.shape: Shape = tuple([each[-1] for each in cuts])
        self.size = math.prod(self.shape)
        self.dtype = next(iter(self.cells.values())).dtype

    def within(self, box: Box) -> Any:
        """The elements of a box that lies in one cell."""
        if box in self.cells:
            return self.cells[box]
        cell, inner = [], []
        for (start, stop), cuts in zip(box, self.cuts, strict=True):
            place = bisect_right(cuts, start)
            cell.append((cuts[place - 1], cuts[place]))
            inner.append(slice(start - cuts[place - 1], stop - cuts[place - 1]))
        return self.cells[tuple(cell)][tuple(inner)]

    def joined(self, corner: Box = ()) -> Any:
        if len(corner) == len(self.cuts):
            return self.cells[corner]
        parts = [self.joined((*corner, ends)) for ends in pairwise(self.cuts[len(corner)])]
        return lf.concat(parts, len(corner)) if len(parts) > 1 else parts[0]

    def __getitem__(self, key: tuple[Any, ...]) -> Any:
        if len(key) > len(self.shape) or any(type(each) is not slice for each in key):
            return self.joined()[key]
        key += (slice(None),) * (len(self.shape) - len(key))
        kept = [range(length)[each] for length, each in zip(self.shape, key, strict=True)]
        if any(each.step != 1 or not each for each in kept):
            return self.joined()[key]
        cuts = tuple(
            (0, *(cut - each.start for cut in own if each.start < cut < each.stop), len(each))
            for each, own in zip(kept, self.cuts, strict=True)
        )
        return _grid(cuts, lambda box: self.within(_moved(box, [each.start for each in kept])))

    def reshape(self, shape: Shape) -> Any:
        return self.joined().reshape(shape)

    def transpose(self, order: Shape) -> Any:
        return self.joined().transpose(order)

    def broadcast_to(self, shape: Shape) -> Any:
        return self.joined().broadcast_to(shape)


def _moved(box: Box, offsets: Sequence[int]) -> Box:
    return tuple([(a + by, b + by) for (a, b), by in zip(box, offsets, strict=True)])


def _grid(cuts: Cuts, cell: Callable[[Box], Any]) -> Any:
    return Pieces(cuts, cell) if _count(cuts) > 1 else cell(next(_boxes(cuts)))


def _merged(grids: Sequence[Any], axis: int) -> tuple[int, ...]:
    cuts = {0, grids[0].shape[axis]}
    return tuple(sorted(cuts.union(*(x.cuts[axis] for x in grids if type(x) is Pieces))))


def _within(x: Any, box: Box) -> Any:
    return x.within(box) if type(x) is Pieces else x[_key(box)]


def joined(x: Any) -> Any:
    return x.joined() if type(x) is Pieces else x


# The ways to call a function of expressions when some are `Pieces`.
Calling: TypeAlias = Callable[[Callable[..., Any], Sequence[Any]], Any]


def whole(function: Callable[..., Any], operands: Sequence[Any]) -> Any:
    return function(*map(joined, operands))


def as_they_are(function: Callable[..., Any], operands: Sequence[Any]) -> Any:
    return function(*operands)


def by_cell(function: Callable[..., Any], operands: Sequence[Any]) -> Any:
    """For a function that works element by element."""
    grids = [each for each in operands if type(each) is Pieces]
    shape = grids[0].shape
    shapes = [getattr(each, "shape", ()) for each in operands]
    if any(x.shape != shape for x in grids) or not all(_fits(each, shape) for each in shapes):
        return whole(function, operands)
    cuts = tuple([_merged(grids, axis) for axis in range(len(shape))])
    if _count(cuts) > _MOST_CELLS:
        return whole(function, operands)
    spread = [
        each.broadcast_to(shape) if own not in ((), shape) else each
        for each, own in zip(operands, shapes, strict=True)
    ]
    pairs = list(zip(spread, shapes, strict=True))
    return Pieces(cuts, lambda box: function(*[_within(x, box) if own else x for x, own in pairs]))


def _fits(small: Shape, large: Shape) -> bool:
    return len(small) <= len(large) and all(
        own in (1, wanted) for own, wanted in zip(small[::-1], large[::-1], strict=False)
    )


def concat(parts: Sequence[Any], axis: int | None) -> Any:
    """`lf.concat`, which also takes `Pieces`, and gives them where they are few."""
    rank = len(parts[0].shape)
    filled = [each for each in parts if each.size]
    if axis is None or not -rank <= axis < rank or not filled or len(parts) > _MOST_CELLS:
        return lf.concat(list(map(joined, parts)), axis)
    axis %= rank
    if len({(len(x.shape), x.shape[:axis], x.shape[axis + 1 :]) for x in parts}) > 1:
        return lf.concat(list(map(joined, parts)), axis)  # which says what is wrong
    along, starts = [0], []
    for each in filled:
        starts.append(along[-1])
        along += [starts[-1] + cut for cut in _merged([each], axis)[1:]]
    cuts = tuple([tuple(along) if i == axis else _merged(filled, i) for i in range(rank)])
    if _count(cuts) > _MOST_CELLS:
        return lf.concat(list(map(joined, parts)), axis)

    def cell(box: Box) -> Any:
        place = bisect_right(starts, box[axis][0]) - 1
        back = [-starts[place] if i == axis else 0 for i in range(rank)]
        return _within(filled[place], _moved(box, back))

    return _grid(cuts, cell)


def stores(target: Any, value: Any) -> list[Any]:
    """What `lf.run` takes to write the value, which has the target's shape."""
    if type(value) is not Pieces:
        return [lf.into(target, value)]
    return [lf.into(target[_key(box)], cell) for box, cell in value.cells.items()]
