"""Statistics by group, against exact arithmetic and against NumPy on each group's elements."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lanefold as lf
from many_results import WILD, bits_with_threads, check_statistics, check_wild, wild_data
from support import TYPES, assert_same, only_some_on_gpu
from test_statistics import SIZE, SOME, sample


def labels_of(kind, shape, count, rng):
    """Some are -1."""
    share = rng.random(shape) ** (8 if kind == "skewed" else 1)
    labels = np.where(rng.random(shape) < 0.05, -1, (share * count).astype(np.int32))
    return np.sort(labels, axis=None).reshape(shape) if kind == "sorted" else labels


def by_numpy(values, labels, count):
    """Of the first axis, for values whose sums are exact."""
    positions = np.flatnonzero(labels >= 0)
    kept, own = values[positions].astype(np.float64), labels[positions]
    spread = (slice(None), *[None] * (values.ndim - 1))

    def reduced(ufunc, terms, start):
        results = np.full((count, *values.shape[1:]), start)
        ufunc.at(results, own, terms)
        return results

    sizes = np.bincount(own, minlength=count)[spread]
    total, largest = reduced(np.add, kept, 0.0), reduced(np.maximum, kept, -np.inf)
    first = reduced(np.minimum, np.where(kept == largest[own], positions[spread], 2**62), 2**62)
    with np.errstate(invalid="ignore"):
        return {
            "sum": total,
            "mean": total / sizes,
            "var": (sizes * reduced(np.add, kept * kept, 0.0) - total**2) / sizes**2,
            "max": np.where(sizes > 0, largest, np.nan),
            "argmax": np.where(sizes > 0, first, -1),
        }


def check_axes(device, values, axes, labels, count):
    first = np.moveaxis(values, axes, range(len(axes)))
    want = by_numpy(first.reshape(-1, *first.shape[len(axes) :]), labels.ravel(), count)
    x, by = lf.asarray(values, device=device), lf.groups(lf.asarray(labels, device=device), count)
    got = lf.read(*(getattr(lf, stat)(x, axis=axes, by=by) for stat in want))
    for stat, result in zip(want, got, strict=True):
        wanted = np.moveaxis(want[stat], 0, axes[0])
        assert result.shape == wanted.shape
        error = max(np.finfo(values.dtype).eps, 1e-13) if stat in ("mean", "var") else 0
        np.testing.assert_allclose(result, wanted, error, err_msg=f"{stat, values.shape, count}")


@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("name", TYPES)
def test_every_statistic(device, name, masked):
    only_some_on_gpu(device, name, ["int16"] if masked else ["float64"])
    labels = np.random.default_rng(1).choice([-1, 0, 1, 3], SIZE)
    members = [(np.flatnonzero(labels == group), 0) for group in range(4)]
    by = lf.groups(lf.asarray(labels, device=device), 4)
    samples = [sample(name, seed) for seed in range(3)]
    check_statistics(device, name, samples, SOME if masked else None, members, by=by)


@pytest.mark.parametrize("kind", ["random", "sorted", "skewed"])
def test_few_and_many_groups(device, kind):
    rng = np.random.default_rng(2)
    sizes = [(1, 1), (63, 200), (70_001, 12), (300_007, 2), (150_000, 1000), (100_000, 70_000)]
    for length, count in sizes if device.kind == "cpu" else sizes[2:3]:
        values = rng.integers(-40, 40, length).astype(np.float32)
        check_axes(device, values, (0,), labels_of(kind, length, count, rng), count)


def test_chunks_with_large_tables_merge():
    rng = np.random.default_rng(3)
    values = rng.integers(-40, 40, 1_000_003) / 4
    check_axes("cpu", values, (0,), labels_of("skewed", len(values), 15_000, rng), 15_000)


LAYOUTS = [((700, 5, 9), (0,)), ((4, 9000), (1,)), ((9000, 3), (0,)), ((300, 20), (1,))]
LAYOUTS += [((40, 2100), (0,)), ((3, 50, 30), (1,)), ((20, 4, 30), (0, 2)), ((6, 7), (0, 1))]
LAYOUTS += [((2, 70_000), (1,))]


@pytest.mark.parametrize(("shape", "axes"), LAYOUTS, ids=str)
def test_groups_take_the_place_of_the_first_axis(device, shape, axes):
    only_some_on_gpu(device, shape, [(700, 5, 9)])
    rng = np.random.default_rng(4)
    values = rng.integers(-40, 40, shape) / 4
    reversed_columns = np.asfortranarray(values[::-1])[::-1]
    layouts = (values, reversed_columns) if device.kind == "cpu" else (values,)
    for x, (kind, count) in itertools.product(layouts, (("skewed", 2), ("sorted", 12))):
        labels = labels_of(kind, [shape[axis] for axis in axes], count, rng)
        check_axes(device, x, axes, labels, count)


def test_labels_are_any_integer_expression():
    values = np.arange(60.0)
    want = values.reshape(3, 20).sum(1)
    for name in ("int8", "uint8", "int16", "uint32", "int64", "uint64"):
        labels = lf.cast(lf.iota(60) // 20, name)
        assert_same(lf.read(lf.sum(values, by=lf.groups(labels, 3))), want, name)
    rows = lf.groups(np.array([[2], [1], [0]]), 3)
    assert_same(lf.read(lf.sum(values.reshape(3, 20), by=rows)), want[::-1])


def test_statistics_with_the_same_groups_share_a_pass():
    x, by = np.ones(100), lf.groups(np.arange(100) % 7, 7)
    plan = lf.explain(lf.mean(x, by=by), lf.var(x, by=by), lf.argmax(x, by=by))
    assert plan.count("by 7 groups") == 1


def test_an_empty_group_takes_no_element_of_a_neighbour(device):
    x = lf.asarray([-4.0, -6, -9], device=device)
    by = lf.groups(lf.asarray([0, 0, 2], device=device), 3)
    sums, positions = lf.read(lf.sum(x, by=by), lf.argmax(x, by=by))
    assert (sums.tolist(), positions.tolist()) == ([-10, 0, -9], [0, -1, 2])


def test_a_large_group_spoils_no_digit_of_another(device):
    x = lf.asarray([1e17, 1, 2], device=device)
    by = lf.groups(lf.asarray([0, 1, 1], device=device), 2)
    assert lf.read(lf.sum(x, by=by)).tolist() == [1e17, 3]


def test_no_elements_leave_every_group_empty():
    by = lf.groups(np.empty(0, int), 2)
    got = lf.read(lf.sum(np.empty(0), by=by), lf.argmax(np.empty((0, 3)), axis=0, by=by))
    assert [each.tolist() for each in got] == [[0, 0], [[-1] * 3] * 2]


@pytest.mark.parametrize("columns", [1, 30])
def test_long_groups_neither_drift_nor_cancel(columns):
    length = 2**21 // columns // 4 * 4
    x = lf.broadcast_to(lf.reshape(lf.iota(length) % 4 // 2, (length, 1)), (length, columns))
    by = lf.groups(lf.iota(length) % 2, 2)
    tenths, spread = lf.read(lf.mean(x * 0 + 0.1, axis=0, by=by), lf.var(x + 1e15, axis=0, by=by))
    np.testing.assert_allclose(tenths, 0.1, 1e-14)
    np.testing.assert_allclose(spread, 0.25, 1e-14)


@pytest.mark.parametrize("name", ["float32", "float64"])
def test_rare_values_stay_in_their_own_group(device, name):
    @settings(max_examples=60 if device.kind == "cpu" else 20)
    @given(wild_data(name, 900), st.integers(2, 9), st.sampled_from(["random", "sorted"]))
    def check(values, count, kind):
        labels = labels_of(kind, len(values), count, np.random.default_rng(count))
        x = lf.asarray(values, device=device)
        by = lf.groups(lf.asarray(labels, device=device), count)
        results = lf.read(*(getattr(lf, stat)(x, by=by) for stat in WILD))
        for group in np.unique(labels[labels >= 0]):
            positions = np.flatnonzero(labels == group)
            check_wild([each[group] for each in results], values[positions], positions)

    only_some_on_gpu(device, name, ["float32"])
    check()


def test_bits_do_not_depend_on_the_threads():
    script = """if True:
        import hashlib, numpy as np, lanefold as lf
        rng = np.random.default_rng(5)
        x = rng.normal(size=600_000) * 10.0 ** rng.integers(-6, 6, 600_000)
        for columns, count in ((1, 3), (1, 100_000), (2, 40_000), (100, 2)):
            labels = (rng.random(len(x) // columns) ** 8 * count).astype(int)
            labels[1000:5000] = count - 1
            rows, by = x.reshape(-1, columns), lf.groups(labels, count)
            for result in lf.read(lf.sum(rows, axis=0, by=by), lf.var(rows, axis=0, by=by)):
                print(hashlib.sha256(result).hexdigest())"""
    assert len(set(bits_with_threads(script))) == 1


@pytest.mark.parametrize("shape", [(900,), (900, 30)], ids=["flat", "columns"])
def test_an_accumulator_adds_up_the_blocks(device, shape):
    only_some_on_gpu(device, shape, [(900,)])
    rng = np.random.default_rng(6)
    values = rng.integers(-40, 40, shape) / 4
    labels = labels_of("sorted", len(values), 5, rng)
    want = by_numpy(values, labels, 6)

    def accumulated():
        parts = lf.Accumulator(), lf.Accumulator()
        for start, end in itertools.pairwise((0, 0, 1, 300, 600, 900)):
            x = lf.asarray(values[start:end], device=device)
            by = lf.groups(lf.asarray(labels[start:end], device=device), 6)
            parts[start >= 600].update(*(getattr(lf, stat)(x, axis=0, by=by) for stat in want))
        parts[0].merge(parts[1])
        return parts[0].read()

    for stat, got, again in zip(want, accumulated(), accumulated(), strict=True):
        np.testing.assert_allclose(got, want[stat], 1e-13, err_msg=stat)
        assert got.tobytes() == again.tobytes()


@pytest.mark.parametrize("label", [3, -2, 2**40])
@pytest.mark.parametrize("columns", [1, 30])
def test_a_label_out_of_range_is_an_error(device, label, columns):
    only_some_on_gpu(device, columns, [1])
    labels = np.zeros(5000, np.int64)
    labels[4321] = label
    x = lf.asarray(np.ones((5000, columns)), device=device)
    with pytest.raises(IndexError, match=f"label {label} is not -1, and is not one of 3 groups"):
        lf.read(lf.sum(x, axis=0, by=lf.groups(lf.asarray(labels, device=device), 3)))


X = np.ones((4, 6))
LABELS = np.zeros(4, int)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: lf.sum(X, axis=0, by=LABELS), ValueError, r"groups\(labels, count\)"),
        (lambda: lf.sum(X, axis=0, by=lf.groups(X[:, 0], 2)), TypeError, "integers, not float64"),
        (lambda: lf.sum(X, axis=1, by=lf.groups(LABELS, 2)), ValueError, r"\(4,\)"),
        (lambda: lf.sum(X, axis=0, by=lf.groups(LABELS, 0)), ValueError, "groups, not 0"),
        (lambda: lf.sum(X, axis=0, by=lf.groups(LABELS, 2**25)), ValueError, "limit of 67108864"),
        (lambda: lf.sum(X[0], by=lf.groups(0, 2), keepdims=True), ValueError, "no keepdims"),
        (lambda: lf.sum(X[0], by=lf.groups(0, 2), window=2), ValueError, "together with a window"),
        (lambda: lf.zero_crossings(X[0], by=lf.groups(0, 2)), ValueError, "takes no by"),
    ],
)
def test_a_wrong_call_is_explained(call, error, words):
    with pytest.raises(error, match=words):
        call()
