"""Arrays, their views, and what expressions say of themselves."""

import operator

import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import basic_indices

import lanefold as lf
from support import assert_same

GRID = np.arange(60, dtype=np.int32).reshape(3, 4, 5)


@given(basic_indices(GRID.shape, allow_newaxis=True))
def test_brackets_index_as_numpy_does(key):
    assert_same(np.asarray(lf.asarray(GRID)[key]), np.asarray(GRID[key]))


def test_slices_with_bounds_far_outside():
    x = np.arange(5)
    for key in (np.s_[-99:99], np.s_[99::-1], np.s_[: -(2**80) : -2], np.s_[:: 2**80]):
        assert_same(np.asarray(lf.asarray(x)[key]), x[key])


@pytest.mark.parametrize(
    ("key", "error"),
    [
        (3, IndexError),
        (-4, IndexError),
        (2**80, IndexError),
        ((0, 0, 0, 0), IndexError),
        ((..., ...), IndexError),
        (np.s_[::0], ValueError),
        (1.0, TypeError),
        (True, TypeError),
        ([0.5, 1], TypeError),
    ],
)
def test_a_bad_index_is_refused(key, error):
    with pytest.raises(error):
        lf.asarray(GRID)[key]


def test_views(device):
    x = lf.asarray(GRID, device=device)
    views = x.reshape(-1, 10), x.transpose(), x.transpose(1, 0, 2), x[0, 0].broadcast_to((2, 5))
    wanted = GRID.reshape(-1, 10), GRID.T, GRID.transpose(1, 0, 2), np.tile(GRID[0, 0], (2, 1))
    for view, got, want in zip(views, lf.read(*views), wanted, strict=True):
        assert view.address == x.address
        assert_same(got, want)
    assert [view.is_writable for view in views] == [True, True, True, False]
    assert [view.is_contiguous for view in views] == [True, False, False, False]
    assert (len(x), x[2, 3, 4].item(), int(x[0, 0, 2]), float(x[0, 0, 3])) == (3, 59, 2, 3.0)
    with pytest.raises(ValueError, match="without a copy"):
        x.transpose().reshape(60)


def test_new_arrays(device):
    for x in (lf.empty((2, 3), "int16", device=device), lf.Array(device, (2, 3), np.int16)):
        assert (x.shape, x.strides, x.rank, x.ndim, x.size) == (
            (2, 3),
            (3 * x.dtype.itemsize, x.dtype.itemsize),
            2,
            2,
            6,
        )
        assert (x.dtype, x.device) == (lf.int16, device)
        lf.run(lf.into(x, 7))
        assert lf.read(x).tolist() == [[7] * 3] * 2


def test_asarray_copies_only_to_another_device(device):
    x = lf.asarray(GRID, device=device)
    assert (x.address == GRID.ctypes.data) == (device.kind == "cpu")
    assert lf.asarray(x, device=device.name).address == x.address
    assert lf.copy_to(device, x).address != x.address


def test_an_array_of_rank_zero_converts_to_a_number(device):
    x = lf.asarray(np.int16([2, 3]), device=device)
    assert "abcd"[x[0] : x[1]] == "c"
    assert lf.empty(x[1]).shape == (3,)
    assert complex(x[1]) == 3
    assert complex(lf.asarray(np.complex64([1 - 2j]), device=device)[0]) == 1 - 2j
    for other in (x[:1], lf.asarray([1.0])[0], lf.asarray([True])[0]):
        with pytest.raises(TypeError, match="integer array of rank 0"):
            operator.index(other)


def test_reprs():
    x = lf.asarray(np.float32([1, 2]))
    assert repr(x) == "Array([1., 2.], shape=(2,), dtype=float32, device='cpu')"
    assert repr(x > 1) == "Expr(shape=(2,), dtype=bool, device='cpu')"
    assert repr(lf.Param(1.5)) == "Param(shape=(), dtype=float64, device='cpu')"
    assert repr(lf.Device()) == "Device('cpu')"


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: bool(x > 0), TypeError, "no truth value"),
        (lambda x: bool(x), TypeError, "no truth value"),
        (lambda x: np.asarray(x + 1, copy=False), ValueError, "no memory to view"),
        (lambda x: x + "one", TypeError, "unsupported operand"),
        (lambda x: lf.sin("one"), TypeError, "sin takes .* not str"),
        (lambda x: x & x, TypeError, "bitwise_and does not take float64"),
        (lambda x: x + x[1:], ValueError, r"\(3,\).*\(2,\)"),
        (lambda x: lf.asarray(x + 1), TypeError, "eval"),
        (lambda x: lf.cast(x, "float128"), TypeError, "float128"),
        (lambda x: lf.into(np.zeros(3, int), x), TypeError, "without a cast"),
        (lambda x: lf.run(x), TypeError, "into"),
        (lambda x: lf.read(), TypeError, "nothing"),
        (lambda x: x.reshape([1] * 8 + [3]), ValueError, "at most 8 axes"),
        (lambda x: x.item(), ValueError, "not one element"),
        (lambda x: lf.empty(-1), ValueError, "negative"),
        (lambda x: lf.empty(2**56), MemoryError, "no room"),
        (lambda x: lf.Device("abacus"), ValueError, "abacus"),
        (lambda x: lf.Device("cuda:99"), RuntimeError, "cuda:99"),
    ],
)
def test_errors_are_the_fitting_exceptions(call, error, message):
    with pytest.raises(error, match=message):
        call(lf.asarray(np.ones(3)))
