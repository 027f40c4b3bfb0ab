"""Every statistic and both reports, for every element type."""

import math
from functools import cache

import numpy as np
import pytest

import lanefold as lf
import statistic_references as reference
from operation_references import arity
from support import (
    TYPES,
    edge_values,
    float_info,
    is_float,
    is_pair,
    only_some_on_gpu,
    random_values,
    read_all,
)

SIZE = 131
EVERYTHING = np.ones(SIZE, bool)
SOME = np.random.default_rng(0).random(SIZE) < 0.7


@cache
def sample(name, seed):
    """As an array and exactly. Integers include the ends of their range."""
    rng = np.random.default_rng(seed)
    values = random_values(name, SIZE, rng)
    if not is_float(name):
        values[rng.permutation(SIZE)[:24]] = np.resize(edge_values(name), 24)
    return values, reference.exact(values)


def accepted(names):
    refused = reference.REAL_ONLY if any(map(is_pair, names)) else ()
    return [stat for stat in lf.all_stats if stat not in refused]


def assert_exact_enough(got, exact, result, stat, names, scale=0):
    """Compares a statistic of operands of the types `names` with its exact value."""
    want = [reference.finish(part, result, scale) for part in exact]
    if reference.is_exact(stat, names) or not is_float(result):
        assert [got.real, got.imag] == want, (stat, result, scale)
    else:
        error = max(float(float_info(result).eps), 1e-13)
        assert got == pytest.approx(complex(*want), rel=error, abs=0), (stat, result, scale)


def check(device, names, cases):
    """Evaluates all the cases, each a statistic, a mask and options, in one call."""
    samples = [sample(name, seed) for seed, name in enumerate(names)]
    arrays = [lf.asarray(values, device=device) for values, _ in samples]
    some = lf.asarray(SOME, device=device)
    built = {
        index: getattr(lf, stat)(*arrays[: arity(stat)], mask=some if masked else None, **options)
        for index, (stat, masked, options) in enumerate(cases)
    }
    for index, got in read_all(built).items():
        stat, masked, options = cases[index]
        rest = {key: value for key, value in options.items() if key not in ("dtype", "scale")}
        operands = [exact for _, exact in samples[: arity(stat)]]
        exact = reference.expected(
            stat, operands, SOME if masked else EVERYTHING, names=names[:2], **rest
        )
        result = built[index].dtype.name
        assert result == options.get("dtype", result)
        scale = options.get("scale", 0)
        assert_exact_enough(got, exact, result, stat, names[: arity(stat)], scale)


def check_in_batches(device, names, cases):
    """A GPU gets a few at a time, which bounds the time that one compilation can take."""
    size = len(cases) if device.kind == "cpu" else 8
    for start in range(0, len(cases), size):
        check(device, names, cases[start : start + size])


@pytest.mark.parametrize("name", TYPES)
def test_each_statistic_with_and_without_a_mask(device, name):
    only_some_on_gpu(device, name, ("int16", "uint64", "float32", "complex128"))
    masks = (False, True) if device.kind == "cpu" else (name in ("int16", "complex128"),)
    cases = [(stat, masked, {}) for stat in accepted([name]) for masked in masks]
    cases += [("var", True, {"ddof": 1}), ("stddev", False, {"ddof": 2})]
    if not is_pair(name):
        cases += [("zero_crossings", True, {"mode": mode}) for mode in reference.CROSSINGS]
    check_in_batches(device, [name] * 3, cases)


def test_all_statistics_fit_in_one_call(gpu):
    def every_statistic(device):
        x = [lf.asarray(np.arange(SIZE, dtype=np.int16) - k, device=device) for k in (9, 0, -9)]
        mask = lf.asarray(np.arange(SIZE) % 3 > 0, device=device)
        return lf.read(*(getattr(lf, stat)(*x[: arity(stat)], mask=mask) for stat in lf.all_stats))

    assert every_statistic(gpu) == pytest.approx(every_statistic("cpu"), rel=1e-14)


@pytest.mark.parametrize("name", TYPES)
def test_default_result_types_and_refusals(name):
    x = sample(name, 0)[0]
    for stat in lf.all_stats:
        if stat in accepted([name]):
            result = getattr(lf, stat)(*[x] * arity(stat))
            assert (result.dtype.name, result.shape) == (reference.result_type(stat, name), ()), (
                stat
            )
        else:
            with pytest.raises(TypeError, match=stat):
                getattr(lf, stat)(*[x] * arity(stat))


@pytest.mark.parametrize("name", TYPES)
def test_result_types_and_scale(device, name):
    only_some_on_gpu(device, name, ("int16",))
    choices = [("float64", None), ("int16", None)]
    if not is_float(name):
        choices += [("int16", 7), ("uint8", 1), ("int64", 70), ("int32", -3), ("float32", 15)]
    if device.kind != "cpu":
        choices = choices[2:3]
    pairs = {"float64": "complex128", "float32": "complex64", "uint8": "cint16"}
    cases = []
    for stat in accepted([name]):
        for dtype, scale in choices if stat not in reference.WITHOUT_RESULT_TYPE else ():
            if is_pair(reference.result_type(stat, name)):
                dtype = pairs.get(dtype, f"c{dtype}")
            if reference.is_exact(stat, [name]) or is_float(dtype) or "64" not in name + dtype:
                cases.append((stat, False, {"dtype": dtype} | ({"scale": scale} if scale else {})))
    check_in_batches(device, [name] * 3, cases)


