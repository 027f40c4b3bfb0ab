"""Each of NumPy's functions that `jit` fuses gives NumPy's values, types, order and errors."""

import numpy as np
import pytest
import scipy.special

import lanefold as lf
from jit_support import check, fused_from
from lanefold._jit import ufuncs
from support import NUMPY_TYPES, edge_values

# Each runs under strict=True, so none may be left to NumPy. x and y have the shape (4, 6), v has
# (6,), and i holds indices of the rows.
FUSED = """
np.where(x > y, x, y); np.where(x, 1, 2.5); np.where(x > 1, v, 0); np.where(x > y)
np.select([x > 2, y > 1], [x, y], 1)
np.clip(x, 1, 3); x.clip(max=y); np.clip(x, 0.5, None); np.clip(x, v, 3, out=x)
np.isclose(x, y, 0.3); np.isclose(x, 2, equal_nan=True); np.allclose(x, x); np.array_equal(x, y)
np.nan_to_num(x / y); np.nan_to_num(x, nan=1, posinf=2); np.nan_to_num(x, copy=False)
np.round(x / 3, 1); (x * 7.3).round(-1); np.sinc(x); np.polyval([1, 2, 0.5], x); np.angle(x)
np.add(x, y, out=x); np.multiply(x, 2, x); np.negative(x, out=y, where=x > 1); np.add(x, v, out=v)
np.add(x, y, dtype=np.float64); np.divide(x, y, out=np.zeros(x.shape), where=y != 0)
x ** 2; x ** 3; x ** 0; 2.0 ** x; abs(x) ** 0.5; x ** -1; x ** np.int64(2); divmod(x, 3); x + 300
x.sum(); x.sum(0); np.sum(x, axis=(0, 1), keepdims=True); x.sum(1, np.int8); x.sum(2)
np.sum(x, 1, where=v > 1); np.nansum(x, 0); x.prod(1); np.nanprod(x, 0, keepdims=True); x.prod()
x.mean(); x.mean(-1); np.nanmean(x, 0); x.mean(dtype=np.float64); x.var(1, ddof=1); np.nanstd(x)
x.std(0); np.nanvar(x, 1); x.min(); x.max(0); np.nanmin(x, 1); np.nanmax(x); np.amax(x, out=None)
x.argmin(); x.argmax(1, keepdims=True); np.nanargmax(x, 0); np.nanargmin(x); x.any(0); np.all(x)
np.count_nonzero(x); np.count_nonzero(x, axis=1); np.ptp(x, 0); x.max(0, out=v)
np.average(x); np.average(x, 1, abs(v) + 1); np.average(x, weights=y * 0); np.average(x, 0, v)
np.linalg.norm(x); np.linalg.norm(x, axis=1); np.linalg.norm(v, 1); np.linalg.norm(v, np.inf)
np.linalg.norm(x, 3, 0, True); np.add.reduce(x); np.maximum.reduce(x, 1); np.add.accumulate(x)
np.median(x); np.nanmedian(x, 1); np.percentile(x, 30); np.quantile(x // 1, [0.1, 0.5], axis=0)
np.nanpercentile(x // 1, [25, 75], 1, keepdims=True); np.quantile(x, 0.4, method="lower")
np.std(x, 1, where=v > 1); np.quantile(x, 2); np.maximum.accumulate(v)
x.cumsum(); np.cumsum(x, 0); x.cumprod(1); np.nancumsum(x, 1); np.diff(x); np.diff(x, 2, 0)
np.diff(v, prepend=0); np.gradient(x); np.gradient(v, 0.5); np.trapezoid(x); np.trapezoid(x, v)
np.sort(x); np.sort(x, None); np.argsort(x, 0, kind="stable"); x.sort(0)
np.searchsorted(np.sort(v), x); np.take(x, i); x.take(i, 1); np.take(v, i + 4)
np.take_along_axis(x, i[:4, None], 1); np.bincount(i % 4); np.bincount(i % 4, i / 2, 6)
np.histogram(v, 4); np.histogram(x, 3, (0, 2), True); np.histogram(x, [0, 1, 3], weights=y / 2)
np.nonzero(x); np.flatnonzero(x > 1); v @ v; np.dot(v, x[0]); np.vdot(x, y); np.outer(v, i)
np.einsum("ij,ij->i", x.copy(), y.copy()); np.subtract.outer(v, i); v @ i
x[1]; x[1, 2]; x[:, ::-2]; x[..., None, 1:]; x[4]; x[0, 0, 0]; (x + y)[1:, 2]; (x + y)[1, 1, ...]
x[i]; x[:, i]; x[i, i]; x[i[:, None], i]; x[[0, 2]]; x[i, 1:3]; x[1, i]; x[i + 4]; x[i, None, i]
x[x > 1]; x[:, v > 1]; x[x[:, 0] > 1]; x[v > 1]; x[x > 99]; x[i / 2]; v[v.argmin()]; v[: i.max()]
np.concatenate([x, y]); np.concatenate((x, y / 2), 1); np.concatenate([x, v]); np.stack([x, y], -1)
np.hstack([v, i]); np.vstack([x, v]); np.column_stack([v, v]); np.append(x, v); np.repeat(x, 2, 1)
np.dstack([x, y / 2]); np.dstack([v, v]); np.dstack([x[..., None], y])
np.roll(x, 1); np.roll(x, -2, 1); np.roll(x + y, (1, 7), (0, 1)); np.flip(x); np.fliplr(x + 1)
np.pad(x, 1); np.pad(x, ((0, 2), (1, 0)), constant_values=(1, 0)); np.pad(x, 2, "edge")
np.pad(x, (1, 2), "wrap"); np.pad(x, 2, "reflect"); np.pad(x, (2, 1), "symmetric")
x.astype(np.float32); (x * 100.5).astype(np.uint8); x.astype(bool); x.copy(); np.copy(x)
x.reshape(3, -1); (x + y).reshape(-1); x.T.reshape(2, 12); x.reshape(5); x.ravel(); x.flatten()
x.T; (x + y).T * 2; np.moveaxis(x[None], 0, -1); x.swapaxes(0, 1); np.expand_dims(x + y, 1)
x[:1].squeeze(); np.atleast_2d(v); np.split(x, 2, 1); np.broadcast_to(v, (2, 6)) + 1; x.real
np.zeros_like(x); np.ones_like(x, np.int8); np.full_like(x, 2.5); np.empty_like(x).shape
np.zeros(x.shape) + x; np.full((2, 2), x.max()); np.asarray(x) is x; np.asarray(x, float) + 1
np.array(x); np.array([x.min(), x.max()]); np.ascontiguousarray(x); np.arange(6) * x
np.triu(x); np.tril(x + y, -1); np.fill_diagonal(x, 7); np.tile(v, (2, 2)); np.argwhere(x > 1)
np.meshgrid(v, i); np.meshgrid(v, [1, 2], i, indexing="ij"); np.digitize(x, [0, 1, 3], True)
np.cross(x[:, :3], y[0, 3:]); np.convolve(v / 2, [1, 2, 4]); np.convolve(x[0, :4] / 2, v, "same")
np.convolve(v, np.ones(2), "valid"); np.max(x, 0, initial=3); np.roll(np.roll(x, 1, 0), -1, 1) * y
np.pad(x, 1, "edge")[2:, :-2] - x; np.where(np.roll(v, 2) > 1, np.roll(x, 1, 1), 0).sum(0)
2 ** abs(i); v[:5] ** i; np.divmod(x, 1.5); np.modf(x / (y > 1)); np.isposinf(x / 0); np.isneginf(x)
x.fill(1); np.copyto(x, v); np.copyto(x, 1, where=y > 1); np.shape(x); np.result_type(x, 1.0)
"""
CALLS = [call.strip() for line in FUSED.strip().splitlines() for call in line.split(";")]
ASSIGNMENTS = """
x[1:] = y[:-1]; x[:] = v; x[...] = 2.7; x[1, 2] = 3; x[::2] += 1; x[1:] -= x[:-1]; x[0] = y[:1]
x[:, 0] = [1, 2, 3, 4]; x[:] = y * 1.5; x += 0.5; x *= y; x[:] = 300; x[:, :3] = y; x[:] = x[::-1]
x[x > 1] = 0; x[y > 1] = y[y > 1] * 2; x[x > 1] += 1; x[:, v > 1] = 1; x[x[:, 0] > 1] = v
x += np.roll(x, 1, 0); x[:] = np.pad(x[1:, 1:], (1, 0))
x[x > 99] = v[:0]; x[y > -99] = v; x[v > 1] = 0; x.T[1] = 0; x.reshape(-1)[3:9] = 0
x[i] = v; x[i, i] = i * 2; x[i, i] -= 1; x[:, i] = y[:, 1:]; x[[0, 1]] = x[[1, 0]]; x[i + 4] = 0
x[i] = y; x[i[:0]] = 1; x[i[:, None], i] = 2.5; x[1, i] = v[1:]; x[i, 1:3] = [1, 2]; x[i, None] = v
x[x[:, 0] > 1, 2] = 0; x[1, v > 1] += 1; x[:, v > 1] = y[:, v > 1]; x[None, :, v > 1] = y[:, :1]
x[None][0, :, v > 1] = y[:, 0]; x[None][0, :, v > 1] = 1; x[x > 1, None] = 0
x[x[:, 0] > 1, 1:] = v[1:]; x[x[:, 0] > 1, 0] = y[x[:, 0] > 1, 1]; x[:, v > 1] = y
np.add.at(v, i, 1); np.add.at(x, (i, i), v[1:]); np.add.at(x, i, v); np.add.at(v, i + 4, 1)
"""
STATEMENTS = [each.strip() for line in ASSIGNMENTS.strip().splitlines() for each in line.split(";")]


