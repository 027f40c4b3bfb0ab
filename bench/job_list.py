"""The formulas that jobs.py times. Each is written once, over a module with NumPy's names."""

import functools
import importlib
import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from timing import lf

ITEMSIZE = dict(int8=1, uint8=1, int16=2, int32=4, int64=8, uint64=8)
ITEMSIZE |= dict(float16=2, bfloat16=2, float32=4, float64=8, complex64=8)
WIDTHS = (3, 4, 7, 16, 31, 64, 100, 128, 255, 768, 1000, 3072, 4099, 8192, 16384, 32768)
WIDTHS_PAST_A_BLOCK = (50257, 65536, 131072, 262144)
EPSILON = 1e-5
DATA = ("normal", "sorted", "tied", "defeating")
LABELS = ("random", "sorted", "skewed")
GROUPS = (2, 12, 1000, 2**16, 2**20, 2**22)
WINDOWS = (3, 30, 1000, 48000, 10**6)
LEVELS = (0.001, 0.01, 0.1, 0.25, 0.5, 0.75, 0.9, 0.99)

Formula = Callable[..., Any]


@dataclass
class Job:
    formula: Formula  # takes the module and the arrays
    shapes: list[tuple[int, ...]]
    dtype: str = "float32"
    # Takes the module torch, for jobs that PyTorch has a better eager form of.
    in_torch: Formula | None = None
    by_rows: bool = False  # whether a row of the results needs only that row of the first array
    has_ties: bool = False  # whether float32's rounding can change an integer result
    is_headline: bool = False
    indexed: bool = False  # whether the second array holds int32 indices into the first one's rows
    data: str = "normal"  # one of DATA
    # Takes the module torch, for jobs whose formula does not fix the results there.
    reference: Formula | None = None
    # Whether its last result has flat indices, of which peers may give equal elements in any order.
    gives_indices: bool = False
    has_cupy: bool = False
    # A number of groups and one of LABELS or "months", if the second array holds int32 labels.
    labels: tuple[int, str] | None = None
    in_bottleneck: Formula | None = None  # takes that module
    peers: tuple[str, ...] | None = None  # the only ones to time, where the others take seconds
    cpu_peers: tuple[str, ...] | None = None  # the same, for the CPU alone
    types: list[str] | None = None  # of the arrays, if `dtype` only sets the tolerance
    # By an array's place, a function that makes it of a random tensor.
    preparations: dict[int, Formula] = field(default_factory=dict)

    def is_timed_in(self, peer: str, device: str) -> bool:
        chosen = self.cpu_peers if device == "cpu" and self.cpu_peers else self.peers
        return chosen is None or peer in chosen

    def dtypes(self) -> list[str]:
        if self.types:
            return self.types
        second = "int32" if self.indexed or self.labels else self.dtype
        return [second if at == 1 else self.dtype for at in range(len(self.shapes))]


class Lanefold:
    """lanefold under NumPy's names."""

    amax = staticmethod(lf.max)
    amin = staticmethod(lf.min)
    asarray = staticmethod(lf.cast)

    def __getattr__(self, name: str) -> Any:
        return getattr(lf, name)


def widened(xp: Any, x: Any) -> Any:
    return xp.asarray(x, dtype=xp.float32) if "bfloat16" in str(x.dtype) else x


def softmax(xp: Any, x: Any) -> Any:
    if isinstance(xp, Lanefold):
        return lf.softmax(x, axis=1)
    wide = widened(xp, x)
    terms = xp.exp(wide - xp.amax(wide, axis=1, keepdims=True))
    return xp.asarray(terms / xp.sum(terms, axis=1, keepdims=True), dtype=x.dtype)


def layer_norm(xp: Any, x: Any, gain: Any, bias: Any) -> Any:
    wide = widened(xp, x)
    centred = wide - xp.mean(wide, axis=1, keepdims=True)
    if isinstance(xp, Lanefold):
        variance = lf.var(wide, axis=1, keepdims=True)
    else:
        variance = xp.mean(centred * centred, axis=1, keepdims=True)
    return xp.asarray(centred * (1 / xp.sqrt(variance + EPSILON)) * gain + bias, dtype=x.dtype)


def rms_norm(xp: Any, x: Any, gain: Any) -> Any:
    return x * (1 / xp.sqrt(xp.mean(x * x, axis=1, keepdims=True) + EPSILON)) * gain


