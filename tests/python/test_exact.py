"""`exact=True`, against rational arithmetic."""

import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lanefold as lf

STATS = ("sum", "mean", "dot", "norm_l1", "norm_l2_squared", "norm_l2")


def questions(x, y, **options):
    return [
        getattr(lf, stat)(*([x, y] if stat == "dot" else [x]), exact=True, **options)
        for stat in STATS
    ]


def root(value):
    """So near the root that it rounds alike, and equal to it if that is a binary fraction."""
    scaled = int(value * 4**2300)
    floor = math.isqrt(scaled)
    return Fraction(2 * floor + (floor * floor != scaled), 2**2301)


def rounded(value, dtype):
    info = np.finfo(dtype)
    size = abs(value)
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    exponent -= size < Fraction(2) ** exponent
    unit = Fraction(2) ** (max(exponent, info.minexp) - info.nmant)
    size = round(size / unit) * unit
    nearest = math.inf if size >= 2**info.maxexp else float(size)
    return -nearest if value < 0 else nearest


def true_results(x, y, dtype):
    a, b = ([Fraction(float(value)) for value in values] for values in (x, y))
    squares = sum(p * p for p in a)
    dot = sum(p * q for p, q in zip(a, b, strict=True))
    values = [sum(a), sum(a) / len(a), dot, sum(map(abs, a)), squares, root(squares)]
    return [rounded(value, dtype).hex() for value in values]


def digits(results):
    return [float(value).hex() for value in results]


@st.composite
def operands(draw, dtype):
    """Any finite pairs, many of which cancel, in any order and often enough to fill vectors."""
    number = st.floats(allow_nan=False, allow_infinity=False, width=np.finfo(dtype).bits)
    pairs = st.lists(st.tuples(number, number), min_size=1, max_size=6)
    cancelling = draw(pairs)
    cancelling += [(-x, y) for x, y in cancelling]
    rows = np.array(draw(pairs) + cancelling * draw(st.sampled_from([0, 1, 40])), dtype)
    np.random.default_rng(draw(st.integers(0, 99))).shuffle(rows)
    return rows.T.copy()


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@settings(max_examples=100)
@given(data=st.data())
def test_whole_and_in_blocks(device, dtype, data):
    x, y = data.draw(operands(dtype))
    result = data.draw(st.sampled_from([dtype, "float64"]))
    a, b = lf.asarray(x, device=device), lf.asarray(y, device=device)
    want = true_results(x, y, result)
    assert digits(lf.read(*questions(a, b, dtype=result))) == want

    cut = data.draw(st.integers(0, len(x)))
    seen, other = lf.Accumulator(), lf.Accumulator()
    seen.update(*questions(a[cut:], b[cut:], dtype=result))
    other.update(*questions(a[:cut], b[:cut], dtype=result))
    seen.merge(other)
    assert digits(seen.read()) == want


@pytest.mark.parametrize("axis", [0, 1])
def test_masked_lines(device, axis):
    rng = np.random.default_rng(4)
    x, y = rng.normal(size=(2, 90, 70)) * 2.0 ** rng.integers(-60, 60, (2, 90, 70))
    keep = rng.random(x.shape) < 0.7
    a, b, mask = (lf.asarray(values, device=device) for values in (x, y, keep))
    got = np.transpose(lf.read(*questions(a, b, mask=mask, axis=axis)))
    lines = (np.moveaxis(values, axis, 1) for values in (x, y, keep))
    for results, p, q, kept in zip(got, *lines, strict=True):
        assert digits(results) == true_results(p[kept], q[kept], "float64")


def test_integers_are_exact_already():
    values = np.int64([2**62, 1, -(2**62)])
    assert lf.read(lf.sum(values, exact=True), lf.mean(values, exact=True)) == (1, 1 / 3)


def test_what_cannot_be_exact_is_refused():
    with pytest.raises(ValueError, match="stddev takes no exact"):
        lf.stddev(np.ones(2), exact=True)
    with pytest.raises(TypeError, match="exact takes real data, not complex128"):
        lf.sum(np.ones(2, complex), exact=True)
