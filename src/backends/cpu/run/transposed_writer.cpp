#include "backends/cpu/run/transposed_writer.hpp"

#include <algorithm>
#include <cstring>

#include "backends/cpu/tuning.hpp"

namespace lanefold::cpu {

TransposedWriter::TransposedWriter(std::int64_t size, std::int64_t rows)
    : size_(size),
      memory_bytes_(line_bytes * odd_pitch(rows, size)),
      transpose_(find_transpose_kernel(size, true)),
      stream_(find_move_kernels(1).stream) {}

std::int64_t TransposedWriter::best_rows(std::int64_t size) {
  return std::max(tuning::turned_run, 2 * line_bytes / size);
}

// A strip of columns at a time goes through the first-level cache, so that memory gets whole lines.
void TransposedWriter::write(std::byte* memory, const Source& block, std::byte* to,
                             std::int64_t step, bool past_cache) const {
  const std::int64_t width = line_bytes / size_;
  const std::int64_t pitch = odd_pitch(block.rows, size_);
  const std::int64_t bytes = block.rows * size_;
  for (std::int64_t first = 0; first < block.columns; first += width) {
    const std::int64_t count = std::min(width, block.columns - first);
    transpose_(memory, pitch, block.data + first * size_, {1, block.pitch}, count, block.rows);
    for (std::int64_t i = 0; i < count; ++i, to += step * size_) {
      prefetch_target(to + width * step * size_, bytes, past_cache);
      if (past_cache) {
        stream_(to, memory + i * pitch * size_, bytes);
      } else {
        std::memcpy(to, memory + i * pitch * size_, bytes);
      }
    }
  }
}

}  // namespace lanefold::cpu
