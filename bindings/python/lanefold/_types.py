"""The types that the stubs name, and the number that an integer pair is read as."""

from collections.abc import Callable, Sequence
from types import EllipsisType
from typing import Any, Literal, Protocol, SupportsIndex, TypeAlias

import numpy as np
import numpy.typing as npt

from lanefold._core import DType, Expr, Selection


class SupportsDLPack(Protocol):
    def __dlpack_device__(self) -> Any: ...


class SupportsArray(Protocol):
    def __array__(self) -> Any: ...


class SupportsCudaArray(Protocol):
    @property
    def __cuda_array_interface__(self) -> Any: ...


class TorchDType(Protocol):
    @property
    def is_floating_point(self) -> bool: ...


NumPyArray: TypeAlias = npt.NDArray[Any]
NumPyDType: TypeAlias = np.dtype[Any]
ArrayLike: TypeAlias = (
    SupportsDLPack | SupportsArray | SupportsCudaArray | np.generic | Sequence[Any]
)
Operand: TypeAlias = Expr | ArrayLike | complex
Results: TypeAlias = Operand | Selection | dict[Any, Any]
DTypeLike: TypeAlias = DType | TorchDType | NumPyDType | type | str
BinaryFunction: TypeAlias = Callable[[Expr, Expr], Expr]
ScanOp: TypeAlias = Literal["add", "mul", "minimum", "maximum"] | BinaryFunction
ShapeLike: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
BasicItem: TypeAlias = int | np.integer[Any] | slice | EllipsisType | None
BasicIndex: TypeAlias = BasicItem | tuple[BasicItem, ...]


class IntegerPair(complex):
    """A complex number whose `real` and `imag` are exact integers."""

    __slots__ = ("_parts",)
    _parts: tuple[int, int]

    def __new__(cls, real: int, imag: int) -> "IntegerPair":
        pair = super().__new__(cls, real, imag)
        pair._parts = real, imag
        return pair

    @property
    def real(self) -> int:
        return self._parts[0]

    @property
    def imag(self) -> int:
        return self._parts[1]

    def __reduce__(self) -> tuple[Any, ...]:
        return IntegerPair, self._parts

    def __repr__(self) -> str:
        return f"({self.real}{self.imag:+}j)"
