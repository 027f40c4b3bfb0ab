"""Looks for cliffs: single calls that lose to NumPy on the CPU, or to eager PyTorch on a GPU.

Usage: cliffs.py [--device cuda] [--elements N] [--worst N] [PATTERN]

It sweeps calls over element types and layouts, checks each result against the peer's in float64,
and lists the worst ratios.
PATTERN is a regular expression that picks cases by name, as in "max.*uint8".
"""

import argparse
import functools
import itertools
import math
import re
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from timing import Call, fill_kernel_cache, installed, lf, microseconds, waiting

TARGET = 0.8  # of the peer's speed
FLOATS = ("float32", "float64")
TYPES = (*FLOATS, "uint8", "int16", "int32", "int64")


@dataclass
class Case:
    # Takes a module with NumPy's names, and two arrays.
    theirs: Callable[[Any, Any, Any], Any]
    ours: Callable[[Any, Any], Any] | None = None  # if it is spelt otherwise
    types: tuple[str, ...] = TYPES
    # Makes the second operand from the first one's shape, if it is no array like the first.
    second: Callable[[tuple[int, ...]], Any] | None = None


def statistic(ours: str, theirs: str, axis: int | None) -> Case:
    along = {} if axis is None else {"axis": axis}
    divisor = {"correction": 0} if ours == "var" else {}
    return Case(
        lambda xp, x, y: getattr(xp, theirs)(x, **along, **divisor),
        lambda x, y: getattr(lf, ours)(x, **along),
    )


def scan(axis: int) -> Case:
    return Case(lambda xp, x, y: xp.cumsum(x, axis), lambda x, y: lf.inclusive_scan(x, axis=axis))


def few_rows(shape: tuple[int, ...]) -> Any:
    mask = np.random.default_rng(0).random(shape[0]) < 0.02
    mask[0] = True
    return mask


def take(axis: int, count: int | None = None) -> Case:
    """By random int64 indices: as many as the axis is long, or `count`."""
    return Case(
        lambda xp, x, y: np.take(x, y, axis) if xp is np else xp.index_select(x, axis, y),
        lambda x, y: lf.take(x, y, axis=axis),
        second=lambda shape: np.random.default_rng(0).integers(
            shape[axis], size=count or shape[axis]
        ),
    )


