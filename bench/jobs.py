"""Times whole jobs beside the floor and the peers: rows, transposes, stencils, sorts and more.

Usage: jobs.py [--device cuda] [--peers none|eager|compiled|all] [--csv FILE] [PATTERN]

PATTERN is a regular expression that picks jobs by name, as in "^mixed" or "sweep.*bfloat16".
The peers `eager` are NumPy and PyTorch, CuPy for orderings, groups and mixed jobs, bottleneck for
windows. `compiled` adds jax.jit, and torch.compile for ten jobs; `all` has torch.compile for every
job, which takes seconds for each. Most jobs of groups and windows have only some of these peers.
On the CPU, sorts and quantiles have only NumPy, since the others take seconds. Results are checked
against PyTorch in float64, on the device. From the CSV, chart_jobs.py draws all jobs and
chart_widths.py the sweep.
"""

import argparse
import csv
import ctypes
import functools
import os
from pathlib import Path

from job_bench import (
    MANY,
    POWER_HELP,
    Bench,
    array_bytes,
    assignments,
    job_names,
    jobs,
    new_targets,
    report,
)
from timing import fill_kernel_cache, lf


def compile_job(device: str, size: int, name: str) -> None:
    job = jobs(size)[name]
    arrays = [lf.empty(*each, device=device) for each in zip(job.shapes, job.dtypes(), strict=True)]
    lf.compile(*assignments(job, arrays, new_targets(job, arrays, device)))


def keep_freed_memory() -> None:
    """Has malloc reuse its pages, so that peers on the CPU pay no page faults for their results."""
    trim_threshold, mmap_max, arena_max = -1, -4, -8
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        for option, value in ((trim_threshold, -1), (mmap_max, 0), (arena_max, 1)):
            mallopt(option, value)


def print_rows(name: str, times: dict[str, float]) -> None:
    ours = {who: value for who, value in times.items() if who.startswith("lanefold")}
    peers = {who: value for who, value in times.items() if who not in ours and who != "floor"}
    listed = ", ".join(f"{who} {value:.0f}" for who, value in peers.items())
    for who, value in ours.items():
        label = name + who.removeprefix("lanefold")
        lead = f"{min(peers.values()) / value:6.2f}" if peers else ""
        print(f"{label:38} {value:9.0f} {times['floor'] / value:6.0%} {lead}  {listed}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="")
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    parser.add_argument("--peers", choices=("none", "eager", "compiled", "all"), default="compiled")
    parser.add_argument("--csv", default=os.devnull)
    parser.add_argument("--power", type=int, help=POWER_HELP)
    options = parser.parse_args()
    device = options.device
    size = array_bytes(device, options.power)
    names = job_names(size, options.pattern)
    formulas = [name for name in names if name not in MANY]
    if not names:
        parser.error(f"no job matches {options.pattern}")
    if device == "cpu":
        keep_freed_memory()
    elif len(formulas) > 8:
        fill_kernel_cache(functools.partial(compile_job, device, size), formulas)
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    bench = Bench(device, size, options.peers)
    if bench.jax:
        try:
            bench.compile_for_jax(formulas)
        except RuntimeError as error:
            report("jax.jit", error)
    print(f"A read takes {bench.read_time:.0f} us and a copy {bench.copy_time:.0f} us")
    print(f"{'job':38}        us  floor x peer  peers, us")
    failed = False
    with Path(options.csv).open("w", buffering=1) as file:
        table = csv.writer(file)
        table.writerow(("job", "contender", "microseconds"))
        for name in names:
            try:
                times, passed = bench.run(name)
            except Exception as error:
                report(name, error)
                times, passed = {}, False
            failed = failed or not passed
            print_rows(name, times)
            table.writerows((name, who, f"{value:.1f}") for who, value in times.items())
            if device == "cuda" and not name.startswith("sweep"):
                bench.torch.cuda.empty_cache()  # the references of whole arrays are large
    raise SystemExit(failed)


if __name__ == "__main__":
    main()
