"""Every element-wise operation and conversion, for every element type."""

import math
import operator
from fractions import Fraction

import numpy as np
import pytest

import lanefold as lf
from operation_references import arity, expected, tolerance, truth
from support import (
    NUMPY_TYPES,
    TYPES,
    assert_same,
    edge_values,
    float_info,
    from_parts,
    is_float,
    is_pair,
    limits,
    numpy_type,
    only_some_on_gpu,
    part_of,
    parts,
    read_all,
)

# NumPy leaves it to the processor which of two zeros these give.
EITHER_ZERO = ("clip", "fmax", "fmin", "maximum", "minimum", "sign")


@pytest.mark.parametrize("name", TYPES)
def test_each_operation_agrees_with_its_reference_or_refuses_the_type(device, name):
    only_some_on_gpu(device, name, ("int8", "bfloat16", "float64", "complex64", "cint16"))
    values = edge_values(name)
    a, b = (grid.ravel() for grid in np.meshgrid(values, values))
    host = [a, b, np.random.default_rng(1).permutation(a)]
    arrays = [lf.asarray(x, device=device) for x in host]

    wanted, built = {}, {}
    for op in lf.all_ops:
        try:
            wanted[op] = expected(op, name, host[: arity(op)])
        except TypeError:
            with pytest.raises(TypeError, match=f"{op} does not take {name}"):
                getattr(lf, op)(*arrays[: arity(op)])
        else:
            if wanted[op] is not None:
                built[op] = getattr(lf, op)(*arrays[: arity(op)])

    for op, got in read_all(built).items():
        want = wanted[op]
        bounds = tolerance(op, name, want.dtype.name)
        if bounds is None:
            assert_same(got, want, op, zero_signs=op not in EITHER_ZERO)
            continue
        assert got.dtype == want.dtype, op
        for ours, theirs in zip(parts(got), parts(want), strict=True):
            ours, theirs = ours.astype(np.float64), theirs.astype(np.float64)
            if op == "hypot":
                # Its bound in ULP counts infinity as the value after the largest finite one.
                largest = float(float_info(want.dtype.name).max)
                ours = np.where(np.isinf(ours) & (theirs == largest), largest, ours)
            np.testing.assert_allclose(ours, theirs, *bounds, err_msg=op)


def test_the_sign_of_a_complex_number_neither_overflows_nor_underflows(device):
    x = lf.asarray(np.complex64([3e38 + 3e38j, 1e-45 + 1e-45j]), device=device)
    np.testing.assert_allclose(lf.read(lf.sign(x)), [(1 + 1j) / math.sqrt(2)] * 2, rtol=3e-7)


def test_integers_become_floats_one_by_one_in_math_functions():
    a, b = np.uint16([3, 5]), np.int16([-4, 12])
    assert_same(lf.read(lf.hypot(a, b)), np.float32([5, 13]))
    assert lf.hypot(a, b.astype(np.int32)).dtype == lf.float64


def clamp(value, name):
    low, high = limits(name)
    return min(max(value, low), high)


def cast_real(values, target):
    if is_float(values.dtype.name) and not is_float(target):
        bounded = np.nan_to_num(values.astype(np.float64))
        return np.array([clamp(math.trunc(x), target) for x in bounded], target)
    return values.astype(numpy_type(target))


@np.errstate(all="ignore")
def cast(values, target):
    if target == "bool":
        return truth(values)
    re, im = (cast_real(part, part_of(target)) for part in parts(values))
    return from_parts(target, re, im) if is_pair(target) else re


@pytest.mark.parametrize("name", TYPES)
def test_cast_to_each_type(device, name):
    only_some_on_gpu(device, name, ("int64", "float16", "float64", "complex64"))
    values = edge_values(name)
    x = lf.asarray(values, device=device)
    for target, got in read_all({target: lf.cast(x, target) for target in TYPES}).items():
        assert_same(got, cast(values, target), target)


@pytest.mark.parametrize("name", [name for name in TYPES if not is_pair(name)])
def test_saturate_cast_scales_rounds_to_even_and_saturates(device, name):
    only_some_on_gpu(device, name, ("int64", "float32"))
    values = edge_values(name)
    x = lf.asarray(values, device=device)
    exact = (np.nan_to_num(values.astype(np.float64)) if is_float(name) else values).tolist()
    targets = [t for t in TYPES if "int" in t and not is_pair(t)]
    built = {(t, s): lf.saturate_cast(x, t, scale=s) for t in targets for s in (-3, 0, 1, 15)}
    for (target, scale), got in read_all(built).items():
        want = [clamp(round(Fraction(v) / Fraction(2) ** scale), target) for v in exact]
        assert_same(got, np.array(want, target), (target, scale))


def test_saturate_cast_keeps_floats_finite(device):
    x = lf.asarray([1e6, -1e6, 3.0], device=device)
    largest = float(float_info("float16").max)
    assert lf.read(lf.saturate_cast(x, lf.float16, scale=1)).tolist() == [largest, -largest, 1.5]