def concat(axis: int) -> Case:
    return Case(
        lambda xp, x, y: xp.concatenate((x, y), axis), lambda x, y: lf.concat((x, y), axis=axis)
    )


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
    "copy_if of 2% of the rows": Case(lambda xp, x, y: x[y], lf.copy_if, second=few_rows),
    "x // 7": Case(lambda xp, x, y: x // 7),
    "x % 7": Case(lambda xp, x, y: x % 7),
    "take along 0": take(0),
    "take along 1": take(1),
    "take of 100 rows": take(0, 100),
    "take of any elements": Case(
        lambda xp, x, y: xp.take(x, y),
        lf.take,
        second=lambda shape: np.random.default_rng(0).integers(math.prod(shape), size=shape),
    ),
    "concat with y along 0": concat(0),
    "concat with y along 1": concat(1),
    "searchsorted in 100": Case(
        lambda xp, x, y: xp.searchsorted(y, x),
        lambda x, y: lf.searchsorted(y, x),
        second=lambda shape: np.geomspace(1e-3, 12, 100),
    ),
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


def names(pattern: str, count: int) -> Iterator[str]:
    for dtype, (layout, (_, *views)) in itertools.product(TYPES, layouts(count).items()):
        for call, case in CASES.items():
            name = f"{call}, {dtype}, {layout}"
            ignores_y = "y" not in call.split() and views[0] is not views[1]
            if dtype in case.types and not ignores_y and re.search(pattern, name):
                yield name


@functools.cache
def peer(device: str) -> Any:
    return np if device == "cpu" else installed("torch")


@functools.lru_cache(maxsize=1)
def inputs(device: str, dtype: str, shape: tuple[int, int]) -> list[Any]:
    """Two dense arrays, of floats in [0, 1) or of integers in [0, 12)."""
    # The fractions of large sines are as good as random, and the device makes them itself.
    steps = (lf.sin(lf.iota(shape, "float64") + start) * 1e5 for start in (0.25, 0.5))
    spread = [(each - lf.floor(each)) * (1 if dtype in FLOATS else 12) for each in steps]
    return [lf.eval(lf.cast(each, dtype), stream=shared_stream(device)) for each in spread]


@functools.lru_cache(maxsize=1)
def peer_inputs(device: str, dtype: str, shape: tuple[int, int]) -> list[Any]:
    """Copies in the peer's own memory: lanefold orders a shared array with the peer's stream."""
    xp = peer(device)
    copies = [lf.eval(each) for each in inputs(device, dtype, shape)]
    return [xp.asarray(xp.from_dlpack(each), copy=True) for each in copies]


def operands(name: str, device: str, count: int, for_peer: bool) -> tuple[Case, Any, Any]:
    call, dtype, layout = name.split(", ")
    shape, *views = layouts(count)[layout]
    dense = (peer_inputs if for_peer else inputs)(device, dtype, shape)
    x, y = (view(each) for view, each in zip(views, dense, strict=True))
    if second := CASES[call].second:
        y = (peer(device) if for_peer else lf).asarray(second(tuple(x.shape)), device=device)
    return CASES[call], x, y


def our_call(device: str, count: int, name: str) -> Call:
    case, x, y = operands(name, device, count, for_peer=False)
    build = case.ours or functools.partial(case.theirs, lf)
    stream = shared_stream(device)
    return waiting(lambda: lf.eval(build(x, y), stream=stream), stream.synchronize)


@functools.cache
def shared_stream(device: str) -> Any:
    return lf.Stream(device)


def compile_case(device: str, count: int, name: str) -> None:
    our_call(device, count, name)()


def is_right(xp: Any, got: Any, case: Case, x: Any, y: Any) -> bool:
    """Compares on the device. Float64 holds every result of these integers exactly."""
    wide = functools.partial(xp.asarray, dtype=xp.float64)
    want = wide(case.theirs(xp, wide(x), y if case.second else wide(y)))
    own = xp.from_dlpack(lf.eval(lf.cast(got, "float64")))
    return own.shape == want.shape and bool(xp.allclose(own, want, 1e-5, 1e-7))


def measure(name: str, device: str, count: int) -> dict[str, float] | None:
    """Microseconds, or None if the peer lacks the call. It raises if lanefold is wrong."""
    xp = peer(device)
    case, x, y = operands(name, device, count, for_peer=True)
    ours = our_call(device, count, name)
    if not is_right(xp, ours(), case, x, y):
        raise ValueError("the result is wrong")
    wait = (lambda: None) if device == "cpu" else xp.cuda.synchronize
    theirs = waiting(lambda: case.theirs(xp, x, y), wait)
    start = time.perf_counter()
    try:
        theirs()
    except (RuntimeError, NotImplementedError):
        return None  # PyTorch lacks some calls for some types
    once = (time.perf_counter() - start) * 1e6
    if once > 100_000:  # the peer has cliffs too, which need no precise figure
        own = microseconds({"ours": ours}, repeats=1, turns=3, rests=False)
        if once > 10 * own["ours"]:
            return own | {"peer": once}
    return microseconds({"ours": ours, "peer": theirs}, repeats=1, turns=3, rests=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="")
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    parser.add_argument("--elements", type=int, help="by default 4 million, and 16 on a GPU")
    parser.add_argument("--worst", type=int, default=30)
    options = parser.parse_args()
    device = options.device
    count = options.elements or (4_000_000 if device == "cpu" else 16_000_000)
    chosen = list(names(options.pattern, count))
    if not chosen:
        parser.error(f"no case matches {options.pattern}")
    if device != "cpu":
        fill_kernel_cache(functools.partial(compile_case, device, count), chosen)
    found = []
    failed = False
    for name in chosen:
        try:
            if times := measure(name, device, count):
                found.append((times["peer"] / times["ours"], times["ours"], times["peer"], name))
        except Exception as error:
            print(f"FAILED {name}: {error}", flush=True)
            failed = True
    print("x the peer  ours, us  peer, us")
    for ratio, ours, theirs, name in sorted(found)[: options.worst]:
        print(f"{ratio:10.2f} {ours:9.0f} {theirs:9.0f}  {name}")
    if ratios := [ratio for ratio, *_ in found]:
        mean, short = statistics.geometric_mean(ratios), sum(each < TARGET for each in ratios)
        print(f"{len(found)} cases: {mean:.2f} times the peer's speed, and {short} below {TARGET}")
    raise SystemExit(failed)


if __name__ == "__main__":
    main()
