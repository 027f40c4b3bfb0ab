"""`jit`, which runs NumPy code on lazy arrays. docs/architecture.md says how the parts fit."""

# Importing these fills the table of rules, and gives the lazy classes their methods.
from lanefold._jit import (  # noqa: F401
    composites,
    creation,
    elementwise,
    joining,
    lookups,
    products,
    protocol,
    reductions,
    views,
)
from lanefold._jit.decorator import jit as jit
