// Writes the results of scans that run side by side, a step at a time.
#pragma once

#include <cstdint>
#include <optional>

#include "backends/cpu/run/access.hpp"
#include "backends/cpu/run/transposed_writer.hpp"
#include "planner/pass.hpp"

namespace lanefold::cpu {

/// The segments that a thread scans together.
struct ScannedColumns {
  std::int64_t first;
  std::int64_t count;
};

class ColumnWriter {
 public:
  /// For up to `width` segments. `target` has its segments last, and outlives this.
  ColumnWriter(const detail::Target& target, std::int64_t width, bool past_cache);

  [[nodiscard]] std::size_t memory_bytes() const;

  /// Takes `n` results from flat index `first`, in order. It may hold them in `memory`, until it
  /// has the last result of `columns` at the latest.
  void write(std::byte* memory, const std::byte* results, ScannedColumns columns,
             std::int64_t first, std::size_t n, const detail::Arguments& arguments) const;

 private:
  OperandAccess target_;
  std::int64_t size_;
  std::int64_t segments_;
  std::int64_t length_;
  bool past_cache_;
  std::int64_t ahead_ = 0;  ///< how many flat indices ahead the target is prefetched, if at all
  /// If each segment is a run of the target, this writes `held_rows_` steps at a time.
  std::optional<TransposedWriter> transposed_;
  std::int64_t held_rows_;
  std::int64_t pitch_;
};

}  // namespace lanefold::cpu
