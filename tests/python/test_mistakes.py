"""The likeliest mistakes get a short message that says what to do."""

import numpy as np
import pytest

import lanefold as lf

MISTAKES = {
    "test in an if": (lambda x: bool(lf.max(x) > 0), "lanefold.read"),
    "value before read": (lambda x: float(lf.sum(x)), "lanefold.read gives it"),
    "elements before read": (lambda x: np.asarray(x + 1), "lanefold.read gives them"),
    "list of results": (lambda x: lf.read([lf.sum(x), lf.max(x)]), "not in a list"),
    "mask as an index": (lambda x: x[x > 0], "copy_if"),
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
