"""What a mapping of names to arrays holds."""

from enum import IntEnum
from typing import Any, NamedTuple


class Kind(IntEnum):
    """As in entries.hpp."""

    ARRAY = 0
    SKIPPED = 1
    UNREAD = 2


class Entry(NamedTuple):
    name: str
    kind: int
    dtype: Any = None
    shape: Any = ()
    reason: str = ""
