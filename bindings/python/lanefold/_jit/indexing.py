"""`x[key]` and `x[key] = value`."""

import math
import operator
from typing import Any

import numpy as np

from lanefold._jit.casts import converted
from lanefold._jit.dispatch import NUMBERS, array, attempt, is_waiting, lazies_in, run_numpy
from lanefold._jit.pieces import by_cell
from lanefold._jit.probe import like
from lanefold._jit.tracer import MATH, PASS, Tracer
from lanefold._jit.values import IndexedArray, Lazy, LazyScalar, Unsupported, lf
from lanefold._jit.views import sliced

_MOST_SMALL_INDEXINGS = 24
_ALL = slice(None)
_BASIC = frozenset((int, slice, type(None), type(...)))


def _items(key: Any) -> tuple[tuple[Any, ...], bool]:
    """The items, with Python's integers for all scalar ones, and whether they are all basic."""
    items = key if type(key) is tuple else (key,)
    if _BASIC.issuperset(map(type, items)) and not any(map(_has_lazy_bound, items)):
        return items, True
    items = tuple(map(_plain_item, items))
    return items, _BASIC.issuperset(map(type, items))


def _has_lazy_bound(item: Any) -> bool:
    return type(item) is slice and not (
        type(item.start) in _BASIC and type(item.stop) in _BASIC and type(item.step) in _BASIC
    )


def _plain_item(item: Any) -> Any:
    if type(item) is slice:
        bounds = item.start, item.stop, item.step
        return slice(*(x if x is None else operator.index(x) for x in bounds))
    return int(item) if isinstance(item, np.integer) else item


def _picks_element(value: Lazy, items: tuple[Any, ...]) -> bool:
    return len(items) == len(value.shape) and all(type(each) is int for each in items)


def _leaves_to_numpy(value: Lazy) -> bool:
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
    items, is_basic = _items(key)
    if tracer.device is None:
        if is_basic and _picks_element(value, items):
            tracer.fetch((value,))
        if is_basic and not is_waiting(value):
            found = value.held[items]
            if getattr(found, "size", 1) < tracer.fused_from and _leaves_to_numpy(value):
                return found
            if type(found) is np.ndarray:
                return tracer.wrap(found, value.memory)
            if type(found) is np.void:  # a view of a record
                tracer.expose(value)
            return found
        if not is_basic and _is_small(tracer, value, items):
            return run_numpy(tracer, operator.getitem, (value, key), {}, may_write=False)
    if is_basic:
        return attempt(tracer, _basic, operator.getitem, (value, items), {})
    return attempt(tracer, _advanced, operator.getitem, (value, items), {})


def _is_small(tracer: Tracer, value: Lazy, items: tuple[Any, ...]) -> bool:
    """Whether an index with arrays picks so few elements that NumPy is the quicker way."""
    if any(map(is_waiting, lazies_in(items))):
        return False
    arrays = [each for each in items if type(each) not in _BASIC]
    count = max(getattr(each, "size", None) or np.size(each) for each in arrays)
    if len(arrays) == 1 and getattr(arrays[0], "dtype", None) != np.bool_ and value.size:
        place = next(i for i, each in enumerate(items) if each is arrays[0])
        count *= value.size // value.shape[min(place, value.ndim - 1)] if value.shape else 1
    return bool(count < tracer.fused_from)


def _basic(tracer: Tracer, value: Lazy, items: tuple[Any, ...]) -> Lazy:
    if not _picks_element(value, items):
        return sliced(tracer, value, items)
    return tracer.build(lambda x: x, [sliced(tracer, value, (*items, ...))], value.dtype, None, 0)


def _advanced(tracer: Tracer, value: Lazy, items: tuple[Any, ...]) -> Any:
    items = tuple(each if type(each) in _BASIC else array(tracer, each) for each in items)
    arrays = [each for each in items if isinstance(each, Lazy)]
    if any(each.dtype.kind not in "biu" and each.size for each in arrays):
        raise IndexError("arrays used as indices must be of integer (or boolean) type")
    if any(each.dtype == bool for each in arrays):
        if len(arrays) == 1 and items[0] is arrays[0] and all(map(_keeps_all, items[1:])):
            return _selected(tracer, value, arrays[0], items)
        return _advanced(tracer, value, _with_indices_for_masks(value, items))
    return _gathered(tracer, value, items)


def _keeps_all(item: Any) -> bool:
    return item is ... or (type(item) is slice and item == _ALL)


def _check_mask(shape: tuple[int, ...], mask: Lazy) -> None:
    if not mask.shape:
        raise Unsupported("a boolean scalar as an index")
    if shape[: mask.ndim] != mask.shape:
        raise IndexError(f"boolean index of shape {mask.shape} did not match an array of {shape}")


def _selected(tracer: Tracer, value: Lazy, mask: Lazy, items: tuple[Any, ...]) -> Any:
    _axes_of(value, items)
    _check_mask(value.shape, mask)
    if like(operator.getitem, value, mask)[1] is not None or value.size == 0:
        return _advanced(tracer, value, _with_indices_for_masks(value, items))
    rows = (mask.size, *value.shape[mask.ndim :])

    def selection(x: Any, keep: Any) -> Any:
        if mask.ndim in (1, value.ndim):
            return lf.copy_if(x, keep)
        return lf.copy_if(lf.reshape(x, rows), lf.reshape(keep, -1))

    return tracer.adopt(tracer.now(lf.eval, selection, [value, mask]))


