"""Selections, against NumPy's boolean indexing."""

import numpy as np
import pytest

import lanefold as lf
from support import TYPES, assert_same, edge_values


@pytest.mark.parametrize("bar", [-1.0, 0.3, 2.0], ids=["all", "some", "none"])
def test_elements_and_indices_at_each_length(device, bar):
    rng = np.random.default_rng(1)
    for length in (0, 1, 2, 63, 64, 65, 4095, 4097, 300_001):
        values = rng.random(length, np.float32)
        x = lf.asarray(values, device=device)
        keep = x > bar
        kept, indices = lf.read(lf.copy_if(x, keep), lf.nonzero(keep))
        assert_same(kept, values[values > bar], length)
        assert_same(indices, np.flatnonzero(values > bar), length)


@pytest.mark.parametrize("name", TYPES)
def test_each_type_is_selected(name):
    values = edge_values(name)
    mask = np.arange(len(values)) % 3  # any number but zero keeps
    assert_same(lf.read(lf.copy_if(values, mask)), values[mask != 0])


def test_eval_gives_rows_on_the_device_beside_other_results(device):
    grid, mask = np.arange(15).reshape(5, 3), np.array([True, False, False, True, True])
    x = lf.asarray(grid, device=device)
    selection = lf.copy_if(x, lf.asarray(mask, device=device))
    assert (selection.dtype, selection.device, selection.largest_shape) == (
        lf.int64,
        device,
        (5, 3),
    )
    rows, total = lf.eval(selection, lf.sum(x))
    assert (rows.device, rows.shape, total.item()) == (device, (3, 3), 105)
    assert_same(lf.read(rows), grid[mask])


def test_a_mask_of_several_axes_is_broadcast_and_flattens():
    grid = np.arange(12).reshape(3, 4).T
    assert_same(lf.read(lf.copy_if(grid, [[1, 0, 1]])), grid[:, ::2].ravel())
    assert_same(lf.read(lf.flatnonzero(grid % 5)), np.flatnonzero(grid % 5))


@pytest.mark.parametrize("capacity", [0, 10, 333, 900])
def test_into_writes_what_fits_and_counts_everything_without_waiting(device, capacity):
    values = np.arange(1000, dtype=np.int32)
    x, out = lf.copy_to(device, values), lf.copy_to(device, np.full(1000, -1, np.int32))
    count = lf.empty((), lf.int64, device=device)
    plan = lf.compile(lf.into(out[:capacity], count, lf.copy_if(x, x >= 667)))
    plan.run()
    before = lf.counters()
    plan.run()
    assert (lf.counters() - before).waits == 0
    written = values[667:][:capacity].tolist()
    assert count.item() == 333
    assert lf.read(out).tolist() == written + [-1] * (1000 - len(written))


def test_arrays_that_share_a_mask_are_compacted_in_place_in_one_pass(device):
    energies, ids = np.random.default_rng(2).normal(size=100_003), np.arange(100_003)
    energy, id_ = lf.copy_to(device, energies), lf.copy_to(device, ids)
    count = lf.empty((), lf.int32, device=device)
    alive = energy > 0
    before = lf.counters()
    lf.run(lf.into(energy, count, lf.copy_if(energy, alive)), lf.into(id_, lf.copy_if(id_, alive)))
    assert (lf.counters() - before).passes == 1
    assert_same(lf.read(energy[:count]), energies[energies > 0])
    assert_same(lf.read(id_[:count]), ids[energies > 0])


def test_a_selection_reads_copied_arrays_at_evaluation():
    values, mask = (np.zeros(3, np.dtype(np.int32).newbyteorder()) for _ in range(2))
    selection = lf.copy_if(values, mask)
    out, count = np.zeros(3, np.int32), np.zeros((), np.int64)
    assignment = lf.into(out, count, selection)
    values[:], mask[:] = [4, 5, 6], [1, 0, 1]
    assert lf.read(selection).tolist() == [4, 6]
    values[0], mask[1] = 7, 1
    lf.run(assignment)
    assert (out.tolist(), count) == ([7, 5, 6], 3)


def test_a_selection_describes_itself():
    selection = lf.nonzero([0, 1])
    assert repr(selection) == "Selection(largest_shape=(2,), dtype=int64, device='cpu')"
    assert "pass" in lf.explain(selection)
    assert "pass" in lf.explain(lf.into(np.empty(2, np.int64), selection))


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lf.sum, TypeError),
        (lf.asarray, TypeError),
        (np.asarray, TypeError),
        (bool, TypeError),
        (lambda kept: lf.iota(2) + kept, TypeError),
        (lambda kept: lf.copy_to("cpu", kept), TypeError),
        (lambda kept: lf.into(np.empty(2, int), kept), TypeError),
        (lambda kept: lf.into(np.empty(2), np.empty((), int), lf.iota(2)), TypeError),
        (lambda kept: lf.into(np.empty(2), np.empty(()), kept), TypeError),
        (lambda kept: lf.into(np.empty(2), np.empty(2, int), kept), ValueError),
        (lambda kept: lf.into(np.empty(2), 0, kept), ValueError),
        (lambda kept: lf.into(np.empty((2, 2)), kept), ValueError),
        (lambda kept: lf.copy_if([1, 2], [1, 0, 1]), ValueError),
    ],
)
def test_misuse_is_refused(call, error):
    kept = lf.copy_if([1.0, 2.0], [True, False])
    with pytest.raises(error):
        call(kept)


def test_rows_and_elements_picked_by_one_mask_share_a_count():
    mask, count = np.array([1, 0, 2, 1]), np.zeros((), np.int64)
    arrays = [np.arange(12.0).reshape(4, 3), np.arange(12).reshape(4, 3), np.arange(4)]
    want = [array[mask != 0] for array in arrays]
    lf.run(*(lf.into(array, count, lf.copy_if(array, mask)) for array in arrays))
    assert count == 3
    for array, kept in zip(arrays, want, strict=True):
        assert_same(array[:3], kept)


def test_counts_that_differ_cannot_be_shared():
    mask, count = np.ones((2, 1), bool), np.zeros((), np.int64)
    both = [lf.copy_if(np.ones((2, width)), mask) for width in (1, 3)]
    with pytest.raises(ValueError, match="share an element"):
        lf.run(*(lf.into(np.zeros(6), count, selection) for selection in both))


def test_a_count_too_narrow_to_tell_of_overflow_is_refused():
    selection, count = lf.nonzero(np.ones(1000, bool)), np.zeros((), np.uint8)
    with pytest.raises(TypeError, match="uint8 cannot tell whether 300"):
        lf.into(np.zeros(300, np.int64), count, selection)
    lf.run(lf.into(np.zeros(200, np.int64), count, selection))
    assert count == 255


def test_rows_with_no_elements_are_counted(device):
    mask = lf.asarray(np.array([1, 0, 1, 1, 0], bool), device=device)
    assert lf.read(lf.copy_if(lf.empty((5, 0), device=device), mask)).shape == (3, 0)


def test_one_selection_goes_to_many_targets(device):
    x = lf.asarray(np.array([1.0, -2.0, 3.0]), device=device)
    selection, targets = (
        lf.copy_if(x, x > 0),
        [lf.empty(3, lf.float64, device=device) for _ in range(20)],
    )
    before = lf.counters()
    lf.run(*(lf.into(target, selection) for target in targets))
    assert (lf.counters() - before).passes == 2
    assert [lf.read(target[:2]).tolist() for target in targets] == [[1, 3]] * 20
