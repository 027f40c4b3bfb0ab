"""Looks for cliffs: single calls that lose to NumPy on the CPU, or to eager PyTorch on a GPU.

Usage: cliffs.py [--device cuda] [--elements N] [--worst N] [PATTERN]

It sweeps calls over element types and layouts, checks each result against NumPy, and lists the
worst ratios. PATTERN is a regular expression that picks cases by name, as in "max.*uint8".
"""

import argparse
import functools
import itertools
import math
import re
import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from timing import Call, installed, lf, microseconds, waiting

TARGET = 0.8  # of the peer's speed
FLOATS = ("float32", "float64")
TYPES = (*FLOATS, "uint8", "int16", "int32", "int64")


@dataclass
class Case:
    # Takes a module with NumPy's names, and two arrays.
    theirs: Callable[[Any, Any, Any], Any]
    ours: Callable[[Any, Any], Any] | None = None  # if it is spelt otherwise
    types: tuple[str, ...] = TYPES


def statistic(ours: str, theirs: str, axis: int | None) -> Case:
    along = {} if axis is None else {"axis": axis}
    divisor = {"correction": 0} if ours == "var" else {}
    return Case(
        lambda xp, x, y: getattr(xp, theirs)(x, **along, **divisor),
        lambda x, y: getattr(lf, ours)(x, **along),
    )


def scan(axis: int) -> Case:
    return Case(lambda xp, x, y: xp.cumsum(x, axis), lambda x, y: lf.inclusive_scan(x, axis=axis))


STATISTICS = {"max": "amax"} | {name: name for name in ("sum", "mean", "var", "argmax", "any")}
CASES = {
    "x + y": Case(lambda xp, x, y: x + y),
    "x + a row": Case(lambda xp, x, y: x + y[:1]),
    "x + a column": Case(lambda xp, x, y: x + y[:, :1]),
    "x < y": Case(lambda xp, x, y: x < y),
    "x ** 2": Case(lambda xp, x, y: x**2),
    "x ** 0.5": Case(lambda xp, x, y: x**0.5, types=FLOATS),
    "exp": Case(lambda xp, x, y: xp.exp(x), types=FLOATS),
    "scan along 0": scan(0),
    "scan along 1": scan(1),
} | {
    ours if axis is None else f"{ours} along {axis}": statistic(ours, theirs, axis)
    for ours, theirs in STATISTICS.items()
    for axis in (None, 0, 1)
}

View = Callable[[Any], Any]


def layouts(count: int) -> dict[str, tuple[tuple[int, int], View, View]]:
    """The shape of two dense arrays, and the views that the call is given of them."""
    side = math.isqrt(count)
    square = (side, side)
    whole: View = lambda a: a  # noqa: E731
    turned: View = lambda a: a.T  # noqa: E731
    spaced: View = lambda a: a[:, ::2]  # noqa: E731
    inner: View = lambda a: a[1:-1, 1:-1]  # noqa: E731
    return {
        "square": (square, whole, whole),
        "transposed": (square, turned, turned),
        "y transposed": (square, whole, turned),
        "every second column": ((side, 2 * side), spaced, spaced),
        "interior": (square, inner, inner),
        "3 rows": ((3, count // 3), whole, whole),
    } | {f"rows of {n}": ((count // n, n), whole, whole) for n in (3, 24, 100)}


@functools.lru_cache(maxsize=1)
def inputs(dtype: str, shape: tuple[int, int]) -> list[Any]:
    rng = np.random.default_rng(0)
    if dtype in FLOATS:
        return [rng.random(shape).astype(dtype) for _ in "xy"]
    return [rng.integers(0, 12, shape).astype(dtype) for _ in "xy"]


def contenders(case: Case, device: str, dense: list[Any], views: list[View]) -> dict[str, Call]:
    xp = np if device == "cpu" else installed("torch")
    other = [view(xp.asarray(a, device=device)) for view, a in zip(views, dense, strict=True)]
    own = [lf.asarray(each) for each in other]
    build = case.ours or functools.partial(case.theirs, lf)
    stream = lf.Stream(device)
    wait = (lambda: None) if device == "cpu" else xp.cuda.synchronize
    return {
        "ours": waiting(lambda: lf.eval(build(*own), stream=stream), stream.synchronize),
        "peer": waiting(lambda: case.theirs(xp, *other), wait),
    }


def ratios(device: str, count: int, pattern: str) -> Iterator[tuple[float, str]]:
    for dtype, (layout, (shape, *views)) in itertools.product(TYPES, layouts(count).items()):
        for call, case in CASES.items():
            name = f"{call}, {dtype}, {layout}"
            ignores_y = "y" not in call.split() and views[0] is not views[1]
            if dtype not in case.types or ignores_y or not re.search(pattern, name):
                continue
            dense = inputs(dtype, shape)
            calls = contenders(case, device, dense, views)
            wide = "float64" if dtype in FLOATS else dtype
            x, y = (view(np.asarray(each, wide)) for view, each in zip(views, dense, strict=True))
            if not np.allclose(lf.read(calls["ours"]()), case.theirs(np, x, y), 1e-5, 1e-7):
                raise SystemExit(f"{name}: the result is wrong")
            try:
                times = microseconds(calls, repeats=1, turns=3, pause=0)
            except (RuntimeError, NotImplementedError):
                continue  # PyTorch lacks some calls for some types
            line = f"{times['ours']:9.0f} {times['peer']:9.0f}  {name}"
            yield times["peer"] / times["ours"], line


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="")
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    parser.add_argument("--elements", type=int, default=4_000_000)
    parser.add_argument("--worst", type=int, default=30)
    options = parser.parse_args()
    found = sorted(ratios(options.device, options.elements, options.pattern))
    if not found:
        parser.error(f"no case matches {options.pattern}")
    print("x the peer  ours, us  peer, us")
    for ratio, line in found[: options.worst]:
        print(f"{ratio:10.2f} {line}")
    mean = statistics.geometric_mean(ratio for ratio, _ in found)
    short = sum(ratio < TARGET for ratio, _ in found)
    print(f"{len(found)} cases: {mean:.2f} times the peer's speed, and {short} below {TARGET}")


if __name__ == "__main__":
    main()