def function_of(body):
    scope = {"np": np}
    exec(f"def f(x, y, v, i):\n    {body}", scope)
    return scope["f"]


def operands(dtype, order):
    rng = np.random.default_rng(1)
    x, y, v = (rng.uniform(0, 4, shape).astype(dtype) for shape in ((4, 6), (4, 6), 6))
    if dtype == "float32":
        x[1, 2] = np.nan
    return x.copy(order), y.copy(order), v, np.array([2, 0, -1, 3, 3])


@pytest.mark.parametrize("body", [f"return {call}" for call in CALLS] + STATEMENTS)
def test_a_call_is_fused_and_gives_what_numpy_gives(body):
    for dtype in ("float64", "float32", "int64", "uint8"):
        for order in "CF":
            where = f"{dtype} in {order} order"
            check(function_of(body), *operands(dtype, order), strict=True, where=where)


@pytest.mark.parametrize("body", [f"return {call}" for call in CALLS] + STATEMENTS)
def test_other_types_and_sizes_give_what_numpy_gives(body):
    for dtype, large in (("bool", 0), ("complex128", 0), ("int16", 12), ("float64", 25)):
        check(function_of(body), *operands(dtype, "C"), large=large, where=dtype)


def test_the_calls_run_on_a_device(gpu):
    # PoCL takes half a second for each kernel, so it gets a sample.
    bodies = [f"return {call}" for call in CALLS] + STATEMENTS
    bodies += ["return x @ y.T, v @ x.T, np.dot(x, v)"]
    for body in bodies if gpu.kind == "cuda" else bodies[::-12]:
        check(function_of(body), *operands("float64", "C"), device=gpu, where=body)


