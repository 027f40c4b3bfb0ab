#!/usr/bin/env python3
"""Fits the polynomials of the CPU math kernels and writes their headers in src/backends/cpu/math.

Needs mpmath. Each polynomial is a weighted least-squares fit at Chebyshev nodes, which is close to
minimax, with the fewest terms that reach its tolerance. With --check, nothing is written and the
exit status says whether the headers are current.
"""

import argparse
import sys
import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeAlias

from mpmath import mp  # type: ignore[import-untyped,unused-ignore]

Real: TypeAlias = Any  # mpmath has no type annotations
Function: TypeAlias = Callable[[Real], Real]

mp.dps = 70
NODES = 96
MOST_TERMS = 36
FOLDER = Path(__file__).resolve().parent.parent / "src/backends/cpu/math"
FLOAT, DOUBLE = 24, 53  # significant bits
PIECE_EDGES = (0.5, 0.75, 1, 1.5, 2, 3, 4, 6, 8)  # half-octaves, as `piecewise` indexes them


def rounded(value: Real, bits: int) -> Real:
    with mp.workprec(bits):
        return +value


@dataclass(frozen=True)
class Target:
    """What to fit: `value(x)` on [low, high], as a polynomial in x - origin.

    The error is measured in units of `scale(x)`, by default the value itself.
    """

    value: Function
    low: Real
    high: Real
    scale: Function | None = None
    origin: float = 0


def solve(moments: Sequence[Real], projections: Sequence[Real], bits: int) -> list[Real]:
    """Solves the normal equations, lowest power first, so that the rest absorb each rounding."""
    terms = len(projections)
    rows = [[*moments[i : i + terms], projections[i]] for i in range(terms)]
    for pivot in reversed(range(terms)):
        for i in range(pivot):
            factor = rows[i][pivot] / rows[pivot][pivot]
            rows[i] = [a - factor * b for a, b in zip(rows[i], rows[pivot], strict=True)]
    result: list[Real] = []
    for i, row in enumerate(rows):
        result.append(rounded((row[-1] - mp.fdot(row[:i], result)) / row[i], bits))
    return result


def fit(target: Target, tolerance_bits: float, bits: int) -> list[Real]:
    """Coefficients of `bits` bits, lowest power first, good to 2^-tolerance_bits if unrounded."""
    low, high = mp.mpf(target.low), mp.mpf(target.high)
    xs = [low + (high - low) * (1 + mp.cospi((i + 0.5) / mp.mpf(NODES))) / 2 for i in range(NODES)]
    ys = [target.value(x) for x in xs]
    scales = [target.scale(x) for x in xs] if target.scale else ys
    ts = [x - target.origin for x in xs]
    powers = [[t**k / s**2 for t, s in zip(ts, scales, strict=True)] for k in range(2 * MOST_TERMS)]
    moments = [mp.fsum(row) for row in powers]
    projections = [mp.fdot(row, ys) for row in powers]
    for terms in range(2, MOST_TERMS + 1):
        exact = solve(moments, projections[:terms], mp.prec)
        fitted = (mp.fdot(exact, [t**k for k in range(terms)]) for t in ts)
        error = max(abs((f - y) / s) for f, y, s in zip(fitted, ys, scales, strict=True))
        if error < 2.0**-tolerance_bits:
            return solve(moments, projections[:terms], bits)
    raise ArithmeticError(f"{MOST_TERMS} terms do not reach 2^-{tolerance_bits} on [{low}, {high}]")


def declare(name: str, summary: str, floats: Sequence[Real], doubles: Sequence[Real]) -> str:
    """The C++ variable template that holds one table for each result type."""

    def array(values: Sequence[Real]) -> str:
        parts = (float(value).hex().split("p") for value in values)
        literals = ", ".join(f"{digits.rstrip('0').rstrip('.')}p{power}" for digits, power in parts)
        text = f"std::array<double,~{len(values)}>{{{literals}}}"
        lines = textwrap.wrap(
            text, 98, initial_indent=" " * 4, subsequent_indent=" " * 8, break_on_hyphens=False
        )
        return "\n".join(lines).replace("~", " ")

    return (
        f"/// {summary}\ntemplate <class T>\ninline constexpr auto {name} = by_type<T>(\n"
        f"{array(floats)},\n{array(doubles)});\n"
    )


