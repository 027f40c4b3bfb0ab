// Segments that are overlapping windows over a line.
#pragma once

#include <cstdint>
#include <optional>

#include "planner/pass.hpp"

namespace lanefold::detail {

/// Each segment is the `width` elements of the pass's last axis. From one segment to the next along
/// `axis`, every operand of the body moves by `step` of those. So the element at index `i` of that
/// axis and `j` of the last is the one at position `i step + j` of a line, and the other axes
/// number the lines.
struct Sliding {
  int axis;
  std::int64_t width;
  std::int64_t step;
  std::int64_t windows;  ///< of a line

  [[nodiscard]] std::int64_t line_length() const { return (windows - 1) * step + width; }
};

/// The step of windows that move along `axis` and overlap by more than half; otherwise 0.
std::int64_t sliding_step(const Pass& pass, int axis);

/// Of a pass that has only described folds, whose windows overlap by more than half. A back end
/// must then take a time that does not grow with the width.
std::optional<Sliding> sliding_of(const Pass& pass);

}  // namespace lanefold::detail
