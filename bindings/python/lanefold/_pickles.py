"""The envelope of a pickled accumulator or report: a version, a checksum and the contents.

Users store these pickles, so every later release must open them. tests/python/stored has samples.
"""

import pickle
import zlib
from typing import Any

VERSION = 1

Sealed = tuple[int, int, bytes]


def seal(contents: bytes) -> Sealed:
    return VERSION, zlib.crc32(contents), contents


def unseal(state: object, title: str) -> bytes:
    """The contents. `title` is the class's name, for errors."""
    match state:
        case (int(version), *_) if version != VERSION:
            raise pickle.UnpicklingError(
                f"this {title} was pickled in format {version}, and this release of lanefold "
                f"reads format {VERSION}; it needs a later release, or is damaged"
            )
        case (int(), int(checksum), bytes(contents)) if zlib.crc32(contents) == checksum:
            return contents
    raise pickle.UnpicklingError(f"this pickled {title} is damaged: its checksum does not match")


def seal_fields(fields: dict[str, Any]) -> Sealed:
    return seal(pickle.dumps(fields, protocol=5))


def unseal_fields(state: object, title: str) -> dict[str, Any]:
    # Release 0.1 stored the fields with no envelope.
    fields: dict[str, Any] = (
        state if isinstance(state, dict) else pickle.loads(unseal(state, title))
    )
    return fields
