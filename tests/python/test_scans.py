"""Scans, against NumPy's accumulations."""

import numpy as np
import pytest

import lanefold as lf
from support import TYPES, assert_same, from_parts, is_pair, only_some_on_gpu, parts, random_values

LENGTHS = (0, 1, 2, 63, 64, 65, 4095, 4097, 300_001)
UFUNCS = {"add": np.add, "mul": np.multiply, "minimum": np.minimum, "maximum": np.maximum}


@pytest.mark.parametrize("op", UFUNCS)
def test_each_operator_at_each_length(device, op):
    only_some_on_gpu(device, op, ("add", "maximum"))
    rng = np.random.default_rng(1)
    for length in LENGTHS:
        values = random_values("int32", length, rng) | 1  # odd, so that products never reach 0
        x = lf.asarray(values, device=device)
        inclusive, exclusive = lf.read(
            lf.inclusive_scan(x, op=op), lf.exclusive_scan(x, init=7, op=getattr(lf, op))
        )
        assert_same(inclusive, UFUNCS[op].accumulate(values, dtype=np.int64), length)
        assert_same(exclusive, UFUNCS[op].accumulate(np.append(7, values))[:-1], length)


@pytest.mark.parametrize("name", TYPES)
def test_running_sums_have_the_type_of_the_sum(device, name):
    only_some_on_gpu(device, name, ("float32",))
    limit = {"bool": 2, "float8_e4m3fn": 17, "float8_e5m2": 9}.get(
        name, 100
    )  # all are held exactly
    re, im = np.random.default_rng(2).integers(0, limit, (2, 1000))
    values = from_parts(name, re, im) if is_pair(name) else re.astype(lf.DType(name))
    x = lf.asarray(values, device=device)
    got = lf.read(lf.inclusive_scan(x))
    assert got.dtype == lf.sum(x).dtype
    assert parts(got)[0].tolist() == np.cumsum(re).tolist()
    assert parts(got)[1].tolist() == np.cumsum(im * is_pair(name)).tolist()


def test_a_long_float_scan_stays_accurate(device):
    values = np.random.default_rng(3).random(1 << 22, np.float32)
    got = lf.read(lf.inclusive_scan(lf.asarray(values, device=device)))
    np.testing.assert_allclose(got, np.cumsum(values, dtype=np.float64), rtol=1e-6)


def test_a_scan_in_place_wraps_and_gives_its_total_in_the_same_pass(device):
    values = random_values("int32", 100_003, np.random.default_rng(4))
    x, total = lf.copy_to(device, values), lf.empty((), lf.int64, device=device)
    before = lf.counters()
    lf.run(lf.into(x, lf.exclusive_scan(x, dtype=np.int32)), lf.into(total, lf.sum(x)))
    assert (lf.counters() - before).passes == 1
    assert_same(lf.read(x), np.cumsum(values, dtype=np.int32) - values)
    assert total.item() == values.sum()


def test_a_scan_is_an_operand_over_row_major_order():
    grid = np.arange(12.0).reshape(3, 4).T
    assert_same(lf.read(lf.inclusive_scan(lf.mul(grid, 2)) + 1), np.cumsum(grid * 2) + 1)


def test_init_may_be_an_expression_and_promotes_the_result():
    values = np.int8([3, 1, 2])
    first = np.zeros((), np.dtype(np.int32).newbyteorder())
    from_array = lf.inclusive_scan(values, first)
    first[...] = 1000
    assert_same(lf.read(from_array), np.int64([1003, 1004, 1006]))
    assert_same(lf.read(lf.exclusive_scan(values, lf.max(values))), np.int64([3, 6, 7]))
    assert_same(lf.read(lf.exclusive_scan(values, 0.5)), np.float64([0.5, 3.5, 4.5]))
    assert_same(lf.read(lf.exclusive_scan(values, op="mul")), np.int64([1, 3, 3]))


def test_nan_propagates_through_running_extremes():
    values = np.float32([1, 3, np.nan, 5, 0])
    for op in ("minimum", "maximum"):
        assert_same(lf.read(lf.inclusive_scan(values, op=op)), UFUNCS[op].accumulate(values))


@pytest.mark.parametrize("op", ["sub", lf.sub, np.add, max, 1])
def test_another_operator_is_refused(op):
    with pytest.raises(ValueError, match="add, mul, minimum or maximum"):
        lf.inclusive_scan([1, 2], op=op)


def test_bad_operands_are_refused():
    with pytest.raises(TypeError):
        lf.inclusive_scan([1j], op="maximum")
    with pytest.raises(ValueError, match="scalar|rank"):
        lf.exclusive_scan([1, 2], [1, 2])


@pytest.mark.parametrize(("op", "start"), [("minimum", 2**31 - 1), ("maximum", -(2**31))])
def test_running_extremes_work_in_place_in_one_pass(device, op, start):
    values = np.int32([-5, 7, -9, 8])
    x = lf.copy_to(device, values)
    before = lf.counters()
    lf.run(lf.into(x, lf.exclusive_scan(x, op=op)))
    assert (lf.counters() - before).passes == 1
    assert lf.read(x).tolist() == UFUNCS[op].accumulate(np.append(start, values))[:-1].tolist()


def test_a_signed_init_keeps_a_scan_of_unsigned_counts_an_integer():
    offsets = lf.read(lf.exclusive_scan(np.uint32([3, 4]), np.int64(2**60 + 1)))
    assert_same(offsets, np.int64([2**60 + 1, 2**60 + 4]))