def scale_by_range(xp: Any, x: Any) -> Any:
    low = xp.amin(x, axis=1, keepdims=True)
    return (x - low) / (xp.amax(x, axis=1, keepdims=True) - low)


def quantise(xp: Any, x: Any) -> Any:
    step = xp.amax(xp.abs(x), axis=1, keepdims=True) / 127
    return xp.asarray(xp.round(x / step), dtype=xp.int8), step


def cosine(xp: Any, x: Any, query: Any) -> Any:
    return xp.sum(x * query, axis=1) / xp.sqrt(xp.sum(x * x, axis=1) * xp.sum(query * query))


def nearest(xp: Any, points: Any, centres: Any) -> Any:
    gap = points[:, None, :] - centres
    return xp.argmin(xp.sum(gap * gap, axis=2), axis=1)


def lookup(xp: Any, table: Any, indices: Any) -> Any:
    return table[indices] if xp is not np else np.take(table, indices, axis=0)


def lookup_then_dot(xp: Any, table: Any, indices: Any, weights: Any) -> Any:
    found = lookup(xp, table, indices)
    # JAX fuses a lookup into a sum, and the eager peers are quicker with their dot product.
    return xp.sum(found * weights) if xp.__name__ == "jax.numpy" else xp.dot(found, weights)


def add_transposed(xp: Any, a: Any, b: Any) -> Any:
    return a + b.T


def sum_transposed(xp: Any, a: Any, b: Any) -> Any:
    return xp.sum(xp.abs(a + b.T))


def laplacian(xp: Any, u: Any) -> Any:
    inner = (slice(1, -1),) * u.ndim
    total = u[inner] * (-2 * u.ndim)
    for axis in range(u.ndim):
        for side in (slice(None, -2), slice(2, None)):
            total = total + u[(*inner[:axis], side, *inner[axis + 1 :])]
    return total


def roughness(xp: Any, u: Any) -> Any:
    return xp.sum(xp.square(laplacian(xp, u)))


def residual(xp: Any, u: Any, f: Any) -> Any:
    return xp.sum(xp.square(f[(slice(1, -1),) * u.ndim] - laplacian(xp, u)))


def quantile(xp: Any, x: Any, levels: Any) -> Any:
    """Along the last axis."""
    if xp.__name__ != "torch":
        return xp.quantile(x, levels if xp.__name__ != "jax.numpy" else xp.array(levels), axis=-1)
    # torch.quantile sorts too, and refuses more than 2^24 elements.
    places = xp.tensor(levels, dtype=xp.float64, device=x.device) * (x.shape[-1] - 1)
    rising = xp.sort(x).values
    low, high = rising[..., places.floor().long()], rising[..., places.ceil().long()]
    return xp.lerp(low, high, places.frac().to(x.dtype))


def median(xp: Any, x: Any) -> Any:
    return xp.median(x)


def error_quantile(xp: Any, a: Any, b: Any) -> Any:
    return quantile(xp, xp.abs(a - b), 0.99)


def top_k(xp: Any, x: Any, k: int) -> Any:
    if isinstance(xp, Lanefold):
        return lf.top_k(x, k)
    if xp.__name__ == "torch":
        return tuple(xp.topk(x, k))
    if xp.__name__ == "jax.numpy":
        return tuple(importlib.import_module("jax.lax").top_k(x, k))
    indices = xp.argpartition(x, x.size - k)[-k:]
    indices = indices[xp.argsort(-x[indices])]
    return x[indices], indices


def sort(xp: Any, x: Any) -> Any:
    return xp.sort(x).values if xp.__name__ == "torch" else xp.sort(x)


def argsort(xp: Any, x: Any) -> Any:
    return xp.argsort(x)


def torch_top_k(torch: Any, x: Any, k: int) -> Any:
    """With equal elements in the order of their indices."""
    indices = torch.nonzero(x >= torch.topk(x, k).values[-1])[:, 0]
    values, order = torch.sort(x[indices], descending=True, stable=True)
    return values[:k], indices[order[:k]]


