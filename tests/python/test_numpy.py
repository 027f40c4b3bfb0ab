"""Sharing memory with NumPy, through buffers and DLPack."""

import array
import gc
import re
import tracemalloc
import weakref

import numpy as np
import pytest

import lanefold as lf
from support import NUMPY_TYPES, TYPES, assert_same, edge_values, numpy_type


class Producer:
    """Shows an array through DLPack alone."""

    def __init__(self, array):
        self.array = array
        self.__dlpack_device__ = array.__dlpack_device__

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)


class OldProducer(Producer):
    def __dlpack__(self, stream=None):
        return self.array.__dlpack__(stream=stream)


@pytest.mark.parametrize("name", TYPES)
def test_each_type_goes_in_and_out_with_no_copy(name):
    values = edge_values(name)[::-2]
    x = lf.asarray(values)
    assert (x.dtype.name, x.address, x.strides) == (name, values.ctypes.data, values.strides)
    back = np.asarray(x)
    assert back.ctypes.data == values.ctypes.data
    assert back.flags.writeable
    assert_same(back, values)
    assert not np.shares_memory(np.array(x), values)


@pytest.mark.parametrize("wrap", [Producer, OldProducer])
@pytest.mark.parametrize("name", NUMPY_TYPES)
def test_dlpack_goes_in_and_out_with_no_copy(name, wrap):
    values = np.tile(edge_values(name), (3, 1)).T[::2]
    x = lf.asarray(wrap(values))
    back = np.from_dlpack(wrap(x))
    assert x.address == back.ctypes.data == values.ctypes.data
    assert_same(back, values)


@pytest.mark.parametrize("wrap", [Producer, OldProducer])
def test_dlpack_carries_bfloat16(dlpack_device, wrap):
    values = edge_values("bfloat16")
    x = lf.asarray(values, device=dlpack_device)
    again = lf.asarray(wrap(x))
    assert (again.address, again.device) == (x.address, dlpack_device)
    assert_same(lf.read(again), values)


def test_dlpack_copies_on_request(device):
    x = lf.asarray([1, 2, 3], device=device)
    copy = np.from_dlpack(x, device="cpu", copy=True)
    assert copy.tolist() == [1, 2, 3]
    assert copy.ctypes.data != x.address
    assert x.__dlpack_device__() == ({"cpu": 1, "cuda": 2, "opencl": 4}[device.kind], device.index)


def test_opencl_shares_neither_memory_nor_streams(opencl):
    with pytest.raises(BufferError, match="only as a copy on the CPU"):
        lf.empty(1, device=opencl).__dlpack__()
    with pytest.raises(ValueError, match="only CUDA streams"):
        lf.Stream(opencl, 1)


def test_an_empty_array_crosses_dlpack():
    empty = lf.eval(lf.iota((3, 2)))[:0]
    assert np.from_dlpack(empty).shape == (0, 2)


def test_what_dlpack_cannot_say_is_refused():
    with pytest.raises(BufferError, match="cint16"):
        lf.empty(1, lf.cint16).__dlpack__()
    with pytest.raises(BufferError, match="read-only"):
        lf.empty(1).broadcast_to(3).__dlpack__()
    with pytest.raises(BufferError, match="only as a copy on the CPU"):
        lf.empty(1).__dlpack__(dl_device=(2, 0))
    with pytest.raises(ValueError, match="not a stream on cpu"):
        lf.empty(1).__dlpack__(stream=1)


def test_read_only_memory_stays_read_only():
    values = np.zeros(3)
    values.flags.writeable = False
    for given in (values, Producer(values), [0.0, 0.0, 0.0], bytes(3)):
        with pytest.raises(ValueError, match="read-only"):
            lf.into(given, 1)
    assert not np.asarray(lf.asarray(values)).flags.writeable
    assert not np.from_dlpack(lf.asarray(values)).flags.writeable


def packed_field(dtype):
    return np.zeros(1001, [("flag", "u1"), ("value", dtype)])["value"]


AWKWARD = {
    "byte-swapped": lambda: np.zeros(1001, np.dtype(np.float64).newbyteorder()),
    "unaligned": lambda: np.zeros(8 * 1001 + 1, np.uint8)[1:].view(np.float64),
    "packed records": lambda: packed_field(np.float64),
    "half-element strides": lambda: np.zeros(1001, "c8,f4")["f0"],
}


