"""Draws bandwidth against length from the CSV that lanefold_bench_sweep prints.

Usage: chart.py SWEEP.csv OUT.png TITLE     It needs Matplotlib.
"""

import csv
import sys
from pathlib import Path

from matplotlib.figure import Figure

TYPES = ("uint8", "int16", "float16", "float32", "float64")


def draw(table: str, picture: str, title: str) -> None:
    with Path(table).open() as file:
        rows = list(csv.DictReader(file))
    workloads = dict.fromkeys(row["workload"] for row in rows)
    figure = Figure(figsize=(10, 5.5), layout="constrained")
    panels = figure.subplots(2, 3, sharex=True, sharey=True)
    for panel, workload in zip(panels.flat, workloads, strict=True):
        for name in TYPES:
            own = [row for row in rows if (row["workload"], row["type"]) == (workload, name)]
            speeds = [float(row["gigabytes_per_second"]) for row in own]
            panel.plot([int(row["elements"]) for row in own], speeds, label=name)
        panel.set_xscale("log", base=2)
        panel.set(title=workload, yscale="log")
        panel.grid(alpha=0.3)
    panels.flat[0].legend()
    figure.suptitle(title)
    figure.supxlabel("elements")
    figure.supylabel("GB/s")
    figure.savefig(picture, dpi=80)


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    draw(*sys.argv[1:])
