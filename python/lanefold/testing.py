"""Assertions for tests, on arrays of any library and device."""

import numpy as np

import lanefold._core as lf
from lanefold._types import Operand

__all__ = ["assert_close"]


def assert_close(want: Operand, got: Operand, atol: float = 0.0, rtol: float = 0.0) -> None:
    """Raises `AssertionError` unless the shapes are equal and `compare` finds no mismatch.

    The message says how many elements differ, where, and by how much. The types may differ, and so
    may the devices.
    """
    __tracebackhide__ = True  # pytest then shows the failure at the caller's line
    a, b = _expression(want), _expression(got)
    if a.shape != b.shape:
        raise AssertionError(f"the shapes differ: want {a.shape}, got {b.shape}")
    if a.device != b.device:
        device = b.device if a.device == lf.Device("cpu") else a.device
        a, b = (x if x.device == device else lf.copy_to(device, x) for x in (a, b))
    report = lf.compare(a, b, atol, rtol)
    if report.ok:
        return
    lines = [
        f"{report.mismatches} of {report.count} elements differ (atol={atol}, rtol={rtol})",
        f"first mismatch {_place(a, b, report.first_mismatch)}",
        f"largest error {report.max_error} {_place(a, b, report.max_error_index)}",
        f"largest relative error {report.max_relative_error:.3g}, rmse {report.rmse:.3g}",
    ]
    if report.nonfinite_mismatches:
        lines.append(f"mismatches with a NaN or an infinity: {report.nonfinite_mismatches}")
    raise AssertionError("\n  ".join(lines))


def _expression(x: Operand) -> lf.Expr:
    if isinstance(x, lf.Expr):
        return x
    return lf.asarray(np.asarray(x) if isinstance(x, int | float | complex) else x)


def _place(want: lf.Expr, got: lf.Expr, index: int) -> str:
    position = tuple(int(i) for i in np.unravel_index(index, want.shape))
    wanted, found = (
        lf.read((x if isinstance(x, lf.Array) else lf.eval(x))[position]) for x in (want, got)
    )
    return f"at {position}: want {wanted}, got {found}"
