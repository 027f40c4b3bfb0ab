"""Sharing memory with PyTorch, CuPy and JAX, and ordering work with their streams."""

import gc

import numpy as np
import pytest

import lanefold as lf
from support import NUMPY_TYPES

SIZE = 1 << 26
ROUNDS = 3  # the first compiles, which hides a race
DELAY = 100_000_000  # cycles: tens of milliseconds


class Torch:
    def __init__(self, cuda):
        self.module = pytest.importorskip("torch")
        self.module.cuda.set_device(cuda.index)
        self.from_dlpack = self.module.from_dlpack
        self.current_stream = self.module.cuda.current_stream

    def stream(self, side):
        cuda = self.module.cuda
        return cuda.stream(cuda.Stream() if side else cuda.default_stream())

    def zeros(self, size=SIZE):
        return self.module.zeros(size, dtype=self.module.int32, device="cuda")

    def delay(self):
        self.module.cuda._sleep(DELAY)

    def address(self, array):
        return array.data_ptr()

    def bytes_in_use(self):
        return self.module.cuda.memory_allocated()


class CuPy:
    def __init__(self, cuda):
        self.module = pytest.importorskip("cupy")
        self.module.cuda.Device(cuda.index).use()
        self.from_dlpack = self.module.from_dlpack
        self.current_stream = self.module.cuda.get_current_stream
        self.spin = self.module.RawKernel(
            'extern "C" __global__ void spin() {'
            f"  for (long long end = clock64() + {DELAY}; clock64() < end;) {{}} }}",
            "spin",
        )

    def stream(self, side):
        cuda = self.module.cuda
        return cuda.Stream(non_blocking=True) if side else cuda.Stream.null

    def zeros(self, size=SIZE):
        return self.module.zeros(size, np.int32)

    def delay(self):
        self.spin((1,), (1,), ())

    def address(self, array):
        return array.data.ptr

    def bytes_in_use(self):
        return self.module.get_default_memory_pool().used_bytes()


@pytest.fixture(params=[Torch, CuPy])
def library(request, cuda):
    return request.param(cuda)


@pytest.fixture(params=["side stream", "default stream"])
def theirs(request, library):
    """The library, with one of its streams current."""
    with library.stream(request.param == "side stream"):
        yield library
        library.current_stream().synchronize()


def delay_lanefold(library, cuda):
    """Keeps lanefold's default stream busy, by making it wait for an unrelated stream."""
    with library.stream(side=True):
        library.delay()
        lf.default_stream(cuda).wait(lf.Stream(cuda, library.current_stream()).record())


def late_threes(library):
    array = library.zeros()
    library.delay()
    array += 3
    return array


def test_their_queued_work_precedes_ours(theirs):
    for _ in range(ROUNDS):
        array = late_threes(theirs)
        x = lf.asarray(array)
        assert x.address == theirs.address(array)
        assert lf.read(lf.sum(x)) == 3 * SIZE
        theirs.delay()
        array += 1
        assert lf.describe(x).sum == 4 * SIZE


def test_an_import_remembers_the_stream_that_was_current(library):
    for _ in range(ROUNDS):
        with library.stream(side=True):
            x = lf.asarray(late_threes(library))
        assert lf.read(lf.sum(x)) == 3 * SIZE


def test_an_import_remembers_the_default_stream(library):
    for _ in range(ROUNDS):
        with library.stream(side=False):
            x = lf.asarray(late_threes(library))
        with library.stream(side=True):
            assert lf.read(lf.sum(x)) == 3 * SIZE


def test_our_writes_precede_their_later_work_and_the_host_never_waits(theirs, cuda):
    array = theirs.zeros()
    x, value = lf.asarray(array), lf.Param(0, lf.int32)
    plan = lf.compile(lf.into(x, value))
    writers = [
        lambda n: lf.run(lf.into(array, n)),
        lambda n: plan.run(lf.bind(value, n)),
        lambda n: lf.copy(array, lf.full(SIZE, n, lf.int32)),
    ]
    for n, write in enumerate(writers * ROUNDS, 1):
        delay_lanefold(theirs, cuda)
        before = lf.counters()
        write(n)
        assert (lf.counters() - before).waits == 0
        assert int(array.sum()) == n * SIZE


def test_a_result_goes_back_with_no_copy_and_no_race(theirs, cuda):
    for n in range(1, ROUNDS + 1):
        x = lf.eval(lf.mul(late_threes(theirs), n))
        delay_lanefold(theirs, cuda)
        y = lf.eval(x + 1)
        back = theirs.from_dlpack(y)
        assert theirs.address(back) == y.address
        assert int(back.sum()) == (3 * n + 1) * SIZE


