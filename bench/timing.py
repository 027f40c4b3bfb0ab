"""What the Python benchmarks share."""

import importlib
import importlib.util
import multiprocessing
import os
import statistics
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any

Call = Callable[[], Any]

# The package's stubs are made by its build, so a checkout has no types for it.
lf: Any = importlib.import_module("lanefold")


def installed(name: str) -> Any:
    return importlib.import_module(name) if importlib.util.find_spec(name) else None


def waiting(call: Call, wait: Call) -> Call:
    return lambda: (call(), wait())[0]


def let_threads_rest() -> None:
    """Waits until no thread spins. OpenBLAS's do so long enough to halve the next one's speed."""
    for _ in range(60):
        used = time.process_time()
        time.sleep(0.005)
        if time.process_time() - used < 0.001:
            return


def microseconds(
    calls: dict[str, Call], repeats: int, turns: int = 7, rests: bool = True
) -> dict[str, float]:
    """Medians, taken in turns so that a change in the machine's load touches all."""
    samples: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(turns):
        for name, call in calls.items():
            if rests:
                let_threads_rest()
            call()
            start = time.perf_counter()
            for _ in range(repeats):
                call()
            samples[name].append((time.perf_counter() - start) / repeats * 1e6)
    return {name: statistics.median(each) for name, each in samples.items()}


def fill_kernel_cache(compile_case: Callable[[str], None], names: Sequence[str]) -> None:
    """Compiles the cases' kernels on all cores, so that this process finds them on disk.

    It uses processes, since NVRTC's threads wait for one another. A case that fails here will fail
    again when it is timed, and is reported then.
    """
    start = time.perf_counter()
    workers = min(len(os.sched_getaffinity(0)), len(names), 14)
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool:
        for name in names:
            pool.submit(compile_case, name)
    print(f"Compiled lanefold's kernels in {time.perf_counter() - start:.0f} s", flush=True)
