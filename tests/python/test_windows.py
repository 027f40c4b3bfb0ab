"""Statistics over moving windows, against exact arithmetic and against NumPy on each window."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

import lanefold as lf
import statistic_references as reference
from many_results import WILD, bits_with_threads, check_statistics, check_wild, wild_data
from support import TYPES, assert_same, only_some_on_gpu, random_values
from test_statistics import SIZE, SOME, sample


def check_axis(device, values, axis, width, step):
    """For values whose sums are exact."""
    windows = sliding_window_view(values.astype(np.float64), width, axis)
    windows = windows[(*[slice(None)] * axis, slice(None, None, step))]
    stats = ("sum", "var", "min", "argmax")
    x = lf.asarray(values, device=device)
    built = [getattr(lf, stat)(x, axis=axis, window=width, step=step) for stat in stats]
    if 2 * step < width <= values.shape[axis] - step:
        # The shortest windows fold inside each result's own program, and do not slide.
        plan = lf.explain(*built)
        assert plan.count("that slide") == 1 or (width <= 8 and plan.startswith("pass 1 of 1,"))
    for stat, got in zip(stats, lf.read(*built), strict=True):
        want = getattr(np, stat)(windows, axis=-1)
        assert got.shape == want.shape
        error = max(np.finfo(values.dtype).eps, 1e-13) if stat == "var" else 0
        np.testing.assert_allclose(got, want, error, err_msg=f"{stat, values.shape, width, step}")


@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("name", TYPES)
def test_every_statistic(device, name, masked):
    only_some_on_gpu(device, name, ["int16"] if masked else ["float64"])
    width, step = (30, 14) if masked else (100, 15)
    members = [(np.arange(width) + start, start) for start in range(0, SIZE - width + 1, step)]
    keep = SOME & (abs(np.arange(SIZE) - 60) > 20) if masked else None
    samples = [sample(name, seed) for seed in range(3)]
    check_statistics(device, name, samples, keep, members, window=width, step=step)


def test_every_short_width():
    values = np.random.default_rng(1).integers(-40, 40, 333).astype(np.float32)
    for width, step in itertools.product([*range(1, 100), 332, 333], (1, 3)):
        check_axis("cpu", values, 0, width, step)


# A shape, the axis, and widths.
LAYOUTS = [((9001,), 0, (3, 33, 300)), ((500, 20), 1, (3, 7)), ((5, 1500), 1, (4, 70))]
LAYOUTS += [((3000, 2), 0, (5, 100)), ((1700, 3), 0, (32, 99)), ((150, 70), 0, (3, 101))]
LAYOUTS += [((110, 20, 15), 0, (6, 100)), ((3, 130, 9), 1, (30, 97))]


@pytest.mark.parametrize(("shape", "axis", "widths"), LAYOUTS, ids=str)
def test_any_axis_and_step(device, shape, axis, widths):
    only_some_on_gpu(device, shape, [(9001,), (150, 70)])
    values = np.random.default_rng(2).integers(-40, 40, shape) / 4
    if device.kind != "cpu":
        return check_axis(device, values, axis, widths[-1], 2)
    for x, width in itertools.product((values, np.asfortranarray(values[::-1])[::-1]), widths):
        for step in {1, 2, width // 3 + 1, width, width + 5}:
            check_axis(device, x, axis, width, step)


@pytest.mark.parametrize("width", [4099, 48_000, 200_001])
def test_wide_windows(width):
    rng = np.random.default_rng(3)
    values = rng.integers(-1000, 1000, 260_000)
    totals = np.cumsum([0, *values])
    got = lf.read(lf.sum(values / 4, window=width))
    assert_same(got, (totals[width:] - totals[:-width]) / 4)
    check_axis("cpu", values / 4, 0, width, max(width // 3, 1999))


@pytest.mark.parametrize(
    ("name", "shift"), [("int8", 0), ("int16", 0), ("int32", 0), ("int64", 0), ("int64", 41)]
)
def test_results_of_integers_are_rounded_once(name, shift):
    values = random_values(name, 300, np.random.default_rng(7)) >> shift
    exact = reference.exact(values)
    cases = list(itertools.product(("mean", "rms", "var", "stddev"), ("float32", "float64")))
    for width in (4, 7):
        built = [getattr(lf, stat)(values, window=width, dtype=dtype) for stat, dtype in cases]
        for (stat, dtype), got in zip(cases, lf.read(*built), strict=True):
            windows = (exact[start : start + width] for start in range(len(got)))
            want = [reference.expected(stat, [each], [True] * width)[0] for each in windows]
            assert got.tolist() == [reference.finish(each, dtype) for each in want], (stat, dtype)


def test_a_float32_mean_of_integers_rounds_the_right_way_at_and_beside_a_tie(device):
    # Each sum is at most 1 from the width times a tie of float32, and is just below 2^53.
    width, tie = 2**21 - 1, 2**32 - 384
    for start, nudge in ((tie, 1), (tie, -1), (tie, 0), (tie + 256, -1)):
        values = np.full(width + 200, start, np.uint32)
        values[1000] = start + nudge
        got = lf.read(lf.mean(lf.asarray(values, device=device), window=width, dtype="float32"))
        assert set(got.tolist()) == {float(np.float32(start + nudge))}


@pytest.mark.parametrize(("width", "step"), [(64, 8), (256, 64), (1000, 333), (5000, 700)])
def test_frames_that_overlap_a_little(device, width, step):
    values = np.random.default_rng(5).integers(-99, 99, (2, 12_001)) / 4
    check_axis(device, values.astype(np.float32), 1, width, step)


def test_the_default_axis_is_the_last_and_a_long_window_gives_nothing():
    x = np.arange(12.0).reshape(3, 4)
    assert lf.read(lf.sum(x, window=3)).tolist() == [[3, 6], [15, 18], [27, 30]]
    assert lf.read(lf.max(x, window=5)).shape == (3, 0)


@pytest.mark.parametrize(("width", "step"), [(1, 1), (30, 1), (30, 7), (4, 9), (500, 1)])
def test_partial_windows_end_at_each_step(device, width, step):
    only_some_on_gpu(device, (width, step), [(30, 1)])
    values = np.random.default_rng(4).integers(-40, 40, (200, 3)) / 4
    values[[0, 50, 51, 120], 1] = np.nan
    x = lf.asarray(values, device=device)
    options = dict(axis=0, window=width, step=step, partial=True)
    means, positions = lf.read(lf.mean(x, mask=~lf.isnan(x), **options), lf.argmax(x, **options))
    windows = [values[max(end - width, 0) : end] for end in range(1, len(values) + 1, step)]
    with np.errstate(invalid="ignore"):
        want = [np.nansum(each, 0) / (~np.isnan(each)).sum(0) for each in windows]
    np.testing.assert_allclose(means, want, 1e-15)
    assert positions.tolist() == [each.argmax(0).tolist() for each in windows]


def test_windows_fuse_with_what_comes_before_and_after():
    values = np.random.default_rng(5).integers(-40, 40, 5000) / 4
    x = lf.asarray(values)
    got = lf.read(x[63:] - lf.max(abs(x) * 2, window=64))
    assert_same(got, values[63:] - sliding_window_view(abs(values) * 2, 64).max(1))
    want = sliding_window_view(values, 40).sum(1)
    lf.run(lf.into(x[:-39], lf.sum(x, window=40)))
    assert_same(lf.read(x[:-39]), want)


def test_a_huge_value_that_has_left_leaves_no_trace(device):
    got = lf.read(lf.var(lf.asarray([1e15, 1, 2, 4, 7], device=device), window=3, ddof=1))
    np.testing.assert_allclose(got[1:], [7 / 3, 19 / 3], 1e-15)


def test_a_nan_spoils_only_its_own_windows(device):
    x = lf.asarray([1, np.nan, 3, 5, np.inf, 7, 9], device=device)
    assert_same(lf.read(lf.mean(x, window=2)), np.array([np.nan, np.nan, 4, np.inf, np.inf, 8]))


def test_wide_windows_neither_drift_nor_cancel():
    x = lf.iota(1_100_000) % 2
    tenths, spread = lf.read(lf.mean(x * 0 + 0.1, window=10**6), lf.var(x + 1e15, window=10**6))
    np.testing.assert_allclose(tenths, 0.1, 1e-14)
    np.testing.assert_allclose(spread, 0.25, 1e-14)


@pytest.mark.parametrize("name", ["float32", "float64"])
def test_rare_values_stay_in_their_own_windows(device, name):
    @settings(max_examples=60 if device.kind == "cpu" else 10)
    @given(wild_data(name, 400), st.integers(3, 140), st.integers(0, 2**32))
    def check(values, width, seed):
        width = min(width, len(values)) if device.kind == "cpu" else 40
        if device.kind != "cpu":
            values = np.resize(values, 400)
        x = lf.asarray(values, device=device)
        results = lf.read(*(getattr(lf, stat)(x, window=width) for stat in WILD))
        for start in np.random.default_rng(seed).permutation(len(values) - width + 1)[:12]:
            check_wild([each[start] for each in results], values[start : start + width])

    only_some_on_gpu(device, name, ["float32"])
    check()


def test_bits_do_not_depend_on_the_threads():
    script = """if True:
        import hashlib, numpy as np, lanefold as lf
        rng = np.random.default_rng(6)
        x = rng.normal(size=300_000) * 10.0 ** rng.integers(-6, 6, 300_000)
        x[::70_001] = 1e300
        for columns, width in ((1, 5), (1, 20_000), (3, 100), (300, 70)):
            rows, options = x.reshape(-1, columns), dict(axis=0, window=width)
            for result in lf.read(lf.sum(rows, **options), lf.stddev(rows, **options)):
                print(hashlib.sha256(result).hexdigest())"""
    assert len(set(bits_with_threads(script))) == 1


X = np.ones((4, 6))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: lf.sum(X, window=0), "window must be at least 1, not 0"),
        (lambda: lf.sum(X, window=2, step=0), "step must be at least 1, not 0"),
        (lambda: lf.sum(X, window=2, axis=(0, 1)), "one axis"),
        (lambda: lf.sum(X, window=2, keepdims=True), "no keepdims"),
        (lambda: lf.sum(X, step=2), "without a window"),
        (lambda: lf.sum(X, partial=True), "without a window"),
        (lambda: lf.zero_crossings(X, window=2), "takes no window"),
        (lambda: lf.Accumulator().update(lf.sum(X, window=3)), "from one block to the next"),
    ],
)
def test_a_wrong_call_is_explained(call, words):
    with pytest.raises(ValueError, match=words):
        call()
