"""Times `lanefold compare` of whole checkpoints beside a plain read, a PyTorch script and h5diff.

Usage: checkpoints.py LANEFOLD [CASE...]     The cases are below; by default all of them.

It needs PyTorch, safetensors and h5py, and 20 GiB of memory and of space in the temporary folder.
Each time is that of a whole process, with the files in the page cache, except that PyTorch's is
also given without its start-up. Memory is the peak resident size, which includes mapped pages.
"""

import json
import math
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

RUNS = 5
RTOL = 2**-8
WIDTH = 1024


class Case(NamedTuple):
    layers: int  # of a transformer with 12.6 million weights in each, beside 31 million embeddings
    want: str = "float32"
    got: str = "bfloat16"
    form: str = "safetensors"
    small_arrays: int = 0
    with_pytorch: bool = True


CASES = {
    "usual": Case(16),
    "float32": Case(16, got="float32"),
    "bfloat16": Case(16, want="bfloat16"),
    "float8": Case(16, want="bfloat16", got="float8_e4m3fn", with_pytorch=False),
    "ten_times": Case(183, with_pytorch=False),
    "many": Case(0, small_arrays=100_000),
    "hdf5": Case(16, got="float32", form="h5", with_pytorch=False),
    "hdf5_gzip": Case(2, got="float32", form="gzip.h5", with_pytorch=False),
}


def shapes(case: Case) -> Iterator[tuple[str, tuple[int, ...]]]:
    for i in range(case.small_arrays):
        yield f"group{i // 100}.array{i % 100}", (1 + i * 37 % 500,)
    if case.layers:
        yield "embeddings.weight", (30522, WIDTH)
    for layer in range(case.layers):
        for part, rows, columns in [("qkv", 3, 1), ("out", 1, 1), ("up", 4, 1), ("down", 1, 4)]:
            yield f"layers.{layer}.{part}.weight", (rows * WIDTH, columns * WIDTH)
            yield f"layers.{layer}.{part}.bias", (rows * WIDTH,)


def write_files(case: Case, paths: list[str]) -> None:
    """The second is the first rounded to bfloat16, or to its own type, with one element changed."""
    import torch
    from safetensors.torch import save_file

    torch.manual_seed(0)
    pool = torch.randn(32 * WIDTH * WIDTH) * 0.05
    pools = [pool.to(getattr(torch, case.want)), pool.bfloat16().to(getattr(torch, case.got))]
    for side, path in enumerate(paths):
        tensors = {
            name: pools[side][i : i + math.prod(shape)].reshape(shape).clone()
            for i, (name, shape) in enumerate(shapes(case))
        }
        if side == 1:
            next(reversed(tensors.values()))[-1] = 3
        if case.form == "safetensors":
            save_file(tensors, path)
            continue
        import h5py

        with h5py.File(path, "w") as file:
            for name, x in tensors.items():
                compression = "gzip" if case.form == "gzip.h5" else None
                file.create_dataset(name, data=x.numpy(), compression=compression)
    os.sync()


