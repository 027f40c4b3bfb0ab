// Writes a block from a thread's cache to memory in which the block's columns are runs.
#pragma once

#include <cstddef>
#include <cstdint>

#include "backends/cpu/run/move_kernels.hpp"

namespace lanefold::cpu {

/// In elements: an odd number of cache lines, which puts a column in different sets of the cache.
constexpr std::int64_t odd_pitch(std::int64_t columns, std::int64_t size) {
  return (pieces(columns * size, line_bytes) | 1) * line_bytes / size;
}

class TransposedWriter {
 public:
  /// For elements of `size` bytes, in blocks of up to `rows`.
  TransposedWriter(std::int64_t size, std::int64_t rows);

  /// How many rows a block of such elements should have.
  static std::int64_t best_rows(std::int64_t size);

  [[nodiscard]] std::size_t memory_bytes() const { return memory_bytes_; }

  /// Its rows are `pitch` elements apart.
  struct Source {
    const std::byte* data;
    std::int64_t pitch;
    std::int64_t rows;
    std::int64_t columns;
  };
  /// Each column starts `step` elements after the last one's, from `to`.
  void write(std::byte* memory, const Source& block, std::byte* to, std::int64_t step,
             bool past_cache) const;

 private:
  std::int64_t size_;
  std::size_t memory_bytes_;
  TransposeKernel transpose_;
  StreamKernel stream_;
};

}  // namespace lanefold::cpu
