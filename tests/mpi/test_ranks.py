"""`lanefold.mpi`, under mpirun. Every rank runs every test; the C++ tests have the finer cases."""

import re
from pathlib import Path

import numpy as np
import pytest
from mpi4py import MPI

import lanefold as lf

WORLD = MPI.COMM_WORLD
LAST = WORLD.size - 1
VALUES = np.random.default_rng(8).integers(-50, 50, (900, 4), np.int16)
# Uneven shares, of which rank 3 gets none.
ENDS = np.cumsum([0, *np.resize([5, 11, 2, 0, 7, 1, 3], WORLD.size)])
SHARE = slice(*(len(VALUES) * ENDS[WORLD.rank :][:2] // ENDS[-1]))

several_ranks = pytest.mark.skipif(WORLD.size == 1, reason="one rank agrees with itself")


@pytest.fixture(scope="module")
def x():
    kind = {1: "opencl", 2: "cuda"}.get(WORLD.rank)
    devices = [device for device in lf.devices() if device.kind == kind] if kind else []
    return lf.asarray(VALUES[SHARE], device=devices[0] if devices else "cpu")


def message_everywhere(error, pattern, call):
    with pytest.raises(error, match=pattern) as caught:
        call()
    assert set(WORLD.allgather(str(caught.value))) == {str(caught.value)}


def test_statistics_have_global_indices(x):
    own = lf.Accumulator()
    if x.size:
        own.update(lf.sum(x), lf.argmax(x), lf.argmin(x, axis=0), lf.zero_crossings(x))
    total, largest, least, crossings = lf.mpi.merge(WORLD, own).read()
    flat = VALUES.ravel()
    assert (total, largest) == (flat.sum(), flat.argmax())
    assert least.tolist() == VALUES.argmin(axis=0).tolist()
    assert crossings == np.count_nonzero(flat[1:] * flat[:-1] < 0)


def test_histograms_and_products_merge(x):
    own = lf.Accumulator()
    if x.size:
        whole, _ = lf.histogram(x, 7, (-40, 45))
        columns, _ = lf.histogram(x, [-50, -3, 0, 20], axis=0, mask=x != 5)
        own.update(whole, columns, lf.prod(lf.where(x < 0, -1, 1), axis=0))
    whole, columns, signs = lf.mpi.merge(WORLD, own).read()
    assert whole.tolist() == np.histogram(VALUES, 7, (-40, 45))[0].tolist()
    for got, column in zip(columns, VALUES.T, strict=True):
        assert got.tolist() == np.histogram(column[column != 5], [-50, -3, 0, 20])[0].tolist()
    assert signs.tolist() == np.where(VALUES < 0, -1, 1).prod(axis=0).tolist()


def test_statistics_by_group_merge_with_repeatable_bits(x):
    labels = (
        np.arange(len(VALUES)) // 150 - 1
    )  # the first rows are in no group, and group 5 is empty
    by = lf.groups(lf.asarray(labels[SHARE], device=x.device), 6)

    def merged():
        own = lf.Accumulator()
        own.update(*(stat(x / 7, axis=0, by=by) for stat in (lf.sum, lf.var, lf.argmax)))
        return lf.mpi.merge(WORLD, own).read()

    sums, variances, positions = results = merged()
    groups = VALUES[150:].reshape(5, 150, -1) / 7
    np.testing.assert_allclose(sums[:5], groups.sum(1), 0, 1e-12)
    np.testing.assert_allclose(variances[:5], groups.var(1), 1e-14)
    assert (positions[:5] == groups.argmax(1) + 150 * np.arange(1, 6)[:, None]).all()
    assert (sums[5] == 0).all() and np.isnan(variances[5]).all() and (positions[5] == -1).all()
    bits = [tuple(each.tobytes() for each in given) for given in (results, merged())]
    assert set(WORLD.allgather(bits[0])) == {bits[1]}


def test_logsumexp_and_views_of_statistics_merge(x):
    own = lf.Accumulator()
    own.update(lf.logsumexp(x * 30, axis=0), lf.sum(x, axis=0)[::-1])
    logs, totals = lf.mpi.merge(WORLD, own).read()
    np.testing.assert_allclose(logs, np.logaddexp.reduce(VALUES * 30.0, axis=0), 1e-15)
    assert totals.tolist() == VALUES.sum(axis=0)[::-1].tolist()


def test_a_comparison_finds_the_first_mismatch():
    got = VALUES.copy()
    got[[700, 899], 1] += 3
    own = lf.Accumulator()
    own.update_comparison(VALUES[SHARE], got[SHARE])
    report = lf.mpi.merge(WORLD, own).comparison()
    assert (report.count, report.mismatches, report.first_mismatch) == (3600, 2, 2801)


def test_offsets_continue_a_scan_and_place_a_selection(x):
    earlier = VALUES[: SHARE.start]
    assert lf.mpi.offset(WORLD, x > 9) == ((earlier > 9).sum(), (VALUES > 9).sum())
    assert lf.mpi.offset(WORLD, x.size) == (earlier.size, VALUES.size)
    assert lf.mpi.offset(WORLD, VALUES[SHARE], op=lf.maximum, dtype="float32") == (
        earlier.astype(float).max(initial=-np.inf),
        VALUES.max(),
    )
    before, total = lf.mpi.offset(WORLD, x, axis=0, stream=lf.Stream(x.device))
    assert before.tolist() == [earlier.sum(axis=0).tolist()]
    assert total.tolist() == [VALUES.sum(axis=0).tolist()]


def test_calls_leave_nothing_behind():
    # mpi4py has room for 32 operations of a user's.
    for _ in range(40):
        assert lf.mpi.offset(WORLD, 1) == (WORLD.rank, WORLD.size)


@several_ranks
def test_other_statistics_are_an_error_on_every_rank():
    own = lf.Accumulator()
    own.update((lf.min if WORLD.rank == LAST else lf.max)(VALUES))
    message_everywhere(ValueError, "was max.* is min", lambda: lf.mpi.merge(WORLD, own))


@pytest.mark.parametrize(
    ("pattern", "call"),
    [
        ("not NoneType", lambda odd: lf.mpi.merge(WORLD, None if odd else lf.Accumulator())),
        ("TypeError", lambda odd: lf.mpi.offset(WORLD, object() if odd else 1)),
        ("'sub'", lambda odd: lf.mpi.offset(WORLD, 1, op="sub" if odd else "add")),
        ("axis 2", lambda odd: lf.mpi.offset(WORLD, VALUES, axis=2 if odd else 0)),
    ],
)
def test_a_mistake_on_one_rank_is_an_error_on_every_rank(pattern, call):
    message_everywhere(ValueError, f"rank {LAST}: .*{pattern}", lambda: call(WORLD.rank == LAST))


def test_a_rank_without_memory_gives_every_rank_a_memory_error(monkeypatch):
    if WORLD.rank == LAST:
        monkeypatch.setattr(lf._core, "_offset_over", lambda *_: bytearray(2**62))
    message_everywhere(MemoryError, f"rank {LAST}: ", lambda: lf.mpi.offset(WORLD, 1))


def test_what_is_no_communicator_is_refused():
    with pytest.raises(TypeError, match="not Accumulator"):
        lf.mpi.merge(lf.Accumulator(), WORLD)
    with pytest.raises(ValueError, match="null"):
        lf.mpi.offset(MPI.COMM_NULL, 1)


def test_the_manual_s_example_runs():
    page = (Path(__file__).parents[2] / "docs" / "mpi.md").read_text()
    (example,) = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    assert "assert " in example
    exec(example, {})
