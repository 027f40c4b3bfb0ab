"""Asks another library for a DLPack capsule."""

import sys
from functools import cache
from typing import Any

from lanefold._streams import CUPY, LEGACY_STREAM, OTHER, TORCH

_CUDA_DEVICE_TYPES = (2, 13)  # plain and managed memory
_UNORDERED = -1


@cache
def _packages_of(array_type: type) -> frozenset[str]:
    return frozenset(base.__module__.partition(".")[0] for base in array_type.__mro__)


def _capsule(array: Any, stream: int | None) -> object:
    options = {} if stream is None else {"stream": stream}
    try:
        return array.__dlpack__(**options, max_version=(1, 0))
    except TypeError:  # a producer from before version 1
        return array.__dlpack__(**options)


def _capsule_on_legacy_stream(array: Any) -> object:
    """No stream means the same by the standard, but some producers then make the host wait."""
    try:
        return _capsule(array, LEGACY_STREAM)
    except Exception:  # those that take no stream raise errors of every kind
        return _capsule(array, None)


def _torch_capsule(given: Any) -> object:
    if given.is_neg():
        raise BufferError("DLPack would drop this tensor's sign; call resolve_neg() first")
    tensor = given.detach() if given.requires_grad else given
    if not tensor.is_cuda:
        return _capsule(tensor, None)
    # PyTorch exports only from its current device.
    with sys.modules["torch"].cuda.device(tensor.device):
        return _capsule(tensor, _UNORDERED)


def request_capsule(array: Any) -> tuple[object, int, bool, bool]:
    """The capsule, the library's flag, whether it may be written, and whether it is a tensor.

    A GPU array is ready on the current stream of the library with that flag.
    """
    packages = _packages_of(array.__class__)
    if "torch" in packages:
        return _torch_capsule(array), TORCH, True, True
    if "cupy" in packages:
        return _capsule(array, _UNORDERED), CUPY, True, False
    on_gpu = array.__dlpack_device__()[0] in _CUDA_DEVICE_TYPES
    # JAX's arrays are immutable, but its capsules do not say so.
    writable = packages.isdisjoint(("jax", "jaxlib"))
    capsule = _capsule_on_legacy_stream(array) if on_gpu else _capsule(array, None)
    return capsule, OTHER, writable, False
