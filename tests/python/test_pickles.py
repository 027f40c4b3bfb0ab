"""Accumulators and reports cross processes, and releases.

The samples in stored/ were written by earlier code, and are never changed. If one no longer opens
or takes blocks, raise the format's version, migrate the old one, and add a sample by running this
file as a program.
"""

import copy
import functools
import pickle
from pathlib import Path

import numpy as np
import pytest

import lanefold as lf
from lanefold import _pickles
from support import fields

STORED = Path(__file__).parent / "stored"
FLOATS = (np.arange(60.0).reshape(20, 3) * 37 % 23 - 9.5) / 4
LABELS = np.arange(20) % 4
ONE_OPERAND = "sum mean var stddev rms any all count_nonzero min max argmin argmax min_abs".split()
ONE_OPERAND += "argmax_abs norm_l1 norm_l2 zero_crossings prod logsumexp".split()


def statistics(rows):
    """Every class of state, and every way of finishing one."""
    x, by = FLOATS[rows], lf.groups(LABELS[rows], 4)
    for data in (x, x.astype(np.float32), (x * 8).astype(np.int64)):
        yield from (getattr(lf, name)(data) for name in ONE_OPERAND)
        yield from (lf.dot(data, data, axis=0), lf.mean_relative_error(data, data[:, ::-1]))
    yield from (lf.prod(x + 1j), lf.sum(x, exact=True), lf.var(x, axis=0, mask=x > 0, ddof=1))
    yield from (lf.mean(x, axis=0, by=by), lf.var(x, weights=x * x), lf.max(x) - 2 * lf.min(x))
    yield from (lf.histogram(x, bins=4, range=(-2, 2))[0], *lf.top_k(x, 3))


def update(kind, seen, rows):
    x = FLOATS[rows]
    match kind:
        case "statistics":
            seen.update(*statistics(rows))
        case "description":
            seen.update_description(x)
        case "comparison":
            seen.update_comparison(x, x.astype(np.int8), atol=0.5)
    return seen


def values(kind, seen):
    return seen.read() if kind == "statistics" else fields(getattr(seen, kind)())


def accumulated(kind, *cuts):
    return functools.reduce(functools.partial(update, kind), cuts, lf.Accumulator())


def reports():
    return [lf.describe(FLOATS), lf.compare(FLOATS, FLOATS.round(), axis=0)]


KINDS = ("statistics", "description", "comparison")
FIRST, REST = slice(12), slice(12, None)


@pytest.mark.parametrize("kind", KINDS)
def test_a_pickled_accumulator_goes_on_with_the_same_bits(kind):
    again = pickle.loads(pickle.dumps(accumulated(kind, FIRST)))
    np.testing.assert_equal(values(kind, again), values(kind, accumulated(kind, FIRST)))
    cuts = [slice(at, at + 2) for at in range(12, 20, 2)]
    for cut in cuts:
        update(kind, again, cut)
    np.testing.assert_equal(values(kind, again), values(kind, accumulated(kind, FIRST, *cuts)))


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_an_accumulator_comes_back_from_any_device(device, protocol):
    x = lf.asarray(np.array([3, 9, 4], np.int32), device=device)
    seen = pickle.loads(pickle.dumps(lf.Accumulator(), protocol))
    for block in (x[:0], x, x * 2):
        seen.update(lf.sum(block), lf.argmax(block))
        seen = pickle.loads(pickle.dumps(seen, protocol))
    assert seen.read() == (48, 4)


def test_a_copy_is_a_snapshot():
    seen = accumulated("description", FIRST)
    before = copy.copy(seen)
    update("description", seen, REST)
    assert (before.description().count, seen.description().count) == (36, 60)


@pytest.mark.parametrize("kind", KINDS)
def test_workers_of_a_dask_cluster_send_their_accumulators(cluster, kind):
    cuts = [slice(at, at + 5) for at in range(0, 20, 5)]
    parts = cluster.map(functools.partial(accumulated, kind), cuts)
    here = lf.Accumulator()
    for cut in cuts:
        here.merge(accumulated(kind, cut))
    there = cluster.submit(merged, parts)
    np.testing.assert_equal(values(kind, there.result()), values(kind, here))


