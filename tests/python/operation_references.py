"""What each element-wise operation gives for operands of one type, by NumPy, SciPy and libm."""

import ctypes.util
import math
from fractions import Fraction

import numpy as np
from scipy import special

import lanefold as lf
from support import float_info, from_parts, is_float, is_pair, numpy_type, part_of, parts


def each(function):
    return np.vectorize(function, otypes=[np.float64])


def from_c(name, operands=1):
    function = getattr(ctypes.CDLL(ctypes.util.find_library("m")), name)
    function.restype, function.argtypes = ctypes.c_double, [ctypes.c_double] * operands
    return each(function)


ieee_remainder = from_c("remainder", 2)


def sinpi(x):
    turn = ieee_remainder(x, 2)
    return np.sin(np.pi * np.where(np.abs(turn) > 0.5, np.sign(turn) - turn, turn))


def erfcinv(x):
    # SciPy halves its argument first, which loses the least subnormal.
    tail = -special.ndtri_exp(np.log(x) - np.log(2)) / np.sqrt(2)
    return np.where(x < 1e-300, tail, special.erfcinv(x))


# These take and give float64, which is then rounded to the result's type.
EXACT_MATH = {
    **{name: getattr(np, name) for name in "ceil copysign fabs floor fmod rint sqrt trunc".split()},
    "fdim": from_c("fdim", 2),
    "fmax": np.fmax,
    "fmin": np.fmin,
    "ieee_remainder": ieee_remainder,
    "logb": from_c("logb"),
    "mod": np.mod,
    "remainder": np.remainder,
    "round": np.round,
    "round_away": from_c("round"),
}
ROUNDED_MATH = {
    **{
        name: getattr(np, name)
        for name in "acos acosh asin asinh atan atan2 atanh cbrt cos cosh exp exp2 expm1 hypot log "
        "log10 log1p log2 pow sin sinh tan tanh".split()
    },
    **{name: getattr(special, name) for name in "erf erfc erfcx erfinv exp10".split()},
    **{name: from_c(name) for name in "j0 j1 lgamma tgamma y0 y1".split()},
    "erfcinv": erfcinv,
    "cospi": lambda x: sinpi(0.5 - np.abs(ieee_remainder(x, 2))),
    "normcdf": special.ndtr,
    "normcdfinv": special.ndtri,
    "rcbrt": lambda x: 1 / np.cbrt(x),
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "sinpi": sinpi,
}


def real_only(function):
    def checked(*operands):
        if operands[0].dtype.kind == "c":
            raise TypeError("complex numbers have no order")
        return function(*operands)

    return checked


def unsigned(name, widening=1):
    return f"uint{8 * widening * numpy_type(name).itemsize}"


def abs_diff(a, b):
    if is_float(a.dtype.name):
        return np.abs(a - b)
    return np.abs(a.astype(object) - b.astype(object)).astype(unsigned(a.dtype.name))


def abs_squared(a):
    re, im = parts(a)
    name = re.dtype.name
    if is_float(name):
        return re * re + im * im
    exact = re.astype(object) ** 2 + im.astype(object) ** 2
    return exact.astype(np.float64 if re.itemsize == 8 else unsigned(name, 2))


def mul(a, b):
    """NumPy may contract a complex product, and lanefold never does."""
    if a.dtype.kind != "c":
        return a * b
    re, im = a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real
    return from_parts(a.dtype.name, re, im)


def fma(a, b, c):
    if a.dtype.kind != "f":
        return mul(a, b) + c
    return from_c("fma", 3)(*(x.astype(np.float64) for x in (a, b, c))).astype(a.dtype)


def math_type(name):
    return name if is_float(name) else np.promote_types(name, np.float32).name


def make_complex(a, b):
    name = a.dtype.name
    part = np.promote_types(name, np.float32 if is_float(name) else np.int16)
    pair = f"complex{16 * part.itemsize}" if part.kind == "f" else f"c{part.name}"
    return from_parts(pair, a, b)


def arg(a):
    re, im = parts(a)
    name = "float64" if a.dtype.fields else math_type(re.dtype.name)
    return np.atan2(im.astype(np.float64), re.astype(np.float64)).astype(name)


# These take operands of any type that NumPy has, and raise TypeError where lanefold should.
GENERAL = {
    **{
        name: getattr(np, name)
        for name in "abs add bitwise_and bitwise_not bitwise_or bitwise_xor isfinite isinf isnan "
        "left_shift logical_and logical_not logical_or right_shift sign where".split()
    },
    "abs_diff": abs_diff,
    "abs_squared": abs_squared,
    "arg": arg,
    "clip": real_only(lambda a, b, c: np.minimum(np.maximum(a, b), c)),
    "conj": lambda a: a.conj(),
    "div": np.divide,
    "eq": np.equal,
    "fdivide": np.divide,
    "fma": fma,
    "gt": real_only(np.greater),
    "gte": real_only(np.greater_equal),
    "imag": lambda a: parts(a)[1],
    "lt": real_only(np.less),
    "lte": real_only(np.less_equal),
    "make_complex": real_only(make_complex),
    "maximum": real_only(np.maximum),
    "minimum": real_only(np.minimum),
    "mul": mul,
    "ne": np.not_equal,
    "negate": np.negative,
    "real": lambda a: parts(a)[0],
    "signbit": np.signbit,
    "square": lambda a: mul(a, a) if a.dtype.kind == "c" else np.square(a),
    "sub": np.subtract,
}