def test_an_exported_array_stays_ordered_with_its_consumer(theirs, cuda):
    ours = lf.empty(SIZE, lf.int32, device=cuda)
    shared = theirs.from_dlpack(ours)
    for n in range(1, ROUNDS + 1):
        delay_lanefold(theirs, cuda)
        lf.run(lf.into(ours, n))
        assert int(shared.sum()) == n * SIZE
        theirs.delay()
        shared += 1
        assert lf.read(lf.sum(ours)) == (n + 1) * SIZE


def test_exported_memory_is_not_recycled_under_its_consumer(theirs, cuda):
    stream = lf.default_stream(cuda)
    for _ in range(ROUNDS):
        shared = theirs.from_dlpack(lf.eval(lf.full(SIZE, 3, lf.int32), stream=stream))
        theirs.delay()
        total = shared.sum()
        del shared
        lf.eval(lf.full(SIZE, 5, lf.int32), stream=stream)
        assert int(total) == 3 * SIZE


def test_a_dropped_input_is_held_until_the_work_is_done(theirs, cuda):
    lf.eval(lf.sum(theirs.zeros()))
    lf.default_stream(cuda).synchronize()
    gc.collect()
    before = theirs.bytes_in_use()
    array = late_threes(theirs)
    theirs.delay()
    total = lf.eval(lf.sum(array))
    del array
    assert theirs.bytes_in_use() >= before + 4 * SIZE
    lf.default_stream(cuda).synchronize()
    assert theirs.bytes_in_use() == before
    assert total.item() == 3 * SIZE


def test_a_slow_stream_does_not_hold_the_dropped_inputs_of_another(library, cuda):
    def drop_an_input(delays):
        with library.stream(side=True):
            stream = lf.Stream(cuda, library.current_stream())
            array = library.zeros()
            for _ in range(delays):
                library.delay()
            lf.run(lf.into(array, 1), stream=stream)
        return stream

    drop_an_input(1).synchronize()  # compiles
    gc.collect()
    before = library.bytes_in_use()
    slow, fast = drop_an_input(40), drop_an_input(1)
    fast.synchronize()
    held = library.bytes_in_use() - before
    assert held == 4 * SIZE
    slow.synchronize()
    assert library.bytes_in_use() == before


def test_a_copy_to_the_host_follows_their_work(theirs):
    for _ in range(ROUNDS):
        assert np.asarray(lf.asarray(late_threes(theirs)[-5:], device="cpu")).tolist() == [3] * 5


def test_work_on_an_adopted_stream(theirs, cuda):
    stream = lf.Stream(cuda, theirs.current_stream())
    for _ in range(ROUNDS):
        array = late_threes(theirs)
        lf.run(lf.into(array, lf.add(array, 1)), stream=stream)
        assert int(array.sum()) == 4 * SIZE


def test_a_plan_replays_from_a_pytorch_graph(cuda):
    torch = Torch(cuda).module
    x, out = torch.ones(1 << 16, device="cuda"), torch.zeros(1 << 16, device="cuda")
    plan = lf.compile(lf.into(out, lf.div(x, lf.sum(x))))
    memory = lf.scratch(torch.empty(plan.scratch_bytes, dtype=torch.uint8, device="cuda"))
    side = torch.cuda.Stream()
    stream = lf.Stream(cuda, side)
    plan.run(memory, stream=stream)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=side):
        plan.run(memory, stream=stream)
    x[1:] = 0
    graph.replay()
    assert out[:2].tolist() == [1, 0]


def test_a_replayed_graph_reports_a_bad_index(cuda):
    torch = Torch(cuda).module
    table, out = torch.arange(3.0, device="cuda"), torch.zeros(2, device="cuda")
    indices = torch.tensor([2, 1], device="cuda")
    plan = lf.compile(lf.into(out, lf.take(table, indices)))
    side = torch.cuda.Stream()
    stream = lf.Stream(cuda, side)
    plan.run(stream=stream)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=side):
        plan.run(stream=stream)
    indices[0] = 9
    graph.replay()
    with pytest.raises(IndexError, match="index 9"):
        lf.read(out)
    indices[0] = 0
    graph.replay()
    assert lf.read(out).tolist() == [0, 1]


