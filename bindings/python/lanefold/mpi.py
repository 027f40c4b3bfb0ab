"""Statistics and scans of data that is split over the ranks of an mpi4py communicator.

Every rank must make the same call, and each may use any device. If the ranks ask for different
things, or one fails, all of them raise the same error, and the communicator stays usable.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import lanefold._core as lf

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm

    from lanefold._types import DTypeLike, Operand, ScanOp

__all__ = ["merge", "offset"]


def merge(communicator: Intracomm, own: lf.Accumulator) -> lf.Accumulator:
    """The blocks of all ranks' accumulators, in rank order, so that indices are global.

    Every rank gets the same bits, on the CPU. A rank with no elements, or that never added a block,
    adds nothing.
    """
    with _taking_part(communicator) as ranks:
        if not isinstance(own, lf.Accumulator):
            raise TypeError(f"merge takes an Accumulator, not {type(own).__name__}")
        merged: lf.Accumulator = lf._merge_over(ranks, own)
    return merged


def offset(
    communicator: Intracomm,
    x: Operand,
    *,
    axis: int | None = None,
    op: ScanOp = "add",
    dtype: DTypeLike | None = None,
    stream: lf.Stream | None = None,
) -> tuple[Any, Any]:
    """Where this rank's part of a global scan of `x` starts, and where the whole scan ends.

    They are the total over the earlier ranks and the total over all, as `read` would give them. Of
    a test, they count what a selection keeps. The options are those of `exclusive_scan`; with
    `axis` the totals have length 1 along it.
    """
    with _taking_part(communicator) as ranks:
        before, total = lf._offset_over(ranks, x, axis, op, dtype, stream)
    return lf.read(before), lf.read(total)


class _Ranks:
    """The collectives of `detail::Ranks`, on buffers of 64-bit words."""

    def __init__(self, communicator: Intracomm) -> None:
        # Importing this starts MPI, so it waits until there is a communicator.
        from mpi4py import MPI

        if not isinstance(communicator, MPI.Comm):
            raise TypeError(f"expected an mpi4py communicator, not {type(communicator).__name__}")
        if not MPI.Is_initialized() or MPI.Is_finalized():
            raise ValueError("MPI is not running")
        if communicator == MPI.COMM_NULL or communicator.Is_inter():
            raise ValueError("the communicator is null, or an intercommunicator")
        self._mpi = MPI
        self._communicator = communicator
        self.rank = communicator.rank
        self.size = communicator.size
        self.has_begun = False

    def maximum(self, words: memoryview) -> None:
        self.has_begun = True
        self._communicator.Allreduce(self._mpi.IN_PLACE, (words, self._mpi.INT64_T), self._mpi.MAX)

    def broadcast(self, words: memoryview, root: int) -> None:
        self._communicator.Bcast((words, self._mpi.INT64_T), root)

    def reduce(self, own: memoryview, result: memoryview) -> None:
        self._join(self._communicator.Reduce, own, result)

    def exclusive_scan(self, own: memoryview, result: memoryview) -> None:
        self._join(self._communicator.Exscan, own, result)

    def _join(self, collective: Callable[..., None], own: memoryview, result: memoryview) -> None:
        word = self._mpi.INT64_T
        message = word.Create_contiguous(own.nbytes // word.size).Commit()
        op = self._mpi.Op.Create(_join_messages, commute=False)
        try:
            collective((own, 1, message), (result, 1, message), op)
        finally:
            op.Free()
            message.Free()


def _join_messages(earlier: Any, later: Any, _datatype: object) -> None:
    if len(later) > 0:
        lf._join_messages(earlier, later)


@contextmanager
def _taking_part(communicator: Intracomm) -> Iterator[_Ranks]:
    """Tells the other ranks of an exception that comes before the first collective."""
    ranks = _Ranks(communicator)
    try:
        yield ranks
    except Exception as error:
        if not ranks.has_begun:
            lf._fail_over(ranks, f"{type(error).__name__}: {error}", isinstance(error, MemoryError))
        raise
