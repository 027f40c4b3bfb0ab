"""What else people hold: data frames, Numba's arrays, parameters, and awkward producers."""

import numpy as np
import pytest

import lanefold as lf
from support import NUMPY_TYPES

VALUES = np.arange(12.0).reshape(4, 3) * 7 % 5


def test_pandas_and_xarray_objects_are_operands():
    pandas, xarray = pytest.importorskip("pandas"), pytest.importorskip("xarray")
    mixed = pandas.DataFrame({"a": [1, 2], "b": [0.5, 4]})
    assert lf.read(lf.sum(mixed, axis=0)).tolist() == [3, 4.5]
    assert lf.read(lf.mean(mixed["b"], mask=mixed["a"] > 1)) == 4
    field = xarray.DataArray(VALUES)
    assert lf.asarray(field).address == VALUES.ctypes.data
    assert lf.compare(field.T, VALUES.T).ok
    assert lf.describe(pandas.Series([1, None, 3], dtype="Float64")).nan_count == 1
    with pytest.raises(TypeError, match="no element type object"):
        lf.sum(pandas.Series(["a"]))


def test_what_may_be_a_copy_cannot_be_written():
    class Holder:
        def __array__(self, dtype=None, copy=None):
            return VALUES.copy()

    assert lf.read(lf.asarray(Holder()) + Holder()).tolist() == (2 * VALUES).tolist()
    with pytest.raises(ValueError, match="read-only"):
        lf.into(Holder(), 0)


MASKED = np.ma.array(np.where(VALUES == 4, np.inf, VALUES), mask=VALUES == 4)


@pytest.mark.parametrize("axis", [None, 0, 1])
def test_statistics_honour_a_masked_array(axis):
    for ours, theirs in [(lf.sum, np.ma.sum), (lf.var, np.ma.var), (lf.argmax, np.ma.argmax)]:
        np.testing.assert_allclose(lf.read(ours(MASKED, axis=axis)), theirs(MASKED, axis=axis))
    np.testing.assert_allclose(lf.read(lf.median(MASKED, axis=axis)), np.ma.median(MASKED, axis))


def test_the_masks_of_all_arguments_count():
    other = np.ma.masked_equal(VALUES[::-1], 2)
    assert lf.read(lf.dot(MASKED, other, axis=None)) == (MASKED * other).sum()
    assert lf.read(lf.mean(MASKED, weights=other)) == pytest.approx(
        np.ma.average(MASKED, None, other)
    )
    assert lf.read(lf.sum(VALUES, mask=MASKED > 2)) == VALUES[VALUES == 3].sum()
    assert lf.read(lf.histogram(MASKED, bins=2, range=(0, 5))[0]).sum() == MASKED.count()
    assert lf.read(lf.sum(np.ones((2, 2)).view(np.recarray), mask=None)) == 4


def test_blocks_with_and_without_hidden_elements_accumulate():
    seen = lf.Accumulator()
    for block in (np.ma.array([1.0, 2]), np.ma.array([9.0, 6], mask=[1, 0])):
        seen.update(lf.mean(block))
    assert seen.read() == 3


@pytest.mark.parametrize(
    "use",
    [lf.abs, lf.sort, lf.inclusive_scan, lf.read, lambda x: lf.asarray(VALUES) + x, lf.nonzero],
)
def test_what_cannot_honour_a_mask_refuses_it(use):
    with pytest.raises(TypeError, match="would lose its mask"):
        use(MASKED)


def test_tensors_that_require_gradients_are_read_but_not_written(torch, dlpack_device):
    class Special(torch.Tensor):
        pass

    leaf = torch.tensor([3.0, 4.0], requires_grad=True, device=dlpack_device.name)
    for tensor in (leaf, leaf * 1, torch.nn.Parameter(leaf.detach()), leaf.as_subclass(Special)):
        assert lf.read(lf.norm_l2(tensor)) == 5
        plan = lf.compile(lf.into(tensor, 0))
        for write in (plan.run, lambda tensor=tensor: lf.run(lf.into(tensor, 0))):
            with pytest.raises(BufferError, match="no_grad"):
                write()
    assert leaf.tolist() == [3, 4]


@pytest.mark.parametrize("name", ["float32", "float64", "int16", "bfloat16", "complex64"])
def test_an_unaligned_tensor_is_read_through_a_copy(torch, name):
    dtype = getattr(torch, name)
    memory = bytearray(1 + 12 * dtype.itemsize)
    tensor = torch.frombuffer(memory, dtype=dtype, offset=1).reshape(4, 3).T[1:]
    x = lf.asarray(tensor)
    for scale in (1, 3):
        values = torch.from_numpy(VALUES * scale).to(dtype)
        memory[1:] = values.view(torch.uint8).numpy().tobytes()
        assert lf.compare(x, values.T[1:]).ok
    with pytest.raises(ValueError, match="unaligned"):
        lf.into(x, 0)


