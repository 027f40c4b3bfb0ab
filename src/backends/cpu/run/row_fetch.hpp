// A Prim::fetch of whole rows of a table. It is a load: no offset is computed for each element.
#pragma once

#include <optional>

#include "planner/pass.hpp"

namespace lanefold::cpu {

class RowFetch {
 public:
  /// Nothing unless the offsets are a load that is the same along the last axis, plus an iota.
  /// `stage` outlives it.
  static std::optional<RowFetch> of(const detail::Stage& stage, const detail::Instruction& step);

  /// Copies the `n` elements from flat index `first` of the stage's `shape`.
  void copy(const Shape& shape, const detail::Arguments& arguments, const std::byte* table,
            std::int64_t first, std::int64_t n, std::byte* tile) const;

 private:
  RowFetch(const detail::Operand& starts, const detail::Operand& lines, std::int64_t size)
      : starts_(&starts), lines_(&lines), size_(size) {}

  const detail::Operand* starts_;
  const detail::Operand* lines_;
  std::int64_t size_;  ///< of an element
};

}  // namespace lanefold::cpu
