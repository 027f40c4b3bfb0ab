"""`quantile`, `median`, `top_k`, `sort` and `argsort`, against NumPy's."""

import itertools

import numpy as np
import pytest

import lanefold as lf
from support import (
    TYPES,
    assert_same,
    edge_values,
    is_float,
    is_pair,
    numpy_type,
    only_some_on_gpu,
    random_values,
)

pytestmark = pytest.mark.filterwarnings("ignore:All-NaN slice")

REAL_TYPES = [name for name in TYPES if not is_pair(name)]
METHODS = ["linear", "lower", "higher", "nearest", "midpoint"]
LEVELS = [0.5, 0, 0.999, 1, 0.125, 0.5]
GRID = np.random.default_rng(1).normal(0, 4, (5, 37, 11)).astype(np.float32)
KEEP = np.random.default_rng(2).random(GRID.shape) < 0.7
LONG = 300_007  # on the CPU, threads share a segment of this length


def comparable(values):
    return values.astype(np.float64) if is_float(values.dtype.name) else values


def stable_order(values, descending=False):
    """Along the last axis."""
    if not descending:
        return np.argsort(comparable(values), kind="stable")
    return values.shape[-1] - 1 - stable_order(values[..., ::-1])[..., ::-1]


def assert_same_bits(got, want):
    assert got.dtype == want.dtype
    assert_same(got.view(f"u{got.itemsize}"), want.view(f"u{want.itemsize}"))


def assert_sorts(x, values, axis=-1, descending=False):
    order = np.moveaxis(stable_order(np.moveaxis(values, axis, -1), descending), -1, axis)
    want = np.take_along_axis(values, order, axis)
    assert_same_bits(lf.read(lf.sort(x, axis, descending=descending)), want)
    assert_same(lf.read(lf.argsort(x, axis, descending=descending)), order)


def assert_top(x, values, k, largest=True, axis=-1, mask=None):
    values = np.moveaxis(values, axis, -1)
    keep = np.ones(values.shape, bool) if mask is None else np.moveaxis(lf.read(mask), axis, -1)
    order = stable_order(values, largest)
    kept_first = np.argsort(~np.take_along_axis(keep, order, -1), kind="stable")
    order = np.take_along_axis(order, kept_first[..., :k], -1)
    found = np.take_along_axis(keep, order, -1)
    results = lf.read(*lf.top_k(x, k, largest, axis=axis, mask=mask))
    got, indices = (np.moveaxis(each, axis, -1) for each in results)
    assert_same(indices, np.where(found, order, -1), k)
    assert_same_bits(got[found], np.take_along_axis(values, order, -1)[found])
    missing = np.full((~found).sum(), np.nan if is_float(got.dtype.name) else 0, got.dtype)
    assert_same(got[~found], missing)


def assert_neighbours(x, values, levels, axis=-1):
    """The methods that pick an element, which leave no room for rounding."""
    rising = np.take_along_axis(values, np.argsort(comparable(values), axis), axis)
    places = np.multiply(levels, values.shape[axis] - 1)
    for method, ranks in (("lower", np.floor(places)), ("higher", np.ceil(places))):
        want = np.moveaxis(rising.take(ranks.astype(int), axis), axis, 0)
        got = lf.read(lf.quantile(x, levels, method, axis=axis))
        assert_same(got, want, method, zero_signs=False)


def assert_close(got, want):
    """`want` is in float64, and `got` is that rounded once, or nearly."""
    assert got.shape == want.shape
    np.testing.assert_allclose(got, want, rtol=np.finfo(got.dtype).eps, atol=1e-14)


