"""Times `lanefold compare` of two 1 GiB .npy files beside a NumPy script and a plain read.

Usage: files.py LANEFOLD     It needs NumPy, 2 GiB in the temporary folder and 12 GiB of memory.
"""

import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

ELEMENTS = 2**28
RUNS = 5


def figures_by_numpy(want_file: str, got_file: str) -> dict[str, float]:
    """The report of finite files: elements in float32 and sums in float64, which is fastest."""
    want, got = np.load(want_file, mmap_mode="r"), np.load(got_file, mmap_mode="r")
    error = np.abs(got - want)
    differs = error > 0
    scale = np.maximum(np.abs(want), np.abs(got))
    relative = np.divide(error, scale, out=scale, where=scale > 0)
    noise = np.square(error).sum(dtype=np.float64)
    worst = error.argmax()
    return {
        "mismatches": int(np.count_nonzero(differs)),
        "first_mismatch": int(differs.argmax()),
        "max_error": float(error[worst]),
        "max_error_index": int(worst),
        "mean_error": float(error.mean(dtype=np.float64)),
        "rmse": math.sqrt(noise / error.size),
        "max_relative_error": float(relative.max()),
        "mean_relative_error": float(relative.mean(dtype=np.float64)),
        "snr_db": 10 * math.log10(np.square(want).sum(dtype=np.float64) / noise),
    }


def write_files(want_file: str, got_file: str) -> None:
    rng = np.random.default_rng(0)
    want = rng.uniform(-2, 2, ELEMENTS).astype(np.float32)
    np.save(want_file, want)
    np.save(got_file, want + rng.uniform(-1e-3, 1e-3, ELEMENTS).astype(np.float32))
    os.sync()


def main(lanefold: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        files = [str(Path(folder, name)) for name in ("want.npy", "got.npy")]
        write_files(*files)
        commands = {
            "lanefold": [lanefold, "compare", "--json", *files],
            "NumPy": [sys.executable, __file__, *files],
            "read": ["cat", *files],
        }
        times: dict[str, list[float]] = {name: [] for name in commands}
        figures = {}
        for _ in range(RUNS):
            for name, command in commands.items():
                start = time.perf_counter()
                sink = subprocess.DEVNULL if name == "read" else subprocess.PIPE
                output = subprocess.run(command, stdout=sink, check=False).stdout
                times[name].append(time.perf_counter() - start)
                figures[name] = json.loads(output or "{}")
    for key, value in figures["NumPy"].items():
        ours = figures["lanefold"][key]
        if not math.isclose(ours, value, rel_tol=0 if isinstance(value, int) else 1e-6):
            sys.exit(f"{key} is {ours} by lanefold and {value} by NumPy")
    ours, theirs, read = (statistics.median(each) for each in times.values())
    print(f"lanefold {ours:.2f} s, NumPy {theirs:.2f} s: {theirs / ours:.1f} times as fast")
    print(f"Reading both files with cat takes {read:.2f} s")


if __name__ == "__main__":
    match sys.argv[1:]:
        case [program]:
            main(program)
        case [want_name, got_name]:
            print(json.dumps(figures_by_numpy(want_name, got_name)))
        case _:
            sys.exit(__doc__)
