"""Indices, searches and concatenation, against NumPy."""

import numpy as np
import pytest

import lanefold as lf
from support import NUMPY_TYPES, assert_same, edge_values, is_pair, random_values

INDEX_TYPES = [name for name in NUMPY_TYPES if "int" in name]


def scrambled(rng, shape, name):
    """Random values, with the axes in any order and direction in memory, and with gaps."""
    order = rng.permutation(len(shape))
    steps = rng.choice([1, 1, -1, 2], len(shape))
    whole = [shape[axis] * abs(step) for axis, step in zip(order, steps, strict=True)]
    values = np.asarray(random_values(name, whole, rng))
    return values[(*(slice(None, None, step) for step in steps), ...)].transpose(np.argsort(order))


def random_shape(rng, least_rank=1):
    return tuple(rng.choice([1, 2, 3, 5, 17], rng.integers(least_rank, 4)).tolist())


def random_indices(rng, shape, length):
    name = rng.choice(INDEX_TYPES)
    top = min(length, np.iinfo(name).max)
    return rng.integers(0 if name[0] == "u" else -top, top, shape).astype(name)


def random_operand(rng, shape):
    """The same for lanefold and for NumPy: an array, or one of the kinds of expression."""
    x = scrambled(rng, shape, rng.choice(NUMPY_TYPES))
    whole = scrambled(rng, shape, "int16")
    order = np.argsort(whole, 0, stable=True)
    return [
        (x, x),
        (x, x),
        (lf.where(whole[..., :1] > 0, x, x[:1]), np.where(whole[..., :1] > 0, x, x[:1])),
        (lf.iota(shape) * 2, np.arange(x.size).reshape(shape) * 2),
        (lf.inclusive_scan(whole, axis=0)[::-1], whole.cumsum(0)[::-1]),
        (whole - lf.max(whole, axis=-1, keepdims=True), whole - whole.max(-1, keepdims=True)),
        (lf.broadcast_to(x[:1], shape), np.broadcast_to(x[:1], shape)),
        (lf.concat([x[1:], x[:1]]), np.roll(x, -1, 0)),
        (lf.take_along_axis(x, lf.argsort(whole, 0), 0), np.take_along_axis(x, order, 0)),
        (lf.sort(lf.take(whole, np.arange(shape[0])[::-1], 0)), np.sort(whole[::-1])),
        (lf.argsort(whole, 0), order),
    ][rng.integers(11)]


def check(rng, ours, theirs):
    """As it is, and as the operand of a view, of a statistic and of a scan."""
    theirs = np.asarray(theirs)
    assert_same(np.asarray(lf.eval(ours)), theirs)
    if theirs.ndim == 0:
        return
    axis = int(rng.integers(theirs.ndim))
    turned, found, counted = lf.eval(
        ours.T[::-1],
        lf.count_nonzero(lf.real(ours) > 0, axis=axis),
        lf.inclusive_scan(ours != 0, axis=axis),
    )
    assert_same(np.asarray(turned), theirs.T[::-1])
    assert np.array_equal(found, np.count_nonzero(theirs.real > 0, axis=axis))
    assert np.array_equal(counted, (theirs != 0).cumsum(axis))


def test_take_agrees_with_numpy():
    rng = np.random.default_rng(1)
    for _ in range(400):
        ours, theirs = random_operand(rng, random_shape(rng))
        axis = None if rng.random() < 0.3 else int(rng.integers(-theirs.ndim, theirs.ndim))
        length = theirs.size if axis is None else theirs.shape[axis]
        indices = random_indices(rng, random_shape(rng, 0)[:2], length)
        check(rng, lf.take(ours, indices, axis), np.take(theirs, indices.astype(int), axis))


