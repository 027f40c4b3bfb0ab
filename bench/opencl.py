"""Times the jobs of jobs.py through OpenCL, beside lanefold on CUDA. Every result is checked.

Usage: opencl.py [--device cpu] [--power N] [PATTERN]

With `--device cpu`, OpenCL is timed beside lanefold on the CPU. Jobs of many arrays run as plans.
"""

import argparse

from job_bench import MANY, POWER_HELP, Bench, array_bytes, job_names, report
from timing import Contender, checked, time_all


def contender(bench: Bench, name: str) -> Contender:
    entries = dict(bench.prepare(name)[1])
    return checked(entries["lanefold Plan" if name in MANY else "lanefold"]())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="^(?!sweep)")
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cuda")
    parser.add_argument("--power", type=int, help=POWER_HELP)
    options = parser.parse_args()
    device, size = options.device, array_bytes(options.device, options.power)
    names = job_names(size, options.pattern)
    if not names:
        parser.error(f"no job matches {options.pattern}")
    benches = {each: Bench(device, size, "none", each) for each in ("opencl", device)}
    print(f"{'job':38} opencl us {device:>6} us  share")
    failed = False
    for name in names:
        try:
            times = time_all({who: contender(bench, name) for who, bench in benches.items()})
        except Exception as error:
            report(name, error)
            failed = True
        else:
            through, native = times["opencl"], times[device]
            print(f"{name:38} {through:9.0f} {native:9.0f} {native / through:6.0%}", flush=True)
        if device == "cuda":
            benches[device].torch.cuda.empty_cache()  # the references of whole arrays are large
    raise SystemExit(failed)


if __name__ == "__main__":
    main()
