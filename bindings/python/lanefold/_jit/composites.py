"""Functions that are written in terms of others, which gives them NumPy's types too."""

import math
import operator
from functools import partial
from typing import Any

import numpy as np

from lanefold._jit.dispatch import RULES, array, rule, run_numpy
from lanefold._jit.tracer import Tracer
from lanefold._jit.values import Unsupported, lengths_of, lf


def _diagonals(tracer: Tracer, shape: tuple[int, ...]) -> Any:
    """For each element of a matrix, its column less its row."""
    rows, columns = shape[-2:]
    return tracer.build(lambda: lf.iota(columns) - lf.iota((rows, 1)), [], np.dtype(np.int64))


def _triangle(keeps: Any, tracer: Tracer, m: Any, k: Any = 0) -> Any:
    if m.ndim < 2:
        raise Unsupported("an array with one axis")
    return np.where(keeps(_diagonals(tracer, m.shape), k), m, np.zeros((), m.dtype)[()])


RULES[np.triu] = partial(_triangle, operator.ge)
RULES[np.tril] = partial(_triangle, operator.le)


@rule(np.fill_diagonal)
def _fill_diagonal(tracer: Tracer, a: Any, val: Any) -> None:
    if a.ndim != 2 or np.ndim(val):
        raise Unsupported("operands of these shapes")
    if tracer.device is None and a.is_stored():  # it then writes few elements
        run_numpy(tracer, np.fill_diagonal, (a, val), {})
    else:
        a[_diagonals(tracer, a.shape) == 0] = val


@rule(np.tile)
def _tile(tracer: Tracer, A: Any, reps: Any) -> Any:
    value = array(tracer, A)
    counts = lengths_of(reps)
    rank = max(len(counts), value.ndim)
    counts, shape = ((1,) * (rank - len(each)) + each for each in (counts, value.shape))
    if math.prod(counts) == 1 or min(counts) < 0:
        raise Unsupported("these counts")
    pairs = list(zip(counts, shape, strict=True))

    def tiled(x: Any) -> Any:
        x = lf.reshape(x, [each for _, length in pairs for each in (1, length)])
        x = x.broadcast_to([each for pair in pairs for each in pair])
        return lf.reshape(x, [count * length for count, length in pairs])

    return tracer.build(tiled, [value], value.dtype)


@rule(np.meshgrid, always=True)
def meshgrid(tracer: Tracer, /, *xi: Any, indexing: str = "xy") -> Any:
    if indexing not in ("xy", "ij") or any(np.ndim(each) != 1 for each in xi):
        raise Unsupported("these options")
    if math.prod(map(len, xi)) < tracer.fused_from:
        return run_numpy(tracer, np.meshgrid, xi, {"indexing": indexing}, may_write=False)
    axes = list(range(len(xi)))
    axes[:2] = axes[:2][::-1] if indexing == "xy" else axes[:2]
    shape = [len(xi[axis]) for axis in axes]

    def spread(axis: int, x: Any) -> Any:
        return x[(..., *[None] * (len(shape) - 1 - axis))].broadcast_to(shape)

    lines = [array(tracer, each) for each in xi]
    return tuple(
        tracer.build(partial(spread, axis), [line], line.dtype)
        for axis, line in zip(axes, lines, strict=True)
    )


@rule(np.argwhere)
def _argwhere(tracer: Tracer, a: Any) -> Any:
    return np.transpose(np.stack(np.nonzero(a)))


@rule(np.digitize)
def _digitize(tracer: Tracer, x: Any, bins: Any, right: Any = False) -> Any:
    edges: Any = array(tracer, bins)
    if np.iscomplexobj(x) or edges.ndim != 1 or not np.all(edges[1:] >= edges[:-1]):
        raise Unsupported("complex numbers, or bins that do not rise")
    return np.searchsorted(edges, x, "left" if right else "right")


@rule(np.cross)
def _cross(tracer: Tracer, a: Any, b: Any) -> Any:
    u, v = array(tracer, a), array(tracer, b)
    if u.shape[-1:] != (3,) or v.shape[-1:] != (3,):
        raise Unsupported("vectors whose length is not 3")
    parts = [u[..., i] * v[..., j] - u[..., j] * v[..., i] for i, j in ((1, 2), (2, 0), (0, 1))]
    return np.stack(parts, -1).copy()


@rule(np.convolve)
def _convolve(tracer: Tracer, a: Any, v: Any, mode: str = "full") -> Any:
    """A short filter is a stencil."""
    signal, taps = sorted((array(tracer, a), array(tracer, v)), key=lambda each: -each.size)
    dtype = np.result_type(signal.dtype, taps.dtype)
    if (signal.ndim, taps.ndim) != (1, 1) or not 0 < taps.size <= 16 or dtype.kind != "f":
        raise Unsupported("a filter that is long, or is not of floats")
    reach = taps.size - 1
    margins = {"full": (reach, reach), "same": (reach - reach // 2, reach // 2), "valid": (0, 0)}
    if mode not in margins:
        raise Unsupported(f"mode={mode!r}")
    padded: Any = signal.astype(dtype, copy=False)
    if mode != "valid":
        padded = np.pad(padded, margins[mode])
    if not padded.is_stored():
        tracer.store(padded)
    weights, count = taps.astype(dtype, copy=False), padded.size - reach
    terms = (weights[reach - i] * padded[i : i + count] for i in range(taps.size))
    return sum(terms, next(terms))


rule(np.divmod)(lambda tracer, a, b, /: (np.floor_divide(a, b), np.remainder(a, b)))
rule(np.isposinf)(lambda tracer, x: np.isinf(x) & ~np.signbit(x))
rule(np.isneginf)(lambda tracer, x: np.isinf(x) & np.signbit(x))


@rule(np.modf)
def _modf(tracer: Tracer, x: Any, /) -> Any:
    if x.dtype.kind != "f":
        raise Unsupported(f"elements of type {x.dtype}")
    whole = np.trunc(x)
    return np.copysign(np.where(np.isinf(x), 0, x - whole), x), whole