def constant(name: str, summary: str, value: Real, *widths: Sequence[int]) -> str:
    """`value` as a sum of parts with these numbers of bits, for float and then for double."""

    def parts(bits: Sequence[int]) -> list[Real]:
        result: list[Real] = []
        for width in bits:
            result.append(rounded(value - mp.fsum(result), width))
        return result

    return declare(name, summary, *map(parts, widths or ((FLOAT, FLOAT), (DOUBLE, DOUBLE))))


def polynomial(name: str, summary: str, target: Target, tolerances: Sequence[float]) -> str:
    """A polynomial that is evaluated in the type of its result."""
    floats, doubles = fit(target, tolerances[0], FLOAT), fit(target, tolerances[1], DOUBLE)
    return declare(name, summary, floats, doubles)


def wide_polynomial(name: str, summary: str, target: Target) -> str:
    """A polynomial that is evaluated in double for both types of result."""
    return declare(name, summary, fit(target, 26, DOUBLE), fit(target, 55, DOUBLE))


def remainder_of(function: Function, head: Function, factor: Function, *ends: Real) -> Target:
    """The P for which head(x) + factor(x) P(x) has the least relative error from function(x)."""
    low, high = ends
    return Target(
        lambda x: (function(x) - head(x)) / factor(x), low, high, lambda x: function(x) / factor(x)
    )


def odd_tail(function: Function, limit: Real) -> Target:
    """The P of function(x) = x + x^3 P(x^2)."""
    return remainder_of(lambda z: function(mp.sqrt(z)), mp.sqrt, lambda z: z**1.5, 0, limit**2)


def constants() -> Iterator[str]:
    short = ((15, FLOAT), (42, DOUBLE))
    yield constant("ln2", "log(2); an exponent times the first part is exact.", mp.ln2, *short)
    yield constant("log10_2", "log10(2), split as `ln2` is.", mp.log10(2), *short)
    yield constant("third", "1 / 3", 1 / mp.mpf(3))
    yield constant("ln10", "log(10)", mp.ln10)
    yield constant("log2_e", "log2(e)", 1 / mp.ln2)
    yield constant("log10_e", "log10(e)", 1 / mp.ln10)
    yield constant("pi", "pi", mp.pi, (FLOAT,) * 3, (DOUBLE,) * 2)
    yield constant("inverse_pi", "1 / pi", 1 / mp.pi)
    yield constant(
        "half_pi",
        "pi / 2; for double, a 20-bit integer times any part but the last is exact.",
        mp.pi / 2,
        (FLOAT, FLOAT),
        (33, 33, 33, DOUBLE),
    )


def exponentials() -> Iterator[str]:
    r = 0.3467  # log(2) / 2, and the slack of a rounded quotient
    exp = remainder_of(mp.exp, lambda x: 1 + x, lambda x: x**2, -r, r)
    yield polynomial("exp", "exp(r) = 1 + r + r^2 P(r), |r| <= log(2) / 2", exp, (27, 56))
    expm1 = remainder_of(mp.expm1, lambda x: x, lambda x: x**2, -r, r)
    yield polynomial("expm1", "The same, relative to exp(r) - 1", expm1, (27, 56))
    yield polynomial("sinh", "sinh(r) = r + r^3 P(r^2)", odd_tail(mp.sinh, r), (27, 56))
    cosh = remainder_of(lambda z: mp.cosh(mp.sqrt(z)), lambda _: 1, lambda z: z, 0, r**2)
    yield polynomial("cosh", "cosh(r) = 1 + r^2 P(r^2)", cosh, (28, 57))
    tanh = odd_tail(mp.tanh, 0.75)
    yield polynomial("tanh", "tanh(x) = x + x^3 P(x^2), |x| <= 3/4", tanh, (25, 56))


def logarithms_and_roots() -> Iterator[str]:
    log = remainder_of(mp.log1p, lambda f: f, lambda f: f**2, mp.sqrt(0.5) - 1, mp.sqrt(2) - 1)
    atanh = odd_tail(mp.atanh, 3 - mp.sqrt(8))
    yield declare(
        "log",
        "float: log(1 + f) = f + f^2 P(f). double: atanh(s) = s + s^3 P(s^2), s = f / (2 + f)",
        fit(log, 26.5, FLOAT),
        fit(atanh, 57, DOUBLE),
    )
    rest = remainder_of(
        lambda z: mp.atanh(mp.sqrt(z)) / mp.sqrt(z),
        lambda z: 1 + z / 3,
        lambda z: z**2,
        0,
        atanh.high,
    )
    summary = (
        "In double. For float: atanh(s) = s + s^3 P(s^2). For double: s + s^3 / 3 + s^5 P(s^2)"
    )
    yield declare("atanh", summary, fit(atanh, 34, DOUBLE), fit(rest, 66, DOUBLE))
    rcbrt = Target(lambda m: 1 / mp.cbrt(m), 1, 2)
    yield polynomial("rcbrt", "A first guess at 1 / cbrt(m), 1 <= m <= 2", rcbrt, (15, 17))