def group_sums(xp: Any, x: Any, labels: Any, count: int) -> Any:
    if xp.__name__ == "jax.numpy":
        return importlib.import_module("jax.ops").segment_sum(x, labels, count)
    if xp.__name__ == "torch":
        return x.new_zeros((count, *x.shape[1:])).index_add_(0, labels, x)
    if x.ndim > 1:
        return xp.stack([x[labels == label].sum(axis=0) for label in range(count)])
    return xp.bincount(labels, x, count)


def group_maxima(xp: Any, x: Any, labels: Any, count: int) -> Any:
    """An empty group gives NaN."""
    if xp.__name__ == "torch":
        empty = x.new_full((count,), math.nan)
        return empty.scatter_reduce_(0, labels.long(), x, "amax", include_self=False)
    if xp.__name__ == "jax.numpy":
        largest = importlib.import_module("jax.ops").segment_max(x, labels, count)
    else:
        largest = xp.full(count, -math.inf, x.dtype)
        xp.maximum.at(largest, labels, x)
    return xp.where(largest == -math.inf, math.nan, largest)


@np.errstate(invalid="ignore")
def by_group(xp: Any, x: Any, labels: Any, stat: str, count: int) -> Any:
    """Along the first axis."""
    if isinstance(xp, Lanefold):
        return getattr(lf, stat)(x, axis=0, by=lf.groups(labels, count))
    if stat == "max":
        return group_maxima(xp, x, labels, count)
    sums = group_sums(xp, x, labels, count)
    if stat == "sum":
        return sums
    how_many = {"length" if xp.__name__ == "jax.numpy" else "minlength": count}
    sizes = xp.bincount(labels, **how_many).reshape(-1, *[1] * (x.ndim - 1))
    means = sums / sizes
    return means if stat == "mean" else group_sums(xp, x * x, labels, count) / sizes - means * means


