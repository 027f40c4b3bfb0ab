"""Fused array primitives: ask an array any number of questions and pay for one read of it.

Functions and operators build lazy expressions from arrays of NumPy, PyTorch, CuPy or JAX, which
they do not copy. `read`, `eval` and `run` evaluate any number of expressions together.

Types, broadcasting and the meanings of NumPy's names are NumPy 2's.
"""

import builtins as _builtins
import os as _os
import sys as _sys
import typing as _typing

import lanefold._core as _core
from lanefold import _torch
from lanefold import mpi as mpi
from lanefold import testing as testing
from lanefold._core import *  # noqa: F403
from lanefold._creation import arange as arange
from lanefold._creation import linspace as linspace
from lanefold._creation import ones as ones
from lanefold._creation import zeros as zeros
from lanefold._jit import jit as jit
from lanefold._load import Archive as Archive
from lanefold._load import load as load
from lanefold._reports import compare as compare
from lanefold._reports import describe as describe
from lanefold._tables import ComparisonTable as ComparisonTable
from lanefold._tables import Row as Row
from lanefold._tables import Table as Table

__version__: str

# A type checker cannot read a computed `__all__`, and would take every name to be private.
if not _typing.TYPE_CHECKING:
    __version__ = _core.__version__
    __all__ = [name for name in dir(_core) if name[0] != "_" and not hasattr(_builtins, name)]
    __all__ += ["Archive", "ComparisonTable", "Row", "Table", "load"]
    __all__ += ["arange", "compare", "describe", "jit", "linspace", "ones", "zeros"]

# Set here, since the stubs are made from `_core` and must find its classes there.
for _member in vars(_core).values():
    if isinstance(_member, type):
        _member.__module__ = __name__

_core.Expr.__torch_function__ = classmethod(_torch.torch_function)

# NVRTC from pip may be in any folder of packages, not only in the one that holds this one.
for _folder in filter(None, _sys.path):
    _core._add_nvidia_packages(_os.fsencode(_os.path.join(_os.path.abspath(_folder), "nvidia")))
