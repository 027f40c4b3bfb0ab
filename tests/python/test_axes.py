"""Statistics and scans along axes, against NumPy and against the same call on each line."""

import itertools

import numpy as np
import pytest

import lanefold as lf
import statistic_references as reference
from operation_references import arity
from support import TYPES, assert_same, is_pair, only_some_on_gpu, random_values, read_all

# Short, long and very long lines; few and many of them; lengths around tiles, blocks and segments.
SHAPES = [(1, 1), (1, 70), (2, 3), (5000, 3), (3, 70_001), (47, 65), (300, 257), (9000, 17)]
SHAPES += [(20, 2100), (4, 33, 5), (6, 3, 300)]
SOME_SHAPES = [(5000, 3), (3, 70_001), (300, 257), (4, 33, 5)]


def shapes_for(device):
    return SHAPES if device.kind == "cpu" else SOME_SHAPES


def all_axes(rank):
    return [axes for n in range(rank + 1) for axes in itertools.combinations(range(rank), n)]


def lines_of(values, axes):
    """With the reduced axes joined into a last one."""
    moved = np.moveaxis(values, axes, range(-len(axes), 0))
    return moved.reshape(*moved.shape[: values.ndim - len(axes)], -1)


def layouts(device, values):
    """The same values as they are, and reversed within a padded, transposed grid."""
    yield lf.asarray(values, device=device)
    if device.kind == "cpu":
        yield lf.asarray(np.pad(values.T[::-1], 1).copy()[(slice(1, -1),) * values.ndim][::-1].T)


def test_each_kind_of_fold_on_each_shape(device):
    rng = np.random.default_rng(1)
    for shape in shapes_for(device):
        values = rng.integers(-50, 50, shape) + 0.25
        for x, axes in itertools.product(layouts(device, values), all_axes(len(shape))):
            if device.kind != "cpu" and len(axes) in (0, len(shape)):
                continue
            lines = lines_of(values, axes).astype(np.longdouble)
            want = {
                "sum": lines.sum(-1),
                "var": lines.var(-1),
                "norm_l2": np.linalg.norm(lines, axis=-1),
                "min": lines.min(-1),
                "argmax": lines.argmax(-1),
                "zero_crossings": (lines[..., 1:] * lines[..., :-1] < 0).sum(-1),
            }
            before = lf.counters()
            got = lf.read(*(getattr(lf, stat)(x, axis=axes) for stat in want))
            assert (lf.counters() - before).passes == 1
            for stat, result in zip(want, got, strict=True):
                assert np.shape(result) == np.shape(want[stat])
                np.testing.assert_allclose(
                    result, want[stat], 1e-13, err_msg=f"{stat, shape, axes}"
                )


def along_last(a, b):
    """Every statistic in NumPy's terms. `count_in_range` takes b - 1 and b + 1."""
    size, error = abs(a), abs(a - b)
    relative = error / np.maximum(size, abs(b))
    places = [np.sign(x).astype(int) * abs(x).view(np.int64).astype(object) for x in (a, b)]
    want = {name: getattr(np, name)(a, -1) for name in ("sum", "mean", "var", "any", "all")}
    for name in ("min", "max", "argmin", "argmax"):
        want |= {name: getattr(np, name)(a, -1), f"{name}_abs": getattr(np, name)(size, -1)}
    for name, values in (("norm", a), ("norm_diff", a - b)):
        for kind, order in (("l1", 1), ("l2", 2), ("inf", np.inf)):
            want[f"{name}_{kind}"] = np.linalg.norm(values, order, -1)
        want[f"{name}_l2_squared"] = np.vecdot(values, values)
    for name, values in (("error", error), ("relative_error", relative)):
        want |= {f"max_{name}": values.max(-1), f"mean_{name}": values.mean(-1)}
    return want | {
        "stddev": a.std(-1),
        "rms": np.sqrt((a * a).mean(-1)),
        "dot": np.vecdot(a, b),
        "vdot": np.vecdot(a, b),
        "count_nonzero": np.count_nonzero(a, -1),
        "cosine": np.vecdot(a, b) / np.sqrt(np.vecdot(a, a) * np.vecdot(b, b)),
        "max_ulp_error": abs(places[0] - places[1]).max(-1).astype(float),
        "prod": a.prod(-1),
        "logsumexp": np.log(np.exp(a).sum(-1)),
        "count_in_range": ((b - 1 <= a) & (a < b + 1)).sum(-1),
        "zero_crossings": (a[..., 1:] * a[..., :-1] < 0).sum(-1),
    }


