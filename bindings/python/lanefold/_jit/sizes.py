"""Which arrays are large enough to repay the time that Python takes to record operations.

The choice depends on the function's code and on sizes alone, so every call of one form gives the
same bits.
"""

from collections.abc import Sequence
from typing import Any

from lanefold._jit.bytecode import Facts
from lanefold._jit.creation import CONSTRUCTORS

# Recording an operation takes about as long as NumPy takes on arrays of this many bytes, and a
# traced call as a whole this many more. Both are set where the programs of bench/jit.py, and
# functions of one or two operations, begin to gain on two cores.
_OPERATION_BYTES = 3 << 18
_CALL_BYTES = 1 << 22
# NumPy is slow at these, so they gain sooner. BLAS is fast and has threads, so products gain later.
_MATH_NAMES = {"exp", "log", "sin", "cos", "tan", "tanh", "arcsin", "arccos", "arctan2", "log1p"}
_MATH_FACTOR, _PRODUCT_FACTOR = 0.5, 4
# After one of these, an operation is recorded for each piece.
_PIECE_NAMES = {"roll", "pad"}
_PIECE_FACTOR = 2
# Within a traced call, an operation on fewer elements than this is NumPy's.
FUSED_FROM = 1 << 15
# If the code broadcasts arrays against each other, an axis of this length may give that many.
GROWS_FROM = 1 << 8
_MAKERS = {each.__name__ for each in CONSTRUCTORS}


class Sizes:
    def __init__(self, code: Sequence[Facts]) -> None:
        """`code` is that of the function and of those that it can reach."""
        names = set().union(*(each.names for each in code))
        operations = sum(each.operations for each in code)
        operations *= 8 if any(each.has_loop for each in code) else 1
        # In bytes. Fusion saves nothing on the first operation.
        self.traced_from = _OPERATION_BYTES + _CALL_BYTES / max(operations - 1, 0.25)
        self.fused_from = FUSED_FROM
        if any(each.multiplies_matrices for each in code):
            self.traced_from *= _PRODUCT_FACTOR
            self.fused_from *= _PRODUCT_FACTOR
        elif not names.isdisjoint(_PIECE_NAMES):
            self.traced_from *= _PIECE_FACTOR
        elif not names.isdisjoint(_MATH_NAMES):
            self.traced_from *= _MATH_FACTOR
        self._grows = any(each.grows for each in code)
        self.may_grow = self._grows or any(each.widens_parameter for each in code)
        self._makes_arrays = not names.isdisjoint(_MAKERS)

    def are_worth_tracing(self, arrays: Sequence[Any]) -> bool:
        if not arrays:
            return self._makes_arrays
        for each in arrays:
            if each.nbytes >= self.traced_from:
                return True
        return self.grow(arrays)

    def grow(self, arrays: Sequence[Any]) -> bool:
        """Whether a large array is likely to be broadcast from these."""
        # A parameter that is widened to the rank of another only lines up with that one.
        if self._grows or (self.may_grow and len({each.ndim for each in arrays}) == 1):
            return any(max(each.shape, default=0) >= GROWS_FROM for each in arrays)
        rows = [each.size for each in arrays if each.ndim == 2 and each.shape[0] == 1]
        columns = [each.size for each in arrays if each.ndim == 2 and each.shape[1] == 1]
        return bool(rows and columns and max(rows) * max(columns) >= GROWS_FROM**2)
