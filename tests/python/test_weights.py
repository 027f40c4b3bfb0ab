"""weights= and bincount, against NumPy and against elements that are repeated."""

from fractions import Fraction

import numpy as np
import pytest

import lanefold as lf
from support import assert_same

STATS = {"mean": np.mean, "var": np.var, "stddev": np.std}


def on(device, *arrays):
    return [lf.asarray(np.asarray(values), device=device) for values in arrays]


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int16, np.complex128])
def test_whole_weights_repeat_their_elements(device, dtype):
    rng = np.random.default_rng(1)
    values = rng.normal(3000, 50, 5003) + (
        1j * rng.normal(size=5003) if dtype is np.complex128 else 0
    )
    values, times = values.astype(dtype), rng.integers(0, 250, 5003).astype(np.uint8)
    x, weights = on(device, values, times)
    repeated = np.repeat(values, times).astype(np.result_type(dtype, np.float64))
    error = 2**-23 if dtype is np.float32 else 1e-12
    built = [getattr(lf, stat)(x, weights=weights) for stat in STATS]
    assert [result.dtype for result in built] == [getattr(lf, stat)(x).dtype for stat in STATS]
    np.testing.assert_allclose(lf.read(*built), [f(repeated) for f in STATS.values()], error)
    got = lf.read(lf.var(x, weights=weights, ddof=1))
    np.testing.assert_allclose(got, np.var(repeated, ddof=1), error)


def test_weights_along_an_axis_by_group_and_in_windows(device):
    rng = np.random.default_rng(2)
    values, shares = rng.normal(1e6, 1, (40, 7)), rng.random((40, 1))
    labels = rng.integers(0, 3, 40)
    x, weights, own = on(device, values, shares, labels)
    for options, members in [
        ({}, [np.arange(40)]),
        ({"by": lf.groups(own, 3)}, [np.flatnonzero(labels == group) for group in range(3)]),
        ({"window": 9}, [np.arange(first, first + 9) for first in range(32)]),
    ]:
        got = lf.read(*(f(x, axis=0, weights=weights, **options) for f in (lf.mean, lf.var)))
        means, variances = (result.reshape(-1, 7) for result in got)
        for rows, mean, variance in zip(members, means, variances, strict=True):
            near, share = values[rows] - 1e6, shares[rows, 0]
            centre = np.average(near, 0, share)
            np.testing.assert_allclose(mean, centre + 1e6, 1e-15)
            np.testing.assert_allclose(variance, np.average((near - centre) ** 2, 0, share), 1e-12)


def test_no_weight_drops_an_element_and_a_negative_one_gives_nan(device):
    for shares, want in [
        ([1, 0, 0, 1], [2, 1]),
        ([3, 0, 0, -1], [np.nan] * 2),
        ([0] * 4, [np.nan] * 2),
    ]:
        x, weights = on(device, [1, np.inf, np.nan, 3], np.array(shares, float))
        got = lf.read(lf.mean(x, weights=weights), lf.var(x, weights=weights))
        np.testing.assert_array_equal(got, want)


def test_bincount(device):
    rng = np.random.default_rng(3)
    labels, shares = rng.integers(0, 50, 3001), rng.integers(-9, 9, 3001) / 4
    own, weights = on(device, labels, shares)
    assert_same(lf.read(lf.bincount(own)), np.bincount(labels))
    assert_same(lf.read(lf.bincount(own, weights, 70)), np.bincount(labels, shares, 70))
    assert lf.read(lf.bincount(own[:0])).shape == (0,)


def test_narrow_weights_do_not_wrap(device):
    labels, weights = on(device, [0, 0], np.array([200, 100], np.uint8))
    assert lf.read(lf.bincount(labels, weights)).tolist() == [300]
    assert lf.read(lf.histogram(labels, bins=1, weights=weights)[0]).tolist() == [300]


