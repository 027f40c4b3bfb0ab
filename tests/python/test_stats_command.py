"""The quantiles and histograms of `lanefold stats`, against NumPy's and the library's own."""

import json

import numpy as np
import pytest

import lanefold as lf
from support import command

LEVELS = [0, 0.001, 1 / 3, 0.5, 0.99, 1]
# More elements than one pass keeps, and more bytes than one block has.
LARGE = 8_400_000


def floats(rng, size, dtype):
    values = rng.standard_normal(size, np.float32).astype(dtype)
    values[rng.integers(size, size=60)] = np.resize([np.nan, np.inf, -np.inf, -0.0], 60)
    return values


def clustered(rng, size):
    """Its first bins leave nearly all in one."""
    values = 1 + rng.random(size) * 1e-9
    values[:2] = -1e300, 1e300
    return values


DATA = {
    "float32": lambda rng, size: floats(rng, size, np.float32),
    "big-endian": lambda rng, size: floats(rng, size, ">f4"),
    "clustered": clustered,
    "int64": lambda rng, size: rng.integers(-(2**63), 2**63, size),
    "tied": lambda rng, size: rng.integers(2**32 - 5, 2**32, size, np.uint32),
}


def stats(path, values, *options):
    np.save(path / "x.npy", values)
    return json.loads(command("stats", "--json", "--device=cpu", f"{path}/x.npy", *options))


def assert_figures(report, values, levels, ends):
    finite = values[np.isfinite(values)].astype(values.dtype.newbyteorder("="))
    assert [each["level"] for each in report["quantiles"]] == list(levels)
    got = [each["value"] for each in report["quantiles"]]
    assert got == lf.read(lf.quantile(finite, levels)).tolist()
    # The library rounds once to float32, or differs from NumPy in a float64's last digits.
    tolerance = 2**-24 if finite.dtype == np.float32 else 1e-12
    np.testing.assert_allclose(got, np.quantile(finite.astype(float), levels), tolerance, 1e-12)
    counts = report["histogram"]["counts"]
    assert counts == lf.read(lf.histogram(finite, len(counts), ends)[0]).tolist()


@pytest.mark.parametrize("size", [1000, LARGE])
@pytest.mark.parametrize("kind", DATA)
def test_a_file_of_any_size_gives_the_figures_of_its_finite_elements(tmp_path, kind, size):
    values = DATA[kind](np.random.default_rng(0), size)
    report = stats(tmp_path, values, "--quantiles", ",".join(map(str, LEVELS)), "--histogram", "7")
    assert_figures(report, values, LEVELS, None)
    edges = lf.histogram(values.astype(values.dtype.newbyteorder("=")), 7)[1]
    assert report["histogram"]["edges"] == lf.read(edges).tolist()


@pytest.mark.parametrize(("rows", "order"), [(300, "C"), (LARGE // 3, "C"), (LARGE // 3, "F")])
def test_channels_have_their_own_figures(tmp_path, rows, order):
    values = floats(np.random.default_rng(1), 3 * rows, np.float32).reshape(rows, 3)
    values = np.asarray(values * np.float32([1, 2, np.nan]), order=order)
    levels = np.linspace(0, 1, 21).tolist()
    options = ["--quantiles", ",".join(map(str, levels)), "--histogram", "--range", "-1,2"]
    report = stats(tmp_path, values, "--axis", "0", *options)
    assert_figures(report, values, levels, (-1, 2))
    for channel in range(2):
        assert_figures(report["channels"][channel], values[:, channel], levels, (-1, 2))
    assert {each["value"] for each in report["channels"][2]["quantiles"]} == {"NaN"}
    assert report["channels"][2]["histogram"]["counts"] == [0] * 10
