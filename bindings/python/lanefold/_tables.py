"""`describe` and `compare` of mappings. The engine pairs the names and adds up the totals."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

import lanefold._core as _core
from lanefold._blocks import blocks_in_order, is_stored
from lanefold._core import Array, Device, Expr, Stream
from lanefold._load import StoredArray
from lanefold._mappings import sources_in
from lanefold._masked import without_masks

Patterns: TypeAlias = str | Iterable[str] | None
Tolerance: TypeAlias = float | Mapping[str, float]
Levels: TypeAlias = float | Iterable[float] | None

FEW_ROWS = 20
_SURELY_ONE_BLOCK = 1 << 16
_CPU = Device("cpu")


class Row(dict[str, Any]):
    """A dict whose values are attributes too, like the fields of a report."""

    def __getattr__(self, key: str) -> Any:
        try:
            return self[key]
        except KeyError:
            raise AttributeError(key) from None


class Table:
    """What `describe` gives for a mapping: a row for each name, and `totals`.

    It iterates as plain dicts, so `pandas.DataFrame(table)` works. `table[name]` is one row, and
    `print(table)` shows all of them.
    """

    def __init__(
        self, rows: list[dict[str, Any]], totals: dict[str, Any], text: str, brief: str
    ) -> None:
        self._rows = {row["name"]: row for row in rows}
        self.totals = Row(totals)
        self._text = text.rstrip()
        self._brief = brief.rstrip()

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return map(dict, self._rows.values())

    def __len__(self) -> int:
        return len(self._rows)

    def __contains__(self, name: object) -> bool:
        return name in self._rows

    def __getitem__(self, name: str) -> Row:
        return Row(self._rows[name])

    def __str__(self) -> str:
        return self._text

    def __repr__(self) -> str:
        return self._brief


class ComparisonTable(Table):
    """What `compare` gives for two mappings. The worst row comes first."""

    @property
    def ok(self) -> bool:
        """Whether both sides have the same names and shapes, and no element is a mismatch."""
        return bool(self.totals["ok"])

    def __bool__(self) -> bool:
        return self.ok


for _class in (Row, Table, ComparisonTable):
    _class.__module__ = "lanefold"


def rules_of(
    include: Patterns,
    exclude: Patterns,
    quantiles: Levels,
    rename: Mapping[str, str] | None = None,
    atol: Tolerance = 0.0,
    rtol: Tolerance = 0.0,
) -> dict[str, Any]:
    def text(given: object) -> str:
        if not isinstance(given, str):
            raise TypeError(f"a name or a pattern must be a str, not {type(given).__name__}")
        return given

    def patterns(given: Patterns) -> list[str]:
        return [given] if isinstance(given, str) else list(map(text, given or ()))

    def by_pattern(given: Tolerance) -> list[tuple[str, float]]:
        pairs = given.items() if isinstance(given, Mapping) else [("*", given)]
        return [(text(pattern), float(value)) for pattern, value in pairs]

    if include is not None and not (include := patterns(include)):
        raise ValueError("include is empty, so it would keep no name")
    if not isinstance(rename, Mapping | None):
        raise TypeError("rename must map each text to its replacement")
    levels = () if quantiles is None else quantiles
    return {
        "include": patterns(include),
        "exclude": patterns(exclude),
        "rename": [(text(old), text(new)) for old, new in (rename or {}).items()],
        "atol": by_pattern(atol),
        "rtol": by_pattern(rtol),
        "quantiles": list(map(float, levels if isinstance(levels, Iterable) else [levels])),
    }


def tabulate(
    mappings: Sequence[Mapping[Any, Any]], rules: dict[str, Any], stream: Stream | None
) -> tuple[Any, ...]:
    """The arguments of a `Table`, for one mapping or for two."""
    sources = [sources_in(mapping) for mapping in mappings]
    entries = [[entry for entry, _ in each] for each in sources]
    table = (
        _core._Comparing(entries[0], entries[1], rules)
        if len(mappings) == 2
        else _core._Describing(entries[0], [], rules)
    )
    levels = rules["quantiles"]

    def likeness(pending: tuple[int, ...]) -> tuple[Any, ...]:
        own = [each[place] for each, place in zip(entries, pending[1:], strict=True)]
        return math.prod(own[0].shape), *(str(entry.dtype) for entry in own)

    # Like arrays share a report's graph, which takes longer to build than a small array to read.
    for row, *places in sorted(table.pending(), key=likeness):
        values = [each[place][1]() for each, place in zip(sources, places, strict=True)]
        first = 0
        for blocks in _blocks(values, whole=bool(levels)):
            plain, mask = without_masks(blocks, None)
            arrays, mask = _on_one_device(plain, mask, stream)
            table.add(row, arrays, mask, first, stream)
            first += math.prod(arrays[0].shape)
        table.close(row, _quantiles(arrays, mask, levels, stream) if levels else [])
    return tuple(table.finish(FEW_ROWS))


def _blocks(values: list[Any], whole: bool) -> Iterator[list[Any]]:
    """Parts of arrays of one shape, in row-major order. Only stored ones are worth cutting."""
    if not any(map(is_stored, values)):
        yield values
        return
    values = [each if hasattr(each, "shape") else np.asarray(each) for each in values]
    shape = values[0].shape
    is_one = whole or math.prod(shape) <= _SURELY_ONE_BLOCK
    for index in [(slice(None),) * len(shape)] if is_one else blocks_in_order(values):
        yield [
            np.asanyarray(each[index])
            if is_stored(each) and not isinstance(each, StoredArray)
            else each[index]
            for each in values
        ]


def _on_one_device(values: list[Any], mask: Any, stream: Stream | None) -> tuple[list[Array], Any]:
    """That of the stream, or else the GPU if one of them is there."""
    given = [each if isinstance(each, Expr) else _core.asarray(each) for each in values]
    devices = [each.device for each in given]
    device = stream.device if stream else next((d for d in devices if d != _CPU), _CPU)

    def moved(x: Expr) -> Array:
        return x if isinstance(x, Array) and x.device == device else _core.copy_to(device, x)

    return list(map(moved, given)), None if mask is None else moved(mask)


def _quantiles(arrays: list[Array], mask: Any, levels: list[float], stream: Stream | None) -> Any:
    """Of the errors of two arrays, or of the finite elements of one that is real."""
    x: Expr = arrays[0]
    if len(arrays) == 2:
        x = _core._errors(*arrays)
    elif x.dtype.name.startswith("c"):
        return []
    else:
        mask = _core.isfinite(x) if mask is None else _core.isfinite(x) & mask
    return _core.read(_core.quantile(x, levels, mask=mask), stream=stream).tolist()
