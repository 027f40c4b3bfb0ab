"""The current CUDA streams of other libraries, none of which is ever imported from here."""

import operator
import sys
from typing import Any

# Flags for the libraries that can touch an array. One with no current stream that we can ask for,
# such as JAX, meets us on the legacy default stream, which is also DLPack's default.
TORCH, CUPY, OTHER = 1, 2, 4

LEGACY_STREAM = 1


def torch_stream(device: int) -> int:
    # The public function builds a Stream object, which costs as much as a small kernel.
    return sys.modules["torch"]._C._cuda_getCurrentRawStream(device) or LEGACY_STREAM


def current_streams(libraries: int, device: int) -> list[tuple[int, object]]:
    """The handle of each library's current stream, and the object that keeps it alive, if any."""
    streams: list[tuple[int, object]] = []
    # CuPy comes first: it destroys its streams, and PyTorch may have wrapped one of them.
    if libraries & CUPY:
        stream = sys.modules["cupy"].cuda.get_current_stream(device)
        streams.append((stream.ptr or LEGACY_STREAM, stream))
    if libraries & TORCH:
        streams.append((torch_stream(device), None))
    if libraries & OTHER:
        streams.append((LEGACY_STREAM, None))
    return streams


def libraries_on(handle: int, device: int) -> int:
    """The libraries whose current stream is `handle`, and which may thus be its consumer."""
    candidates = [OTHER]
    if "torch" in sys.modules and sys.modules["torch"].cuda.is_initialized():
        candidates.append(TORCH)
    if "cupy" in sys.modules:
        candidates.append(CUPY)
    return sum(each for each in candidates if current_streams(each, device)[0][0] == handle)


def native_handle(stream: Any) -> int:
    """The `cudaStream_t` of another library's stream."""
    if hasattr(stream, "__cuda_stream__"):
        return int(stream.__cuda_stream__()[1])
    handle = operator.index(getattr(stream, "cuda_stream", getattr(stream, "ptr", stream)))
    if handle < 0:
        raise ValueError(f"{handle} is not a cudaStream_t")
    return handle