def test_operators_are_their_functions(device):
    a, b = np.array([5, -3, 2, 7], np.int32), np.array([1, 2, 2, 3], np.int32)
    x, y = lf.asarray(a, device=device), lf.asarray(b, device=device)
    built, wanted = {}, {}
    for name in "add sub mul truediv mod and_ or_ xor lshift rshift lt le eq ge gt ne".split():
        function = getattr(operator, name)
        built |= {(name, 0): function(x, y), (name, 1): function(x, 2), (name, 2): function(9, y)}
        wanted |= {(name, 0): function(a, b), (name, 1): function(a, 2), (name, 2): function(9, b)}
    for function in (operator.neg, operator.pos, operator.abs, operator.invert):
        built[function], wanted[function] = function(x), function(a)
    for key, got in read_all(built).items():
        assert_same(got, wanted[key], key)
    assert_same(lf.read(x**2), a.astype(np.int64) ** 2)
    np.testing.assert_allclose(lf.read(2**y), 2**b, rtol=1e-15)


def test_integers_keep_their_digits(device):
    def on_device(value, name):
        return lf.asarray(np.array(value, name), device=device)

    odd, stamp = on_device(2**53 + 1, "int64"), on_device(1700000000123456789, "int64")
    assert lf.read(lf.floor(odd), lf.round(odd), lf.fmax(odd, 0)) == (2**53 + 1,) * 3
    assert lf.read(on_device(4097, "int16") ** 2, lf.fmod(stamp, 10**9)) == (16785409, 123456789)
    assert lf.read(odd > on_device(2**53, "float64")) is True


@pytest.mark.parametrize("name", NUMPY_TYPES)
def test_python_numbers_are_weak_and_numpy_scalars_are_not(name):
    array = np.ones(2, name)
    for scalar in (True, 2, 2.5, 1j, *(np.dtype(other).type(1) for other in NUMPY_TYPES)):
        want = (array * scalar).dtype
        assert (lf.asarray(array) * scalar).dtype == want, repr(scalar)
        assert (scalar * lf.asarray(array)).dtype == want, repr(scalar)
    for other in NUMPY_TYPES:
        assert lf.promote(name, other) == np.promote_types(name, other)


def test_an_integer_out_of_range_is_an_error_except_in_comparisons_and_bounds():
    x = lf.asarray(np.array([0, 255], np.uint8))
    for number in (256, -1, 2**64, 2**200):
        with pytest.raises(OverflowError):
            x + number
    assert lf.read(x < 2**100).all()
    assert lf.read(x > -(2**100)).all()
    assert lf.read(lf.clip(x, -5, 1000)).tolist() == [0, 255]
    assert lf.read(lf.cast(x, "uint64") + (2**64 - 256)).tolist() == [2**64 - 256, 2**64 - 1]


@pytest.mark.parametrize(
    "number", [10**40, -(10**40), 2**127, 10**400], ids=lambda n: n.bit_length()
)
def test_an_integer_of_any_size_compares_by_value(number):
    for values in (np.uint8([0, 255]), np.int64([-(2**63), 2**63 - 1])):
        for test in (operator.lt, operator.le, operator.eq, operator.ne, operator.ge, operator.gt):
            assert_same(lf.read(test(lf.asarray(values), number)), test(values, number))
        assert_same(lf.read(lf.lt(number, values)), number < values)
        bounds = -abs(number) - 1, abs(number)
        assert_same(lf.read(lf.clip(values, *bounds)), values)
        assert lf.read(lf.count_in_range(values, *bounds)) == 2


@pytest.mark.parametrize("number", [2**70, 10**40, -(10**40)])
def test_an_integer_of_any_size_meets_floats_as_a_float(number):
    values = np.array([1.0, -2.5])
    x = lf.asarray(values)
    assert_same(lf.read(x * number), values * number)
    assert_same(lf.read(lf.sub(number, x)), number - values)
    assert_same(lf.read(x < number), values < number)
    assert_same(lf.read(lf.where([True, False], x, number)), np.array([1, float(number)]))
    assert_same(lf.read(lf.full(1, number, lf.float64)), np.array([float(number)]))
    assert (
        lf.read(lf.cast(number, lf.float64), lf.Param(number, lf.float64)) == (float(number),) * 2
    )
    lf.run(lf.into(x, number))
    assert values.tolist() == [float(number)] * 2


def test_an_integer_that_nothing_can_hold_is_refused():
    for call in (
        lambda: lf.mul([1.0], 10**400),
        lambda: lf.lt(10**40, 10**41),
        lambda: lf.cast(10**40, lf.int64),
    ):
        with pytest.raises(OverflowError):
            call()


def test_full_and_iota(device):
    grid, sevens, rows = lf.read(
        lf.iota((2, 3)),
        lf.full(4, 7, lf.int8),
        lf.full((2, 3), lf.iota(3, np.float32)),
        stream=lf.default_stream(device),
    )
    assert_same(grid, np.arange(6).reshape(2, 3))
    assert_same(sevens, np.full(4, 7, np.int8))
    assert_same(rows, np.float32([[0, 1, 2]] * 2))
    with pytest.raises(OverflowError):
        lf.full(4, 300, lf.int8)


def test_a_new_scalar_costs_no_compilation(device):
    x = lf.asarray([1.0, 2.0, 4.0], device=device)
    lf.read(x * 2.0)
    before = lf.counters()
    for s in (3.0, 1 + 2**-40, math.inf):
        assert lf.read(x * s).tolist() == [s, 2 * s, 4 * s]
    assert (lf.counters() - before).compilations == 0
