// A Prim::fetch of whole rows or columns of a table. It is a load: no offset is computed for each
// element.
#pragma once

#include <optional>

#include "planner/pass.hpp"

namespace lanefold::cpu {

class RowFetch {
 public:
  /// Nothing unless the offsets are a load plus an iota, of which one is the same along the last
  /// axis. `stage` outlives it.
  static std::optional<RowFetch> of(const detail::Stage& stage, const detail::Instruction& step);

  /// Copies the `n` elements from flat index `first` of the stage's `shape`.
  void copy(const Shape& shape, const detail::Arguments& arguments, const std::byte* table,
            std::int64_t first, std::int64_t n, std::byte* tile) const;
  /// Where those elements are, if they are adjacent in the table; otherwise null.
  [[nodiscard]] const std::byte* direct(const Shape& shape, const detail::Arguments& arguments,
                                        const std::byte* table, std::int64_t first,
                                        std::int64_t n) const;

  [[nodiscard]] bool has_adjacent_rows() const;
  /// If the table is transposed, the axis that would run along its memory as the last; or -1.
  [[nodiscard]] int better_last_axis() const;
  /// Lists where element `first` is in a table of float32, and those after it along axis 0. It is
  /// at the start of that axis.
  void list(const Shape& shape, const detail::Arguments& arguments, const float* table,
            std::int64_t first, const float** out) const;

 private:
  RowFetch(const detail::Operand& starts, const detail::Operand& lines, std::int64_t size)
      : starts_(&starts), lines_(&lines), size_(size) {}

  [[nodiscard]] const std::byte* start_of(const Shape& shape, const detail::Arguments& arguments,
                                          std::int64_t element) const;

  const detail::Operand* starts_;
  const detail::Operand* lines_;
  std::int64_t size_;  ///< of an element
};

}  // namespace lanefold::cpu
