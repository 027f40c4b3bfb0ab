"""The verbs, plans, streams and threads."""

import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import lanefold as lf


def test_read_gives_numbers_and_numpy_arrays_in_one_pass(device):
    x = lf.asarray(np.float32([1, 5, 2]), device=device)
    before = lf.counters()
    results = lf.read(lf.max(x), lf.argmax(x), lf.any(x), x * 2)
    assert (lf.counters() - before).passes == 1
    assert [type(result) for result in results] == [float, int, bool, np.ndarray]
    assert (*results[:3], results[3].tolist()) == (5, 1, True, [2, 10, 4])


def test_an_expression_reads_its_arrays_when_evaluated(device):
    x = lf.copy_to(device, [1, 2])
    total = lf.sum(x)
    lf.copy(x, [10, 20])
    assert lf.read(total) == 30


def test_an_output_may_overlap_an_input(device):
    x = lf.copy_to(device, np.arange(100_000))
    lf.run(lf.into(x[1:], x[1:] + x[:-1]))
    assert lf.read(lf.sum(x)) == 9999800001
    with pytest.raises(ValueError, match="share"):
        lf.run(lf.into(x[1:], 0), lf.into(x[:-1], 1))


def test_a_long_chain_of_copied_inputs_is_evaluated_and_dropped():
    ones = [lf.asarray(np.ones(4, ">f4")) for _ in range(2)]
    y = lf.full(4, 0, lf.float32)
    for step in range(100_000):
        y = y + ones[step % 2]
    assert lf.read(y).tolist() == [100_000] * 4


def test_explain_gives_the_same_passes_for_a_plan_and_its_assignments():
    x = lf.asarray(np.ones(8))
    assignment = lf.into(np.empty(8), x / lf.norm_l2(x))
    assert lf.explain(assignment) == lf.explain(lf.compile(assignment))
    assert lf.explain(x / lf.norm_l2(x)).count("pass") > lf.explain(x / 2).count("pass") > 0


def test_a_plan_takes_bindings_for_one_run(device):
    x, other = lf.copy_to(device, [1.0, 2.0, 4.0]), lf.copy_to(device, [10.0, 20.0, 40.0])
    total = lf.empty((), device=device)
    gain = lf.Param(1.0)
    plan = lf.compile(lf.into(total, lf.sum(gain * x[1:])))
    assert plan.device == device
    plan.run(lf.bind(gain, 2), lf.bind(x, other))
    assert total.item() == 120
    plan.run(stream=lf.Stream(device))
    assert total.item() == 6
    with pytest.raises(ValueError, match="shape"):
        lf.bind(x, other[1:])
    with pytest.raises(ValueError, match="does not use"):
        plan.run(lf.bind(other, x))


def test_a_plan_takes_numpy_arrays_as_they_are():
    x, out = np.ones(3, np.float32), np.zeros(3, np.float32)
    gain = lf.Param(np.float32(2))
    assert (gain.dtype, lf.Param(2, "int8").dtype) == (lf.float32, lf.int8)
    lf.compile(lf.into(out, gain * x)).run(lf.bind(x, np.arange(3, dtype=">f4")))
    assert out.tolist() == [0, 2, 4]


def test_a_binding_follows_the_slices_that_numpy_made():
    x, other, out = np.arange(5.0), np.arange(5.0) ** 2, np.zeros(4)
    plan = lf.compile(lf.into(out, lf.sub(x[1:], x[:-1]) + lf.sum(x)))
    plan.run(lf.bind(x, other))
    assert out.tolist() == (np.diff(other) + other.sum()).tolist()
    lf.compile(lf.into(out, lf.sub(x[1:], x[:-1]))).run(lf.bind(x, other))
    assert out.tolist() == np.diff(other).tolist()


def test_a_warm_plan_neither_allocates_nor_waits(device):
    x = lf.copy_to(device, np.full(1 << 16, 2.0))
    out = lf.empty(x.shape, device=device)
    plan = lf.compile(lf.into(out, x / lf.norm_l2(x)))
    memory = lf.empty(plan.scratch_bytes, lf.uint8, device=device)
    plan.run()
    before = lf.counters()
    plan.run()
    plan.run(lf.scratch(memory))
    used = lf.counters() - before
    assert (used.passes, used.allocations, used.waits, used.compilations) == (4, 0, 0, 0)
    assert out[5].item() == 1 / 256
    with pytest.raises(ValueError, match=f"1 bytes.* {plan.scratch_bytes}"):
        plan.run(lf.scratch(memory[:1]))


