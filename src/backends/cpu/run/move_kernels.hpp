// Moving elements between strided memory and tiles. These touch exactly `n` elements.
#pragma once

#include <cstddef>
#include <cstdint>

namespace lanefold::cpu {

/// Steps are in elements.
using MoveKernel = void (*)(void* to, std::int64_t to_step, const void* from,
                            std::int64_t from_step, std::size_t n);
/// Writes pairs from their parts; `step` is in pairs.
using InterleaveKernel = void (*)(void* to, std::int64_t step, const void* re, const void* im,
                                  std::size_t n);
/// Copies past the cache. Call `finish_streaming` before another thread reads the result.
using StreamKernel = void (*)(void* to, const void* from, std::size_t bytes);

struct MoveKernels {
  MoveKernel move;
  InterleaveKernel interleave;
  StreamKernel stream;
};

/// For elements, or parts, of this many bytes.
MoveKernels find_move_kernels(std::size_t bytes);

void finish_streaming();

}  // namespace lanefold::cpu
