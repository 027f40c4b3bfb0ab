"""`lanefold.testing`."""

import numpy as np
import pytest

import lanefold as lf

assert_close = lf.testing.assert_close


def failure(*arguments, **options):
    with pytest.raises(AssertionError) as caught:
        assert_close(*arguments, **options)
    return str(caught.value)


def test_the_tolerance_is_that_of_compare():
    want, got = np.array([100, np.nan]), np.array([110, np.nan], np.float32)
    assert_close(want, got, atol=10)
    assert_close(want, got, rtol=0.1)
    assert "1 of 2" in failure(got, want, rtol=0.09)


def test_a_failure_says_how_many_where_and_by_how_much(device):
    want = np.array([[1, 2, 3], [4, 5, 200]], np.uint8)
    got = lf.asarray(np.array([[1, 3, 3], [4, 5, 0]], np.uint8), device=device)
    assert failure(want, got).splitlines() == [
        "2 of 6 elements differ (atol=0.0, rtol=0.0)",
        "  first mismatch at (0, 1): want 2, got 3",
        "  largest error 200 at (1, 2): want 200, got 0",
        "  largest relative error 1, rmse 81.7",
    ]


def test_numbers_lists_and_expressions_are_taken():
    assert "at (): want 1.5, got 6" in failure(1.5, lf.sum(lf.iota(4)))
    assert "at (2,): want 5, got 4" in failure([0, 2, 5], 2 * lf.iota(3))


def test_a_nan_is_pointed_out():
    assert "a NaN or an infinity: 1" in failure([1.0], [np.nan], atol=1e9)


def test_shapes_are_not_broadcast():
    assert failure(np.zeros(3), np.zeros((1, 3))) == "the shapes differ: want (3,), got (1, 3)"


@pytest.mark.parametrize(
    ("want", "got"),
    [
        ([1000, 1e-3, 1e-3], [1000.5, 1.1e-3, 9e-3]),
        ([2**60, 10, 10], [2**60 + 1000, 11, 13]),
        ([1000j, np.nan, 1e-3], [1000.5j, np.nan, 9e-3]),
        ([1e308, np.inf, 1e308], [1.0001e308, np.inf, -1e308]),
    ],
)
def test_the_element_furthest_beyond_its_tolerance_is_named(want, got):
    message = failure(want, got, rtol=1e-3)
    assert "furthest beyond its tolerance at (2,)" in message
    assert "(0,)" not in message


def test_mappings_are_compared_by_name():
    want = {"net": {"w": np.ones(3), "b": np.zeros(2)}}
    got = {"net.w": np.array([1, 1.5, 1]), "net.b": np.zeros(2), "step": 7}
    assert_close(want, got, atol={"*.w": 0.5}, exclude="step")
    message = failure(want, got)
    assert "step  " in message
    assert "net.w at (1,): want 1, got 1.5, error 0.5" in message
    with pytest.raises(TypeError, match="not one of each"):
        assert_close(want, [1])


def test_nans_fail_without_equal_nan():
    x = np.array([1, np.inf, np.nan])
    assert_close(x[:2], x[:2], equal_nan=False)
    assert "1, the first at (2,)" in failure(x, x, equal_nan=False)
    assert_close({"x": x}, {"x": x})
    assert "1 in 'x'" in failure({"x": x}, {"x": x}, equal_nan=False)


def test_msg_comes_first_or_rewrites_the_message():
    assert failure([1], [2], msg="layer 3").startswith("layer 3\n1 of 1 elements differ")
    assert failure([1], [2], msg=str.upper).startswith("1 OF 1 ELEMENTS")