@pytest.mark.parametrize("name", TYPES)
def test_dot_products_of_any_two_types(device, name):
    only_some_on_gpu(device, name, ("cint16",))
    for other in TYPES if device.kind == "cpu" else ("uint64", "float32"):
        check(device, [name, other], [("dot", False, {}), ("vdot", True, {})])


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("int8", [3] * 39),
        ("int8", [3] * 39 + [-2]),
        ("int8", [3] * 39 + [-3]),
        ("uint8", [3] * 40),
        ("uint8", [3] * 41),
        ("int64", [2**62, 2**62, 0]),
        ("float32", [1.5, -0.25, 7] * 20),
        ("complex128", [1 + 2j, 0.5 - 1j] * 9),
    ],
)
def test_a_product_is_exact_for_integers_until_it_saturates(device, name, values):
    array = np.array(values, name)
    result = lf.prod(lf.asarray(array, device=device))
    exact = reference.product(reference.exact(array))
    assert_exact_enough(lf.read(result), exact, result.dtype.name, "prod", [name])


def test_an_integer_pair_is_read_exactly_and_can_be_given_back():
    x = np.array([(2**62 + 1, -(2**61) - 1)], [("re", "i8"), ("im", "i8")])
    total = lf.read(lf.sum(x))
    assert isinstance(total, complex)
    assert (total.real, total.imag) == (2**62 + 1, -(2**61) - 1)
    assert lf.read(lf.full(1, total, lf.cint64)).tolist() == x.tolist()


def test_nan_propagates_and_a_mask_skips_it(device):
    values = np.arange(1000, dtype=np.float32)
    values[[37, 900]] = np.nan
    x = lf.asarray(values, device=device)
    low, total, first, skipped = lf.read(
        lf.min(x), lf.sum(x), lf.argmax(x), lf.argmax(x, mask=~lf.isnan(x))
    )
    assert (math.isnan(low), math.isnan(total), first, skipped) == (True, True, 37, 999)


def test_nothing_to_reduce(device):
    none = lf.empty(0, device=device)
    np.testing.assert_equal(lf.read(lf.sum(none), lf.norm_inf(none), lf.mean(none)), (0, 0, np.nan))
    with pytest.raises(ValueError, match="no elements"):
        lf.read(lf.max(none))
    x = lf.asarray([1.0, 2.0], device=device)
    np.testing.assert_equal(lf.read(lf.max(x, mask=False), lf.argmax(x, mask=False)), (np.nan, -1))


@pytest.mark.parametrize(
    ("stat", "options"),
    [
        ("max", {"dtype": "int32"}),
        ("sum", {"ddof": 1}),
        ("sum", {"scale": 1}),
        ("sum", {"mode": "steps"}),
        ("zero_crossings", {"mode": "sideways"}),
    ],
)
def test_an_option_that_does_not_apply_is_refused(stat, options):
    with pytest.raises(ValueError, match="takes no|mode"):
        getattr(lf, stat)(np.ones(3), **options)


def test_describe_takes_one_pass(device):
    x = lf.asarray([3.0, np.nan, -4.0, np.inf], device=device)
    before = lf.counters()
    report = lf.describe(x)
    assert (lf.counters() - before).passes == 1
    assert (report.count, report.nan_count, report.inf_count) == (4, 1, 1)
    assert (report.min, report.argmin, report.max, report.argmax) == (-4, 2, 3, 0)
    assert (report.sum, report.mean, report.stddev, report.norm_l2) == (-1, -0.5, 3.5, 5)
    assert repr(report).startswith("Description(count=4, nan_count=1, inf_count=1, min=-4.0")


def test_describe_keeps_integers_exact_beyond_64_bits(device):
    report = lf.describe(lf.asarray(np.full(3, 2**64 - 1, np.uint64), device=device))
    assert (report.max, report.sum) == (2**64 - 1, 3 * (2**64 - 1))


def test_compare(device):
    want = lf.asarray(np.uint8([0, 200, 10, 255]), device=device)
    got = lf.asarray(np.uint8([255, 100, 30, 0]), device=device)
    report = lf.compare(want, got, atol=50)
    assert (report.ok, bool(report), report.mismatches) == (False, False, 3)
    assert (report.first_mismatch, report.max_error, report.mean_error) == (0, 255, 157.5)
    assert report.rmse == pytest.approx(math.sqrt(35112.5), rel=1e-15)
    assert lf.compare(want, got, atol=255, stream=lf.Stream(device)).ok is True
