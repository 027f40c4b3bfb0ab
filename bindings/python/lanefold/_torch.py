"""What PyTorch's tensors need beyond DLPack. PyTorch is never imported from here."""

import sys
from collections.abc import Callable
from typing import Any

from lanefold._core import asarray

# What PyTorch calls the functions behind its in-place operators.
_IN_PLACE = {
    "add_": "__iadd__",
    "sub_": "__isub__",
    "mul_": "__imul__",
    "div_": "__itruediv__",
    "pow_": "__ipow__",
    "remainder_": "__imod__",
    **{name: name for name in ("__iand__", "__ior__", "__ixor__", "__ilshift__", "__irshift__")},
}


class TensorLoan:
    """A tensor whose memory is borrowed.

    A DLPack capsule holds the tensor, but the tensor can be given another storage, and a storage
    other memory.
    """

    __slots__ = ("_place", "_storage", "_tensor")

    def __init__(self, tensor: Any) -> None:
        self._tensor = tensor
        self._storage = tensor.untyped_storage()
        self._place = self._find()
        steps = zip(tensor.shape, tensor.stride(), strict=True)
        end = tensor.storage_offset() + sum((length - 1) * step for length, step in steps) + 1
        if tensor.numel() > 0 and end * tensor.element_size() > self._storage.nbytes():
            raise BufferError("the tensor's storage has been made too small for its elements")

    def _find(self) -> tuple[int, int, int]:
        return self._tensor.data_ptr(), self._storage.data_ptr(), self._storage.nbytes()

    def check(self) -> None:
        if self._find() != self._place:
            raise BufferError(
                "the tensor's memory has moved since lanefold took it, as by `.data =`, `set_`, "
                "`resize_` or `share_memory_`; make the array, expression or plan again"
            )

    def check_holds(self, address: int) -> None:
        """For a NumPy view, which may be older than a move."""
        _, start, size = self._place
        if not start <= address < start + size:
            raise BufferError(
                "the NumPy array views a tensor whose memory has moved, as by `share_memory_`; "
                "make the array again"
            )

    def announce_write(self) -> None:
        """Lets autograd refuse to use values that it had saved."""
        if not self._tensor.is_inference():
            sys.modules["torch"].autograd.graph.increment_version(self._tensor)

    def pin(self) -> None:
        """For a consumer that cannot check: as after `numpy()`, the storage cannot be resized."""
        self.check()
        if not self._tensor.is_cuda and self._storage.resizable():
            torch = sys.modules["torch"]
            torch.empty(0, dtype=torch.uint8, device="cpu").set_(self._storage).numpy()


def loan_behind(owner: Any, address: int) -> TensorLoan | None:
    """The loan for a NumPy array at `address` whose last base is `owner`, if that is a tensor."""
    torch = sys.modules.get("torch")
    if torch is None or not isinstance(owner, torch.Tensor):
        return None
    loan = TensorLoan(owner)
    loan.check_holds(address)
    return loan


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
        getattr(asarray(tensor if torch.is_grad_enabled() else tensor.detach()), method)(operand)
    except TypeError as error:
        # PyTorch would take a TypeError as a reason to fall back.
        raise RuntimeError(str(error)) from None
    return tensor
