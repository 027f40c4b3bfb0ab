"""Lookups, sorts and counts."""

import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from lanefold._jit.casts import converted
from lanefold._jit.dispatch import array, rule
from lanefold._jit.indexing import check_indices
from lanefold._jit.probe import like
from lanefold._jit.tracer import MATH, PASS, Tracer
from lanefold._jit.values import Lazy, LazyArray, Unsupported, lf

_INDEX = np.dtype(np.intp)


def _indices(tracer: Tracer, given: Any, length: int) -> Lazy:
    indices = array(tracer, given)
    if indices.dtype.kind not in "iu" or indices.dtype == np.uint64:
        raise Unsupported(f"indices of type {indices.dtype}")
    check_indices(tracer, [indices], [length])
    return indices


@rule(np.take)
def _take(tracer: Tracer, a: Any, indices: Any, axis: Any = None) -> Lazy:
    value = array(tracer, a)
    along = axis if axis is None else normalize_axis_index(axis, value.ndim)
    operands = value, _indices(tracer, indices, value.size if along is None else value.shape[along])
    return tracer.build(lambda x, i: lf.take(x, i, along), operands, value.dtype, None, MATH)


@rule(np.take_along_axis)
def _take_along_axis(tracer: Tracer, arr: Any, indices: Any, axis: Any = -1) -> Lazy:
    value, picks = array(tracer, arr), array(tracer, indices)
    dtype, layout = like(np.take_along_axis, value, picks, axis)
    operands = value, _indices(tracer, picks, value.size if axis is None else value.shape[axis])
    return tracer.build(lambda x, i: lf.take_along_axis(x, i, axis), operands, dtype, layout, MATH)


@rule(np.searchsorted)
def _searchsorted(tracer: Tracer, a: Any, v: Any, side: str = "left") -> Lazy:
    table, values = array(tracer, a), array(tracer, v)
    dtype = np.result_type(table.dtype, values.dtype)

    def places(x: Any, y: Any) -> Any:
        return lf.searchsorted(
            converted(x, table.dtype, dtype), converted(y, values.dtype, dtype), side
        )

    return tracer.build(places, [table, values], _INDEX, None, PASS)


@rule(np.flatnonzero)
def _flatnonzero(tracer: Tracer, a: Any) -> Any:
    return tracer.adopt(tracer.now(lf.eval, lf.flatnonzero, [array(tracer, a)]))


@rule(np.nonzero)
def _nonzero(tracer: Tracer, a: Any) -> tuple[Any, ...]:
    if not a.shape or not a.size:
        raise Unsupported("an array that is empty or has no axes")
    flat, indices = _flatnonzero(tracer, a), []
    for length in a.shape[:0:-1]:
        indices.append(flat % length)
        flat = flat // length
    return (flat, *indices[::-1])


@rule(np.sort)
def _sort(tracer: Tracer, a: Any, axis: Any = -1, kind: Any = None, *, stable: Any = None) -> Lazy:
    value = array(tracer, a)
    dtype, layout = like(np.sort, value, axis, kind, stable=stable)
    return tracer.build(lambda x: lf.sort(x, axis), [value], dtype, layout, 2 * PASS)


@rule(np.argsort)
def _argsort(
    tracer: Tracer, a: Any, axis: Any = -1, kind: Any = None, *, stable: Any = None
) -> Lazy:
    value = array(tracer, a)
    dtype, layout = like(np.argsort, value, axis, kind, stable=stable)
    if tracer.device is None and not (tracer.strict or stable or kind in ("stable", "mergesort")):
        raise Unsupported("NumPy's order of equal elements; kind='stable' is fused")
    return tracer.build(lambda x: lf.argsort(x, axis), [value], dtype, layout, 2 * PASS)


@rule(np.bincount)
def _bincount(tracer: Tracer, x: Any, /, weights: Any = None, minlength: Any = 0) -> Any:
    labels = array(tracer, x)
    given = [] if weights is None else [array(tracer, weights)]
    dtype, _ = like(np.bincount, labels, *given)
    if labels.size == 0 or any(each.shape != labels.shape for each in given):
        raise Unsupported("operands of these shapes")
    low, high = tracer.now(lf.read, lambda i: (lf.min(i), lf.max(i)), [labels])
    if low < 0 or minlength < 0:
        raise ValueError("bincount takes nothing negative")
    count = max(high + 1, operator.index(minlength))

    def counts(i: Any, *terms: Any) -> Any:
        by = lf.groups(lf.cast(i, lf.int64) if labels.dtype == bool else i, count)
        if terms:
            return lf.sum(terms[0], by=by, dtype=lf.float64)
        return lf.count_nonzero(lf.full(i.shape, True), by=by)

    return tracer.build(counts, [labels, *given], dtype, None, PASS)


@rule(np.histogram)
def _histogram(
    tracer: Tracer,
    a: Any,
    bins: Any = 10,
    range: Any = None,
    density: Any = None,
    weights: Any = None,
) -> tuple[Any, Any]:
    value = array(tracer, a)
    given = [] if weights is None else [array(tracer, weights)]
    is_exact = value.dtype.kind == "f" or (value.dtype.kind in "iu" and value.dtype.itemsize < 8)
    if isinstance(bins, str) or value.size == 0 or any(x.shape != value.shape for x in given):
        raise Unsupported("these bins or weights")
    ends = [0, 0]
    if not is_exact or (range is None and np.ndim(bins) == 0):
        ends = tracer.now(lf.read, lambda x: (lf.min(x), lf.max(x)), [value])
    if not is_exact and (value.dtype.kind not in "iu" or max(map(abs, ends)) > 2**53):
        raise Unsupported(f"these elements of type {value.dtype}")
    # The edges decide each element's bin, and NumPy finds them from the extremes alone.
    listed = np.array(bins.tolist(), bins.dtype) if isinstance(bins, LazyArray) else bins
    edges = np.histogram_bin_edges(np.array(ends, value.dtype), listed, range)

    def counted(x: Any, *terms: Any) -> Any:
        options = {"weights": terms[0] if terms else None}
        if np.ndim(bins) == 0:  # equal bins are found faster, if ours have the same edges
            counts, ours = lf.histogram(x, len(edges) - 1, edges[[0, -1]].tolist(), **options)
            if np.array_equal(lf.read(ours), edges):
                return counts
        return lf.histogram(x, edges.astype(float), **options)[0]

    counts: Any = tracer.build(
        counted, [value, *given], given[0].dtype if given else _INDEX, None, PASS
    )
    if density:
        counts = counts / np.diff(edges).astype(float) / counts.sum()
    return counts, bins if isinstance(bins, np.ndarray) else tracer.adopt(edges)
