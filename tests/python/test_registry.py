"""C, Python, the command line and the reference have the same functions, with the same results."""

import ast
import ctypes
import itertools
import json
import re
from pathlib import Path

import numpy as np
import pytest

import lanefold as lf
from support import assert_same, command

REFERENCE = (Path(__file__).parents[2] / "docs" / "reference.md").read_text()
X = np.array([3, 1, 0, 2, 5, 4], np.int16)
# An argument for each required option, as Python and the command line spell it.
REQUIRED = {
    "arrays": ([X, X], "[x, x]"),
    "dtype": (lf.float32, "float32"),
    "shape": ((1, 6), "(1, 6)"),
    "q": (0.5, "0.5"),
    "k": (2, "2"),
    "count": (6, "6"),
}


def names_in_c():
    """Those of the copy of the library that the package has loaded."""
    name = ctypes.CDLL(lf._core.__file__).lanefold_function_name
    name.restype, name.argtypes = ctypes.c_char_p, [ctypes.c_size_t]
    return [each.decode() for each in itertools.takewhile(bool, map(name, itertools.count()))]


NAMES = names_in_c()


def parameters(name):
    """The required names, and the defaults of the others, from the first line of the help."""
    given = ast.parse(f"def {getattr(lf, name).__doc__.splitlines()[0]}: ...").body[0].args
    places = [each.arg for each in given.posonlyargs + given.args]
    required = places[: len(places) - len(given.defaults)]
    optional = places[len(required) :] + [each.arg for each in given.kwonlyargs]
    defaults = map(ast.literal_eval, given.defaults + given.kw_defaults)
    return required, dict(zip(optional, defaults, strict=True))


def results(name, **options):
    arguments = [REQUIRED[each][0] if each in REQUIRED else X for each in parameters(name)[0]]
    given = getattr(lf, name)(*arguments, **options)
    return [np.asarray(lf.eval(x)) for x in (given if isinstance(given, tuple) else [given])]


def test_every_interface_lists_the_same_functions():
    assert {*lf.all_ops, *lf.all_stats, "inclusive_scan", "reshape"} < set(NAMES)
    assert len(set(NAMES)) == len(NAMES)
    assert [name for name in NAMES if not hasattr(lf, name)] == []
    assert set(re.findall(r"^(?:\| )?`(\w+)\(.*\)`(?: \||$)", REFERENCE, re.M)) == set(NAMES)
    assert [line.split()[0] for line in command("functions").splitlines()] == NAMES


def test_python_builds_expressions_with_no_function_of_its_own():
    docs = {name: getattr(lf, name).__doc__ or "" for name in dir(lf) if name[0].islower()}
    builds = re.compile(r".* -> (tuple\[)?(Expr|Selection)")
    assert {name for name, doc in docs.items() if builds.match(doc)} == {*NAMES}


@pytest.mark.parametrize("name", NAMES)
def test_the_command_line_gives_what_python_gives(name, tmp_path):
    np.save(tmp_path / "x.npy", X)
    arguments = [REQUIRED[each][1] if each in REQUIRED else "x" for each in parameters(name)[0]]
    call = f"{name}({', '.join(arguments)})"
    printed = json.loads(command("eval", "--json", "--device=cpu", call, f"x={tmp_path}/x.npy"))
    wanted = results(name)
    for got, want in zip(printed.values() if len(wanted) > 1 else [printed], wanted, strict=True):
        assert (got["dtype"], tuple(got["shape"])) == (lf.DType(want.dtype).name, want.shape)
        if lf.DType(want.dtype).name.startswith("c"):
            want = want.view(want.dtype[0] if want.dtype.fields else want.real.dtype).reshape(-1, 2)
        np.testing.assert_array_equal(np.array(got.get("values", got.get("value")), float), want)


@pytest.mark.parametrize("name", [name for name in NAMES if parameters(name)[1]])
def test_the_defaults_that_the_help_states_are_the_real_ones(name):
    for got, want in zip(results(name, **parameters(name)[1]), results(name), strict=True):
        assert_same(got, want)


def test_the_help_explains_each_option():
    assert "\nddof: divides by n - ddof." in lf.var.__doc__
    assert "add, mul, minimum or maximum" in lf.inclusive_scan.__doc__
    assert "ddof" not in lf.mean.__doc__
    assert command("functions", "var").split("\n", 1)[1].strip() in lf.var.__doc__


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: lf.sum(), TypeError, r"sum needs a; write sum\(a, axis=None"),
        (lambda: lf.sum(a=X), TypeError, "sum takes a by position"),
        (lambda: lf.var(X, dof=1), TypeError, "did you mean ddof"),
        (lambda: lf.cast(X), TypeError, "cast needs dtype"),
        (lambda: lf.cast(X, None), TypeError, "cast needs dtype"),
        (lambda: lf.cast(X, lf.int8, dtype=lf.int8), TypeError, "given dtype twice"),
        (lambda: lf.inclusive_scan(init=1), TypeError, "needs x"),
        (lambda: lf.var(X, ddof=0.5), TypeError, "ddof takes an integer"),
        (lambda: lf.var(X, ddof=2**40), TypeError, "32 bits"),
        (lambda: lf.sum(X, keepdims="no"), TypeError, "True or False, not 'no'"),
        (lambda: lf.max(X, ddof=1), ValueError, "no ddof; it takes axis, keepdims, .* and partial"),
        (lambda: lf.zero_crossings(X, mode="up"), ValueError, "negative or steps, not 'up'"),
        (lambda: lf.reshape(lf.iota(6), (4, 2)), ValueError, r"cannot become \(4, 2\)"),
        (lambda: lf.reshape(X, (4, 2)), ValueError, r"cannot become \(4, 2\)"),
    ],
)
def test_a_wrong_call_is_explained(call, error, words):
    with pytest.raises(error, match=words):
        call()


def test_views_share_their_memory(device):
    x = lf.copy_to(device, X)
    turned = lf.transpose(lf.reshape(x, shape=(-1, 3)), axes=(1, 0))
    turned[0] = 9
    assert lf.read(x).tolist() == [9, 1, 0, 9, 5, 4]
    assert_same(lf.read(lf.broadcast_to(x, (2, 6))), np.tile(lf.read(x), (2, 1)))