def truth(a):
    return (parts(a)[0] != 0) | (parts(a)[1] != 0)


def modulus(re, im):
    return np.hypot(re.astype(np.float64), im.astype(np.float64))


INTEGER_PAIRS = {
    **{name: GENERAL[name] for name in ("abs_squared", "arg", "imag", "real")},
    "abs": lambda a: modulus(*parts(a)),
    "abs_diff": lambda a, b: modulus(*map(abs_diff, parts(a), parts(b))),
    "conj": lambda a: from_parts(f"c{a['re'].dtype}", a["re"], -a["im"]),
    "eq": lambda a, b: a == b,
    "isfinite": lambda a: np.ones(a.shape, bool),
    "isinf": lambda a: np.zeros(a.shape, bool),
    "isnan": lambda a: np.zeros(a.shape, bool),
    "logical_and": lambda a, b: truth(a) & truth(b),
    "logical_not": lambda a: ~truth(a),
    "logical_or": lambda a, b: truth(a) | truth(b),
    "ne": lambda a, b: a != b,
    "where": lambda a, b, c: np.where(truth(a), b, c),
}


def rest(whole):
    """What is left after a quotient that `whole` rounds; 0 of a division by 0."""
    return lambda a, b: a - b * whole(Fraction(a, b)) if b else 0


def same_type(name):
    return name


def number_type(name):
    return "int8" if name == "bool" else name


# The math functions that take integers to integers: on Python's, and the type of the result.
INTEGER_MATH = {
    **dict.fromkeys("ceil floor rint round round_away trunc".split(), (int, same_type)),
    **dict.fromkeys(("mod", "remainder"), (rest(math.floor), number_type)),
    "fdim": (lambda a, b: max(a - b, 0), unsigned),
    "floor_divide": (lambda a, b: a // b if b else 0, number_type),
    "fmax": (max, same_type),
    "fmin": (min, same_type),
    "fmod": (rest(math.trunc), number_type),
    "ieee_remainder": (rest(round), lambda name: unsigned(name)[1:]),
    "pow": (lambda a, b: pow(a, b, 2**64), lambda name: name if name == "uint64" else "int64"),
}


def integer_math(op, name, operands):
    function, result_type = INTEGER_MATH[op]
    exact = [function(*map(int, each)) % 2**64 for each in zip(*operands, strict=True)]
    return np.array(exact, np.uint64).astype(result_type(name))


def arity(name):
    """From the signature, which the docstring starts with."""
    return getattr(lf, name).__doc__.split("/")[0].count(":")


# test_complex.py has the references of these.
COMPLEX_MATH = ("exp", "log", "sqrt", "pow")


@np.errstate(all="ignore")
def expected(op, name, operands):
    """The result for operands of the type `name`. Raises TypeError if they are to be refused."""
    if name.startswith("cint"):
        if op not in INTEGER_PAIRS:
            raise TypeError("integer pairs have no arithmetic")
        return INTEGER_PAIRS[op](*operands)
    if name.startswith("float8"):
        result = expected(op, "float32", [x.astype(np.float32) for x in operands])
        return (
            result.astype(numpy_type(name)) if op in ("where", "conj", "real", "imag") else result
        )
    if op in GENERAL:
        if name not in ("float16", "bfloat16"):
            return GENERAL[op](*operands)
        result = GENERAL[op](*(x.astype(np.float32) for x in operands))
        return result.astype(numpy_type(name)) if result.dtype == np.float32 else result
    if is_pair(name):
        if op in COMPLEX_MATH:
            return None
        raise TypeError("the other math functions are real")
    if op in INTEGER_MATH and not is_float(name) and not (op == "pow" and name.startswith("int")):
        return integer_math(op, name, operands)
    result_type = numpy_type(math_type(name))
    operands = [x.astype(result_type) for x in operands]
    if op == "nextafter":
        a, b = operands
        return np.where(a == b, b, np.nextafter(a, b))
    if op == "floor_divide":  # whose large results depend on the precision that it works in
        working = np.promote_types(np.float32, result_type)
        return np.floor_divide(*(x.astype(working) for x in operands)).astype(result_type)
    function = EXACT_MATH.get(op) or ROUNDED_MATH[op]
    return function(*(x.astype(np.float64) for x in operands)).astype(result_type)


def tolerance(op, name, result_name):
    """Relative and absolute. The C++ tests hold each function to its bound in ULP."""
    rounded_for_pairs = "abs abs_diff div fdivide sign".split()
    inexact = op in ROUNDED_MATH or op == "arg" or (is_pair(name) and op in rounded_for_pairs)
    if not is_float(result_name) or not (inexact or (op == "abs_squared" and not is_float(name))):
        return None
    info = float_info(result_name)
    units = {"float32": 10, "float64": 64}.get(part_of(result_name), 1)
    if op in ("j0", "j1", "y0", "y1"):
        # From 8 on, tests/data/math/ulp.tsv bounds their absolute error.
        return units * float(info.eps), max(units * float(info.eps), 5e-12)
    return units * float(info.eps), units * float(info.smallest_subnormal)