@pytest.mark.parametrize("make", AWKWARD.values(), ids=AWKWARD)
def test_an_awkward_array_is_read_at_evaluation_and_never_written(device, make):
    values = make()
    x = lf.asarray(values)
    total = lf.sum(x[::-1] * 2)
    out = np.zeros((), np.complex128)
    plan = lf.compile(lf.into(out, total))

    values[:] = np.arange(1001)
    assert lf.read(total) == 2 * 500500
    values[0] = 1
    plan.run()
    assert out == 2 * 500501
    values[0] = 2
    assert lf.read(lf.sum(lf.copy_to(device, x))) == 500502
    values[0] = 3
    assert x[0].item() == np.asarray(x)[0] == 3

    for target in (values, x[1:]):
        with pytest.raises(ValueError, match="can only be read"):
            lf.into(target, 0)
    with pytest.raises(ValueError, match="can only be read"):
        lf.copy(values, x)


def test_byte_swapped_integer_pairs():
    values = np.array([(1, -2), (300, 4)], numpy_type("cint16").newbyteorder())
    assert lf.read(lf.sum(values)) == 301 + 2j


def test_a_broadcast_array_is_not_expanded_in_its_copy():
    row = np.arange(3, dtype=np.dtype(np.float64).newbyteorder())
    values = np.broadcast_to(row, (10**6, 3))
    tracemalloc.start()
    x = lf.asarray(values)
    _, most_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert most_bytes < values.nbytes / 10
    assert (x.shape, x.strides) == (values.shape, (0, 8))
    row[0] = 4
    assert lf.read(lf.sum(x)) == 7 * 10**6
    assert lf.read(row[:1].reshape(())) == 4


@pytest.mark.parametrize("fields", ["re im", "real imag", "r i", "i q", "I Q"])
@pytest.mark.parametrize(
    ("part", "name"), [("i2", "cint16"), (">i8", "cint64"), ("f4", "complex64")]
)
def test_a_record_with_the_names_of_parts_is_a_pair(fields, part, name):
    x = lf.asarray(np.array([(1, -2), (3, 7)], [(field, part) for field in fields.split()]))
    assert (x.dtype.name, lf.read(lf.sum(x))) == (name, 4 + 5j)


@pytest.mark.parametrize(
    "dtype",
    [
        "i4,i4",
        [("id", "i4"), ("age", "i4")],
        [("im", "i2"), ("re", "i2")],
        [("re", "i1"), ("im", "i1")],
        [("re", "u2"), ("im", "u2")],
        [("re", "<i2"), ("im", ">i2")],
        {"names": ["re", "im"], "formats": ["i2", "i2"], "itemsize": 8},
        "U3",
        "S3",
        "V2",
        "M8[s]",
        object,
    ],
    ids=str,
)
def test_a_refusal_names_the_real_type(dtype):
    with pytest.raises(TypeError, match=re.escape(f"no element type {np.dtype(dtype)}")):
        lf.asarray(np.zeros(2, dtype))


def test_any_byte_but_zero_is_true(device):
    raw = np.tile(np.uint8([0, 1, 2, 128, 255]), 41)
    want = raw != 0
    x = lf.asarray(raw.view(bool), device=device)
    total, ones, negated, same, both = lf.read(
        lf.sum(x), lf.cast(x, lf.int32), ~x, lf.eq(x, True), x & lf.asarray(want, device=device)
    )
    assert total == want.sum()
    assert_same(ones, want.astype(np.int32))
    for got, expected in ((negated, ~want), (same, want), (both, want)):
        assert_same(got, expected)


def test_other_things_that_hold_numbers():
    samples = array.array("h", [1, 2, 3])
    lf.run(lf.into(samples, lf.add(samples, [10, 20, 30])))
    assert samples.tolist() == [11, 22, 33]
    assert bytes(lf.eval(lf.iota(3, "uint8"))) == b"\0\1\2"
    assert lf.read(lf.sum(np.ones((2, 2)).view(np.recarray))) == 4


@pytest.mark.parametrize(
    "values",
    [np.array(["a"]), np.array([None]), np.zeros(1, "M8[s]"), np.zeros(1, "f4,i4"), np.ma.zeros(1)],
    ids=lambda values: f"{type(values).__name__} of {values.dtype}",
)
def test_arrays_of_other_things_are_refused(values):
    with pytest.raises(TypeError):
        lf.asarray(values)


def test_a_numpy_array_on_the_left_gives_an_expression():
    result = np.float32([1, 2]) - lf.asarray(np.float32([5, 5]))
    assert lf.read(result).tolist() == [-4, -3]


@pytest.mark.parametrize("wrap", [lambda x: x, Producer, OldProducer])
@pytest.mark.parametrize(
    "hold", [lambda x: x + 1, np.asarray, np.from_dlpack, lambda x: x.__dlpack__()]
)
def test_memory_lives_as_long_as_what_refers_to_it(wrap, hold):
    values = np.arange(4.0)
    alive = weakref.ref(values)
    holder = hold(lf.asarray(wrap(values)))
    del values
    gc.collect()
    assert alive() is not None
    del holder
    assert alive() is None
