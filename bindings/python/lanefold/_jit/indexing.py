"""`x[key]`, and the reading of keys."""

import math
import operator
from collections.abc import Iterator
from typing import Any

import numpy as np

from lanefold._jit.dispatch import array, attempt, is_waiting, lazies_in, run_numpy
from lanefold._jit.probe import like
from lanefold._jit.tracer import MATH, Tracer
from lanefold._jit.values import IndexedArray, Lazy, Unsupported, lf
from lanefold._jit.views import sliced

_MOST_SMALL_INDEXINGS = 24
ALL = slice(None)
BASIC = frozenset((int, slice, type(None), type(...)))


def items_of(key: Any) -> tuple[tuple[Any, ...], bool]:
    """The items, with Python's integers for all scalar ones, and whether they are all basic."""
    items = key if type(key) is tuple else (key,)
    if BASIC.issuperset(map(type, items)) and not any(map(_has_lazy_bound, items)):
        return items, True
    items = tuple(map(_plain_item, items))
    return items, BASIC.issuperset(map(type, items))


def _has_lazy_bound(item: Any) -> bool:
    return type(item) is slice and not (
        type(item.start) in BASIC and type(item.stop) in BASIC and type(item.step) in BASIC
    )


def _plain_item(item: Any) -> Any:
    if type(item) is slice:
        bounds = item.start, item.stop, item.step
        return slice(*(x if x is None else operator.index(x) for x in bounds))
    return int(item) if isinstance(item, np.integer) else item


def picks_element(value: Lazy, items: tuple[Any, ...]) -> bool:
    return len(items) == len(value.shape) and all(type(each) is int for each in items)


def leaves_to_numpy(value: Lazy) -> bool:
    """Counts an index that picks little. After many, the array is indexed as a plain one."""
    tracer = value.tracer
    tracer.small_indexings += 1
    if tracer.small_indexings <= _MOST_SMALL_INDEXINGS:
        return False
    tracer.tracked_from = tracer.fused_from
    tracer.expose(value)
    IndexedArray.become(value)
    return True


def get_item(value: Lazy, key: Any) -> Any:
    tracer = value.tracer
    items, is_basic = items_of(key)
    if tracer.device is None:
        if is_basic and picks_element(value, items):
            tracer.fetch((value,))
        if is_basic and not is_waiting(value):
            found = value.held[items]
            if getattr(found, "size", 1) < tracer.fused_from and leaves_to_numpy(value):
                return found
            if type(found) is np.ndarray:
                return tracer.wrap(found, value.memory)
            if type(found) is np.void:  # a view of a record
                tracer.expose(value)
            return found
        if not is_basic and picks_few(tracer, value, items):
            return run_numpy(tracer, operator.getitem, (value, key), {}, may_write=False)
    if is_basic:
        return attempt(tracer, _basic, operator.getitem, (value, items), {})
    return attempt(tracer, _advanced, operator.getitem, (value, items), {})


def iterate(value: Lazy) -> Iterator[Any]:
    """A loop over many elements or short rows is NumPy's own."""
    if not value.shape:
        raise TypeError("iteration over a 0-d array")
    tracer, length = value.tracer, value.shape[0]
    is_short = value.ndim == 1 or value.size < length * tracer.fused_from
    if tracer.device is None and length > _MOST_SMALL_INDEXINGS and is_short:
        rows: Iterator[Any] = iter(tracer.expose(value))
        return rows
    return (get_item(value, place) for place in range(length))


def picks_few(tracer: Tracer, value: Lazy, items: tuple[Any, ...]) -> bool:
    """Whether an index with arrays picks so few elements that NumPy is the quicker way."""
    if any(map(is_waiting, lazies_in(items))):
        return False
    arrays = [each for each in items if type(each) not in BASIC]
    count = max(getattr(each, "size", None) or np.size(each) for each in arrays)
    if len(arrays) == 1 and getattr(arrays[0], "dtype", None) != np.bool_ and value.size:
        place = next(i for i, each in enumerate(items) if each is arrays[0])
        count *= value.size // value.shape[min(place, value.ndim - 1)] if value.shape else 1
    return bool(count < tracer.fused_from)


def _basic(tracer: Tracer, value: Lazy, items: tuple[Any, ...]) -> Lazy:
    if not picks_element(value, items):
        return sliced(tracer, value, items)
    return tracer.build(lambda x: x, [sliced(tracer, value, (*items, ...))], value.dtype, None, 0)


def _advanced(tracer: Tracer, value: Lazy, items: tuple[Any, ...]) -> Any:
    items = tuple(each if type(each) in BASIC else array(tracer, each) for each in items)
    arrays = [each for each in items if isinstance(each, Lazy)]
    if any(each.dtype.kind not in "biu" and each.size for each in arrays):
        raise IndexError("arrays used as indices must be of integer (or boolean) type")
    if any(each.dtype == bool for each in arrays):
        if len(arrays) == 1 and items[0] is arrays[0] and all(map(keeps_all, items[1:])):
            return _selected(tracer, value, arrays[0], items)
        return _advanced(tracer, value, _with_indices_for_masks(value, items))
    return _gathered(tracer, value, items)