def circular() -> Iterator[str]:
    r = mp.pi / 4 + 1e-6
    yield polynomial("sin", "sin(r) = r + r^3 P(r^2), |r| <= pi/4", odd_tail(mp.sin, r), (27, 56))
    cos = remainder_of(lambda z: mp.cos(mp.sqrt(z)), lambda z: 1 - z / 2, lambda z: z**2, 0, r**2)
    yield polynomial("cos", "cos(r) = 1 - r^2 / 2 + r^4 P(r^2), |r| <= pi/4", cos, (27, 56))
    half_turn = odd_tail(mp.sin, mp.pi / 2 + 0.01)
    yield polynomial("sin_half_turn", "As `sin`, for |r| <= pi/2", half_turn, (26, 55))


def error_functions() -> Iterator[str]:
    erf = remainder_of(lambda z: mp.erf(mp.sqrt(z)), mp.sqrt, mp.sqrt, 0, 1)
    yield polynomial("erf", "erf(x) = x + x P(x^2), |x| <= 1", erf, (26, 56))

    def log_erfc(end: float, bits: int) -> Target:
        # The error counts as it does in erf, but stays small enough for erf to reach 1.
        def scale(x: Real) -> Real:
            return 1 / (mp.erfc(x) + 2.0 ** (4 - bits))

        return Target(lambda x: mp.log(mp.erfc(x)), 1, end, scale, origin=1)

    yield declare(
        "log_erfc",
        "erf(x) = 1 - exp(P(x - 1)), from 1 to 4 (float) or 6 (double)",
        fit(log_erfc(4, FLOAT), 26, FLOAT),
        fit(log_erfc(6, DOUBLE), 55, DOUBLE),
    )

    def erfcx(q: Real) -> Real:
        x = 3 * (1 + q) / (1 - q)
        return (1 + 2 * x) * mp.erfc(x) * mp.exp(x * x) - 1

    summary = "(1 + 2x) erfcx(x) = 1 + P((x - 3) / (x + 3)), x >= 0"
    yield polynomial("erfcx", summary, Target(erfcx, -1, 1, lambda _: 1), (25, 54))

    @cache
    def quotient(w: Real) -> Real:
        x = mp.sqrt(-mp.expm1(-w))
        log_rest = -w - mp.log1p(x)  # of 1 - x
        return mp.findroot(lambda y: mp.log(mp.erfc(y)) - log_rest, mp.sqrt(w)) / x

    summary = "erfinv(x) = x P(w - 2), where w = -log(1 - x^2) <= 4"
    yield wide_polynomial("erfinv", summary, Target(quotient, 0, 4, origin=2))

    def tail(first_w: Real, last_w: Real, origin: float) -> Target:
        low, high = mp.root(last_w, -4), mp.root(first_w, -4)
        return Target(lambda v: quotient(v**-4) * v**2 - 1, low, high, lambda _: 1, origin)

    summary = "erfinv(x) = x sqrt(w) (1 + P(w^(-1/4) - 9/16)), 4 <= w <= 36"
    yield wide_polynomial("erfinv_tail", summary, tail(4, 36, 9 / 16))
    summary = "The same about 5/16, for w from 36 to that of the least subnormal"
    yield wide_polynomial("erfinv_far_tail", summary, tail(36, 745, 5 / 16))


def gamma_functions() -> Iterator[str]:
    rgamma = remainder_of(lambda f: mp.rgamma(1 + f), lambda _: 1, lambda f: f, -0.5, 0.5)
    yield wide_polynomial("rgamma", "1 / gamma(1 + f) = 1 + f P(f), |f| <= 1/2", rgamma)

    def stirling(z: Real) -> Real:
        x = 1 / mp.sqrt(z)
        return x * (mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2)

    summary = "lgamma(x) = (x - 1/2) log(x) - x + log(2 pi) / 2 + P(1 / x^2) / x, x >= 8"
    yield wide_polynomial("stirling", summary, Target(stirling, 0, 1 / 64, lambda z: z**-0.5))
    yield constant("stirling_offset", "(log(2 pi) - 1) / 2", (mp.log(2 * mp.pi) - 1) / 2)


