"""Nothing that a release offered has gone.

Each line of released.txt is a name and then words: a parameter and its place, a value, a type.
A name may gain words and lose none. Run this file as a program to record what is new.
The forms of C++ are in tests/interface/released_forms.cpp.
"""

import ast
import inspect
import os
import re
import subprocess
from collections import defaultdict
from pathlib import Path

import pytest

import lanefold as lf

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
RECORD = HERE / "released.txt"


def parameters(function):
    """Defaults are promises too, and so are the names of what may be passed by name."""
    given = function.args
    places = given.posonlyargs + given.args
    defaults = [None] * (len(places) - len(given.defaults)) + given.defaults + given.kw_defaults
    for place, (each, default) in enumerate(zip(places + given.kwonlyargs, defaults, strict=True)):
        word = "" if each in given.posonlyargs else each.arg
        if word != "self":
            word = f"{place}:{word}" if each in places else word
            yield word if default is None else f"{word}={ast.unparse(default)}"
    if given.vararg:
        yield "*"


def members(scope, prefix):
    for node in scope.body:
        name = node.target.id if isinstance(node, ast.AnnAssign) else getattr(node, "name", "_")
        if not name.startswith("_") or name.endswith("__"):
            yield prefix + name, parameters(node) if isinstance(node, ast.FunctionDef) else ()
            if isinstance(node, ast.ClassDef):
                yield from members(node, f"{prefix}{name}.")


def python():
    package = Path(lf.__file__).parent
    if not (package / "_core.pyi").exists():
        pytest.skip("this build of the package has no stubs")
    for file, prefix in [("_core.pyi", ""), ("mpi.py", "mpi."), ("testing.py", "testing.")]:
        yield from members(ast.parse((package / file).read_text()), prefix)
    # What the package takes by name from its private modules.
    imports = re.findall(r"^from lanefold\.(_[\w.]+) import (\w+) as", inspect.getsource(lf), re.M)
    for module, wanted in imports:
        if module != "_core":
            tree = ast.parse(inspect.getsource(inspect.getmodule(getattr(lf, wanted))))
            yield from (each for each in members(tree, "") if each[0].split(".")[0] == wanted)


def tables():
    """Compiled programs hold the numbers of these rows, so a table grows at its end only."""
    for name in ("all_dtypes", "all_ops", "all_stats"):
        rows = (getattr(row, "name", row) for row in getattr(lf, name))
        yield name, (f"{place}:{getattr(row, '__name__', row)}" for place, row in enumerate(rows))


def c():
    header = re.sub(
        r"/\*.*?\*/", "", (ROOT / "include/lanefold/lanefold.h").read_text(), flags=re.S
    )

    def numbered(declarations):
        return (f"{place}:{'-'.join(each.split())}" for place, each in enumerate(declarations))

    for name, value in re.findall(r"(LANEFOLD_\w+) = (-?\d+)", header):
        yield name, [value]
    for name, fields in re.findall(r"struct (\w+) \{(.*?);\s*\}", header, flags=re.S):
        yield name, numbered(fields.split(";"))
    for result, name, given in re.findall(
        r"^(\w[\w *]+) (lanefold_\w+)\((.*?)\);", header, flags=re.S | re.M
    ):
        types = [re.sub(r" \w+$", "", each) for each in given.split(",")]
        yield name, numbered([result, *types, "end"])


def command():
    program = os.environ.get("LANEFOLD_COMMAND") or pytest.skip("the command is not built")

    def usage(*words):
        return subprocess.check_output([program, *words, "--help"], text=True)

    def options(text):
        return re.findall(r"-[-\w]+", " ".join(re.findall(r"^  (-\S+)", text, flags=re.M)))

    yield "lanefold", options(usage())
    for name in re.findall(r"^  (\w+)  ", usage().partition("Subcommands:")[2], flags=re.M):
        yield name, options(usage(name))


DOORS = [python, tables, c, command]


def gathered(entries):
    found = defaultdict(dict)
    for name, words in entries:
        found[name].update(dict.fromkeys(words))
    return found


def recorded(door):
    lines = (line.split() for line in RECORD.read_text().splitlines())
    return [(name, words) for kind, name, *words in lines if kind == door.__name__]


def lacking(these, those):
    """The names and words of `these` that `those` do not have."""
    absent = [name for name in these if name not in those]
    return absent + [
        f"{name} {word}"
        for name in these.keys() & those
        for word in these[name]
        # A keyword may gain a place.
        if not any(word in (each, each.partition(":")[2]) for each in those[name])
    ]


@pytest.mark.parametrize("door", DOORS)
def test_what_was_released_is_still_there_and_what_is_there_is_recorded(door):
    now, released = gathered(door()), gathered(recorded(door))
    assert released
    assert lacking(released, now) == [], "programs rely on these"
    assert lacking(now, released) == [], "run scripts/update-reference"


if __name__ == "__main__":
    record = [
        " ".join([door.__name__, name, *words])
        for door in DOORS
        for name, words in gathered([*recorded(door), *door()]).items()
    ]
    print(*record, sep="\n")
