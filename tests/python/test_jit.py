"""What `jit` promises of escapes, aliases, fallbacks and loops."""

import collections
import dataclasses
import datetime
import io
import json
import math
import pickle
import time
import tracemalloc
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.linalg
import scipy.ndimage
import scipy.sparse
import scipy.stats

import lanefold as lf
from jit_support import assert_same_outcome, check, fused_from

X = np.arange(12.0).reshape(3, 4)
LARGE = np.random.default_rng(0).random((1024, 1024))


@pytest.fixture
def traced():
    with fused_from(0):
        yield


def passes(function, *arguments):
    return lf.jit(function).explain(*arguments).count("pass ")


def standardise(x, out):
    z = (x - x.mean(axis=1, keepdims=True)) / np.std(x, axis=1, keepdims=True)
    out[1:-1] += np.where(np.abs(z) > 3, 0, z)[1:-1]
    return np.percentile(z, 99)


def test_the_manuals_example(device):
    check(standardise, X**2, np.ones_like(X), device=device, strict=True)


def test_large_arrays_are_traced_and_small_ones_are_not():
    classes = []

    def kind(x):
        classes.append(repr(x.__len__))
        return (x + 1) * (x - 1) / 2

    function = lf.jit(kind)
    for x in (X, LARGE, X):
        np.testing.assert_array_equal(function(x), (x + 1) * (x - 1) / 2)
    assert ["numpy.ndarray" in each for each in classes] == [True, False, True]
    assert "too small" in function.explain(X)
    assert "too small" not in function.explain(LARGE)


