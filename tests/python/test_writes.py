"""A write reaches its array whole, or is refused."""

import operator

import numpy as np
import pytest

import lanefold as lf
from support import assert_same

IN_PLACE = "iadd isub imul itruediv ifloordiv imod ipow iand ior ixor ilshift irshift".split()


def operands(name):
    dtype = np.float32 if name == "itruediv" else np.int16
    return np.array([4, -2, 8], dtype), np.array([1, 2, 2], np.uint8)


@pytest.mark.parametrize("name", IN_PLACE)
def test_an_in_place_operator_writes_to_the_array(device, name):
    update, (a, b) = getattr(operator, name), operands(name)
    x = lf.copy_to(device, a)
    assert update(update(x, lf.copy_to(device, b)), 2) is x
    assert_same(lf.read(x), update(update(a, b), 2))


def test_an_index_is_written_through(device):
    def change(x):
        x[1:] += x[:-1]
        x[0, 1] *= 10
        x[..., 2] = 7
        x[::-1] = x

    values = np.arange(9).reshape(3, 3)
    x = lf.copy_to(device, values)
    change(x)
    change(values)
    assert_same(lf.read(x), values)


@pytest.mark.parametrize("values", [[300, 1], (1, -1), range(255, 257)])
def test_listed_integers_must_fit_their_target(values):
    x = lf.asarray(np.zeros(2, np.uint8))
    x[:] = [255, 0]
    with pytest.raises(OverflowError, match="does not fit uint8"):
        x[:] = values
    with pytest.raises(OverflowError, match="does not fit uint8"):
        lf.into(x, values)
    assert lf.read(x).tolist() == [255, 0]


def test_an_array_made_from_a_list_is_written():
    x = lf.asarray([1, 2])
    x += 1
    assert lf.read(x).tolist() == [2, 3]


def test_an_expression_is_rebound_and_its_arrays_are_left_alone():
    values = np.ones(2)
    e = lf.asarray(values) * 2
    e += 1
    assert (lf.read(e).tolist(), values.tolist()) == ([3, 3], [1, 1])


@pytest.mark.parametrize(
    ("values", "other", "error", "words"),
    [
        (np.ones(2, np.int32), 0.5, TypeError, "without a cast"),
        (np.ones(2, bool), 1, TypeError, "without a cast"),
        (np.ones(2, np.uint8), np.int8([-5, 1]), TypeError, "without a cast"),
        (np.ones(2), "a", TypeError, "takes no str"),
        (np.ones(2), np.ones((3, 2)), ValueError, "does not broadcast"),
        (np.broadcast_to(1.0, 2), 1, ValueError, "read-only"),
        (np.ones(2, np.dtype(float).newbyteorder()), 1, ValueError, "can only be read"),
    ],
)
def test_an_update_that_would_lose_something_is_refused(values, other, error, words):
    x = lf.asarray(values)
    with pytest.raises(error, match=words):
        x += other
    assert values.all()


@pytest.mark.parametrize("name", IN_PLACE)
def test_numpy_on_the_left_is_updated(name):
    update, (a, b) = getattr(operator, name), operands(name)
    for other in (lf.asarray(b), lf.asarray(b) + 0):
        got = a.copy()
        assert update(got, other) is got
        np.testing.assert_array_equal(got, update(a.copy(), b))


@pytest.mark.parametrize("name", IN_PLACE)
def test_cupy_on_the_left_builds_an_expression_or_refuses(cuda, name):
    cupy = pytest.importorskip("cupy")
    a, b = map(cupy.asarray, operands(name))
    assert type(a - lf.asarray(b)) is lf.Expr
    with pytest.raises(TypeError):
        getattr(operator, name)(a, lf.asarray(b) + 1)


@pytest.mark.parametrize("name", IN_PLACE)
def test_a_tensor_on_the_left_is_updated(torch, dlpack_device, name):
    update, (a, b) = getattr(operator, name), operands(name)
    tensor = torch.tensor(a, device=dlpack_device.name)
    assert update(tensor, lf.copy_to(dlpack_device, b) + 0) is tensor
    assert_same(tensor.cpu().numpy(), update(a, b))


