"""Arrays and expressions do what NumPy's users expect of them."""

import collections
import copy

import numpy as np
import pytest

import lanefold as lf

X = np.array([[3.25, -1, 0], [2, 5.55, 4]])

CALLS = """x.sum(); x.sum(0); x.mean(1, keepdims=True); x.var(ddof=1); x.std(0); x.min(); x.max(-1)
    x.argmin(1); x.argmax(); x.any(0); x.all(); x.prod(0); x.cumsum(); x.cumprod(1); x.argsort(0)
    x.astype(np.int16); x.clip(0, 3); x.clip(max=1); x.round(1); x.round(); x.conj(); x.real; x.imag
    x.T.ravel(); x.T.flatten(); x.T.copy(); x[:1].squeeze(); x.swapaxes(0, 1); x[0].dot(x[1])
    x[x > 1]; x[:, x[0] > 1]; x[np.array([False, True])]; x[[0, 1], [2, 0]]; x.take([2, 0], 1)
    x.conjugate(); x.astype(np.float32, copy=False); x.transpose(None); (x * (1 - 0.3j)).round(1)
    divmod(x, 2)[0]; divmod(x, x[0] + 3)[1]; divmod(7, x + 2)[0]; divmod(7, x + 2)[1]"""


@pytest.mark.parametrize("call", CALLS.replace("\n", ";").split(";"))
def test_a_method_gives_what_numpys_does(call):
    want = eval(call.strip(), {"np": np, "x": X})
    for x in (lf.asarray(X), lf.asarray(X / 2) * 2):
        got = eval(call.strip(), {"np": np, "x": x})
        assert isinstance(got, lf.Expr)
        np.testing.assert_allclose(np.asarray(got), want, 1e-15, strict=True)


def test_a_statistic_takes_its_axis_by_place():
    for ours, theirs in ((lf.sum, np.sum), (lf.argmax, np.argmax), (lf.median, np.median)):
        assert lf.read(ours(X, 0)).tolist() == theirs(X, 0).tolist()
    np.testing.assert_allclose(lf.read(lf.softmax(X, 1)).sum(1), 1)


def test_python_gets_numbers_and_text(device):
    x = lf.copy_to(device, X)
    assert (float(x.min()), int(x.max()), complex(x[0, 0] + 1), x.argmax().item()) == (
        -1,
        5,
        4.25,
        4,
    )
    assert (f"{x.mean():.2f}", f"{x.max()}", str(x + 1), str(x)) == (
        "2.30",
        "5.55",
        str(X + 1),
        str(X),
    )
    assert (x.max() > 5, "abcde"[x.argmax()], (x * 2).tolist()) == (True, "e", (X * 2).tolist())
    assert [row.tolist() for row in x + 1] == (X + 1).tolist()
    assert (len(x + 1), x.itemsize, x.nbytes) == (2, 8, 48)
    with pytest.raises(TypeError, match="rank 0"):
        list(x.sum())


def test_pythons_own_functions_and_operators_work():
    x = lf.asarray(X.copy())
    assert (round(x.mean(), 1), round(x.max()), 4 in x, 7 in x + 1) == (2.3, 6, True, False)
    np.testing.assert_allclose(x @ (x + 1).T, X @ (X + 1).T)
    copies = copy.copy(x), copy.deepcopy([x])[0], x.astype(x.dtype, copy=True)
    x.fill(0)
    assert [each.tolist() for each in copies] == [X.tolist()] * 3
    assert lf.zeros(2, None).dtype == lf.float64


def test_a_copy_is_its_own_and_a_view_is_not():
    x = lf.asarray(X.copy())
    copies, views = (x.copy(), x.flatten()), (x.ravel(), x.swapaxes(0, 1), x[None].squeeze(0))
    x.fill(7)
    assert [float(each.sum()) for each in (*copies, *views)] == [X.sum()] * 2 + [42] * 3


def test_assignment_through_masks(device):
    x, want = lf.copy_to(device, X), X.copy()
    for each in (x, want):
        each[each > 3] = 1
        each[each < 1] -= 2
    assert x.tolist() == want.tolist()


def test_assignment_through_indices(device):
    x = lf.copy_to(device, X)
    x[[1, 0], lf.asarray([0, 2], device=device)] = [8, 9]
    assert x.tolist() == [[3.25, -1, 9], [8, 5.55, 4]]


def test_constructors(device):
    for name, arguments in [
        ("zeros", [(2, 3)]),
        ("ones", [3, np.int8]),
        ("arange", [5]),
        ("arange", [1, 2, 0.1]),
        ("arange", [5, 0, -2, np.float32]),
        ("linspace", [0, 1]),
        ("linspace", [2, 3, 4, False]),
    ]:
        got, want = getattr(lf, name)(*arguments, device=device), getattr(np, name)(*arguments)
        assert (type(got), got.device, got.is_writable) == (lf.Array, device, True)
        np.testing.assert_array_equal(lf.read(got), want, strict=True)


def test_read_and_eval_take_lists_and_dicts_in_one_pass():
    x = lf.asarray(X)
    Ends = collections.namedtuple("Ends", "low high")
    before = lf.counters().passes
    got = lf.read({"ends": Ends(x.min(), x.max()), "more": [x.argmax()]}, x.sum())
    assert lf.counters().passes == before + 1
    assert got == ({"ends": Ends(-1, 5.55), "more": [4]}, X.sum())
    assert type(got[0]["ends"]) is Ends
    (doubled,) = lf.eval([x * 2])
    assert (type(doubled), doubled.tolist()) == (lf.Array, (X * 2).tolist())
    assert lf.read({}) == {}
    assert lf.read([[1, 2]]).shape == (1, 2)  # numbers alone are an array


def test_numpys_functions_evaluate_at_once():
    data = X.copy()
    x = lf.asarray(data)
    got = np.sin(x), np.add(X, x), np.sum(x * 2, 0), np.concatenate([x, x + 1]), np.add.reduce(x)
    data[:] = 0
    want = np.sin(X), X + X, np.sum(X * 2, 0), np.concatenate([X, X + 1]), np.add.reduce(X)
    for ours, theirs in zip(got, want, strict=True):
        assert type(ours) is np.ndarray
        np.testing.assert_array_equal(ours, theirs)
    assert np.shape(lf.iota(10**12)) == (10**12,)


def test_numpys_functions_stay_on_a_device(gpu):
    got = np.sqrt(np.abs(lf.copy_to(gpu, X)))
    assert (type(got), got.device) == (lf.Array, gpu)
    np.testing.assert_array_equal(lf.read(got), np.sqrt(np.abs(X)))


def test_an_operator_with_numpys_array_first_is_lazy_unless_it_writes():
    data = X.copy()
    x = lf.asarray(X)
    assert [type(each) for each in (data - x, data < x, np.float32(2) * x)] == [lf.Expr] * 3
    assert (data - x * 3 < x).tolist() == (X - X * 3 < X).tolist()
    view = data
    view += x * 2
    assert view is data
    assert data.tolist() == (X + X * 2).tolist()
