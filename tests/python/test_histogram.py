"""`histogram`, against NumPy's."""

import numpy as np
import pytest

import lanefold as lf
from support import assert_same, only_some_on_gpu, random_values

REAL_TYPES = ["int8", "uint8", "int16", "uint16", "int32", "int64", "float32", "float64"]
EDGES = [-20, -1.5, 0, 0.25, 3, 100]
GRID = np.random.default_rng(1).normal(0, 4, (5, 37, 11))


def assert_numpys(device, values, bins, ends=None):
    got = lf.read(*lf.histogram(lf.asarray(values, device=device), bins, ends))
    if ends is None and values.dtype == np.float32:
        # Between ends of its own finding, NumPy would add up the edges in float32.
        ends = float(values.min()), float(values.max())
    counts, edges = np.histogram(values, bins, ends)
    assert_same(got[0], counts, (bins, ends))
    np.testing.assert_array_equal(got[1], edges)


@pytest.mark.parametrize("name", REAL_TYPES)
def test_each_way_to_give_the_bins(device, name):
    only_some_on_gpu(device, name, ("uint8", "int32", "float32"))
    values = random_values(name, 5003, np.random.default_rng(0))
    if name in ("int32", "int64"):
        values %= 1000
    for arguments in [(10,), (7,), (16, (-8, 120)), (1000, (0, 0.3)), (EDGES,)]:
        assert_numpys(device, values, *arguments)


def test_edges_may_be_any_sequence_or_array(device):
    x = lf.asarray(GRID, device=device)
    want = np.histogram(GRID, [-2, 0, 1])[0]
    ours = lf.asarray([-2.0, 0, 1], device=device)
    for edges in [
        (-2, 0, 1),
        np.int8([1, 0, -2])[::-1],
        np.array([-2, 0, 1], ">f4"),
        ours,
        ours * 1,
    ]:
        assert_same(lf.read(lf.histogram(x, bins=edges)[0]), want)
    assert lf.histogram(x, bins=np.int16(3))[0].shape == (3,)


@pytest.mark.parametrize("count", [2, 3, 64, 65, 1000])
def test_any_number_of_edges_some_of_them_equal(device, count):
    rng = np.random.default_rng(count)
    edges = np.sort(rng.integers(-300, 300, 2 * count))
    values = np.append(rng.integers(-320, 320, 3001) / 2, [*edges, np.nan, np.inf, -np.inf])
    for given in (edges[::2], edges[::2].astype(np.float16), [-np.inf, *edges[3:], np.inf]):
        assert_numpys(device, values, given)


@pytest.mark.parametrize(("name", "start"), [("float32", 1e4), ("float64", 1e13)])
def test_bins_too_narrow_for_their_type_follow_the_edges(device, name, start):
    values = (start + np.random.default_rng(2).random(3001)).astype(name)
    counts, edges = lf.read(*lf.histogram(lf.asarray(values, device=device), 777))
    assert_same(counts, np.bincount(np.searchsorted(edges[:-1], values, "right") - 1))


def test_integers_that_float64_lacks():
    times = np.int64([2**60 - 1, 2**61, 2**62 + 1])
    assert lf.read(lf.histogram(times, 2, (times.min(), times.max()))[0]).tolist() == [2, 1]
    with pytest.raises(ValueError, match="cannot hold 1152921504606846975"):
        lf.histogram(times, times)
    with pytest.raises(ValueError, match=f"cannot hold {2**53 + 1}"):
        lf.histogram(times, np.append(np.arange(100), 2**53 + 1))


def test_constant_and_empty_data(device):
    assert_numpys(device, np.full(70_001, 2.5), 4)
    assert_numpys(device, np.full(70_001, 2.5), 4, (0, 4))
    assert_numpys(device, np.empty(0), 4)


def test_a_mask_and_values_that_are_not_finite_are_left_out(device):
    values = GRID.ravel().copy()
    values[[3, 500, 900]] = np.nan, np.inf, -np.inf
    x = lf.asarray(values, device=device)
    for got, kept in [
        (lf.histogram(x, 8), np.isfinite(values)),
        (lf.histogram(x, 8, mask=x > 1), np.isfinite(values) & (values > 1)),
    ]:
        for ours, numpys in zip(lf.read(*got), np.histogram(values[kept], 8), strict=True):
            assert_same(ours, numpys)


