"""Counts the instructions for each element in the kernels of cards that need not be present.

    python bench/instructions.py build/release/bin/lanefold_bench_kernels

It needs NVRTC and nvdisasm, but no GPU. The usual way through a kernel's loop is taken to be the
shortest cycle through its longest run of instructions without a branch. In a kernel that has no
loop, it is the shortest way from the start through all the vector loads and the stores.
"""

import argparse
import heapq
import itertools
import re
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path

FLOAT64 = re.compile(
    r"^(@\S+ )?(D(ADD|MUL|FMA|SETP|MNMX)|MUFU\.\w+64H|[FI]2[FI]\S*\.F64|FRND\.F64)"
)
LOAD = re.compile(r"LDG\S*\.128")
STORE = re.compile("STG")
SPILL_PERIOD = 256  # elements; see src/backends/gpu/pairs/arithmetic.h


class Kernel:
    """Basic blocks, and the blocks that may follow each."""

    def __init__(self, listing: str) -> None:
        self.blocks: list[list[str]] = [[]]
        labels = {}
        for line in listing.splitlines():
            if label := re.match(r"(\.L_\w+):", line):
                self.blocks.append([])
                labels[label[1]] = len(self.blocks) - 1
            elif instruction := re.match(r"\s+/\*\w+\*/\s+(.*?) ?;", line):
                self.blocks[-1].append(instruction[1])
                if re.search(r"\b(BRA|EXIT|RET)\b", instruction[1]):
                    self.blocks.append([])
        self.successors: list[list[int]] = []
        for number, block in enumerate(self.blocks):
            last = block[-1] if block else ""
            jump = re.search(r"BRA.*`\((\.L_\w+)\)", last)
            leaves = re.match(r"(BRA `|EXIT|RET)", last) or number + 1 == len(self.blocks)
            self.successors.append(
                ([labels[jump[1]]] if jump else []) + ([] if leaves else [number + 1])
            )

    def path(self, start: int, end: int, avoid: Iterable[int] = ()) -> list[int]:
        """The blocks after `start` on the shortest way to `end`; empty if there is none."""
        queue: list[tuple[int, list[int]]] = [(0, [each]) for each in self.successors[start]]
        seen = set(avoid)
        while queue:
            cost, way = heapq.heappop(queue)
            if way[-1] == end:
                return way
            if way[-1] not in seen:
                seen.add(way[-1])
                for each in self.successors[way[-1]]:
                    heapq.heappush(queue, (cost + len(self.blocks[way[-1]]), [*way, each]))
        return []

    def count(self, blocks: Iterable[int], pattern: re.Pattern[str] = re.compile("")) -> int:
        return sum(bool(pattern.search(each)) for block in blocks for each in self.blocks[block])

    def straight_way(self) -> list[int]:
        numbers = range(1, len(self.blocks))
        stops = [n for n in numbers if self.count([n], LOAD) or self.count([n], STORE)]
        legs = [self.path(start, end) for start, end in itertools.pairwise([0, *stops])]
        if not legs or not all(legs):
            raise SystemExit("no one way leads through all of a kernel's loads and stores")
        return [0, *itertools.chain(*legs)]

    def per_element(self, elements: int) -> tuple[float, float]:
        """All instructions and those of float64, with the spills that pairs make now and then."""
        numbers = range(len(self.blocks))
        repeated = [n for n in numbers if self.count([n], LOAD) and self.path(n, n)]
        if not repeated:
            way = self.straight_way()
            return self.count(way) / elements, self.count(way, FLOAT64) / elements
        loads = max(repeated, key=lambda n: self.count([n], LOAD))
        loop = [n for n in numbers if self.path(loads, n) and self.path(n, loads)]
        body = max(loop, key=lambda n: len(self.blocks[n]))
        usual = self.path(body, body)
        # The long way loads again, and a spill does not.
        again = [n for n in numbers if n not in usual and self.count([n], re.compile("LDG"))]
        spill = [
            n
            for n in numbers
            if n not in usual + again and self.path(body, n, again) and self.path(n, body, again)
        ]
        return (
            self.count(usual) / elements + self.count(spill) / SPILL_PERIOD,
            self.count(usual, FLOAT64) / elements + self.count(spill, FLOAT64) / SPILL_PERIOD,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="lanefold_bench_kernels")
    parser.add_argument("--capabilities", nargs="+", default=["75", "86", "89"])
    parser.add_argument("--nvdisasm", default="nvdisasm")
    arguments = parser.parse_args()
    print("workload,capability,float64,instructions,of float64")
    for capability in arguments.capabilities:
        with tempfile.TemporaryDirectory() as folder:
            written = subprocess.check_output([arguments.program, capability, folder], text=True)
            for line in written.splitlines():
                name, speed, elements = line.split()
                code = Path(folder, f"{name}-{speed}.cubin")
                listing = subprocess.check_output([arguments.nvdisasm, "-c", code], text=True)
                every, wide = Kernel(listing).per_element(int(elements))
                print(f"{name},{capability},{speed},{every:.1f},{wide:.2f}", flush=True)


if __name__ == "__main__":
    main()
