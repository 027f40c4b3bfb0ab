"""Dot products and outer products."""

from functools import partial
from typing import Any

import numpy as np

from lanefold._jit.casts import converted
from lanefold._jit.dispatch import Function, array, rule, run_numpy
from lanefold._jit.reductions import wrapping_sum
from lanefold._jit.tracer import PASS, Tracer
from lanefold._jit.values import Lazy, Unsupported, lf


def _contracted(tracer: Tracer, a: Lazy, b: Lazy, aligned: Function, axis: Any) -> Lazy:
    """The sum along `axis` of the product of the two expressions that `aligned` gives."""
    dtype = np.result_type(a.dtype, b.dtype)
    if dtype.kind == "b" or 0 in (a.size, b.size):
        raise Unsupported("operands that are boolean or empty")

    def product(x: Any, y: Any) -> Any:
        x, y = aligned(converted(x, a.dtype, dtype), converted(y, b.dtype, dtype))
        return wrapping_sum(x * y, axis=axis) if dtype.kind in "iu" else lf.dot(x, y, axis=axis)

    return tracer.build(product, [a, b], dtype, None, PASS)


@rule(np.matmul)
def _matmul(tracer: Tracer, left: Any, right: Any, /) -> Any:
    a, b = array(tracer, left), array(tracer, right)
    if not a.shape or not b.shape or a.shape[-1] != b.shape[-min(b.ndim, 2)]:
        raise ValueError(f"matmul: shapes {a.shape} and {b.shape} are not aligned")
    if tracer.device is None and a.ndim + b.ndim > 2:
        raise Unsupported("a product with a matrix, which BLAS does faster")
    if tracer.device is None and tracer.fused_from and not (tracer.pending or tracer.written):
        return run_numpy(tracer, np.matmul, (a, b), {}, may_write=False)  # there is nothing to fuse
    if b.ndim == 1:
        return _contracted(tracer, a, b, lambda x, y: (x, y), -1)
    if a.ndim == 1:
        return _contracted(tracer, a, b, lambda x, y: (x[:, None], y), -2)
    return _contracted(tracer, a, b, lambda x, y: (x[..., None], y[..., None, :, :]), -2)


@rule(np.dot)
def _dot(tracer: Tracer, a: Any, b: Any) -> Any:
    x, y = array(tracer, a), array(tracer, b)
    if not x.shape or not y.shape or y.ndim > 2:
        raise Unsupported("operands of these shapes")
    return _matmul(tracer, x, y)


@rule(np.inner)
def _inner(tracer: Tracer, a: Any, b: Any, /) -> Any:
    return _dot(tracer, a, array(tracer, b).T)


@rule(np.vdot)
def _vdot(tracer: Tracer, a: Any, b: Any, /) -> Any:
    x, y = array(tracer, a), array(tracer, b)
    if x.size != y.size:
        raise ValueError(f"vdot: sizes {x.size} and {y.size} differ")
    return _contracted(tracer, x, y, lambda p, q: (lf.conj(p), lf.reshape(q, p.shape)), None)


@rule(np.einsum)
def _einsum(tracer: Tracer, subscripts: Any, /, *operands: Any) -> Any:
    """The forms of two operands that sum along their last axis or all, such as "ij,ij->i"."""
    inputs, _, kept = str(subscripts).replace(" ", "").partition("->")
    first, _, second = inputs.partition(",")
    values = [array(tracer, each) for each in operands]
    if not (
        len(values) == 2
        and first == second
        and first.isalpha()
        and len(set(first)) == len(first) == values[0].ndim
        and kept in ("", first[:-1])
        and values[0].shape == values[1].shape
        and values[0].layout is values[1].layout is None
    ):
        raise Unsupported(f"the subscripts {subscripts!r}")
    return _contracted(tracer, values[0], values[1], lambda x, y: (x, y), -1 if kept else None)


def ufunc_outer(ufunc: np.ufunc, tracer: Tracer, a: Any, b: Any, /) -> Any:
    x, y = array(tracer, a), array(tracer, b)
    return ufunc(x[(..., *[None] * y.ndim)], y)


@rule(np.outer, always=True)
def _outer(tracer: Tracer, a: Any, b: Any) -> Any:
    return ufunc_outer(np.multiply, tracer, array(tracer, a).ravel(), array(tracer, b).ravel())


for _ufunc in (np.add, np.subtract, np.multiply, np.divide, np.minimum, np.maximum, np.equal):
    rule(_ufunc.outer, always=True)(partial(ufunc_outer, _ufunc))