def labels_of(torch: Any, length: int, count: int, kind: str, device: str) -> Any:
    """Of skewed labels, the first 1% of the groups take 56% of the elements."""
    if kind == "months":
        return (torch.arange(length, device=device) % 365 * count // 365).to(torch.int32)
    shares = torch.rand(length, dtype=torch.float64, device=device)
    if kind == "sorted":
        shares = torch.arange(length, dtype=torch.float64, device=device) / length
    return ((shares**8 if kind == "skewed" else shares) * count).to(torch.int32)


def window_means(xp: Any, x: Any, width: int) -> Any:
    if width <= 3:
        return sum(x[at : len(x) - width + at + 1] for at in range(width)) / width
    totals = xp.cumsum(x, 0, dtype=xp.float64)
    return xp.concatenate([totals[width - 1 : width], totals[width:] - totals[:-width]]) / width


def over_windows(xp: Any, x: Any, stat: str, width: int) -> Any:
    if isinstance(xp, Lanefold):
        return getattr(lf, stat)(x, window=width)
    if stat == "max":
        covered = 1
        while covered < width:
            shift = min(covered, width - covered)
            x, covered = xp.maximum(x[shift:], x[:-shift]), covered + shift
        return x
    means = window_means(xp, x, width)
    result = means if stat == "mean" else window_means(xp, x * x, width) - means * means
    return xp.asarray(result, dtype=x.dtype)


def over_integer_windows(xp: Any, x: Any, stat: str, width: int) -> Any:
    """Running sums of integers do not drift."""
    if isinstance(xp, Lanefold):
        return over_windows(xp, x, stat, width)

    def sums(terms: Any) -> Any:
        totals = xp.cumsum(terms, 0)
        return xp.concatenate([totals[width - 1 : width], totals[width:] - totals[:-width]])

    wide = xp.asarray(x, dtype=xp.int64)
    first = sums(wide)
    if stat == "mean":
        return xp.asarray(first, dtype=xp.float64) / width
    return xp.asarray(width * sums(wide * wide) - first * first, dtype=xp.float64) / width**2


def weighted_mean(xp: Any, x: Any, signed: Any) -> Any:
    weights = xp.abs(signed)
    if isinstance(xp, Lanefold):
        return lf.mean(x + 1, weights=weights)
    return xp.sum((x + 1) * weights) / xp.sum(weights)


def weighted_var(xp: Any, x: Any, signed: Any) -> Any:
    weights = xp.abs(signed)
    if isinstance(xp, Lanefold):
        return lf.var(x, weights=weights)
    total = xp.sum(weights)
    return xp.sum(xp.square(x - xp.sum(x * weights) / total) * weights) / total


def weighted_histogram(xp: Any, x: Any, signed: Any) -> Any:
    """In 128 bins, whose edges are exact in any float type."""
    weights = xp.abs(signed)
    if xp.__name__ != "torch":
        return xp.histogram(x, bins=128, range=(-8, 8), weights=weights)[0]
    return xp.bincount((x * 8).floor().long() + 64, weights, 128)


def bottleneck_windows(bottleneck: Any, x: Any, stat: str, width: int) -> Any:
    return getattr(bottleneck, f"move_{stat}")(x, width)[width - 1 :]


def sample_positions(draws: int, length: int) -> Any:
    """`lf_sample_position` of src/portable/order.h, for a length below 2^32."""
    half = np.uint64(32)
    bits = np.arange(1, draws + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    for _ in range(2):
        bits = (bits ^ bits >> half) * np.uint64(0xD6E8FEB86659FD93)
    high, low = bits >> half, bits & np.uint64(2**32 - 1)
    return (high * np.uint64(length) + (low * np.uint64(length) >> half) >> half).astype(np.int64)


def shaped(torch: Any, x: Any, data: str, place: int) -> Any:
    """A normal tensor as one kind of DATA, for the formula's operand at this place."""
    if data == "sorted":
        return torch.sort(x).values
    if data == "tied":
        return x.round() + 0.5
    if data == "defeating" and place == 0:
        x[torch.from_numpy(sample_positions(len(x) // 16, len(x))).to(x.device)] += 1000
    return x


def torch_softmax(torch: Any, x: Any) -> Any:
    return torch.softmax(x, 1)


def torch_layer_norm(torch: Any, x: Any, gain: Any, bias: Any) -> Any:
    return torch.nn.functional.layer_norm(x, gain.shape, gain, bias, EPSILON)


def torch_rms_norm(torch: Any, x: Any, gain: Any) -> Any:
    return torch.nn.functional.rms_norm(x, gain.shape, gain, EPSILON)


def torch_cosine(torch: Any, x: Any, query: Any) -> Any:
    return x @ query / (torch.linalg.vector_norm(x, dim=1) * torch.linalg.vector_norm(query))


def row_jobs(size: int) -> Iterator[tuple[str, Job]]:
    def rows(
        formula: Formula, width: int, vectors: int, dtype: str = "float32", **more: Any
    ) -> Job:
        count = max(size // ITEMSIZE[dtype] // width, 1)
        return Job(formula, [(count, width), *[(width,)] * vectors], dtype, by_rows=True, **more)

    headline = functools.partial(rows, is_headline=True)
    yield "softmax", headline(softmax, 3072, 0, in_torch=torch_softmax)
    yield "layer norm", headline(layer_norm, 768, 2, in_torch=torch_layer_norm)
    yield "RMS norm", headline(rms_norm, 4096, 1, in_torch=torch_rms_norm)
    yield "scale by range", headline(scale_by_range, 1000, 0)
    yield "quantise", headline(quantise, 64, 0, has_ties=True)
    yield "cosine", headline(cosine, 768, 1, in_torch=torch_cosine)
    for name, formula, vectors, in_torch in (
        ("softmax", softmax, 0, torch_softmax),
        ("layer norm", layer_norm, 2, torch_layer_norm),
    ):
        for dtype in ("float32", "bfloat16", "float64"):
            for width in WIDTHS + WIDTHS_PAST_A_BLOCK:
                job = rows(formula, width, vectors, dtype, in_torch=in_torch)
                yield f"sweep, {name}, {dtype}, {width}", job


def other_jobs(size: int) -> Iterator[tuple[str, Job]]:
    count = size // 4
    shapes: list[tuple[int, ...]] = [(count // 32, 3), (32, 3)]  # `count` distances
    yield "nearest", Job(nearest, shapes, by_rows=True, has_ties=True, is_headline=True)
    for dtype in ("uint8", "int16", "float32", "float64"):
        side = math.isqrt(size // ITEMSIZE[dtype]) // 64 * 64
        shapes = [(side, side)] * 2
        is_headline = dtype == "float32"
        yield f"a + b.T, {dtype}", Job(add_transposed, shapes, dtype, is_headline=is_headline)
        yield f"sum of a + b.T, {dtype}", Job(sum_transposed, shapes, dtype)
    side = math.isqrt(count)
    yield "a + b.T, float32, odd", Job(add_transposed, [(side - 1 | 1,) * 2] * 2)
    edge = 2 ** (count.bit_length() // 3)
    for points, shape in ((5, (side, side)), (7, (count // edge**2, edge, edge))):
        yield f"{points}-point stencil", Job(laplacian, [shape], is_headline=points == 5)
        yield f"{points}-point roughness", Job(roughness, [shape])
        yield f"{points}-point residual", Job(residual, [shape, shape], is_headline=points == 7)


def index_jobs(size: int) -> Iterator[tuple[str, Job]]:
    count = size // 4
    for length in (256, 65536):
        shapes: list[tuple[int, ...]] = [(length,), (count,), (count,)]
        yield f"lookup in {length}, then dot", Job(lookup_then_dot, shapes, indexed=True)
        yield f"take from {length}", Job(lookup, shapes[:2], indexed=True)
    yield "take rows of 768", Job(lookup, [(1024, 768), (count // 768,)], indexed=True)


def order_jobs(size: int) -> Iterator[tuple[str, Job]]:
    count = size // 4
    flat: list[tuple[int, ...]] = [(count,)]
    partial = functools.partial
    for data in DATA:
        job = partial(Job, data=data, has_cupy=True, cpu_peers=("NumPy",))
        yield f"median, {data}", job(median, flat, reference=partial(quantile, levels=0.5))
        yield f"8 quantiles, {data}", job(partial(quantile, levels=LEVELS), flat)
        yield f"quantile of errors, {data}", job(error_quantile, flat * 2)
        rows: list[tuple[int, ...]] = [(count // 365, 365)]
        yield f"quantile of rows, {data}", job(partial(quantile, levels=0.9), rows, by_rows=True)
        indexed = partial(job, shapes=flat, gives_indices=True)
        for k in (100, 1024):
            stable = partial(torch_top_k, k=k)
            best = indexed(partial(top_k, k=k), reference=stable, cpu_peers=None)
            yield f"top {k}, {data}", best
        yield f"sort, {data}", job(sort, flat)
        yield f"argsort, {data}", indexed(argsort, reference=lambda _, x: x.argsort(stable=True))


def group_jobs(size: int) -> Iterator[tuple[str, Job]]:
    length = size // 4
    for count, kind, stat in itertools.product(GROUPS, LABELS, ("sum", "mean", "max", "var")):
        formula = functools.partial(by_group, stat=stat, count=count)
        has_all = kind == "random" and count in (1000, 2**20)
        peers = None if has_all else ("NumPy", "jax.jit") if stat == "sum" else ()
        job = Job(formula, [(length,)] * 2, labels=(count, kind), has_cupy=True, peers=peers)
        yield f"groups, {count} {kind}, {stat}", job
    days = 3650
    shapes = [(days, 64, max(length // days // 64, 1)), (days,)]
    monthly = functools.partial(by_group, stat="mean", count=12)
    yield "groups, monthly mean", Job(monthly, shapes, labels=(12, "months"))


def window_jobs(size: int) -> Iterator[tuple[str, Job]]:
    for width, stat in itertools.product(WINDOWS, ("mean", "max", "var")):
        options: dict[str, Any] = dict(stat=stat, width=min(width, size // 8))
        job = Job(
            functools.partial(over_windows, **options),
            [(size // 4,)],
            in_bottleneck=functools.partial(bottleneck_windows, **options),
            peers=None if width in (3, 1000) else ("bottleneck",),
        )
        yield f"windows, {width}, {stat}", job
    for stat in ("mean", "var"):
        formula = functools.partial(over_integer_windows, stat=stat, width=1000)
        yield f"windows of int16, 1000, {stat}", Job(formula, [(size // 4,)], "int16")


def weight_jobs(size: int) -> Iterator[tuple[str, Job]]:
    for formula in (weighted_mean, weighted_var, weighted_histogram):
        yield formula.__name__.replace("_", " "), Job(formula, [(size // 4,)] * 2, has_cupy=True)


def plain_jobs(size: int) -> Iterator[tuple[str, Job]]:
    """Each shows one feature. `size` is the bytes of a large array."""
    for kind in row_jobs, other_jobs, index_jobs, order_jobs, group_jobs, window_jobs, weight_jobs:
        yield from kind(size)
