"""Times `lf.jit` on unchanged NumPy programs, beside NumPy, Numba, `jax.jit` and `torch.compile`.

Usage: jit.py [--elements N,...] [--peers NAME,...] [--device cuda] [PATTERN]

A cell has the speed as a multiple of NumPy's, and the first call's time in milliseconds. A dash
says that the peer refused the program as it is written, or gave another result. Numba is timed
with and without `parallel`, and the better counts. JAX gets `jax.numpy` for `np`, and arrays of its
own. With a GPU, the arrays are CuPy's, whose own run of the program is then the baseline.
"""

import argparse
import copy
import re
import statistics
import time
import warnings
from collections.abc import Callable, Iterator
from types import FunctionType
from typing import Any

import numpy as np
from numpy_programs import PROGRAMS
from timing import Call, installed, lf, microseconds

Form = tuple[Callable[..., Any], Callable[[Any], Any]]  # the function, and what makes its arrays


def with_module(program: Any, module: Any) -> Any:
    return FunctionType(program.__code__, {**program.__globals__, "np": module}, program.__name__)


def numba_forms(numba: Any, program: Any) -> Iterator[Form]:
    for parallel in (False, True):
        yield numba.njit(program, parallel=parallel), np.copy


def jax_forms(jax: Any, program: Any) -> Iterator[Form]:
    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_platforms", "cpu")
    compiled = jax.jit(with_module(program, jax.numpy))
    yield lambda *arrays: jax.block_until_ready(compiled(*arrays)), jax.numpy.asarray


def torch_forms(torch: Any, program: Any) -> Iterator[Form]:
    yield torch.compile(program, dynamic=False), np.copy


PEERS = {"numba": numba_forms, "jax": jax_forms, "torch": torch_forms}


def gpu_forms(program: Any) -> dict[str, list[Form]]:
    cupy, torch = installed("cupy"), installed("torch")

    def waited(function: Any) -> Callable[..., Any]:
        return lambda *arrays: (function(*arrays), cupy.cuda.runtime.deviceSynchronize())[0]

    return {
        "cupy": [(waited(with_module(program, cupy)), cupy.asarray)],
        "lanefold": [(waited(lf.jit(program)), cupy.asarray)],
        "lanefold on torch": [(waited(lf.jit(program)), lambda x: torch.from_numpy(x).cuda())],
    }


def cpu_forms(program: Any, peers: list[str]) -> dict[str, list[Form]]:
    forms: dict[str, list[Form]] = {
        "numpy": [(program, np.copy)],
        "lanefold": [(lf.jit(program), np.copy)],
    }
    for name in peers:
        if module := installed(name):
            forms[name] = list(PEERS[name](module, program))
    return forms


def on_host(result: Any, arguments: list[Any]) -> list[Any]:
    results = [] if result is None else result if isinstance(result, tuple) else [result]
    return [
        x.get() if hasattr(x, "get") else np.asarray(x.cpu() if hasattr(x, "cpu") else x)
        for x in (*results, *arguments)
    ]


def first_call(form: Form, given: tuple[Any, ...], want: list[Any]) -> tuple[Call, float]:
    """A call to time, and the seconds that the first took. Raises if its results are wrong."""
    function, make = form
    arguments = [make(each) for each in given]
    start = time.perf_counter()
    result = function(*arguments)
    seconds = time.perf_counter() - start
    error = 1e-4 if given[0].dtype == np.float32 else 1e-9
    for got, wanted in zip(on_host(result, arguments), want, strict=True):
        np.testing.assert_allclose(got, wanted, rtol=error, atol=error)
    return lambda: function(*arguments), seconds


def measure(
    forms: dict[str, list[Form]], program: Any, given: Any
) -> dict[str, tuple[float, float]]:
    """For each contender that takes the program: microseconds, and its first call's seconds."""
    arguments = list(copy.deepcopy(given))
    want = on_host(program(*arguments), arguments)
    calls, firsts = {}, {}
    for name, each in forms.items():
        for place, form in enumerate(each):
            key = f"{name}/{place}"
            try:
                calls[key], firsts[key] = first_call(form, given, want)
            except Exception:
                if name not in PEERS:
                    raise
    once = microseconds(dict(list(calls.items())[:1]), 1, turns=1, rests=False)
    repeats = max(1, round(5000 / max(once.values())))
    times = microseconds(calls, repeats, turns=5 if repeats == 1 else 9)
    slowest_first = sorted(times, key=lambda key: -times[key])
    return {key.partition("/")[0]: (times[key], firsts[key]) for key in slowest_first}


def table(elements: int, options: argparse.Namespace) -> None:
    speeds: dict[str, dict[str, float]] = {}
    print(f"\n{elements} elements")
    for name, (program, maker) in PROGRAMS.items():
        if not re.search(options.pattern, name):
            continue
        forms = (
            gpu_forms(program) if options.device == "cuda" else cpu_forms(program, options.peers)
        )
        found = measure(forms, program, maker(np.random.default_rng(0), elements))
        baseline, *others = forms
        line = f"{name:20} {baseline} {found[baseline][0]:9.0f} us"
        for other in others:
            cell = "-"
            if other in found:
                speeds.setdefault(other, {})[name] = speed = found[baseline][0] / found[other][0]
                cell = f"{speed:.2f}x ({found[other][1] * 1e3:.1f})"
            line += f"  {other} {cell:17}"
        print(line, flush=True)
    for other, each in speeds.items():
        ours = statistics.geometric_mean(speeds["lanefold"][name] for name in each)
        print(
            f"{other}: {statistics.geometric_mean(each.values()):.2f}x over {len(each)} programs, "
            f"the least {min(each.values()):.2f}x; lanefold has {ours:.2f}x on those"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="")
    parser.add_argument("--elements", default="10000,100000,4000000")
    parser.add_argument(
        "--peers", default=",".join(PEERS), type=lambda text: re.findall(r"\w+", text)
    )
    parser.add_argument("--device", default="cpu", choices=("cpu", "cuda"))
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for elements in options.elements.split(","):
        table(int(elements), options)


if __name__ == "__main__":
    main()
