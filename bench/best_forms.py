"""Steps that the libraries spell differently, each in the quickest form that a library has.

Each function takes a module with NumPy's names, as the formulas of job_list.py do.
"""

import importlib
import math
from typing import Any

from job_list import Lanefold, quantile
from timing import lf


def is_ours(xp: Any) -> bool:
    return isinstance(xp, Lanefold)


def is_torch(xp: Any) -> bool:
    return bool(xp.__name__ == "torch")


def is_jax(xp: Any) -> bool:
    return bool(xp.__name__ == "jax.numpy")


def single(xp: Any, x: Any) -> Any:
    return xp.asarray(x, dtype=xp.float32)


def cut(x: Any, axis: int, start: int | None, stop: int | None) -> Any:
    return x[(*[slice(None)] * axis, slice(start, stop))]


def permuted(xp: Any, x: Any, axes: tuple[int, ...]) -> Any:
    """In row-major order, where a library would otherwise give a view."""
    if is_torch(xp):
        return x.permute(axes).contiguous()
    moved = xp.transpose(x, axes)
    return moved if is_ours(xp) or is_jax(xp) else xp.ascontiguousarray(moved)


def mean_and_deviation(xp: Any, x: Any, axis: Any = None) -> Any:
    if is_torch(xp):
        return xp.std_mean(x, axis, correction=0)[::-1]
    return xp.mean(x, axis=axis), (lf.stddev if is_ours(xp) else xp.std)(x, axis=axis)


def norms(xp: Any, x: Any, axis: int) -> Any:
    if is_ours(xp):
        return lf.norm_l2(x, axis=axis)
    if is_torch(xp):
        return xp.linalg.vector_norm(x, dim=axis)
    if xp.__name__ == "numpy":
        return xp.sqrt(xp.einsum("ij,ij->" + "ji"[axis], x, x))
    return xp.sqrt(xp.sum(x * x, axis=axis))


def dots(xp: Any, matrix: Any, vector: Any) -> Any:
    """JAX fuses the products into their sum, and the eager peers are quicker with BLAS."""
    return xp.sum(matrix * vector, axis=1) if is_ours(xp) or is_jax(xp) else matrix @ vector


def median(xp: Any, x: Any) -> Any:
    """Of an odd number of elements, where PyTorch's agrees with NumPy's."""
    return x.median() if is_torch(xp) else xp.median(x)


def masked_quantile(xp: Any, x: Any, mask: Any, level: float) -> Any:
    if is_ours(xp):
        return lf.quantile(x, level, mask=mask)
    if is_jax(xp):
        return xp.nanquantile(xp.where(mask, x, math.nan), level)
    return quantile(xp, x[mask], level)


def largest(xp: Any, x: Any, k: int) -> Any:
    """Values and indices along the last axis, best first."""
    if is_ours(xp):
        return lf.top_k(x, k, axis=-1)
    if is_torch(xp):
        return tuple(xp.topk(x, k))
    if is_jax(xp):
        return tuple(importlib.import_module("jax.lax").top_k(x, k))
    indices = xp.argpartition(x, x.shape[-1] - k, axis=-1)[..., -k:]
    values = xp.take_along_axis(x, indices, -1)
    order = xp.argsort(-values, axis=-1)
    return xp.take_along_axis(values, order, -1), xp.take_along_axis(indices, order, -1)


def softmax(xp: Any, x: Any) -> Any:
    """Along the last axis."""
    if is_ours(xp) or is_torch(xp):
        return xp.softmax(x, -1)
    terms = xp.exp(x - xp.amax(x, axis=-1, keepdims=True))
    return terms / xp.sum(terms, axis=-1, keepdims=True)


def logsumexp(xp: Any, x: Any) -> Any:
    """Along the last axis."""
    if is_ours(xp) or is_torch(xp):
        return xp.logsumexp(x, -1)
    peak = xp.amax(x, axis=-1)
    return peak + xp.log(xp.sum(xp.exp(x - peak[..., None]), axis=-1))


def counts(xp: Any, labels: Any, count: int) -> Any:
    """How often each integer from 0 to `count` - 1 occurs."""
    if is_ours(xp):
        return lf.histogram(labels, count, (0, count))[0]
    return xp.bincount(labels.reshape(-1), **{"length" if is_jax(xp) else "minlength": count})


def running_sums(xp: Any, x: Any) -> Any:
    """Along the first axis."""
    return lf.inclusive_scan(x, axis=0) if is_ours(xp) else xp.cumsum(x, 0)


def running_maxima(xp: Any, x: Any) -> Any:
    """Along the first axis. CuPy has no such function."""
    if is_ours(xp):
        return lf.inclusive_scan(x, axis=0, op="maximum")
    if is_jax(xp):
        return importlib.import_module("jax.lax").cummax(x)
    return xp.cummax(x, 0).values if is_torch(xp) else xp.maximum.accumulate(x)


def moving_sums(xp: Any, x: Any, width: int, dtype: Any) -> Any:
    """Along the first axis, as differences of running sums in this type."""
    totals = xp.cumsum(x, 0, dtype=dtype)
    return xp.concatenate([totals[width - 1 : width], totals[width:] - totals[:-width]])


def moving_maxima(xp: Any, x: Any, width: int, axis: int) -> Any:
    if is_ours(xp):
        return lf.max(x, axis=axis, window=width)
    covered = 1
    while covered < width:
        shift = min(covered, width - covered)
        x = xp.maximum(cut(x, axis, shift, None), cut(x, axis, None, -shift))
        covered += shift
    return x


def group_row_means(xp: Any, x: Any, labels: Any, count: int) -> Any:
    """Along the first axis of a matrix, for a few groups. For peers that is a matrix product."""
    if is_ours(xp):
        return lf.mean(x, axis=0, by=lf.groups(labels, count))
    if is_jax(xp):  # whose products on a GPU would round to 10 bits
        sums = importlib.import_module("jax.ops").segment_sum(x, labels, count)
        return sums / xp.asarray(counts(xp, labels, count), dtype=x.dtype)[:, None]
    every = xp.arange(count, device=x.device) if is_torch(xp) else xp.arange(count)
    members = xp.asarray(every[:, None] == labels, dtype=x.dtype)
    return members @ x / xp.sum(members, axis=1, keepdims=True)
