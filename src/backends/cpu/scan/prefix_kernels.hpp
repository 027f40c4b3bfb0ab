// The kernels of scans and selections. A carry is a float64 or an integer of the terms' type, as
// bits.
#pragma once

#include <cstdint>

#include "backends/cpu/kernel.hpp"
#include "lanefold/base/operations.hpp"

namespace lanefold::cpu {

struct ScanKernels {
  std::uint64_t identity;
  /// Writes the running results of a tile, padding too, going on from the carry at `running[-1]`.
  void (*accumulate)(void* running, const Input& terms, std::size_t n);
  std::uint64_t (*combine)(std::uint64_t a, std::uint64_t b);
  /// Writes exactly `n` results: `carry` combined with each of `running`.
  void (*finish)(void* out, const void* running, std::uint64_t carry, std::size_t n);
  /// The same, with stores that bypass the cache.
  void (*finish_past_cache)(void* out, const void* running, std::uint64_t carry, std::size_t n);
};

ScanKernels find_scan_kernels(Op op, DType term, DType result);

/// Packs the elements that the bools keep, and gives their number. It may write a tile's padding.
using CompressKernel = std::size_t (*)(void* out, const Input& values, const Input& keep,
                                       std::size_t n);

CompressKernel find_compress_kernel(std::size_t bytes);

}  // namespace lanefold::cpu
