"""exp, log, sqrt and pow of complex floats, against NumPy in long double."""

import itertools

import numpy as np
import pytest

import lanefold as lf

COMPLEX = [np.complex64, np.complex128]


def scattered(dtype, exponents, seed):
    """Of every angle, with a modulus from 2^-exponents to 2^exponents."""
    rng = np.random.default_rng(seed)
    modulus = np.exp2(rng.uniform(-exponents, exponents, 1001))
    return (modulus * np.exp(1j * rng.uniform(-np.pi, np.pi, modulus.size))).astype(dtype)


def assert_close(got, want, dtype, ulps):
    assert got.dtype == dtype
    assert np.max(np.abs(got - want) / np.abs(want)) <= ulps * np.finfo(dtype).eps


@pytest.mark.parametrize("dtype", COMPLEX)
@pytest.mark.parametrize("name", ["exp", "log", "sqrt"])
def test_ordinary_values(device, name, dtype):
    ranges = [1e-4, 1, 6] + ([] if name == "exp" else [np.finfo(dtype).maxexp - 1])
    z = np.concatenate([scattered(dtype, exponents, seed) for seed, exponents in enumerate(ranges)])
    got = lf.read(getattr(lf, name)(lf.asarray(z, device=device)))
    assert_close(got, getattr(np, name)(z.astype(np.clongdouble)), dtype, 4)


@pytest.mark.parametrize("dtype", COMPLEX)
@pytest.mark.parametrize("name", ["exp", "log", "sqrt"])
def test_zeros_infinities_nan_and_branch_cuts(device, name, dtype):
    parts = [0.0, -0.0, 2.0, -2.0, np.inf, -np.inf, np.nan]
    z = np.array([complex(*pair) for pair in itertools.product(parts, parts)], dtype)
    got = lf.read(getattr(lf, name)(lf.asarray(z, device=device)))
    with np.errstate(all="ignore"):
        want = getattr(np, name)(z)
    # C leaves the sign open where the other part is NaN or has no angle.
    is_open = np.isnan(z) | ((name == "exp") & np.isinf(z.imag))
    for part in (np.real, np.imag):
        ours, theirs = (np.where(is_open, np.abs(part(x)), part(x)) for x in (got, want))
        np.testing.assert_allclose(ours, theirs, 4 * np.finfo(dtype).eps)
        signed = ~np.isnan(theirs)
        np.testing.assert_array_equal(np.signbit(ours[signed]), np.signbit(theirs[signed]))


@pytest.mark.parametrize("dtype", COMPLEX)
def test_powers(device, dtype):
    z, w = scattered(dtype, 2, 1), scattered(dtype, 1, 2)
    x, y = (lf.asarray(values, device=device) for values in (z, w))
    numbers = [3, -2, 0.5, 0, 1.25]
    results = lf.read(x**y, *(x**number for number in numbers))
    for got, power in zip(results, [w, *numbers], strict=True):
        assert_close(got, z.astype(np.clongdouble) ** power, dtype, 16)

    large = lf.asarray(np.array([np.finfo(dtype).max ** 0.25 * (1 + 0.1j)], dtype), device=device)
    assert lf.read(large**-40).tolist() == [0]

    zeros = lf.asarray(np.zeros(3, dtype), device=device)
    got = lf.read(zeros ** lf.asarray(np.array([0, 2, -1], dtype), device=device))
    np.testing.assert_array_equal(got, [1, 0, complex(np.nan, np.nan)])


def test_a_recording_is_mixed_down_and_measured_in_one_pass(device):
    size, width, turn = 6000, 500, 2 * np.pi * 0.1
    time = np.arange(size, dtype=np.float64)
    level = np.repeat(np.arange(1, 1 + size // width), width)
    iq = lf.asarray(level * np.exp(1j * turn * time) + np.exp(2j * turn * time), device=device)
    mixed = iq * lf.exp(-1j * turn * lf.asarray(time, device=device))
    power = lf.abs(lf.mean(mixed, window=width, step=width)) ** 2
    np.testing.assert_allclose(lf.read(power), level[::width] ** 2, 1e-10)
    assert lf.explain(power).count("pass ") == 1
