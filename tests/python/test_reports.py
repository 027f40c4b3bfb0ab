"""`describe` and `compare` with a mask, along axes, and of arrays that are read in blocks."""

import math

import numpy as np
import pytest

import lanefold as lf
from lanefold import _blocks
from support import fields

SHAPE = (5, 12, 7)
AXES = [0, -1, (0, 2), (2, 1), (0, 1, 2), ()]


def data(name, seed, shape=SHAPE):
    """Few different values, so that extremes tie."""
    random = np.random.default_rng(seed)
    x = random.integers(0, 9, shape).astype(name)
    if x.dtype.kind == "c":
        x += 1j * random.integers(0, 3, shape)
    if x.dtype.kind in "fc":
        rare = random.random(shape) < 0.03
        x[rare] = random.choice([np.nan, np.inf, -np.inf], rare.sum())
    return x


def operands_of(report, name):
    want = data(name, 1)
    got = np.where(np.random.default_rng(2).random(SHAPE) < 0.1, data(name, 3), want)
    return [want] if report is lf.describe else [want, got]


def some(shape=SHAPE):
    keep = np.random.default_rng(4).random(shape) < 0.7
    keep[1] = False
    return keep


def assert_same(got, want):
    assert got.keys() == want.keys()
    for name, value in want.items():
        assert np.shape(got[name]) == np.shape(value), name
        np.testing.assert_allclose(got[name], value, rtol=1e-12, atol=1e-13, err_msg=name)


def line_by_line(report, arrays, keep, axis):
    """From the flat report of what each line keeps, which other tests compare with references."""
    axes = sorted(np.lib.array_utils.normalize_axis_tuple(axis, len(SHAPE)))
    rest = [length for at, length in enumerate(SHAPE) if at not in axes]
    *lines, kept = (
        np.moveaxis(x, axes, range(-len(axes), 0)).reshape(math.prod(rest), -1)
        for x in (*arrays, np.broadcast_to(keep, SHAPE))
    )
    rows = []
    for at, where in enumerate(kept):
        row = fields(report(*(x[at][where] for x in lines)))
        for name in {"argmin", "argmax", "first_mismatch", "max_error_index"} & row.keys():
            row[name] = np.flatnonzero(where)[row[name]] if row[name] >= 0 else -1
        rows.append(row)
    return {name: np.reshape([row[name] for row in rows], rest) for name in rows[0]}


def check_lines(device, report, name, axis, keep):
    arrays = operands_of(report, name)
    mask = keep if keep is None else lf.asarray(keep, device=device)
    got = report(*(lf.asarray(x, device=device) for x in arrays), mask=mask, axis=axis)
    axes = (0, 1, 2) if axis is None else axis
    assert_same(fields(got), line_by_line(report, arrays, True if keep is None else keep, axes))


@pytest.mark.parametrize("report", [lf.describe, lf.compare])
@pytest.mark.parametrize("name", ["float32", "float64", "int16", "uint64", "complex64", "bool"])
@pytest.mark.parametrize("keep", [None, some(), some((12, 1))], ids=["all", "some", "broadcast"])
def test_each_line_has_the_report_of_what_it_keeps(report, name, keep):
    for axis in [None, *AXES]:
        check_lines("cpu", report, name, axis, keep)


@pytest.mark.parametrize("report", [lf.describe, lf.compare])
@pytest.mark.parametrize("axis", [None, -1])
def test_the_same_on_a_gpu(gpu, report, axis):
    check_lines(gpu, report, "float32", axis, some())


def test_a_comparison_along_axes_is_true_only_if_every_line_is():
    want = np.arange(6.0).reshape(2, 3)
    got = want + np.array([[0, 0, 0], [0, 0.5, 0]])
    report = lf.compare(want, got, axis=1)
    assert (report.ok.tolist(), report.first_mismatch.tolist()) == ([True, False], [-1, 1])
    assert not report
    assert lf.compare(want, got, axis=1, atol=0.5)
    assert lf.compare(want, got, mask=got != 4.5)


def test_a_masked_sum_of_integers_is_exact():
    x = np.full(4, 2**64 - 1, np.uint64)
    assert lf.describe(x, mask=[1, 1, 0, 1]).sum == 3 * (2**64 - 1)


