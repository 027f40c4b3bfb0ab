// Streams that belong to other libraries. Everything here needs the GIL.
#pragma once

#include <cstdint>
#include <vector>

#include "interpreter.hpp"
#include "lanefold/stream.hpp"

namespace lanefold::python {

/// Python's `Stream`.
struct HeldStream {
  Owner owner;  ///< of an adopted stream; first, so that it outlives `stream`
  Stream stream;
};

/// A set of the flags of `_streams.py`, one for each library that has a current stream.
using Libraries = unsigned;
inline constexpr Libraries torch_library = 1;
inline constexpr Libraries other_libraries = 4;

/// CUDA's handles, which DLPack shares, for its two default streams.
inline constexpr std::uintptr_t legacy_stream = 1;
inline constexpr std::uintptr_t per_thread_stream = 2;

/// The stream's `cudaStream_t`, with the null stream given as `legacy_stream`.
std::uintptr_t handle_of(const Stream& stream);

/// Appends those current streams of `libraries` on `device` that `streams` lacks.
void add_current_streams(Libraries libraries, const Device& device,
                         std::vector<HeldStream>& streams);

/// The libraries whose current stream on `device` is `handle`.
Libraries libraries_on(const Device& device, std::uintptr_t handle);

}  // namespace lanefold::python