def _axes_of(value: Lazy, items: tuple[Any, ...]) -> list[int]:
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
    for item, axis in zip(items, _axes_of(value, items), strict=True):
        if isinstance(item, Lazy) and item.dtype == bool:
            _check_mask(value.shape[axis:], item)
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
    axes = _axes_of(value, items)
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

    base = sliced(tracer, value, tuple(_ALL if i in places else x for i, x in enumerate(items)))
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
    return x.transpose(order)[(_ALL,) * first + indices]


def set_item(target: Lazy, key: Any, value: Any) -> None:
    tracer = target.tracer
    items, is_basic = _items(key)
    if is_basic and tracer.device is None and not tracer.is_foreign:
        is_idle = not tracer.written and not tracer.pending and target.is_stored()
        if is_idle and (type(value) in NUMBERS or type(value) is np.ndarray):
            target.held[items] = value
        elif _picks_element(target, items):
            run_numpy(tracer, operator.setitem, (target, items, value), {})
        else:
            attempt(tracer, _assign_basic, operator.setitem, (target, items, value), {})
            return
        if getattr(target.held[items], "size", 1) < tracer.fused_from:
            _leaves_to_numpy(target)
        return
    if tracer.device is None and not is_basic and _is_small(tracer, target, items):
        run_numpy(tracer, operator.setitem, (target, key, value), {})
        return
    body = _assign_basic if is_basic else _assign_masked
    attempt(tracer, body, operator.setitem, (target, items, value), {})
    if tracer.is_foreign and tracer.device is None and not is_waiting(target):
        nothing = target.stored_term()[0][None][:0]
        lf.run(lf.into(nothing, nothing))  # this tells PyTorch of a write that NumPy has made


def _source(tracer: Tracer, value: Any, dtype: np.dtype[Any], rank: int) -> Lazy:
    """What is assigned. NumPy converts numbers and lists itself, and checks them as it does."""
    if type(value) is LazyScalar and dtype.kind in "iu" and value.dtype != dtype:
        value = value.item()
    if not lazies_in((value,)) and not hasattr(value, "__dlpack__"):
        listed = np.empty(np.shape(value), dtype)
        listed[...] = value
        if listed.ndim > rank:
            raise ValueError("setting an array element with a sequence")
        value = listed[()]
    source = array(tracer, value)
    while source.ndim > rank and source.shape[0] == 1:
        source = sliced(tracer, source, (0, ...))
    return source


def _assign_basic(tracer: Tracer, target: Lazy, items: tuple[Any, ...], value: Any) -> None:
    if len(items) > target.ndim or not all(map(_keeps_all, items)) or items.count(...) > 1:
        if not target.is_stored():
            tracer.store(target)
        target = sliced(tracer, target, items if ... in items else (*items, ...))
    is_lazy = isinstance(value, Lazy)
    is_alias = (
        is_lazy and value.is_stored() and target.is_stored() and value.memory is target.memory
    )
    # `x[key] += y` ends by assigning the view that it has just written to itself.
    if is_alias and value.is_same_view(target) and target.stored_term()[0].is_writable:
        return
    is_small = target.size < tracer.fused_from and not (is_lazy and is_waiting(value))
    # Where two lines cross, NumPy reads an element that it has already written.
    if tracer.device is None and (is_small or (is_alias and target.ndim == 1)):
        run_numpy(tracer, operator.setitem, (target, ..., value), {})
        return
    assign(tracer, target, value)


def assign(tracer: Tracer, target: Lazy, value: Any) -> None:
    source = _source(tracer, value, target.dtype, target.ndim)
    tracer.write(target, lambda x: converted(x, source.dtype, target.dtype), [source], 0, by_cell)


def _assign_masked(tracer: Tracer, target: Lazy, items: tuple[Any, ...], value: Any) -> None:
    items = tuple(each if type(each) in _BASIC else array(tracer, each) for each in items)
    places = [i for i, each in enumerate(items) if type(each) not in (slice, type(...))]
    mask = items[places[0]]
    if len(places) > 1 or mask.dtype != bool:
        raise Unsupported("assignment through integer indices")
    axis = _axes_of(target, items)[places[0]]
    _check_mask(target.shape[axis:], mask)
    if not all(_keeps_all(each) for each in items if each is not mask):
        whole = (_ALL,) * mask.ndim
        target = sliced(tracer, target, (*items[: places[0]], *whole, *items[places[0] + 1 :]))
    after = target.ndim - axis - mask.ndim
    spread = (..., *[None] * after)
    source = _source(tracer, value, target.dtype, axis + 1 + after)
    if mask.ndim == target.ndim and np.ndim(value) > 1:
        raise TypeError("boolean array indexing assignment requires a 0 or 1-dimensional input")

    if source.ndim <= after or source.size == 1:

        def filled(old: Any, keep: Any, new: Any) -> Any:
            new = converted(new, source.dtype, target.dtype)
            new = new.reshape(()) if source.size == 1 else new
            return lf.where(keep[spread], new.broadcast_to(old.shape), old)

        tracer.write(target, filled, [target, mask, source])
        return
    if axis:
        raise Unsupported("assignment of an array through a mask that is not the first index")
    count = tracer.now(lf.read, lf.count_nonzero, [mask])
    rows = (count, *target.shape[mask.ndim :])
    if np.broadcast_shapes(source.shape, rows) != rows:
        raise ValueError(f"cannot assign values of shape {source.shape} to {rows} masked ones")

    def scattered(old: Any, keep: Any, new: Any) -> Any:
        place = lf.where(keep, lf.exclusive_scan(keep).reshape(keep.shape), 0)
        new = converted(new, source.dtype, target.dtype).broadcast_to(rows)
        return lf.where(keep[spread], lf.take(new, place, 0), old)

    tracer.write(target, scattered if count else lambda old, *_: old, [target, mask, source], PASS)