def with_edge_values(name, size, rng):
    values = random_values(name, size, rng)
    values[rng.integers(size, size=size // 4)] = rng.choice(edge_values(name), size // 4)
    if is_float(name):
        bits = values.view(f"u{values.itemsize}")
        nans = np.isnan(comparable(values))
        bits[nans] |= rng.choice(
            np.array([1, 2, 1 << 8 * values.itemsize - 1], bits.dtype), nans.sum()
        )
    return values


@pytest.mark.parametrize("name", REAL_TYPES)
def test_each_type_with_its_special_values(device, name):
    only_some_on_gpu(device, name, ("float32",))
    rng = np.random.default_rng(0)
    for size in (1, 77, 3001, LONG) if device.kind == "cpu" else (77,):
        values = with_edge_values(name, size, rng)
        x = lf.asarray(values, device=device)
        for descending in (False, True):
            assert_sorts(x, values, descending=descending)
            assert_top(x, values, size // 7 + 1, descending)
        values[np.isnan(comparable(values))] = 1
        assert_neighbours(lf.asarray(values, device=device), values, LEVELS)


@pytest.mark.parametrize("name", ["int32", "float64"])
def test_every_short_length(name):
    rng = np.random.default_rng(1)
    for size in range(1, 600):
        values = random_values(name, size, rng)
        assert_sorts(values, values)


def sampled_first(size):
    """The first sixteenth of the places that `lf_sample_position` draws."""
    bits = np.arange(1, size // 16, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    for _ in range(2):
        bits = (bits ^ bits >> np.uint64(32)) * np.uint64(0xD6E8FEB86659FD93)
    return (bits.astype(object) * size >> 64).astype(int)


def defeating(values):
    values[sampled_first(values.size)] += 100
    return values


PATTERNS = {
    "normal": lambda x: x,
    "sorted": np.sort,
    "reversed": lambda x: -np.sort(x),
    "constant": np.ones_like,
    "periodic": lambda x: np.resize(x[:64], x.size),
    "tied": np.round,
    "mostly zeros": lambda x: x * (x > 1),
    "clustered": lambda x: np.where(x > 3, x, 1 + x * 1e-12),
    "defeating": defeating,
}


@pytest.mark.parametrize("pattern", PATTERNS)
@pytest.mark.parametrize("name", ["float32", "float64"])
def test_long_data_of_any_pattern(name, pattern):
    values = PATTERNS[pattern](np.random.default_rng(2).normal(size=400_009)).astype(name)
    assert_sorts(values, values)
    for levels in ([0.5], [0.01, 0.99], np.linspace(0, 1, 101)):
        assert_neighbours(values, values, levels)
    for k in (100, 50_000):
        assert_top(values, values, k)


@pytest.mark.parametrize(
    "shape", [(4000, 3), (50, 365), (3, 5000), (2, LONG), (17, 40_000)], ids=str
)
def test_segments_along_either_axis(shape):
    values = np.random.default_rng(3).normal(0, 50, shape).round().astype(np.float32)
    for given, axis in ((values, 1), (values.T.copy(), 0)):
        assert_sorts(given, given, axis)
        assert_top(given, given, 3, axis=axis)
        assert_neighbours(given, given, [0.3, 0.9], axis)


@pytest.mark.parametrize("share", [0, 1e-4, 0.5])
@pytest.mark.parametrize("name", ["uint8", "float32", "int64"])
def test_masks_of_long_data(name, share):
    rng = np.random.default_rng(4)
    values, keep = with_edge_values(name, LONG, rng), rng.random(LONG) < share
    for k, largest in itertools.product((100, 200_000), (False, True)):
        assert_top(values, values, k, largest, mask=lf.asarray(keep))
    keep &= np.isfinite(values)
    want = np.quantile(values[keep], LEVELS, method="lower") if keep.any() else None
    got = lf.read(lf.quantile(values, LEVELS, "lower", mask=keep))
    blank = np.full(len(LEVELS), np.nan if is_float(name) else 0, name)
    assert_same(got, blank if want is None else want, zero_signs=False)


@pytest.mark.parametrize("method", METHODS)
def test_each_method(device, method):
    values = GRID.reshape(-1)[:1001]
    levels = [*LEVELS, 0.0005, 0.0015, 1 / 3]  # two of them are halfway between elements
    got = lf.read(lf.quantile(lf.asarray(values, device=device), levels, method))
    assert got.dtype == np.float32
    assert_close(got, np.quantile(values.astype(float), levels, method=method))


@pytest.mark.parametrize("name", REAL_TYPES)
def test_the_type_of_a_quantile(name):
    values = np.array([1, 0, 1, 0], numpy_type(name))
    for method in METHODS:
        interpolates = method in ("linear", "midpoint")
        got = lf.read(lf.quantile(values, [0.5], method))
        assert got.dtype == (float if interpolates and not is_float(name) else values.dtype)
        assert got[0] == np.quantile([1, 0, 1, 0], 0.5, method=method)


@pytest.mark.parametrize("axis", [None, 0, 1, -1, (0, 2), (1, 2), (0, 1, 2), ()], ids=str)
def test_quantiles_along_axes(device, axis):
    only_some_on_gpu(device, axis, (1,))
    x, keep = lf.asarray(GRID, device=device), lf.asarray(KEEP, device=device)
    wide = GRID.astype(float)
    for keepdims, q in itertools.product((False, True), (0.3, [0.9, 0.1], [])):
        options = {"axis": axis, "keepdims": keepdims}
        got = np.asarray(lf.read(lf.quantile(x, q, **options)), np.float32)
        assert_close(got, np.quantile(wide, q, **options))
    want = np.nanmedian(np.where(KEEP, wide, np.nan), axis)
    assert_close(np.asarray(lf.read(lf.median(x, axis=axis, mask=keep)), np.float32), want)


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_sorts_along_each_axis_of_views(device, axis):
    only_some_on_gpu(device, axis, (1,))
    x = lf.asarray(GRID.round(), device=device)
    assert_sorts(x, GRID.round(), axis, descending=True)
    assert_top(x, GRID.round(), 4, False, axis, lf.asarray(KEEP, device=device))
    if device.kind == "cpu":
        assert_sorts(x.T[::-1, ::2], GRID.round().T[::-1, ::2], axis)
        assert_sorts(x[:, :1].broadcast_to(GRID.shape), GRID.round()[:, [0] * 37], axis)


def test_with_no_axis_all_elements_are_one_list():
    values = GRID.round().T
    order = stable_order(values.ravel())
    assert_same(lf.read(lf.argsort(values, None)), order)
    assert_same(lf.read(lf.sort(values, axis=None)), values.ravel()[order])
    assert_same(lf.read(lf.top_k(values, 9, largest=False)[1]), order[:9])


def test_nan_propagates_unless_it_is_masked(device):
    values = GRID[0].copy()
    values[3, 4] = values[5] = np.nan
    x = lf.asarray(values, device=device)
    assert_close(lf.read(lf.median(x, axis=1)), np.median(values.astype(float), axis=1))
    want = np.nanmedian(values.astype(float), axis=1)
    assert_close(lf.read(lf.median(x, axis=1, mask=~lf.isnan(x))), want)


def test_one_nan_in_long_data():
    values = np.arange(LONG, dtype=np.float32)
    values[-5] = np.nan
    assert np.isnan(lf.read(lf.quantile(values, [0, 0.5]))).all()
    assert lf.read(lf.quantile(values, 0, mask=values == values)) == 0


def test_empty_arrays(device):
    none = lf.empty((3, 0), lf.float32, device=device)
    assert_same(lf.read(lf.median(none, axis=1)), np.full(3, np.nan, np.float32))
    assert lf.read(lf.sort(none)).shape == lf.read(lf.argsort(none, 0)).shape == (3, 0)
    assert [each.shape for each in lf.top_k(lf.asarray(GRID, device=device), 0)] == [(0,), (0,)]


def test_expressions_go_in_and_come_out():
    a, b = np.random.default_rng(5).normal(size=(2, LONG))
    errors = lf.abs(lf.sub(a, b))
    limit = np.quantile(abs(a - b), 0.99, method="higher")
    above = lf.sum(errors > lf.quantile(errors, 0.99, "higher"))
    assert lf.read(above) == (abs(a - b) > limit).sum()
    deviation = lf.median(lf.abs(lf.sub(GRID, lf.median(GRID, axis=1, keepdims=True))), axis=1)
    assert_same(lf.read(deviation), np.median(abs(GRID - np.median(GRID, 1, keepdims=True)), 1))
    assert_same(lf.read(lf.sort(a)[::-2] * 2), np.sort(a)[::-2] * 2)


@pytest.mark.parametrize("size", [100, LONG])
def test_a_sort_may_overwrite_its_input_or_fill_a_view(size):
    values = np.random.default_rng(6).normal(size=size)
    x, spaced = values.copy(), np.zeros((2, 2 * size))
    lf.run(lf.into(x, lf.sort(x)))
    assert_same(x, np.sort(values))
    lf.run(lf.into(spaced[0, ::-2], lf.sort(values)), lf.into(spaced[1, ::2], lf.argsort(values)))
    assert_same(spaced[0, ::-2], np.sort(values))
    assert_same(spaced[1, ::2], np.argsort(values).astype(float))
    assert not spaced[0, ::2].any()


def test_an_expression_is_not_stored():
    def scratch(size, build):
        result = build(lf.sin(lf.iota(size, lf.float32)))
        return lf.compile(lf.into(lf.empty(result.shape, result.dtype), result)).scratch_bytes

    for build in (lf.median, lambda x: lf.quantile(x, LEVELS), lambda x: lf.top_k(x, 1024)[1]):
        assert scratch(1 << 24, build) < 4 * (1 << 24) / 10
        assert scratch(1 << 40, build) <= 256 << 20


def test_pitfalls_of_other_libraries(device):
    def on_device(values, dtype):
        return lf.asarray(np.array(values, dtype), device=device)

    beside_infinity = lf.quantile(on_device([2, 7, np.inf], np.float32), [0.5, 0.75])
    assert lf.read(beside_infinity).tolist() == [7, np.inf]
    assert lf.read(lf.median(on_device([-30000, 30000], np.int16))) == 0
    negative_nan = np.uint32(0xFFC00000).view(np.float32)
    with_nan = on_device([3, negative_nan, -np.inf, 1], np.float32)
    assert lf.read(lf.argsort(with_nan)).tolist() == [2, 3, 0, 1]
    assert lf.read(lf.top_k(on_device([5, 9, 5, 9, 5], np.float32), 3)[1]).tolist() == [1, 3, 0]


def test_a_rank_is_not_held_in_a_narrow_float():
    assert lf.read(lf.median(lf.iota(2**24 + 4, lf.int32))) == 8388609.5


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: lf.quantile(GRID, 1.5), ValueError, "from 0 to 1, not 1.5"),
        (lambda: lf.quantile(GRID, [0.5, -0.1]), ValueError, "from 0 to 1, not -0.1"),
        (lambda: lf.quantile(GRID, np.nan), ValueError, "from 0 to 1, not nan"),
        (lambda: lf.quantile(GRID, [[0.5]]), ValueError, "one list of numbers"),
        (lambda: lf.quantile(GRID, 0.5, "cubic"), ValueError, "midpoint, not 'cubic'"),
        (lambda: lf.quantile(GRID), TypeError, "needs q"),
        (lambda: lf.median(GRID, mask=KEEP[:, :2]), ValueError, r"\(5, 2, 11\)"),
        (lambda: lf.median(GRID * 1j), TypeError, "median does not take complex64"),
        (lambda: lf.read(*lf.top_k(GRID, 12, axis=2)), ValueError, "k is 12.*the length, 11"),
        (lambda: lf.top_k(GRID, -1), ValueError, "k is -1"),
        (lambda: lf.top_k(GRID, 2, axis=(0, 1)), ValueError, "one axis"),
        (lambda: lf.sort(GRID, 3), ValueError, "axis 3"),
        (lambda: lf.sort(GRID, mask=KEEP), TypeError, "sort takes no mask"),
        (lambda: lf.Accumulator().update(lf.median(GRID)), ValueError, "histogram"),
    ],
)
def test_a_wrong_call_is_explained(call, error, words):
    with pytest.raises(error, match=words):
        call()