@pytest.mark.parametrize("name", ufuncs._NUMPY_FORMULAS)
def test_a_ufunc_has_numpys_types_and_special_values(name):
    ufunc = getattr(np, name)
    for dtype in NUMPY_TYPES:
        x = edge_values(dtype)
        if x.dtype.kind == "c":  # libraries differ on infinite parts
            x = x[np.isfinite(x) & (x.imag != 0)]
        if ufunc.nin == 1:
            check(ufunc, x, where=dtype)
            continue
        for other in (x[:, None], np.array([[2], [-3]], np.int8), 2, -1.5, True, np.float32(3)):
            check(ufunc, x, other, where=f"{dtype} with {other!r}")
        check(ufunc, 3, x, where=f"3 with {dtype}")


def test_special_functions_of_scipy_are_fused():
    x = np.linspace(0.01, 0.99, 20)
    for name in ufuncs._SCIPY_FORMULAS:
        check(getattr(scipy.special, name), x, strict=True, where=name)


@pytest.mark.parametrize("target", [name for name in NUMPY_TYPES if name != "uint64"])
def test_casts_give_what_numpy_gives(target):
    for source in NUMPY_TYPES:
        x = edge_values(source)
        if target == "uint32" and x.dtype.kind in "fc":  # NumPy's own loops disagree beyond this
            x = x[abs(x.real.astype(float)) < 2**31]
        check(lambda x: x.astype(target), x, where=source)


@pytest.mark.parametrize("dtype", ["int64", "uint64", "int8"])
def test_integer_totals_wrap(dtype):
    x = np.full((3, 5), np.iinfo(dtype).max - 2, dtype)
    check(lambda x: (x.sum(), x.sum(0), x.prod(1), x.cumsum(), x[0] @ x[1], x**5), x, strict=True)


def test_empty_arrays_and_those_of_no_axes():
    for body in [f"return {call}" for call in CALLS] + STATEMENTS:
        for x in (np.zeros((0, 6)), np.array(2.0)):
            if "empty" not in body:
                check(function_of(body), x, x.copy(), np.ones(6), np.zeros(0, int), where=body)


def test_a_selection_may_be_empty(device):
    def of_nothing(x):
        none = x[x[:, 0] > 99]
        return [
            none.sum(0),
            (none + 1).mean(),
            np.concatenate([none, x]),
            x[np.flatnonzero(x > 99)],
        ]

    check(of_nothing, np.ones((3, 2)), device=device, strict=True)


def test_more_axes_than_lanefold_has_are_left_to_numpy():
    x = np.arange(2.0**9).reshape((2,) * 9)
    check(lambda x: ((x + 1).sum(3), x.T[0], (x[0] * 2)[None, None].max()), x)
    with fused_from(0):
        assert "fallback" in lf.jit(lambda x: x + 1).explain(x)
