"""Times lanefold's Python package beside the array libraries that are installed.

Usage: peers.py [--device cuda] [WORKLOAD...]

The workloads are those of lanefold_bench_cpu, and two more of math functions. Every contender is
called from Python and checked against NumPy in float64. Peers that can write to arrays made
beforehand are also timed that way.
"""

import argparse
import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from timing import Call, as_tuple, installed, lf, microseconds, waiting

Formula = Callable[[Any, Any], Any]
PROBE_STEP = 1021  # between the elements of a stored result that are checked


@dataclass
class Workload:
    ours: Formula
    # Takes a module with NumPy's names, and the two arrays.
    theirs: Callable[[Any, Any, Any], Any]
    dtype: str = "float32"
    numexpr: str = ""
    # As `theirs`, with two more arrays like x to write to.
    reusing: Callable[[Any, Any, Any, Any, Any], Any] | None = None
    traceable: bool = True  # whether the results' shapes are known beforehand


def errors4(xp: Any, x: Any, y: Any) -> Any:
    error = abs(x - y)
    relative = error / xp.maximum(abs(x), abs(y))
    return error.max(), error.mean(), xp.sqrt(error @ error), relative.max()


def errors4_into(xp: Any, x: Any, y: Any, a: Any, b: Any) -> Any:
    larger = xp.maximum(xp.abs(x, out=a), xp.abs(y, out=b), out=b)
    error = xp.abs(xp.subtract(x, y, out=a), out=a)
    relative = xp.divide(error, larger, out=b)
    return error.max(), error.mean(), xp.sqrt(error @ error), relative.max()


def maxerr_into(xp: Any, x: Any, y: Any, a: Any, b: Any) -> Any:
    return xp.subtract(xp.maximum(x, y, out=a), xp.minimum(x, y, out=b), out=a).max()


def crossings_into(xp: Any, x: Any, y: Any, a: Any, b: Any) -> Any:
    return xp.count_nonzero(xp.multiply(x[:-1], x[1:], out=a[1:]) < 0)


def chain_into(xp: Any, x: Any, y: Any, a: Any, b: Any) -> Any:
    bell = xp.exp(xp.negative(xp.multiply(x, x, out=a), out=a), out=a)
    return xp.add(xp.multiply(bell, xp.sin(y, out=b), out=a), 0.5, out=a)


def scan_into(xp: Any, x: Any, y: Any, a: Any, b: Any) -> Any:
    return xp.cumsum(x, 0, dtype=x.dtype, out=a)


def our_errors4(x: Any, y: Any) -> Any:
    each = (lf.max_error, lf.mean_error, lf.norm_diff_l2, lf.max_relative_error)
    return tuple(statistic(x, y) for statistic in each)


def gelu(xp: Any, x: Any) -> Any:
    return 0.5 * x * (1 + xp.tanh(0.7978845608 * (x + 0.044715 * x * x * x)))


def widened_dot(xp: Any, x: Any, y: Any) -> Any:
    return (xp.asarray(x, dtype=xp.int32) * y).sum(dtype=xp.int64)


