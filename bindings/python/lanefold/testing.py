"""Assertions for tests, on arrays of any library and device."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

import lanefold._core as lf
from lanefold._reports import compare, describe
from lanefold._tables import FEW_ROWS, Patterns, Tolerance
from lanefold._types import Operand

__all__ = ["assert_close"]


def assert_close(
    want: Operand | Mapping[Any, Any],
    got: Operand | Mapping[Any, Any],
    *,
    atol: Tolerance = 0.0,
    rtol: Tolerance = 0.0,
    equal_nan: bool = True,
    msg: str | Callable[[str], str] | None = None,
    include: Patterns = None,
    exclude: Patterns = None,
    rename: Mapping[str, str] | None = None,
) -> None:
    """Raises `AssertionError` unless the shapes are equal and `compare` finds no mismatch.

    The message says how many elements differ, where, and by how much. The types may differ, and so
    may the devices. Two mappings are compared by name, with the options of `compare`.

    Without `equal_nan`, any NaN fails. `msg` is text to put before the message, or a function that
    rewrites the message.
    """
    __tracebackhide__ = True  # pytest then shows the failure at the caller's line
    options: dict[str, Any] = {"include": include, "exclude": exclude, "rename": rename}
    options |= {"atol": atol, "rtol": rtol}
    if isinstance(want, Mapping) and isinstance(got, Mapping):
        table = compare(want, got, **options)
        message = None if table.ok else f"the mappings differ\n{table!r}"
        if table.ok and not equal_nan:
            rows = describe(want, include=include, exclude=exclude)
            counts = [f"{row['nan_count']} in {row['name']!r}" for row in rows if row["nan_count"]]
            message = f"{_NANS} {', '.join(counts[:FEW_ROWS])}" if counts else None
    elif isinstance(want, Mapping) or isinstance(got, Mapping):
        raise TypeError("assert_close takes two arrays or two mappings, not one of each")
    else:
        a, b = _expression(want), _expression(got)
        message = _difference(a, b, options)
        if message is None and not equal_nan and (count := describe(a).nan_count):
            message = f"{_NANS} {count}, the first {_place(a, b, lf.read(lf.argmax(lf.isnan(a))))}"
    if message is not None:
        raise AssertionError(
            msg(message) if callable(msg) else f"{msg}\n{message}" if msg else message
        )


_NANS = "equal_nan is False, and there are NaNs on both sides:"


def _difference(a: lf.Expr, b: lf.Expr, options: dict[str, Any]) -> str | None:
    if a.shape != b.shape:
        return f"the shapes differ: want {a.shape}, got {b.shape}"
    if a.device != b.device:
        device = b.device if a.device == lf.Device("cpu") else a.device
        a, b = (x if x.device == device else lf.copy_to(device, x) for x in (a, b))
    report = compare(a, b, **options)
    if report.ok:
        return None
    atol, rtol = options["atol"], options["rtol"]
    if rtol == 0 or report.nonfinite_mismatches:
        worst = f"largest error {report.max_error} {_place(a, b, report.max_error_index)}"
    else:
        worst = f"furthest beyond its tolerance {_place(a, b, _furthest_beyond(a, b, rtol))}"
    lines = [
        f"{report.mismatches} of {report.count} elements differ (atol={atol}, rtol={rtol})",
        f"first mismatch {_place(a, b, report.first_mismatch)}",
        worst,
        f"largest relative error {report.max_relative_error:.3g}, rmse {report.rmse:.3g}",
    ]
    if report.nonfinite_mismatches:
        lines.append(f"mismatches with a NaN or an infinity: {report.nonfinite_mismatches}")
    return "\n  ".join(lines)


def _expression(x: Operand) -> lf.Expr:
    if isinstance(x, lf.Expr):
        return x
    return lf.asarray(np.asarray(x) if isinstance(x, int | float | complex) else x)


def _furthest_beyond(want: lf.Expr, got: lf.Expr, rtol: float) -> int:
    """The flat index of the finite pair whose error most exceeds its tolerance."""
    names = want.dtype.name, got.dtype.name
    wide = lf.complex128 if any(name.startswith("c") for name in names) else lf.float64
    a, b = lf.cast(want, wide), lf.cast(got, wide)
    # Integers differ exactly. Floats are quartered where their difference could overflow.
    integers = all(name.startswith(("int", "uint")) for name in names)
    huge = lf.maximum(lf.abs(a), lf.abs(b)) > 1e300
    unit = lf.where(huge, 0.25, 1.0)
    error = lf.abs_diff(want, got) if integers else lf.abs(a * unit - b * unit)
    excess = (error - rtol * lf.abs(a * unit)) / unit
    return int(lf.read(lf.argmax(excess, mask=lf.isfinite(a) & lf.isfinite(b))))


def _place(want: lf.Expr, got: lf.Expr, index: int) -> str:
    position = tuple(int(i) for i in np.unravel_index(index, want.shape))
    wanted, found = (
        lf.read((x if isinstance(x, lf.Array) else lf.eval(x))[position]) for x in (want, got)
    )
    return f"at {position}: want {wanted}, got {found}"
