"""`x[key] = value`, and `np.add.at`."""

import operator
from typing import Any

import numpy as np

from lanefold._jit.casts import converted
from lanefold._jit.dispatch import NUMBERS, array, attempt, is_waiting, lazies_in, rule, run_numpy
from lanefold._jit.elementwise import output
from lanefold._jit.indexing import (
    ALL,
    BASIC,
    axes_of,
    check_mask,
    items_of,
    keeps_all,
    leaves_to_numpy,
    picks_element,
    picks_few,
)
from lanefold._jit.pieces import by_cell
from lanefold._jit.reductions import wrapping_sum
from lanefold._jit.tracer import PASS, Tracer
from lanefold._jit.values import Lazy, LazyScalar, Unsupported, lf
from lanefold._jit.views import sliced


def set_item(target: Lazy, key: Any, value: Any) -> None:
    tracer = target.tracer
    items, is_basic = items_of(key)
    if is_basic and tracer.device is None and not tracer.is_foreign:
        is_idle = not tracer.written and not tracer.pending and target.is_stored()
        if is_idle and (type(value) in NUMBERS or type(value) is np.ndarray):
            target.held[items] = value
        elif picks_element(target, items):
            run_numpy(tracer, operator.setitem, (target, items, value), {})
        else:
            attempt(tracer, _assign_basic, operator.setitem, (target, items, value), {})
            return
        if getattr(target.held[items], "size", 1) < tracer.fused_from:
            leaves_to_numpy(target)
        return
    if tracer.device is None and not is_basic and picks_few(tracer, target, items):
        run_numpy(tracer, operator.setitem, (target, key, value), {})
        return
    body = _assign_basic if is_basic else _assign_advanced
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
    if len(items) > target.ndim or not all(map(keeps_all, items)) or items.count(...) > 1:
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


def _assign_advanced(tracer: Tracer, target: Lazy, items: tuple[Any, ...], value: Any) -> None:
    items = tuple(each if type(each) in BASIC else array(tracer, each) for each in items)
    # NumPy counts integers as arrays. If those are not all adjacent, their axes come first.
    places = [i for i, each in enumerate(items) if type(each) is int or isinstance(each, Lazy)]
    place, *others = (i for i in places if type(items[i]) is not int)
    mask = items[place]
    is_in_order = places[-1] - places[0] < len(places) or not np.ndim(value)
    if others or mask.dtype != bool or not is_in_order:
        _scatter(tracer, target, items, value)
        return
    axis = axes_of(target, items)[place]
    check_mask(target.shape[axis:], mask)
    axis += sum((each is None) - (type(each) is int) for each in items[:place])
    if axis and np.ndim(value) and np.size(value) != 1:
        kept = sum((each is None) - (type(each) is int) for each in items) + target.ndim
        if np.ndim(value) > kept - axis - mask.ndim:  # it has an axis for the mask
            _scatter(tracer, target, items, value)
            return
    if len(items) == 1 and mask.ndim == target.ndim and np.ndim(value) > 1:
        raise TypeError("boolean array indexing assignment requires a 0 or 1-dimensional input")
    if not all(keeps_all(each) for each in items if each is not mask):
        target = sliced(tracer, target, (*items[:place], *(ALL,) * mask.ndim, *items[place + 1 :]))
    _assign_masked(tracer, target, mask, axis, value)


def _assign_masked(tracer: Tracer, target: Lazy, mask: Lazy, axis: int, value: Any) -> None:
    """The mask begins at `axis`. Unless that is 0, every element that it picks gets the same."""
    after = target.ndim - axis - mask.ndim
    spread = (..., *[None] * after)
    source = _source(tracer, value, target.dtype, axis + 1 + after)

    if source.ndim <= after or source.size == 1:

        def filled(old: Any, keep: Any, new: Any) -> Any:
            new = converted(new, source.dtype, target.dtype)
            new = new.reshape(()) if source.size == 1 else new
            return lf.where(keep[spread], new.broadcast_to(old.shape), old)

        tracer.write(target, filled, [target, mask, source])
        return
    count = tracer.now(lf.read, lf.count_nonzero, [mask])
    rows = (count, *target.shape[mask.ndim :])
    if np.broadcast_shapes(source.shape, rows) != rows:
        raise ValueError(f"cannot assign values of shape {source.shape} to {rows} masked ones")

    def scattered(old: Any, keep: Any, new: Any) -> Any:
        place = lf.where(keep, lf.exclusive_scan(keep).reshape(keep.shape), 0)
        new = converted(new, source.dtype, target.dtype).broadcast_to(rows)
        return lf.where(keep[spread], lf.take(new, place, 0), old)

    tracer.write(target, scattered if count else lambda old, *_: old, [target, mask, source], PASS)


def _check_scatter(tracer: Tracer, target: Lazy) -> None:
    if tracer.device is None and not tracer.strict:
        raise Unsupported("a write through indices, which NumPy does faster")
    if target.size == 0:
        raise Unsupported("an empty array")


def _addressed(tracer: Tracer, target: Lazy, key: Any, value: Any) -> tuple[Lazy, Lazy]:
    """The row-major position of each element of `target[key]`, and the value that goes with it."""
    everywhere = tracer.build(lambda: lf.iota(target.shape), [], np.dtype(np.int64), None, 1, False)
    positions = array(tracer, everywhere[key])
    source = _source(tracer, value, target.dtype, positions.ndim)
    if np.broadcast_shapes(source.shape, positions.shape) != positions.shape:
        raise ValueError(f"cannot assign values of shape {source.shape} to {positions.shape}")
    return positions, source


def _scatter(tracer: Tracer, target: Lazy, items: tuple[Any, ...], value: Any) -> None:
    """Each element of the target looks up the last value that is meant for it."""
    _check_scatter(tracer, target)
    positions, source = _addressed(tracer, target, items, value)

    def scattered(old: Any, at: Any, new: Any) -> Any:
        by = lf.groups(lf.reshape(at, at.size), old.size)
        last = lf.max(lf.iota(at.size) + 1, by=by).reshape(old.shape)  # counted from 1
        new = converted(new, source.dtype, target.dtype).broadcast_to(at.shape)
        return lf.where(last > 0, lf.take(new, lf.maximum(last, 1) - 1), old)

    operands = [target, positions, source]
    tracer.write(target, scattered if positions.size else lambda old, *_: old, operands, PASS)


@rule(np.add.at)
def _add_at(tracer: Tracer, a: Any, indices: Any, b: Any, /) -> None:
    target = output(tracer, a)
    _check_scatter(tracer, target)
    terms = array(tracer, b)
    kinds = {target.dtype.kind, np.result_type(target.dtype, terms.dtype).kind}
    if kinds not in ({"i"}, {"u"}, {"u", "i"}, {"f"}, {"c"}):
        raise Unsupported("these types")
    # As an array, a scalar wraps when it is converted.
    positions, source = _addressed(tracer, target, indices, np.copy(terms))

    def added(old: Any, at: Any, new: Any) -> Any:
        by = lf.groups(lf.reshape(at, at.size), old.size)
        new = converted(new, source.dtype, target.dtype).broadcast_to(at.shape)
        totals = wrapping_sum(lf.reshape(new, at.size), by=by).reshape(old.shape)
        return old + lf.cast(totals, old.dtype)

    operands = [target, positions, source]
    tracer.write(target, added if positions.size else lambda old, *_: old, operands, PASS)