WORKLOADS = {
    "sum": Workload(lambda x, y: lf.sum(x), lambda xp, x, y: x.sum(), numexpr="sum(x)"),
    "dot": Workload(lf.dot, lambda xp, x, y: x @ y, numexpr="sum(x * y)"),
    "argmax": Workload(lambda x, y: lf.argmax(x), lambda xp, x, y: x.argmax()),
    "l2diff": Workload(
        lf.norm_diff_l2,
        lambda xp, x, y: xp.linalg.norm(x - y),
        reusing=lambda xp, x, y, a, b: xp.sqrt(xp.subtract(x, y, out=a) @ a),
    ),
    "errors4": Workload(our_errors4, errors4, reusing=errors4_into),
    "stats4": Workload(
        lambda x, y: (lf.min(x), lf.max(x), lf.mean(x), lf.stddev(x)),
        lambda xp, x, y: (x.min(), x.max(), x.mean(), x.std()),
    ),
    "dot_i16": Workload(lf.dot, widened_dot, "int16"),
    "maxerr_u8": Workload(
        lf.max_error,
        lambda xp, x, y: (xp.maximum(x, y) - xp.minimum(x, y)).max(),
        "uint8",
        reusing=maxerr_into,
    ),
    "crossings": Workload(
        lambda x, y: lf.zero_crossings(x),
        lambda xp, x, y: xp.count_nonzero(x[:-1] * x[1:] < 0),
        reusing=crossings_into,
    ),
    "axpy": Workload(
        lambda x, y: 2.5 * x + y,
        lambda xp, x, y: 2.5 * x + y,
        numexpr="gain * x + y",
        reusing=lambda xp, x, y, a, b: xp.add(xp.multiply(x, 2.5, out=a), y, out=a),
    ),
    "chain": Workload(
        lambda x, y: lf.exp(-x * x) * lf.sin(y) + 0.5,
        lambda xp, x, y: xp.exp(-x * x) * xp.sin(y) + 0.5,
        numexpr="exp(-x * x) * sin(y) + half",
        reusing=chain_into,
    ),
    "logistic": Workload(
        lambda x, y: lf.mean(lf.log1p(lf.exp(-x * y))),
        lambda xp, x, y: xp.log1p(xp.exp(-x * y)).mean(),
    ),
    "gelu": Workload(lambda x, y: gelu(lf, x), lambda xp, x, y: gelu(xp, x)),
    "scan_i32": Workload(
        lambda x, y: lf.inclusive_scan(x, dtype="int32"),
        lambda xp, x, y: xp.cumsum(x, 0, dtype=xp.int32),
        "int32",
        reusing=scan_into,
    ),
    "scan_f32": Workload(
        lambda x, y: lf.inclusive_scan(x), lambda xp, x, y: xp.cumsum(x, 0), reusing=scan_into
    ),
    "copy_if": Workload(
        lambda x, y: lf.copy_if(x, x > 0), lambda xp, x, y: x[x > 0], traceable=False
    ),
}


def contenders(work: Workload, device: str, x: Any, y: Any) -> Iterator[tuple[str, Call]]:
    """Each call waits for its results. lanefold's comes first."""
    on_gpu = device != "cpu"
    ours = [lf.asarray(each, device=device) for each in (x, y)]
    stream = lf.Stream(device)

    def evaluate() -> Any:
        results = lf.eval(*as_tuple(work.ours(*ours)), stream=stream)
        stream.synchronize()
        return results

    yield "lanefold", evaluate
    if not on_gpu:
        yield from eager("NumPy", work, np, (x, y), lambda: None)
    if not on_gpu and work.numexpr and (numexpr := installed("numexpr")):
        names = {"x": x, "y": y, "gain": np.float32(2.5), "half": np.float32(0.5)}
        out = np.empty_like(x) if work.reusing else None
        yield "numexpr", lambda: numexpr.evaluate(work.numexpr, names, out=out)
    if on_gpu and (cupy := installed("cupy")):
        arrays = cupy.asarray(x), cupy.asarray(y)
        yield from eager("CuPy", work, cupy, arrays, cupy.cuda.Device().synchronize)
    if torch := installed("torch"):
        tensors = [torch.as_tensor(each, device=device) for each in (x, y)]
        wait = torch.cuda.synchronize if on_gpu else torch.cpu.synchronize
        yield from eager("PyTorch", work, torch, tensors, wait)
        torch.compiler.reset()
        compiled = torch.compile(lambda a, b: work.theirs(torch, a, b))
        yield "torch.compile", waiting(lambda: compiled(*tensors), wait)
    if work.traceable and (jax := installed("jax")):
        jax.config.update("jax_enable_x64", True)
        traced = jax.jit(lambda a, b: work.theirs(jax.numpy, a, b))
        placed = jax.device_put((x, y), jax.devices(device)[0])
        yield "jax.jit", lambda: jax.block_until_ready(traced(*placed))


