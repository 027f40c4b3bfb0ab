"""Memory that its owner moves, or that means more than its numbers, is never misread."""

import collections

import numpy as np
import pytest

import lanefold as lf

SIZE = 1 << 20

MOVES = {
    "data": lambda t: setattr(t, "data", t.new_zeros(SIZE)),
    "set_": lambda t: t.set_(t.new_zeros(SIZE)),
    "resize_": lambda t: t.resize_(4 * SIZE),
    "storage freed": lambda t: t.untyped_storage().resize_(0),
    "storage grown": lambda t: t.untyped_storage().resize_(16 * SIZE),
    "share_memory_": lambda t: t.share_memory_(),
}


@pytest.mark.parametrize("move", MOVES)
def test_a_tensor_that_has_moved_is_refused(torch, dlpack_device, move):
    if move == "share_memory_" and dlpack_device.kind != "cpu":
        pytest.skip("it moves nothing on a GPU")
    tensor = torch.ones(SIZE, device=dlpack_device.name)
    x, total = lf.asarray(tensor), lf.sum(tensor)
    plan = lf.compile(lf.into(tensor, 2))
    MOVES[move](tensor)
    for use in (
        lambda: lf.read(total),
        lambda: lf.eval(x[1:] + 1),
        lambda: lf.describe(x),
        lambda: lf.Accumulator().update(total),
        lambda: lf.copy_to("cpu", x),
        x[0].item,
        x.__dlpack__,
        plan.run,
    ):
        with pytest.raises(BufferError, match="has moved"):
            use()


def test_a_view_of_a_storage_that_has_moved_is_refused(torch):
    whole = torch.ones(SIZE)
    total = lf.sum(whole[5:])
    whole.resize_(4 * SIZE)
    with pytest.raises(BufferError, match="has moved"):
        lf.read(total)


def test_a_tensor_that_outgrows_its_storage_is_refused(torch):
    tensor = torch.ones(1000)
    tensor.untyped_storage().resize_(8)
    assert lf.read(lf.sum(tensor.as_strided((2,), (1,)))) == 2
    with pytest.raises(BufferError, match="too small"):
        lf.sum(tensor)


def test_a_view_must_end_within_its_storage(torch):
    whole = torch.ones(4, 4)
    column = whole[1:, 2]
    whole.untyped_storage().resize_(15 * 4)
    assert lf.read(lf.sum(column)) == 3
    whole.untyped_storage().resize_(14 * 4)
    with pytest.raises(BufferError, match="too small"):
        lf.sum(column)


@pytest.mark.parametrize("moved", range(5))
def test_each_of_many_tensors_is_checked(torch, moved):
    tensors = [torch.ones(3) for _ in range(5)]
    totals = [lf.sum(each) for each in tensors]
    assert lf.read(*totals) == (3,) * 5
    tensors[moved].data = torch.zeros(3)
    with pytest.raises(BufferError, match="has moved"):
        lf.read(*totals)


def test_what_pytorch_does_not_export_is_refused(torch):
    class Private(torch.Tensor):
        def __dlpack__(self, **_options):
            raise BufferError("private")

    for tensor, reason in (
        (torch.ones(2, dtype=torch.complex64).conj(), "conjugate"),
        (torch.ones(2).to_sparse(), "layout"),
        (torch.ones(2).as_subclass(Private), "private"),
    ):
        with pytest.raises((BufferError, RuntimeError), match=reason):
            lf.asarray(tensor)


@pytest.mark.parametrize(
    "view", [lambda t: t.numpy(), lambda t: t.numpy()[::-2], lambda t: np.asarray(lf.asarray(t))]
)
def test_a_numpy_view_of_a_tensor_that_has_moved_is_refused(torch, view):
    tensor = torch.ones(SIZE)
    values = view(tensor)
    total, want = lf.sum(values), values.size
    assert lf.read(total) == want
    tensor.share_memory_()
    with pytest.raises(BufferError, match="has moved"):
        lf.read(total)
    with pytest.raises(BufferError, match="has moved"):
        lf.read(lf.sum(values))


def test_a_numpy_view_of_a_tensor_keeps_its_memory(torch):
    tensor = torch.ones(SIZE)
    view = np.asarray(lf.asarray(tensor))
    with pytest.raises(RuntimeError, match="not resizable"):
        tensor.resize_(4 * SIZE)
    tensor.data = torch.zeros(SIZE)
    assert view.sum() == SIZE


@pytest.mark.parametrize(
    "view",
    [
        lambda a: a,
        lambda a: a[::2],
        lambda a: a.view(np.recarray),
        lambda a: a.view(a.dtype.newbyteorder()),
        lambda a: np.lib.stride_tricks.sliding_window_view(a, 2),
        memoryview,
    ],
)
def test_numpy_cannot_resize_what_is_borrowed(view):
    values = np.ones(SIZE, np.int16)
    want, total = np.sum(view(values)), lf.sum(view(values))
    with pytest.raises(ValueError, match="cannot resize"):
        values.resize(4 * SIZE, refcheck=False)
    assert lf.read(total) == want
    del total
    values.resize(3, refcheck=False)
    assert values.tolist() == [1, 1, 1]


MASKED = np.ma.array([1.0, 1e9], mask=[False, True])


class Wrapper:
    def __array__(self, dtype=None, copy=None):
        return MASKED


@pytest.mark.parametrize(
    "given",
    [
        [MASKED, MASKED],
        ([1.0, 2.0], MASKED),
        [[[1.0, 2.0]], [MASKED]],
        [collections.deque([MASKED])],
        [1.0, np.ma.masked],
        [Wrapper()],
        [[Wrapper()]],
    ],
)
def test_a_list_of_masked_arrays_is_refused(given):
    with pytest.raises(TypeError, match="would lose its mask"):
        lf.sum(given)


def test_a_large_awkward_array_is_copied_whole():
    values = np.arange(9_000_001, dtype=np.dtype(np.int32).newbyteorder())[None]
    assert lf.compare(values, lf.iota(values.shape)).ok


def test_a_list_of_integers_keeps_every_digit_or_is_refused():
    with pytest.raises(OverflowError, match="no integer type holds"):
        lf.compare([2**63 + 9, -1], [2**63, -1])
    assert lf.read(lf.max([[2**63 + 9], [1]])) == 2**63 + 9
    assert lf.read(lf.max([np.uint64(2**60 + 1), -1])) == 2**60 + 1
    assert lf.asarray([2**63, -1.0]).dtype == lf.float64