def test_pytorch_tensors_of_each_type_go_in_and_out(torch, dlpack_device):
    for name in [*NUMPY_TYPES, "bfloat16"]:
        dtype = getattr(torch, name)
        tensor = torch.arange(12).reshape(3, 4).to(dtype).to(dlpack_device.name).T[1:]
        x = lf.asarray(tensor)
        assert (x.dtype, x.device) == (lf.DType(dtype), dlpack_device)
        assert x.strides == tuple(step * dtype.itemsize for step in tensor.stride())
        back = torch.from_dlpack(x)
        assert (back.dtype, back.data_ptr()) == (dtype, tensor.data_ptr())
    halves = torch.full((4,), 0.5, dtype=torch.bfloat16, device=dlpack_device.name)
    assert lf.read(lf.sum(halves + lf.asarray(halves))) == 4
    with pytest.raises(BufferError, match="resolve_neg"):
        lf.asarray(torch.ones(2, dtype=torch.complex64).conj().imag)


def test_pytorch_pinned_memory_is_ready_when_a_copy_returns(cuda):
    library = Torch(cuda)
    for _ in range(ROUNDS):
        host = library.module.zeros(5, dtype=library.module.int32, pin_memory=True)
        lf.copy(host, late_threes(library)[:5])
        assert host.tolist() == [3] * 5


@pytest.fixture
def jax(dlpack_device):
    module = pytest.importorskip("jax")
    with module.default_device(module.devices(dlpack_device.kind)[dlpack_device.index]):
        yield module


def test_jax_arrays_go_in_and_out_with_no_copy(jax, dlpack_device):
    for name in ("bool", "uint8", "int32", "bfloat16", "float32", "complex64"):
        array = jax.numpy.arange(6).astype(name)
        x = lf.asarray(array)
        assert (x.dtype, x.device, x.address) == (
            lf.DType(name),
            dlpack_device,
            array.unsafe_buffer_pointer(),
        )
        y = lf.copy_to(dlpack_device, x)
        back = jax.numpy.from_dlpack(y)
        assert (back.unsafe_buffer_pointer(), back.tolist()) == (y.address, array.tolist())
    with pytest.raises(ValueError, match="read-only"):
        lf.into(array, 0)


def test_jax_work_is_ordered_both_ways(jax, dlpack_device):
    size, side = (SIZE, 4096) if dlpack_device.kind != "cpu" else (1 << 20, 256)

    @jax.jit
    def slow_fill(matrix, n):
        matrix = jax.lax.fori_loop(0, 20, lambda _, m: m @ m, matrix)
        return jax.numpy.full(size, n + matrix[0, 0].astype("int32"))

    slow_zero = lf.cast(lf.max(lf.sin(lf.iota(16 * size, lf.float64))) > 2, lf.int32)
    for n in range(1, ROUNDS + 1):
        x = lf.asarray(slow_fill(jax.numpy.zeros((side, side)), n))
        assert lf.read(lf.sum(x)) == n * size
        assert int(jax.numpy.from_dlpack(lf.eval(x + slow_zero + 1)).sum()) == (n + 1) * size


@pytest.mark.parametrize("fate", ["dropped", "written"])
def test_jax_reads_an_exported_array_whatever_becomes_of_it(cuda, fate):
    jax = pytest.importorskip("jax")
    stream = lf.default_stream(cuda)

    @jax.jit
    def late_sum(matrix, values):
        matrix = jax.lax.fori_loop(0, 20, lambda _, m: m @ m, matrix)
        return jax.numpy.maximum(values, matrix[0, 0].astype("int32")).sum()

    with jax.default_device(jax.devices("cuda")[cuda.index]):
        for _ in range(ROUNDS):
            ours = lf.eval(lf.full(SIZE, 3, lf.int32), stream=stream)
            total = late_sum(jax.numpy.zeros((4096, 4096)), jax.numpy.from_dlpack(ours))
            if fate == "written":
                ours += 2
            del ours
            lf.eval(lf.full(SIZE, 5, lf.int32), stream=stream)
            assert int(total) == 3 * SIZE


def test_a_consumer_on_a_stream_of_its_own_is_waited_for(cuda):
    cupy = CuPy(cuda)
    side, stream = cupy.stream(side=True), lf.Stream(cuda)

    class Exported:
        """Asks for the capsule while its stream is not the current one."""

        def __init__(self, array):
            self.capsule = array.__dlpack__(stream=side.ptr)
            self.__dlpack_device__ = array.__dlpack_device__

        def __dlpack__(self, **_options):
            return self.capsule

    for written in (False, True) * ROUNDS:
        ours = lf.eval(lf.full(SIZE, 3, lf.int32), stream=stream)
        shared = cupy.from_dlpack(Exported(ours))
        with side:
            cupy.delay()
            total = shared.sum()
        if written:
            lf.run(lf.into(ours, 4), stream=stream)
        del ours, shared
        lf.eval(lf.full(SIZE, 5, lf.int32), stream=stream)
        side.synchronize()
        assert int(total) == 3 * SIZE
    stream.synchronize()
    assert stream.workspace.bytes_in_use == 0
