"""Statistics and reports of data in blocks, against those of all the data."""

import itertools
import math
import threading
from fractions import Fraction
from functools import partial

import numpy as np
import pytest

import lanefold as lf
import statistic_references as reference
from operation_references import arity
from support import TYPES, fields, only_some_on_gpu
from test_statistics import EVERYTHING, SIZE, SOME, accepted, assert_exact_enough, sample

CUTS = (0, 0, 1, 40, 40, 41, 107, SIZE, SIZE)


def blocks(cuts):
    return [slice(*ends) for ends in itertools.pairwise(cuts)]


def accumulated(questions, cuts, update=lf.Accumulator.update):
    """The later blocks go to another accumulator, which is then merged."""
    first, second = lf.Accumulator(), lf.Accumulator()
    for index, block in enumerate(blocks(cuts)):
        update(first if index < len(cuts) // 2 else second, *questions(block))
    first.merge(second)
    return first


@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("name", TYPES)
def test_every_statistic(device, name, masked):
    only_some_on_gpu(device, name, ["int16"] if masked else ["float64"])
    samples = [sample(name, seed) for seed in range(3)]
    arrays = [lf.asarray(values, device=device) for values, _ in samples]
    some = lf.asarray(SOME, device=device)
    stats = accepted([name])

    def questions(block):
        operands = [array[block] for array in arrays]
        mask = some[block] if masked else None
        return [getattr(lf, stat)(*operands[: arity(stat)], mask=mask) for stat in stats]

    seen = accumulated(questions, CUTS if device.kind == "cpu" else (0, 40, SIZE))
    for stat, result, got in zip(stats, seen.results(), seen.read(), strict=True):
        operands = [exact for _, exact in samples[: arity(stat)]]
        exact = reference.expected(stat, operands, SOME if masked else EVERYTHING, names=[name])
        assert_exact_enough(got, exact, result.dtype.name, stat, [name] * arity(stat))


@pytest.mark.parametrize("mode", reference.CROSSINGS)
def test_crossings_count_across_every_seam(device, mode):
    rng = np.random.default_rng(1)
    values, keep = rng.integers(-1, 2, (60, 3), np.int8), rng.random((60, 3)) < 0.8
    x, mask = lf.asarray(values, device=device), lf.asarray(keep, device=device)
    seen = accumulated(
        lambda block: [lf.zero_crossings(x[block], mask=mask[block], mode=mode, axis=0)],
        range(0, 61, 2),
    )
    for got, line, kept in zip(seen.read(), values.T, keep.T, strict=True):
        want = reference.expected("zero_crossings", [reference.exact(line)], kept, mode=mode)
        assert got == want[0]


@pytest.mark.parametrize("width", [2, 70])
def test_blocks_extend_each_line(device, width):
    values = np.random.default_rng(2).normal(5, 1, (90, width))
    x = lf.asarray(values, device=device)
    seen = accumulated(
        lambda block: [stat(x[block], axis=0) for stat in (lf.var, lf.argmin, lf.norm_l2)],
        (0, 1, 1, 50, 90),
    )
    variance, position, norm = seen.read()
    np.testing.assert_allclose(variance, values.var(axis=0), rtol=1e-13)
    np.testing.assert_array_equal(position, values.argmin(axis=0))
    np.testing.assert_allclose(norm, np.linalg.norm(values, axis=0), rtol=1e-14)


def test_lines_of_integers_may_be_of_any_length(device):
    x = lf.asarray(np.int32([[2**31 - 1], [-(2**31)]]), device=device)
    seen = lf.Accumulator()
    for length in (5, 2**22):
        block = x.broadcast_to((2, length))
        seen.update(lf.sum(block, axis=1), lf.mean(block, axis=1))
    total, mean = seen.read()
    assert total.tolist() == [(2**31 - 1) * (2**22 + 5), -(2**31) * (2**22 + 5)]
    assert mean.tolist() == [2**31 - 1, -(2**31)]


def test_a_variance_far_from_zero_does_not_cancel(device):
    values = 1e9 + np.random.default_rng(3).normal(0, 1e-3, 600)
    x = lf.asarray(values, device=device)
    exact = [Fraction(value) for value in values]
    mean = sum(exact) / len(exact)
    want = float(sum((value - mean) ** 2 for value in exact) / len(exact))
    seen = accumulated(lambda block: [lf.var(x[block])], range(0, 601, 3))
    assert seen.read() == pytest.approx(want, rel=1e-13, abs=0)


@pytest.mark.parametrize(
    ("values", "total", "norm", "position"),
    [
        ([1e16, 1, 1, -1e16], 2, math.sqrt(2) * 1e16, 0),
        ([3e-300, 3e300, 0, 4e300], 7e300, 5e300, 3),
        ([0, 3e-300, 0, 4e-300], 7e-300, 5e-300, 3),
        ([1, np.inf, np.inf, 1], np.inf, np.inf, 1),
        ([1, np.nan, 2, np.nan], np.nan, np.nan, 1),
    ],
)
def test_extreme_values_in_blocks_of_one(device, values, total, norm, position):
    x = lf.asarray(np.float64(values), device=device)
    seen = accumulated(
        lambda block: [stat(x[block]) for stat in (lf.sum, lf.norm_l2, lf.argmax)], range(5)
    )
    np.testing.assert_allclose(seen.read(), (total, norm, position), rtol=1e-15)


def test_arithmetic_on_statistics(device):
    x = lf.asarray(np.int16([3, -9, 4, 8]), device=device)
    seen = accumulated(
        lambda block: [(lf.max(x[block]) - lf.min(x[block])) / 2 + lf.mean(x[block])], range(5)
    )
    assert seen.read() == 10


def test_nothing_but_empty_blocks(device):
    none = lf.empty(0, device=device)
    seen = accumulated(lambda _: [lf.sum(none), lf.mean(none), lf.max(none)], range(5))
    total, mean, largest = seen.results()
    np.testing.assert_equal(lf.read(total, mean), (0, np.nan))
    with pytest.raises(ValueError, match="max: the accumulator has no elements"):
        lf.read(largest)


@pytest.mark.parametrize("name", TYPES)
def test_reports(device, name):
    only_some_on_gpu(device, name, ["float32"])
    want, got = (sample(name, seed)[0].copy() for seed in range(2))
    got[:50] = want[:50]
    if name.startswith(("float", "complex")):
        want[[0, 40]] = got[[0, 40]] = np.nan, np.inf
    a, b = (lf.asarray(values, device=device) for values in (want, got))
    described = accumulated(lambda block: [a[block]], CUTS, lf.Accumulator.update_description)
    compared = accumulated(
        lambda block: [a[block], b[block]],
        CUTS,
        partial(lf.Accumulator.update_comparison, atol=0.5),
    )
    for ours, whole in [
        (described.description(), lf.describe(a)),
        (compared.comparison(), lf.compare(a, b, atol=0.5)),
    ]:
        for key, value in fields(whole).items():
            expected = value if isinstance(value, int) else pytest.approx(value, rel=1e-13)
            assert fields(ours)[key] == expected, key


def test_a_report_of_another_type_is_refused():
    seen = lf.Accumulator()
    seen.update_description(np.ones(2, np.int8))
    with pytest.raises(ValueError, match="element types"):
        seen.update_description(np.ones(2))


def test_threads_lose_no_update():
    seen = lf.Accumulator()
    block = np.ones(1000, np.int32)

    def work():
        for _ in range(200):
            seen.update(lf.sum(block))

    threads = [threading.Thread(target=work) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert seen.read() == 800_000


def test_other_axes_and_other_tolerances_are_refused():
    square = np.ones((2, 2))
    sums, errors = lf.Accumulator(), lf.Accumulator()
    sums.update(lf.sum(square, axis=0))
    with pytest.raises(ValueError, match="axes"):
        sums.update(lf.sum(square, axis=1))
    errors.update_comparison(square, square, atol=0.5)
    with pytest.raises(ValueError, match="atol and rtol were 0.5 and 0"):
        errors.update_comparison(square, square, atol=5)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_variance_does_not_drift_over_many_updates(dtype):
    variance = lf.var(np.array([0.1, 0.7, 0.2], dtype), dtype="float64")
    seen = lf.Accumulator()
    for _ in range(10_000):
        seen.update(variance)
    assert seen.read() == pytest.approx(lf.read(variance), rel=1e-15, abs=0)
