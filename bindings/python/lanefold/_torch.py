"""What PyTorch's tensors need beyond DLPack. Only `to_torch` imports PyTorch."""

import importlib
import sys
from collections.abc import Callable
from functools import cache, partial
from typing import Any

from lanefold._core import all_dtypes, asarray

# What PyTorch calls the functions behind its in-place operators.
_IN_PLACE = {
    "add_": "__iadd__",
    "sub_": "__isub__",
    "mul_": "__imul__",
    "div_": "__itruediv__",
    "floor_divide_": "__ifloordiv__",
    "pow_": "__ipow__",
    "remainder_": "__imod__",
    **{name: name for name in ("__iand__", "__ior__", "__ixor__", "__ilshift__", "__irshift__")},
}


def is_plain_class(kind: type) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and kind in (torch.Tensor, torch.nn.Parameter)


@cache
def _tensor_maker(dtype: int, device: int) -> Callable[[tuple[int, ...]], Any]:
    torch = importlib.import_module("torch")
    name = all_dtypes[dtype].name
    if not hasattr(torch, name):
        raise TypeError(f"to_torch: PyTorch has no element type {name}")
    place = torch.device("cpu") if device < 0 else torch.device("cuda", device)
    return partial(torch.empty, dtype=getattr(torch, name), device=place)


def new_tensor(shape: tuple[int, ...], dtype: int, device: int) -> Any:
    """`dtype` is a place in `all_dtypes`, and `device` is CUDA's number, or -1 for the CPU."""
    return _tensor_maker(dtype, device)(shape)


def before_write(tensor: Any) -> None:
    if tensor.requires_grad and sys.modules["torch"].is_grad_enabled():
        raise BufferError(
            "autograd would not follow a write to tensors that require gradients; "
            "write under torch.no_grad()"
        )
    if not tensor.is_inference():
        sys.modules["torch"].autograd.graph.increment_version(tensor)


def forbid_resize(tensor: Any, storage: Any) -> None:
    if not tensor.is_cuda and storage.resizable():
        torch = sys.modules["torch"]
        torch.empty(0, dtype=torch.uint8, device="cpu").set_(storage).numpy()


def is_tensor(owner: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(owner, torch.Tensor)


def torch_function(
    _class: type,
    function: Callable[..., Any],
    _types: object,
    arguments: tuple[Any, ...] = (),
    options: dict[str, Any] | None = None,
) -> Any:
    """Makes `tensor -= expression` write to the tensor, and leaves all else to PyTorch.

    Python would otherwise fall back on `tensor = tensor - expression`.
    """
    torch = sys.modules["torch"]
    method = _IN_PLACE.get(getattr(function, "__name__", ""))
    if method is None or options or len(arguments) != 2 or not torch.is_tensor(arguments[0]):
        with torch._C.DisableTorchFunctionSubclass():
            return function(*arguments, **(options or {}))
    tensor, operand = arguments
    try:
        getattr(asarray(tensor), method)(operand)
    except TypeError as error:
        # PyTorch would take a TypeError as a reason to fall back.
        raise RuntimeError(str(error)) from None
    return tensor
