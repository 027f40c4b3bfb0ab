// Moving elements between strided memory and tiles. These touch exactly `n` elements.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "backends/cpu/kernel.hpp"

namespace lanefold::cpu {

/// Steps are in elements.
using MoveKernel = void (*)(void* to, std::int64_t to_step, const void* from,
                            std::int64_t from_step, std::size_t n);
/// Writes adjacent pairs from their parts.
using InterleaveKernel = void (*)(void* to, const void* re, const void* im, std::size_t n);
/// Copies past the cache. Call `finish_streaming` before another thread reads the result.
using StreamKernel = void (*)(void* to, const void* from, std::size_t bytes);
struct Spaced {
  std::int64_t count;
  std::int64_t step;  ///< in bytes
};
/// Copies the rows of each plane, of `bytes` each, one after another.
using PackKernel = void (*)(void* to, const void* from, std::size_t bytes, Spaced rows,
                            Spaced planes);

struct MoveKernels {
  MoveKernel move;
  InterleaveKernel interleave;
  StreamKernel stream;
  PackKernel pack_rows;
  PackKernel unpack_rows;  ///< the other way: the rows are apart in the target
};

/// For elements, or parts, of this many bytes.
MoveKernels find_move_kernels(std::size_t bytes);

/// Copies a block to rows of adjacent elements that are `pitch` apart. `steps` are the source's,
/// from row to row and from column to column, and it is quickest if the first is 1 or -1.
using TransposeKernel = void (*)(void* to, std::int64_t pitch, const void* from,
                                 std::array<std::int64_t, 2> steps, std::int64_t rows,
                                 std::int64_t columns);
/// For whole elements of up to 16 bytes. A block that `is_cached` is not prefetched, and the first
/// of its steps must be 1.
TransposeKernel find_transpose_kernel(std::size_t bytes, bool is_cached = false);

void finish_streaming();

/// Prefetches a run that is to be written, which the processor does by itself only for long ones.
/// If it is to be streamed, only the lines that it fills in part go through the cache.
inline void prefetch_target(const std::byte* run, std::int64_t bytes, bool is_streamed) {
  const auto is_inside_line = [](const std::byte* at) {
    return reinterpret_cast<std::intptr_t>(at) % line_bytes != 0;
  };
  for (std::int64_t byte = 0; !is_streamed && byte < bytes; byte += line_bytes)
    prefetch(run + byte);
  if (is_streamed && is_inside_line(run)) prefetch(run);
  if (is_inside_line(run + bytes)) prefetch(run + bytes);
}

}  // namespace lanefold::cpu
