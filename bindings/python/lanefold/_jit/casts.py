"""Conversions between element types, with NumPy's results."""

import platform
from typing import Any

import numpy as np

from lanefold._jit.values import Unsupported, element_type, lf

# C leaves open what a float gives an integer type that cannot hold it. NumPy gives what the
# processor does: x86 gives the lowest value of a wide type, and others saturate as lanefold does.
_GIVES_LOWEST = platform.machine() in ("x86_64", "AMD64")


def converted(expr: Any, source: np.dtype[Any], target: np.dtype[Any]) -> Any:
    if source == target:
        return expr
    if source.kind == "c" and target.kind not in "cb":
        raise Unsupported("a cast that drops an imaginary part")
    if target.kind == "b":
        return lf.ne(expr, 0)
    if source.kind not in "biu" and target.kind in "iu":
        expr = _truncated(expr if source.itemsize >= 4 else lf.cast(expr, lf.float32), target)
    return lf.cast(expr, element_type(target))


def _truncated(floats: Any, target: np.dtype[Any]) -> Any:
    """To a wide integer, from which a narrow one then wraps."""
    if target == np.uint64:
        return lf.where(
            floats < 0, lf.cast(lf.cast(floats, lf.int64), lf.uint64), lf.cast(floats, lf.uint64)
        )
    bits = 64 if target.itemsize == 8 or target == np.uint32 else 32
    whole = lf.cast(floats, lf.int64 if bits == 64 else lf.int32)
    limit = 1 << (bits - 1)
    return lf.where(floats < float(limit), whole, -limit) if _GIVES_LOWEST else whole
