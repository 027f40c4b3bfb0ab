"""Which arrays are large enough to repay the time that Python takes to record operations.

The choice depends on the function's code and on sizes alone, so every call of one form gives the
same bits.
"""

from collections.abc import Sequence
from typing import Any

from lanefold._jit.bytecode import Facts
from lanefold._jit.creation import CONSTRUCTORS

# Recording an operation takes about as long as NumPy takes on arrays of this many bytes, and a
# traced call as a whole this many more. `bench/jit.py` shows the sizes at which they are repaid.
_OPERATION_BYTES = 1 << 20
_CALL_BYTES = 1 << 23
# NumPy takes this many times as long for a math function.
_MATH_NAMES = {"exp", "log", "sin", "cos", "tan", "tanh", "arcsin", "arccos", "arctan2", "log1p"}
_MATH_COST = 8
# Within a traced call, an operation on fewer elements than this is NumPy's.
FUSED_FROM = 1 << 15
# If the code broadcasts arrays against each other, an axis of this length may give that many.
_GROWS_FROM = 1 << 8
_MAKERS = {each.__name__ for each in CONSTRUCTORS}


class Sizes:
    def __init__(self, code: Sequence[Facts]) -> None:
        """`code` is that of the function and of those that it can reach."""
        names = set().union(*(each.names for each in code))
        operations = sum(each.operations for each in code)
        operations += _MATH_COST * len(names & _MATH_NAMES)
        repeats = 8 if any(each.has_loop for each in code) else 1
        # In bytes. Fusion saves nothing on the first operation.
        self.traced_from = _OPERATION_BYTES + _CALL_BYTES / max(operations * repeats - 1, 0.25)
        self.grows = any(each.grows for each in code)
        self.makes_arrays = not names.isdisjoint(_MAKERS)

    def is_large(self, array: Any) -> bool:
        if array.nbytes >= self.traced_from:
            return True
        return (self.grows or 1 in array.shape) and max(array.shape, default=0) >= _GROWS_FROM

    def are_worth_tracing(self, arrays: Sequence[Any]) -> bool:
        return any(map(self.is_large, arrays)) if arrays else self.makes_arrays

    def tracked_from(self, fused_from: float) -> float:
        """A small array must be lazy too, if a large one may be broadcast from it."""
        return min(fused_from, 16) if self.grows else fused_from
