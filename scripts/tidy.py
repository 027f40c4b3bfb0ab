"""Runs clang-tidy on the given sources, except those that passed before with the same inputs.

A pass is remembered under a hash of the program, its settings, the compile commands and the source.
The record lists the hash of every header that was read, and counts only while they all still match.
Run it from the root of the checkout.
"""

import argparse
import functools
import hashlib
import json
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path.cwd()
# The analyzer's deep mode would take most of the time that CI has, as would a clang-tidy before 21,
# which matches its checks against the system's headers too. libstdc++ 12's stable_sort calls a
# deprecated function.
PROGRAM = "clang-tidy-22"
COMPILER_FLAGS = [
    "-Wno-unknown-warning-option",
    "-Wno-ignored-optimization-argument",
    "-Wno-deprecated-declarations",
    "-Wno-error",
    "-fno-caret-diagnostics",
    *("-Xclang", "-analyzer-config", "-Xclang", "mode=shallow"),
]
# clang-tidy cannot read another compiler's precompiled headers, and without them a missing include
# is seen.
PRECOMPILED = re.compile(r"( -Xclang)? -include(-pch)?( -Xclang)? \S*cmake_pch\S*")

Entry = dict[str, str]


@functools.cache
def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else ""


def portable(text: object) -> str:
    """With paths inside the checkout made relative, so that a record serves every checkout."""
    return str(text).replace(f"{ROOT}/", "")


def passes(source: Path, entry: Entry, cache: Path, version: str) -> bool:
    entry = {**entry, "command": PRECOMPILED.sub("", entry["command"])}
    settings = [digest(folder / ".clang-tidy") for folder in source.relative_to(ROOT).parents]
    inputs = [version, COMPILER_FLAGS, settings, portable(entry["command"]), digest(source)]
    record = cache / hashlib.sha256(json.dumps(inputs).encode()).hexdigest()
    if record.exists():
        headers = json.loads(record.read_text())
        if all(digest(Path(header)) == known for header, known in headers.items()):
            return True

    with tempfile.TemporaryDirectory(dir=cache) as name:
        folder = Path(name)
        (folder / "compile_commands.json").write_text(json.dumps([entry]))
        flags = [f"--extra-arg={flag}" for flag in [*COMPILER_FLAGS, f"-Wp,-MD,{folder}/read"]]
        if subprocess.run([PROGRAM, "--quiet", "-p", folder, *flags, source]).returncode != 0:
            return False
        rule = (folder / "read").read_text().replace("\\\n", " ")
        read = [Path(entry["directory"], path) for path in shlex.split(rule)[1:]]
        (folder / "record").write_text(json.dumps({portable(path): digest(path) for path in read}))
        (folder / "record").replace(record)
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--jobs", type=int, required=True)
    parser.add_argument("sources", type=Path, nargs="+")
    arguments = parser.parse_args()

    entries: dict[Path, list[Entry]] = defaultdict(list)
    for entry in json.loads((arguments.build / "compile_commands.json").read_text()):
        entries[Path(entry["file"]).resolve()].append(entry)
    arguments.cache.mkdir(parents=True, exist_ok=True)
    version = subprocess.check_output([PROGRAM, "--version"], text=True)

    def check(source: Path) -> bool:
        if not entries[source]:
            raise SystemExit(f"{source} has no compile command in {arguments.build}")
        return all(passes(source, entry, arguments.cache, version) for entry in entries[source])

    # The largest files start first, so that no core is left with a long one at the end.
    sources = [source.resolve() for source in arguments.sources]
    sources.sort(key=lambda source: source.stat().st_size, reverse=True)
    with ThreadPoolExecutor(arguments.jobs) as pool:
        return 0 if all(list(pool.map(check, sources))) else 1


if __name__ == "__main__":
    sys.exit(main())