def test_masked_arrays_hide_their_elements():
    want, got = operands_of(lf.compare, "float64")
    a, b = np.ma.array(want, mask=~some()), np.ma.masked_greater(got, 7)
    keep = some() & ~b.mask
    assert_same(fields(lf.describe(a, axis=1)), fields(lf.describe(want, mask=some(), axis=1)))
    assert_same(fields(lf.compare(a, b)), fields(lf.compare(want, got, mask=keep)))


def test_bad_options_are_named():
    with pytest.raises(ValueError, match=r"describe: .*axis 3"):
        lf.describe(np.zeros((2, 2)), axis=3)
    with pytest.raises(ValueError, match=r"compare: a mask of shape \(3,\)"):
        lf.compare(np.zeros(2), np.zeros(2), mask=np.ones(3, bool))


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(_blocks, "BLOCK_BYTES", 200)
    monkeypatch.setattr(_blocks, "MOST_BLOCK_BYTES", 800)
    monkeypatch.setattr(_blocks, "MOST_ACCUMULATED_LINES", 10)


@pytest.fixture(params=["h5py", "h5py in chunks", "dask", "xarray"])
def store(request, tmp_path):
    """Puts an array in storage."""
    if request.param in ("dask", "xarray"):
        dask = pytest.importorskip("dask.array")
        wrap = pytest.importorskip("xarray").DataArray if request.param == "xarray" else lambda x: x
        yield lambda x: wrap(dask.from_array(x, 4))
        return
    with pytest.importorskip("h5py").File(tmp_path / "data.h5", "w") as file:
        yield lambda x: file.create_dataset(
            str(len(file)),
            data=x.astype(x.dtype.newbyteorder(">")),
            chunks=tuple(min(n, 3) for n in x.shape)
            if "in" in request.param and x.size > 1
            else None,
        )


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("axis", [None, *AXES[:4]])
def test_stored_arrays_give_the_reports_of_their_elements(store, axis):
    want, got = operands_of(lf.compare, "float64")
    keep = some((12, 1))
    assert_same(fields(lf.describe(store(want), axis=axis)), fields(lf.describe(want, axis=axis)))
    assert_same(
        fields(lf.compare(want, store(got), mask=store(keep), axis=axis, atol=1)),
        fields(lf.compare(want, got, mask=keep, axis=axis, atol=1)),
    )


@pytest.mark.parametrize("shape", [(), (0, 3), (3, 0)])
def test_stored_arrays_may_be_scalar_or_empty(store, shape):
    x = np.full(shape, 2.5)
    for axis in [None, 0][: len(shape) + 1]:
        assert_same(fields(lf.describe(store(x), axis=axis)), fields(lf.describe(x, axis=axis)))


class Endless:
    """An array of ones that takes no memory, and notes what is read."""

    chunks = None
    dtype = np.dtype(np.float32)

    def __init__(self, shape, chunks=None):
        self.shape, self.chunks, self.reads = shape, chunks, []

    def __getitem__(self, index):
        block = np.broadcast_to(np.float32(1), self.shape)[index]
        self.reads.append((index, block.nbytes))
        return block


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("axis", [None, 0, 1])
@pytest.mark.parametrize(
    ("shape", "chunks"),
    [((3, 900), None), ((900, 3), None), ((40, 40), (4, 8)), ((9, 900), (9, 1))],
)
def test_each_element_is_read_once_in_blocks_of_bounded_size(shape, chunks, axis):
    x = Endless(shape, chunks)
    assert np.sum(lf.describe(x, axis=axis).sum) == math.prod(shape)
    sizes = [size for _, size in x.reads]
    assert sum(sizes) == 4 * math.prod(shape)
    assert max(sizes) <= _blocks.MOST_BLOCK_BYTES
    if chunks == (4, 8):
        starts = [[cut.start for cut in index] for index, _ in x.reads]
        assert not np.any(np.mod(starts, chunks))


def test_a_mistake_is_found_before_any_block_is_read():
    a, b = Endless((4, 4)), Endless((4, 5))
    with pytest.raises(ValueError, match=r"shapes \(4, 4\) and \(4, 5\) differ"):
        lf.compare(a, b)
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        lf.describe(Endless((math.nan,)))
    assert a.reads == b.reads == []
