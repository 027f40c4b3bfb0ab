"""What the Python benchmarks share."""

import functools
import importlib
import importlib.util
import math
import multiprocessing
import os
import statistics
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from typing import Any

Call = Callable[[], Any]

# The package's stubs are made by its build, so a checkout has no types for it.
lf: Any = importlib.import_module("lanefold")


def installed(name: str) -> Any:
    return importlib.import_module(name) if importlib.util.find_spec(name) else None


def as_tuple(results: Any) -> tuple[Any, ...]:
    return results if isinstance(results, tuple) else (results,)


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


@dataclass
class Contender:
    call: Call  # on a GPU, it only queues the work
    wait: Callable[[Any], Any]  # takes what the call gave
    is_right: Callable[[Call], bool]  # makes the call that it is given, and checks the results


def queued(contender: Contender, count: int) -> Any:
    """Several calls and one wait, so that a GPU works while the host prepares the next call."""
    for _ in range(count - 1):
        contender.call()
    results = contender.call()
    contender.wait(results)
    return results


def checked(contender: Contender) -> Contender:
    if not contender.is_right(functools.partial(queued, contender, 1)):
        raise ValueError("the result is wrong")
    return contender


def time_all(contenders: dict[str, Contender]) -> dict[str, float]:
    """Microseconds for each call, which is warm. One that is slow and far behind gets no turns."""

    def single(contender: Contender) -> float:
        start = time.perf_counter()
        queued(contender, 1)
        return (time.perf_counter() - start) * 1e6

    once = {who: single(contender) for who, contender in contenders.items()}
    limit = max(4 * min(once.values()), 20_000)
    # One call may have stalled, as on fresh pages, and must not put a fast peer out of the race.
    once |= {who: min(t, single(contenders[who])) for who, t in once.items() if limit <= t < 1e6}
    counts = {who: min(math.ceil(5000 / once[who]), 8) for who in once if once[who] < limit}
    calls: dict[str, Call] = {
        who: functools.partial(queued, contenders[who], count) for who, count in counts.items()
    }
    medians = microseconds(calls, repeats=1, turns=5)
    return once | {who: medians[who] / counts[who] for who in medians}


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