@pytest.mark.parametrize("axis", [0, 1])
def test_every_statistic_of_an_interior_is_numpys(device, axis):
    rng = np.random.default_rng(4)
    grids = [rng.integers(-9, 9, (39, 133)) + offset for offset in (0.0, 0.5)]
    a, b = (lf.asarray(grid, device=device)[1:-1, 1:-1] for grid in grids)
    want = along_last(*(np.moveaxis(grid[1:-1, 1:-1], axis, -1) for grid in grids))
    operands = {1: (a,), 2: (a, b), 3: (a, b - 1, b + 1)}
    got = read_all({s: getattr(lf, s)(*operands[arity(s)], axis=axis) for s in lf.all_stats})
    assert got.keys() == want.keys()
    for stat, result in got.items():
        np.testing.assert_allclose(result, want[stat], 1e-13, err_msg=stat)


@pytest.mark.parametrize("name", TYPES)
@pytest.mark.parametrize(("shape", "axis"), [((3, 131), 1), ((37, 18), 0)], ids=["rows", "columns"])
def test_every_statistic_is_that_of_each_line(device, name, shape, axis):
    only_some_on_gpu(device, (name, axis), (("int16", 0), ("float32", 1)))
    rng = np.random.default_rng(2)
    arrays = [random_values(name, shape, rng) for _ in range(3)]
    keep = rng.random(shape) < 0.7
    np.moveaxis(keep, axis, -1)[1] = False
    stats = [s for s in lf.all_stats if not (is_pair(name) and s in reference.REAL_ONLY)]

    def evaluate(place, operands, mask, **options):
        x = [lf.asarray(operand, device=place) for operand in operands]
        mask = None if mask is None else lf.asarray(mask, device=place)
        built = {
            s: getattr(lf, s)(*x[: arity(s)], mask=mask, keepdims=True, **options) for s in stats
        }
        return read_all(built)

    for mask in (None, keep) if device.kind == "cpu" else (keep,):
        got = evaluate(device, arrays, mask, axis=axis)
        for line in range(shape[1 - axis]):
            *operands, own = (np.take(a, line, 1 - axis) for a in (*arrays, keep))
            for stat, want in evaluate("cpu", operands, None if mask is None else own).items():
                result = np.take(got[stat], line, 1 - axis)
                if want.dtype.kind in "fc":
                    error = max(np.finfo(want.dtype).eps, 1e-13)
                    np.testing.assert_allclose(result, want, error, err_msg=stat, strict=True)
                else:
                    assert_same(result, want, stat)


@pytest.mark.parametrize("axis", [0, 1])
def test_lines_neither_drift_nor_cancel_nor_overflow(device, axis):
    noise = np.random.default_rng(3).integers(-1000, 1000, (20, 10_000))
    noise[:, 0] = 10**6
    scales = np.resize([2.0**-600, 1, 2.0**600], (20, 1))
    far, scaled, tenths = (
        lf.asarray(np.ascontiguousarray(np.moveaxis(values, 1, axis)), device=device)
        for values in (noise + 1e15, noise * scales, np.full(noise.shape, 0.1))
    )
    spread, norm, total = lf.read(
        lf.var(far, axis=axis), lf.norm_l2(scaled, axis=axis), lf.sum(tenths, axis=axis)
    )
    np.testing.assert_allclose(spread, noise.var(1), 1e-13)
    np.testing.assert_allclose(norm, np.linalg.norm(noise, axis=1) * scales[:, 0], 1e-14)
    np.testing.assert_allclose(total, 1000, 1e-14)


@pytest.mark.parametrize("axis", [0, 1])
def test_nan_stays_in_its_line(device, axis):
    values = np.ones((100, 100), np.float32)
    values[[7, 60], [7, 7]] = values[7, 60] = np.nan
    x = lf.asarray(values, device=device)
    got = lf.read(lf.sum(x, axis=axis), lf.max(x, axis=axis), lf.argmin(x, axis=axis))
    for result, want in zip(got, (values.sum, values.max, values.argmin), strict=True):
        assert_same(result, want(axis))


def test_integer_lines_take_a_result_type_and_a_scale(device):
    x = lf.asarray(np.int16([[30000, 30000, 5], [-3, 0, 0]]), device=device)
    got = lf.read(
        lf.sum(x, axis=1, dtype=lf.int16),
        lf.sum(x, axis=1, dtype=lf.int32, scale=1),
        lf.mean(x, axis=1, dtype=lf.int16),
    )
    assert [result.tolist() for result in got] == [[32767, -3], [30002, -2], [20002, -1]]


