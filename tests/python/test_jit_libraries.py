"""`jit` on the arrays of PyTorch, JAX, CuPy and lanefold itself."""

import numpy as np
import pytest

import lanefold as lf

X = np.arange(12.0).reshape(3, 4)


def mixed(x, y):
    z = np.zeros(x.shape)
    z[1:] = np.asarray(x)[:-1] * np.linspace(0, 1, 4)
    y += z
    return z[::-1], y, y[1:], z.sum(), np.arange(3)


def check_library(make, to_numpy):
    theirs = X.copy(), X + 1
    ours = make(theirs[0].copy()), make(theirs[1].copy())
    got, want = lf.jit(mixed)(*ours), mixed(*theirs)
    assert got[1] is ours[1]
    assert {(type(each), str(each.device)) for each in got} == {(type(got[1]), str(got[1].device))}
    got[2][...] = want[2][...] = -1  # a view of an argument is one
    for each, wanted in zip(got, want, strict=True):
        np.testing.assert_array_equal(to_numpy(each), wanted, strict=True)


def test_pytorch_tensors_give_tensors(torch, dlpack_device):
    check_library(lambda x: torch.from_numpy(x).to(dlpack_device.kind), lambda x: x.cpu().numpy())


def test_bfloat16_tensors_follow_ml_dtypes(torch):
    x = torch.arange(6, dtype=torch.bfloat16)
    got = lf.jit(lambda x: np.sqrt(x * x) + x.max(), strict=True)(x)
    assert (got.dtype, got.tolist()) == (torch.bfloat16, [5, 6, 7, 8, 9, 10])


def test_a_write_to_a_tensor_is_announced_to_autograd(torch):
    for write in (lambda x: x.fill(1), lambda x: x.__setitem__([0], 1)):
        x = torch.zeros(3)
        lf.jit(write)(x)
        assert x._version > 0


def test_jax_arrays_give_jax_arrays():
    jax = pytest.importorskip("jax")
    got = lf.jit(lambda x: np.cumsum(x * 2)[::-1])(jax.numpy.arange(3.0))
    assert (isinstance(got, jax.Array), got.tolist()) == (True, [6, 2, 0])


def test_cupy_arrays_give_cupy_arrays(cuda):
    cupy = pytest.importorskip("cupy")
    check_library(cupy.asarray, cupy.asnumpy)


def test_lanefold_arrays_give_lanefold_arrays(device):
    check_library(lambda x: lf.copy_to(device, x), lambda x: np.asarray(lf.read(x)))


def test_a_tensor_in_a_closure_may_be_written_later(torch, dlpack_device):
    found = torch.ones(4, dtype=torch.float64, device=dlpack_device.kind)

    def use(x):
        y = x * found
        found.add_(1)
        return y + found

    got = lf.jit(use)(torch.ones_like(found))
    assert got.tolist() == [3] * 4