@pytest.mark.parametrize("name", ["bool", "float16", "int32", "float64", "complex64"])
def test_many_whole_rows_agree_with_numpy(name):
    rng = np.random.default_rng(4)
    for width in (2, 3, 7, 20, 100, 5000):
        for count in (0, 3, 9000 // width + 2):
            table = (
                scrambled(rng, (3, 11, width), name)
                if count % 2
                else random_values(name, (2, 11, width), rng)
            )
            indices = random_indices(rng, count or (), 11)
            check(rng, lf.take(table, indices, 1), table[:, indices.astype(int)])
    with pytest.raises(IndexError, match="index 11"):
        lf.read(lf.take(table, [0, 11], 1))


@pytest.mark.parametrize("name", ["bool", "float64", "complex64"])
def test_a_lookup_in_a_reshape_that_strides_cannot_express(name):
    whole = (np.arange(48).reshape(6, 8) % 5).astype(name)
    picks = np.array([7, 0, 11, 4])
    counts = np.arange(48).reshape(6, 8)
    for view in (lambda x: x.T, lambda x: x[1:, :3], lambda x: x[::-1]):
        for ours, theirs in ((whole, whole), (lf.iota((6, 8)), counts)):
            flat, want = lf.reshape(view(ours), -1), view(theirs).reshape(-1)
            assert lf.read(flat[picks]).tolist() == want[picks].tolist()
            assert lf.read((flat * flat)[picks]).tolist() == (want * want)[picks].tolist()


def test_take_along_axis_agrees_with_numpy():
    rng = np.random.default_rng(2)
    for _ in range(300):
        ours, theirs = random_operand(rng, random_shape(rng))
        axis = int(rng.integers(theirs.ndim))
        shape = [rng.choice([1, length if length > 1 else 4]) for length in theirs.shape]
        shape[axis] = rng.integers(1, 9)
        indices = random_indices(rng, shape, theirs.shape[axis])
        wanted = np.take_along_axis(theirs, indices.astype(int), axis)
        check(rng, lf.take_along_axis(ours, indices, axis), wanted)


def test_concat_agrees_with_numpy():
    rng = np.random.default_rng(3)
    for _ in range(200):
        shape = random_shape(rng)
        axis = int(rng.integers(len(shape)))
        lengths = rng.choice([1, 2, 2, 7, 70], rng.choice([1, 2, 2, 12]))
        parts = [random_operand(rng, (*shape[:axis], n, *shape[axis + 1 :])) for n in lengths]
        # NumPy promotes more than two types at once, which can give a narrower one.
        common = np.result_type(*(theirs for _, theirs in parts))
        ours = [lf.cast(each, common) if len(parts) > 2 else each for each, _ in parts]
        along = None if rng.random() < 0.2 else axis
        check(rng, lf.concat(ours, along), np.concat([theirs for _, theirs in parts], along))


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("name", [name for name in NUMPY_TYPES if not is_pair(name)])
def test_searchsorted_agrees_with_numpy(name, side):
    values = edge_values(name)
    ordered = np.sort(np.tile(values[::2], 3))[::-1].copy()[::-1]
    for sought in (values, np.float32([[0.5, -1, np.nan]]), 0.3):
        found = lf.eval(lf.searchsorted(ordered, sought, side))
        assert_same(np.asarray(found), np.asarray(np.searchsorted(ordered, sought, side)))


ROWS = np.array([[2, 0], [-1, 1]])


@pytest.mark.parametrize(
    "key",
    [
        ROWS,
        [1, 1, 0],
        [],
        np.s_[:, ROWS],
        np.s_[..., ROWS, ::-2],
        np.s_[None, 1:, ROWS],
        np.s_[1, ROWS],
        np.s_[1, :, ROWS],
        np.s_[ROWS, None, 0],
        np.s_[:, 0, ..., ROWS],
    ],
    ids=str,
)
def test_an_array_of_integers_indexes_as_in_numpy(key):
    x = np.arange(120).reshape(3, 4, 5, 2)[..., 0]
    assert_same(lf.read(lf.asarray(x)[key]), x[key])
    assert_same(lf.read(lf.add(x, 1)[key]), x[key] + 1)


def test_an_index_is_any_integer_expression(device):
    x = lf.asarray([10, 20, 30], device=device)
    assert lf.read(x[x // 10 % 3]).tolist() == [20, 30, 10]
    assert lf.read(x[lf.argmax(x)]) == 30
    with pytest.raises(IndexError, match="index -4 is outside an axis of length 3"):
        lf.read(x[lf.asarray([0, -4], device=device)])
    x //= 4
    assert lf.read(x).tolist() == [2, 5, 7]


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda x: x.__setitem__([99], 1), IndexError, "99"),
        (lambda x: lf.read(lf.take(x, 4)), IndexError, "index 4"),
        (lambda x: lf.concat(x), TypeError, "a list or a tuple"),
        (lambda x: lf.concat([]), ValueError, "at least one"),
        (lambda x: lf.searchsorted(x[0], 1, "up"), ValueError, "left or right"),
    ],
)
def test_a_wrong_call_is_explained(call, error, words):
    with pytest.raises(error, match=words):
        call(lf.asarray([[1, 2], [3, 4]]))
