"""Element types as NumPy holds them, sample values, and comparisons."""

import os
import subprocess

import ml_dtypes
import numpy as np
import pytest

import lanefold as lf

TYPES = [dtype.name for dtype in lf.all_dtypes]
FLOAT8_TYPES = ["float8_e4m3fn", "float8_e5m2"]
ML_TYPES = ["bfloat16", *FLOAT8_TYPES]
NUMPY_TYPES = [name for name in TYPES if name not in ML_TYPES and not name.startswith("cint")]


def numpy_type(name):
    if name.startswith("cint"):
        return np.dtype([("re", name[1:]), ("im", name[1:])])
    return np.dtype(getattr(ml_dtypes, name) if name in ML_TYPES else name)


def is_pair(name):
    return name.startswith("c")


def is_float(name):
    return "float" in name or "complex" in name


def part_of(name):
    if name.startswith("complex"):
        return "float32" if name == "complex64" else "float64"
    return name.removeprefix("c")


def parts(array):
    if array.dtype.fields:
        return array["re"], array["im"]
    return (array.real, array.imag) if array.dtype.kind == "c" else (array, np.zeros_like(array))


def from_parts(name, re, im):
    array = np.empty(np.shape(re), numpy_type(name))
    parts(array)[0][...] = re
    parts(array)[1][...] = im
    return array


def limits(name):
    return (0, 1) if name == "bool" else (int(np.iinfo(name).min), int(np.iinfo(name).max))


def float_info(name):
    return ml_dtypes.finfo(numpy_type(part_of(name)))


def edge_values(name):
    """The special values of a type, and some ordinary ones."""
    if is_pair(name):
        some = edge_values(part_of(name))[:8]
        return from_parts(name, *(grid.ravel() for grid in np.meshgrid(some, some)))
    if is_float(name):
        info = float_info(name)
        values = [0, -0.0, 1, -2.5, 0.3, np.inf, -np.inf, np.nan, -1, 0.5, -0.5, 1.5, 2, -0.75]
        values += [7.25, 100.5, -300, info.max, -info.max, info.tiny, info.smallest_subnormal]
    else:
        low, high = limits(name)
        values = [0, 1, low, high, -1, 3, -7, 100, 2, 7, 8, 31, 32, 63, 64, low + 1, high - 1]
        values = [value for value in values if low <= value <= high]
    return np.array(values, numpy_type(name))


def random_values(name, size, rng):
    """Integers over their whole range, or floats of moderate size."""
    if is_pair(name):
        return from_parts(name, *(random_values(part_of(name), size, rng) for _ in range(2)))
    if is_float(name):
        return rng.normal(1, 10, size).astype(numpy_type(name))
    return rng.integers(*limits(name), size, dtype=name, endpoint=True)


def only_some_on_gpu(device, name, chosen):
    if device.kind != "cpu" and name not in chosen:
        pytest.skip("left to the CPU, since a GPU compiles each expression")


def command(*words):
    program = os.environ.get("LANEFOLD_COMMAND") or pytest.skip("the command is not built")
    return subprocess.check_output([program, *words], text=True)


def read_all(expressions):
    """Evaluates a dict's values in one call."""
    values = lf.read(*expressions.values(), 0)
    return dict(zip(expressions, values[:-1], strict=True))


def fields(report):
    kind = type(report)
    names = [name for name in dir(kind) if isinstance(getattr(kind, name), property)]
    return {name: getattr(report, name) for name in names}


def assert_same(got, want, what="", zero_signs=True):
    """The same type, shape and values. All NaNs are alike."""
    assert (got.dtype, got.shape) == (want.dtype, want.shape), what
    for ours, theirs in zip(parts(got), parts(want), strict=True):
        if is_float(ours.dtype.name):
            ours, theirs = ours.astype(np.float64), theirs.astype(np.float64)
        np.testing.assert_array_equal(ours, theirs, err_msg=str(what))
        if zero_signs and ours.dtype.kind == "f":
            differ = (np.signbit(ours) != np.signbit(theirs)) & (theirs == 0)
            assert not differ.any(), f"{what}: zeros differ in sign at {np.argwhere(differ)}"
