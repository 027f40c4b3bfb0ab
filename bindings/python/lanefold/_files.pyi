"""The module that files/module.cpp builds."""

from collections.abc import Sequence
from typing import Any

class Reader:
    dtype: str
    shape: list[int]
    chunks: list[int]
    def read(self, start: Sequence[int], extent: Sequence[int], /) -> object: ...

class Archive:
    def entries(self) -> list[Any]: ...
    def open(self, name: bytes, /) -> Reader: ...

def open(path: str, opaque: str | None, /) -> Archive | Reader: ...
