"""Runs a function plain and decorated, and compares all that a caller could see."""

import contextlib
import copy
import warnings
from unittest import mock

import numpy as np

import lanefold as lf
from lanefold._jit import sizes


@contextlib.contextmanager
def fused_from(elements):
    """Traces calls on small arrays, as if arrays of that many elements were large."""
    limits = {"FUSED_FROM": elements, "_OPERATION_BYTES": 1e-9, "_CALL_BYTES": 0}
    with mock.patch.multiple(sizes, **limits), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def outcome(function, *arguments):
    try:
        return function(*arguments)
    except Exception as error:
        return error


def memory_order(array):
    long_axes = [axis for axis in range(array.ndim) if array.shape[axis] > 1 and array.size]
    return sorted(long_axes, key=lambda axis: -abs(array.strides[axis]))


def assert_same_values(got, want, where):
    assert (got.dtype, got.shape) == (want.dtype, want.shape), where
    if want.dtype.kind in "fc":
        finite = np.abs(want[np.isfinite(want)])
        error = 64 * float(np.finfo(want.dtype).eps)
        scale = max(1.0, float(finite.max(initial=0)))
        np.testing.assert_allclose(got, want, rtol=error, atol=error * scale, err_msg=where)
    else:
        np.testing.assert_array_equal(got, want, err_msg=where)


def assert_same_outcome(got, want, where="", on_device=False):
    if on_device and isinstance(want, np.ndarray | np.generic):
        if isinstance(got, Exception):
            raise got
        assert type(got) is lf.Array, where
        return assert_same_values(np.asarray(lf.read(got), got.dtype), np.asarray(want), where)
    if on_device and isinstance(want, Exception):
        builtin = next(x for x in type(want).__mro__ if x.__module__ == "builtins")
        assert isinstance(got, builtin), f"{where}: {got!r} for {want!r}"
        return None
    if isinstance(got, Exception) and type(got) is not type(want):
        raise AssertionError(f"{where}: {got!r} for {want!r}") from got
    assert type(got) is type(want), f"{where}: {got!r} for {want!r}"
    if isinstance(want, dict):
        assert list(got) == list(want), where
        for key in want:
            assert_same_outcome(got[key], want[key], f"{where}[{key!r}]", on_device)
    elif isinstance(want, list | tuple):
        assert len(got) == len(want), where
        for place, pair in enumerate(zip(got, want, strict=True)):
            assert_same_outcome(*pair, f"{where}[{place}]", on_device)
    elif isinstance(want, np.ndarray | np.generic | float | complex):
        got, want = np.asarray(got), np.asarray(want)
        assert_same_values(got, want, where)
        assert memory_order(got) == memory_order(want), f"{where}: the order in memory"
        assert got.flags.writeable == want.flags.writeable, where
    elif not isinstance(want, Exception):
        assert got == want, where
    return None


def moved(array, device):
    """A copy whose axes lie in memory in the same order."""
    order = np.argsort([-abs(step) for step in array.strides], kind="stable")
    return lf.copy_to(device, array.transpose(order)).transpose(np.argsort(order))


def check(function, *arguments, device=None, strict=False, large=0, where=""):
    """Compares the results or the errors, and what is left in the arguments. Gives the result."""
    theirs, ours = copy.deepcopy(arguments), copy.deepcopy(arguments)
    on_device = device is not None and device.kind != "cpu"
    if on_device:
        ours = tuple(moved(x, device) if type(x) is np.ndarray else x for x in ours)
    with fused_from(large):
        want = outcome(function, *theirs)
        got = outcome(lf.jit(function, strict=strict), *ours)
    assert_same_outcome(got, want, f"{where} result", on_device)
    assert_same_outcome(ours, theirs, f"{where} arguments", on_device)
    return got
