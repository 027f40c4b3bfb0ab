"""A pure formula on a device runs from a kept plan, and still does what tracing would."""

import weakref

import numpy as np
import pytest

import lanefold as lf
from lanefold._jit.tracer import Tracer

GAIN = 2.0
CALLS = 4


def formula(a, b, unused, offset=0.5):
    centred = a - a.mean(axis=0)
    return np.tanh(centred * GAIN) / (abs(b[:, None]) + offset), np.sum(b * b)


def operands(seed, rows=6):
    random = np.random.default_rng(seed)
    return [random.normal(size=shape).astype(np.float32) for shape in ((rows, 5), rows, 3)]


@pytest.fixture
def traces(monkeypatch):
    """Grows by one with each call that is traced to its end."""
    ended, finish = [], Tracer.finish
    monkeypatch.setattr(Tracer, "finish", lambda self: (ended.append(1), finish(self)))
    return ended


def check(jitted, plain, device, *arrays, **options):
    got = jitted(*(lf.asarray(x, device=device) for x in arrays), **options)
    for ours, theirs in zip(got, plain(*arrays, **options), strict=True):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        np.testing.assert_allclose(lf.read(ours), theirs, 1e-5, 1e-6)
    return got


def test_later_calls_are_not_traced_and_have_the_same_bits(gpu, traces):
    jitted = lf.jit(formula)
    results = [check(jitted, formula, gpu, *operands(seed % 3)) for seed in range(6)]
    assert len(traces) == 2
    for traced, replayed in zip(results[0], results[3], strict=True):
        assert lf.compare(traced, replayed).ok


def test_every_change_that_the_function_can_see_is_seen(gpu, monkeypatch):
    jitted = lf.jit(formula)
    for gain, rows, options in [(2.0, 6, {}), (3.0, 6, {}), (3.0, 7, {}), (3.0, 7, {"offset": 4})]:
        monkeypatch.setitem(globals(), "GAIN", gain)
        for seed in range(CALLS):
            check(jitted, formula, gpu, *operands(seed, rows), **options)
    a, b, c = operands(0, 7)
    for _ in range(CALLS):
        check(jitted, formula, gpu, a.astype(np.float64), b, c)
    with pytest.raises(ValueError, match="broadcast"):
        check(jitted, formula, gpu, a, b[:3], c)


def test_zeros_of_both_signs_are_told_apart(gpu):
    signed = lf.jit(lambda x, zero: np.copysign(x, zero))
    x = lf.ones(2, device=gpu)
    for zero in [0.0] * CALLS + [-0.0] * CALLS:
        assert lf.read(signed(x, zero)).tolist() == [np.copysign(1, zero)] * 2


def test_writes_views_and_lookups_are_still_traced(gpu):
    def write(x):
        x += 1
        return x * 2

    x = lf.zeros(3, device=gpu)
    writes, views = lf.jit(write), lf.jit(lambda x: x[1:])
    selects, noisy = lf.jit(lambda x: x[x > 2] * 1), lf.jit(lambda x: x * np.random.rand())
    for n in range(1, CALLS + 2):
        assert lf.read(writes(x)).tolist() == [2 * n] * 3
        assert views(x).address == x[1:].address
        assert len(selects(x)) == (3 if n > 2 else 0)
    assert len({lf.read(noisy(x))[0] for _ in range(CALLS + 1)}) == CALLS + 1


@pytest.mark.parametrize("library", ["torch", "cupy"])
def test_results_are_the_callers_own_and_no_argument_is_kept(cuda, library, traces):
    module = pytest.importorskip(library)
    jitted = lf.jit(formula)
    for seed in range(CALLS + 1):
        arrays = [module.from_dlpack(lf.asarray(x, device=cuda)) for x in operands(seed)]
        for ours, theirs in zip(jitted(*arrays), formula(*operands(seed)), strict=True):
            assert type(ours) is type(arrays[0])
            np.testing.assert_allclose(np.array(ours.tolist()), theirs, 1e-5, 1e-6)
        held = weakref.ref(arrays[0])
        del arrays
        lf.default_stream(cuda).synchronize()
        assert held() is None
    assert len(traces) == 2


def test_a_plan_runs_into_new_tensors(torch, dlpack_device):
    x, out = (lf.empty(3, lf.float32, device=dlpack_device) for _ in range(2))
    plan = lf.compile(lf.into(out, x * 2))
    given = [None, lf.asarray(torch.arange(3.0, device=dlpack_device.name))]
    (got,) = lf._core._plan_to_torch(plan, [(1, x)], [out], given)
    assert (got.tolist(), got.device.type) == ([0, 2, 4], dlpack_device.kind)