def eager(name: str, work: Workload, xp: Any, xy: Any, wait: Call) -> Iterator[tuple[str, Call]]:
    yield name, waiting(lambda: work.theirs(xp, *xy), wait)
    if reusing := work.reusing:
        a, b = (xp.empty_like(each) for each in xy)
        yield f"{name} out=", waiting(lambda: reusing(xp, xy[0], xy[1], a, b), wait)


def is_right(got: Any, want: Any, tolerance: float) -> bool:
    """Floats may differ by `tolerance` times the larger of 1 and the largest result."""
    for own, whole in zip(as_tuple(got), as_tuple(want), strict=True):
        if tuple(getattr(own, "shape", ())) != np.shape(whole):
            return False
        value, expected = probes(own), probes(whole)
        slack = tolerance * max(np.max(np.abs(expected)), 1) if value.dtype.kind == "f" else 0
        if not np.all(np.abs(value - expected) <= slack):
            return False
    return True


def probes(result: Any) -> Any:
    """A result of any library in NumPy; of a long one, spaced elements that end with the last."""
    if np.isscalar(result):
        return np.asarray(result)
    array = lf.asarray(result)
    return np.asarray(lf.read(array[::-PROBE_STEP] if array.ndim else array))


@functools.cache
def inputs(dtype: str, count: int) -> list[Any]:
    rng = np.random.default_rng(0)
    if dtype == "float32":
        return [rng.random(count, np.float32) * 4 - 2 for _ in "xy"]
    return [
        np.frombuffer(bytearray(rng.bytes(count * np.dtype(dtype).itemsize)), dtype) for _ in "xy"
    ]


def run_workload(name: str, device: str) -> bool:
    """Prints a row, and gives whether lanefold's result is right."""
    work = WORKLOADS[name]
    count = 2**26 if device == "cpu" else 2**30 // np.dtype(work.dtype).itemsize
    x, y = inputs(work.dtype, count)
    wide = np.float64 if work.dtype == "float32" else work.dtype
    want = work.theirs(np, np.asarray(x, wide), np.asarray(y, wide))
    calls = dict(contenders(work, device, x, y))
    wrong = [
        who
        for who, call in calls.items()
        if not is_right(call(), want, 1e-6 if who == "lanefold" else 1e-2)
    ]
    times = microseconds(calls, 1 if device == "cpu" else 5)
    ours = times.pop("lanefold")
    peers = ", ".join(f"{who} {value:.0f}" for who, value in times.items())
    print(f"{name:10} {ours:11.0f} {min(times.values()) / ours:11.2f}  {peers}", flush=True)
    if wrong:
        print("  FAILED", ", ".join(wrong))
    return "lanefold" not in wrong


def run_small_call(device: str) -> None:
    x = np.ones(16 if device == "cpu" else 4096, np.float32)
    ours = lf.asarray(x, device=device)
    calls: dict[str, Call] = {"lanefold": lambda: lf.read(lf.sum(ours))}
    if device == "cpu":
        calls["lanefold from NumPy"] = lambda: lf.read(lf.sum(x))
        calls["NumPy"] = x.sum
    if torch := installed("torch"):
        tensor = torch.as_tensor(x, device=device)
        calls["PyTorch"] = lambda: tensor.sum().item()
    if any(call() != x.size for call in calls.values()):
        raise SystemExit("a small sum is wrong")
    times = ", ".join(f"{who} {value:.2f}" for who, value in microseconds(calls, 2000).items())
    print(f"A sum of {x.size} elements to a Python number, us: {times}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", default=list(WORKLOADS))
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    options = parser.parse_args()
    if unknown := set(options.workloads) - set(WORKLOADS):
        parser.error(f"{', '.join(unknown)}: the workloads are {', '.join(WORKLOADS)}")
    print(f"{'workload':10} lanefold us x best peer  peers, us")
    right = [run_workload(name, options.device) for name in options.workloads]
    run_small_call(options.device)
    raise SystemExit(0 if all(right) else 1)


if __name__ == "__main__":
    main()