def bessel_functions(order: int) -> Iterator[str]:
    j, y = partial(mp.besselj, order), partial(mp.bessely, order)

    def near_j(z: Real) -> Real:
        return j(mp.sqrt(z)) / mp.sqrt(z) ** order

    def near_y(z: Real) -> Real:
        x = mp.sqrt(z)
        return (y(x) - 2 / mp.pi * (mp.log(x) * j(x) - order / x)) / x**order

    power, pole = ("x ", " - 1 / x") if order else ("", "")
    summary = f"j{order}(x) = {power}P(x^2), x <= 1/2"
    yield wide_polynomial(f"j{order}_near", summary, Target(near_j, 0, 0.25))
    summary = f"y{order}(x) = {power}P(x^2) + (2 / pi) (j{order}(x) log(x){pole}), x <= 1/2"
    yield wide_polynomial(f"y{order}_near", summary, Target(near_y, 0, 0.25, lambda _: 0.5))

    @cache
    def hankel(z: Real) -> Real:
        x = 1 / mp.sqrt(z)
        return mp.mpc(j(x), y(x)) * mp.expj((2 * order + 1) * mp.pi / 4 - x) * mp.sqrt(x / 2)

    summary = f"Hankel's P of order {order}, over sqrt(pi), in 1 / x^2, x >= 8"
    yield wide_polynomial(f"hankel_p{order}", summary, Target(lambda z: hankel(z).real, 0, 1 / 64))
    q = Target(lambda z: hankel(z).imag / mp.sqrt(z), 0, 1 / 64, lambda z: z**-0.5)
    yield wide_polynomial(f"hankel_q{order}", "The same for x times Hankel's Q", q)


def pieces(name: str, function: Function, zeros: Sequence[Real]) -> str:
    """The table of `piecewise`: rows of 8, for the nearest zero's two parts and then each power."""
    value = cache(function)

    def piece(low: float, high: float, tolerance_bits: int) -> list[Real]:
        centre = (low + high) / 2
        zero = min(zeros, key=lambda z: abs(z - centre))
        head = rounded(zero, DOUBLE)
        target = Target(lambda x: value(x) / (x - zero), low, high, origin=centre)
        return [head, zero - head, *fit(target, tolerance_bits, DOUBLE)]

    def table(tolerance_bits: int) -> list[Real]:
        columns = [piece(low, high, tolerance_bits) for low, high in pairwise(PIECE_EDGES)]
        rows = max(map(len, columns))
        return [column[i] if i < len(column) else 0 for i in range(rows) for column in columns]

    return declare(f"{name}_pieces", f"{name}(x), 1/2 <= x < 8", table(26), table(54))


def all_pieces() -> Iterator[str]:
    yield pieces("lgamma", mp.loggamma, [mp.mpf(1), mp.mpf(2)])
    for kind, function, zero in (
        ("j", mp.besselj, mp.besseljzero),
        ("y", mp.bessely, mp.besselyzero),
    ):
        for order in (0, 1):
            zeros = [zero(order, k) for k in (1, 2, 3)]
            yield pieces(f"{kind}{order}", partial(function, order), zeros)


def header(summary: str, declarations: Sequence[str]) -> str:
    return (
        f"// {summary}\n// Generated by scripts/fit_polynomials.py; do not edit.\n#pragma once\n\n"
        '#include <array>\n\n#include "backends/cpu/math/by_type.hpp"\n\n'
        "namespace lanefold::cpu::fitted {\n// clang-format off\n\n"
        + "\n".join(declarations)
        + "\n// clang-format on\n}  // namespace lanefold::cpu::fitted\n"
    )


def headers() -> Iterator[tuple[str, str]]:
    elementary = [*constants(), *exponentials(), *logarithms_and_roots(), *circular()]
    special = [*error_functions(), *gamma_functions(), *bessel_functions(0), *bessel_functions(1)]
    summary = "Constants as sums of parts, and polynomials P with the lowest power first."
    yield "coefficients.hpp", header(summary, elementary + special)
    summary = "The tables that `piecewise` reads."
    yield "piece_coefficients.hpp", header(summary, list(all_pieces()))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="compare instead of writing")
    check = parser.parse_args().check
    for name, text in headers():
        if not check:
            (FOLDER / name).write_text(text)
        elif (FOLDER / name).read_text() != text:
            print(f"{name} is out of date; run {Path(__file__).name}", file=sys.stderr)
            return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