def keeps_all(item: Any) -> bool:
    return item is ... or (type(item) is slice and item == ALL)


def check_mask(shape: tuple[int, ...], mask: Lazy) -> None:
    if not mask.shape:
        raise Unsupported("a boolean scalar as an index")
    if shape[: mask.ndim] != mask.shape:
        raise IndexError(f"boolean index of shape {mask.shape} did not match an array of {shape}")


def _selected(tracer: Tracer, value: Lazy, mask: Lazy, items: tuple[Any, ...]) -> Any:
    axes_of(value, items)
    check_mask(value.shape, mask)
    if like(operator.getitem, value, mask)[1] is not None or value.size == 0:
        return _advanced(tracer, value, _with_indices_for_masks(value, items))
    rows = (mask.size, *value.shape[mask.ndim :])

    def selection(x: Any, keep: Any) -> Any:
        if mask.ndim in (1, value.ndim):
            return lf.copy_if(x, keep)
        return lf.copy_if(lf.reshape(x, rows), lf.reshape(keep, -1))

    return tracer.adopt(tracer.now(lf.eval, selection, [value, mask]))


def axes_of(value: Lazy, items: tuple[Any, ...]) -> list[int]:
    """The first axis that each item applies to."""
    widths = [
        0 if x is None or x is ... else x.ndim if isinstance(x, Lazy) and x.dtype == bool else 1
        for x in items
    ]
    if sum(widths) > value.ndim or sum(each is ... for each in items) > 1:
        raise IndexError(f"too many indices for an array of shape {value.shape}")
    axes, axis = [], 0
    for item, width in zip(items, widths, strict=True):
        axes.append(axis)
        axis += value.ndim - sum(widths) if item is ... else width
    return axes


def _with_indices_for_masks(value: Lazy, items: tuple[Any, ...]) -> tuple[Any, ...]:
    result: list[Any] = []
    for item, axis in zip(items, axes_of(value, items), strict=True):
        if isinstance(item, Lazy) and item.dtype == bool:
            check_mask(value.shape[axis:], item)
            result += np.nonzero(item)
        else:
            result.append(item)
    return tuple(result)


def check_indices(tracer: Tracer, indices: list[Lazy], lengths: list[int]) -> None:
    """NumPy raises where the index is written, even if nothing comes to read the result."""
    for each, length in zip(indices, lengths, strict=True):
        if each.size == 0:
            if each.dtype.kind not in "iu":
                raise Unsupported("an empty index that is not of integers")
            continue
        for extreme in tracer.now(lf.read, lambda x: (lf.min(x), lf.max(x)), [each]):
            if not -length <= extreme < length:
                raise IndexError(f"index {extreme} is out of bounds for an axis of size {length}")


def _gathered(tracer: Tracer, value: Lazy, items: tuple[Any, ...]) -> Any:
    axes = axes_of(value, items)
    places = [i for i, each in enumerate(items) if type(each) is int or isinstance(each, Lazy)]
    indices = [array(tracer, items[place]) for place in places]
    lengths = [value.shape[axes[place]] for place in places]
    try:
        picked = np.broadcast_shapes(*(each.shape for each in indices))
    except ValueError as error:
        raise IndexError(f"shape mismatch among the indexing arrays: {error}") from None
    check_indices(tracer, indices, lengths)
    if not value.is_stored():  # a lookup reads memory
        tracer.store(value)

    base = sliced(tracer, value, tuple(ALL if i in places else x for i, x in enumerate(items)))
    taken = [axes[place] + sum(each is None for each in items[:place]) for place in places]
    others = [axis for axis in range(base.ndim) if axis not in taken]
    # The indices' axes replace those that they index if those are adjacent, and else come first.
    first = taken[0] if places[-1] - places[0] == len(places) - 1 else 0
    order = (*others[:first], *taken, *others[first:])
    kept = [base.shape[axis] for axis in others]
    merged = (*kept[:first], math.prod(lengths), *kept[first:])

    def lookup(x: Any, *each_index: Any) -> Any:
        if len(each_index) == 1:
            return lf.take(x, each_index[0], taken[0])
        flat = 0
        for index, length in zip(each_index, lengths, strict=True):
            index = lf.cast(index, lf.int64)
            flat = flat * length + lf.where(index < 0, index + length, index)
        return lf.take(lf.reshape(x.transpose(order), merged), flat, first)

    layout = None
    if len(kept) + len(picked) > 1:
        layout = like(_indexed, base, order, first, *indices)[1]
    return tracer.build(lookup, [base, *indices], value.dtype, layout, MATH)


def _indexed(x: Any, order: tuple[int, ...], first: int, *indices: Any) -> Any:
    return x.transpose(order)[(ALL,) * first + indices]