@pytest.mark.parametrize("bins", [{"bins": 8, "range": (-1, 1)}, {"bins": [-2, 0, 0.25, 1]}])
def test_a_weighted_histogram(device, bins):
    rng = np.random.default_rng(4)
    values, shares = rng.integers(-12, 12, (3, 1001)) / 8, rng.integers(0, 9, (3, 1001)) / 2
    values[:, 5] = np.nan
    x, weights = on(device, values, shares)
    want = [np.histogram(v, weights=w, **bins)[0] for v, w in zip(values, shares, strict=True)]
    assert_same(lf.read(lf.histogram(x, weights=weights, **bins)[0]), np.sum(want, 0))
    assert_same(lf.read(lf.histogram(x, weights=weights, axis=1, **bins)[0]), np.array(want))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    ("bins", "ends"),
    [(1, (0, 1)), (49, (-0.7, 98)), (5000, None), (300, (1e7, 1e7 + 9)), (7, (-3e38, 3e38))],
)
def test_weights_go_to_the_bins_that_counts_do(device, dtype, bins, ends):
    values = np.random.default_rng(0).uniform(*(ends or (3, 4)), 3000).astype(dtype)
    edges = lf.read(lf.histogram(values, bins, ends)[1])
    beside = [np.nextafter(edges, end, dtype=dtype) for end in (-np.inf, np.inf)] if ends else []
    values = np.concatenate([values, edges, *beside, np.array([np.nan, -np.inf, np.inf], dtype)])
    kept = values[(values >= edges[0]) & (values <= edges[-1])]
    want = np.bincount(np.searchsorted(edges[:-1], kept, "right") - 1, minlength=bins)
    x, weights = on(device, values, np.full(len(values), 2.0))
    assert_same(lf.read(lf.histogram(x, bins, ends, weights=weights)[0]), 2.0 * want)


@pytest.mark.parametrize("far", [1e15, 1e100, -1e300])
@pytest.mark.parametrize("weight", [1e-300, 1e-40, 0.5])
def test_a_long_variance_forgets_no_digits_after_distant_elements(device, far, weight):
    rng = np.random.default_rng(1)
    values, shares = 1e9 + np.arange(20000) + rng.random(20000), rng.random(20000)
    values[:5000], shares[:5000] = far, weight
    exact = [[Fraction(each) for each in array] for array in (values, shares)]
    moments = [sum(w * x**k for x, w in zip(*exact, strict=True)) for k in range(3)]
    variance = moments[2] / moments[0] - (moments[1] / moments[0]) ** 2
    x, weights = on(device, values, shares)
    got = Fraction(lf.read(lf.stddev(x, weights=weights)))
    assert abs(got**2 / variance - 1) < 1e-13


def test_mistakes_are_named():
    x = lf.asarray(np.ones(4))
    with pytest.raises(ValueError, match="do not broadcast"):
        lf.mean(x, weights=x[:3])
    with pytest.raises(TypeError, match="weights are real"):
        lf.var(x, weights=x * 1j)
    with pytest.raises(ValueError, match="with weights"):
        lf.mean(x, weights=x, exact=True)
    with pytest.raises(ValueError, match="a label is negative"):
        lf.bincount(np.array([1, -1]))
    with pytest.raises(ValueError, match="bincount: minlength must be from 0 to 67108864"):
        lf.bincount(np.array([1]), minlength=2**26 + 1)
    with pytest.raises(ValueError, match="not below the limit"):
        lf.bincount(np.array([2**40]))
    with pytest.raises((ValueError, IndexError), match=f"label {2**64 - 1} "):
        lf.read(lf.sum(x, by=lf.groups(np.full(4, 2**64 - 1, np.uint64), 2)))


def test_an_accumulator_adds_up_weighted_blocks(device):
    rng = np.random.default_rng(5)
    values, times = rng.normal(1e4, 1, 900), rng.integers(0, 4, 900)
    total = lf.Accumulator()
    for block in (slice(0, 1), slice(1, 500), slice(500, 900)):
        x, weights = on(device, values[block], times[block])
        total.update(lf.mean(x, weights=weights), lf.var(x, weights=weights))
    repeated = np.repeat(values, times)
    np.testing.assert_allclose(total.read(), [repeated.mean(), repeated.var()], 1e-12)


@pytest.mark.parametrize("size", [2.0**-1000, 2.0**-350, 1, 2.0**500, 2.0**1000])
def test_the_sizes_of_elements_and_weights_do_not_matter(device, size):
    values, shares = np.array([1.0, -2, 4, 0, 7]), np.array([3.0, 1, 2, 3, 3])
    repeated = np.repeat(values, shares.astype(int))
    for exponent in (-1074, -1000, -500, -399, 0, 399, 930, 1022):
        x, weights = on(device, values * size, np.ldexp(shares, exponent))
        got = lf.read(lf.mean(x, weights=weights), lf.stddev(x, weights=weights))
        want = [repeated.mean() * size, repeated.std() * size]
        np.testing.assert_allclose(got, want, 1e-15, err_msg=str(exponent))


def test_long_integers_are_not_rounded_unseen(device):
    x, weights = on(device, [2**62 + 1, -(2**62)], [3, 3])
    assert lf.read(lf.mean(x, weights=weights)) == 0.5
    with pytest.raises((ValueError, IndexError), match="subtract an offset"):
        lf.read(lf.var(x, weights=weights))
    assert lf.read(lf.var(*on(device, [2**53, 2**53 - 2]), weights=weights)) == 1