def test_scans_along_each_axis_of_each_shape(device):
    rng = np.random.default_rng(4)
    for shape in shapes_for(device):
        values = rng.integers(-1000, 1000, shape, np.int32)
        for x, axis in itertools.product(layouts(device, values), range(len(shape))):
            sums, highs = lf.read(
                lf.exclusive_scan(x, 7, axis=axis),
                lf.inclusive_scan(x * 0.5, op="maximum", axis=axis - len(shape)),
            )
            assert_same(sums, 7 + np.cumsum(values, axis, np.int64) - values, (shape, axis))
            assert_same(highs, np.maximum.accumulate(values * 0.5, axis), (shape, axis))


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("name", ["int8", "float32"])
def test_a_scan_along_an_axis_works_in_place(device, axis, name):
    values = np.random.default_rng(5).integers(0, 100, (200, 320)).astype(name)
    x = lf.copy_to(device, values)
    before = lf.counters()
    lf.run(lf.into(x, lf.exclusive_scan(x, axis=axis)))
    assert (lf.counters() - before).passes == 1
    assert_same(lf.read(x), np.cumsum(values, axis, name) - values)


def test_results_feed_later_steps(device):
    values = np.random.default_rng(6).integers(-9, 10, (70, 90))
    x = lf.asarray(values, device=device)
    rows, sums = lf.sum(x, axis=1), values.sum(1)
    centred, largest, turns, picked, table = lf.read(
        x - lf.mean(x, axis=0, keepdims=True),
        lf.max(rows * lf.iota(70)),
        lf.zero_crossings(rows),
        lf.copy_if(x, rows > 0),
        lf.inclusive_scan(lf.inclusive_scan(x, axis=0), axis=1),
    )
    assert_same(centred, values - values.mean(0))
    assert (largest, turns) == ((sums * np.arange(70)).max(), (sums[1:] * sums[:-1] < 0).sum())
    assert_same(picked, values[sums > 0])
    assert_same(table, values.cumsum(0).cumsum(1))


def test_a_store_shares_the_pass_and_a_result_may_overwrite_its_input(device):
    values = np.arange(300.0 * 300).reshape(300, 300)
    x, doubled = lf.copy_to(device, values), lf.empty((300, 300), lf.float64, device=device)
    sums = lf.empty(300, lf.float64, device=device)
    before = lf.counters()
    lf.run(lf.into(doubled, 2 * x), lf.into(sums, lf.sum(x, axis=0)))
    assert (lf.counters() - before).passes == 1
    assert_same(lf.read(doubled), 2 * values)
    assert_same(lf.read(sums), values.sum(0))
    lf.run(lf.into(x[-1], lf.sum(x, axis=1)))
    assert_same(lf.read(x[-1]), values.sum(1))


def test_an_expression_too_large_for_one_pass_keeps_its_lines():
    values = np.random.default_rng(7).integers(-9, 10, (5, 60))
    x = lf.asarray(values)
    for _ in range(700):
        x = -x
    want = (values[:, 1:] * values[:, :-1] < 0).sum(1)
    assert_same(lf.read(lf.zero_crossings(x, axis=1)), want)


def test_empty_lines_and_no_lines(device):
    x = lf.empty((3, 0), lf.float64, device=device)
    total, mean, none = lf.read(lf.sum(x, axis=1), lf.mean(x, axis=1), lf.max(x, axis=0))
    np.testing.assert_equal((total, mean), ([0] * 3, [np.nan] * 3))
    assert none.shape == (0,)
    assert [lf.read(lf.inclusive_scan(x, axis=axis)).shape for axis in (0, 1)] == [(3, 0)] * 2
    with pytest.raises(ValueError, match="no elements along the axis"):
        lf.read(lf.max(x, axis=1))


def test_keepdims_gives_numpys_shapes():
    values = np.ones((2, 3, 4))
    for axes in (None, -1, *all_axes(3)):
        assert_same(
            lf.read(lf.sum(values, axis=axes, keepdims=True)), values.sum(axes, keepdims=True)
        )


@pytest.mark.parametrize(
    ("call", "axis", "message"),
    [
        (lf.sum, 2, "sum: there is no axis 2"),
        (lf.sum, 2**32, "no axis 4294967296"),
        (lf.mean, (1, -1), "mean: axis 1 is given twice"),
        (lf.inclusive_scan, (0, 1), "takes one axis"),
    ],
)
def test_bad_axes_are_named(call, axis, message):
    with pytest.raises(ValueError, match=message):
        call(np.ones((2, 2)), axis=axis)
