"""Generated programs, with writes, aliases, branches and loops, do the same plain and decorated.

Their numbers stay whole and small, so that rounding cannot send the two down different branches.
"""

import os
import re
import textwrap

import numpy as np
from hypothesis import Phase, given, note, settings
from hypothesis import strategies as st

import lanefold as lf
from jit_support import assert_same_outcome, fused_from, moved, outcome

EXAMPLES = int(os.environ.get("LANEFOLD_TEST_PROGRAMS", 400))
UNSHRUNK = [Phase.generate]  # shrinking a program takes minutes
SIDE = 4
NAMES = ("a", "b", "c", "d")

# In these forms A is a variable, E an expression, S a scalar, K an index and N a small integer.
# Most keep the shape (SIDE, SIDE), so that programs seldom stop early.
VIEWS = """A; A; A; A; A.T; A[::-1]; A[:, ::-1]; A[...]; np.asarray(A); A.reshape(4, 4); np.flip(A)
    A.ravel().reshape(4, 4); A.reshape(2, 8).reshape(4, 4); A[None][0]; A.swapaxes(0, 1)"""
VALUES = """E + E; E - E; (E * E) % 7; E * N; N - E; -E; abs(E); E // 2; np.maximum(E, E); E + S
    np.where(E > E, E, N); np.clip(E, -2, S); E.copy(); E.astype(np.int32); E.astype(float); E.T
    E + E[N]; E - E[:, N, None]; E - E.max(1, keepdims=True); E + E.sum(0) % 5; E[::-1]
    E.cumsum(1) % 9; np.roll(E, N, 0); np.sort(E); E[[2, 0, 3, N]]; E[:, rows]; np.zeros_like(E)
    np.concatenate([E[2:], E[:2]]); np.pad(E[1:-1, 1:-1], 1); np.ones((4, 4)); (E > S) * 1
    np.full((4, 4), S); np.array(E); np.roll(E, N, 1); np.pad(E, 1, 'wrap')[2:, :-2]
    np.tril(E); np.diff(E, prepend=0); helper(E, E); inner(E)"""
HOST_VALUES = "np.rot90(E); (E @ E) % 5; np.eye(4) * E; np.tile(E[:2], (2, 1)); kept; kept + E"
SCALARS = """N; N; E.sum() % 5; E.max(); E[N, N]; (E > 0).sum(); E.argmin(); int(E.min())
    float(A[1, 2]); len(A[A > 0]); A[A > S].sum() % 3; S + S"""
KEYS = "1:; :-1; ::2; N; :, N; 1:3, 1:3; ...; :; ::-1; N, N"
STATEMENTS = """A = E; A = E; A = V; A = V; A += E; A -= S; A *= -1; A %= 5; V[K] = S; V[...] = E
    A[1:] = E[:-1]; A[:, 1:] += E[:, :-1]; V[K] += S; V[N] = E[N]; A[E > 0] = S; A[A > S] -= 1
    np.add(E, E, out=V); np.negative(E, out=A, where=E > 0); A.fill(N); A.sort(); A, A = A, A
    seen.append(E); seen.append(S); seen.append(V[K]); A = E[K]; A[rows[0]] = S"""
HOST_STATEMENTS = """np.fill_diagonal(A, S); A[rows, rows] = S; np.add.at(A, rows, 1); kept[K] = S
    kept[...] = E; A = np.eye(4); A.flat[N] = 2; seen.append(A.tolist()); poke(); A = kept.T"""


def forms(*texts):
    return [
        each.strip() for text in texts for line in text.splitlines() for each in line.split(";")
    ]