def test_pinned_copies_on_two_streams(device):
    first, second = lf.Stream(device), lf.Stream(device)
    up, down = (lf.pinned(device, 1 << 20, lf.int32) for _ in range(2))
    x = lf.empty(up.shape, up.dtype, device=device)
    np.asarray(up)[:] = 3
    before = lf.counters()
    lf.copy(x, up, stream=first)
    copied = first.record()
    second.wait(copied)
    lf.copy(down, x, stream=second)
    assert (lf.counters() - before).waits == 0
    assert np.asarray(down).sum() == 3 << 20
    copied.synchronize()
    assert copied.done
    assert (first.device, first.native_handle == 0) == (device, device.kind == "cpu")


def test_a_workspace_is_capped_and_trimmed(device):
    stream = lf.Stream(device)
    workspace = stream.workspace
    result = lf.eval(lf.iota(1 << 16), stream=stream)
    assert workspace.bytes_held >= workspace.bytes_in_use >= 8 << 16
    workspace.set_limit(10 << 16)
    with pytest.raises(MemoryError, match="limited"):
        lf.eval(lf.iota(1 << 16), stream=stream)
    del result
    stream.synchronize()
    workspace.trim()
    assert workspace.bytes_held == 0


def test_operands_on_different_devices_are_an_error(gpu):
    x = lf.empty(3, device=gpu)
    with pytest.raises(ValueError, match="cpu"):
        x + np.ones(3)
    with pytest.raises(TypeError, match="lanefold.read"):
        np.asarray(x)
    assert repr(x) == f"Array(shape=(3,), dtype=float64, device='{gpu.name}')"


def test_devices():
    assert lf.devices()[0] == lf.Device() == lf.Device("cpu")
    assert lf.devices() == [device for backend in lf.backends() for device in backend.devices]
    assert all(bool(backend.devices) != bool(backend.problem) for backend in lf.backends())


def test_threads_evaluate_at_once(device):
    def total(n):
        return [lf.read(lf.sum(lf.asarray(np.arange(n), device=device) + k)) for k in range(20)]

    sizes = range(1000, 1016)
    with ThreadPoolExecutor(4) as pool:
        totals = list(pool.map(total, sizes))
    assert totals == [[n * (n - 1) // 2 + n * k for k in range(20)] for n in sizes]


def test_the_gil_is_released_during_evaluation():
    # With so long an interval, the other thread runs only when this one gives the GIL up.
    interval = sys.getswitchinterval()
    ticks, stop = [], threading.Event()

    def tick():
        while not stop.is_set():
            ticks.append(None)
            time.sleep(1e-4)

    thread = threading.Thread(target=tick)
    slow = lf.sum(lf.sin(lf.iota(1 << 25, lf.float64)))
    sys.setswitchinterval(100)
    try:
        thread.start()
        before = len(ticks)
        lf.read(slow)
        during = len(ticks) - before
    finally:
        stop.set()
        thread.join()
        sys.setswitchinterval(interval)
    assert during > 0


def test_the_interpreter_exits_cleanly_with_arrays_alive(device):
    program = f"""
import numpy as np, lanefold as lf
x = lf.asarray(np.ones(8, ">f8"), device="{device}")
y = lf.eval(x + 1)
capsule = y.__dlpack__(dl_device={(1, 0) if device.kind == "opencl" else None})
kept = capsule, lf.asarray(np.ones(3)) + 1, np.asarray(lf.empty(3)), lf.Stream("{device}")
print(lf.read(lf.sum(y)))
"""
    # Khronos's loader cuts the process's own OCL_ICD_FILENAMES at its first colon.
    done = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, env=os.environ
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, "16.0\n", "")


DAEMONS = """
import threading, time
import numpy as np
import lanefold as lf

def work(values):
    while True:
        {call}

for order in "<>":
    threading.Thread(target=work, args=[np.ones(100_000, order + "f8")], daemon=True).start()
time.sleep(0.2)
"""


@pytest.mark.parametrize("call", ["lf.read(lf.sum(values))", "lf.eval(values)", "lf.devices()"])
def test_python_exits_while_daemon_threads_evaluate(call):
    command = [sys.executable, "-c", DAEMONS.format(call=call)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")
