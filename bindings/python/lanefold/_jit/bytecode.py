"""What a function's bytecode says of it: what it names, and whether it can be traced."""

import dis
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from types import CodeType
from typing import Any

# Code that uses one of these can tell a lazy array from a plain one, or expects NumPy's warnings.
_REVEALING_BUILTINS = {"type", "id", "memoryview", "bytes", "bytearray", "object"}
_REVEALING_NAMES = {"resize", "setflags", "frombuffer", "write", "readinto"}
_REVEALING_NAMES |= {"catch_warnings", "simplefilter", "filterwarnings", "getsizeof"}
# A lazy array exports no buffer, and these ask for one. So may code that has a bytes literal.
_REVEALING_NAMES |= {"bytes_", "void", "BytesIO"}
# These take only Python's own numbers and their subclasses.
_REVEALING_NAMES |= {"timedelta", "timedelta64", "fromtimestamp", "sleep", "gmtime", "localtime"}
# What is put in an array of objects cannot be found again, to be made plain.
_REVEALING_NAMES |= {"object_"}
_REVEALING_STRINGS = {"buffer", "object", "__iter__", "__array_interface__", "__array_struct__"}
# What these give for a lazy array may be another object, which `is` would notice.
_CONVERSIONS = {"asarray", "asanyarray", "ascontiguousarray", "asfortranarray", "require"}
_REVEALING_STORES = {"shape", "dtype", "strides", "real", "imag", "flat", "writeable"}
# NumPy's generators write to an array without asking it, in `shuffle` and through this `out`.
_FILLS = {"random", "standard_normal", "standard_exponential", "standard_gamma", "permuted"}
# As methods of a plain array, these take no lazy `out`.
_STRICT_METHODS = {"argmax", "argmin", "compress", "cumprod", "cumsum", "dot", "round", "take"}
# These reach the dictionary of globals by a way that a stand-in for it cannot serve.
_GLOBAL_NAMES = frozenset(("globals", "eval", "exec", "vars"))
_GLOBAL_OPERATIONS = frozenset(("STORE_GLOBAL", "DELETE_GLOBAL", "LOAD_NAME"))
_PRODUCTS = frozenset(("dot", "matmul", "vdot", "inner"))
# These make an array that may be far larger than the arguments.
_GROWING_NAMES = frozenset(("outer", "meshgrid"))


@dataclass
class Facts:
    names: set[str]  # of globals and of attributes
    globals: set[str]
    only_called: set[str]  # globals of which no other use is made
    imports: set[str]
    revealing: set[str]  # what it uses that needs real arrays
    operations: int = 0
    has_loop: bool = False
    writes_at_random: bool = False
    needs_real_globals: bool = False
    multiplies_matrices: bool = False
    grows: bool = False  # as in `x[:, None] - y[None, :]`
    widens_parameter: bool = False  # as in `x[:, None]`


def _nested(code: CodeType) -> list[CodeType]:
    inner = (each for each in code.co_consts if isinstance(each, CodeType))
    return [code, *(x for each in inner for x in _nested(each))]


def _new_axes(code: CodeType) -> Iterator[tuple[bool, tuple[Any, ...]]]:
    """For each plainly written index that has None: whether a parameter is indexed, and the key."""
    parameters = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    stack: list[Any] = []

    def popped(count: int) -> tuple[Any, ...]:
        return tuple([stack.pop() if stack else ... for _ in range(count)][::-1])

    for each in dis.get_instructions(code):
        name = each.opname
        if name == "BINARY_SUBSCR" or each.argrepr == "[]":
            base, key = popped(2)
            key = key if type(key) is tuple else (key,)
            if None in key:
                yield base in parameters, key
            stack.append(...)
        elif name == "BUILD_TUPLE":
            stack.append(popped(each.argval))
        elif name in ("BUILD_SLICE", "LOAD_ATTR"):
            popped(each.argval if name == "BUILD_SLICE" else 1)
            stack.append(None if each.argval == "newaxis" else ...)
        elif name.startswith("LOAD_"):
            stack.append(None if each.argval == "newaxis" else each.argval)
        else:
            stack.clear()


def _texts(constant: Any) -> set[str]:
    """The strings among constants, such as a call's keywords. Any bytes count as "buffer"."""
    if type(constant) is tuple:
        return set().union(*map(_texts, constant))
    return {constant} if type(constant) is str else {"buffer"} if type(constant) is bytes else set()


@lru_cache(1024)
def facts_of(code: CodeType) -> Facts:
    """Nested functions count as part of it."""
    instructions = [x for each in _nested(code) for x in dis.get_instructions(each)]
    facts = Facts(set(), set(), set(), set(), set())
    used_otherwise = set()
    compares_identity = has_strict_method = False
    for place, each in enumerate(instructions):
        name = each.opname
        if each.opcode in dis.hasname:
            facts.names.add(each.argval)
        if name in ("LOAD_GLOBAL", "LOAD_NAME", "STORE_GLOBAL"):
            facts.globals.add(each.argval)
            is_called = sys.version_info >= (3, 11) and (each.arg or 0) & 1
            if not is_called or instructions[place + 1].opname == "LOAD_ATTR":
                used_otherwise.add(each.argval)
        elif name == "IS_OP":
            compares_identity |= not instructions[place - 1].opname.endswith(("_CONST", "_GLOBAL"))
        elif name in ("LOAD_ATTR", "LOAD_METHOD") and each.argval in _STRICT_METHODS:
            has_strict_method |= instructions[place - 1].argval not in ("np", "numpy")
        elif name == "IMPORT_NAME":
            facts.imports.add(each.argval)
        elif name == "STORE_ATTR" and each.argval in _REVEALING_STORES:
            facts.revealing.add(f"assignment to {each.argval}")
        elif name.startswith(("BINARY_", "INPLACE_", "UNARY_", "COMPARE_", "CALL", "STORE_SUBSCR")):
            facts.operations += (
                name not in ("BINARY_SUBSCR", "BINARY_SLICE") and each.argrepr != "[]"
            )
        facts.multiplies_matrices |= each.argrepr == "@" or "MATRIX" in name
        facts.has_loop |= name == "FOR_ITER" or "BACKWARD" in name
        facts.needs_real_globals |= name in _GLOBAL_OPERATIONS
    facts.only_called = facts.globals - used_otherwise
    constants = tuple(x for each in _nested(code) for x in each.co_consts)
    has_out = any(type(each) is tuple and "out" in each for each in constants)
    facts.writes_at_random = "shuffle" in facts.names or (has_out and bool(facts.names & _FILLS))
    facts.revealing |= (facts.names & _REVEALING_NAMES) | (facts.globals & _REVEALING_BUILTINS)
    facts.revealing |= _texts(constants) & _REVEALING_STRINGS
    for what, is_used in (
        ("np.random's shuffle or out=", facts.writes_at_random),
        ("a method's out=", has_out and has_strict_method),
        ("`is` after np.asarray", compares_identity and facts.names & _CONVERSIONS),
    ):
        facts.revealing.update([what] if is_used else [])
    facts.needs_real_globals |= not _GLOBAL_NAMES.isdisjoint(facts.globals)
    facts.multiplies_matrices |= not _PRODUCTS.isdisjoint(facts.names)
    widened = [x for each in _nested(code) for x in _new_axes(each)]
    facts.widens_parameter = any(is_parameter for is_parameter, _ in widened)
    is_first = {key[0] is None for _, key in widened}
    facts.grows = len(is_first) == 2 or not _GROWING_NAMES.isdisjoint(facts.names)
    return facts