@st.composite
def programs(draw, on_host):
    choices = {
        "A": NAMES,
        "V": forms(VIEWS),
        "E": forms(VALUES, *[HOST_VALUES] * on_host),
        "S": forms(SCALARS),
        "K": forms(KEYS),
        "N": ("0", "1", "2", "3", "-1"),
    }
    statements = forms(STATEMENTS, *[HOST_STATEMENTS] * on_host)

    def filled(form, depth):
        def hole(match):
            letter = match[0]
            if letter in "ES" and (depth == 0 or draw(st.booleans())):
                letter = "V" if letter == "E" else "N"
            text = filled(draw(st.sampled_from(choices[letter])), max(depth - 1, 0))
            return f"({text})" if letter in "ES" else text

        return re.sub(r"\b[AVESKN]\b", hole, form)

    def block(depth):
        lines = []
        for _ in range(draw(st.integers(1, 3) if depth < 2 else st.integers(3, 10))):
            kind = draw(st.integers(0, 9)) if depth else 0
            if kind < 7:
                lines.append(filled(draw(st.sampled_from(statements)), 2))
                continue
            head, tail = [
                (filled("if S > N:", 2), "else:"),
                (f"for _ in range({draw(st.integers(2, 4))}):", None),
                ("try:", "except (ValueError, TypeError, IndexError):"),
            ][kind - 7]
            for line in filter(None, (head, tail)):
                lines += [line, textwrap.indent(block(depth - 1), "    ")]
        return "\n".join(lines)

    body = f"c, d = a + 1, b\n{block(2)}\nreturn a, b, c, d, c is a"
    return "def program(a, b, rows, seen):\n" + textwrap.indent(body, "    ")


HELPERS = """
def helper(x, y):
    total = np.zeros(x.shape, x.dtype)
    total[1:] += x[:-1]
    return total - y

def poke():
    kept[0] += 1
"""
# How the two arguments and the array `kept`, which the program finds as a global, share memory.
ALIASES = {
    "apart": lambda x, y, z: (x, y, z),
    "the same": lambda x, y, z: (x, x, z),
    "transposed": lambda x, y, z: (x, x.T, z),
    "reversed": lambda x, y, z: (x[::-1], y.T, z),
    "kept is an argument": lambda x, y, z: (x, y, x),
    "kept views an argument": lambda x, y, z: (x, y, y[::-1]),
}


def run(source, dtype, aliases, decorate, place=lambda x: x):
    rng = np.random.default_rng(0)
    arrays = [place(rng.integers(-3, 4, (SIDE, SIDE)).astype(dtype)) for _ in range(3)]
    a, b, kept = ALIASES[aliases](*arrays)
    scope = {"np": np, "kept": kept, "inner": decorate(lambda x: x[::-1] - x.min())}
    exec(HELPERS + source, scope)
    seen = []
    result = outcome(decorate(scope["program"]), a, b, place(np.array([3, 1, 0, 2])), seen)
    return result, arrays, seen


def sharing(result, arrays):
    held = [*result[:4], *arrays] if isinstance(result, tuple) else []
    return [np.shares_memory(x, y) for x in held for y in held]


@settings(max_examples=EXAMPLES, phases=UNSHRUNK)
@given(
    programs(on_host=True),
    st.sampled_from(["float64", "int64", "int32"]),
    st.sampled_from(list(ALIASES)),
    st.sampled_from([0, 0, 10]),
)
def test_a_program_returns_raises_and_writes_the_same(source, dtype, aliases, large):
    note(source)
    with fused_from(large):
        want = run(source, dtype, aliases, lambda function: function)
        got = run(source, dtype, aliases, lf.jit)
    assert_same_outcome(got, want)
    assert sharing(*got[:2]) == sharing(*want[:2])


def test_a_program_does_the_same_on_a_device(gpu):
    @settings(max_examples=max(EXAMPLES // (20 if gpu.kind == "cuda" else 200), 1), phases=UNSHRUNK)
    @given(programs(on_host=False), st.sampled_from(list(ALIASES)[:4]))
    def compare(source, aliases):
        note(source)
        with fused_from(0):
            want = run(source, "float64", aliases, lambda function: function)
            got = run(source, "float64", aliases, lf.jit, lambda x: moved(x, gpu))
        assert_same_outcome(got, want, on_device=True)

    compare()
