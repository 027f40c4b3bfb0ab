"""Asks another library for a DLPack capsule."""

import sys
from functools import cache
from typing import Any

from lanefold._streams import CUPY, LEGACY_STREAM, OTHER, TORCH
from lanefold._torch import TensorLoan

_CUDA_DEVICE_TYPES = (2, 13)  # plain and managed memory
_UNORDERED = -1


@cache
def _packages_of(array_type: type) -> frozenset[str]:
    return frozenset(base.__module__.partition(".")[0] for base in array_type.__mro__)


def _capsule(array: Any, stream: int | None) -> object:
    try:
        return array.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:  # a producer from before version 1
        return array.__dlpack__(stream=stream)


def _torch_capsule(tensor: Any) -> object:
    if tensor.is_neg():
        raise BufferError("DLPack would drop this tensor's sign; call resolve_neg() first")
    if not tensor.is_cuda:
        return _capsule(tensor, None)
    cuda = sys.modules["torch"].cuda
    if tensor.get_device() == cuda.current_device():
        return _capsule(tensor, _UNORDERED)
    with cuda.device(tensor.device):  # PyTorch exports only from its current device
        return _capsule(tensor, _UNORDERED)


def request_capsule(array: Any) -> tuple[object, int, bool, TensorLoan | None]:
    """The capsule, the library's flag, whether its arrays may be written, and a tensor's loan.

    A GPU array is ready on the current stream of the library with that flag.
    """
    packages = _packages_of(array.__class__)
    if "torch" in packages:
        return _torch_capsule(array), TORCH, True, TensorLoan(array)
    if "cupy" in packages:
        return _capsule(array, _UNORDERED), CUPY, True, None
    on_gpu = array.__dlpack_device__()[0] in _CUDA_DEVICE_TYPES
    # JAX's arrays are immutable, but its capsules do not say so.
    writable = packages.isdisjoint(("jax", "jaxlib"))
    return _capsule(array, LEGACY_STREAM if on_gpu else None), OTHER, writable, None
