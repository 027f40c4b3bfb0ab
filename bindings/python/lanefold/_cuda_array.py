"""Reads `__cuda_array_interface__`, which Numba's arrays have in place of DLPack."""

import ctypes
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from lanefold._streams import LEGACY_STREAM
from lanefold._types import NumPyDType

_DEVICE_ORDINAL = 9  # of CUpointer_attribute


class Interface(NamedTuple):
    address: int
    dtype: NumPyDType
    shape: tuple[int, ...]
    strides: tuple[int, ...] | None
    writable: bool
    device: int
    stream: int


@cache
def _driver() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def _device_of(address: int) -> int:
    """The interface does not name the device, so the driver is asked. An empty array has none."""
    number = ctypes.c_int(0)
    if address and _driver().cuPointerGetAttribute(
        ctypes.byref(number), _DEVICE_ORDINAL, ctypes.c_uint64(address)
    ):
        raise BufferError(f"the array's address, {address:#x}, is not known to CUDA")
    return number.value


def read_interface(array: Any) -> Interface:
    given = array.__cuda_array_interface__
    if given.get("mask") is not None:
        raise BufferError("the CUDA array has a mask, which would be lost; pass it as mask=")
    dtype = np.dtype(given["typestr"])
    if dtype.kind == "V" and "descr" in given:
        dtype = np.dtype(given["descr"])
    if not dtype.isnative:
        raise BufferError("the CUDA array is byte-swapped")
    address, is_read_only = given["data"]
    return Interface(
        address or 0,
        dtype,
        given["shape"],
        given.get("strides"),
        not is_read_only,
        _device_of(address),
        given.get("stream") or LEGACY_STREAM,
    )