@pytest.mark.parametrize("axis", [0, 1, -1, (0, 2)])
def test_along_axes_the_bins_are_the_last_axis(device, axis):
    x = lf.asarray(GRID, device=device)
    axes = np.atleast_1d(axis)
    lines = np.moveaxis(GRID, axes, range(-len(axes), 0))
    lines = lines.reshape(*lines.shape[: -len(axes)], -1)
    for arguments in [(6, (-5, 7)), (EDGES,)]:
        counts, _ = lf.histogram(x, *arguments, axis=axis, mask=x < 6)
        want = np.apply_along_axis(lambda v, a: np.histogram(v[v < 6], *a)[0], -1, lines, arguments)
        assert_same(lf.read(counts), want)


def test_a_given_range_shares_its_pass(device):
    x = lf.asarray(GRID, device=device)
    before = lf.counters()
    counts, peak = lf.read(lf.histogram(x, 8, (-4, 4))[0], lf.max(x))
    assert (lf.counters() - before).passes == 1
    assert (counts.tolist(), peak) == (np.histogram(GRID, 8, (-4, 4))[0].tolist(), GRID.max())


def test_an_accumulator_adds_the_blocks(device):
    rows = GRID.reshape(-1, 11)
    first, later = lf.Accumulator(), lf.Accumulator()
    for seen, block in zip([first, first, later], np.split(rows, [1, 120]), strict=True):
        x = lf.asarray(block, device=device)
        seen.update(lf.histogram(x, 9, (-6, 6))[0], lf.histogram(x, EDGES, axis=0)[0], lf.max(x))
    first.merge(later)
    whole, columns, peak = first.read()
    assert_same(whole, np.histogram(rows, 9, (-6, 6))[0])
    assert_same(columns, np.array([np.histogram(column, EDGES)[0] for column in rows.T]))
    assert peak == rows.max()


@pytest.mark.parametrize(
    ("values", "bins", "ends", "counts"),
    [
        (np.array([49.0, 98.0]), 2, (0, 98), [0, 2]),
        (np.int16([-32768, -1, 0, 20000, 32767]), 4, (-32768, 32768), [1, 1, 1, 2]),
        (np.float32([0.7]), 3, (0.7, 1), [1, 0, 0]),
    ],
    ids=["a value on an edge", "a range beyond the type", "a bound that the type rounds"],
)
def test_where_other_libraries_went_wrong(device, values, bins, ends, counts):
    x = lf.asarray(values, device=device)
    assert lf.read(lf.histogram(x, bins, ends)[0]).tolist() == counts


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"bins": 0}, ValueError, "bins, not 0"),
        ({"bins": 2**40}, ValueError, "1 to 16777216 bins"),
        ({"bins": 2**70}, ValueError, f"1 to 16777216 bins, not {2**70}"),
        ({"bins": -(2**200)}, ValueError, "1 to 16777216 bins"),
        ({"bins": np.uint64(2**63)}, ValueError, f"1 to 16777216 bins, not {2**63}"),
        ({"axis": 2**70}, OverflowError, f"axis: {2**70} does not fit int64"),
        ({"bins": 2.5}, TypeError, "a whole number or a list of edges"),
        ({"bins": "auto"}, TypeError, "bins takes .* not str"),
        ({"bins": [0, 2, 1]}, ValueError, "not sorted"),
        ({"bins": [0, np.nan]}, ValueError, "NaN"),
        ({"bins": [[0, 1], [2, 3]]}, ValueError, r"not shape \(2, 2\)"),
        ({"bins": [0, 1j]}, TypeError, "real numbers"),
        ({"range": (0, 1, 2)}, ValueError, "two numbers"),
        ({"range": (1, 0)}, ValueError, "after its end"),
        ({"keepdims": True}, TypeError, "keepdims"),
    ],
)
def test_bad_options_are_explained(options, error, words):
    with pytest.raises(error, match=words):
        lf.histogram(GRID, **options)
