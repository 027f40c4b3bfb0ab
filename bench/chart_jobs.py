"""Draws each job's speed against its best peer, from the CSV files that jobs.py writes.

Usage: chart_jobs.py OUT.png MACHINE=JOBS.csv...     It needs Matplotlib.

For example: chart_jobs.py jobs.png "H200=gpu.csv" "2 cores=two.csv". Several files may have one
MACHINE. A family of jobs, such as a sweep of widths, gets one row, with a line over its range.
"""

import csv
import re
import statistics
import sys
from collections import defaultdict
from pathlib import Path

from matplotlib.figure import Figure

# The jobs that match a pattern share the row that its replacement names.
FAMILIES = (
    (r"sweep, ([^,]*), .*", r"\1, all widths and types"),
    (r"groups, \d+ \w+, (\w+)", r"groups, \1"),
    (r"windows, \d+, (\w+)", r"windows, \1"),
    (r"(.*), (normal|sorted|tied|defeating)", r"\1"),
    (r"(.*b\.T), .*", r"\1"),
    (r"mixed, (.*)", r"\1"),
)

Leads = dict[str, list[float]]  # by row


def row_of(job: str) -> str:
    for pattern, row in FAMILIES:
        if match := re.fullmatch(pattern, job):
            return match.expand(row)
    return job


def read_leads(tables: list[str]) -> Leads:
    """The best peer's time over lanefold's. A later file replaces a job of an earlier one."""
    jobs: dict[str, dict[str, float]] = {}
    for table in tables:
        own: dict[str, dict[str, float]] = defaultdict(dict)
        with Path(table).open() as file:
            for row in csv.DictReader(file):
                own[row["job"]][row["contender"]] = float(row["microseconds"])
        jobs |= own
    leads: Leads = defaultdict(list)
    for job, times in jobs.items():
        peers = [time for who, time in times.items() if not who.startswith(("lanefold", "floor"))]
        if peers and "lanefold" in times:
            leads[row_of(job)].append(min(peers) / times["lanefold"])
    return leads


def draw(picture: str, machines: dict[str, Leads]) -> None:
    pooled: Leads = defaultdict(list)
    for leads in machines.values():
        for row, values in leads.items():
            pooled[row].append(statistics.geometric_mean(values))
    rows = sorted(pooled, key=lambda row: -statistics.geometric_mean(pooled[row]))
    half = (len(rows) + 1) // 2
    figure = Figure(figsize=(12, 1.3 + 0.22 * half), layout="constrained")
    panels = figure.subplots(1, 2, sharex=True)
    for panel, names in zip(panels, (rows[:half], rows[half:]), strict=True):
        for at, (machine, leads) in enumerate(machines.items()):
            shift = 0.2 * (at - (len(machines) - 1) / 2)
            own = {y + shift: leads[row] for y, row in enumerate(names) if row in leads}
            means = [statistics.geometric_mean(values) for values in own.values()]
            ends = [min(each) for each in own.values()], [max(each) for each in own.values()]
            panel.hlines(list(own), *ends, color=f"C{at}", linewidth=1)
            panel.plot(means, list(own), "os^D"[at % 4], color=f"C{at}", ms=4, label=machine)
        panel.axvline(1, color="black", linewidth=1)
        panel.set_xscale("log")
        panel.xaxis.set_major_formatter("{x:g}×")
        panel.set_yticks(range(len(names)), names)
        panel.set_ylim(half - 0.5, -0.5)
        panel.grid(alpha=0.3)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    figure.supxlabel("lanefold's speed over the best peer's")
    figure.savefig(picture, dpi=80)


if __name__ == "__main__":
    if len(sys.argv) < 3 or not all("=" in each for each in sys.argv[2:]):
        sys.exit(__doc__)
    files = defaultdict(list)
    for argument in sys.argv[2:]:
        name, path = argument.split("=", 1)
        files[name].append(path)
    draw(sys.argv[1], {name: read_leads(paths) for name, paths in files.items()})
