"""Copies what a wheel's readers link into the package, so that they work on any machine.

Usage: carry_libraries.py PATCHELF PACKAGE_FOLDER

Each copy gets a name of its own. Under its usual name, a library such as libcrypto or libgomp would
also be given to any other module of the process that asks for one.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

# Every Linux with Python has these, and a process can have only one of each.
SYSTEM = re.compile(r"(ld-linux.*|lib(c|m|mvec|dl|rt|pthread|resolv|util|stdc\+\+|gcc_s|z))\.so")


def output(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True, env=os.environ | {"LC_ALL": "C"})


def main(patchelf: str, package: Path) -> None:
    own = {path.name for path in package.iterdir()}
    readers = [*package.glob("*lanefold_io*"), *package.glob("_files.*.so")]
    found = {}
    for reader in readers:
        for name, path in re.findall(
            r"(\S+) => (.+?)(?: \(0x\w+\))?$", output("ldd", reader), re.M
        ):
            if name not in own and not SYSTEM.match(name):
                found[name] = path
    new_names = {name: name.replace(".so", "-lanefold.so", 1) for name in found}

    folder = package / "libraries"
    folder.mkdir(exist_ok=True)
    copies = [Path(shutil.copy(path, folder / new_names[name])) for name, path in found.items()]
    for file in readers + copies:
        file.chmod(0o755)
        options = ["--set-soname", file.name] if file in copies else []
        for name in new_names.keys() & output(patchelf, "--print-needed", file).split():
            options += ["--replace-needed", name, new_names[name]]
        if options:
            output(patchelf, *options, file)
        output(
            patchelf,
            "--set-rpath",
            "$ORIGIN" if file in copies else "$ORIGIN:$ORIGIN/libraries",
            file,
        )


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
