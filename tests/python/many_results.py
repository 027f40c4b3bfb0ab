"""What the tests of groups and of windows share: each result is checked by its own elements."""

import math
import os
import subprocess
import sys
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from hypothesis import strategies as st

import lanefold as lf
import statistic_references as reference
from operation_references import arity
from support import read_all
from test_statistics import accepted, assert_exact_enough

# One statistic for each state that a fold can have.
FOLDS = ("sum", "var", "norm_l2", "dot", "max", "argmin", "prod", "logsumexp")


def statistics_for(device, name):
    """Those that take groups and windows. A GPU compiles each, so it gets a few."""
    stats = [stat for stat in accepted([name]) if stat != "zero_crossings"]
    return stats if device.kind == "cpu" else [stat for stat in stats if stat in FOLDS]


def check_statistics(device, name, samples, keep, members, **options):
    """`members` has the positions of each result's elements, and where its indices count from."""
    arrays = [lf.asarray(values, device=device) for values, _ in samples]
    mask = None if keep is None else lf.asarray(keep, device=device)
    stats = statistics_for(device, name)
    built = {s: getattr(lf, s)(*arrays[: arity(s)], mask=mask, **options) for s in stats}
    on_host = [values for values, _ in samples]
    for stat, results in read_all(built).items():
        operands = [exact for _, exact in samples[: arity(stat)]]
        plain = getattr(lf, stat)(*on_host[: arity(stat)], mask=False)
        assert (built[stat].dtype, len(results)) == (plain.dtype, len(members)), stat
        for got, (positions, origin) in zip(results.tolist(), members, strict=True):
            own = np.isin(np.arange(len(on_host[0])), positions) & (True if keep is None else keep)
            got = complex(*got) if isinstance(got, tuple) and not own.any() else got
            if not own.any():
                nothing = lf.read(plain)
                np.testing.assert_equal(got, complex(nothing.real, nothing.imag), stat)
                continue
            exact = reference.expected(stat, operands, own, names=[name])
            if stat in reference.POSITIONS:
                exact = (exact[0] - origin, exact[1])
            got = Pair(*got) if isinstance(got, tuple) else got
            assert_exact_enough(got, exact, plain.dtype.name, stat, [name] * arity(stat))


class Pair(NamedTuple):
    real: int
    imag: int


@st.composite
def wild_data(draw, name, longest):
    """Ordinary values, perhaps far from 0, with a few that are huge, tiny, infinite or NaN."""
    info = np.finfo(name)
    size = draw(st.integers(3, longest))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    scale = draw(st.sampled_from([1, 1, 1, float(info.max) ** 0.75, float(info.tiny) ** 0.75]))
    values = (rng.normal(draw(st.sampled_from([0, 1e4])), 1, size) * scale).astype(name)
    rare = [0, 1e15, -1e17, info.max, -info.max, info.tiny, np.inf, -np.inf, np.nan]
    for value in draw(st.lists(st.sampled_from(rare), max_size=5)):
        values[rng.integers(size)] = value
    return values


WILD = ("sum", "mean", "stddev", "rms", "min", "argmax")


def check_wild(results, values, origin=None):
    """Compares one of each of WILD with exact arithmetic. `origin` maps an index of `values`."""
    got = dict(zip(WILD, results, strict=True))
    np.testing.assert_equal(got["min"], values.min())
    assert got["argmax"] == (values.argmax() if origin is None else origin[values.argmax()])
    if not np.isfinite(values).all():
        rare = values[~np.isfinite(values)].tolist()
        want = {"sum": sum(rare), "mean": sum(rare), "stddev": math.nan, "rms": sum(map(abs, rare))}
        np.testing.assert_equal({stat: got[stat] for stat in want}, want)
        return
    terms = [Fraction(value) for value in values.tolist()]
    count, total, sizes = len(terms), sum(terms), sum(map(abs, terms))
    energy = sum(term * term for term in terms) / count
    info = np.finfo(values.dtype)
    rounding, finest = Fraction(float(info.eps)), Fraction(float(info.smallest_subnormal))
    # A sum may cancel, so its error is a share of the terms' sizes.
    slack = Fraction(1, 10**14)
    for stat, want, error in (("sum", total, sizes), ("mean", total / count, sizes / count)):
        error = error * slack + abs(want) * rounding + finest
        if math.isinf(got[stat]):
            assert want * int(np.sign(got[stat])) + error > float(info.max), stat
        else:
            assert abs(Fraction(float(got[stat])) - want) <= error, stat
    for stat, square in (("rms", energy), ("stddev", energy - (total / count) ** 2)):
        want = Fraction(math.isqrt(int(square * 4**1200)), 2**1200)
        assert abs(Fraction(float(got[stat])) - want) <= want * (rounding + slack) + finest, stat


def bits_with_threads(script):
    """What the script prints with one thread and with several."""
    return [
        subprocess.check_output(
            [sys.executable, "-c", script], env=os.environ | {"LANEFOLD_THREADS": str(count)}
        )
        for count in (1, 2, 7)
    ]
