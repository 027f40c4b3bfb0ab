"""The statistics in exact arithmetic. An element is a pair of Fractions."""

from fractions import Fraction
from itertools import pairwise
from math import exp, frexp, fsum, isqrt, log

import numpy as np

from support import float_info, is_float, is_pair, limits, numpy_type, part_of, parts

ZERO = Fraction(0)


def exact(array):
    as_python = [
        (p.astype(np.float64) if is_float(p.dtype.name) else p).tolist() for p in parts(array)
    ]
    return [(Fraction(re), Fraction(im)) for re, im in zip(*as_python, strict=True)]


def root(value):
    """Exact if the root is a multiple of 2**-200, and otherwise within 2**-200 but never a tie."""
    scaled = Fraction(value) * 4**200
    floor = isqrt(int(scaled))
    return Fraction(2 * floor + (floor * floor != scaled), 2**201)


def energy(z):
    return z[0] ** 2 + z[1] ** 2


def size(z):
    return root(energy(z)) if z[1] else abs(z[0])


def modulus(z):
    """A complex magnitude is a float64, even of integers, so two that differ may tie."""
    return float(size(z))


def total(a):
    return sum((z[0] for z in a), ZERO), sum((z[1] for z in a), ZERO)


def product(a):
    re, im = Fraction(1), ZERO
    for x, y in a:
        re, im = re * x - im * y, re * y + im * x
    return re, im


def logsumexp(a):
    largest = max(re for re, _ in a)
    return largest + Fraction(log(fsum(exp(re - largest) for re, _ in a)))


def mean(a):
    return tuple(part / len(a) for part in total(a))


def minus(a, b):
    return [(x[0] - y[0], x[1] - y[1]) for x, y in zip(a, b, strict=True)]


def dot(a, b):
    pairs = zip(a, b, strict=True)
    return total([(x[0] * y[0] - x[1] * y[1], x[0] * y[1] + x[1] * y[0]) for x, y in pairs])


def var(a, ddof=0):
    return sum(map(energy, minus(a, [mean(a)] * len(a)))) / (len(a) - ddof)


def relative_errors(a, b):
    triples = zip(minus(a, b), a, b, strict=True)
    return [size(d) / (max(size(x), size(y)) or 1) for d, x, y in triples]


def cosine(a, b):
    return dot([(re, -im) for re, im in a], b)[0] / root(sum(map(energy, a)) * sum(map(energy, b)))


def place(value, name):
    """How many steps of a type lie between 0 and the value."""
    if not is_float(name):
        return value
    info = float_info(name)
    exponent = max(frexp(value)[1] - 1, info.minexp) if value else info.minexp
    within = abs(value) / Fraction(2) ** (exponent - info.nmant)
    return (within + (exponent - info.minexp) * 2**info.nmant) * (-1 if value < 0 else 1)


def max_ulp_error(a, b, names):
    def width(name):
        return numpy_type(name).itemsize, float_info(name).nmant if is_float(name) else 64

    grid = min(map(part_of, names), key=width)
    pairs = (pair for x, y in zip(a, b, strict=True) for pair in zip(x, y, strict=True))
    return max(abs(place(x, grid) - place(y, grid)) for x, y in pairs)


NORMS = {
    "inf": lambda a: max(map(size, a)),
    "l1": lambda a: sum(map(size, a)),
    "l2": lambda a: root(sum(map(energy, a))),
    "l2_squared": lambda a: sum(map(energy, a)),
}