def merged(parts):
    total = lf.Accumulator()
    for part in parts:
        total.merge(part)
    return total


def test_workers_send_reports_and_compute_blocks(cluster):
    for ours, theirs in zip(reports(), cluster.submit(reports).result(), strict=True):
        np.testing.assert_equal(fields(theirs), fields(ours))
    spread = pytest.importorskip("dask.array").from_array(FLOATS, 7) * 2
    np.testing.assert_equal(fields(lf.describe(spread)), fields(lf.describe(FLOATS * 2)))


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Two worker processes, which listen on the loopback interface only."""
    distributed = pytest.importorskip("distributed")
    options = dict(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    folder = tmp_path_factory.mktemp("dask")
    with distributed.Client(processes=True, local_directory=folder, **options) as client:
        yield client


def assert_like(stored, now):
    """A later release may round differently, and may have fields that the sample lacks."""
    pairs = zip(stored, now, strict=True) if isinstance(now, tuple) else ()
    if isinstance(now, dict):
        pairs = [(value, now[name]) for name, value in stored.items() if value is not None]
    assert len(pairs := list(pairs)) >= 12
    for old, new in pairs:
        np.testing.assert_allclose(old, new, rtol=1e-6)


@pytest.mark.parametrize("version", range(1, _pickles.VERSION + 1))
def test_stored_pickles_open_and_go_on(version):
    accumulators, old_reports = pickle.loads((STORED / f"format-{version}.pickle").read_bytes())
    for kind, seen in zip(KINDS, accumulators, strict=True):
        assert_like(values(kind, seen), values(kind, accumulated(kind, FIRST)))
        update(kind, seen, REST)
        assert_like(values(kind, seen), values(kind, accumulated(kind, slice(None))))
    for old, new in zip(old_reports, reports(), strict=True):
        assert_like(fields(old), fields(new))


def test_the_reports_of_the_first_release_open():
    described, compared = pickle.loads((STORED / "reports-0.1.pickle").read_bytes())
    x = np.array([3, -1, 4, 1.5, np.nan])
    assert_like(fields(described), fields(lf.describe(x)))
    assert_like(fields(compared), fields(lf.compare(x[:4], [3, -1, 4.5, 1.5], atol=0.1)))
    assert not compared
    assert pickle.loads(pickle.dumps(compared)).max_error == 0.5


@pytest.mark.parametrize("make", [lambda: accumulated("description", FIRST), lambda: reports()[1]])
def test_damage_and_unknown_versions_are_refused(make):
    value = make()
    new, arguments, (version, checksum, contents) = value.__reduce__()

    def refused(state, why):
        with pytest.raises(pickle.UnpicklingError, match=f"{type(value).__name__} .*{why}"):
            new(*arguments).__setstate__(state)

    refused((version + 1, "anything"), f"format {version + 1}")
    for state in [7, (), (version, checksum), (version, checksum, contents[:-8])]:
        refused(state, "damaged")
    for at in range(0, len(contents), 97):
        flipped = contents[:at] + bytes([contents[at] ^ 4]) + contents[at + 1 :]
        refused((version, checksum, flipped), "damaged")


def test_a_step_that_this_release_lacks_is_named():
    new, arguments, (_, _, contents) = accumulated("description", FIRST).__reduce__()
    later = _pickles.seal(contents.replace(b"fold_max", b"fold_new"))
    with pytest.raises(ValueError, match="uses 'fold_new', which this release"):
        new(*arguments).__setstate__(later)


if __name__ == "__main__":
    with (STORED / f"format-{_pickles.VERSION}.pickle").open("xb") as file:
        pickle.dump(([accumulated(kind, FIRST) for kind in KINDS], reports()), file, protocol=4)