def test_a_parameter_takes_a_step(torch):
    p, g = torch.ones(2, requires_grad=True), torch.tensor([10.0, 20.0])
    with pytest.raises(BufferError, match="require gradient"):
        p -= 0.1 * lf.asarray(g)
    with torch.no_grad():
        p -= 0.1 * lf.asarray(g)
    assert (p.tolist(), p.requires_grad) == ([0, -1], True)


def test_a_tensor_that_cannot_hold_the_result_is_not_rebound(torch):
    counts = torch.ones(2, dtype=torch.int32)
    with pytest.raises(RuntimeError, match="without a cast"):
        counts *= lf.asarray([0.5, 0.5])


def test_pytorch_treats_our_operands_as_before_otherwise(torch):
    tensor, two = torch.arange(3.0), lf.eval(lf.cast(2, lf.int64))
    assert lf.read(tensor - lf.asarray(tensor) * 2).tolist() == [0, -1, -2]
    assert lf.read(tensor < two).tolist() == [True, True, False]
    assert torch.zeros(two).shape == tensor[:two].shape == (2,)


def run_bound(tensor):
    placeholder = lf.eval(lf.asarray(tensor))
    lf.compile(lf.into(placeholder[1:], 30)).run(lf.bind(placeholder, tensor))


WRITERS = {
    "run": lambda t: lf.run(lf.into(t, 30)),
    "view": lambda t: lf.run(lf.into(lf.asarray(t)[1:], 30)),
    "their view": lambda t: lf.run(lf.into(t[1:], 30)),
    "selection": lambda t: lf.run(lf.into(t, lf.copy_if(lf.mul(t, 10), t))),
    "plan": lambda t: lf.compile(lf.into(t, 30)).run(),
    "binding": run_bound,
    "scratch": lambda t: lf.compile(lf.into(lf.eval(lf.asarray(t)), 0)).run(lf.scratch(t)),
    "copy": lambda t: lf.copy(t, np.float32([30, 30])),
    "operator": lambda t: operator.imul(lf.asarray(t), 10),
    "their operator": lambda t: operator.imul(t, lf.asarray(t)),
    "index": lambda t: operator.setitem(lf.asarray(t), 0, 30),
}


def saved_for_backward(torch, device):
    saved = torch.full((2,), 3.0, device=device.name)
    weight = torch.ones(2, requires_grad=True, device=device.name)
    return saved, weight, (weight * saved).sum()


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
def test_autograd_hears_of_a_write(torch, dlpack_device, write):
    saved, _, loss = saved_for_backward(torch, dlpack_device)
    write(saved)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_autograd_hears_of_a_count(torch):
    count = torch.zeros((), dtype=torch.int64)
    lf.run(lf.into(np.empty(1, int), count, lf.nonzero([1, 1])))
    assert (count.item(), count._version) == (2, 1)


def test_autograd_hears_of_nothing_else(torch, dlpack_device):
    saved, weight, loss = saved_for_backward(torch, dlpack_device)
    out, other = torch.empty_like(saved), torch.empty_like(saved)
    lf.run(lf.into(out, saved))
    lf.compile(lf.into(out, other)).run(lf.bind(other, saved))
    lf.compile(lf.into(saved, 0)).run(lf.bind(saved, other))
    loss.backward()
    assert weight.grad.tolist() == [3, 3]


def test_a_tensor_of_inference_mode_is_written(torch):
    with torch.inference_mode():
        tensor = torch.zeros(2)
        tensor += lf.asarray(np.float32([1, 2]))
    assert tensor.tolist() == [1, 2]


def test_a_narrow_target_saturates_a_statistic_and_refuses_an_index():
    out = np.zeros((), np.uint8)
    lf.run(lf.into(out, lf.sum([200, 200])))
    assert out == 255
    with pytest.raises(TypeError, match="index of up to 299"):
        lf.into(out, lf.argmax(np.arange(300)))


def test_a_selection_needs_room_or_a_count():
    with pytest.raises(ValueError, match="room for 2 of a selection of up to 5"):
        lf.into(np.zeros(2), lf.copy_if(np.ones(5), True))
