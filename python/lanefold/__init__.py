"""Fused array primitives: ask an array any number of questions and pay for one read of it.

Functions and operators build lazy expressions from arrays of NumPy, PyTorch, CuPy or JAX, which
they do not copy. `read`, `eval` and `run` evaluate any number of expressions together.

Types and broadcasting are NumPy 2's. The math functions are C's, so `round` takes halves away from
zero and `remainder` rounds the quotient to nearest, unlike NumPy's functions of those names.
"""

from lanefold import _core
from lanefold._core import *  # noqa: F403

__version__: str = _core.version()
