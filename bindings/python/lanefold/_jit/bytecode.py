"""What a function's bytecode says of it. This chooses among ways to run it that are all right."""

import dis
import sys
from dataclasses import dataclass
from functools import lru_cache
from types import CodeType

# Code that uses one of these can tell a lazy array from a plain one, or expects NumPy's warnings.
_REVEALING_BUILTINS = {"type", "id", "memoryview", "bytes", "bytearray"}
_REVEALING_NAMES = {"resize", "setflags", "frombuffer", "write", "readinto"}
_REVEALING_NAMES |= {"catch_warnings", "simplefilter", "filterwarnings", "getsizeof"}
_REVEALING_STORES = {"shape", "dtype", "strides", "real", "imag", "flat", "writeable"}
# NumPy's generators write to an array without asking it, in `shuffle` and through this `out`.
_FILLS = {"random", "standard_normal", "standard_exponential", "standard_gamma", "permuted"}
# These reach the dictionary of globals by a way that a stand-in for it cannot serve.
_GLOBAL_NAMES = frozenset(("globals", "eval", "exec", "vars"))
_GLOBAL_OPERATIONS = frozenset(("STORE_GLOBAL", "DELETE_GLOBAL", "LOAD_NAME"))
# These make an array that may be far larger than the arguments.
_GROWING_NAMES = frozenset(("newaxis", "outer", "expand_dims"))


@dataclass
class Facts:
    names: set[str]  # of globals and of attributes
    globals: set[str]
    only_called: set[str]  # globals of which no other use is made
    imports: set[str]
    operations: int = 0
    has_loop: bool = False
    is_revealing: bool = False
    writes_at_random: bool = False
    needs_real_globals: bool = False
    grows: bool = False


def _nested(code: CodeType) -> list[CodeType]:
    inner = (each for each in code.co_consts if isinstance(each, CodeType))
    return [code, *(x for each in inner for x in _nested(each))]


def _indexes_with_none(instructions: list[dis.Instruction], place: int) -> bool:
    value = instructions[place].argval
    if not (value is None or (type(value) is tuple and None in value)):
        return False
    for each in instructions[place + 1 : place + 16]:
        if each.opname == "BINARY_SUBSCR" or each.argrepr == "[]":
            return True
        if not each.opname.startswith(("LOAD_", "BUILD_TUPLE", "BUILD_SLICE")):
            break
    return False


def _is_slice_bound(instructions: list[dis.Instruction], place: int) -> bool:
    following = instructions[place + 1 : place + 4]
    return any(
        each.opname == "BUILD_SLICE" and distance < each.argval
        for distance, each in enumerate(following)
    )


@lru_cache(1024)
def facts_of(code: CodeType) -> Facts:
    """Nested functions count as part of it."""
    instructions = [x for each in _nested(code) for x in dis.get_instructions(each)]
    facts = Facts(set(), set(), set(), set())
    used_otherwise = set()
    for place, each in enumerate(instructions):
        name = each.opname
        if each.opcode in dis.hasname:
            facts.names.add(each.argval)
        if name in ("LOAD_GLOBAL", "LOAD_NAME", "STORE_GLOBAL"):
            facts.globals.add(each.argval)
            is_called = sys.version_info >= (3, 11) and (each.arg or 0) & 1
            if not is_called or instructions[place + 1].opname == "LOAD_ATTR":
                used_otherwise.add(each.argval)
        elif name == "IMPORT_NAME":
            facts.imports.add(each.argval)
        elif name == "STORE_ATTR" and each.argval in _REVEALING_STORES:
            facts.is_revealing = True
        elif name == "LOAD_CONST" and not _is_slice_bound(instructions, place):
            facts.grows |= _indexes_with_none(instructions, place)
        elif name.startswith(("BINARY_", "INPLACE_", "UNARY_", "COMPARE_", "CALL", "STORE_SUBSCR")):
            facts.operations += (
                name not in ("BINARY_SUBSCR", "BINARY_SLICE") and each.argrepr != "[]"
            )
        facts.has_loop |= name == "FOR_ITER" or "BACKWARD" in name
        facts.needs_real_globals |= name in _GLOBAL_OPERATIONS
    facts.only_called = facts.globals - used_otherwise
    has_out = any(type(x) is tuple and "out" in x for each in _nested(code) for x in each.co_consts)
    facts.writes_at_random = "shuffle" in facts.names or (has_out and bool(facts.names & _FILLS))
    facts.is_revealing |= facts.writes_at_random
    facts.is_revealing |= not _REVEALING_NAMES.isdisjoint(facts.names)
    facts.is_revealing |= not _REVEALING_BUILTINS.isdisjoint(facts.globals)
    facts.needs_real_globals |= not _GLOBAL_NAMES.isdisjoint(facts.globals)
    facts.grows |= not _GROWING_NAMES.isdisjoint(facts.names)
    return facts