# Of the elements that the mask keeps.
VALUES = {
    **{f"norm_{name}": norm for name, norm in NORMS.items()},
    **{f"norm_diff_{name}": lambda a, b, f=norm: f(minus(a, b)) for name, norm in NORMS.items()},
    "sum": total,
    "prod": product,
    "logsumexp": logsumexp,
    "mean": mean,
    "var": var,
    "stddev": lambda a, ddof=0: root(var(a, ddof)),
    "rms": lambda a: root(sum(map(energy, a)) / len(a)),
    "any": lambda a: any(map(energy, a)),
    "all": lambda a: all(map(energy, a)),
    "count_nonzero": lambda a: sum(energy(z) != 0 for z in a),
    "count_in_range": lambda *abc: sum(b <= a < c for a, b, c in zip(*abc, strict=True)),
    "min": min,
    "max": max,
    "min_abs": lambda a: min(map(size, a)),
    "max_abs": NORMS["inf"],
    "dot": dot,
    "vdot": lambda a, b: dot([(re, -im) for re, im in a], b),
    "max_error": lambda a, b: NORMS["inf"](minus(a, b)),
    "mean_error": lambda a, b: NORMS["l1"](minus(a, b)) / len(a),
    "max_relative_error": lambda a, b: max(relative_errors(a, b)),
    "cosine": cosine,
    "mean_relative_error": lambda a, b: sum(map(float, relative_errors(a, b))) / len(a),
}
POSITIONS = {
    "argmin": (min, lambda z: z),
    "argmax": (max, lambda z: z),
    "argmin_abs": (min, size),
    "argmax_abs": (max, size),
}
CROSSINGS = {
    "opposite": lambda x, y: x * y < 0,
    "negative": lambda x, y: (x < 0) != (y < 0),
    "steps": lambda x, y: Fraction(abs((x > 0) - (x < 0) - (y > 0) + (y < 0)), 2),
}
REAL_ONLY = ("min", "max", "argmin", "argmax", "count_in_range", "zero_crossings", "logsumexp")
WITHOUT_RESULT_TYPE = ("any", "all", "min", "max", *POSITIONS)


def expected(stat, operands, keep, mode="opposite", names=(), **options):
    """The exact real and imaginary parts. `max_ulp_error` needs the `names` of the types."""
    kept = np.flatnonzero(keep).tolist()
    a = operands[0]
    if stat in POSITIONS:
        pick, key = POSITIONS[stat]
        if key is size and any(im for _, im in a):
            key = modulus
        value = pick(kept, key=lambda i: key(a[i]))
    elif stat == "zero_crossings":
        value = sum(CROSSINGS[mode](a[i][0], a[j][0]) for i, j in pairwise(kept) if j == i + 1)
    elif stat == "max_ulp_error":
        value = max_ulp_error(*([x[i] for i in kept] for x in operands), names)
    else:
        value = VALUES[stat](*([x[i] for i in kept] for x in operands), **options)
    return value if isinstance(value, tuple) else (Fraction(value), ZERO)


def is_exact(stat, names):
    """Whether the rules for integers apply: one rounding of the exact result."""
    moduli = "_abs" in stat or "_inf" in stat or "_l1" in stat or "_error" in stat
    rounded = "relative" in stat or stat in ("logsumexp", "cosine", "max_ulp_error")
    rounded = rounded or (moduli and any(map(is_pair, names)))
    return not rounded and not any(map(is_float, names))


@np.errstate(over="ignore")
def finish(value, name, scale=0):
    """Scales, rounds and saturates one part."""
    value = value / Fraction(2) ** scale
    if is_float(name):
        return float(numpy_type(part_of(name)).type(float(value)))
    low, high = limits(part_of(name))
    return min(max(round(value), low), high)


def result_type(stat, name):
    """The default, for operands of one type."""
    integers = not is_float(name)
    real = "float64" if integers or part_of(name) == "float64" else "float32"
    number = {"float32": "complex64", "float64": "complex128"}[real] if is_pair(name) else real
    if stat in ("any", "all"):
        return "bool"
    if stat.startswith(("arg", "count", "zero")):
        return "int64"
    if stat.endswith("error") or stat == "cosine":
        return "float64"
    if stat in ("sum", "prod", "dot", "vdot") and integers:
        return "cint64" if is_pair(name) else "uint64" if name.startswith("u") else "int64"
    if stat in ("sum", "prod", "dot", "vdot", "mean"):
        return number
    if stat in ("min", "max") and integers:
        return name
    if integers and stat.endswith("squared"):
        return "uint64"
    if integers and not is_pair(name) and stat.endswith("l1"):
        return "uint64"
    if integers and not is_pair(name) and stat.endswith(("abs", "inf")):
        return f"uint{8 * numpy_type(name).itemsize}"
    return real
