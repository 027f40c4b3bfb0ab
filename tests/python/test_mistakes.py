"""The likeliest mistakes get a short message that says what to do."""

import numpy as np
import pytest

import lanefold as lf

MISTAKES = {
    "many tests in an if": (lambda x: bool(x > 0), r"all\(\) or any\(\)"),
    "many elements as a number": (lambda x: float(x + 1), r"shape is \(6,\)"),
    "assignment to an expression": (lambda x: (x + 1).__setitem__(0, 1), "lanefold.eval"),
    "statistics in a dict": (
        lambda x: lf.Accumulator().update({"low": x.min()}),
        r"write update\(\*statistics.values\(\)\)",
    ),
    "statistics in a list": (
        lambda x: lf.Accumulator().update([x.min(), x.max()]),
        r"write update\(\*statistics\)",
    ),
    "blocks in a dict": (
        lambda x: lf.Accumulator().update_description({"x": x}),
        "an Accumulator for each",
    ),
    "a misspelt option": (lambda x: x.var(dof=1), "^var takes no dof; did you mean ddof"),
    "an option with no name": (lambda x: lf.sum(x, 0, True), "^sum takes 2 positional arguments"),
    "a name as an axis": (lambda x: x.sum("rows"), "^axis takes an integer or several, not str$"),
    "a name as a report's axis": (lambda x: lf.describe(x, axis="rows"), "^axis takes an integer"),
    "a float as a length": (lambda x: x.reshape(6 / 2, 2), "^shape takes an integer .* not float$"),
    "a float as a count": (lambda x: lf.linspace(0, 1, 2.5), "^linspace takes an integer as num"),
    "text as a bound": (lambda x: lf.arange("3"), "^arange takes a number as start, not str$"),
    "text as decimals": (lambda x: x.round("1"), "^round takes an integer as decimals, not str$"),
    "text as a tolerance": (lambda x: lf.compare(x, x, rtol="1"), "^compare takes float as rtol"),
    "an operand too few": (lambda x: lf.add(x), "^add needs b$"),
    "an operand by name": (lambda x: lf.sqrt(a=x), "^sqrt takes a by position, not by name$"),
    "None as an operand": (lambda x: lf.add(x, None), "^add takes Operand as b, not None$"),
    "an option twice": (lambda x: lf.sum(x, 0, axis=0), "^sum was given axis twice$"),
    "a name as a stream": (lambda x: lf.read(x, stream="cpu"), "Stream or None as stream, not str"),
    "a method with no shape": (lambda x: x.broadcast_to(), "^Array.broadcast_to needs shape$"),
    "a class with no type": (lambda x: lf.Array("cpu", 3), "^Array needs dtype$"),
    "into with no value": (lambda x: lf.into(x), "^into needs value$"),
    "selection as an operand": (lambda x: lf.mean(lf.copy_if(x, x > 0)), "lanefold.eval"),
    "run without into": (lambda x: lf.run(x + 1), "what `into` gives"),
    "floats into integers": (lambda x: lf.into(np.arange(6), x), "without a cast"),
    "shapes that differ": (lambda x: x + x[:4], r"\(6,\) and \(4,\)"),
    "gpu as a device": (lambda x: lf.asarray(x, device="gpu"), "use cpu, cuda"),
}


@pytest.mark.parametrize(("mistake", "remedy"), MISTAKES.values(), ids=MISTAKES)
def test_the_remedy_is_given_in_a_line(mistake, remedy):
    with pytest.raises((TypeError, ValueError), match=remedy) as raised:
        mistake(lf.asarray(np.arange(6.0)))
    assert len(str(raised.value)) < 160