def test_small_arrays_that_broadcast_to_a_large_one_are_fused():
    def nearest(x, y):
        return (((x[:, None] - y) ** 2).sum(-1)).min(1)

    x, y = LARGE[:, :3].copy(), LARGE[:500, 3:6].copy()
    tracemalloc.start()
    got = lf.jit(nearest)(x, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_allclose(got, nearest(x, y))
    assert peak < 1024 * 500


@pytest.mark.parametrize(
    ("function", "shapes", "is_traced"),
    [
        (lambda x: x[:, np.newaxis] - x, [(500,)], True),
        (lambda x: (x * 2)[:, None] - (x + 1)[None, :], [(500,)], True),
        (lambda a, b: a * b + 1, [(500, 1), (1, 500)], True),
        (lambda a, b: a * b + 1, [(500, 1), (500, 20)], False),
        (lambda x, w: x * w[:, None] + 1, [(500, 20), (500,)], False),
        (lambda x: x[:, 1:] - x.max(1)[:, None], [(500, 20)], False),
    ],
)
def test_small_arrays_are_traced_only_if_they_grow(function, shapes, is_traced):
    assert ("too small" not in lf.jit(function).explain(*map(np.ones, shapes))) == is_traced


def test_statistics_and_updates_share_passes():
    def moments(a, b):
        d = a - b
        return abs(d).max(), (d * d).mean(), d.argmin()

    def adam(p, g, m, v):
        m *= 0.9
        m += 0.1 * g
        v[:] = 0.999 * v + 0.001 * g**2
        p -= 0.01 * m / (np.sqrt(v) + 1e-8)

    assert passes(moments, LARGE, LARGE + 1) == 1
    assert passes(adam, *(LARGE + i for i in range(4))) == 1


def test_explain_names_fallbacks_and_leaves_the_arguments_alone():
    def solve(a, b):
        b *= 2
        return np.linalg.solve(a @ a.T + np.eye(3), b) + 1

    b = np.ones(3)
    text = lf.jit(solve).explain(X, b)
    assert "fallback: NumPy runs np.linalg.solve" in text
    assert "pass 1 of" in text
    assert b.tolist() == [1, 1, 1]
    check(solve, X, b)


def test_strict_refuses_what_lanefold_lacks_at_any_size():
    with pytest.raises(NotImplementedError, match="np.linalg.det.*strict"):
        lf.jit(strict=True)(lambda x: np.linalg.det(x + 1))(np.eye(2))
    inner = lf.jit(np.fft.fft, strict=True)
    with pytest.raises(NotImplementedError, match="shuffle"):
        lf.jit(lambda x: np.random.shuffle(x), strict=True)(X.copy())
    with fused_from(0), pytest.raises(NotImplementedError, match="np.fft.fft"):
        lf.jit(lambda x: inner(x + 1))(X)


def test_a_device_never_falls_back_to_the_host(gpu):
    def into_plain(x):
        plain = np.eye(3, 4)
        plain[:] = x

    for function in (np.linalg.pinv, into_plain, scipy.ndimage.laplace):
        with pytest.raises(NotImplementedError, match=gpu.name):
            lf.jit(function)(lf.copy_to(gpu, X))


def test_a_plain_array_that_is_written_later_keeps_its_old_values_in_a_result():
    for size in (12, 1 << 15):  # one is copied, and the other is read at once
        found = np.ones(size)

        def read_then_write(x, found=found):
            made = np.eye(1, x.size)[0]
            y = x * made + found
            made[:] = 5
            found[:] += 1
            z = y + found
            found[:] -= 1
            return y, z

        check(read_then_write, np.arange(float(size)))


class Model:
    def __init__(self):
        self.weights = X.copy()

    def step(self, x):
        before = x + 1
        self.weights *= 2
        x += 1
        self.last = (x * 3, [before.sum()])
        return before, self.weights.sum()

    fused_step = lf.jit(step)


def test_a_method_whose_argument_is_also_an_attribute(traced):
    ours, theirs = Model(), Model()
    assert_same_outcome(ours.fused_step(ours.weights), theirs.step(theirs.weights))
    assert_same_outcome(vars(ours), vars(theirs))


@dataclasses.dataclass(frozen=True, slots=True)
class Fit:
    slope: float
    residuals: np.ndarray


Pair = collections.namedtuple("Pair", "low high")
LAST = None


def test_nothing_lazy_is_left_in_a_result(traced):
    def everything(x):
        y = x * 2
        return {
            "fit": Fit(y.mean(), y - x),
            "pairs": [Pair(y.min(), y)],
            y.max(): {x.sum()},
            "y": y,
        }

    got = lf.jit(everything)(X)
    assert (type(got["fit"].slope), type(got["fit"].residuals)) == (np.float64, np.ndarray)
    assert_same_outcome(got["pairs"], [Pair(np.float64(0), X * 2)])
    assert got["y"] is got["pairs"][0].high
    assert [type(each) for each in (list(got)[2], *got[22])] == [np.float64] * 2


def test_nothing_lazy_is_left_anywhere_else(traced):
    history, last = collections.deque(), None

    def leak(x):
        global LAST
        nonlocal last
        LAST, last = x + 1, x + 2
        history.append((0, (x + 3,)))
        return lambda y=x + 4: y

    getter = lf.jit(leak)(X)
    for step, each in enumerate((LAST, last, history[0][1][0], getter()), 1):
        assert_same_outcome(each, X + step)


def test_what_is_held_out_of_sight_is_replaced_too(traced):
    def leak(x):
        math.hidden = [(x + 1,)]

    try:
        lf.jit(leak)(X)
        assert_same_outcome(math.hidden, [(X + 1,)])
    finally:
        del math.hidden


def test_an_error_leaves_earlier_writes_made_and_holds_plain_values(traced):
    def fail(x):
        x += 1
        raise ValueError(x.max(), x * 2)

    x = X.copy()
    with pytest.raises(ValueError) as raised:
        lf.jit(fail)(x)
    assert_same_outcome((x, raised.value.args), (X + 1, (np.float64(12), (X + 1) * 2)))


def test_a_lazy_array_that_cannot_be_replaced_goes_on_working(traced):
    def rows(x):
        y = x + 1
        return (y[i] * x[i] for i in range(3))

    x = X.copy()
    later = lf.jit(rows)(x)
    x *= 2
    assert_same_outcome(list(later), list((X + 1) * X * 2))


def test_containers_among_the_arguments_are_updated_in_place(traced):
    def update(parameters, gradients):
        parameters["w"] -= gradients[0]
        parameters["b"] = parameters["b"] - gradients[1]
        parameters["steps"].append(gradients.pop().sum())
        return parameters

    check(update, {"w": X, "b": X[0], "steps": []}, [X / 2, X[1]])
    given = {"w": X.copy(), "b": X[0], "steps": []}
    weights = given["w"]
    assert lf.jit(update)(given, [X, X[1]]) is given
    assert given["w"] is weights


def test_arguments_and_their_views_come_back_as_such(traced):
    x = X.copy()
    same, view = lf.jit(lambda x: (np.add(x, 1, out=x), x[1:].T))(x)
    assert same is x
    assert view.base is x


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("name", ["lu", "lu_factor", "inv", "qr", "eigvalsh", "cholesky", "det"])
def test_scipy_does_not_take_an_argument_for_its_own_copy(name, order):
    function = getattr(scipy.linalg, name)  # so that it gets a lazy array
    check(lambda x: function(x), np.array(X @ X.T + np.eye(3), order=order))


def test_a_method_that_copies_only_what_it_was_given_still_copies():
    class Centre:
        def apply(self, given):
            x = np.asarray(given)
            x = x.copy() if x is given else x
            x -= 1
            return x

    check(lambda x: Centre().apply(x), X)


def test_nothing_lazy_stays_in_an_array_of_objects():
    def fill(x, slots):
        slots[0] = x + 1
        return slots

    for function, *rest in ((fill, np.empty(2, object)), (lambda x: fill(x, np.empty(2, object)),)):
        with fused_from(12):
            assert type(lf.jit(function)(X, *rest)[0]) is np.ndarray


def test_a_long_loop_over_an_array_is_numpys_own():
    def loop(x):
        doubled = x * 2
        before = doubled + 1
        for row in doubled:
            row += 1
        return before, doubled, sum(before.ravel()), repr(iter(doubled)).split()[0]

    check(loop, np.arange(90.0).reshape(30, 3), large=12)


def test_a_method_under_jit_converts_its_argument_on_any_device(device):
    class Scaler:
        @lf.jit
        def apply(self, x):
            return np.asarray(x, dtype=float) / 2

    np.testing.assert_array_equal(
        lf.jit(lambda x: Scaler().apply(x + 2))(lf.copy_to(device, X)).tolist(), X / 2 + 1
    )


def test_writes_through_indices_run_on_any_device(device):
    def write(x, i):
        x[i, i] = x[0, :3] - 1  # the last of two values for one element stays
        np.add.at(x[1], i, 0.5)

    check(write, X, np.array([2, -3, 2]), device=device, strict=True)


def test_explain_names_what_keeps_a_function_from_being_fused():
    assert lf.jit(lambda x: json.dumps(id(x))).explain(LARGE).endswith("real arrays: id, json")


def test_scalars_work_as_numbers(capsys):
    def uses(x):
        s, n = x.mean(), (x > 2).sum()
        print(s, f"{s:.2f}", "%d" % n, repr(n), x * 2)  # noqa: UP031
        plain = np.eye(3)
        plain[0, 0], plain[n - 8] = s, n
        tests = isinstance(s, float), isinstance(x, np.ndarray), np.isscalar(s), np.ndim(s)
        numbers = math.sqrt(s), round(s), round(s, 1), max(s, n), sum([s, n]), list(range(n))
        s += 1
        return tests, numbers, plain, s, [0] * n, "abcdefghijk"[n], {n: 1}[9], s.is_integer()

    check(uses, X)
    first, second = capsys.readouterr().out.split("]]\n")[:2]
    assert first == second


@pytest.mark.parametrize(
    "function",
    [
        lambda x: json.dumps(x.sum()),
        lambda x: type(x + 1) is np.ndarray,
        lambda x: bytes(memoryview(x + 1)),
        lambda x: np.bytes_(x + 1),
        lambda x: b"".join([x + 1]),
        lambda x: io.BytesIO(x + 1).read(),
        lambda x: np.ndarray(3, buffer=x + 1),
        lambda x: hasattr(x.sum(), "__iter__"),
        lambda x: datetime.timedelta(seconds=x.mean()),
        lambda x: time.gmtime(x.max()).tm_sec,
        lambda x: X.cumsum(0, out=x),
        lambda x: scipy.stats.logrank(x[0] + 1, x[1] / 2).pvalue,
        lambda x: np.random.default_rng(0).shuffle(x),
        lambda x: np.random.default_rng(0).random(out=x),
        lambda x: pickle.loads(pickle.dumps((x + 1, x.sum()))),
        lambda x: scipy.ndimage.uniform_filter(x + 1) * x,
        lambda x: scipy.stats.circstd(x, x.max()),
        lambda x: scipy.sparse.eye_array(3, format="csr") @ (x + 1),
        lambda x: (np.ma.masked_less(x + 1, 3) + x).filled(0),
        lambda x: (x * np.ma.masked_less(X, 3)).filled(0),
        lambda x: np.apply_along_axis(lambda row: row * x.sum(), 1, x + 1),
        lambda x: np.vectorize(math.erf)(x / 9),
        lambda x: (x + 1).view(np.int64).astype(str).tolist(),
        lambda x: np.concatenate(collections.deque([x, x + 1])),
        lambda x: np.lib.stride_tricks.sliding_window_view(x * 2, 2, 1).mean(-1),
        lambda x: [row.sum() for row in x + 1] + [5.0 in x, x == None, len(x)],  # noqa: E711
        lambda x: (x.nbytes, x.strides, x.flags.c_contiguous, x.mT, x.trace(), x.item(5)),
        lambda x: x.no_such_thing,
        lambda x: bool(x),
        lambda x: hash(x),
        lambda x: x + "a",
    ],
)
def test_other_code_gets_what_it_expects(function):
    check(function, X)


@pytest.mark.parametrize(
    "x",
    [
        X.astype(">f8"),
        X.astype(np.longdouble),
        X.astype("m8[s]"),
        np.zeros(3, [("a", "u1"), ("b", "f8")])["b"],
        np.ma.masked_less(X, 3),
        np.broadcast_to(X[0], (3, 4)),
        np.lib.stride_tricks.as_strided(X.copy(), (3, 3), (8, 8)),
    ],
)
def test_unusual_arrays(x, traced):
    def use(x):
        return x + x, (x[1:] - x[:-1]).sum()

    assert_same_outcome(lf.jit(use)(x), use(x))


def test_a_read_only_array_is_refused_where_it_is_written(traced):
    def attempts(x):
        refused = 0
        for write in (x.__iadd__, x[1:].fill, lambda value: x.__setitem__(x > 1, value)):
            try:
                write(1)
            except ValueError:
                refused += 1
        return refused

    x = X.copy()
    x.flags.writeable = False
    assert lf.jit(attempts)(x) == 3


def test_floating_point_errors_are_raised_when_asked_for(traced):
    def divide(x):
        with np.errstate(divide="raise"):
            return 1 / (x * 2)

    assert type(check(divide, X)) is FloatingPointError
    with warnings.catch_warnings(), pytest.raises(RuntimeWarning):
        warnings.simplefilter("error")
        lf.jit(np.log)(X)


def test_a_long_loop_is_cut_into_pieces_of_one_form(traced):
    def iterate(x, y, steps):
        for _ in range(steps):
            x, y = y * 0.5 + np.sin(x), x - y * 0.25
        return x, y

    check(iterate, X, X / 3, 300)
    pieces = lf.jit(iterate).explain(X, X / 3, 1000).split("pass 1 of")
    assert len(pieces) > 50
    assert len(set(pieces)) < 8


def test_a_value_is_not_computed_again_and_again(traced):
    plain = np.ones(1 << 15)

    def reuse(x):
        dear = np.tanh(x)
        return [float((dear * i).sum()) for i in range(20)]

    def beside_plain(x):
        dear = np.tanh(x)
        return [(dear * plain).sum() for _ in range(20)]

    assert lf.jit(reuse).explain(plain * 2).count("tanh") <= 2
    assert lf.jit(beside_plain).explain(plain * 2).count("tanh") <= 5


def test_a_loop_over_elements_agrees_with_the_work_around_it():
    def sweep(x):
        before, view = x * 2, x[::-1]
        for i in range(1, len(x)):
            x[i] += view[i - 1] * 0.5
        x *= before
        return before + view, x[1:]

    check(sweep, np.arange(100.0), large=50)


def test_a_stencil_of_rolls_takes_no_temporary():
    def laplacian(u):
        return np.roll(u, 1, 0) + np.roll(u, -1, 0) + np.roll(u, 1, 1) + np.roll(u, -1, 1) - 4 * u

    assert "scratch" not in lf.jit(laplacian).explain(LARGE)
    np.testing.assert_array_equal(lf.jit(laplacian)(LARGE), laplacian(LARGE))


def test_a_loop_over_new_arrays_holds_few_of_them(traced):
    def accumulate(x):
        for _ in range(200):
            x = x + np.spacing(x)
        return x

    x = LARGE[:128, :128].copy()
    tracemalloc.start()
    lf.jit(accumulate)(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40 * x.nbytes


def test_threads_call_one_function_at_once_and_a_function_may_use_threads(traced):
    @lf.jit
    def smooth(x):
        for _ in range(20):
            out = np.zeros(x.shape)
            out[1:] = x[1:] + x[:-1]
            x = out / 2
        return x

    def in_pieces(x):
        y = x * 2
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(lambda row: np.add(y[row], 1, out=x[row]), range(3)))
        return x + y

    inputs = [LARGE[i] for i in range(16)]
    with ThreadPoolExecutor(4) as pool:
        assert_same_outcome(list(pool.map(smooth, inputs)), list(map(smooth.__wrapped__, inputs)))
    check(in_pieces, X)


@lf.jit
def documented(x, scale=2.0):
    """Scales."""
    return x * scale


def test_it_is_an_ordinary_function():
    assert (documented.__name__, documented.__doc__) == ("documented", "Scales.")
    assert pickle.loads(pickle.dumps(documented)) is documented
    assert documented(3) == 6
    assert documented(scale=3, x=LARGE)[0, 0] == 3 * LARGE[0, 0]
    with pytest.raises(TypeError, match="jit takes a function, not ndarray"):
        lf.jit(X)


def test_the_function_sees_its_module_as_it_is_now(traced):
    scope = {"np": np, "gain": 2, "relu": lambda x: np.maximum(np.asarray(x), 0)}
    exec("def f(x, how): return relu(x) * gain if how is relu else None", scope)
    function = lf.jit(scope["f"])
    assert function(X, scope["relu"])[0, 1] == 2
    scope["gain"] = 3
    assert function(X, scope["relu"])[0, 1] == 3
