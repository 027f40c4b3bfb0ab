"""Says in one sentence what is wrong with the arguments of a function of the extension."""

import ast
import difflib
import numbers
import re
from typing import Any

import lanefold._core as _core

_BUILTINS: dict[str, Any] = {
    "None": type(None),
    "bool": bool,
    "int": numbers.Integral,
    "float": numbers.Real,
    "str": str,
    "tuple": tuple,
}


def _fits(value: Any, annotation: str) -> bool:
    """The function itself checks what has a wider annotation, but it never takes None for that."""
    for name in annotation.split(" | "):
        kind = _BUILTINS.get(name.partition("[")[0]) or getattr(_core, name, None)
        if isinstance(value, kind) if isinstance(kind, type) else value is not None:
            return True
    return False


def _parameters(signature: str) -> ast.arguments:
    # nanobind writes a default as a backslash and its number.
    function = ast.parse(re.sub(r"\\=?\d+", "...", signature) + ": ...").body[0]
    assert isinstance(function, ast.FunctionDef)
    return function.args


def _problem(given: ast.arguments, args: list[Any], kwargs: dict[str, Any]) -> str | None:
    places = given.posonlyargs + given.args
    named = [each.arg for each in given.args + given.kwonlyargs if each.arg != "self"]
    own = sum(each.arg == "self" for each in places)
    if len(args) > len(places) and given.vararg is None:
        count = len(places) - own
        rest = f"; give {given.kwonlyargs[0].arg} and the like by name" if given.kwonlyargs else ""
        return f"takes {count} positional argument{'s' * (count != 1)}, not {len(args) - own}{rest}"
    values = {each.arg: value for each, value in zip(places, args, strict=False)}
    for name, value in kwargs.items():
        if name in (each.arg for each in given.posonlyargs):
            return f"takes {name} by position, not by name"
        if name not in named:
            close = difflib.get_close_matches(name, named, 1)
            return f"takes no {name}" + (f"; did you mean {close[0]}?" if close else "")
        if name in values:
            return f"was given {name} twice"
        values[name] = value
    for each in places[: len(places) - len(given.defaults)]:
        if each.arg not in values:
            return f"needs {_called(each)}"
    for each in places + given.kwonlyargs:
        if each.annotation is not None and each.arg in values:
            wanted = re.sub(r"\b(\w+\.)+", "", ast.unparse(each.annotation))
            if not _fits(value := values[each.arg], wanted):
                found = "None" if value is None else type(value).__name__
                return f"takes {wanted.replace(' | ', ' or ')} as {_called(each)}, not {found}"
    return None


def _called(parameter: ast.arg) -> str:
    return re.sub(r"^arg(\d*)$", lambda x: f"argument {int(x[1] or 0) + 1}", parameter.arg)


def explain(function: Any, given: list[Any], keywords: tuple[str, ...]) -> str:
    """`given` has the positional arguments, and then the values of the keywords."""
    count = len(given) - len(keywords)
    args, kwargs = given[:count], dict(zip(keywords, given[count:], strict=True))
    forms = [_parameters(each[0]) for each in function.__nb_signature__]
    form = min(forms, key=lambda each: abs(len(each.posonlyargs + each.args) - len(given)))
    own = sum(each.arg == "self" for each in form.posonlyargs + form.args)
    classes = ", ".join(type(each).__name__ for each in given[own:])
    problem = _problem(form, args, kwargs) or f"cannot take these values of {classes}"
    return f"{function.__qualname__.removesuffix('.__init__').lstrip('_')} {problem}"
