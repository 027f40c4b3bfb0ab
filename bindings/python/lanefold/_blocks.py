"""Statistics of arrays that are not in memory, such as h5py's and dask's, taken block by block."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from lanefold._core import Accumulator, Expr, Stream, read

BLOCK_BYTES = 1 << 26
# A block grows up to this to hold whole chunks, since a chunk that is cut is read for each piece.
MOST_BLOCK_BYTES = 1 << 29
# An accumulator holds about a kilobyte for each line of a report.
MOST_ACCUMULATED_LINES = 1 << 17

Block = tuple[slice, ...]


def is_stored(array: object) -> bool:
    """Whether slicing it reads only the slice. h5py, dask and xarray all have `chunks`."""
    return hasattr(type(array), "chunks") and hasattr(array, "shape")


def _chunk_lengths(arrays: Sequence[Any], rank: int) -> list[int]:
    lengths = [1] * rank
    for array in filter(is_stored, arrays):
        # dask gives the length of every chunk, and h5py one for each axis.
        for axis, chunks in zip(range(rank)[::-1], (array.chunks or ())[::-1], strict=False):
            lengths[axis] = max(lengths[axis], int(np.max(chunks)))
    return lengths


def _grown(
    shape: Sequence[int], chunks: Sequence[int], reduced: Sequence[int], itemsize: int, lines: int
) -> list[int]:
    """A block of at most so many lines, grown from the last axis to the first.

    An accumulator counts indices through its blocks. So after a reduced axis has been cut, a block
    has one element along each earlier one.
    """
    block = [1] * len(shape)
    is_cut = False
    for axis in reversed(range(len(shape))):
        if is_cut and axis in reduced:
            continue
        step = math.prod(block) * itemsize
        room = BLOCK_BYTES // (step * math.prod(chunks[:axis]))
        whole_chunks = max(room // chunks[axis], 1) * chunks[axis]
        length = min(whole_chunks, MOST_BLOCK_BYTES // step, shape[axis])
        if axis in reduced:
            # Whole chunks of an earlier reduced axis fit only if this one is not cut.
            earlier = math.prod(chunks[each] for each in reduced if each < axis)
            if earlier > 1:
                length = min(MOST_BLOCK_BYTES // step, shape[axis])
            is_cut = length < shape[axis]
        else:
            length = min(length, lines)
            lines //= max(length, 1)
        block[axis] = max(length, 1)
    return block


def block_shape(
    shape: Sequence[int], chunks: Sequence[int], reduced: Sequence[int], itemsize: int
) -> list[int]:
    block = _grown(shape, chunks, reduced, itemsize, math.prod(shape) + 1)
    if all(block[axis] >= shape[axis] for axis in reduced):
        return block
    return _grown(shape, chunks, reduced, itemsize, MOST_ACCUMULATED_LINES)


def _cuts(shape: Sequence[int], block: Sequence[int], axes: Sequence[int]) -> Iterator[Block]:
    """A slice for each of `axes`, in row-major order. An empty axis gives one empty slice."""
    return itertools.product(
        *(
            [slice(at, at + block[axis]) for at in range(0, shape[axis] or 1, block[axis])]
            for axis in axes
        )
    )


def blocks_in_order(arrays: Sequence[Any]) -> Iterator[Block]:
    """Cuts arrays of one shape into blocks that follow one another in row-major order."""
    shape = tuple(arrays[0].shape)
    axes = range(len(shape))
    itemsize = max(array.dtype.itemsize for array in arrays if is_stored(array))
    return _cuts(
        shape, block_shape(shape, _chunk_lengths(arrays, len(shape)), axes, itemsize), axes
    )


def _read(array: Any, index: Block) -> Any:
    """A block of an operand, which may be broadcast, or may be None."""
    shape = getattr(array, "shape", ())
    if shape:
        own = zip(index[len(index) - len(shape) :], shape, strict=True)
        array = array[tuple(slice(None) if length == 1 else cut for cut, length in own)]
    return np.asanyarray(array) if is_stored(array) else array


def read_in_blocks(
    statistics: Callable[..., Sequence[Expr]],
    arrays: Sequence[Any],
    axis: Any,
    stream: Stream | None,
) -> tuple[Any, ...]:
    """What `read` gives of several `statistics(*arrays)`, all of which reduce `axis`.

    The first array has the whole shape, and the others broadcast to it.
    """
    shape = tuple(arrays[0].shape)
    axes = range(len(shape))
    reduced = sorted(axes if axis is None else normalize_axis_tuple(axis, len(shape)))
    kept = [each for each in axes if each not in reduced]
    itemsize = max(array.dtype.itemsize for array in arrays if is_stored(array))
    block = block_shape(shape, _chunk_lengths(arrays, len(shape)), reduced, itemsize)
    pieces = list(_cuts(shape, block, reduced))

    def of_block(place: Block, piece: Block) -> Sequence[Expr]:
        cuts = dict(zip(kept + reduced, place + piece, strict=True))
        index = tuple(cuts[each] for each in axes)
        return statistics(*(_read(array, index) for array in arrays))

    results: list[Any] = []
    for place in _cuts(shape, block, kept):
        if len(pieces) == 1:
            values = read(*of_block(place, pieces[0]), stream=stream)
        else:
            seen = Accumulator()
            for piece in pieces:
                seen.update(*of_block(place, piece), stream=stream)
            values = seen.read()
        if not kept:
            return tuple(values)
        results = results or [np.empty([shape[k] for k in kept], each.dtype) for each in values]
        for result, value in zip(results, values, strict=True):
            result[place] = value
    return tuple(results)
