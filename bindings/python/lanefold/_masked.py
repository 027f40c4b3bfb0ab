"""NumPy's masked arrays, as plain data and a `mask`. `numpy.ma` is never imported from here."""

import sys
from collections.abc import Sequence
from typing import Any

from lanefold._core import logical_and, logical_not


def is_masked(kind: type) -> bool:
    masked = sys.modules.get("numpy.ma")
    return masked is not None and issubclass(kind, masked.MaskedArray)


def without_masks(arrays: Sequence[Any], mask: Any) -> tuple[list[Any], Any]:
    """The arrays' data, and what `mask` keeps and no array hides. `mask` may be None, or masked."""
    plain = []
    if is_masked(type(mask)):
        mask = mask.filled(0)
    for array in arrays:
        if not is_masked(type(array)):
            plain.append(array)
            continue
        # Even an array that hides nothing gives a mask, so that all blocks of an accumulator agree.
        shown = logical_not(array.mask)
        mask = shown if mask is None else logical_and(mask, shown)
        plain.append(array.data)
    return plain, mask