class NoStreams:
    """A DLPack producer that takes only `stream=None`."""

    def __init__(self, array):
        self.array = array
        self.__dlpack_device__ = array.__dlpack_device__

    def __dlpack__(self, *, stream=None, **options):
        if stream is not None:
            raise RuntimeError("only stream=None is supported")
        return self.array.__dlpack__(**options)


def test_a_producer_that_takes_no_stream(dlpack_device):
    x = lf.asarray(VALUES, device=dlpack_device)
    assert lf.read(lf.sum(NoStreams(x))) == VALUES.sum()


class Exported:
    """Shows a GPU array through `__cuda_array_interface__` alone."""

    def __init__(self, array, **changes):
        self.array = array
        self.__cuda_array_interface__ = array.__cuda_array_interface__ | changes


def test_numba_arrays_go_in_with_no_copy(cuda):
    numba = pytest.importorskip("numba.cuda")
    for name in NUMPY_TYPES:
        array = numba.to_device(VALUES.astype(name))[1:, ::2]
        x = lf.asarray(Exported(array))
        assert (x.device, x.address) == (cuda, array.__cuda_array_interface__["data"][0])
        assert lf.read(x).tolist() == VALUES.astype(name)[1:, ::2].tolist()
    target = numba.device_array(3)
    lf.run(lf.into(target, lf.sum(numba.to_device(VALUES), axis=0)))
    assert target.copy_to_host().tolist() == VALUES.sum(0).tolist()
    assert lf.read(lf.sum(Exported(numba.device_array(0)))) == 0


def test_the_stream_that_an_array_names_is_ordered_both_ways(torch, cuda):
    side = torch.cuda.Stream()
    with torch.cuda.stream(side):
        tensor = torch.zeros(1 << 24, dtype=torch.int32, device=cuda.name)
    x = lf.asarray(Exported(tensor, stream=side.cuda_stream))
    slow_zero = lf.cast(lf.max(lf.sin(lf.iota(1 << 30, lf.float64))) > 2, lf.int32)
    for n in range(1, 4):
        with torch.cuda.stream(side):
            torch.cuda._sleep(50_000_000)
            tensor += 1
        lf.run(lf.into(x, x + 1 + slow_zero))
        with torch.cuda.stream(side):
            assert int(tensor.sum()) == 2 * n * len(tensor)


def test_awkward_cuda_arrays_are_copied_or_refused(torch, cuda):
    records = np.zeros(5, "u1,<f4")
    records["f1"] = range(5)
    raw = torch.from_numpy(records.view(np.uint8)).to(cuda.name)
    field = dict(typestr="<f4", shape=(5,), strides=(5,), data=(raw.data_ptr() + 1, False))
    x = lf.asarray(Exported(raw, **field))
    assert lf.read(lf.sum(x)) == 10
    raw[-5:] = 0
    assert lf.read(lf.sum(x)) == 6
    for change, why in [
        ({"mask": raw}, "mask"),
        ({"typestr": ">i2"}, "swapped"),
        ({"data": (64, False)}, "not known"),
    ]:
        with pytest.raises(BufferError, match=why):
            lf.asarray(Exported(raw, **change))
    with pytest.raises(ValueError, match="read-only"):
        lf.into(Exported(raw, data=(raw.data_ptr(), True)), 0)


def test_results_go_into_new_tensors(torch, dlpack_device):
    tensor = torch.from_numpy(VALUES).to(dlpack_device.name)
    x = lf.asarray(tensor)
    got = lf.to_torch(x.T * 2, lf.argmax(x), lf.cast(x[:0], lf.bfloat16), lf.iota(3), lf.sort(x))
    want = tensor.T * 2, tensor.argmax(), tensor[:0].bfloat16(), torch.arange(3), tensor.sort()[0]
    for ours, theirs in zip(got, want, strict=True):
        assert (ours.device, ours.dtype) == (tensor.device, theirs.dtype)
        assert ours.tolist() == theirs.tolist()
    assert lf.to_torch(x).data_ptr() != tensor.data_ptr()
    with pytest.raises(TypeError, match="no element type cint16"):
        lf.to_torch(lf.cast(x, lf.cint16))
    with pytest.raises(TypeError, match="no Selection"):
        lf.to_torch(lf.nonzero(x[0]))


def test_new_tensors_are_made_in_the_order_of_the_current_stream(torch, cuda):
    with torch.cuda.stream(torch.cuda.Stream()):
        for n in range(1, 4):
            tensor = torch.zeros(1 << 24, dtype=torch.int32, device=cuda.name)
            torch.cuda._sleep(50_000_000)
            tensor += n
            ours = lf.eval(lf.mul(tensor, 2))
            before = lf.counters()
            total = lf.to_torch(ours + tensor).sum()
            assert (lf.counters() - before).waits == 0
            assert int(total) == 3 * n * len(tensor)