def totals_by_pytorch(want_file: str, got_file: str) -> dict[str, Any]:
    """A row for each tensor. Elements and sums are float32, which is fastest."""
    import torch
    from safetensors import safe_open

    start = time.perf_counter()
    rows = []
    with safe_open(want_file, "pt") as wants, safe_open(got_file, "pt") as gots:
        for name in wants.keys():  # noqa: SIM118
            a, b = wants.get_tensor(name).flatten(), gots.get_tensor(name).flatten()
            step = 2**16 if torch.bfloat16 in (a.dtype, b.dtype) else 1
            a, b = a.float(), b.float()
            error, sizes = (a - b).abs_(), (a.abs(), b.abs())
            differs = error > RTOL * sizes[0]
            relative = (error / torch.maximum(*sizes)).nan_to_num_(0)
            places = [
                size.view(torch.int32) * x.sign().int()
                for size, x in zip(sizes, (a, b), strict=True)
            ]
            largest, at = error.max(0)
            row = {
                "mismatches": differs.count_nonzero(),
                "first_mismatch": differs.view(torch.uint8).argmax(),
                "max_error": largest,
                "max_error_index": at,
                "errors": error.sum(),
                "noise": error.dot(error),
                "max_relative_error": relative.max(),
                "relative_errors": relative.sum(),
                "max_ulp_error": (places[0] - places[1]).abs_().max() / step,
                "want": a.dot(a),
                "got": b.dot(b),
                "dot": a.dot(b),
            }
            rows.append({key: value.item() for key, value in row.items()} | {"count": len(a)})
    total = {key: math.fsum(row[key] for row in rows) for key in rows[0]}
    return {
        key: max(row[key] for row in rows)
        for key in ("max_error", "max_relative_error", "max_ulp_error")
    } | {
        "mismatches": total["mismatches"],
        "mean_error": total["errors"] / total["count"],
        "mean_relative_error": total["relative_errors"] / total["count"],
        "snr_db": 10 * math.log10(total["want"] / total["noise"]),
        "cosine": total["dot"] / math.sqrt(total["want"] * total["got"]),
        "seconds": time.perf_counter() - start,
    }


def timed(command: list[str], runs: int) -> tuple[float, float]:
    """The median seconds, and the most MiB."""
    times, peak = [], 0
    for _ in range(runs):
        start = time.perf_counter()
        child = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        times.append(time.perf_counter() - start)
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode not in (0, 1):
            sys.exit(f"{command} failed")
        peak = max(peak, usage.ru_maxrss)
    return statistics.median(times), peak / 1024


def run_case(lanefold: str, name: str, folder: str) -> str:
    case = CASES[name]
    files = [str(Path(folder, f"{side}.{case.form}")) for side in ("want", "got")]
    myself = [sys.executable, __file__]
    subprocess.run([*myself, "--write", name, *files], check=True)
    command = [lanefold, "compare", *files, "--rtol", str(RTOL)]
    output = subprocess.run([*command, "--json", "--top", "1"], stdout=subprocess.PIPE, check=False)
    table = json.loads(output.stdout)
    if (table["arrays"][0]["name"], table["arrays"][0]["worst_got"]) != ([*shapes(case)][-1][0], 3):
        sys.exit(f"{name}: the changed element is not the worst")

    read, _ = timed(["cat", *files], RUNS)
    ours, memory = timed(command, RUNS)
    size = sum(map(os.path.getsize, files)) / 1e9
    line = f"{name}: {size:.2f} GB, {table['totals']['arrays']} arrays; lanefold {ours:.3f} s and "
    line += f"{memory:.0f} MiB; cat {read:.3f} s, so {ours / read:.2f} times that"
    if case.with_pytorch:
        start = time.perf_counter()
        theirs = json.loads(subprocess.check_output([*myself, "--pytorch", *files]))
        whole, work = time.perf_counter() - start, theirs.pop("seconds")
        for key, value in theirs.items():
            if not math.isclose(table["totals"][key], value, rel_tol=1e-3):
                sys.exit(f"{name}: {key} is {table['totals'][key]}, and {value} by PyTorch")
        line += f"; PyTorch {whole:.2f} s ({whole / ours:.1f}x), "
        line += f"{work:.2f} s of work ({work / ours:.1f}x)"
    if case.form != "safetensors" and shutil.which("h5diff"):
        h5diff, memory = timed(["h5diff", f"--relative={RTOL}", *files], 1)
        line += f"; h5diff {h5diff:.2f} s ({h5diff / ours:.1f}x) and {memory:.0f} MiB"
    return line


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--write", case_name, *paths]:
            write_files(CASES[case_name], paths)
        case ["--pytorch", want_name, got_name]:
            print(json.dumps(totals_by_pytorch(want_name, got_name)))
        case [program, *names] if CASES.keys() >= set(names):
            for case_name in names or CASES:
                with tempfile.TemporaryDirectory() as temporary:
                    print(run_case(program, case_name, temporary), flush=True)
        case _:
            sys.exit(f"{__doc__}\nCases: {' '.join(CASES)}")
