"""Arrays from files."""

import os
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from lanefold._core import Array, DType, _adopt
from lanefold._entries import Entry, Kind
from lanefold._types import DTypeLike

if TYPE_CHECKING:
    from lanefold import _files


class StoredArray:
    """An array in a file. A tuple with a slice for each axis reads that part of it."""

    def __init__(self, reader: "_files.Reader") -> None:
        self._reader = reader
        self.shape = tuple(reader.shape)
        self.dtype = DType(reader.dtype)

    @property
    def chunks(self) -> list[int]:
        return self._reader.chunks

    def __getitem__(self, index: tuple[slice, ...]) -> Array:
        ranges = [range(length)[cut] for length, cut in zip(self.shape, index, strict=True)]
        return _adopt(self._reader.read([each.start for each in ranges], list(map(len, ranges))))

    def read(self) -> Array:
        return self[(slice(None),) * len(self.shape)]


class Archive(Mapping[str, Array]):
    """The named arrays of a file, as `load` gives them. Each look-up reads its array anew."""

    def __init__(self, path: str, archive: "_files.Archive") -> None:
        self._path = path
        self._archive = archive
        named = (
            Entry(name.decode(errors="surrogateescape"), *rest) for name, *rest in archive.entries()
        )
        self._entries = {entry.name: entry for entry in named}
        # An array that cannot be read keeps its key, so that a loop over the file does not miss it.
        self._names = {name: None for name, e in self._entries.items() if e.kind != Kind.SKIPPED}

    @property
    def skipped(self) -> dict[str, str]:
        """The entries that hold no numbers, and what they hold. They are not among the keys."""
        return {name: e.reason for name, e in self._entries.items() if e.kind == Kind.SKIPPED}

    def _open(self, name: str) -> StoredArray:
        if name not in self._names:
            raise KeyError(name)
        return StoredArray(self._archive.open(name.encode(errors="surrogateescape")))

    def __getitem__(self, name: str) -> Array:
        return self._open(name).read()

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        return f"<lanefold.Archive of {len(self)} arrays in {self._path!r}>"


def load(path: str | os.PathLike[str], *, dtype: DTypeLike | None = None) -> Any:
    """The `Array` in a file, or an `Archive` if the file holds named arrays.

    It reads what the `lanefold` command does, apart from raw samples, and "FILE:NAME" picks one
    array. `dtype` is the type of elements whose size alone a .npy states, which is how NumPy saves
    bfloat16 and float8.
    """
    try:
        import lanefold._files as _files
    except ModuleNotFoundError:
        raise RuntimeError("this build of lanefold reads no files; it needs LANEFOLD_IO") from None
    name = os.fsdecode(path)
    if "\0" in name:
        raise ValueError("a path cannot hold a null character")
    if ":" not in name:
        os.stat(name)  # raises FileNotFoundError, where the reader's errors are all plain OSErrors
    opened = _files.open(name, None if dtype is None else DType(dtype).name)
    if isinstance(opened, _files.Archive):
        return Archive(name, opened)
    return StoredArray(opened).read()


Archive.__module__ = "lanefold"
